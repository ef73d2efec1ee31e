"""What each node sends and receives."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from typing import Any

import mne
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from ..results import FlowResult, Result, ReversalCheck
from ..results.arrays import check_result, shown_measure
from ..results.base import Estimates
from ..results.measures import traits_of
from ..utils.checks import check_option
from .figure import (
    CHARACTER_WIDTH,
    PALE_BLUE,
    PLAIN,
    RED,
    AxesLike,
    caption,
    colour_bar,
    colour_scale,
    finish,
    label_axes,
    panels,
    points,
    shorten,
    text_size,
)
from .layout import (
    are_regions,
    draw_brain,
    draw_head,
    frame,
    on_scalp,
    placed,
    project,
    project_on_brain,
)
from .view import Band, Span, View, four_axes, matrix_views, strongest

_KINDS = {"outflow": "Outflow", "inflow": "Inflow", "net": "Net outflow"}
_FEWEST_SITES = 8  # below this, interpolation would invent most of the map
_SAME_SITE = 0.01  # in head radii; closer sensors, as on one MEG chip, are averaged
_MOST_BARS = 70  # more would make the figure wider than a page
_NARROWEST_BAR = 5.5  # the width in points that a bar's name needs
_MOST_NAMED = 12  # more names of significant nodes would hide a map
_MARK: dict[str, Any] = {"marker": "o", "ms": 5, "mfc": "w", "mec": "k", "ls": ""}
_RING = _MARK | {"mfc": "none", "mew": 1.6}


def plot_flow(
    result: Result | FlowResult,
    measure: str | None = None,
    *,
    kind: str = "net",
    links: str = "auto",
    band: Band = None,
    time: Span = None,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Map what each node sends or receives on the scalp or brain, or draw it as bars.

    For a test of net outflow, and by default for a check, significant nodes are marked.
    Any other figure says that it is not tested.

    A scalp map needs positions for most nodes, at eight or more sites. Sensors at one
    site are averaged, and MEG and EEG get a map each. Regions with positions are drawn
    on the brain, and other nodes get bars.

    Parameters
    ----------
    result : Result | FlowResult
        Any result with links, or a test of net outflow.
    measure : str | None
        A name that ``result.get_data`` takes. None is a test's effect, the tested net
        TRGC of a check, and otherwise GC.
    kind : "net" | "outflow" | "inflow"
        The sum over a node's outgoing links, its incoming links, or the first minus
        the second.
    links : "auto" | "all" | "significant" | "confirmed" | "spurious" | "undecided"
        The links that count. "auto" is all, but a check's confirmed links if
        ``measure`` or ``kind`` is given.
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
    views = matrix_views(_read_flow(result, measure, kind, links), result, band, time)
    if reference := result.provenance.reference:
        note = f"Reference: {reference}"
        views = [replace(view, notes=(*view.notes, note)) for view in views]
    flows = np.array([view.values.ravel() for view in views])
    known = ~np.isnan(flows).all(axis=0)
    if not known.any():
        raise ValueError(
            f"No node has the links that kind={kind!r} needs. With indices, use "
            "kind='outflow' or 'inflow'."
        )
    systems = _systems(result, known)
    if systems:
        axs = _maps(result, views, systems, axes)
    elif are_regions(result) and placed(result, "brain")[known].all():
        axs = _brains(result, views, axes)
    else:
        height = 3 + 0.06 * max(len(shorten(name)) for name in result.names)
        width = 2.8 + 0.11 * min(known.sum(), _MOST_BARS)
        axs = panels(axes, len(views), (width, height), columns=3 if width < 4 else 1)
        for ax, view in zip(axs, views, strict=True):
            _bars(ax, result.names, view)
    return finish(axs[0], show)


def _read_flow(
    result: Result | FlowResult, measure: str | None, kind: str, links: str
) -> View:
    """Give each node's flow as a view with a single target."""
    check_option("kind", kind, _KINDS)
    if isinstance(result, FlowResult):
        check_option("kind", kind, ["net"])
        check_option("links", links, ["auto", "all"])
        return _read_test(result, measure or "effect")
    check_result(result)
    if result.flow and measure is None and (kind, links) == ("net", "auto"):
        return _read_test(result.net_outflow(), "effect")
    measure = shown_measure(result, measure)
    if links == "auto":
        links = "confirmed" if isinstance(result, ReversalCheck) else "all"
    outflow = result.outflow(measure, links=links)
    inflow = result.inflow(measure, links=links)
    flow = {"outflow": outflow, "inflow": inflow, "net": outflow - inflow}[kind]
    label = f"{_KINDS[kind]} of {result.get_label(measure)}"
    is_any = links == "all" or result.masks[links].any()
    counted = "" if links == "all" else f"{links} "
    return View(
        four_axes(result, flow[:, None]),
        f"{label}\nover {counted or 'all '}links, not tested",
        signed=kind == "net" or traits_of(measure).signed,
        notes=() if is_any else (f"No {counted}link",),
    )


