"""How much of the band up to Nyquist the data fill, and the rate that this needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.frames import evenly, frame_spectra, frame_starts, read_frames
from ..core.lags import CLEAR, lag_profile, phase_spectra
from .recording import Recording

# Frames last a second within these numbers of samples. A few show a filter's edge.
_SHORTEST_FRAME, _LONGEST_FRAME, _MOST_FRAMES = 128, 2048, 16
# With fewer frequencies than this, the window's own skirts look like an edge.
_FEWEST_BINS = 12
# Past a low-pass, all power is 30 dB below the typical before it. The slope of a
# recording itself falls by 12 dB an octave at most.
_CLIFF = 1e-3
# The last tenth or so before that edge is already 20 dB down, and may fold back.
_FOLDING = 0.85
# Models of low-passed data get white noise this far below the typical power before the
# edge. They would otherwise spend their lags on undoing the filter.
_FLOOR = 0.03
# Low-passed data keep this rate in Hz, which resolves a delay to 10 ms. Other data
# keep the second, which holds the rhythms of EEG and MEG up to 100 Hz.
_LOWEST_RATE, _BROADBAND_RATE = 100.0, 240.0
# They are oversampled if the band that would go has this share of the density of the
# band that stays, or less. For a 1/f spectrum it is a tenth.
_OVERSAMPLED = 0.2
# No part of it may be this much stronger than the last octave that stays. Both must
# hold in most channels; a few may be all muscle or noise.
_PEAK, _MOST_CHANNELS = 1.5, 0.75
# The search for links in the band that would go covers these lags and channels.
_LINK_SECONDS, _MOST_ROWS = 0.05, 128


@dataclass(frozen=True)
class Periodograms:
    """The power of a few frames of each channel, (n_channels, n_frames, n_freqs)."""

    power: np.ndarray
    sfreq: float
    length: int

    @classmethod
    def of(cls, recording: Recording) -> Periodograms:
        """Take frames from all over a recording."""
        start, stop = recording.longest
        wanted = min(max(round(recording.sfreq), _SHORTEST_FRAME), _LONGEST_FRAME)
        length = min(wanted, stop - start)
        starts = evenly(frame_starts(recording.segments, length, length), _MOST_FRAMES)
        spectra = []
        for frames in read_frames(recording.read, recording.n_channels, starts, length):
            frames -= frames.mean(axis=-1, keepdims=True)
            spectra.append(frame_spectra(frames.astype(np.float32), taper_power=2))
        power = np.square(np.abs(np.concatenate(spectra, axis=1)), dtype=float)
        return cls(power, recording.sfreq, length)

    @property
    def freqs(self) -> np.ndarray:
        """The frequencies in Hz."""
        return np.arange(self.power.shape[-1]) * (self.sfreq / self.length)

    def shares(self) -> np.ndarray:
        """Return each frequency's share of a channel's power, (n_channels, n_freqs).

        Each frame counts the same. A flat channel has none.
        """
        totals = self.power.sum(axis=-1)
        weights = (totals > 0) / np.where(totals > 0, totals, 1) / totals.shape[1]
        return (weights[:, None] @ self.power)[:, 0]


@dataclass(frozen=True)
class LowPass:
    """A low-pass that the data show.

    Attributes
    ----------
    edge : float
        The frequency in Hz past which they hold nothing.
    bandwidth : float
        The frequency past which they hold less than the floor.
    floor : float
        The white noise that fills the stop band, as a share of a channel's power.
    """

    edge: float
    bandwidth: float
    floor: float


def power_beyond(shares: np.ndarray) -> np.ndarray:
    """Return the highest power at or above each frequency."""
    return np.maximum.accumulate(shares[..., ::-1], axis=-1)[..., ::-1]


def find_low_pass(shares: np.ndarray, freqs: np.ndarray) -> LowPass | None:
    """Return the low-pass of the channel that reaches highest, if all have one."""
    shares = shares[shares.any(axis=1)]
    if len(freqs) < _FEWEST_BINS or not len(shares):
        return None
    if (shares[:, -2] > _CLIFF * shares.max(axis=1)).any():
        return None
    # The typical power is a geometric mean: of all below, or of the last octave.
    sums = np.cumsum(np.log(shares + np.finfo(float).tiny), axis=1)
    bins = np.arange(4, len(freqs) - 2)
    octave = (sums[:, bins] - sums[:, bins // 2]) / (bins - bins // 2)
    typical = np.exp(np.maximum(sums[:, bins] / (bins + 1), octave))
    past_edge = power_beyond(shares)[:, bins] < _CLIFF * typical
    if not past_edge.any(axis=1).all():
        return None
    first = past_edge.argmax(axis=1)
    floor = _FLOOR * np.median(typical[np.arange(len(shares)), first])
    n_above = np.count_nonzero(np.median(power_beyond(shares), axis=0) > floor)
    edge = float(freqs[bins[first.max()]])
    return LowPass(
        edge, min(edge, freqs[n_above - 1].item()), float(floor * len(freqs))
    )


def choose_decim(
    recording: Recording, shares: np.ndarray, low_pass: LowPass | None, most: int
) -> int:
    """Return by how much to lower the rate, up to ``most``, losing no link."""
    sfreq = recording.sfreq
    if low_pass is not None:
        rate = max(2 * _FOLDING * low_pass.edge, _LOWEST_RATE)
        return max(1, min(int(sfreq / rate + 1e-9), most))
    factor, shares = min(int(sfreq / _BROADBAND_RATE), most), shares[shares.any(axis=1)]
    while factor > 1 and len(shares) and shares.shape[1] >= _FEWEST_BINS:
        cut = max(1, shares.shape[1] // factor)
        if _falls_off(shares, cut) and not _has_fast_link(recording, factor):
            return factor
        factor //= 2
    return 1


def _falls_off(shares: np.ndarray, cut: int) -> bool:
    """Tell whether most channels are weak from this frequency on, with no peak."""
    kept, lost = shares[:, :cut], shares[:, cut:]
    weak = lost.mean(axis=1) <= _OVERSAMPLED * kept.mean(axis=1)
    half = max(1, cut // 2)
    bands = lost[:, : lost.shape[1] // half * half].reshape(len(shares), -1, half)
    falling = bands.mean(axis=2).max(axis=1) <= _PEAK * kept[:, -half:].mean(axis=1)
    return bool(np.mean(weak & falling) >= _MOST_CHANNELS)


def _has_fast_link(recording: Recording, factor: int) -> bool:
    """Tell whether a clear link shows better above the lowered Nyquist than below."""
    start, stop = recording.longest
    n_lags = round(_LINK_SECONDS * recording.sfreq)
    length = min(4 * n_lags, stop - start)
    n = recording.n_channels
    spectra = phase_spectra(recording.read, n, recording.segments, length)
    rows = evenly(np.arange(n), max(1, _MOST_ROWS**2 // n))
    slow, fast = (
        lag_profile(spectra, length, bins, rows, length // 4).max(axis=0)
        for bins in np.split(np.arange(len(spectra)), [len(spectra) // factor])
    )
    return bool((fast > np.maximum(slow, CLEAR)).any())
