"""At which lags pairs of signals depend on each other, without any model.

Each frame's spectrum is scaled to unit size at every frequency, so that neither colour
nor bursts count. The imaginary part of the mean cross-spectrum is then zero for any
instantaneous mixture, and its sine transform peaks at the delay of a link.
"""

from __future__ import annotations

import numpy as np

from .blocks import Reader
from .frames import evenly, frame_spectra, frame_starts, read_frames
from .linalg import WORKSPACE

# A peak of this many standard errors comes by chance once in 10^10 lags and pairs.
CLEAR = 6.5
# A clear link shows in this many samples.
_MOST_SAMPLES = 2**15
# A Hann window makes neighbouring frequencies and overlapping frames agree, which
# widens a sum over them by this factor at most.
_HANN_VARIANCE = 35 / 18 * 19 / 18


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