def _read_test(test: FlowResult, measure: str) -> View:
    return View(
        four_axes(test, test.get_data(measure)[:, None]),
        test.get_label(measure),
        traits_of(measure).signed,
        {"significant": four_axes(test, test.significant[:, None])},
    )


def _significant(view: View) -> np.ndarray:
    return view.tests.get("significant", np.zeros(len(view.values), bool)).ravel()


def _key(view: View, nodes: np.ndarray, style: dict[str, Any]) -> dict[str, Artist]:
    """Count the significant ones among some nodes, if there is a test."""
    if not view.tests:
        return {}
    where = " somewhere in the range" * view.pooled
    found = f"{_significant(view)[nodes].sum()} of {nodes.sum()} nodes"
    return {f"Significant{where}: {found}": Line2D([], [], **style)}


def _mark(
    ax: Axes,
    xy: np.ndarray,
    names: list[str],
    view: View,
    nodes: np.ndarray,
    style: dict[str, Any],
) -> None:
    """Mark the significant ones among some nodes at ``xy``, and name the largest."""
    shown = nodes & _significant(view)
    ax.plot(*xy[shown].T, **style, zorder=6, gid="significant")
    largest = strongest(np.abs(view.values.ravel()), shown, _MOST_NAMED)[:, 0]
    backing = {"facecolor": "w", "edgecolor": "none", "alpha": 0.7, "pad": 0.4}
    text = {"ha": "center", "fontsize": text_size(ax) - 1, "bbox": backing, **PLAIN}
    for node in largest if shown.sum() <= 2 * _MOST_NAMED else ():
        name, offset = shorten(names[node], 22), (0, style["ms"] / 2 + 2)
        ax.annotate(
            name, xy[node], offset, textcoords="offset points", zorder=7, **text
        )


def _brains(result: Estimates, views: list[View], axes: AxesLike) -> list[Axes]:
    """Draw each region as a disc on the brain, seen from above."""
    flows = np.array([view.values for view in views])
    scale, axs = (
        colour_scale(flows, views[0].signed),
        panels(axes, len(views), (4.4, 4.4)),
    )
    xy = project_on_brain(np.asarray(result.positions))
    for ax, view in zip(axs, views, strict=True):
        flow = view.values.ravel()
        nodes = ~np.isnan(flow)
        size = float(np.clip(points(ax).min() / 3 / np.sqrt(len(flow)), 4, 16))
        # The largest flows lie on top, where regions overlap.
        order = np.flatnonzero(nodes)[np.argsort(np.abs(flow[nodes]))]
        draw_brain(ax)
        colours = scale.to_rgba(flow[order])
        x, y = xy[order].T
        ax.scatter(x, y, size**2, colours, edgecolors="0.6", lw=0.4, zorder=3)
        _mark(ax, xy, result.names, view, nodes, _RING | {"ms": size})
        frame(ax, (-0.9, -1.08), (0.9, 1.08), *xy[nodes])
        caption(ax, view.title, _key(view, nodes, _RING), below=True)
    colour_bar(scale, flows, axs, views[0].label)
    return axs


