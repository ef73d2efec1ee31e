"""Each channel's phase response, and the filter that undoes it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...core.blocks import Reader

# Taps on each side that a fraction of a sample needs, and their window. No filter can
# shift at Nyquist, and these keep the dip there too narrow for a model to fit.
_SINC_TAPS, _KAISER_BETA = 128, 5.0
# Long segments are filtered in blocks of this many times the filter's length.
_BLOCK = 15
# Rows are filtered this many values at a time, which stay in the cache.
_CACHED = 2**16


@dataclass(frozen=True)
class Response:
    """Phase lags ``c[0] w + sum_k c[k] sin(lags[k - 1] w)``, at w radians per sample.

    Attributes
    ----------
    terms : ndarray, shape (1 + n_sines, n)
        The c of each channel: a delay in samples, and then radians.
    lags : ndarray, shape (n_sines,)
        The lag of each sine term in samples.
    """

    terms: np.ndarray
    lags: np.ndarray

    def basis(self, freqs: np.ndarray) -> np.ndarray:
        """Return the phase of each term, (n_freqs, n_terms)."""
        return np.column_stack([freqs, np.sin(np.outer(freqs, self.lags))])

    def phases(self, freqs: np.ndarray) -> np.ndarray:
        """Return the phase lags in radians, (n_freqs, n)."""
        return self.basis(freqs) @ self.terms

    def plus(self, terms: np.ndarray) -> Response:
        """Add to the terms."""
        return replace(self, terms=self.terms + terms)

    def longest_delay(self) -> int:
        """Return the largest group delay, of either sign, in whole samples."""
        slopes = self.lags * np.cos(np.outer(np.linspace(0, np.pi, 256), self.lags))
        delays = self.terms[0] + slopes @ self.terms[1:]
        return math.ceil(np.abs(delays).max(initial=0))

    def inverse_taps(self, restored: np.ndarray | bool = False) -> np.ndarray:
        """Return centred filters, (n, 2 reach + 1), that undo the lags.

        They pass all frequencies alike, but for the channels marked as ``restored``.
        Those also lose the gain that an analogue filter with their sine terms has. Its
        phase is minimal, so that gain is ``exp(sum_k c[k] (cos(lags[k - 1] w) - 1))``.
        """
        used = self.lags[self.terms[1:].any(axis=1)]
        flat = self.longest_delay() + math.ceil(used.max(initial=0))
        reach = flat + _SINC_TAPS
        size = fft.next_fast_len(8 * reach, real=True)
        freqs = 2 * np.pi * fft.rfftfreq(size)
        log_gains = (np.cos(np.outer(freqs, self.lags)) - 1) @ self.terms[1:]
        inverse = np.exp(1j * self.phases(freqs) - restored * log_gains)
        ideal = fft.irfft(inverse.T, size)[:, np.arange(-reach, reach + 1)]
        slopes = np.kaiser(2 * _SINC_TAPS + 1, _KAISER_BETA)
        taps = ideal * np.insert(slopes, _SINC_TAPS, np.ones(2 * flat))
        return taps / taps.sum(axis=1, keepdims=True)


def convolve(x: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Filter each row of x, (n, n_segments, n_times), with its own centred taps.

    Past its ends a segment is continued by its mirror image.
    """
    n, n_segments, n_times = x.shape
    if 1 < n_times < taps.shape[1]:
        return _convolve_short(x, taps)
    overlap = taps.shape[1] - 1
    n_blocks = math.ceil(n_times / (_BLOCK * overlap))
    size = fft.next_fast_len(math.ceil(n_times / n_blocks) + overlap, real=True)
    hop = size - overlap
    to_whole_hops = -n_times % hop
    widths = (0, 0), (0, 0), (overlap // 2, overlap // 2 + to_whole_hops)
    gains, out = fft.rfft(taps, size)[:, None, None], np.empty(x.shape)
    step = max(1, _CACHED // (n_segments * n_times))
    for rows in (slice(first, first + step) for first in range(0, n, step)):
        padded = np.pad(x[rows], widths, "reflect")
        spectra = fft.rfft(sliding_window_view(padded, size, axis=2)[:, :, ::hop])
        spectra *= gains[rows]
        blocks = fft.irfft(spectra, size)[..., overlap:]
        out[rows] = blocks.reshape(len(padded), n_segments, -1)[..., :n_times]
    return out


def _convolve_short(x: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Do the same by a matrix product, for segments that are shorter than the taps."""
    n_times, reach = x.shape[-1], taps.shape[1] // 2
    # Mirrored again and again, a segment is periodic. Fold the taps onto one period.
    period, times = 2 * n_times - 2, np.arange(n_times)
    folded = np.zeros((period, len(taps)))
    np.add.at(folded, np.arange(-reach, reach + 1) % period, taps.T)
    direct = (times - times[:, None]) % period
    mirrored = (times + times[:, None]) % period
    has_image = (times[:, None] > 0) & (times[:, None] < n_times - 1)
    out = np.empty(x.shape)
    for row, own in enumerate(folded.T):
        out[row] = x[row] @ (own[direct] + has_image * own[mirrored])
    return out


def read_corrected(
    read: Reader, segments: np.ndarray, taps: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Read a stretch through the filters, which ring only at the ends of segments."""
    reach = taps.shape[1] // 2
    first = segments[segments[:, 1].searchsorted(start, side="right"), 0]
    last = segments[segments[:, 0].searchsorted(stop) - 1, 1]
    low, high = int(max(first, start - reach)), int(min(last, stop + reach))
    x = read(low, high)
    inside = segments[(segments[:, 1] > low) & (segments[:, 0] < high)]
    out = np.zeros(x.shape)
    bounds = inside.clip(low, high) - low
    lengths = bounds[:, 1] - bounds[:, 0]
    for length in np.unique(lengths):
        samples = bounds[lengths == length, :1] + np.arange(length)
        out[:, samples] = convolve(x[:, samples], taps)
    return out[:, start - low : stop - low]
