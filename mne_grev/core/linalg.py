"""Linear algebra on stacks of small matrices, ``(..., rows, columns)``.

LAPACK is called once per matrix, so the 1 x 1 case, which is every link between two
single channels, is done by plain arithmetic on the whole stack.
"""

from __future__ import annotations

import numpy as np

# The array elements that one task works on at a time: 16 MB.
WORKSPACE = 2**21
# An eigenvalue of a correlation matrix below this is rounding. Data saved as 32-bit
# floats leave about 1e-13, and neighbouring sensors differ by 1e-4 or more.
RANK_TOLERANCE = 1e-7
# Triangles with more rows are inverted in halves, and fewer matrices by LAPACK.
_LARGEST_TRIANGLE, _FEWEST_TRIANGLES = 24, 30
# Back substitution takes this many rows at a step.
_SUBSTITUTED = 6


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Multiply matrices."""
    return a * b if a.shape[-1] == 1 else a @ b


def inverse(a: np.ndarray) -> np.ndarray:
    """Invert well-conditioned matrices."""
    return 1 / a if a.shape[-1] == 1 else np.linalg.inv(a)


def logdet(a: np.ndarray) -> np.ndarray:
    """Return the logarithm of the absolute determinant."""
    if a.shape[-1] == 1:
        return np.log(np.abs(a[..., 0, 0]))
    if a.shape[-1] == 2:
        return np.log(np.abs(a[..., 0, 0] * a[..., 1, 1] - a[..., 0, 1] * a[..., 1, 0]))
    return np.linalg.slogdet(a).logabsdet


def log_ratio(base: np.ndarray, increase: np.ndarray) -> np.ndarray:
    """Return ``ln det(base + increase) - ln det(base)`` for covariance matrices."""
    if base.shape[-1] == 1:
        return np.log1p(increase[..., 0, 0].real / base[..., 0, 0])
    return logdet(base + increase) - logdet(base)


def trace_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the trace of ``a @ b``."""
    return np.einsum("...ij,...ji->...", a, b)


def whitener(a: np.ndarray) -> np.ndarray:
    """Return the lower triangular ``w`` with ``w @ a @ w.T`` the identity."""
    if a.shape[-1] == 1:
        return 1 / np.sqrt(a)
    return invert_lower(np.linalg.cholesky(a))


def invert_lower(lower: np.ndarray) -> np.ndarray:
    """Invert lower triangular matrices by forward substitution, in halves if large."""
    size = lower.shape[-1]
    out = np.zeros(lower.shape)
    if size > _LARGEST_TRIANGLE:
        half = size // 2
        first = out[..., :half, :half] = invert_lower(lower[..., :half, :half])
        second = out[..., half:, half:] = invert_lower(lower[..., half:, half:])
        out[..., half:, :half] = -second @ (lower[..., half:, :half] @ first)
    elif lower.size < _FEWEST_TRIANGLES * size**2:
        out[:] = np.linalg.inv(lower.mT).mT
    else:
        reciprocal = 1 / np.diagonal(lower, axis1=-2, axis2=-1)
        np.einsum("...ii->...i", out)[:] = reciprocal
        scaled = lower * -reciprocal[..., None]
        for i in range(1, size):
            row = np.s_[..., i : i + 1, :i]
            np.matmul(scaled[row], out[..., :i, :i], out=out[row])
    return out


def divide_by_lower(rows: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """Return ``rows @ inv(lower)`` by back substitution, which suits a few rows."""
    out = rows.copy()
    for stop in range(lower.shape[-1], 0, -_SUBSTITUTED):
        start = max(0, stop - _SUBSTITUTED)
        solved = out[..., start:stop] @ invert_lower(lower[..., start:stop, start:stop])
        out[..., start:stop] = solved
        out[..., :start] -= solved @ lower[..., start:stop, :start]
    return out


def companion(coefs: np.ndarray) -> np.ndarray:
    """Return the matrices that advance the past of an autoregression by one sample.

    ``coefs``, (..., m, order * m), are the weights of that past, oldest first.
    """
    *batch, m, size = coefs.shape
    matrix = np.zeros((*batch, size, size)) + np.eye(size, k=m)
    matrix[..., -m:, :] = coefs
    return matrix


def spectral_radius(coefs: np.ndarray) -> np.ndarray:
    """Return the factor by which a model's slowest transient shrinks in a step."""
    return np.abs(np.linalg.eigvals(companion(coefs))).max(axis=-1)


def submatrix(a: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Take sub-blocks; the leading axes of the two indices broadcast."""
    # Unlike an index, this keeps each matrix together in memory.
    places = a.shape[-1] * rows[..., :, None] + columns[..., None, :]
    return a.reshape(*a.shape[:-2], -1).take(places, axis=-1)
