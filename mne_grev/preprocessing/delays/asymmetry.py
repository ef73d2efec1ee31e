"""How far cross-spectra are from real, and the subtracted signals that add to it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .spectra import CrossSpectra

# A pattern is ignored up to this many times the size of a channel.
LOST_SIZE = 10.0
# Added to the diagonal, as a share of it: more than the rounding of float32 sums.
_RIDGE = 1e-6
# A direction is rebuilt if it adds more than this to the asymmetry's chi-squared.
_NEGLIGIBLE = 4.0
# Steps in A are damped by this share of the mean curvature, since only its span counts.
_DAMPING = 1e-4
# A step need not be exact, so its conjugate gradients stop after this many rounds.
_MOST_ROUNDS = 20
# With more than this share of the dimensions rebuilt, too little of the data is left.
MOST_REBUILT = 0.75


def chance(levels: np.ndarray) -> float:
    """Return the chi-squared that any one term explains of these levels of asymmetry.

    What exceeds noise counts as if it were the same in all bands, as the asymmetry of
    a broadband link is.
    """
    return 1 + len(levels) * max(float(np.median(levels)) - 1, 0)


@dataclass(frozen=True)
class Asymmetry:
    """The time asymmetry of cross-spectra ``R + iJ``, band by band.

    It is ``tr(M J M J')`` with ``M = inv(R + U U')``. That is zero for any mixture of
    independent sources, and blind to what has the patterns U.

    Attributes
    ----------
    real, imag, metric : ndarray, shape (n_bands, n, n)
        R, J and M.
    ignored : ndarray, shape (n_bands, n, n_patterns)
        U.
    counts : ndarray, shape (n_bands,)
        The number of observations in each band.
    """

    real: np.ndarray
    imag: np.ndarray
    metric: np.ndarray
    ignored: np.ndarray
    counts: np.ndarray

    @classmethod
    def measure(cls, spectra: CrossSpectra, patterns: np.ndarray) -> Asymmetry:
        """Measure it beside ``patterns``, (n_bands, n, n_patterns), of unit size."""
        bands = spectra.bands()
        real, imag = bands.real.astype(float), bands.imag.astype(float)
        diagonal = np.einsum("fii->fi", real)
        diagonal += _RIDGE * (diagonal + _RIDGE)
        ignored = LOST_SIZE * patterns
        metric = np.linalg.inv(real + ignored @ ignored.mT)
        return cls(real, imag, metric, ignored, spectra.counts)

    @cached_property
    def _kept(self) -> np.ndarray:
        """``M R``, which projects the ignored patterns out."""
        return self.metric @ self.real

    @cached_property
    def weighted(self) -> np.ndarray:
        """``M J``."""
        return self.metric @ self.imag

    @cached_property
    def n_pairs(self) -> np.ndarray:
        """The degrees of freedom of each band: the pairs of dimensions that count."""
        size = np.einsum("fii->f", self._kept)
        squares = np.einsum("fij,fji->f", self._kept, self._kept)
        return np.maximum((size**2 - squares) / 2, 1)

    @cached_property
    def level(self) -> np.ndarray:
        """The asymmetry of each band, as a multiple of what chance gives."""
        total = -np.einsum("fij,fji->f", self.weighted, self.weighted)
        return self.counts * total / self.n_pairs

    @cached_property
    def excess(self) -> float:
        """How far the typical band's level lies above chance."""
        return max(float(np.median(self.level)) - 1, 0)

    @cached_property
    def trust(self) -> np.ndarray:
        """Weights up to 1, small in the bands that a true link or hum stands out in."""
        return 1 / np.maximum(self.level / (1 + self.excess), 1) ** 2

    @cached_property
    def gradient(self) -> np.ndarray:
        """Half the slope of chi-squared in each phase, (n_bands, n)."""
        slope = np.einsum("fij,fji->fi", self.weighted, self._kept)
        return (2 * self.counts * self.trust)[:, None] * slope

    @cached_property
    def hessian(self) -> np.ndarray:
        """Half its curvature, by Gauss and Newton's rule, (n_bands, n, n)."""
        kept = self._kept
        curvature = self.metric * (self.real @ kept) - kept * kept.mT
        return (2 * self.counts * self.trust)[:, None, None] * curvature


@dataclass(frozen=True)
class Lost:
    """The patterns A, (n, k), of which the first ``n_known`` need no fit."""

    patterns: np.ndarray
    n_known: int = 0

    @classmethod
    def guess(cls, empty: np.ndarray, scale: np.ndarray) -> Lost:
        """Take the empty directions as patterns, which is right for projectors."""
        lost = cls(orthonormal(empty / scale[:, None] ** 2))
        n, k = empty.shape
        ones = orthonormal(1 / scale[:, None])
        overlap = ones.T @ lost.patterns / n
        if np.linalg.norm(overlap) < 1 - 1e-6:
            return lost
        others = lost.patterns @ np.linalg.svd(overlap)[2][1:k].T
        return cls(np.hstack([ones, others]), 1)

    def with_reference(self, scale: np.ndarray) -> Lost:
        """Add a signal that was subtracted from all channels alike."""
        return Lost(orthonormal(np.column_stack([1 / scale, self.patterns])), 1)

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
        return replace(self, patterns=orthonormal(patterns))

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
        return orthonormal(np.hstack([self.patterns, shown]))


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


def orthonormal(patterns: np.ndarray) -> np.ndarray:
    """Return orthogonal columns of unit mean square, each spanning what it did."""
    return np.linalg.qr(patterns)[0] * np.sqrt(len(patterns))
