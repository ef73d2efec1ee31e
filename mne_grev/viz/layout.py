"""Where nodes go on the page, and the outlines of head and brain behind them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..results.base import Estimates
from ..utils.checks import check_option

# The middle of an adult's cranium in head coordinates, in metres.
_HEAD_CENTRE = np.array([0, 0.01, 0.04])
_IMPLANTED = ("ecog", "seeg", "dbs")

# The box around an adult's cortex, in head coordinates and metres: lowest, highest.
_ADULT_BOX = np.array([[-0.069, -0.072, -0.005], [0.069, 0.099, 0.118]])
# The head's axes that run across and up the page. "side" is seen from the right.
_VIEW_AXES = {"top": [0, 1], "side": [1, 2]}

# The corners of the brain's outlines and sulci, within a box from -1 to 1.
_HEMISPHERE = [
    (0.02, -0.9), (0.02, 0), (0.02, 0.92), (0.1, 1.02), (0.45, 0.97), (0.78, 0.6),
    (0.92, 0.2), (1.05, -0.2), (0.95, -0.58), (0.6, -0.92), (0.14, -1.04),
]  # fmt: skip
_PROFILE = [
    (1.03, -0.25), (1.0, 0.2), (0.7, 0.7), (0.2, 1.02), (-0.35, 1.02), (-0.8, 0.6),
    (-1.03, -0.05), (-1.0, -0.45), (-0.55, -0.52), (-0.2, -0.75), (0.2, -1.05),
    (0.5, -0.98), (0.52, -0.68), (0.44, -0.6), (0.6, -0.75), (0.92, -0.68),
]  # fmt: skip
_CENTRAL_SULCUS = [(0.08, -0.2), (0.35, -0.1), (0.6, -0.02), (0.85, 0.14)]
_SIDE_SULCI = (
    [(0.46, -0.6), (0.2, -0.25), (-0.1, -0.08), (-0.28, 0.1)],
    [(-0.18, 0.97), (-0.05, 0.6), (0.08, 0.35), (0.16, 0.0)],
)

# The lobes from front to back, with their colours.
LOBES = {
    "Frontal": "#e69f00",
    "Insula": "#f0e442",
    "Cingulate": "#cc79a7",
    "Temporal": "#009e73",
    "Parietal": "#56b4e9",
    "Occipital": "#7570b3",
    "Other": "#bbbbbb",
}
# Parts of the names in the common atlases. The first lobe that matches counts.
_LOBE_WORDS = {
    "Cingulate": "cingul",
    "Insula": "insul",
    "Parietal": "pariet|postcentral|precuneus|supramar|(?<!tri)angular",
    "Occipital": "occip|oc-temp|cuneus|lingual|calcarine",
    "Temporal": "temp|fusiform|entorhinal|parahip|bankssts|heschl",
    "Frontal": "front|precentral|paracentral|pars|orbit|rectus|motor",
}


def located(result: Estimates) -> np.ndarray:
    """Say which nodes have a position."""
    if result.positions is None:
        return np.zeros(len(result.names), bool)
    return np.isfinite(result.positions).all(axis=1)


def _of_type(result: Estimates, types: tuple[str, ...]) -> np.ndarray:
    return np.isin(result.ch_types or [""] * len(result.names), types)


def are_regions(result: Estimates) -> bool:
    """Say whether most nodes are brain regions."""
    return bool(_of_type(result, ("source",)).mean() > 0.5)


def on_scalp(result: Estimates) -> np.ndarray:
    """Say which nodes have a position outside the head."""
    return located(result) & ~_of_type(result, ("source", *_IMPLANTED))


def placed(result: Estimates, layout: str) -> np.ndarray:
    """Say which nodes have a place on the "head", "brain" or "plane"."""
    if layout == "head":
        return on_scalp(result)
    inner = _of_type(result, ("source", *_IMPLANTED))
    return located(result) & (inner if layout == "brain" else True)


def choose_layout(result: Estimates, layout: str) -> str:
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
    x, y, z = (positions - _HEAD_CENTRE).T
    polar, azimuth = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    # Sensors far down the head are pulled inwards, or they would crowd the others.
    polar -= 0.55 * np.maximum(polar - 1.4, 0)
    radius = 0.93 * polar / max(1.5, polar.max())
    return radius[:, None] * _unit(azimuth)


def _on_plane(positions: np.ndarray) -> np.ndarray:
    """Flatten positions onto the plane that fits best, with its long side across."""
    centred = positions - positions.mean(axis=0)
    directions = np.linalg.svd(centred)[2][:2]
    # Each direction points along the head's axis that is nearest to it.
    nearest = directions[[0, 1], np.abs(directions).argmax(axis=1)]
    xy = centred @ (directions * np.sign(nearest)[:, None]).T
    return 0.95 * xy / (np.abs(xy).max() or 1)


def on_circle(result: Estimates) -> np.ndarray:
    """Place regions by hemisphere and lobe, and other nodes clockwise from the top."""
    if are_regions(result):
        return _unit(angles_by_lobe(result.names, result.positions))
    n_nodes = len(result.names)
    return _unit(np.pi / 2 - 2 * np.pi * np.arange(n_nodes) / n_nodes)


def on_map(result: Estimates, layout: str, gap: float) -> np.ndarray:
    """Place nodes about ``gap`` or more apart. Those with no position go below."""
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


def _rounded(corners: np.ndarray) -> np.ndarray:
    """Round a closed polygon by cutting its corners three times."""
    for _ in range(3):
        following = np.roll(corners, -1, axis=0)
        cuts = [3 * corners + following, corners + 3 * following]
        corners = np.stack(cuts, axis=1).reshape(-1, 2) / 4
    return corners


def _relative_sides(box: np.ndarray) -> np.ndarray:
    """Return the box's sides, relative to the longest."""
    return (box[1] - box[0]) / (box[1] - box[0]).max()


