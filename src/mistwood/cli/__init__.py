"""The command line. Commands import the library when they run, so that `--help` is instant."""

import atexit
import gc
from collections.abc import Sequence

import typer

from mistwood.cli.bundles import unbundled
from mistwood.cli.compare import compare
from mistwood.cli.compiling import compilation_notice
from mistwood.cli.degrade import degrade
from mistwood.cli.evaluate import evaluate
from mistwood.cli.explain import explain
from mistwood.cli.inspect import inspect
from mistwood.cli.messages import plain_messages
from mistwood.cli.predict import predict
from mistwood.cli.report import report
from mistwood.cli.train import train
from mistwood.cli.update import update

app = typer.Typer(
    help="Classification forests for tables with blanks, limits, intervals and error bars.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (inspect, train, update, predict, explain, evaluate, report, compare, degrade):
    runs_kernels = command not in (inspect, degrade)
    app.command()(unbundled(compilation_notice()(command) if runs_kernels else command))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: with 1 for unusable input, and 2 for a mistyped command line."""
    # Importing Numba and polars makes many objects that last, and searching them for cycles, on
    # the way and again at exit, would be much of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with plain_messages():
        app(arguments, prog_name="mistwood", windows_expand_args=False)
