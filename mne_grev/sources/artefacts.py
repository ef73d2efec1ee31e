"""Marks for sources that look like heart, eye or muscle."""

from __future__ import annotations

import numpy as np
from scipy import fft

# Heartbeats are spikes (a Gaussian signal has a kurtosis of 3) that repeat after 0.4 to
# 1.5 s, so that their energy correlates with itself by at least this much.
_SPIKY, _BEAT_SECONDS, _REGULAR = 6.0, (0.4, 1.5), 0.2
# Beats are not exactly regular, so that energy is smoothed over this many seconds.
_BEAT_JITTER = 0.1
# Eyes show most in the front fifth of the sensors, and have most of their power up to
# this frequency in Hz.
_FRONT, _EYE_FREQ, _EYE_SHARE = 0.8, 5.0, 0.6
# From 7 Hz up a brain's power falls at least as 1/f. A muscle's is flat or rises.
_MUSCLE_FREQ, _MUSCLE_SLOPE = 7.0, -0.5
# A muscle lies right under a sensor, so that three channels hold half of its pattern.
_FOCAL_CHANNELS, _FOCAL_SHARE = 3, 0.5


def _beats(signal: np.ndarray, sfreq: float) -> bool:
    energy = np.square(np.diff(signal))
    if np.mean(energy**2) < _SPIKY * energy.mean() ** 2:
        return False
    smooth = np.convolve(energy - energy.mean(), np.ones(int(_BEAT_JITTER * sfreq) + 1))
    size = fft.next_fast_len(len(smooth), real=True)
    correlation = fft.irfft(np.abs(fft.rfft(smooth, size)) ** 2, size)
    first, last = (int(seconds * sfreq) for seconds in _BEAT_SECONDS)
    # The rise out of a trough tells a rhythm from a burst that fades.
    rise = correlation[: last + 1] - np.minimum.accumulate(correlation[: last + 1])
    return bool(rise[first:].max(initial=0) > _REGULAR * correlation[0])


def _is_eye(
    shape: np.ndarray, forwardness: np.ndarray, power: np.ndarray, freqs: np.ndarray
) -> bool:
    slow = power[freqs <= _EYE_FREQ].sum() > _EYE_SHARE * power.sum()
    return bool(slow and forwardness[np.abs(shape).argmax()] > _FRONT)


def _is_muscle(shape: np.ndarray, power: np.ndarray, freqs: np.ndarray) -> bool:
    fast = freqs >= _MUSCLE_FREQ
    # A slope needs two octaves and three points, and a focus needs channels around it.
    has_slope = freqs[-1] >= 4 * _MUSCLE_FREQ and fast.sum() >= 3
    if not has_slope or len(shape) < 4 * _FOCAL_CHANNELS:
        return False
    slope = np.polyfit(np.log(freqs[fast]), np.log(power[fast]), 1)[0]
    squares = np.sort(np.square(shape - np.median(shape)))
    focal = squares[-_FOCAL_CHANNELS:].sum() > _FOCAL_SHARE * squares.sum()
    return bool(focal and slope > _MUSCLE_SLOPE)


def artefact_of(
    signal: np.ndarray,
    sfreq: float,
    shape: np.ndarray,
    forwardness: np.ndarray,
    power: np.ndarray,
    freqs: np.ndarray,
) -> str:
    """Return "heart", "eye" or "muscle" if a source looks like one, or else "".

    Parameters
    ----------
    signal : ndarray, shape (n_times,)
        Its time course.
    sfreq : float
        The sampling rate of that.
    shape : ndarray, shape (n_channels,)
        Its pattern, with all types of channel on one scale.
    forwardness : ndarray, shape (n_channels,)
        Each sensor's place from the back (0) to the front (1), or NaN.
    power, freqs : ndarray, shape (n_freqs,)
        Its spectrum.
    """
    if _beats(signal, sfreq):
        return "heart"
    if _is_eye(shape, forwardness, power, freqs):
        return "eye"
    return "muscle" if _is_muscle(shape, power, freqs) else ""
