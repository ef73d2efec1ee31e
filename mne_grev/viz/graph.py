"""Links as arrows between nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..results import Result
from ..utils.validation import check_integer, check_option
from .figure import (
    BLUE,
    GREY,
    ORANGE,
    PALE_BLUE,
    RED,
    AxesLike,
    finish,
    panels,
    points,
)
from .layout import choose_layout
from .lobes import LOBES
from .nodes import FEW_NODES, Nodes, draw_nodes, panel_size, place_nodes
from .text import caption
from .view import Band, Span, View, four_axes, matrix_views, read_view, strongest

_DASHED, _DOTTED = (0, (3, 1.6)), (0, (1, 1.3))
_STYLES = {
    "confirmed": (BLUE, None),
    "undecided": (GREY, _DOTTED),
    "spurious": (ORANGE, _DASHED),
}
_FULL_SIDE = 230  # points; in a smaller panel the arrows shrink too


@dataclass(frozen=True)
class _Kind:
    """Links that are drawn alike."""

    name: str
    mask: np.ndarray
    strength: np.ndarray
    colour: str
    dashes: Any = None


def plot_graph(
    result: Result,
    measure: str | None = None,
    *,
    links: str = "auto",
    n_links: int | None = None,
    layout: str = "auto",
    band: Band = None,
    time: Span = None,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw links as arrows from source to target, on a head, brain, plane or circle.

    Confirmed links are dark and solid. Undecided ones are grey and dotted, and
    spurious ones orange and dashed, both with open heads. Width grows with the measure.

    Parameters
    ----------
    result : Result
        Any result with links.
    measure : str | None
        What ranks the links and sets their width. None is GC, a comparison's effect,
        or mTRGC for an average of checks.
    links : "auto" | "confirmed" | "undecided" | "spurious" | "significant" | "all"
        "auto" draws a check's three verdicts, the links confirmed in at least half of
        an average's checks, else the significant links, else all. "significant" on a
        check draws what plain GC would report.
    n_links : int | None
        The most arrows of each kind. None is 60 up to 12 nodes, and 30 beyond. The
        legend says when this leaves some out.
    layout : "auto" | "head" | "brain" | "plane" | "circle"
        If more than half of the nodes have a position, "auto" puts sensors on the head,
        regions on the brain, and implanted electrodes on their own plane. The others
        go in a row below. On the circle, regions are grouped by hemisphere and lobe.
    band, time : str | float | tuple of float | None
        As in :func:`plot_matrix`.
    axes : Axes | list of Axes | None
        Where to draw, one for each panel.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.
    """
    views = matrix_views(_read(result, measure), result, band, time)
    if n_links is None:
        n_links = 60 if len(result.names) <= FEW_NODES else 30
    n_links = check_integer("n_links", n_links)
    kinds = [_kinds(view, links) for view in views]
    layout = choose_layout(result, layout)
    # From all links that could be drawn, so that figures side by side compare.
    widest = max(
        np.nanmax(kind.strength, where=kind.mask, initial=0)
        for view in views
        for kind in _kinds(view, "all" if links == "all" else "auto")
    )
    size = panel_size(result, layout, 7.2 if len(views) == 1 else 5.6)
    axs = panels(axes, len(views), size, 2 if len(views) == 4 else 3, bare=True)
    for ax, view, drawn in zip(axs, views, kinds, strict=True):
        _draw(ax, place_nodes(ax, result, layout), view, drawn, n_links, widest)
    return finish(axs[0], show)


def _read(result: Result, measure: str | None) -> View:
    """Read a measure. An average of checks gets the verdicts of half of its results."""
    view = read_view(result, measure)
    if "share_confirmed" not in result.measures:
        return view
    names = ("significant", "confirmed")
    shares = {x: four_axes(result, result.measures[f"share_{x}"]) for x in names}
    return replace(
        view,
        tests={name: share >= 0.5 for name, share in shares.items()},
        notes=("Verdicts of half of the results or more",),
    )


def _kinds(view: View, links: str) -> list[_Kind]:
    """Sort the links to draw into kinds, the most important first."""
    values = view.values[..., 0, 0]
    masks = {name: mask[..., 0, 0] for name, mask in view.masks.items()}
    check_option("links", links, ("auto", *masks))
    if "confirmed" in masks and links not in ("all", "significant"):
        return [
            _Kind(name.capitalize(), masks[name], values, *style)
            for name, style in _STYLES.items()
            if name in masks and links in ("auto", name)
        ]
    if links == "auto":
        links = "significant" if "significant" in masks else "all"
    name = "Links" if links == "all" else "Significant"
    if not view.signed:
        return [_Kind(name, masks[links], values, "0.25")]
    return [
        _Kind(f"{name}, above zero", masks[links] & (values > 0), values, RED),
        _Kind(
            f"{name}, below zero",
            masks[links] & (values < 0),
            -values,
            PALE_BLUE,
            _DASHED,
        ),
    ]


