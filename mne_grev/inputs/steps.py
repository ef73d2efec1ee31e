"""Cleaning steps: what was estimated once, and can be applied to any data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .units import Units


class Place(NamedTuple):
    """Where some samples lie: in a stack of whole segments, or within one segment.

    Attributes
    ----------
    segments : slice
        The numbers of those segments.
    units : ndarray, shape (n_segments,)
        The unit that each belongs to.
    offset, length : int
        Where the samples start within a segment, and how long all of it is.
    """

    segments: slice
    units: np.ndarray
    offset: int
    length: int


class Step(ABC):
    """A change to the samples, for loaded and streamed data alike.

    Attributes
    ----------
    by_channel : bool
        Whether it treats all channels alike and in place, so that it takes any of them.
    """

    by_channel = False

    @property
    def margin(self) -> int:
        """How many samples on either side one output sample depends on."""
        return 0

    @property
    def trim(self) -> tuple[int, int]:
        """How many samples at the start and the end of a segment come out wrong."""
        return 0, 0

    @abstractmethod
    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Return the changed samples, (n_channels, n_segments, n_times).

        ``x`` may be overwritten. Results within :attr:`margin` of an end of ``x`` that
        is not an end of the segment are discarded.
        """


@dataclass(frozen=True)
class Standardise(Step):
    """Subtract each segment's ``means``, (n_channels, n_segments), and apply gains."""

    means: np.ndarray
    gains: np.ndarray

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Centre and scale."""
        x -= self.means[:, place.segments, None]
        x *= self.gains[:, None, None]
        return x


@dataclass(frozen=True)
class Mix(Step):
    """Replace the channels by combinations of them, with a matrix for each run."""

    matrices: list[np.ndarray]
    units: Units

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Multiply by the matrices."""
        runs = self.units.runs[place.units] * (len(self.matrices) > 1)
        changes = np.flatnonzero(np.diff(runs)) + 1
        parts = [
            np.tensordot(self.matrices[run], some, 1)
            for run, some in zip(
                runs[[0, *changes]], np.split(x, changes, 1), strict=True
            )
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


@dataclass(frozen=True)
class Difference(Step):
    """Difference whole segments so many ``times``, and remove the mean that leaves."""

    times: int
    by_channel = True

    @property
    def trim(self) -> tuple[int, int]:
        """The first samples, which have no earlier ones."""
        return self.times, 0

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Take the differences."""
        if place.length > self.times:
            differences = np.diff(x, self.times)
            x[..., self.times :] = differences - differences.mean(
                axis=-1, keepdims=True
            )
        return x


@dataclass(frozen=True)
class Mute(Step):
    """Set the ``marked`` channels to zero, which makes their links NaN."""

    marked: np.ndarray

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Zero them."""
        x[self.marked] = 0
        return x
