"""The nodes of a graph and their names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection

from ..schema.protocols import LinkResult
from .figure import PLAIN, points, shorten
from .layout import draw_head, frame, on_circle, on_head

_CHARACTER = 0.62  # the usual width of one character, in font sizes
FEW_NODES = 12  # up to here a graph has room for level names and bold arrows


@dataclass(frozen=True)
class Nodes:
    """Nodes placed in an axes. ``point`` is a printer's point in data units."""

    names: list[str]
    xy: np.ndarray
    head: bool
    radius: float
    point: float
    fontsize: float
    inside: bool


def panel_size(result: LinkResult, head: bool, most: float) -> tuple[float, float]:
    """Give inches for the nodes, their names and a legend."""
    n, longest = len(result.names), max(len(shorten(name)) for name in result.names)
    side = float(np.clip(3.6 + 0.05 * n, 4, most))
    names = 0.0 if head else 0.12 * max(longest - (4 if n <= FEW_NODES else 10), 0)
    return side + names, side + 0.6 + names * (n > FEW_NODES)


def place_nodes(ax: Axes, result: LinkResult, head: bool) -> Nodes:
    """Lay out the nodes, as discs around their names if those fit, else as dots."""
    names = [shorten(name) for name in result.names]
    n, longest = len(names), max(map(len, names))
    space = points(ax)
    side = space.min()
    room = min(0.39 / np.sqrt(n), 0.1) if head else min(2.2 / n, 0.17)
    fontsize = min(11, 0.74 * room * side / (_CHARACTER * max(longest, 2)))
    inside, radius = fontsize >= (4.5 if head else 6.5), room
    if not inside:
        fontsize = float(np.clip(min(side / (8 * np.sqrt(n)), 170 / longest), 6, 9))
        radius = min(0.3 * room, 0.02 if head else 0.04)
    if head:
        xy = on_head(result, (2.3 if inside else 3.2) * radius)
        reach = np.array([1.1, 1.14])
    else:
        xy = on_circle(n)
        text = (
            _CHARACTER * fontsize * np.array([longest, longest if n > FEW_NODES else 2])
        )
        reach = (1.05 + radius) / np.maximum(1 - 2 * text * (not inside) / space, 0.35)
    bottom = min(-1.04 if head else -reach[1], xy[:, 1].min() - 0.12)
    frame(ax, (-reach[0], bottom), reach)
    return Nodes(names, xy, head, radius, (2 * reach / space).max(), fontsize, inside)


def draw_nodes(ax: Axes, nodes: Nodes, linked: list[int], missing: np.ndarray) -> None:
    """Draw and name the nodes.

    ``linked`` holds each arrow's source and target in turn. Where names compete for
    room, these come first.
    """
    if nodes.head:
        draw_head(ax)
    n = len(nodes.names)
    active = np.isin(np.arange(n), linked)
    fill = np.where(active & (not nodes.inside), "0.15", np.where(missing, "0.8", "w"))
    size = np.full(n, 2 * nodes.radius)
    discs = EllipseCollection(
        size,
        size,
        np.zeros(n),
        units="xy",
        offsets=nodes.xy,
        offset_transform=ax.transData,
        facecolors=fill,
        edgecolors=np.where(active, "0.15", "0.65"),
        linewidths=0.7 if nodes.inside else 0.4,
        zorder=5,
        gid="nodes",
    )
    ax.add_collection(discs, autolim=False)
    style = {"fontsize": nodes.fontsize, "zorder": 7, "va": "center", **PLAIN}
    ranked = linked if nodes.head and n > 80 else [*linked, *range(n)]
    ranked = list(dict.fromkeys(ranked))
    if nodes.inside:
        for (x, y), name, on in zip(nodes.xy, nodes.names, active, strict=True):
            ax.text(x, y, name, ha="center", color="k" if on else "0.4", **style)
    elif nodes.head:
        _name_on_head(ax, nodes, ranked, np.reshape(linked, (-1, 2)).astype(int), style)
    else:
        _name_on_circle(ax, nodes, ranked, style)


def _name_on_circle(ax: Axes, nodes: Nodes, ranked: list[int], style: dict) -> None:
    """Write names outwards, leaving out those that would touch an earlier one."""
    free = np.ones(len(nodes.xy), bool)
    for index in ranked:
        if not free[index]:
            continue
        apart = np.hypot(*(nodes.xy - nodes.xy[index]).T)
        free &= apart > nodes.fontsize * nodes.point
        x, y = nodes.xy[index] * (1.03 + nodes.radius)
        left = x < -1e-9
        place: dict[str, Any] = {
            "ha": "right" if left else "left",
            "rotation_mode": "anchor",
        }
        if len(free) > FEW_NODES:
            place["rotation"] = np.degrees(np.arctan2(y, x)) + 180 * left
        elif abs(x) < 1e-9:
            place |= {"ha": "center", "va": "bottom" if y > 0 else "top"}
        ax.text(x, y, nodes.names[index], **(style | place))


def _name_on_head(
    ax: Axes, nodes: Nodes, ranked: list[int], links: np.ndarray, style: dict
) -> None:
    """Write each name above or below its node, if either place is still free."""
    height = 1.25 * nodes.fontsize * nodes.point
    backing = {"facecolor": "w", "edgecolor": "none", "alpha": 0.75, "pad": 0.4}
    taken = np.empty((0, 3))
    for index in ranked[:80]:
        width = _CHARACTER * nodes.fontsize * nodes.point * len(nodes.names[index])
        # Try first the side that covers fewer arrowheads.
        senders = nodes.xy[links[links[:, 1] == index, 0]]
        from_above = np.sign(senders[:, 1] - nodes.xy[index, 1]).sum() > 0
        for side in (-1, 1) if from_above else (1, -1):
            x, y = nodes.xy[index] + (0, side * (nodes.radius + 0.7 * height))
            across = np.abs(taken[:, 0] - x) < (taken[:, 2] + width) / 2
            if not (across & (np.abs(taken[:, 1] - y) < height)).any():
                taken = np.vstack([taken, (x, y, width)])
                ax.text(x, y, nodes.names[index], ha="center", bbox=backing, **style)
                break
