"""Panels, colours, labels and legends that all figures share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotParams

AxesLike = Axes | Sequence[Axes] | np.ndarray | None
Limits = tuple[float | None, float | None]

# BLUE is dark and ORANGE is light, so that they differ in greyscale as well.
BLUE, GREY, ORANGE = "#12467e", "#7f7f7f", "#e8912d"
RED, PALE_BLUE = "#b2182b", "#5b9bd0"
# The palest colours are left out, so that zero differs from a blank cell.
_SEQUENTIAL = ListedColormap(mpl.colormaps["YlGnBu"](np.linspace(0.07, 1, 256)))
# Names come from the user, so they must not be parsed as mathtext or TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

CHARACTER_WIDTH = 0.6  # the usual width of one character, in font sizes
_ROW_HEIGHT = 1.35  # the height of a legend's row, in font sizes
_SYMBOL_WIDTH = 3  # the width of a legend's symbol and its gaps, in font sizes


def shorten(name: str, most: int = 32) -> str:
    """Cut the middle out of a name that would crowd out the figure."""
    half = most // 2
    return name if len(name) <= most else f"{name[: half - 1]}…{name[-half:]}"


def panels(
    axes: AxesLike,
    count: int,
    size: tuple[float, float],
    columns: int = 3,
    bare: bool = False,
) -> list[Axes]:
    """Check the caller's axes, or make ``count`` panels of ``size`` inches each.

    ``bare`` is for panels without ticks. They start with narrow margins, so that
    :func:`points` gives their room correctly before the layout has run.
    """
    if axes is not None:
        given = list(np.ravel(np.asarray(axes, dtype=object)))
        if len(given) != count or not all(isinstance(ax, Axes) for ax in given):
            raise ValueError(
                f"This figure has {count} panel(s), so axes must hold {count} "
                f"matplotlib Axes, got {len(given)} item(s). Choosing one band or "
                "fewer pairs gives fewer panels."
            )
        return given
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figsize = (max(columns * size[0], 4.2), max(rows * size[1], 3))
    margins = SubplotParams(0.02, 0.09, 0.98, 0.98, 0.04, 0.15) if bare else None
    figure = plt.figure(figsize=figsize, layout="constrained", subplotpars=margins)
    grid = figure.add_gridspec(rows, columns)
    return [figure.add_subplot(grid[index]) for index in range(count)]


def points(ax: Axes) -> np.ndarray:
    """Give the width and height of the room that an axes has, in points."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return np.asarray(box.size) * 72 / ax.figure.dpi


def text_size(ax: Axes) -> float:
    """Choose a font size from a panel's width, between 6 and 9 points."""
    return float(np.clip(points(ax)[0] / 24, 6, 9))


def colour_scale(
    values: np.ndarray, signed: bool, vlim: Limits = (None, None)
) -> ScalarMappable:
    """Make a colour scale that starts at zero or, if signed, is centred on it."""
    sizes = np.abs(values[np.isfinite(values)])
    # Among hundreds of values, a few outliers would wash out all other colours.
    top = np.quantile(sizes, 0.995) if sizes.size > 400 else 0
    top = top or sizes.max(initial=0) or 1
    if np.asarray(vlim).shape != (2,):
        raise ValueError(f"vlim must be a pair (low, high), got {vlim!r}.")
    high = top if vlim[1] is None else vlim[1]
    low = (-high if signed else 0) if vlim[0] is None else vlim[0]
    if not low < high:
        raise ValueError(f"vlim must rise, but runs from {low:g} to {high:g}.")
    cmap = (mpl.colormaps["RdBu_r"] if signed else _SEQUENTIAL).with_extremes(bad="0.8")
    return ScalarMappable(Normalize(low, high), cmap)


def colour_bar(
    scale: ScalarMappable, values: np.ndarray, axes: list[Axes], label: str
) -> None:
    """Add a colour bar, with an arrow at an end if any value lies beyond it."""
    low, high = scale.get_clim()
    below, above = (values < low - 1e-9).any(), (values > high).any()
    extend = ("neither", "min", "max", "both")[int(below + 2 * above)]
    size = text_size(axes[0])
    bar = axes[0].figure.colorbar(
        scale, ax=axes, extend=extend, shrink=0.7, aspect=28, pad=0.02
    )
    most = int(axes[0].figure.bbox.height / axes[0].figure.dpi * 72 / (0.8 * size))
    lines = (textwrap.fill(line, most) for line in label.splitlines())
    bar.set_label("\n".join(lines), fontsize=size + 1, labelpad=2, **PLAIN)
    bar.ax.tick_params(labelsize=size, length=2, width=0.5, pad=2)
    bar.ax.yaxis.get_offset_text().set_fontsize(size)
    bar.ax.spines["outline"].set_linewidth(0.5)


