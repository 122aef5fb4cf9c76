"""Plots as images that a page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

# Text stays text, so that the reader's fonts draw any script. The salt makes the bytes repeatable.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "mistwood"}


def image_address(draw: Callable[..., Any], subject: Any, width: float, height: float) -> str:
    """`draw(subject)` as a data address. The size is in inches."""
    image = io.BytesIO()
    with rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height))
        draw(subject, ax=figure.subplots())
        figure.savefig(image, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
