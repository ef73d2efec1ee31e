"""Remove each event type's average from its epochs.

The averages are taken of the differences between samples, latency by latency, and
summed up again. So epochs may have any lengths and gaps, and each piece its own offset.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np

from .recording import Recording
from .segments import NO_SPANS, demean

# The segments of the epochs that share an average, as (latency, start, stop).
_Pieces = list[tuple[int, int, int]]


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


def _has_several_epochs(recording: Recording, pieces: _Pieces) -> bool:
    owners = recording.units.containing([start for _, start, _ in pieces])
    return bool(owners.min() < owners.max())


def _rebuild(piece: np.ndarray, differences: np.ndarray) -> None:
    """Overwrite a piece with the signal that has these differences."""
    piece[:, 0] = 0
    np.cumsum(differences, axis=1, out=piece[:, 1:])


def contrast_epochs(recording: Recording) -> tuple[Recording, int]:
    """Remove the averages so that the epochs stay uncorrelated. Count the types.

    Plain subtraction makes the epochs depend on each other, which inflates tests. So
    each epoch is contrasted with the average of the c before it, and multiplied by
    sqrt(c / (c + 1)) (Helmert contrasts). The sums of squares are exactly the same,
    and the first epoch is used up, as the degrees of freedom require.
    """
    kinds, used_up = _pieces_by_kind(recording).values(), [NO_SPANS]
    kinds_of_several = [each for each in kinds if _has_several_epochs(recording, each)]
    longest = int(recording.units.lengths.max())
    for pieces in kinds_of_several:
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
                used_up.append(np.c_[first, first + 2])
    contrasted = recording.without(np.concatenate(used_up))
    demean(contrasted.samples, contrasted.segments)
    return contrasted, len(kinds_of_several)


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