def legend(owner: Any, entries: dict[str, Artist], **where: Any) -> None:
    """Add a legend of plain text to an axes or a figure."""
    if not entries:
        return
    style = {"frameon": False, "fontsize": 8, "columnspacing": 1.2, **where}
    drawn = owner.legend(list(entries.values()), list(entries), **style)
    for text in (*drawn.get_texts(), drawn.get_title()):
        text.set(fontsize=style["fontsize"], multialignment="center", **PLAIN)


def finish(ax: Axes, show: bool) -> Figure:
    """Show the figure of an axes if asked, and return it."""
    figure = ax.figure.figure
    if show and mpl.get_backend().lower() != "agg":
        plt.show()
    return figure


def label_axes(ax: Axes, xlabel: str = "", ylabel: str = "") -> None:
    """Label the axes and size their ticks."""
    size, height = text_size(ax), points(ax)[1]
    ax.set_xlabel(xlabel, fontsize=size + 1, labelpad=2, **PLAIN)
    ax.set_ylabel(wrap(ylabel, height, size), fontsize=size + 1, labelpad=2, **PLAIN)
    ax.tick_params(labelsize=size, length=2.5, width=0.6, pad=2)
    ax.yaxis.get_offset_text().set_fontsize(size)


def caption(
    ax: Axes, title: str, key: dict[str, Artist] | None = None, below: bool = False
) -> None:
    """Put a legend above or below an axes, clear of the data, and a title on top."""
    size, width, key = text_size(ax), points(ax)[0], key or {}
    key = {wrap(text, width - size, size): symbol for text, symbol in key.items()}
    columns = _split(list(key), width / size)
    n_lines = max(sum(1 + text.count("\n") for text in column) for column in columns)
    pad = 3 + (0 if below else _ROW_HEIGHT * size * n_lines)
    ax.set_title(wrap(title, width, size + 1), fontsize=size + 1, pad=pad, **PLAIN)
    legend(
        ax,
        key,
        fontsize=size,
        loc="upper center" if below else "lower center",
        bbox_to_anchor=(0.5, 0 if below else 1),
        ncols=len(columns),
        borderaxespad=0,
        borderpad=0.2,
        columnspacing=0.9,
        handlelength=1.6,
        handletextpad=0.4,
        labelspacing=0.25,
    )


def wrap(text: str, room: float, size: float) -> str:
    """Break the lines of a text that are longer than ``room`` points."""
    most = max(
        int(1.15 * room / (CHARACTER_WIDTH * size)), 12
    )  # allows 15% of overhang
    return "\n".join(textwrap.fill(line, most) for line in text.split("\n"))


def fit_names(ax: Axes, names: list[str], size: float) -> list[str]:
    """Shorten names until they take at most a third of the width of a panel."""
    most = int(np.clip(points(ax)[0] / (3 * CHARACTER_WIDTH * size), 11, 32))
    return [shorten(name, most) for name in names]


def _split(texts: list[str], room: float) -> list[list[str]]:
    """Split a legend's texts into as many columns as fit into ``room`` font sizes."""
    for n_columns in range(len(texts), 1, -1):
        columns = [list(x) for x in np.array_split(np.array(texts, object), n_columns)]
        longest = sum(max(map(len, column)) for column in columns)
        if 0.9 * CHARACTER_WIDTH * longest + _SYMBOL_WIDTH * n_columns <= 1.1 * room:
            return columns
    return [texts]


class Refit(Artist):
    """Calls a function now, and again whenever an axes is about to be drawn.

    Text can only be fitted at that moment, because the layout resizes the axes.
    """

    zorder = -100  # before the artists that it adjusts

    def __init__(self, ax: Axes, adjust: Callable[[], None]) -> None:
        super().__init__()
        self._adjust = adjust
        self.set_in_layout(False)
        ax.add_artist(self)
        adjust()

    def draw(self, renderer: Any) -> None:
        """Adjust the other artists."""
        self._adjust()
