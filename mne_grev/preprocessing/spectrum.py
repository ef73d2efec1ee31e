"""The survey of the spectrum that all steps share: line noise, and shared signal."""

from __future__ import annotations

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, special

from ..core.frames import (
    evenly,
    frame_spectra,
    frame_starts,
    read_frames,
    typical_length,
)
from ..io.recording import Recording

# Frames last 2 to 8 s, so that there are this many if the data allow. Half overlap,
# which costs little independence, is used unless there are twice as many.
_SHORTEST_FRAME, _LONGEST_FRAME, _ENOUGH_FRAMES, _OVERLAP_WORTH = 2, 8, 12, 0.95
# More samples than this, or more frames if those are long, would show no more.
_MOST_SAMPLES, _FRAMES_KEPT = 2**17, 32
# A peak is held against the bins from 2 to this many away, on its higher side.
NEAR = 6
# It must exceed them by this ratio, and by more than chance would with this p-value.
_LEAST_RATIO, _FIRST_P = 1.5, 1e-3
# One sure line tells where its harmonics lie, so they need less. Those past Nyquist
# have to have come through the amplifier's filter, and need more.
_HARMONIC_P, _ALIAS_P, _ALIAS_RATIO = 0.01, 1e-4, 3.0
# Peaks within this many Hz of each other are the ripple of a filter's stop band.
_RIPPLE = 4.5
# Harmonic k is looked for within 0.3 + 0.25 k Hz, and 2 Hz at most: grids hold their
# frequency to half a per cent, and amplifiers' clocks add a little.
_CLOCK_SLACK, _GRID_SLACK, _WIDEST = 0.3, 0.25, 2.0
# Harmonics are tried up to Nyquist within these counts, unless their alias lies below
# this frequency, among the brain's own rhythms.
_FEWEST_HARMONICS, _MOST_HARMONICS, _LOWEST_ALIAS = 5, 50, 30.0
# A line this close to Nyquist merges with its mirror image; lines this close to each
# other share a notch. Both are in Hz.
_MIRRORED, _SAME_LINE = 0.5, 0.05
# Channels whose changes have this correlation share half of their variance. Frames of
# this many samples show that.
_KIN, _KIN_FRAME = 0.7, 128
_TINY = 1e-30


class Mains(NamedTuple):
    """The nominal mains frequencies to try, and whether the user stated them."""

    freqs: list[float]
    certain: bool = False


class Spectrum:
    """What the spectrum of a recording shows.

    Attributes
    ----------
    mains : Mains
        Where line noise was looked for.
    hum : Hum
        The line noise of the recording as it was read.
    apart : bool
        Whether each model will hold just two channels.
    """

    def __init__(self, recording: Recording, mains: Mains, apart: bool = False) -> None:
        self.mains, self.hum, self.apart = mains, find_hum(recording, *mains), apart

    def kin(self, recording: Recording) -> np.ndarray:
        """Mark the pairs of channels that must be filtered alike.

        Channels that share much of their signal do, also by way of others: a filter on
        one alone would show in their difference, and so would an artefact too weak to
        be seen in either. Unless channels are analysed ``apart``, all do.
        """
        n, (start, stop) = recording.n_channels, recording.longest
        if not self.apart or stop - start < _KIN_FRAME // 8:
            return np.ones((n, n), bool)
        kin = (np.abs(correlation_of_changes(recording)) > _KIN) | np.eye(n, dtype=bool)
        for _ in range(n.bit_length()):  # each squaring doubles the length of a path
            kin = kin.astype(np.float32) @ kin > 0
        return kin


def correlation_of_changes(recording: Recording) -> np.ndarray:
    """Correlate the channels' changes from one sample to the next, in some frames."""
    n, (start, stop) = recording.n_channels, recording.longest
    length = min(_KIN_FRAME, stop - start)
    starts = evenly(frame_starts(recording.segments, length, length), _FRAMES_KEPT)
    frames = read_frames(recording.read, n, starts, length)
    changes = np.hstack([np.diff(some).reshape(n, -1) for some in frames])
    changes /= np.linalg.norm(changes, axis=1, keepdims=True) + _TINY
    return changes @ changes.T


