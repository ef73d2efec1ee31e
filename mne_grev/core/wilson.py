"""Wilson's factorisation of many cross-spectral matrices at once.

The matrices are mostly tiny and many, so here they lie on the first two axes:
``(rows, columns, ..., F)``. The F frequencies run evenly from 0 to Nyquist, both
included.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import fft

# The iteration doubles its correct digits with each step, and needs about five. One
# that has not converged after this many steps works on a singular spectrum.
_MOST_STEPS = 40
# The whitened spectrum may differ by this much from the identity. GC is then right to
# about the same amount, which is far below the sampling error of any recording.
_TOLERANCE = 1e-7
# BLAS is called once per matrix, which pays from this many multiplications on.
_WORTH_BLAS = 64


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Multiply matrices. Both arrays must have the same number of axes."""
    rows, inner, columns = len(a), len(b), b.shape[1]
    if rows * inner * columns >= _WORTH_BLAS and min(rows, columns) > 1:
        a, b = (np.ascontiguousarray(_matrices_last(each)) for each in (a, b))
        return _matrices_first(a @ b)
    total = a[:, :1] * b[:1]
    for k in range(1, inner):
        total += a[:, k : k + 1] * b[k : k + 1]
    return total


def adjoint(a: np.ndarray) -> np.ndarray:
    """Return the conjugate transpose."""
    return a.swapaxes(0, 1).conj()


def trace_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the real part of the trace of ``a @ b``."""
    return (a * b.swapaxes(0, 1)).real.sum(axis=(0, 1))


def determinant(a: np.ndarray) -> np.ndarray:
    """Return the determinants."""
    if len(a) == 1:
        return a[0, 0]
    if len(a) == 2:
        return a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0]
    return np.linalg.det(_matrices_last(a))


def inverse(a: np.ndarray) -> np.ndarray:
    """Invert matrices."""
    if len(a) == 1:
        return 1 / a
    if len(a) == 2:
        return np.array([[a[1, 1], -a[0, 1]], [-a[1, 0], a[0, 0]]]) * (
            1 / determinant(a)
        )
    return _matrices_first(np.linalg.inv(_matrices_last(a)))


def cholesky(a: np.ndarray) -> np.ndarray:
    """Return the lower triangular roots of positive definite matrices."""
    if len(a) == 1:
        return np.sqrt(a)
    return _matrices_first(np.linalg.cholesky(_matrices_last(a)))


def _matrices_last(a: np.ndarray) -> np.ndarray:
    return np.moveaxis(a, (0, 1), (-2, -1))


def _matrices_first(a: np.ndarray) -> np.ndarray:
    return np.moveaxis(a, (-2, -1), (0, 1))


def lag_zero(spectra: np.ndarray) -> np.ndarray:
    """Return the mean over all frequencies, on a last axis of length 1."""
    real = spectra.real
    total = real.sum(axis=-1, keepdims=True) - (real[..., :1] + real[..., -1:]) / 2
    return total / (real.shape[-1] - 1)


def causal_part(spectra: np.ndarray, at_zero: float = 0.5) -> np.ndarray:
    """Keep the positive lags, and this share of lag zero.

    The longest lag is its own negative on a finite grid, so half of it is kept. The
    causal part of a Hermitian spectrum and its adjoint then add up to the whole.
    """
    lags = fft.irfft(spectra)
    longest = spectra.shape[-1] - 1
    lags[..., 0] *= at_zero
    lags[..., longest] *= 0.5
    lags[..., longest + 1 :] = 0
    return fft.rfft(lags)


class Factor(NamedTuple):
    """The minimum-phase factor of cross-spectra: ``S = transfer @ transfer.H``.

    Attributes
    ----------
    transfer : ndarray, shape (m, m, n_models, F)
        The response of the signals to white innovations of unit variance.
    whitening : ndarray, shape (m, m, n_models, F)
        Its inverse.
    immediate : ndarray, shape (m, m, n_models, 1)
        Its weights at lag zero. Their rows give each signal's own innovation.
    converged : ndarray of bool, shape (n_models,)
        Where the factor is right. Elsewhere it is finite, but means nothing.
    """

    transfer: np.ndarray
    whitening: np.ndarray
    immediate: np.ndarray
    converged: np.ndarray


def factorise(spectra: np.ndarray) -> Factor:
    """Factorise cross-spectra (m, m, n_models, F) by Newton's method.

    The method is that of Wilson (1972, SIAM J. Appl. Math. 23). It runs on signals
    that are uncorrelated at lag zero, so that nearly collinear ones converge as fast
    as any. It starts from the factor of each such signal's own spectrum.
    """
    identity = np.eye(len(spectra))[..., None, None]
    root = cholesky(lag_zero(spectra))
    unmix = inverse(root)
    spectra = product(product(unmix, spectra), adjoint(unmix))
    spectra = (spectra + adjoint(spectra)) / 2
    regular = (determinant(spectra).real > 0).all(axis=-1)
    power = np.einsum("ii...->i...", spectra).real
    regular &= (power > 0).all(axis=(0, -1))
    spectra[:, :, ~regular], power[:, ~regular] = identity, 1

    transfer = identity * np.exp(causal_part(np.log(power)))
    for steps_left in reversed(range(_MOST_STEPS + 1)):
        whitening = inverse(transfer)
        excess = product(product(whitening, spectra), adjoint(whitening))
        excess -= identity
        converged = np.abs(excess).max(axis=(0, 1, -1)) < _TOLERANCE
        if converged.all() or not steps_left:
            break
        transfer += product(transfer, causal_part(excess))
    transfer = product(root, transfer)
    return Factor(
        transfer, product(whitening, unmix), lag_zero(transfer), converged & regular
    )
