"""The stretches of the epochs that are measured, and those that are the baseline."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..analysis.windows import Windows
from ..inputs.recording import Recording

# A span of each epoch: its first sample, and its length.
Span = tuple[int, int]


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
