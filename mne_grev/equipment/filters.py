"""Each channel's phase response, and the filter that undoes it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

# Taps on each side that a fraction of a sample needs, and their window. With these
# the phase is right to 0.001 rad up to 92% of Nyquist. At Nyquist nothing can shift.
_SINC_TAPS, _KAISER_BETA = 32, 6.0
# Long segments are filtered in blocks of this many times the filter's length.
_BLOCK = 14


@dataclass(frozen=True)
class Response:
    """Phase lags ``c[0] w + sum_k c[k] sin(lags[k - 1] w)``, at w radians a sample.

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

    def inverse_taps(self) -> np.ndarray:
        """Return centred all-pass filters, (n, 2 reach + 1), that undo the lags."""
        used = self.lags[self.terms[1:].any(axis=1)]
        flat = self.longest_delay() + math.ceil(used.max(initial=0))
        reach = flat + _SINC_TAPS
        size = fft.next_fast_len(16 * reach, real=True)
        phases = self.phases(2 * np.pi * fft.rfftfreq(size))
        ideal = fft.irfft(np.exp(1j * phases.T), size)[:, np.arange(-reach, reach + 1)]
        slopes = np.kaiser(2 * _SINC_TAPS + 1, _KAISER_BETA)
        taps = ideal * np.insert(slopes, _SINC_TAPS, np.ones(2 * flat))
        return taps / taps.sum(axis=1, keepdims=True)


def convolve(x: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Filter each row of x, (n, n_segments, n_times), with its own centred taps.

    Past its ends a segment is continued by its mirror image.
    """
    (n, n_segments, n_times), overlap = x.shape, taps.shape[1] - 1
    size = fft.next_fast_len(min(n_times, _BLOCK * overlap) + overlap, real=True)
    hop = size - overlap
    widths = (0, 0), (0, 0), (overlap // 2, overlap // 2 + -n_times % hop)
    gains, out = fft.rfft(taps, size)[:, None, None], np.empty(x.shape)
    # So many rows at a time stay in the cache.
    step = max(1, 2**16 // (n_segments * n_times))
    for rows in (slice(first, first + step) for first in range(0, n, step)):
        padded = np.pad(x[rows], widths, "reflect")
        spectra = fft.rfft(sliding_window_view(padded, size, axis=2)[:, :, ::hop])
        spectra *= gains[rows]
        blocks = fft.irfft(spectra, size)[..., overlap:]
        out[rows] = blocks.reshape(len(padded), n_segments, -1)[..., :n_times]
    return out
