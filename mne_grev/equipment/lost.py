"""Signals that were subtracted from the channels after the equipment delayed them.

A re-reference, ICA, a projector or an interpolation turns the recorded ``D s`` into
``D s - A c``, with real patterns A. Undoing the phases D leaves ``s - conj(D) A c``,
so the subtracted signals c come back with complex patterns, which look like links.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .asymmetry import LOST_SIZE, Asymmetry

# A direction is rebuilt if it adds more than this to the asymmetry's chi-squared.
_NEGLIGIBLE = 4.0
# Steps in A are damped by this share of the mean curvature, since only its span counts.
_DAMPING = 1e-4
# A step need not be exact, so its conjugate gradients stop after this many rounds.
_MOST_ROUNDS = 20
# With more than this share of the dimensions rebuilt, too little of the data is left.
MOST_REBUILT = 0.75


@dataclass(frozen=True)
class Lost:
    """The patterns A, (n, k), of which the first ``n_known`` need no fit."""

    patterns: np.ndarray
    n_known: int = 0

    @classmethod
    def guess(cls, empty: np.ndarray, scale: np.ndarray) -> Lost:
        """Take the empty directions as patterns, which is right for projectors."""
        lost = cls(_orthonormal(empty / scale[:, None] ** 2))
        n, k = empty.shape
        ones = _orthonormal(1 / scale[:, None])
        overlap = ones.T @ lost.patterns / n
        if np.linalg.norm(overlap) < 1 - 1e-6:
            return lost
        others = lost.patterns @ np.linalg.svd(overlap)[2][1:k].T
        return cls(np.hstack([ones, others]), 1)

    def with_reference(self, scale: np.ndarray) -> Lost:
        """Add a signal that was subtracted from all channels alike."""
        return Lost(_orthonormal(np.column_stack([1 / scale, self.patterns])), 1)

    @property
    def n_unknown(self) -> int:
        """The number of patterns to fit."""
        return self.patterns.shape[1] - self.n_known

    @property
    def too_many(self) -> bool:
        """Whether too little would be left, as each signal spoils two dimensions."""
        n, k = self.patterns.shape
        return 2 * k > MOST_REBUILT * n

    def turned(self, phases: np.ndarray) -> np.ndarray:
        """Return the real and imaginary parts, (n_bands, n, 2 k), at these phases."""
        parts = _parts(phases)[..., None] * self.patterns
        return np.concatenate([parts[:, 0], parts[:, 1]], axis=-1)

    def refined(self, found: Asymmetry, phases: np.ndarray) -> Lost:
        """Take one Gauss-Newton step in the unknown patterns.

        The lost signals add ``U Y' - Y U'`` to J, where U is linear in A. The step
        fits what is left of J by a change in U, with Y held.
        """
        from scipy.sparse.linalg import LinearOperator, cg

        n, k = self.patterns.shape
        unknown = np.tile(np.arange(k) >= self.n_known, 2)
        weights = np.sqrt(found.counts * found.trust)[:, None, None]
        partners = weights * LOST_SIZE * _partners(found)[..., unknown]
        pulls, parts = found.metric @ partners, _parts(phases).mT[..., None]
        inner = partners.mT @ pulls

        def gathered(by_band: np.ndarray) -> np.ndarray:
            return (by_band.reshape(*parts.shape[:3], -1) * parts).sum(axis=(0, 2))

        def curved(step: np.ndarray) -> np.ndarray:
            change = (parts * step.reshape(n, 1, -1)).reshape(partners.shape)
            by_band = found.metric @ change @ inner - pulls @ (change.mT @ pulls)
            return gathered(by_band).ravel() + damping * step

        # The curvature is close to a product of these, whose inverses guide the solver.
        rows, columns = found.metric.mean(axis=0), inner.sum(axis=0)
        columns = columns[: self.n_unknown, : self.n_unknown]
        damping = _DAMPING * rows.diagonal().mean() * columns.diagonal().mean() + 1e-9
        left, right = _steady_inverse(rows), _steady_inverse(columns)
        shape = (n * self.n_unknown,) * 2
        guide = LinearOperator(
            shape, lambda a: left @ a.reshape(n, -1) @ right, dtype=float
        )
        slope = gathered(weights * found.weighted @ pulls).ravel()
        curvature = LinearOperator(shape, curved, dtype=float)
        step = cg(curvature, slope, M=guide, rtol=0.03, maxiter=_MOST_ROUNDS)[0]
        patterns = self.patterns.copy()
        patterns[:, self.n_known :] += step.reshape(n, -1)
        return replace(self, patterns=_orthonormal(patterns))

    def spoilt(self, found: Asymmetry) -> np.ndarray:
        """Return the patterns, (n, m), along which the lost signals still show."""
        partners = _partners(found)
        strength = partners.mT @ found.metric @ partners
        by_band = found.ignored @ strength @ found.ignored.mT
        spread = np.tensordot(2 * found.counts, by_band, 1)
        lost = LOST_SIZE * self.patterns
        metric = np.linalg.inv(found.real + lost @ lost.T).mean(axis=0)
        weights, axes = np.linalg.eigh(metric)
        root = axes * np.sqrt(np.abs(weights))
        sizes, directions = np.linalg.eigh(root.T @ spread @ root)
        shown = np.linalg.solve(root.T, directions[:, sizes > _NEGLIGIBLE])
        return _orthonormal(np.hstack([self.patterns, shown]))


def rebuilding_filters(spoilt: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return F, (n, m), such that ``x - U F' x`` holds nothing of the patterns U.

    ``F = inv(C) U inv(U' inv(C) U)`` replaces what lies along U by its regression on
    the rest, which changes the channels least. Being instantaneous, it adds no
    asymmetry.
    """
    filters = np.linalg.solve(covariance + spoilt @ spoilt.T, spoilt)
    return filters @ np.linalg.inv(spoilt.T @ filters)


def _steady_inverse(matrix: np.ndarray) -> np.ndarray:
    ridge = _DAMPING**0.5 * matrix.diagonal().mean() + 1e-9
    return np.linalg.inv(matrix + ridge * np.eye(len(matrix)))


def _partners(found: Asymmetry) -> np.ndarray:
    """Return Y, (n_bands, n, 2 k), such that J holds ``U Y' - Y U'``."""
    return -found.imag @ (found.metric @ found.ignored)


def _parts(phases: np.ndarray) -> np.ndarray:
    """Return the cosine and the sine of the phases, (n_bands, 2, n)."""
    return np.stack([np.cos(phases), np.sin(phases)], axis=1)


def _orthonormal(patterns: np.ndarray) -> np.ndarray:
    """Return orthogonal columns of unit mean square, each spanning what it did."""
    return np.linalg.qr(patterns)[0] * np.sqrt(len(patterns))