class Hum(NamedTuple):
    """The outcome of the search for hum.

    Attributes
    ----------
    lines : list of float
        The frequencies to remove in Hz, rising.
    strongest : float
        The sharpest line that showed, or 0 if none did.
    mains : tuple of float
        The nominal mains frequencies that the lines belong to.
    names : tuple of str | None
        The channels that show any of them. None is all.
    """

    lines: list[float]
    strongest: float = 0.0
    mains: tuple[float, ...] = ()
    names: tuple[str, ...] | None = None


def find_hum(recording: Recording, mains: list[float], certain: bool = False) -> Hum:
    """Return the frequencies at which any channel carries hum.

    ``mains`` are the nominal frequencies to try. With ``certain``, their harmonics
    are returned even where no line shows.
    """
    sfreq = recording.sfreq
    starts, length, count = _choose_frames(recording)
    # In shorter frames, a line's neighbours reach 0 Hz or the next harmonic.
    resolved = [base for base in mains if base * length / sfreq >= 2 * NEAR]
    base, k = _harmonics(mains if certain else resolved, sfreq, certain)
    if not len(k):
        return Hum([])
    centres, aliased = _fold(base * k, sfreq), base * k > sfreq / 2
    if not resolved:
        return Hum(sorted(centres[~aliased].tolist()), mains=tuple(mains))
    bands = _Bands(recording, starts, length, count, centres)
    widths = np.minimum(_CLOCK_SLACK + _GRID_SLACK * k, _WIDEST)
    found, ratio, p = bands.search(centres, widths)
    sure = (ratio > _LEAST_RATIO) & (p < _FIRST_P / len(k))
    sure &= base * k < sfreq / 2 - _MIRRORED

    lines: list[float] = []
    humming = np.full(recording.n_channels, certain)
    present = [each for each in mains if certain or sure[base == each].any()]
    for own in (base == nominal for nominal in present):
        best = (ratio * (own & sure)).argmax()
        freqs = _fold(k * (found[best] / k[best] if sure[best] else base), sfreq)
        heights = bands.ratio_at(freqs)
        height = heights.max(axis=0)
        chance = bands.p_value(height)
        seen = np.where(
            aliased,
            (height > _ALIAS_RATIO) & (chance < _ALIAS_P),
            sure | certain | ((height > _LEAST_RATIO) & (chance < _HARMONIC_P)),
        )
        # The highest channel shows a line, and so does any that would on its own.
        alone = bands.p_value(heights) / len(heights) < _FIRST_P / len(k)
        shows = (heights == height) | ((heights > _LEAST_RATIO) & alone)
        humming |= (shows & own & seen).any(axis=1)
        for line in freqs[own & seen].tolist():
            if all(abs(line - other) > _SAME_LINE for other in lines):
                lines.append(line)
    strongest = float(found[(ratio * sure).argmax()]) if sure.any() else 0.0
    names = tuple(compress(recording.names, humming))
    return Hum(sorted(lines), strongest, tuple(present), names)


def _fold(freq: Any, sfreq: float) -> Any:
    """Return where a frequency appears after sampling."""
    return abs((freq + sfreq / 2) % sfreq - sfreq / 2)


def _harmonics(mains: list[float], sfreq: float, certain: bool) -> np.ndarray:
    """Return the mains frequency and the number of each harmonic to try, (2, n)."""
    rows = []
    for base in mains:
        count = min(max(_FEWEST_HARMONICS, int(sfreq / 2 / base)), _MOST_HARMONICS)
        if certain or base < sfreq / 2 - _MIRRORED:
            lowest = min(_LOWEST_ALIAS, base - 1)
            rows += [
                (base, k)
                for k in range(1, count + 1)
                if _fold(base * k, sfreq) >= lowest
            ]
    return np.array(rows).reshape(-1, 2).T


