"""Where nodes go on the page: on a head or a circle of radius one."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..schema.protocols import LinkResult
from ..utils.validation import check_option

# The middle of an adult's cranium in head coordinates, in metres.
_CENTRE = np.array([0, 0.01, 0.04])


def located(result: LinkResult) -> np.ndarray:
    """Say which nodes have a position."""
    if result.positions is None:
        return np.zeros(len(result.names), bool)
    return np.isfinite(result.positions).all(axis=1)


def use_head(result: LinkResult, layout: str) -> bool:
    """Decide between the head and the circle."""
    check_option("layout", layout, ("auto", "head", "circle"))
    known = located(result)
    if layout == "head" and not known.any():
        raise ValueError(
            "No node has a position. Set a montage before the analysis, or use "
            "layout='circle'."
        )
    return layout == "head" or (layout == "auto" and known.mean() > 0.5)


def project(positions: np.ndarray) -> np.ndarray:
    """Flatten positions: the nose is up, and radius is the angle from the vertex."""
    x, y, z = (positions - _CENTRE).T
    polar, azimuth = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    # Low sensors are drawn in, so that a few do not shrink all the others.
    polar -= 0.55 * np.maximum(polar - 1.4, 0)
    radius = 0.93 * polar / max(1.5, polar.max())
    return radius[:, None] * _unit(azimuth)


def on_circle(n: int) -> np.ndarray:
    """Place nodes clockwise from the top."""
    return _unit(np.pi / 2 - 2 * np.pi * np.arange(n) / n)


def on_head(result: LinkResult, gap: float) -> np.ndarray:
    """Place nodes about ``gap`` or more apart, unlocated ones below the head."""
    known = located(result)
    xy = np.empty((len(known), 2))
    xy[known] = _separate(project(np.asarray(result.positions)[known]), gap)
    row, column = np.divmod(np.arange((~known).sum()), 10)
    centred = column - column.max(initial=0) / 2
    xy[~known] = np.column_stack([0.22 * centred, -1.16 - 0.15 * row])
    return xy


def draw_head(ax: Axes) -> None:
    """Draw the outline, nose and ears, seen from above."""
    turn = _unit(np.linspace(0, 2 * np.pi, 181))
    nose = np.array([[-0.13, 0.992], [0, 1.12], [0.13, 0.992]])
    ear = _unit(np.linspace(-1.75, 1.75, 31)) * (0.07, 0.17) + (0.998, 0)
    for line in (turn, nose, ear, -ear):
        ax.plot(*line.T, color="0.3", linewidth=1, zorder=2, gid="head")


def frame(ax: Axes, *corners: Any) -> None:
    """Show a box at equal scales, with no axis lines."""
    # Stretching the limits, and not the axes, keeps titles inside the figure.
    ax.update_datalim(corners)
    ax.margins(0)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()


def _unit(angle: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _separate(xy: np.ndarray, gap: float) -> np.ndarray:
    """Push apart nodes that overlap, such as the sensors of one MEG chip."""
    # A nudge in a different direction for each node breaks exact ties.
    z = xy @ (1, 1j) + 1e-3 * gap * np.exp(2j * np.pi * np.arange(len(xy)) / 3.01)
    for _ in range(15):
        offset = z[:, None] - z
        distance = np.abs(offset)
        i, j = np.nonzero((distance < gap) & (distance > 0))
        np.add.at(z, i, 0.35 * offset[i, j] * (gap / distance[i, j] - 1))
    return np.column_stack([z.real, z.imag])
