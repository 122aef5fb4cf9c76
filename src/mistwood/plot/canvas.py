"""What the plots share: new axes, and names that fit and stay text."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.text import Text

from mistwood.arrays import Array

BLUE, ORANGE, GREY = "#2b6ca3", "#d9772b", "#b8bec4"
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "Malgun Gothic",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


def axes(ax: Axes | None, width: float = 6.4, height: float = 4) -> Axes:
    """`ax`, or else the axes of a new figure of so many inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def short(name: Any, most: int = 28) -> str:
    """One line, at most as wide as `most` letters. The end stays: it often tells names apart."""
    text = " ".join(str(name).split())
    widths = np.array([1 + (east_asian_width(letter) in "WF") for letter in text])
    if widths.sum() <= most:
        return text
    tail = int((widths[::-1].cumsum() <= most // 3).sum())
    head = int((widths.cumsum() < most - most // 3).sum())
    return f"{text[:head]}…{text[len(text) - tail :]}"


def largest(sizes: Array, most: int) -> Array:
    """The places of the `most` largest, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def top_note(shown: int, total: int, things: str) -> str:
    """A title's second line, if something is left out."""
    return f"\n(top {shown} of {total:,} {things})" if shown < total else ""


def name_ticks(ax: Axes, names: Iterable[Any]) -> None:
    """Write names under the positions 0, 1, 2 and so on."""
    labels = [short(name, 18) for name in names]
    ax.set_xticks(range(len(labels)), labels)
    if len(labels) * max(map(len, labels)) > 40:
        for label in ax.get_xticklabels():
            label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")


def legend(ax: Axes, handles: Iterable[Any], names: Iterable[Any]) -> None:
    """A legend beside the axes."""
    labels = [short(name, 20) for name in names]
    ax.legend(list(handles), labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


@cache
def _cjk_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _CJK_FONTS if name in installed]


def finish(ax: Axes, title: str) -> Axes:
    """Add the title, and make all text literal and able to show CJK names."""
    ax.set_title(title, fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    for text in ax.findobj(Text):
        if "$" in text.get_text():
            text.set_parse_math(False)
        if not text.get_text().isascii():
            text.set_fontfamily([*rcParams["font.family"], *_cjk_fonts()])
    return ax
