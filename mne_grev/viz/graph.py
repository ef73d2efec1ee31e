"""The graph of a result: named nodes, and links as arrows between them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from ..results import Result
from ..utils.checks import check_integer, check_option
from .figure import (
    BLUE,
    CHARACTER_WIDTH,
    GREY,
    ORANGE,
    PALE_BLUE,
    PLAIN,
    RED,
    AxesLike,
    Refit,
    caption,
    finish,
    fit_names,
    panels,
    points,
    shorten,
    text_size,
)
from .layout import (
    LOBES,
    are_regions,
    choose_layout,
    draw_brain,
    draw_head,
    frame,
    lobe_of,
    on_circle,
    on_map,
)
from .view import Band, Span, View, four_axes, matrix_views, read_view, strongest

_DASHED, _DOTTED = (0, (3, 1.6)), (0, (1, 1.3))
_STYLES = {
    "confirmed": (BLUE, None),
    "undecided": (GREY, _DOTTED),
    "spurious": (ORANGE, _DASHED),
}

FEW_NODES = 12  # up to this many, there is room for horizontal names and bold arrows
_SMALLEST_TEXT = 5  # the smallest font size that is legible in print, in points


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
        an average's checks (or, if there are none, the strongest on average), else the
        significant links, else all. "significant" on a check draws what plain GC would
        report.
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
    if links == "auto" and "share_confirmed" in result.measures:
        views = [_without_empty_verdict(view) for view in views]
    if n_links is None:
        n_links = 60 if len(result.names) <= FEW_NODES else 30
    n_links = check_integer("n_links", n_links)
    kinds = [_kinds(view, links) for view in views]
    layout = choose_layout(result, layout)
    # The scale of widths ignores the choice of verdict, so figures can be compared.
    widest = max(
        np.nanmax(kind.strength, where=kind.mask, initial=0)
        for view in views
        for kind in _kinds(view, "all" if links == "all" else "auto")
    )
    size = panel_size(result, layout, 7.2 if len(views) == 1 else 5.6)
    axs = panels(axes, len(views), size, 2 if len(views) == 4 else 3, bare=True)
    for ax, view, drawn in zip(axs, views, kinds, strict=True):
        _draw(ax, _place_nodes(ax, result, layout), view, drawn, n_links, widest)
    return finish(axs[0], show)


def _read(result: Result, measure: str | None) -> View:
    """Read a measure. In an average, a verdict holds if half of the checks gave it."""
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


def _without_empty_verdict(view: View) -> View:
    """Show the positive means of an average in which no link is mostly confirmed."""
    if view.tests["confirmed"].any():
        return view
    note = "No link is confirmed in half of the results.\nStrongest means, not tested"
    return replace(
        view, values=view.values.clip(0), tests={}, notes=(note, *view.notes[1:])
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
    ax: Axes, nodes: _Nodes, view: View, kinds: list[_Kind], most: int, widest: float
) -> None:
    """Draw one panel, with a legend that counts what is shown."""
    key: dict[str, Artist] = {}
    drawn = []
    # In a panel under 230 points across, the arrows shrink with the panel.
    boldness = np.clip(points(ax).min() / 230, 0.55, 1)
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
    _draw_nodes(ax, nodes, links, missing=unknown.all(0) & unknown.all(1))
    if len(links):
        line = Line2D([], [], color="0.6", linewidth=boldness * heaviest)
        key[f"This width: {view.label} = {widest:.2g}"] = line
    for lobe in (lobe for lobe in LOBES if lobe in nodes.lobes):
        key[lobe] = Line2D([], [], color=LOBES[lobe], marker="o", ms=4, linestyle="")
    caption(ax, view.heading, key, below=True)


def _arrows(
    ax: Axes,
    nodes: _Nodes,
    links: np.ndarray,
    widths: np.ndarray,
    boldness: float,
    kind: _Kind,
    z: int,
) -> None:
    """Draw curved arrows as two collections. Points are complex numbers here."""
    start, stop = (nodes.xy @ (1, 1j))[links.T]
    # Every arrow bends to its own right, so opposite links do not overlap.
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


@dataclass(frozen=True)
class _Nodes:
    """Nodes placed in an axes.

    ``point`` is a printer's point in data units, ``inside`` says that the names fit
    into the discs, and ``lobes`` is empty unless regions are grouped by them.
    """

    names: list[str]
    xy: np.ndarray
    layout: str
    radius: float
    point: float
    inside: bool
    lobes: list[str]


def panel_size(result: Result, layout: str, most: float) -> tuple[float, float]:
    """Give the width and height in inches that nodes, names and a legend need."""
    n, longest = len(result.names), max(len(shorten(name)) for name in result.names)
    side = float(np.clip(3.6 + 0.05 * n, 4, most))
    overhang = max(longest - (4 if n <= FEW_NODES else 10), 0)
    names = 0.12 * overhang if layout == "circle" else 0
    return side + names, side + 0.6 + names * (n > FEW_NODES)


def _place_nodes(ax: Axes, result: Result, layout: str) -> _Nodes:
    """Lay out the nodes, as discs around their names if those fit, else as dots."""
    circle, space, size = layout == "circle", points(ax), _name_size(ax, result.names)
    names = [shorten(name) for name in result.names]
    small = text_size(ax) < 8  # too small a panel for long names or a key of lobes
    if circle and small:
        names = fit_names(ax, result.names, size)
    lobes = [lobe_of(name) for name in result.names if circle and are_regions(result)]
    lobes = [] if small or set(lobes) == {"Other"} else lobes
    n, longest = len(names), max(map(len, names))
    radius = min(2.2 / n, 0.17) if circle else min(0.39 / np.sqrt(n), 0.1)
    inside = _size_inside(names, radius * space.min() / 2.2) >= _SMALLEST_TEXT
    if not inside:
        radius = min((0.8 if lobes else 0.3) * radius, 0.04 if circle else 0.02)
    if circle:
        xy = on_circle(result)
        text = (
            CHARACTER_WIDTH
            * size
            * np.array([longest, longest if n > FEW_NODES else 2])
        )
        reach = (1.05 + radius) / np.maximum(1 - 2 * text * (not inside) / space, 0.35)
    else:
        xy = on_map(result, layout, (2.3 if inside else 3.2) * radius)
        reach = np.maximum([1.1, 1.14], [np.abs(xy[:, 0]).max(), xy[:, 1].max()])
    bottom = min(-reach[1] if circle else -1.04, xy[:, 1].min() - 0.12)
    frame(ax, (-reach[0], bottom), reach)
    return _Nodes(names, xy, layout, radius, (2 * reach / space).max(), inside, lobes)


def _name_size(ax: Axes, names: list[str]) -> float:
    """Give the font size of names beside their nodes: smaller where they are many."""
    by_room = points(ax).min() / (7 * np.sqrt(len(names)))
    return float(np.clip(by_room, _SMALLEST_TEXT, text_size(ax)))


def _size_inside(names: list[str], radius: float) -> float:
    """Give the font size at which names fit into discs of ``radius`` points."""
    return 1.7 * radius / (CHARACTER_WIDTH * max(2, *map(len, names)))


def _draw_nodes(
    ax: Axes, nodes: _Nodes, links: np.ndarray, missing: np.ndarray
) -> None:
    """Draw and name the nodes. Where names compete, those of ``links`` come first."""
    if nodes.layout == "head":
        draw_head(ax)
    elif nodes.layout == "brain":
        draw_brain(ax)
    n = len(nodes.names)
    active = np.isin(np.arange(n), links)
    fill = np.where(active & (not nodes.inside), "0.15", np.where(missing, "0.8", "w"))
    size = np.full(n, 2 * nodes.radius)
    discs = EllipseCollection(
        size,
        size,
        np.zeros(n),
        units="xy",
        offsets=nodes.xy,
        offset_transform=ax.transData,
        facecolors=[LOBES[lobe] for lobe in nodes.lobes] or fill,
        edgecolors=np.where(active, "0.15", "0.65"),
        linewidths=0.7 if nodes.inside else 0.4,
        zorder=5,
        gid="nodes",
    )
    ax.add_collection(discs, autolim=False)
    style = {"zorder": 7, "ha": "center", "va": "center", **PLAIN}
    texts = [
        ax.text(x, y, name, color="k" if on else "0.4", **style)
        for (x, y), name, on in zip(nodes.xy, nodes.names, active, strict=True)
    ]
    Refit(ax, partial(_arrange_names, ax, nodes, texts, links))


def _arrange_names(
    ax: Axes, nodes: _Nodes, texts: list[Text], links: np.ndarray
) -> None:
    """Size and place the names for the present size of the axes."""
    spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    point = (spans / points(ax)).max()
    size = _name_size(ax, nodes.names)
    if nodes.inside:
        size = min(_size_inside(nodes.names, nodes.radius / point), text_size(ax) + 1)
    for text in texts:
        text.set(fontsize=size, visible=nodes.inside)
    if nodes.inside:
        return
    linked = list(dict.fromkeys(links.ravel().tolist()))
    others = [node for node in range(len(texts)) if node not in linked]
    if nodes.layout == "circle":
        _name_on_circle(nodes, texts, linked + others, size * point)
        return
    cover = (
        CHARACTER_WIDTH * size**2 * len("".join(nodes.names)) / points(ax).min() ** 2
    )
    # If all names would cover 8% of the map or more, only linked nodes get one.
    ranked = linked + others if cover < 0.08 else linked
    _name_on_map(nodes, texts, ranked, links, size * point)


def _name_on_circle(
    nodes: _Nodes, texts: list[Text], ranked: list[int], em: float
) -> None:
    """Write names of height ``em`` around the circle, and skip any that collide."""
    free = np.ones(len(texts), bool)
    for index in ranked:
        if not free[index]:
            continue
        free &= np.hypot(*(nodes.xy - nodes.xy[index]).T) > em
        x, y = nodes.xy[index] * (1.04 + nodes.radius)
        text, left = texts[index], x < -1e-9
        text.set(position=(x, y), ha="right" if left else "left", visible=True)
        if len(texts) > FEW_NODES:
            angle = np.degrees(np.arctan2(y, x)) + 180 * left
            text.set(rotation=angle, rotation_mode="anchor")
        elif abs(x) < 1e-9:
            text.set(ha="center", va="bottom" if y > 0 else "top")


def _name_on_map(
    nodes: _Nodes, texts: list[Text], ranked: list[int], links: np.ndarray, em: float
) -> None:
    """Write each name above or below its node, if either place is still free."""
    height = 1.3 * em
    backing = {"facecolor": "w", "edgecolor": "none", "alpha": 0.75, "pad": 0.3}
    taken = np.empty((0, 3))
    for index in ranked:
        width = CHARACTER_WIDTH * em * (len(nodes.names[index]) + 1)
        # Try first the side that covers fewer arrowheads.
        senders = nodes.xy[links[links[:, 1] == index, 0]]
        from_above = np.sign(senders[:, 1] - nodes.xy[index, 1]).sum() > 0
        for side in (-1, 1) if from_above else (1, -1):
            x, y = nodes.xy[index] + (0, side * (nodes.radius + 0.6 * height))
            across = np.abs(taken[:, 0] - x) < (taken[:, 2] + width) / 2
            if not (across & (np.abs(taken[:, 1] - y) < height)).any():
                taken = np.vstack([taken, (x, y, width)])
                texts[index].set(position=(x, y), bbox=backing, visible=True)
                break
