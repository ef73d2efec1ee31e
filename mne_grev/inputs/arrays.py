"""Arrays and source estimates, which carry no annotations."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import mne
import numpy as np

from ..utils.limits import check_memory
from ..utils.messages import listing
from ..utils.validation import check_positive
from .containers import Container, find_names
from .timeline import Timeline, join_readers, time_range


def _as_signals(data: Any) -> np.ndarray:
    """Return real numbers of shape (n_epochs, n_channels, n_times), without a copy."""
    x = np.asarray(data)
    if x.dtype.kind not in "iuf":
        raise (ValueError if x.dtype.kind == "c" else TypeError)(
            "The data must be a Raw, Epochs or source estimate, a list of them, or an "
            f"array of real numbers; got {type(data).__name__} of {x.dtype.name}."
        )
    if np.ma.is_masked(data):
        raise ValueError(
            "The array has masked values. Pass the unmasked stretches as a list, or "
            "a Raw with BAD annotations."
        )
    if x.ndim not in (2, 3) or not x.size:
        raise ValueError(
            "An array must have the shape (n_channels, n_times) or (n_epochs, "
            f"n_channels, n_times), got {x.shape}."
        )
    return x.reshape(-1, *x.shape[-2:]) if x.ndim == 3 else x[None]


def _fetch(x: np.ndarray, rows: list[int], start: int, stop: int) -> np.ndarray:
    return np.ascontiguousarray(x[rows, start:stop], dtype=float)


def lay_out_epochs(parts: list[np.ndarray]) -> np.ndarray:
    """Copy (n_epochs, n_channels, n_times) arrays onto one time line."""
    sizes = [len(x) * x.shape[-1] for x in parts]
    check_memory(parts[0].shape[1] * sum(sizes), "a copy of the epochs", "Pick fewer")
    out = np.empty((parts[0].shape[1], sum(sizes)))
    for x, stop, size in zip(parts, np.cumsum(sizes), sizes, strict=True):
        out[:, stop - size : stop].reshape(len(out), len(x), -1)[:] = x.swapaxes(0, 1)
    return out


class Arrays(Container):
    """An array, or arrays one after another: epochs if equally long, or else runs."""

    kind = "array"

    def __init__(
        self, first: Any, items: Iterable[Any], sfreq: Any, names: Any
    ) -> None:
        self._items, self.info = items, {}
        shape = _as_signals(first).shape
        if names is None and shape[1] > shape[2] * (1 if np.ndim(first) == 2 else 4):
            raise ValueError(
                f"The array looks transposed: its shape {np.shape(first)} means "
                f"{shape[1]} channels of {shape[2]} samples. Channels come first and "
                "time last. If the shape is as intended, pass names=."
            )
        if sfreq is None:
            raise ValueError("An array needs its sampling rate in Hz: pass sfreq=.")
        self.sfreq = check_positive("sfreq", sfreq)
        self._name(range(shape[1]) if names is None else names, shape)

    def _name(self, names: Iterable[Any], shape: tuple[int, ...]) -> None:
        self.names = [str(getattr(name, "name", name)) for name in names]
        if len(self.names) != shape[-2]:
            turned = len(self.names) == shape[-1]
            raise ValueError(
                f"There are {len(self.names)} names for {shape[-2]} channels."
                + turned
                * " The array looks transposed: channels come first, time last."
            )
        if len(set(self.names)) < len(self.names):
            twice = {name for name in self.names if self.names.count(name) > 1}
            raise ValueError(f"Names must be unique, but {listing(twice)} repeat.")

    def _unpack(self, item: Any) -> tuple[np.ndarray, float]:
        """Return an item's signals and the time of its first sample."""
        return _as_signals(item), 0.0

    def pick(self, picks: Any) -> list[str]:
        """Return the names of the picked channels."""
        if picks is None or (isinstance(picks, str) and picks in {"all", "data"}):
            return self.names
        return [self.names[i] for i in find_names(picks, self.names, "picks")]

    def read(
        self, names: list[str], tmin: float | None, tmax: float | None
    ) -> Timeline:
        """Lay out these channels between two times."""
        rows = find_names(names, self.names, "picks")
        parts: list[np.ndarray] = []
        onsets = []
        for item in self._items:
            x, onset = self._unpack(item)
            if x.shape[1] != len(self.names):
                raise ValueError(
                    f"Item {len(parts)} of the list has {x.shape[1]} channels, but the "
                    f"first has {len(self.names)}. All need the same channels."
                )
            start, stop = time_range(onset, x.shape[-1], self.sfreq, tmin, tmax)
            x = x[..., start:stop]
            parts.append(x if names == self.names else x[:, rows])
            onsets += [onset + start / self.sfreq] * len(x)
        lengths = [x.shape[-1] for x in parts for _ in range(len(x))]
        bounds = np.cumsum([0, *lengths])
        if len(lengths) > 1 and (len(set(lengths)) == 1 or len(lengths) > len(parts)):
            data = lay_out_epochs(parts)
            return Timeline(
                lambda start, stop: data[:, start:stop],
                names,
                self.sfreq,
                bounds,
                np.array(onsets),
                events=list(zip(lengths, onsets, strict=True)),
            )
        self.n_runs, every = len(parts), list(range(len(names)))
        fetch = join_readers([partial(_fetch, x[0], every) for x in parts], bounds)
        return Timeline(fetch, names, self.sfreq, bounds, np.array(onsets))


class SourceEstimates(Arrays):
    """Source estimates, whose vertices are the channels."""

    kind = "source"

    def __init__(self, first: Any, items: Iterable[Any], names: Any) -> None:
        if first.data.ndim != 2:
            raise ValueError(
                "A vector source estimate has three signals a vertex. Reduce it with "
                "stc.project('pca'), or apply the inverse with pick_ori='normal'."
            )
        self._items, self._first, self.info = items, first, {}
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
        return _as_signals(item.data), item.tmin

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
