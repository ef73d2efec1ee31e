"""Arrays, which carry no annotations."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.frames import evenly
from ..utils.checks import check_memory, check_positive, check_unique
from .base import Input, find_distinct
from .recording import Recording
from .timeline import Units, epochs_reader, join_readers, time_range

# So many arrays of different lengths are trials. Fewer are runs, and have no average.
_FEWEST_TRIALS = 8
# Along time, neighbours differ by much less than distant samples do. Between epochs
# they do not. An axis is told by these ratios, on a sample of this many values a side.
_SMOOTH, _ROUGH, _SAMPLED = 0.6, 0.8, 64


def as_signals(data: Any) -> np.ndarray:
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
    return x if x.ndim == 3 else x[None]


def _roughness(x: np.ndarray) -> float:
    """Return how much neighbours along the first axis differ, against distant ones."""
    half = len(x) // 2
    near, far = np.abs(x[1:] - x[:-1]).mean(), np.abs(x[half:] - x[:-half]).mean()
    return float(near / far) if far > 0 else 1.0


def _check_time_is_last(x: np.ndarray) -> None:
    """Refuse epochs whose first axis is plainly time, as MATLAB tools store them."""
    if min(len(x), x.shape[-1]) < 2 or len(x) < _SAMPLED // 2:
        return
    some = x[:_SAMPLED, evenly(np.arange(x.shape[1]), 8), :_SAMPLED].astype(float)
    with np.errstate(invalid="ignore"):
        some -= some.mean(axis=-1, keepdims=True)
        turned = _roughness(some) < _SMOOTH and _roughness(some.T) > _ROUGH
    if turned:
        raise ValueError(
            f"The array looks transposed: its shape {x.shape} means {len(x)} epochs of "
            f"{x.shape[-1]} samples, but the data are smooth along the first axis and "
            "not along the last. For (samples, channels, trials), pass data.T."
        )


def _event_names(events: Any, n_epochs: int) -> np.ndarray:
    """Return a name for each epoch, from labels or from MNE's array of events."""
    if events is None:
        return np.full(n_epochs, "", object)
    labels = np.asarray(events)
    labels = labels[:, 2] if labels.ndim == 2 and labels.shape[1] == 3 else labels
    if labels.shape != (n_epochs,):
        raise ValueError(
            f"events must hold a type for each of the {n_epochs} epochs, or be MNE's "
            f"array of as many events, got the shape {np.shape(events)}. If epochs "
            "were dropped, pass epochs.events."
        )
    return labels.astype(str).astype(object)


class ArrayInput(Input):
    """An array, or arrays one after another, which are epochs or runs."""

    kind = "array"

    def __init__(
        self, first: Any, items: Iterable[Any], sfreq: Any, names: Any, events: Any
    ) -> None:
        self._items, self._events, self.info = items, events, {}
        self._parts: list[tuple[np.ndarray, float]] = []
        x = as_signals(first)
        if names is None and x.shape[1] > x.shape[2] * (
            1 if np.ndim(first) == 2 else 4
        ):
            raise ValueError(
                f"The array looks transposed: its shape {np.shape(first)} means "
                f"{x.shape[1]} channels of {x.shape[2]} samples. Channels come first "
                "and time last. If the shape is as intended, pass names=."
            )
        _check_time_is_last(x)
        if sfreq is None:
            raise ValueError("An array needs its sampling rate in Hz: pass sfreq=.")
        self.sfreq = check_positive("sfreq", sfreq)
        self._name(range(x.shape[1]) if names is None else names, x.shape)

    def _name(self, names: Iterable[Any], shape: tuple[int, ...]) -> None:
        self.names = [str(getattr(name, "name", name)) for name in names]
        if len(self.names) != shape[-2]:
            message = f"There are {len(self.names)} names for {shape[-2]} channels."
            if len(self.names) == shape[-1]:
                message += (
                    " The array looks transposed: channels come first, time last."
                )
            raise ValueError(message)
        check_unique(self.names)

    def pick(self, picks: Any) -> list[str]:
        """Return the names of the picked channels."""
        if picks is None or (isinstance(picks, str) and picks in {"all", "data"}):
            return self.names
        return [self.names[i] for i in find_distinct(picks, self.names, "picks")]

    def _unpack(self, item: Any) -> tuple[np.ndarray, float]:
        """Return an item's signals and the time of its first sample."""
        return as_signals(item), 0.0

    def _gather(
        self, rows: list[int]
    ) -> tuple[list[tuple[np.ndarray, float]], list[int]]:
        """Return each item's signals and onset, and where these rows are in them."""
        size = 0
        for item in self._items:  # a generator runs once, so its items are kept
            x, onset = self._unpack(item)
            if x.shape[1] != len(self.names):
                raise ValueError(
                    f"Item {len(self._parts)} of the list has {x.shape[1]} channels, "
                    f"but the first has {len(self.names)}. All need the same channels."
                )
            self._parts.append((x, onset))
            size += x.size
            if len(self._parts) > 1:
                check_memory(2 * size, "the arrays and their copy", "Pass fewer")
        return self._parts, rows

    def read(
        self, names: list[str], tmin: float | None = None, tmax: float | None = None
    ) -> Recording:
        """Lay out these channels; see :meth:`Input.read`."""
        parts, rows = self._gather(find_distinct(names, self.names, "picks"))
        counts = [len(x) for x, _ in parts]
        alike = len({x.shape[-1] for x, _ in parts}) == 1
        trials = alike or max(counts) > 1 or len(parts) >= _FEWEST_TRIALS
        if self._events is not None or (trials and sum(counts) > 1):
            units = Units.of(
                np.repeat([x.shape[-1] for x, _ in parts], counts),
                np.repeat([onset for _, onset in parts], counts),
                runs=np.zeros(sum(counts), int),
                events=_event_names(self._events, sum(counts)),
            )
        else:
            ranges = [
                time_range(t, x.shape[-1], self.sfreq, tmin, tmax) for x, t in parts
            ]
            parts = [
                (x[..., start:stop], onset + start / self.sfreq)
                for (x, onset), (start, stop) in zip(parts, ranges, strict=True)
            ]
            units = Units.of(
                [x.shape[-1] for x, _ in parts],
                [onset for _, onset in parts],
                origins=np.array([start for start, _ in ranges]),
            )
        readers = [epochs_reader(x, rows) for x, _ in parts]
        read = join_readers(readers, units.bounds[np.cumsum([0, *counts])])
        return Recording.of(read, names, self.sfreq, units)