def _draw(
    ax: Axes, nodes: Nodes, view: View, kinds: list[_Kind], most: int, widest: float
) -> None:
    """Draw one panel, with a legend that counts what is shown."""
    key: dict[str, Artist] = {}
    drawn = []
    boldness = np.clip(points(ax).min() / _FULL_SIDE, 0.55, 1)
    lightest, heaviest = 0.65, 2.8 if len(nodes.names) <= FEW_NODES else 1.8
    for depth, kind in enumerate(kinds):
        drawn.append(chosen := strongest(kind.strength, kind.mask, most))
        share = np.clip(kind.strength[tuple(chosen.T)] / (widest or 1), 0, 1)
        widths = lightest + (heaviest - lightest) * share
        _arrows(ax, nodes, chosen, widths, boldness, kind, 4 - depth)
        total = kind.mask.sum()
        count = f"strongest {most:,} of {total:,}" if total > most else f"{total:,}"
        if total or not depth:
            line = Line2D([], [], c=kind.colour, lw=1.2, linestyle=kind.dashes or "-")
            key[f"{kind.name}: {count if total else 'none'}"] = line
    links, unknown = np.vstack(drawn), np.isnan(view.values[..., 0, 0])
    draw_nodes(ax, nodes, links, missing=unknown.all(0) & unknown.all(1))
    if len(links):
        line = Line2D([], [], color="0.6", linewidth=boldness * heaviest)
        key[f"This width: {view.label} = {widest:.2g}"] = line
    for lobe in (lobe for lobe in LOBES if lobe in nodes.lobes):
        key[lobe] = Line2D([], [], color=LOBES[lobe], marker="o", ms=4, linestyle="")
    caption(ax, view.heading, key, below=True)


def _arrows(
    ax: Axes,
    nodes: Nodes,
    links: np.ndarray,
    widths: np.ndarray,
    boldness: float,
    kind: _Kind,
    z: int,
) -> None:
    """Draw curved arrows as two collections. Points are complex numbers here."""
    start, stop = (nodes.xy @ (1, 1j))[links.T]
    # Every arrow bends to its own right, so the two directions of a pair part.
    ring = nodes.layout == "circle" and not nodes.inside
    middle = (start + stop) / 2 * (0.55 if ring else 1)
    middle = middle - 0.16j * (stop - start)
    leave, arrive = _direction(middle - start), _direction(stop - middle)
    tail = start + leave * nodes.radius
    tip = stop - arrive * (nodes.radius + nodes.point)
    length = np.minimum(
        boldness * (4 + 2.2 * widths) * nodes.point, 0.7 * np.abs(tip - tail)
    )
    base = tip - arrive * length
    # A short arrow has no room to bend between its tail and its head.
    bend = np.clip(np.abs(base - tail) / np.abs(stop - start), 0, 1) ** 2
    middle = bend * middle + (1 - bend) * (tail + base) / 2
    t = np.linspace(0, 1, 24)[:, None]
    shafts = (1 - t) ** 2 * tail + 2 * t * (1 - t) * middle + t**2 * base
    wing = 0.38j * arrive * length
    heads = np.array([tip, base + wing, base - wing])
    lines = LineCollection(
        list(_coordinates(shafts)),
        linewidths=boldness * widths,
        colors=kind.colour,
        linestyles=[kind.dashes or "-"],
        alpha=0.8 if kind.dashes else 0.9,
    )
    fill = "w" if kind.dashes else kind.colour
    tips = PolyCollection(
        list(_coordinates(heads)),
        facecolors=fill,
        edgecolors=kind.colour,
        lw=0.7 * boldness,
    )
    for collection in (lines, tips):
        collection.set(zorder=z, gid=kind.name, clip_on=False)
        ax.add_collection(collection, autolim=False)


def _direction(z: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.angle(z))


def _coordinates(z: np.ndarray) -> np.ndarray:
    """Turn complex ``(point, arrow)`` into real ``(arrow, point, 2)``."""
    return np.stack([z.real.T, z.imag.T], axis=-1)