def _maps(
    result: Estimates,
    views: list[View],
    systems: dict[str, np.ndarray],
    axes: AxesLike,
) -> list[Axes]:
    """Draw a map for each view and sensor system, on one colour scale."""
    flows = np.array([view.values for view in views])
    scale = colour_scale(flows, views[0].signed)
    count = len(views) * len(systems)
    axs = panels(axes, count, (3.8, 3.6), columns=2 if len(systems) > 1 else 3)
    for ax, (view, system) in zip(axs, product(views, systems), strict=True):
        nodes = systems[system] & ~np.isnan(view.values.ravel())
        positions, xy = np.asarray(result.positions)[nodes], np.zeros((len(nodes), 2))
        _map(ax, positions, view.values.ravel()[nodes], scale)
        xy[nodes] = project(positions)
        _mark(ax, xy, result.names, view, nodes, _MARK)
        title = "\n".join(filter(None, (system, view.title)))
        caption(ax, title, _key(view, nodes, _MARK), below=True)
    colour_bar(scale, flows, axs, views[0].label)
    return axs


def _systems(result: Estimates, known: np.ndarray) -> dict[str, np.ndarray]:
    """Give the nodes of each map, or nothing if bars serve better."""
    usable = on_scalp(result) & known
    if usable.sum() <= known.sum() / 2:
        return {}
    meg = np.isin(result.ch_types or [""] * len(known), ("mag", "grad"))
    systems = {"MEG": usable & meg, "EEG": usable & ~meg}
    if not all(nodes.any() for nodes in systems.values()):
        systems = {"": usable}
    for nodes in systems.values():
        sites, _ = _sites(np.asarray(result.positions)[nodes])
        if len(sites) < _FEWEST_SITES or np.linalg.matrix_rank(sites - sites[0]) < 2:
            return {}
    return systems


def _sites(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the distinct places on the page, and the place of each sensor."""
    xy = project(positions)
    first = (np.linalg.norm(xy[:, None] - xy, axis=2) < _SAME_SITE).argmax(axis=1)
    distinct, site = np.unique(first, return_inverse=True)
    return xy[distinct], site


def _map(
    ax: Axes, positions: np.ndarray, flow: np.ndarray, scale: ScalarMappable
) -> None:
    xy, site = _sites(positions)
    image, _ = mne.viz.plot_topomap(
        np.bincount(site, flow) / np.bincount(site),
        xy,
        outlines=None,
        sphere=1.0,
        extrapolate="head",
        contours=0,
        res=128,
        cmap=scale.cmap,
        vlim=scale.get_clim(),
        axes=ax,
        show=False,
    )
    image.set_clip_path(Circle((0, 0), 1, transform=ax.transData))
    draw_head(ax)
    ax.set(xlim=(-1.14, 1.14), ylim=(-1.04, 1.14))


def _bars(ax: Axes, names: list[str], view: View) -> None:
    flow, title = view.values.ravel(), view.title
    known = ~np.isnan(flow)
    most = min(_MOST_BARS, int(points(ax)[0] / _NARROWEST_BAR))
    nodes = np.sort(strongest(np.abs(flow), known, most)[:, 0])
    if len(nodes) < known.sum():
        title = f"{title}\nThe {len(nodes)} largest of {known.sum()} nodes".strip()
    labels = [shorten(names[node]) for node in nodes]
    ax.bar(
        range(len(nodes)),
        flow[nodes],
        color=np.where(flow[nodes] < 0, PALE_BLUE, RED),
    )
    (marked,) = np.nonzero(_significant(view)[nodes])
    ax.plot(marked, flow[nodes][marked], **_MARK, gid="significant")
    label_axes(ax, ylabel=view.label)
    size, room = text_size(ax), points(ax)[0] / len(nodes)
    ax.set_xticks(
        range(len(nodes)),
        labels,
        rotation=90 * (max(map(len, labels)) * CHARACTER_WIDTH * size > 0.9 * room),
        fontsize=min(size, room),
        **PLAIN,
    )
    ax.axhline(0, color="0.3", linewidth=0.6)
    ax.margins(x=0.01)
    ax.spines[["top", "right"]].set_visible(False)
    caption(ax, title, _key(view, known, _MARK))
