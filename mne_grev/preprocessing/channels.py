"""Steps that find the channels and frequencies whose GC would be meaningless."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from ..io.recording import Gap, Recording, Status
from ..utils.messages import MOST_NAMED, listing
from .bandwidth import (
    LowPasses,
    Periodograms,
    find_notches,
    find_predictable,
)
from .pipeline import Step
from .spectrum import Spectrum, correlation_of_changes

# An exploding channel's RMS grows by one factor in each eighth of its second half. At
# 1.8 that is a hundredfold in all, which no drift and no change of state imitates.
_LEAST_GROWTH, _GROWTH_SLACK, _PROBE = 1.8, 1.25, 32


def find_exploding(recording: Recording) -> np.ndarray:
    """Mark the channels that grow exponentially, as an unstable process does."""
    start, stop = recording.longest
    step = (stop - start) // 8
    if step < _PROBE:
        return np.zeros(recording.n_channels, bool)
    ends = [start + _PROBE, *range(stop - 4 * step, stop + 1, step)]
    first, *later = (recording.read(end - _PROBE, end) for end in ends)
    rms = np.linalg.norm(np.array(later) - first[:, :1], axis=-1) + np.finfo(float).eps
    growth = rms[1:] / rms[:-1]
    least = growth.min(axis=0)
    return (least > _LEAST_GROWTH) & (growth.max(axis=0) < _GROWTH_SLACK * least)


@dataclass(frozen=True)
class UnstableChannels(Step):
    """Mute the channels that grow without bound."""

    names: list[str] = field(default_factory=list)

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find them."""
        return replace(
            self, names=list(compress(recording.names, find_exploding(recording)))
        )

    def apply(self, recording: Recording) -> Recording:
        """Mute them."""
        return recording.muted(self.names, Status.UNSTABLE)


@dataclass(frozen=True)
class PredictableChannels(Step):
    """Mute test signals, and channels that were recorded at a lower rate."""

    names: list[str] = field(default_factory=list)

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find them."""
        marked = find_predictable(Periodograms.of(recording))
        return replace(self, names=list(compress(recording.names, marked)))

    def apply(self, recording: Recording) -> Recording:
        """Mute them."""
        return recording.muted(self.names, Status.PREDICTABLE)


@dataclass(frozen=True)
class UnusedInputs(Step):
    """Leave out the flat channels, if they are the majority.

    Such a file holds all inputs of an amplifier, of which few were in use. A matrix
    of them all would be nearly all NaN.
    """

    names: list[str] = field(default_factory=list)

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find them."""
        flat, n = recording.silent_channels(), recording.n_channels
        return replace(self, names=flat if n / 2 < len(flat) <= n - 2 else [])

    def apply(self, recording: Recording) -> Recording:
        """Take them out."""
        if not self.names:
            return recording
        kept = ~np.isin(recording.names, self.names)
        names = list(compress(recording.names, kept))
        rest = recording.mix([np.eye(len(kept))[kept]], names, recording.scale[kept])
        return replace(
            rest, status=rest.status | dict.fromkeys(self.names, Status.UNUSED)
        )

    def describe(self) -> str | None:
        """Name them."""
        if not self.names:
            return None
        return (
            f"Left out {len(self.names)} channels that are flat or railed: "
            f"{listing(self.names, MOST_NAMED)}."
        )


@dataclass(frozen=True)
class FilteredBands(Step):
    """Note the frequencies that the user's filters took out of each signal.

    Attributes
    ----------
    low_passes, notches : bool
        Whether to look for those.
    gaps : list of list
        What was found in each signal.
    floors : ndarray | float
        The covariance, in their own units, of white noise that fills the stop bands.
    bandwidth : float | None
        The frequency above which no signal holds anything, in Hz.
    """

    low_passes: bool
    notches: bool
    gaps: list[list[Gap]] = field(default_factory=list)
    floors: np.ndarray | float = 0.0
    bandwidth: float | None = None

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find them in the spectrum."""
        gaps = find_notches(recording, spectrum.mains.freqs if self.notches else [])
        if not self.low_passes:
            return replace(self, gaps=gaps)
        found = LowPasses.of(Periodograms.of(recording))
        gaps = [[*own, (f, np.inf)] for own, f in zip(gaps, found.edges, strict=True)]
        floors: np.ndarray | float = 0.0
        if found.floors.any():
            # Independent noise would drown the small differences between neighbours.
            # The cube keeps high correlations, and takes out those of chance.
            sizes = np.sqrt(found.floors) * recording.scale
            floors = correlation_of_changes(recording) ** 3 * np.outer(sizes, sizes)
        return replace(self, gaps=gaps, floors=floors, bandwidth=found.bandwidth)

    def apply(self, recording: Recording) -> Recording:
        """Mark them. The samples stay."""
        marked, scale = recording.lacking(self.gaps), recording.scale
        if not np.any(self.floors):
            return marked
        return replace(marked, floor=self.floors / scale / scale[:, None])

    def describe(self) -> str | None:
        """Say whether there is a floor."""
        if not np.any(self.floors):
            return None
        return "Filled the stop band of a low-pass with a white noise floor."

    def facts(self) -> dict[str, Any]:
        """Record the bandwidth."""
        return {"bandwidth": self.bandwidth}
