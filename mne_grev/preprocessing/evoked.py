"""Remove each event type's average from its epochs.

The averages are taken of the differences between samples, latency by latency, and
summed up again. So epochs may have any lengths and gaps, and each piece its own offset.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import fft, special

from ..core.linalg import WORKSPACE
from ..io.recording import Recording
from ..io.timeline import NO_SPANS, demean, merge
from ..results.summary import count
from ..utils.messages import MOST_NAMED, listing
from .pipeline import Step
from .spectrum import Spectrum

# The segments of the epochs that share an average, as (latency, start, stop).
_Pieces = list[tuple[int, int, int]]
# A covariate that spreads by less than this share of its size is constant.
_ROUNDING = 1e-10
# A channel has a response at this level. One below it adds about a degree of freedom to
# a test, and in a cap of 64 channels chance passes it in one recording of 16.
_EVOKED_P = 1e-3
# Of a stimulus, the share that varies between epochs is this much smaller than that of
# the channels that it drives. No response of a brain is so exact.
_STIMULUS = 0.01


@dataclass(frozen=True)
class Evoked(Step):
    """Remove each event type's average.

    Attributes
    ----------
    pooled : bool
        Whether the epochs will be fitted together. They are then contrasted with each
        other, and otherwise each just loses the average.
    n_types : int
        The number of averages.
    averages : Averages | None
        Those, if they are subtracted.
    evoked, stimuli : list of str
        The channels whose average exceeds chance, or that share the signal of such a
        channel, and those that are nothing but their average.
    """

    pooled: bool = True
    n_types: int = 0
    averages: Averages | None = None
    evoked: list[str] = field(default_factory=list)
    stimuli: list[str] = field(default_factory=list)

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find the event types that have an average, if any exceeds chance."""
        if not recording.units.are_trials:
            return self
        kinds = _kinds_of_several(recording)
        responding, repeating = _find_responses(recording, kinds)
        if responding.any() and not responding.all():
            responding = spectrum.kin(recording) @ responding
        evoked, stimuli = (
            list(compress(recording.names, marked))
            for marked in (responding, repeating)
        )
        found = replace(self, n_types=0, averages=None, evoked=evoked, stimuli=stimuli)
        # A model that holds a stimulus needs the responses in all its channels.
        if not evoked or (stimuli and not spectrum.apart):
            return found
        averages = None if self.pooled else Averages.of(recording)
        return replace(found, n_types=len(kinds), averages=averages)

    def apply(self, recording: Recording) -> Recording:
        """Remove the averages. The stimuli stay as they are."""
        if not self.n_types:
            return recording
        rows = np.isin(recording.names, self.stimuli)
        stimuli = recording.samples[rows]
        if self.averages is None:
            recording = contrast_epochs(recording)
        else:
            recording = self.averages.subtract(recording)
        recording.samples[rows] = stimuli
        return recording

    def spares(self, names: list[str]) -> np.ndarray | None:
        """Mark the links of a stimulus, and those between channels with no response."""
        if not self.n_types:
            return None
        stimulus, plain = np.isin(names, self.stimuli), ~np.isin(names, self.evoked)
        return stimulus | stimulus[:, None] | (plain & plain[:, None])

    def describe(self) -> str | None:
        """Count them."""
        sentences = []
        if self.n_types:
            types = count(self.n_types, "event type")
            sentences.append(f"Removed the evoked response of {types}.")
        if self.stimuli:
            sentences.append(
                f"Kept the responses to {listing(self.stimuli, MOST_NAMED)}, taken for "
                "a stimulus since it is the same in all epochs of a type."
            )
        return " ".join(sentences)

    def facts(self) -> dict[str, Any]:
        """Record their number."""
        return {"evoked_removed": self.n_types}


