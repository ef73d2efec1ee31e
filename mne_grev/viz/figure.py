"""Axes, colours, text and legends that all figures share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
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

# Dark against light, so that the two differ in greyscale as well.
BLUE, GREY, ORANGE = "#12467e", "#7f7f7f", "#e8912d"
RED, PALE_BLUE = "#b2182b", "#5b9bd0"
# Without its palest end, so that zero differs from a blank cell.
_SEQUENTIAL = ListedColormap(mpl.colormaps["YlGnBu"](np.linspace(0.07, 1, 256)))
# In arrays of more values than this, a few outliers would wash out all other colours.
_MANY_VALUES, _TOP_QUANTILE = 400, 0.995
# Names are the user's text, never mathtext or TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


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

    ``bare`` panels will have no ticks, so :func:`points` may count on more room.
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
    """Give a font size for a panel: 6 points, at a width of 60 mm, and up to 9."""
    return float(np.clip(points(ax)[0] / 24, 6, 9))


def colour_scale(
    values: np.ndarray, signed: bool, vlim: Limits = (None, None)
) -> ScalarMappable:
    """Scale from zero, or around it. In large arrays the top 0.5% saturate."""
    sizes = np.abs(values[np.isfinite(values)])
    top = np.quantile(sizes, _TOP_QUANTILE) if sizes.size > _MANY_VALUES else 0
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
    """Add a colour bar, pointed at each end that some value passes."""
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
