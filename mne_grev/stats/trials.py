"""Which epochs a contrast compares with which, and in which spans of time.

Every design is a weighted sum of checks. Two conditions are one check minus another.
A slope is that difference between the epochs of high and of low covariate, over the
difference in the covariate. Each epoch weighs as much as its rank is from the middle
one. That is nearly as precise as least squares, and no outlier can dominate it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import mne
import numpy as np

from ..io.recording import Recording
from ..io.timeline import NO_SPANS
from ..model.request import Prepared
from ..model.windows import Windows
from ..results.summary import count
from ..utils.messages import listing, logger, warn
from .linear_model import plain_column

LEFT_OUT = -1
# One epoch goes to the evoked response, and a spread needs two more.
_FEWEST_EPOCHS = 3
_NOT_CHOSEN, _REJECTED = "outside the chosen conditions", "that MNE rejected"
_AT_MEDIAN = "at the covariate's median, where there is no slope to see"
_NO_DATA = "with no clean data in the analysed times"
# A span of each epoch: its first sample, and its length.
Span = tuple[int, int]


@dataclass(frozen=True)
class Trials:
    """The epochs on each side of a contrast.

    Attributes
    ----------
    side : ndarray of int, shape (n_epochs,)
        0 for the epochs that count positively, 1 for the others, or ``LEFT_OUT``.
    names : list of str | None
        The two conditions, if that is what the sides are.
    covariate : ndarray, shape (n_epochs,) | None
        The covariate, if the sides are its high and its low values.
    weights : ndarray, shape (n_epochs,) | None
        With it, how far each epoch's rank is from the middle one.
    left_out : dict of int
        How many of the epochs that were handed over are on no side, by the reason.
    """

    side: np.ndarray
    names: list[str] | None = None
    covariate: np.ndarray | None = None
    weights: np.ndarray | None = None
    left_out: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if min(self.counts) < _FEWEST_EPOCHS:
            where = " of high and low covariate" * (self.covariate is not None)
            raise ValueError(
                f"A contrast needs at least {_FEWEST_EPOCHS} epochs on each side, got "
                f"{' and '.join(map(str, self.counts))}{where}. For long recordings, "
                "use compare() on two results of check_time_reversal()."
            )

    @property
    def counts(self) -> list[int]:
        """The number of epochs on each side."""
        n_sides = 1 if self.names is None and self.covariate is None else 2
        return [int(np.sum(self.side == side)) for side in range(n_sides)]

    def account(self, prepared: Prepared) -> Prepared:
        """Record how many epochs were used, and why each of the others was not.

        Warn of those that the caller did not choose to leave out.
        """
        signals = prepared.recording
        # The epoch that the removal of an evoked response uses up has served its part.
        spans = np.r_[signals.segments, signals.cuts.get("evoked", NO_SPANS)]
        used = np.unique(signals.units.containing(spans[:, 0]))
        counts = np.bincount(signals.units.groups[used], minlength=len(self.counts))
        left_out = self.left_out | {_NO_DATA: sum(self.counts) - len(used)}
        reasons = {why: n for why, n in left_out.items() if n}
        steps = list(prepared.provenance.steps)
        if reasons:
            parts = ", ".join(
                f"{count(n, 'epoch')} {why}" for why, n in reasons.items()
            )
            total = len(used) + sum(reasons.values())
            steps.append(f"Used {len(used)} of {total} epochs. Left out {parts}.")
            expected = {_NOT_CHOSEN, _REJECTED}
            if reasons.get(_AT_MEDIAN) == 1:  # as with any odd number of epochs
                expected.add(_AT_MEDIAN)
            (logger.info if reasons.keys() <= expected else warn)(steps[-1])
        n_trials = counts.tolist() if self.covariate is None else [len(used)]
        done = replace(prepared.provenance, n_trials=n_trials, steps=steps)
        return replace(prepared, provenance=done)


def choose_trials(
    epochs: Any, a: Any, b: Any, covariate: Any
) -> tuple[mne.BaseEpochs, Trials]:
    """Return the epochs that pass any rejection, and the side that each is on."""
    if not isinstance(epochs, mne.BaseEpochs):
        raise TypeError(
            f"contrast() needs one Epochs object, got {type(epochs).__name__}. Cut a "
            "Raw with mne.Epochs, wrap an array in mne.EpochsArray, or join runs with "
            "mne.concatenate_epochs."
        )
    if b is not None and covariate is not None:
        raise ValueError(
            "Give two conditions or a covariate, not both. Within one condition, use "
            "contrast(epochs, 'go', covariate=...)."
        )
    if b is not None and a is None:
        raise ValueError("b is given without a. Give both conditions.")
    everything = np.ones(len(epochs.events), bool)
    in_a = everything if a is None else _members(epochs, a, "a")
    in_b = ~everything if b is None else _members(epochs, b, "b")
    if n_shared := np.count_nonzero(in_a & in_b):
        raise ValueError(
            f"{n_shared} epochs are in both conditions. Each must be in one at most."
        )
    good = epochs if epochs.preload else epochs.copy().drop_bad(verbose="ERROR")
    kept, chosen = np.isin(epochs.selection, good.selection), in_a | in_b
    left_out = {_NOT_CHOSEN: np.sum(~chosen), _REJECTED: np.sum(chosen & ~kept)}
    if covariate is None:
        names = None if b is None else [_name(a, "a"), _name(b, "b")]
        trials = Trials(np.select([in_a, in_b], [0, 1], LEFT_OUT)[kept], names)
    else:
        values = np.where(in_a[kept], _read_covariate(good, covariate), np.nan)
        trials, known = _high_and_low(values, covariate), ~np.isnan(values)
        left_out[f"without a value of {covariate!r}"] = np.sum(in_a[kept] & ~known)
        left_out[_AT_MEDIAN] = np.sum(known & (trials.side == LEFT_OUT))
    return good, replace(trials, left_out={why: int(n) for why, n in left_out.items()})


def _members(epochs: mne.BaseEpochs, key: Any, argument: str) -> np.ndarray:
    """Mark the epochs of ``epochs[key]``."""
    if isinstance(key, mne.BaseEpochs):
        raise TypeError(
            f"{argument} must select among the epochs, as 'go' does in epochs['go']. "
            "Join separate Epochs with mne.concatenate_epochs() first."
        )
    try:
        with mne.use_log_level("error"):
            chosen = epochs[key].selection
    except (KeyError, IndexError) as error:
        raise ValueError(
            f"{argument} selects no epochs: {error}. The events are "
            f"{listing(epochs.event_id)}."
        ) from error
    return np.isin(epochs.selection, chosen)


def _name(key: Any, otherwise: str) -> str:
    """Name a condition that was given in words."""
    if isinstance(key, list | tuple) and all(isinstance(word, str) for word in key):
        return " or ".join(key)
    return key if isinstance(key, str) else otherwise


def _read_covariate(epochs: mne.BaseEpochs, name: Any) -> np.ndarray:
    """Return a column of the metadata as numbers, with NaN where there is none."""
    columns = [] if epochs.metadata is None else list(epochs.metadata.columns)
    if not isinstance(name, str) or name not in columns:
        raise ValueError(
            f"covariate must name a column of epochs.metadata, got {name!r}. The "
            f"columns are: {listing(columns, 32) or 'none'}."
        )
    try:
        values = plain_column(epochs.metadata[name]).astype(float).to_numpy()
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The covariate {name!r} must hold numbers. Give categories as two "
            f"conditions, such as \"{name} == 'x'\"."
        ) from error
    return np.where(np.isfinite(values), values, np.nan)


def _high_and_low(values: np.ndarray, name: str) -> Trials:
    """Part epochs at the middle rank. One of just that rank says nothing of a slope."""
    known = ~np.isnan(values)
    _, level, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        raise ValueError(f"The covariate {name!r} does not vary between the epochs.")
    ranks = np.zeros(len(values))
    ranks[known] = (np.cumsum(counts) - counts / 2 - counts.sum() / 2)[level]
    side = np.select([ranks > 0, ranks < 0], [0, 1], LEFT_OUT)
    return Trials(side, covariate=values, weights=np.abs(ranks))


class Spans(NamedTuple):
    """What is measured.

    Attributes
    ----------
    shown : list of Span
        The spans of the result: its windows, or just one.
    baseline : list of Span
        The spans whose mean is the baseline.
    seconds : list of float | None
        The start and the end of the baseline.
    """

    shown: list[Span]
    baseline: list[Span]
    seconds: list[float] | None = None


def check_baseline(baseline: Any) -> None:
    """Refuse what is not None or a pair of times, either of which may be None."""
    is_pair = isinstance(baseline, tuple | list | np.ndarray) and len(baseline) == 2
    if baseline is not None and not (
        is_pair
        and all(
            t is None or (isinstance(t, Real) and math.isfinite(t)) for t in baseline
        )
    ):
        raise ValueError(
            f"baseline must be (start, stop) in seconds, such as (-0.5, 0), got "
            f"{baseline!r}. None stands for an end of the epochs."
        )


def choose_spans(signals: Recording, windows: Windows | None, baseline: Any) -> Spans:
    """Lay out the spans. Without windows, all that follows a baseline is one span."""
    n_times = int(signals.units.lengths.max())
    shown = [(0, n_times)]
    if windows is not None:
        shown = [(start, windows.length) for start in windows.starts.tolist()]
    if baseline is None:
        return Spans(shown, [])
    first, stop = _baseline_samples(signals, baseline, n_times)
    onset, sfreq = float(signals.units.onsets[0]), signals.sfreq
    seconds = [round(onset + sample / sfreq, 6) for sample in (first, stop - 1)]
    if windows is None:
        shown, inside = [(stop, n_times - stop)], [(first, stop - first)]
    elif windows.length > stop - first:
        raise ValueError(
            f"The baseline lasts {(stop - first) / sfreq:.3g} s, and must hold a "
            f"window of {windows.length / sfreq:.3g} s. Lengthen it, or shorten "
            "window=."
        )
    else:
        inside = [(at, length) for at, length in shown if first <= at <= stop - length]
        inside = inside or [(stop - windows.length, windows.length)]
    if not any(length and (start, length) not in inside for start, length in shown):
        raise ValueError("The baseline leaves nothing to test. End it earlier.")
    return Spans(shown, inside, seconds)


def _baseline_samples(signals: Recording, baseline: Any, n_times: int) -> Span:
    """Return the first sample of the baseline, and the one after its last."""
    onset, sfreq = float(signals.units.onsets[0]), signals.sfreq
    first, last = (
        end if time is None else round((time - onset) * sfreq)
        for time, end in zip(baseline, (0, n_times - 1), strict=True)
    )
    if not -1 <= first < last <= n_times:  # rounding may go one sample too far
        raise ValueError(
            f"The baseline {tuple(baseline)} must run forwards within the analysed "
            f"times, {onset:.4g} to {onset + (n_times - 1) / sfreq:.4g} s. Those "
            "follow the epochs, tmin and tmax."
        )
    return max(first, 0), min(last + 1, n_times)