def project_on_brain(
    positions: np.ndarray, view: str = "top", box: np.ndarray | None = None
) -> np.ndarray:
    """Return where head coordinates (..., 3) lie on :func:`draw_brain`'s outline."""
    box = _ADULT_BOX if box is None else box
    within = 2 * (positions - box.mean(axis=0)) / (box[1] - box[0]).max()
    return within[..., _VIEW_AXES[view]]


def draw_brain(ax: Axes, view: str = "top", box: np.ndarray | None = None) -> None:
    """Draw a brain from the "top", nose up, or from the "side", nose to the right.

    It reaches from -1 to 1 along its length. ``box``, (2, 3), holds the lowest and the
    highest head coordinates of the real brain, by default an adult's.
    """
    size = _relative_sides(_ADULT_BOX if box is None else box)[_VIEW_AXES[view]]
    if view == "top":
        sides = [np.array([1, 1]), np.array([-1, 1])]
        shapes = [side * _HEMISPHERE for side in sides]
        sulci = [side * _CENTRAL_SULCUS for side in sides]
    else:
        shapes, sulci = [np.array(_PROFILE)], [np.array(line) for line in _SIDE_SULCI]
    for shape in shapes:
        outline = (_rounded(shape) * size).T
        ax.fill(*outline, fc="0.96", ec="0.4", linewidth=0.8, zorder=1, gid="brain")
    for line in sulci:
        ax.plot(*(line * size).T, color="0.78", linewidth=0.8, zorder=1, gid="brain")


def lobe_of(name: str) -> str:
    """Tell a region's lobe from its name."""
    found = (
        lobe for lobe, words in _LOBE_WORDS.items() if re.search(words, name.lower())
    )
    return next(found, "Other")


def _is_left(name: str, x: float) -> bool:
    """Tell the hemisphere from a word of the name or, failing that, the position."""
    words = set(re.split(r"[\W_]+", name.lower()))
    if words & {"lh", "left", "l"}:
        return True
    return x < 0 and not words & {"rh", "right", "r"}


def angles_by_lobe(names: list[str], positions: np.ndarray | None) -> np.ndarray:
    """Place each hemisphere on its own side of a circle, with the front on top."""
    x, y, _ = np.zeros((3, len(names))) if positions is None else positions.T
    left = np.array([_is_left(*region) for region in zip(names, x, strict=True)])
    lobes = np.array([list(LOBES).index(lobe_of(name)) for name in names])
    order = np.lexsort((-y, lobes))
    angles = np.empty(len(names))
    for side, sign in ((left, 1), (~left, -1)):
        regions = order[side[order]]
        new_lobe = np.diff(lobes[regions], prepend=lobes[regions][:1]) > 0
        # Regions are 1 apart, with 0.6 more between lobes, and 1 spare at each end.
        places = 1 + np.arange(len(regions)) + 0.6 * np.cumsum(new_lobe)
        turn = np.pi if left.any() and not left.all() else 2 * np.pi
        share = places / (places.max(initial=0) + 1)
        angles[regions] = np.pi / 2 + sign * turn * share
    return angles
