"""The lagged part of a cross-spectrum that some sources explain.

Independent sources add nothing to ``A(f) = Im S(f)``, however they mix (Nolte et al.
2006). Sources with the patterns ``U``, (m, k), that interact add ``U B(f) U'``, where
``B(f)`` is antisymmetric. Such a term is fitted by least squares, weighted on both
sides by ``P(f) = inv(Re S(f))``. Only the span of ``U`` is determined.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..core.linalg import trace_product


def _apply(matrices: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Multiply (..., F, m, m) by (..., m, k) in one product for all frequencies."""
    *lead, n_freqs, m, _ = matrices.shape
    product = matrices.reshape(*lead, n_freqs * m, m) @ basis
    return product.reshape(*product.shape[:-2], n_freqs, m, -1)


def _inverse(a: np.ndarray) -> np.ndarray:
    """Invert symmetric matrices; the search has too many of 2 x 2 for LAPACK."""
    if a.shape[-1] != 2:
        return np.linalg.inv(a)
    determinant = a[..., 0, 0] * a[..., 1, 1] - a[..., 0, 1] ** 2
    signs = np.array([[1, -1], [-1, 1]], a.dtype)
    return a[..., ::-1, ::-1] * signs / determinant[..., None, None]


def chance_level(k: int) -> float:
    """Return the energy that ``k`` independent sources seldom pass at a frequency.

    For a pair it is that of two standard errors.
    """
    n_pairs = k * (k - 1) / 2
    return n_pairs + 3 * n_pairs**0.5


class Term:
    """The best ``B(f)`` for given patterns. Leading axes broadcast.

    Parameters
    ----------
    weighted : ndarray, shape (..., F, m, m)
        ``P A P``.
    precision : ndarray, shape (F, m, m)
        ``P``.
    basis : ndarray, shape (..., m, k)
        ``U``.

    Attributes
    ----------
    coupling : ndarray, shape (..., F, k, k)
        ``B = inv(G) U' P A P U inv(G)``, with ``G = U' P U``.
    energy : ndarray, shape (..., F)
        ``tr(B G B' G) / 2``: the sum of the squared z-scores of all pairs.
    excess : ndarray, shape (..., F)
        How far that is above chance, or 0.
    """

    def __init__(
        self, weighted: np.ndarray, precision: np.ndarray, basis: np.ndarray
    ) -> None:
        self.basis, self._precision = basis, precision
        self._dual, self._seen = _apply(precision, basis), _apply(weighted, basis)
        transposed = basis.mT[..., None, :, :]
        self._overlap, within = transposed @ self._dual, transposed @ self._seen
        inverse = _inverse(self._overlap)
        self.coupling = inverse @ within @ inverse
        self.energy = trace_product(self.coupling, within.mT) / 2
        self.excess = np.maximum(self.energy - chance_level(basis.shape[-1]), 0)

    @property
    def gain(self) -> np.ndarray:
        """The excess of all frequencies together, which the fit maximises."""
        return self.excess.sum(axis=-1)

    @cached_property
    def fitted(self) -> np.ndarray:
        """The part of ``weighted`` that the term explains."""
        return self._dual @ self.coupling @ self._dual.mT

    def improved(self, space: np.ndarray | None = None) -> np.ndarray:
        """Return an orthonormal basis after one Gauss-Newton step.

        The step stays in the span of any ``space``, (m, n).
        """
        *lead, m, k = self.basis.shape
        # Frequencies at chance keep a trace of weight, so that a step always exists.
        weights = np.where(self.excess > 0, 1, 1e-3).astype(self.basis.dtype)
        pull = weights[..., None, None] * self.coupling.mT
        mixed = self.coupling @ self._overlap
        gradient = ((self._seen - self._dual @ mixed) @ pull).sum(axis=-3)
        curvature = (mixed @ pull).reshape(*lead, -1, k * k)
        hessian = curvature.mT @ self._precision.reshape(-1, m * m)
        hessian = hessian.reshape(*lead, k, k, m, m)
        if space is not None:
            hessian, gradient = space.T @ hessian @ space, space.T @ gradient
        size = k * gradient.shape[-2]
        hessian = hessian.swapaxes(-2, -3).reshape(*lead, size, size)
        step = np.linalg.solve(hessian, gradient.mT.reshape(*lead, size, 1))
        step = step.reshape(*lead, k, -1).mT
        return np.linalg.qr(self.basis + (step if space is None else space @ step)).Q
