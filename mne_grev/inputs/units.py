"""The runs or epochs of a recording, which lie end to end on one time line."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Units:
    """What is known of each run or epoch. Both are called *units*.

    Attributes
    ----------
    bounds : ndarray, shape (n_units + 1,)
        Where each unit starts on the time line, and where the last one stops.
    onsets : ndarray, shape (n_units,)
        The time of each unit's first sample, in seconds.
    index : ndarray, shape (n_units,)
        Its position among the units that were handed over.
    runs : ndarray, shape (n_units,)
        The position of its Raw or Epochs in the list that was handed over.
    groups : ndarray, shape (n_units,)
        Its condition. Evoked responses are removed within a group and event type.
    shifts : ndarray, shape (n_units,)
        How many samples it lies after a unit that it overlaps, or inf.
    events : ndarray of str, shape (n_units,) | None
        For epochs, the event type.
    origins : ndarray, shape (n_units,) | None
        The sample of the recording at which it began; for an epoch, by its event.
    metadata : DataFrame | None
        For epochs, a row for each.
    """

    bounds: np.ndarray
    onsets: np.ndarray
    index: np.ndarray
    runs: np.ndarray
    groups: np.ndarray
    shifts: np.ndarray
    events: np.ndarray | None = None
    origins: np.ndarray | None = None
    metadata: Any = None

    @classmethod
    def of(cls, lengths: Any, onsets: Any, runs: Any = None, **epochs: Any) -> Units:
        """Lay out units of these lengths. By default each is a run."""
        index = np.arange(len(lengths))
        return cls(
            bounds=np.cumsum([0, *lengths]),
            onsets=np.asarray(onsets, float),
            index=index,
            runs=index if runs is None else np.asarray(runs),
            groups=np.zeros(len(index), int),
            shifts=np.full(len(index), np.inf),
            **epochs,
        )

    def __len__(self) -> int:
        return len(self.onsets)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of samples in each unit."""
        return self.bounds[1:] - self.bounds[:-1]

    def containing(self, samples: Any) -> np.ndarray:
        """Return the unit that each sample of the time line lies in."""
        return self.bounds.searchsorted(samples, side="right") - 1

    def take(self, which: np.ndarray, lengths: np.ndarray) -> Units:
        """Keep these units, in this order, at new lengths."""
        return replace(
            self,
            bounds=np.concatenate([[0], np.cumsum(lengths)]),
            onsets=self.onsets[which],
            index=self.index[which],
            runs=self.runs[which],
            groups=self.groups[which],
            shifts=self.shifts[which],
            events=None if self.events is None else self.events[which],
            origins=None if self.origins is None else self.origins[which],
            metadata=None if self.metadata is None else self.metadata.iloc[which],
        )

    def describe(self, sample: int, sfreq: float) -> str:
        """Say where a sample lies, for a message."""
        unit = int(self.containing(sample))
        time = self.onsets[unit] + (sample - self.bounds[unit]) / sfreq
        kind = "run" if self.events is None else "epoch"
        return f"{time:.3f} s" + (f" of {kind} {unit}" if len(self) > 1 else "")
