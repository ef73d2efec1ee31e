"""Find the bursts that a filter leaves where mains hum breaks off.

They lie at the ends of the data that were filtered, in all channels at once.
"""

from __future__ import annotations

import numpy as np

from ..core.frames import evenly, frame_spectra
from .bandwidth import Periodograms, find_low_pass
from .hum import NEAR, Hum
from .recording import Recording
from .segments import NO_SPANS, cut

# The usual filters ring for this long. A short stretch loses this share at each end.
_RINGING_SECONDS, _LARGEST_SHARE = 2.0, 0.1
# A notch filter reaches all but the ends of data that are this long, in seconds.
_LONG = 8
# In one second, a line passes its neighbours by this ratio once in 1,000 channels. It
# must do so in two channels, and in this share of them.
_LINE_RATIO, _SHARE_OF_CHANNELS = 15, 1 / 8
# Epochs were filtered one by one if their ends have this much more power than their
# middles. Chance gives far less, with this many epochs or more.
_LOUDER_ENDS, _FEWEST_EPOCHS = 1.3, 10


def find_ringing(recording: Recording, hum: Hum, mains: list[float]) -> np.ndarray:
    """Return the ends of runs, epochs and joins, if a filter left bursts there."""
    if hum.strongest:
        may_ring = _is_low_passed(recording)
    else:
        may_ring = _hum_at_ends(recording, mains)
    if not may_ring:
        return NO_SPANS
    starts, stops = recording.segments.T
    length = np.minimum(
        round(_RINGING_SECONDS * recording.sfreq),
        (_LARGEST_SHARE * (stops - starts)).astype(int),
    )
    # Beside a bad stretch, the filter ran on without a break.
    breaks = np.union1d(recording.units.bounds, np.intersect1d(starts, stops))
    first = np.c_[starts, starts + length][np.isin(starts, breaks)]
    last = np.c_[stops - length, stops][np.isin(stops, breaks)]
    ends = np.concatenate([first, last])
    if len(recording.units) >= _FEWEST_EPOCHS and not _are_louder(recording, ends):
        return NO_SPANS
    return ends


def _is_low_passed(recording: Recording) -> bool:
    periodograms = Periodograms.of(recording)
    # Hum that is left in the stop band would hide the edge, so narrow peaks go.
    shares = np.pad(periodograms.shares(), ((0, 0), (NEAR, NEAR)), "edge")
    smooth = np.lib.stride_tricks.sliding_window_view(shares, 2 * NEAR + 1, axis=1)
    return find_low_pass(np.median(smooth, axis=-1), periodograms.freqs) is not None


def _hum_at_ends(recording: Recording, mains: list[float]) -> bool:
    """Tell whether channels have hum in the first or last second of long data."""
    (start, stop), length = recording.longest, round(recording.sfreq)
    bins = [round(freq) for freq in mains if NEAR < freq < length / 2 - NEAR - 1]
    if stop - start < _LONG * length or not bins:
        return False
    ends = np.array(
        [recording.read(start, start + length), recording.read(stop - length, stop)]
    )
    around = np.add.outer(bins, np.arange(-NEAR, NEAR + 1))
    power = np.square(np.abs(frame_spectra(ends)[..., around]))
    flank = np.maximum(power[..., : NEAR - 1].mean(-1), power[..., NEAR + 2 :].mean(-1))
    n_lines = (power[..., NEAR] > _LINE_RATIO * flank).sum(axis=1).max()
    return bool(n_lines >= max(2, _SHARE_OF_CHANNELS * recording.n_channels))


def _are_louder(recording: Recording, ends: np.ndarray) -> bool:
    """Tell whether the second differences are larger at the ends than elsewhere."""
    rest = cut(recording.segments, ends)
    power = [
        np.hstack(
            [np.diff(recording.read(*span), 2) for span in evenly(spans, 64).tolist()]
        ).var(axis=1)
        for spans in (ends, rest)
    ]
    return bool(np.count_nonzero(power[0] > _LOUDER_ENDS * power[1]) >= 2)
