"""`python -m mistwood.cli`."""

from mistwood.cli import main

main()
