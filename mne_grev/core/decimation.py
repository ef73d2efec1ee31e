"""Lower the sampling rate through an anti-alias filter."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

# The filter is that of scipy.signal.resample_poly: a sinc under a Kaiser window, which
# reaches this many new samples to either side. It is flat to 0.84 of the new Nyquist.
REACH, _KAISER_BETA = 10, 5.0


@lru_cache(maxsize=8)
def _filter_matrices(factor: int) -> np.ndarray:
    """Return what turns two successive rows of old samples into one of new ones.

    A row stands for ``2 * REACH`` new samples. The shape is (2, old, new).
    """
    n_taps, row = (2 * REACH + 1) * factor, 2 * REACH
    times = (np.arange(n_taps) - (n_taps - 1) / 2) / factor
    taps = np.sinc(times) * np.kaiser(n_taps, _KAISER_BETA)
    matrix = np.zeros((2 * row * factor, row))
    for new in range(row):
        matrix[new * factor : new * factor + n_taps, new] = taps / taps.sum()
    return matrix.reshape(2, -1, row)


def decimate(
    x: np.ndarray, factor: int, mirrored: tuple[int, int] = (REACH, REACH)
) -> np.ndarray:
    """Filter signals, and keep one sample at the centre of every ``factor``.

    Reversing the signals reverses the answer exactly, so this adds no asymmetry.

    Parameters
    ----------
    x : ndarray, shape (..., factor * n_times)
        The signals.
    factor : int
        By how much to lower the rate.
    mirrored : tuple of int
        How many new samples' worth to mirror at the start and at the end. The filter
        uses up :data:`REACH` on each side, so the default keeps the duration.

    Returns
    -------
    ndarray, shape (..., n_times + sum(mirrored) - 2 * REACH)
        The signals at the lower rate.
    """
    first, second = _filter_matrices(factor)
    row, length = 2 * REACH, x.shape[-1]
    n_new = length // factor + sum(mirrored) - row
    n_rows = -(-n_new // row) + 1
    before = mirrored[0] * factor
    # The samples past the mirrored end only fill the last row.
    places = np.r_[-before:0, length : n_rows * row * factor - before] % (2 * length)
    ends = x[..., np.minimum(places, 2 * length - 1 - places)]
    padded = np.concatenate([ends[..., :before], x, ends[..., before:]], axis=-1)
    rows, shape = padded.reshape(-1, row * factor), (*x.shape[:-1], n_rows * row)
    early, late = (rows @ first).reshape(shape), (rows @ second).reshape(shape)
    return early[..., :n_new] + late[..., row : row + n_new]
