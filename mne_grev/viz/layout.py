"""Where nodes go on the page: on a head, brain, plane or circle of radius one."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..results import Result
from ..utils.validation import check_option
from .brain import project_on_brain
from .lobes import angles_by_lobe

# The middle of an adult's cranium in head coordinates, in metres.
_CENTRE = np.array([0, 0.01, 0.04])
_IMPLANTED = ("ecog", "seeg", "dbs")


def located(result: Result) -> np.ndarray:
    """Say which nodes have a position."""
    if result.positions is None:
        return np.zeros(len(result.names), bool)
    return np.isfinite(result.positions).all(axis=1)


def _of_type(result: Result, types: tuple[str, ...]) -> np.ndarray:
    return np.isin(result.ch_types or [""] * len(result.names), types)


def are_regions(result: Result) -> bool:
    """Say whether most nodes are brain regions."""
    return bool(_of_type(result, ("source",)).mean() > 0.5)


def on_scalp(result: Result) -> np.ndarray:
    """Say which nodes have a position outside the head."""
    return located(result) & ~_of_type(result, ("source", *_IMPLANTED))


def placed(result: Result, layout: str) -> np.ndarray:
    """Say which nodes have a place on the "head", "brain" or "plane"."""
    if layout == "head":
        return on_scalp(result)
    inner = _of_type(result, ("source", *_IMPLANTED))
    return located(result) & (inner if layout == "brain" else True)


def choose_layout(result: Result, layout: str) -> str:
    """Check a layout. "auto" takes the one that suits most of the nodes."""
    check_option("layout", layout, ("auto", "head", "brain", "plane", "circle"))
    if layout == "auto":
        suited = ("head", "brain" if are_regions(result) else "plane")
        return next((x for x in suited if placed(result, x).mean() > 0.5), "circle")
    if layout == "circle" or placed(result, layout).any():
        return layout
    if located(result).any():
        where = "inside the head" if layout == "head" else "on the scalp"
        raise ValueError(
            f"layout={layout!r} does not suit nodes that lie {where}. Use 'auto', "
            "'plane' or 'circle'."
        )
    way_out = (
        "Pass forward= or inverse= to"
        if are_regions(result)
        else "Set a montage before"
    )
    raise ValueError(
        f"No node has a position. {way_out} the analysis, or use layout='circle'."
    )


def project(positions: np.ndarray) -> np.ndarray:
    """Flatten positions: the nose is up, and radius is the angle from the vertex."""
    x, y, z = (positions - _CENTRE).T
    polar, azimuth = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    # Low sensors are drawn in, so that a few do not shrink all the others.
    polar -= 0.55 * np.maximum(polar - 1.4, 0)
    radius = 0.93 * polar / max(1.5, polar.max())
    return radius[:, None] * _unit(azimuth)


def _on_plane(positions: np.ndarray) -> np.ndarray:
    """Flatten positions onto their own plane, with its longest side level."""
    centred = positions - positions.mean(axis=0)
    directions = np.linalg.svd(centred)[2][:2]
    # Each direction points along the head's axis that is nearest to it.
    nearest = directions[[0, 1], np.abs(directions).argmax(axis=1)]
    xy = centred @ (directions * np.sign(nearest)[:, None]).T
    return 0.95 * xy / (np.abs(xy).max() or 1)


def on_circle(result: Result) -> np.ndarray:
    """Place regions by hemisphere and lobe, and other nodes clockwise from the top."""
    if are_regions(result):
        return _unit(angles_by_lobe(result.names, result.positions))
    n_nodes = len(result.names)
    return _unit(np.pi / 2 - 2 * np.pi * np.arange(n_nodes) / n_nodes)


def on_map(result: Result, layout: str, gap: float) -> np.ndarray:
    """Place nodes about ``gap`` or more apart, and those with no place below."""
    known = placed(result, layout)
    flatten = {"head": project, "brain": project_on_brain, "plane": _on_plane}[layout]
    xy = np.empty((len(known), 2))
    xy[known] = _separate(flatten(np.asarray(result.positions)[known]), gap)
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
        ax.plot(*line.T, color="0.3", linewidth=0.8, zorder=2, gid="head")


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
