"""What each node sends and receives."""

from __future__ import annotations

from itertools import product

import mne
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from ..results import Result, ReversalCheck
from ..results.base import shown_measure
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
from .layout import draw_head, on_scalp, project
from .view import Band, Span, View, four_axes, matrix_views, strongest

_KINDS = {"outflow": "Outflow", "inflow": "Inflow", "net": "Net outflow"}
_FEWEST_SITES = 8  # below this, interpolation would invent most of the map
_SAME_SITE = 0.01  # in head radii; closer sensors, as on one MEG chip, are averaged
_MOST_BARS = 70  # more would make the figure wider than a page
_NARROWEST_BAR = 5.5  # the width in points that a bar's name needs


def plot_flow(
    result: Result,
    measure: str | None = None,
    *,
    kind: str = "net",
    links: str = "auto",
    band: Band = None,
    time: Span = None,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Map what each node sends or receives on the scalp, or draw it as bars.

    A map needs positions for most nodes, at eight or more sites. Sensors at one
    site are averaged, and MEG and EEG get a map each. Brain regions and implanted
    electrodes get bars.

    Parameters
    ----------
    result : Result
        Any result with links.
    measure : str | None
        A name that ``result.get_data`` takes. None is GC, or a contrast's
        difference.
    kind : "net" | "outflow" | "inflow"
        The sum over a node's outgoing links, its incoming links, or the first minus
        the second.
    links : "auto" | "all" | "significant" | "confirmed" | "spurious" | "undecided"
        The links that count. "auto" is a check's confirmed links, and otherwise all.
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
    else:
        height = 3 + 0.06 * max(len(shorten(name)) for name in result.names)
        width = 2.8 + 0.11 * min(known.sum(), _MOST_BARS)
        axs = panels(axes, len(views), (width, height), columns=3 if width < 4 else 1)
        for ax, view in zip(axs, views, strict=True):
            _bars(ax, result.names, view)
    return finish(axs[0], show)


def _read_flow(result: Result, measure: str | None, kind: str, links: str) -> View:
    """Give each node's flow as a view with a single target."""
    check_option("kind", kind, _KINDS)
    measure = shown_measure(result, measure)
    if links == "auto":
        links = "confirmed" if isinstance(result, ReversalCheck) else "all"
    outflow = result.outflow(measure, links=links)
    inflow = result.inflow(measure, links=links)
    flow = {"outflow": outflow, "inflow": inflow, "net": outflow - inflow}[kind]
    counted = "" if links == "all" else f"{links} "
    return View(
        four_axes(result, flow[:, None]),
        f"{_KINDS[kind]} of {result.get_label(measure)}\nover {counted or 'all '}links",
        signed=kind == "net" or traits_of(measure).signed,
        notes=()
        if links == "all" or result.masks[links].any()
        else (f"No {counted}link",),
    )


def _maps(
    result: Result,
    views: list[View],
    systems: dict[str, np.ndarray],
    axes: AxesLike,
) -> list[Axes]:
    """Draw a map for each view and sensor system, on one colour scale."""
    flows = np.array([view.values for view in views])
    scale = colour_scale(flows, views[0].signed)
    count = len(views) * len(systems)
    axs = panels(axes, count, (3.6, 3.2), columns=2 if len(systems) > 1 else 3)
    for ax, (view, system) in zip(axs, product(views, systems), strict=True):
        nodes = systems[system] & ~np.isnan(view.values.ravel())
        _map(ax, np.asarray(result.positions)[nodes], view.values.ravel()[nodes], scale)
        caption(ax, "\n".join(filter(None, (system, view.title))))
    colour_bar(scale, flows, axs, views[0].label)
    return axs


def _systems(result: Result, known: np.ndarray) -> dict[str, np.ndarray]:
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
    caption(ax, title)
