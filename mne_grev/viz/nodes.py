"""The nodes of a graph and their names."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.text import Text

from ..results import Result
from .brain import draw_brain
from .figure import PLAIN, points, shorten, text_size
from .layout import are_regions, draw_head, frame, on_circle, on_map
from .lobes import LOBES, lobe_of
from .text import CHARACTER, Refit, fit_names

FEW_NODES = 12  # up to here a graph has room for level names and bold arrows
_SMALLEST_TEXT = 5  # points
_ROOMY_TEXT = 8  # points; a panel with smaller text has no room for extras
_MOST_COVER = 0.08  # if all names would cover more of a map, only linked nodes get one


@dataclass(frozen=True)
class Nodes:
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
    """Give inches for the nodes, their names and a legend."""
    n, longest = len(result.names), max(len(shorten(name)) for name in result.names)
    side = float(np.clip(3.6 + 0.05 * n, 4, most))
    overhang = max(longest - (4 if n <= FEW_NODES else 10), 0)
    names = 0.12 * overhang if layout == "circle" else 0
    return side + names, side + 0.6 + names * (n > FEW_NODES)


def place_nodes(ax: Axes, result: Result, layout: str) -> Nodes:
    """Lay out the nodes, as discs around their names if those fit, else as dots."""
    circle, space, size = layout == "circle", points(ax), _name_size(ax, result.names)
    names = [shorten(name) for name in result.names]
    small = text_size(ax) < _ROOMY_TEXT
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
        text = CHARACTER * size * np.array([longest, longest if n > FEW_NODES else 2])
        reach = (1.05 + radius) / np.maximum(1 - 2 * text * (not inside) / space, 0.35)
    else:
        xy = on_map(result, layout, (2.3 if inside else 3.2) * radius)
        reach = np.maximum([1.1, 1.14], [np.abs(xy[:, 0]).max(), xy[:, 1].max()])
    bottom = min(-reach[1] if circle else -1.04, xy[:, 1].min() - 0.12)
    frame(ax, (-reach[0], bottom), reach)
    return Nodes(names, xy, layout, radius, (2 * reach / space).max(), inside, lobes)


def _name_size(ax: Axes, names: list[str]) -> float:
    """Give the font size of names beside their nodes: smaller where they are many."""
    by_room = points(ax).min() / (7 * np.sqrt(len(names)))
    return float(np.clip(by_room, _SMALLEST_TEXT, text_size(ax)))


def _size_inside(names: list[str], radius: float) -> float:
    """Give the font size at which names fit into discs of ``radius`` points."""
    return 1.7 * radius / (CHARACTER * max(2, *map(len, names)))


def draw_nodes(ax: Axes, nodes: Nodes, links: np.ndarray, missing: np.ndarray) -> None:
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
    Refit(ax, partial(_fit_names, ax, nodes, texts, links))


def _fit_names(ax: Axes, nodes: Nodes, texts: list[Text], links: np.ndarray) -> None:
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
    cover = CHARACTER * size**2 * len("".join(nodes.names)) / points(ax).min() ** 2
    ranked = linked + others if cover < _MOST_COVER else linked
    _name_on_map(nodes, texts, ranked, links, size * point)


def _name_on_circle(
    nodes: Nodes, texts: list[Text], ranked: list[int], em: float
) -> None:
    """Write names of height ``em`` outwards, but none that touches an earlier one."""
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
    nodes: Nodes, texts: list[Text], ranked: list[int], links: np.ndarray, em: float
) -> None:
    """Write each name above or below its node, if either place is still free."""
    height = 1.3 * em
    backing = {"facecolor": "w", "edgecolor": "none", "alpha": 0.75, "pad": 0.3}
    taken = np.empty((0, 3))
    for index in ranked:
        width = CHARACTER * em * (len(nodes.names[index]) + 1)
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