def _find_responses(
    recording: Recording, kinds: list[_Pieces]
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the channels whose averages exceed chance, and the stimuli apart from them.

    At one frequency, the power of the sum of n epochs over the sum of their powers
    has by chance the mean 1 and the variance (n - 1) / (n + 1). It is added up within
    octaves, since a response may fill just one.
    """
    n, length = recording.n_channels, int(recording.units.lengths.max())
    octaves = 2 ** np.arange((length // 2).bit_length())
    excess, variance = np.zeros((n, len(octaves))), np.zeros(len(octaves))
    shared, whole = np.zeros((2, n))
    for pieces in kinds:
        total = np.zeros((n, length // 2 + 1), np.complex64)
        power, counts = np.zeros(total.shape), np.zeros(length)
        sums, step = np.zeros((n, length)), max(1, WORKSPACE // (4 * n * length))
        for some in (pieces[i : i + step] for i in range(0, len(pieces), step)):
            changes = np.zeros((len(some), n, length), np.float32)
            for own, (latency, start, stop) in zip(changes, some, strict=True):
                x, times = (
                    recording.read(start, stop),
                    slice(latency, latency + stop - start - 1),
                )
                np.subtract(x[:, 1:], x[:, :-1], out=own[:, times])
                counts[times] += 1
            sums += changes.sum(axis=0)
            whole += np.einsum("ect,ect->c", changes, changes)
            spectra = fft.rfft(changes)
            total += spectra.sum(axis=0)
            power += np.square(np.abs(spectra)).sum(axis=0)
        shared += np.square(sums) @ (1 / counts.clip(1))
        ratio = np.square(np.abs(total)) / (power + np.finfo(float).tiny)
        excess += np.add.reduceat(ratio - 1, octaves, axis=1)
        sizes = np.diff(octaves, append=total.shape[1])
        variance += sizes * (counts.max() - 1) / (counts.max() + 1)
    # A sum of such ratios is skewed as a gamma variable of that variance is.
    p = special.gammaincc(variance, np.maximum(variance + excess, 0))
    varying = (whole - shared).clip(0) / np.maximum(whole, np.finfo(float).tiny)
    is_stimulus = (whole > 0) & (varying < _STIMULUS * varying.max())
    return (p < _EVOKED_P / len(octaves)).any(axis=1) & ~is_stimulus, is_stimulus


def _pieces_by_kind(
    recording: Recording, known: Collection[Hashable] = ()
) -> dict[Hashable, _Pieces]:
    """Sort the segments by group, event type and onset.

    Types with a single epoch have no average of their own, unless it is ``known``, and
    share one. The most complete epochs come first.
    """
    units = recording.units
    assert units.events is not None
    kinds = list(
        zip(units.groups.tolist(), units.events, units.onsets.round(6), strict=True)
    )
    counts = Counter(kinds)
    kinds = [k if counts[k] > 1 or k in known else (k[0], None, k[2]) for k in kinds]
    owners, (starts, stops) = recording.segment_units, recording.segments.T
    amounts = np.bincount(owners, stops - starts)
    pieces = np.c_[starts - units.bounds[owners], starts, stops].tolist()
    found = defaultdict(list)
    for number in np.argsort(-amounts[owners], kind="stable").tolist():
        found[kinds[owners[number]]].append(tuple(pieces[number]))
    return found


def _kinds_of_several(recording: Recording) -> list[_Pieces]:
    """Return the pieces of each kind that has more than one epoch."""
    return [
        pieces
        for pieces in _pieces_by_kind(recording).values()
        if np.ptp(recording.units.containing([start for _, start, _ in pieces]))
    ]


def _rebuild(piece: np.ndarray, differences: np.ndarray) -> None:
    """Overwrite a piece with the signal that has these differences."""
    piece[:, 0] = 0
    np.cumsum(differences, axis=1, out=piece[:, 1:])


def contrast_epochs(recording: Recording) -> Recording:
    """Remove the averages so that the epochs stay uncorrelated.

    Plain subtraction makes the epochs depend on each other, which inflates tests. So
    each epoch is contrasted with the average of the c before it, and multiplied by
    sqrt(c / (c + 1)) (Helmert contrasts). The sums of squares are exactly the same,
    and the first epoch is used up, as the degrees of freedom require.
    """
    longest, used_up = int(recording.units.lengths.max()), [NO_SPANS]
    for pieces in _kinds_of_several(recording):
        totals, counts = np.zeros((recording.n_channels, longest)), np.zeros(longest)
        for latency, start, stop in pieces:
            piece = recording.read(start, stop)
            own = slice(latency, latency + stop - start - 1)
            differences, before = piece[:, 1:] - piece[:, :-1], counts[own].copy()
            contrast = differences - totals[:, own] * (1 / np.maximum(before, 1))
            contrast *= np.sqrt(before / (before + 1))
            _rebuild(piece, contrast)
            totals[:, own] += differences
            counts[own] += 1
            if not before.all():
                first = start + np.flatnonzero(before == 0)
                used_up.append(merge(np.c_[first, first + 2]))
    contrasted = recording.without(np.concatenate(used_up), "evoked")
    demean(contrasted.samples, contrasted.segments)
    return contrasted


@dataclass(frozen=True)
class Averages:
    """The evoked response of each type, which can be subtracted from any epochs.

    Attributes
    ----------
    differences : dict of ndarray, shape (n_channels, n_times)
        The differences between its samples, in the data's own units.
    """

    differences: dict[Hashable, np.ndarray]

    @classmethod
    def of(cls, recording: Recording) -> Averages:
        """Average each type, at the latencies that two of its epochs have."""
        longest, found = int(recording.units.lengths.max()), {}
        for kind, pieces in _pieces_by_kind(recording).items():
            totals = np.zeros((recording.n_channels, longest))
            counts = np.zeros(longest)
            for latency, start, stop in pieces:
                own = slice(latency, latency + stop - start - 1)
                totals[:, own] += np.diff(recording.read(start, stop))
                counts[own] += 1
            means = totals / np.where(counts > 1, counts, np.inf)
            found[kind] = means * recording.scale[:, None]
        return cls(found)

    def subtract(self, recording: Recording) -> Recording:
        """Subtract from each epoch the average of its type, in place."""
        for kind, pieces in _pieces_by_kind(recording, self.differences).items():
            if kind not in self.differences:
                continue
            average = self.differences[kind] / recording.scale[:, None]
            for latency, start, stop in pieces:
                piece = recording.read(start, stop)
                own = average[:, latency : latency + stop - start - 1]
                _rebuild(piece, np.diff(piece) - own)
        demean(recording.samples, recording.segments)
        return recording


@dataclass(frozen=True)
class EvokedWithSlope(Evoked):
    """Also remove the response that grows with a ``covariate`` of the epochs."""

    pooled: bool = False
    covariate: np.ndarray = field(kw_only=True)

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Take all averages: a response may grow from nothing, and average to none."""
        averages = Averages.of(recording)
        return replace(self, n_types=len(averages.differences), averages=averages)

    def apply(self, recording: Recording) -> Recording:
        """Subtract the averages, take out the slope, and make the rest independent."""
        return contrast_epochs(_without_slope(super().apply(recording), self.covariate))

    def describe(self) -> str:
        """Name both."""
        slope = "Removed the evoked response's slope along the covariate."
        return f"{super().describe()} {slope}"


def _without_slope(signals: Recording, covariate: np.ndarray) -> Recording:
    """Remove from each side, in place, the response that grows with the covariate.

    Like the average, it is the same wave in every epoch, and its latencies look causal.
    Subtracting it would make the epochs depend on each other. So they are mixed by the
    reflection that moves it into one epoch (Householder's), which is then left out.
    """
    units, used_up = signals.units, []
    x = signals.samples.reshape(signals.n_channels, len(units), -1)
    present = np.zeros(units.bounds[-1])
    for start, stop in signals.segments.tolist():
        present[start:stop] = 1
    for side in np.unique(units.groups):
        own = np.flatnonzero(units.groups == side)
        values = covariate[units.index[own]]
        events = _event_numbers(np.asarray(units.events, str)[own])
        slope = _less_means(values, events)
        if np.abs(slope).max() <= _ROUNDING * np.abs(values).max():
            continue
        extreme = np.abs(slope).argmax()
        target = _less_means(1.0 * (own == own[extreme]), events)
        target *= np.sign(slope[extreme]) / np.linalg.norm(target)
        normal = (slope / np.linalg.norm(slope) + target)[:, None]
        normal = normal * present.reshape(len(units), -1)[own]
        normal /= np.maximum(np.linalg.norm(normal, axis=0), _ROUNDING)
        x[:, own] -= 2 * normal * np.einsum("cet,et->ct", x[:, own], normal)[:, None]
        used_up.append(units.bounds[[own[extreme], own[extreme] + 1]])
    return signals.without(np.array(used_up), "evoked")


def _event_numbers(events: np.ndarray) -> np.ndarray:
    """Number the event types. Those of a single epoch share an average."""
    _, numbers, counts = np.unique(events, return_inverse=True, return_counts=True)
    return np.where(counts[numbers] > 1, numbers + 1, 0)


def _less_means(values: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Subtract from each value the mean of its event type."""
    means = np.bincount(events, values) / np.maximum(np.bincount(events), 1)
    return values - means[events]
