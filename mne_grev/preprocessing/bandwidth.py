"""How much of the band up to Nyquist the data fill, and the rate that this needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.blocks import Reader
from ..core.frames import evenly, frame_spectra, frame_starts, read_frames
from ..core.linalg import WORKSPACE
from ..io.recording import Recording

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
# A peak of this many standard errors comes by chance once in 10^10 lags and pairs.
CLEAR = 6.5
# A clear link shows in this many samples.
_MOST_SAMPLES = 2**15
# A Hann window makes neighbouring frequencies and overlapping frames agree, which
# widens a sum over them by this factor at most.
_HANN_VARIANCE = 35 / 18 * 19 / 18


# A generator's spectrum repeats from frame to frame, to this share of its power. For
# a random signal the share is 1, and under a sinusoid it is that of the noise.
_REPEATING, _FEWEST_FRAMES = 1e-4, 3
# Of a generator at the mains frequency, the notch leaves this share of the range.
_LEFT_BY_NOTCH = 1e-4
# A channel that was upsampled falls by 80 dB within a few frequencies, which filters do
# not. At the top of the fastest channel's band, it is 60 dB below that channel.
_WALL, _WALL_BINS, _EMPTY, _TOP_OF_BAND = 1e-8, 12, 1e-6, 0.8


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


def phase_spectra(
    read: Reader, n_channels: int, segments: np.ndarray, length: int
) -> np.ndarray:
    """Return the unit spectra of frames, (n_freqs, n_channels, n_frames), complex."""
    starts = evenly(
        frame_starts(segments, length, max(1, length // 2)),
        max(1, _MOST_SAMPLES // length),
    )
    spectra = np.empty((length // 2 + 1, n_channels, len(starts)), np.complex64)
    done = 0
    for frames in read_frames(read, n_channels, starts, length):
        some = frame_spectra(frames.astype(np.float32))
        some *= 1 / (np.abs(some) + np.finfo(np.float32).tiny)
        spectra[..., done : done + frames.shape[1]] = some.transpose(2, 0, 1)
        done += frames.shape[1]
    return spectra


def lag_profile(
    spectra: np.ndarray, length: int, bins: np.ndarray, rows: np.ndarray, n_lags: int
) -> np.ndarray:
    """Return the asymmetry in time of pairs, in standard errors without a link.

    Parameters
    ----------
    spectra : ndarray, shape (n_freqs, n_channels, n_frames)
        From :func:`phase_spectra`, for frames of this ``length``.
    bins : ndarray of int
        The frequencies to use.
    rows : ndarray of int
        The signals to pair with all others.
    n_lags : int
        The longest lag.

    Returns
    -------
    ndarray, shape (n_lags, n_rows, n_channels)
        Its size at the lags from 1 on, whichever signal leads.
    """
    _, n_channels, n_frames = spectra.shape
    sines = np.sin(2 * np.pi / length * np.outer(np.arange(1, n_lags + 1), bins))
    variance = (
        _HANN_VARIANCE * n_frames / 2 * np.square(sines).sum(axis=1, keepdims=True)
    )
    weights = (sines / np.sqrt(np.maximum(variance, 1))).astype(np.float32)
    profile = np.zeros((n_lags, len(rows) * n_channels), np.float32)
    step = max(1, WORKSPACE // profile.shape[1])
    for first in range(0, len(bins), step):
        some = spectra[bins[first : first + step]]
        # Viewed as real numbers, this product is the imaginary part of the complex one.
        imaginary = (1j * some[:, rows]).view(np.float32) @ some.view(np.float32).mT
        profile += weights[:, first : first + step] @ imaginary.reshape(len(some), -1)
    return np.abs(profile, out=profile).reshape(n_lags, len(rows), n_channels)


def find_predictable(periodograms: Periodograms, shares: np.ndarray) -> np.ndarray:
    """Mark test generators, and channels that were recorded at a lower rate.

    The past of both tells their future exactly. ``shares`` are the periodograms'.
    """
    power = periodograms.power
    mean = power.mean(axis=1)
    total = mean.sum(axis=1)
    marked = total < (_LEFT_BY_NOTCH * periodograms.length) ** 2 / 8
    if power.shape[1] >= _FEWEST_FRAMES:
        variation = power.var(axis=1) / (mean + np.finfo(float).tiny)
        marked |= variation.sum(axis=1) < _REPEATING * total
    widest = shares.max(axis=0)
    reach = np.count_nonzero(power_beyond(widest) >= _EMPTY * widest.max())
    top = np.median(shares[:, int(_TOP_OF_BAND * reach) : reach], axis=1)
    if (empty := top < _EMPTY * top.max()).any():
        walls = power_beyond(shares)[:, _WALL_BINS:] < _WALL * shares[:, :-_WALL_BINS]
        marked |= empty & walls.any(axis=1)
    return marked & (total > 0)


@dataclass(frozen=True)
class Content:
    """What the spectrum of the filtered channels shows.

    Attributes
    ----------
    freqs : ndarray, shape (n_freqs,)
        The frequencies in Hz.
    shares : ndarray, shape (n_channels, n_freqs)
        Their shares of each channel's power; zero for an unusable channel.
    low_pass : LowPass | None
        Any low-pass.
    predictable : ndarray of bool, shape (n_channels,)
        The generators and the channels of a lower rate.
    """

    freqs: np.ndarray
    shares: np.ndarray
    low_pass: LowPass | None
    predictable: np.ndarray

    @classmethod
    def of(cls, recording: Recording) -> Content:
        """Survey a recording."""
        periodograms = Periodograms.of(recording)
        shares = periodograms.shares()
        predictable = find_predictable(periodograms, shares)
        shares[predictable] = 0
        low_pass = find_low_pass(shares, periodograms.freqs)
        return cls(periodograms.freqs, shares, low_pass, predictable)