def _choose_frames(recording: Recording) -> tuple[np.ndarray, int, float]:
    """Return the starts of frames, their length, and how many are independent."""
    segments, sfreq = recording.segments, recording.sfreq
    total, typical = int(np.diff(segments).sum()), typical_length(segments)
    wanted = max(
        _SHORTEST_FRAME * sfreq, min(total / _ENOUGH_FRAMES, _LONGEST_FRAME * sfreq)
    )
    length = fft.prev_fast_len(max(1, int(min(typical, wanted))), real=True)
    hop = length if total > 2 * _ENOUGH_FRAMES * length else (length + 1) // 2
    most = max(_MOST_SAMPLES // length, _FRAMES_KEPT)
    starts = evenly(frame_starts(segments, length, hop), most)
    return starts, length, len(starts) * (1 if hop == length else _OVERLAP_WORTH)


class _Bands:
    """Periodograms around some frequencies, from frames all over the recording.

    Attributes
    ----------
    power : ndarray, shape (n_channels, n_bands, n_bins)
        The mean over frames, with the band's slope levelled. Each frame's band is
        scaled to one, so that bursts do not dominate.
    """

    def __init__(
        self,
        recording: Recording,
        starts: np.ndarray,
        length: int,
        count: float,
        centres: np.ndarray,
    ) -> None:
        self._count, self.resolution = count, recording.sfreq / length
        self._reach = max(NEAR, round(_RIPPLE / self.resolution))
        self._half = int(_WIDEST / self.resolution) + 1 + self._reach
        self._first = np.rint(centres / self.resolution).astype(int) - self._half
        offsets = np.arange(-self._half, self._half + 1)
        bins = self._first[:, None] + self._half + offsets
        bins = np.abs((bins + length // 2) % length - length // 2)

        power = np.zeros((recording.n_channels, *bins.shape))
        for frames in read_frames(recording.read, len(power), starts, length):
            power += _band_shapes(frames, bins)
        slope = np.log(power) @ (offsets / (offsets @ offsets))
        self._level = np.exp(slope[..., None] * offsets)
        self.power = power / self._level

    def p_value(self, ratio: np.ndarray) -> np.ndarray:
        """Return the chance of such a ratio at one frequency in any channel."""
        dof = 2 * self._count
        return special.fdtrc(dof, (NEAR - 1) * dof, ratio) * len(self.power)

    def search(self, centres: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, ...]:
        """Find the sharpest peak within ``widths`` Hz of each centre.

        Returns its frequency, its ratio to its surroundings and its p-value.
        """
        power, reach = self.power, self._reach
        bins = self._first[:, None] + np.arange(power.shape[-1])
        distance = np.abs(bins * self.resolution - centres[:, None])
        inside = distance <= widths[:, None] + self.resolution / 2
        peak = (power * inside).argmax(axis=-1)[..., None]
        near = np.take_along_axis(power, peak + np.arange(-reach, reach + 1), axis=-1)
        left, right = near[..., reach - 2 :: -1], near[..., reach + 2 :]
        flank = np.maximum(
            left[..., : NEAR - 1].sum(-1), right[..., : NEAR - 1].sum(-1)
        )
        # The highest bin nearby, less two standard errors.
        ripple = np.maximum(left, right).max(axis=-1) / (1 + 2 / self._count**0.5)
        around = np.maximum(flank / (NEAR - 1), ripple)

        best = (near[..., reach] / around).argmax(axis=0), np.arange(len(centres))
        near, around, peak = near[best], around[best], peak[best]
        # Under a Hann window, three bins give the frequency of a pure tone.
        level = np.take_along_axis(self._level[best], peak + np.arange(-1, 2), axis=1)
        tone = (near[:, reach - 1 : reach + 2] - around[:, None]) * level
        low, mid, high = np.sqrt(np.maximum(tone.T, _TINY))
        shift = (2 * (high - low) / (low + 2 * mid + high)).clip(-1, 1)
        found = (self._first + peak[:, 0] + shift) * self.resolution
        ratio = near[:, reach] / around
        return found, ratio, self.p_value(ratio) * inside.sum(axis=1)

    def ratio_at(self, freqs: np.ndarray) -> np.ndarray:
        """Return each channel's power at ``freqs`` over its band's median."""
        where = np.rint(freqs / self.resolution).astype(int) - self._first
        at = self.power[:, np.arange(len(freqs)), where.clip(0, 2 * self._half)]
        return at / np.sort(self.power)[..., self._half]


def _band_shapes(frames: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Sum the frames' power in bands (n_bands, n_bins), each band scaled to one.

    A constant frame has only rounding errors, the same each time. It counts as white.
    """
    spectra = frame_spectra(frames.astype(np.float32))[..., bins]
    power = np.square(spectra.real) + np.square(spectra.imag) + np.float32(_TINY)
    probes = frames[..., :: max(1, frames.shape[-1] // 8)]
    power[(probes == probes[..., :1]).all(axis=-1)] = 1
    return np.einsum("cfbk,cfb->cbk", power, 1 / np.einsum("cfbk->cfb", power))
