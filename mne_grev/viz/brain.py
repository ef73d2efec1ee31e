"""Schematic outlines of the brain, and where positions lie on them."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

# The box around an adult's cortex, in head coordinates and metres: lowest, highest.
_ADULT = np.array([[-0.069, -0.072, -0.005], [0.069, 0.099, 0.118]])
# The head's axes that run across and up the page. "side" is seen from the right.
_AXES = {"top": [0, 1], "side": [1, 2]}

# Corners of the lines, within a box from -1 to 1. They are rounded when drawn.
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


def _rounded(corners: np.ndarray) -> np.ndarray:
    """Round a closed polygon by cutting its corners three times."""
    for _ in range(3):
        following = np.roll(corners, -1, axis=0)
        cuts = [3 * corners + following, corners + 3 * following]
        corners = np.stack(cuts, axis=1).reshape(-1, 2) / 4
    return corners


def _half_sizes(box: np.ndarray) -> np.ndarray:
    """Return half of the box's sides, on a page where the longest is 1."""
    return (box[1] - box[0]) / (box[1] - box[0]).max()


def project_on_brain(
    positions: np.ndarray, view: str = "top", box: np.ndarray | None = None
) -> np.ndarray:
    """Return where head coordinates (..., 3) lie on :func:`draw_brain`'s outline."""
    box = _ADULT if box is None else box
    within = 2 * (positions - box.mean(axis=0)) / (box[1] - box[0]).max()
    return within[..., _AXES[view]]


def draw_brain(ax: Axes, view: str = "top", box: np.ndarray | None = None) -> None:
    """Draw a brain from the "top", nose up, or from the "side", nose to the right.

    It reaches from -1 to 1 along its length. ``box``, (2, 3), holds the lowest and the
    highest head coordinates of the real brain, by default an adult's.
    """
    size = _half_sizes(_ADULT if box is None else box)[_AXES[view]]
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
