"""The source-by-target image."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..results import Result
from ..utils.checks import check_option
from .figure import (
    CHARACTER_WIDTH,
    PLAIN,
    AxesLike,
    Limits,
    Refit,
    caption,
    colour_bar,
    colour_scale,
    finish,
    fit_names,
    label_axes,
    panels,
    points,
    shorten,
    text_size,
)
from .view import Band, Span, View, matrix_views, read_view, used_nodes

_MARKERS = {
    "Confirmed": "o",
    "Significant": "o",
    "Undecided": "|",
    "Spurious": "x",
    "Not significant": "_",
}
# These differ in lightness, so they stay apart in grey and for the colour-blind.
_COLOURS = {
    "Confirmed": "#08306b",
    "Significant": "#08306b",
    "Undecided": "#e69f00",
    "Spurious": "#c6dbef",
    "Not significant": "#ffffff",
}
_MOST_MARKS = 400  # more would hide the colours, so the commonest verdict gets none
_TINY_CELL = 3.5  # in points; in smaller cells the marks look alike, so only dots stay
_SMALLEST_ROW = 6  # the height in points that a name needs to be legible


def plot_matrix(
    result: Result,
    measure: str | None = None,
    *,
    links: str = "all",
    band: Band = None,
    time: Span = None,
    vlim: Limits = (None, None),
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw a measure as an image, with sources in rows and targets in columns.

    Dots mark confirmed links (significant ones, where there is no reversal check),
    bars undecided ones and crosses spurious ones. Above 400 links the commonest
    verdict goes unmarked, and the legend names it. Grey links were not computed.

    Parameters
    ----------
    result : Result
        Any result with links.
    measure : str | None
        A name that ``result.get_data`` takes. None is GC, or a contrast's
        difference. Signed measures get a diverging scale, and p-values are shown
        as -log10 p. "verdict" colours each link by its verdict, which is easier to
        read than marks where there are many nodes.
    links : "all" | "significant" | "confirmed" | "spurious" | "undecided"
        Anything but "all" colours only those links, with no marks, on the same scale.
    band : str | float | tuple of float | None
        A band's name, a frequency, or a range in Hz to average. None gives a panel
        for each named band, or the mean over all frequencies.
    time : float | tuple of float | None
        A time, or a range in seconds to average. None averages all windows.
    vlim : tuple of (float | None)
        The ends of the colour scale.
    axes : Axes | list of Axes | None
        Where to draw, one for each panel.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.
    """
    by_verdict = measure == "verdict" and bool(result.masks)
    views = matrix_views(
        read_view(result, None if by_verdict else measure), result, band, time
    )
    check_option("links", links, ("all",) if by_verdict else ("all", *result.masks))
    values = np.stack([view.values for view in views])
    scale = colour_scale(values, views[0].signed, vlim)
    rows, columns = used_nodes(result, views[0])
    cells = np.ix_(rows, columns)
    names = np.array([shorten(name) for name in result.names], dtype=object)
    size = _panel_size(len(rows), len(columns), names, views)
    axs = panels(axes, len(views), size, columns=2 if len(views) == 4 else 3)
    cell = (points(axs[0]) / (len(columns), len(rows))).min()
    unmarked = _unmarked(views, cell)
    for ax, view in zip(axs, views, strict=True):
        image = ax.imshow(
            view.values[..., 0, 0][cells],
            cmap=scale.cmap,
            clim=scale.get_clim(),
            interpolation="nearest",
            aspect="auto",
        )
        ax.grid(False)
        label_axes(ax, "To (target)", "From (source)")
        masks = {name: x[..., 0, 0][cells] for name, x in view.verdicts.items()}
        if by_verdict:
            key = _colour(image, masks)
        elif links == "all":
            key = _mark(ax, masks, unmarked, cell)
        else:
            key = _keep_only(ax, view.masks[links][..., 0, 0][cells], links)
        caption(ax, view.heading, key)
        if axes is not None:  # the caller's axes may have no room for long names
            names = np.array(fit_names(ax, result.names, text_size(ax)), dtype=object)
        Refit(ax, partial(_fit, ax, names[rows], names[columns]))
    if not by_verdict:
        colour_bar(scale, values, axs, views[0].label)
    return finish(axs[0], show)


def _panel_size(
    n_rows: int, n_columns: int, names: np.ndarray, views: list[View]
) -> tuple[float, float]:
    """Size a panel so that each row and column can be named, up to a page's width."""
    longest = max(map(len, names))
    sides = np.clip(2.4 + 0.06 * np.array([n_columns, n_rows]), 2.8, 7.2)
    sides = np.minimum(sides, 1 + 0.9 * np.array([n_columns + 1, n_rows]))
    width, height = sides * (1 if len(views) == 1 or n_rows < 20 else 0.85)
    margin = longest * (0.075 if n_rows < 30 else 0.055)
    upright = longest * 7 > 72 * width / n_columns
    heading = 0.18 * len(views[0].heading.splitlines()) + 0.3 * bool(views[0].verdicts)
    return (
        width + margin + 0.5 + 0.9 / min(len(views), 3),
        height + (margin if upright else 0.15) + 0.4 + heading,
    )


