"""The hemisphere and lobe of brain regions, and their order on a circle."""

from __future__ import annotations

import re

import numpy as np

# From front to back, each with its colour.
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
_WORDS = {
    "Cingulate": "cingul",
    "Insula": "insul",
    "Parietal": "pariet|postcentral|precuneus|supramar|(?<!tri)angular",
    "Occipital": "occip|oc-temp|cuneus|lingual|calcarine",
    "Temporal": "temp|fusiform|entorhinal|parahip|bankssts|heschl",
    "Frontal": "front|precentral|paracentral|pars|orbit|rectus|motor",
}
_GAP, _SPLIT = 0.6, 1.0  # in places, between lobes and at each end of a hemisphere


def lobe_of(name: str) -> str:
    """Tell a region's lobe from its name."""
    found = (lobe for lobe, words in _WORDS.items() if re.search(words, name.lower()))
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
        places = _SPLIT + np.arange(len(regions)) + _GAP * np.cumsum(new_lobe)
        turn = np.pi if left.any() and not left.all() else 2 * np.pi
        share = places / (places.max(initial=0) + _SPLIT)
        angles[regions] = np.pi / 2 + sign * turn * share
    return angles
