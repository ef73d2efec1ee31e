"""The sampling rate at which the models are fitted."""

from __future__ import annotations

from typing import NamedTuple

from ..core.moments import NOISE_FLOOR
from ..inputs.bandwidth import choose_decim
from ..inputs.cleaning import Cleaning
from ..inputs.recording import Recording
from .frequencies import FrequencyAxis
from .options import Options

# An epoch or a window keeps this many samples, so that a model has lags to choose from.
_FEWEST_SAMPLES = 24
# Frequencies that were asked for by name stay below this share of the new Nyquist,
# above which what folds back is as strong as what is there.
_CLEAR_OF_ALIASES = 0.8
# A spectrum this fine, in Hz, would show hum that lies in a filter's stop band.
_RESOLVES_HUM = 0.6


class Rate(NamedTuple):
    """How the models see the data.

    Attributes
    ----------
    decim : int
        The factor by which the rate is lowered.
    bandwidth : float | None
        The frequency above which they then hold nothing, in Hz.
    floor : float
        The white noise that is added, as a share of each signal's power.
    """

    decim: int
    bandwidth: float | None
    floor: float


def choose_rate(
    recording: Recording,
    cleaning: Cleaning,
    options: Options,
    axis: FrequencyAxis | None,
) -> Rate:
    """Resolve ``decim``, and fill the stop band of low-passed data with noise."""
    low_pass, hum, sfreq = cleaning.content.low_pass, cleaning.hum, recording.sfreq
    automatic = options.decim == "auto" and isinstance(options.order, str)
    decim = 1 if isinstance(options.decim, str) else options.decim
    if automatic:
        most = _most_decim(recording, options, None if low_pass else axis)
        decim = options.shared_decim or choose_decim(
            recording, cleaning.content.shares, low_pass, most
        )
    limits = [sfreq / decim / 2] if decim > 1 else []
    floor = NOISE_FLOOR
    if low_pass is not None:
        # What a filter leaves of hum would stand out in the stop band, seen or not.
        may_have_hum = bool(hum.lines) or hum.resolution > _RESOLVES_HUM
        # So would the error of a correction of delays, which is largest near Nyquist.
        aligned = cleaning.alignment is not None and cleaning.alignment.changes_data
        if automatic or aligned or (may_have_hum and options.line_freq is not None):
            floor = low_pass.floor
        limits += [low_pass.bandwidth] if automatic else []
    return Rate(decim, min(limits, default=None), floor)


def _most_decim(
    recording: Recording, options: Options, axis: FrequencyAxis | None
) -> int:
    """Return the highest factor that leaves what the other keywords ask for."""
    start, stop = recording.longest
    length = stop - start
    if options.window is not None:
        length = min(length, round(options.window * recording.sfreq))
    limits = [length // _FEWEST_SAMPLES, options.max_order or length]
    if axis is not None and (options.freqs is not None or axis.bands):
        highest = (
            max(high for _, high in axis.bands.values())
            if axis.bands
            else axis.freqs.max()
        )
        limits += (
            [int(_CLEAR_OF_ALIASES * recording.sfreq / 2 / highest)] if highest else []
        )
    return max(1, min(limits))
