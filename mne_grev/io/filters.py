"""Changes to the samples, which work on loaded and on streamed data alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .timeline import Units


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


class Filter(ABC):
    """A change to the samples, which :meth:`Recording.filtered` carries out.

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
class Mix(Filter):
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
class Mute(Filter):
    """Set the ``marked`` channels to zero, which makes their links NaN."""

    marked: np.ndarray

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Zero them."""
        x[self.marked] = 0
        return x


@dataclass(frozen=True)
class Only(Filter):
    """Apply a filter that treats all channels alike to the ``marked`` ones."""

    inner: Filter
    marked: np.ndarray

    @classmethod
    def of(cls, inner: Filter, marked: np.ndarray) -> Filter:
        """Return that filter, or the inner one if all channels are marked."""
        return inner if marked.all() else cls(inner, marked)

    @property
    def margin(self) -> int:
        """That of the inner filter."""
        return self.inner.margin

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Filter those channels."""
        x[self.marked] = self.inner.apply(x[self.marked], place)
        return x
