"""The tapers or wavelets that ``method``, ``bandwidth`` and ``n_cycles`` ask for."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core.cross_spectra import (
    LEAST_RESOLUTION,
    SHORT_RESOLUTION,
    WAVELET_REACH,
    Envelope,
    Slepians,
    Tapering,
)
from ..core.frames import typical_length
from ..io.recording import Recording
from .frequencies import FrequencyAxis
from .options import Options

# The default bandwidth in Hz. It tells the classical bands apart, and follows delays
# of up to about 150 ms. Slowly sampled data get the second, a share of their rate.
_BANDWIDTH, _SHARE_OF_RATE = 4.0, 0.04
# The default number of cycles in a wavelet, which is MNE's.
_N_CYCLES = 7.0


@dataclass(frozen=True)
class Tapers:
    """How the cross-spectra are estimated.

    Attributes
    ----------
    kinds : list of Slepians | list of Envelope
        The different tapers.
    of_output : ndarray of int, shape (n_outputs,)
        The kind that each frequency or band takes.
    bandwidth : float | None
        The full bandwidth of Slepian tapers, in Hz.
    """

    kinds: list[Tapering]
    of_output: np.ndarray
    bandwidth: float | None = None

    @classmethod
    def of(
        cls, recording: Recording, options: Options, axis: FrequencyAxis | None
    ) -> Tapers:
        """Choose the tapers, and refuse data that are too short for them."""
        sfreq = recording.sfreq
        if options.method == "multitaper":
            bandwidth = _bandwidth(recording, options)
            alike = np.zeros(len(axis) if axis else 1, int)
            rate = sfreq / options.plain_decim
            return cls([Slepians(bandwidth / rate)], alike, bandwidth)
        assert options.window is not None
        _check_wavelets_fit(recording, options.window, options.pool)
        window = round(options.window * sfreq)
        seconds, which = np.unique(
            _deviations(options, axis).round(12), return_inverse=True
        )
        return cls([Envelope(each * sfreq, window) for each in seconds.tolist()], which)

    @property
    def order(self) -> int:
        """The order of a VAR model whose GC would have as much bias."""
        return max(1, round(min(kind.free_lags for kind in self.kinds)))


def with_wavelet_windows(
    options: Options, axis: FrequencyAxis | None, sfreq: float
) -> Options:
    """Give wavelets their defaults, and sliding windows that hold the longest of them.

    The windows lie one standard deviation of the median wavelet apart, within which
    its estimate hardly changes.
    """
    if options.method != "morlet":
        return options
    if options.window is not None or options.plain_decim > 1:
        raise ValueError(
            "Wavelets have their own length, set by n_cycles. Leave out window and "
            "decim, or pass method='multitaper'. step= sets the time between estimates."
        )
    n_cycles = _N_CYCLES if options.n_cycles is None else options.n_cycles
    options = replace(options, n_cycles=n_cycles)
    deviations = _deviations(options, axis) * sfreq
    length = 2 * math.ceil(WAVELET_REACH * deviations.max()) + 1
    step = options.step or max(1, round(np.median(deviations))) / sfreq
    return replace(options, window=length / sfreq, step=step)


def _deviations(options: Options, axis: FrequencyAxis | None) -> np.ndarray:
    """Return the standard deviation of each frequency's or band's wavelet, in s."""
    if axis is None or (options.freqs is None and axis.bands is None):
        raise ValueError(
            "method='morlet' needs the wavelets' frequencies. Pass freqs=, such as "
            "[10, 20, 40], or bands=."
        )
    freqs = np.mean(list(axis.bands.values()), axis=1) if axis.bands else axis.freqs
    if not freqs.all():
        raise ValueError("A wavelet cannot have 0 Hz. Leave that out of freqs.")
    cycles = np.asarray(options.n_cycles)
    is_valid = cycles.dtype.kind in "iuf" and cycles.shape in ((), freqs.shape)
    if not is_valid or not (np.isfinite(cycles) & (cycles >= 1)).all():
        raise ValueError(
            "n_cycles must be a number of at least 1, or one for each of the "
            f"{len(freqs)} {'bands' if axis.bands else 'frequencies'}, got "
            f"{options.n_cycles!r}."
        )
    return cycles / (2 * np.pi * freqs)


def _check_wavelets_fit(recording: Recording, seconds: float, pool: bool) -> None:
    if len(recording.units) == 1 or not pool:
        raise ValueError(
            "method='morlet' averages over trials, and here there is one at a time. "
            "Pass Epochs and pool them, or use method='multitaper' with window=."
        )
    longest = recording.units.lengths.max() / recording.sfreq
    if seconds > longest + 1e-9:
        raise ValueError(
            f"The longest wavelet lasts {seconds:.3g} s, and the epochs {longest:.3g} "
            "s. Lower n_cycles, leave out the lowest frequencies, or cut longer epochs."
        )


def _bandwidth(recording: Recording, options: Options) -> float:
    """Return the bandwidth. By default, short data get one that gives three tapers."""
    sfreq, length = recording.sfreq, typical_length(recording.spans(0))
    if options.window is not None:
        length = min(length, max(1, round(options.window * sfreq)))
    seconds, bandwidth = length / sfreq, options.bandwidth
    nyquist = sfreq / options.plain_decim / 2
    if bandwidth is None:
        usual = min(_BANDWIDTH, _SHARE_OF_RATE * sfreq)
        bandwidth = min(max(usual, SHORT_RESOLUTION / seconds), nyquist)
    if bandwidth > nyquist:
        raise ValueError(
            f"bandwidth={bandwidth:g} Hz is wider than the spectrum, which ends at "
            f"{nyquist:g} Hz."
        )
    if bandwidth * seconds < LEAST_RESOLUTION - 1e-9:
        raise ValueError(
            f"A bandwidth of {bandwidth:g} Hz is too narrow for epochs, windows or "
            f"unbroken stretches of {seconds:.3g} s. They need at least "
            f"{LEAST_RESOLUTION / seconds:.3g} Hz: raise bandwidth, or use longer ones."
        )
    return float(bandwidth)
