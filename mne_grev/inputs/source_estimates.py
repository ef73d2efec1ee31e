"""Source estimates, whose vertices are the channels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import mne
import numpy as np

from .arrays import Arrays, as_signals


class SourceEstimates(Arrays):
    """Source estimates one after another, which are epochs or runs."""

    kind = "source"

    def __init__(
        self, first: Any, items: Iterable[Any], names: Any, events: Any
    ) -> None:
        if first.data.ndim != 2:
            raise ValueError(
                "A vector source estimate has three signals a vertex. Reduce it with "
                "stc.project('pca'), or apply the inverse with pick_ori='normal'."
            )
        self._items, self._events, self._first, self.info = items, events, first, {}
        self._parts = []
        self.sfreq = float(np.format_float_positional(first.sfreq, 7, fractional=False))
        surface = not isinstance(first, mne.VolSourceEstimate)
        spaces = ["lh", "rh"] * surface + [
            f"vol{i}" for i in range(len(first.vertices))
        ]
        self._keys = [
            f"{space}-{vertex}"
            for space, vertices in zip(spaces, first.vertices, strict=False)
            for vertex in vertices
        ]
        self._name(self._keys if names is None else names, first.data.shape)

    def _unpack(self, item: Any) -> tuple[np.ndarray, float]:
        first = self._first
        same = type(item) is type(first) and np.isclose(item.sfreq, first.sfreq)
        if not same or not all(map(np.array_equal, item.vertices, first.vertices)):
            raise ValueError(
                "All source estimates need the same kind, vertices and sampling rate."
            )
        return as_signals(item.data), item.tmin

    def members(self, node: Any) -> list[str]:
        """Return the vertices of a label, or of a list of names or numbers."""
        if isinstance(node, mne.BiHemiLabel):
            return self.members(node.lh) + self.members(node.rh)
        if not isinstance(node, mne.Label):
            return self.pick(node)
        inside = {f"{node.hemi}-{vertex}" for vertex in node.vertices}
        return [
            n for n, key in zip(self.names, self._keys, strict=True) if key in inside
        ]