def _fit(ax: Axes, sources: np.ndarray, targets: np.ndarray) -> None:
    """Name as many rows and columns as there is room for, and size the marks."""
    width, height = points(ax) / (len(targets), len(sources))
    largest = text_size(ax)
    upright = max(map(len, targets)) * CHARACTER_WIDTH * largest > 0.9 * width
    for axis, names, cell, rotation in (
        (ax.yaxis, sources, height, 0),
        (ax.xaxis, targets, width, 90 * upright),
    ):
        step = int(np.ceil(_SMALLEST_ROW / cell))
        size = min(largest, 0.88 * cell * step)
        ticks = np.arange(0, len(names), step)
        axis.set_ticks(ticks, names[ticks], fontsize=size, rotation=rotation, **PLAIN)
    size = min(0.4 * min(width, height), 7)
    for marks in ax.lines:
        # Dots with a white edge are larger than their cells on purpose; see _mark.
        if marks.get_markerfacecolor() == marks.get_markeredgecolor():
            marks.set(markersize=size, markeredgewidth=size / 6)


def _unmarked(views: list[View], cell: float) -> list[str]:
    """Choose the verdicts that get no mark, the same in every panel."""
    each = [view.verdicts for view in views]
    counts = {name: sum(one[name].sum() for one in each) for name in each[0]}
    n_links = sum(counts.values()) / len(views)
    if cell < _TINY_CELL and counts.pop("Confirmed", None) is not None:
        return list(counts)
    if n_links <= _MOST_MARKS:
        return ["Not significant"]
    counts.pop("Confirmed", None)
    return [max(counts, key=counts.__getitem__)]


def _mark(
    ax: Axes, masks: dict[str, np.ndarray], unmarked: list[str], cell: float
) -> dict[str, Artist]:
    """Mark the verdicts in black or white, whichever shows, and give their key."""
    image = ax.images[0]
    colours = image.to_rgba(np.ma.asarray(image.get_array()))
    brightness = colours[..., :3] @ (0.3, 0.59, 0.11)  # as the eye weighs R, G and B
    dark = brightness < 0.45
    key: dict[str, Artist] = {}
    for name, mask in masks.items():
        if name in unmarked or (name == "Undecided" and not mask.any()):
            continue
        marker, size = _MARKERS[name], min(0.36 * cell, 7)
        style: dict[str, Any] = {"marker": marker, "linestyle": ""}
        key[f"{name} ({mask.sum():,})"] = Line2D([], [], c="k", ms=3.5, **style)
        inks = [("w", "w", dark), ("k", "k", ~dark)]
        if marker == "o" and size < 2 and mask.mean() < 0.02:
            # A few dots in tiny cells would be lost, so draw them larger than a cell.
            size, inks = 3, [("k", "w", mask)]
        for face, edge, where in inks:
            y, x = np.nonzero(mask & where)
            style |= {"ms": size, "mew": size / 6, "mfc": face, "mec": edge}
            ax.add_line(Line2D(x, y, gid=name, **style))
    rest = [f"{k.lower()} ({v.sum():,})" for k, v in masks.items() if k in unmarked]
    if rest:
        key[f"No mark: {', '.join(rest)}"] = Line2D([], [], linestyle="")
    return key


def _colour(image: AxesImage, masks: dict[str, np.ndarray]) -> dict[str, Artist]:
    """Give each link the colour of its verdict, and return the key."""
    colours = image.to_rgba(np.ma.asarray(image.get_array()))
    key: dict[str, Artist] = {}
    for name, mask in masks.items():
        colours[mask] = to_rgba(_COLOURS[name])
        key[f"{name} ({mask.sum():,})"] = Patch(fc=_COLOURS[name], ec="0.5", lw=0.5)
    image.set_data(colours)
    return key


def _keep_only(ax: Axes, mask: np.ndarray, name: str) -> dict[str, Artist]:
    """Blank the computed links outside a mask, and give the key."""
    image = ax.images[0]
    computed = ~np.ma.getmaskarray(np.ma.asarray(image.get_array()))
    cover = np.ones((*mask.shape, 4))
    cover[..., 3] = computed & ~mask
    ax.imshow(cover, interpolation="nearest", aspect="auto")
    text = f"{name.capitalize()} links only: {mask.sum():,} of {computed.sum():,}"
    return {text: Line2D([], [], linestyle="")}
