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

    def turned(self, phases: np.ndarray) -> np.ndarray:
        """Return the real and imaginary parts, (n_bands, n, 2 k), at these phases."""
        parts = _parts(phases)[..., None] * self.patterns
        return np.concatenate([parts[:, 0], parts[:, 1]], axis=-1)

    def refined(self, found: Asymmetry, phases: np.ndarray) -> Lost:
        """Take one Gauss-Newton step in the unknown patterns.

        The lost signals add ``U Y' - Y U'`` to J, where U is linear in A. The step
        fits what is left of J by a change in U, with Y held.
        """
        (n, k), n_bands = self.patterns.shape, len(phases)
        partners = LOST_SIZE * _partners(found)
        partners = partners.reshape(n_bands, n, 2, k)[..., self.n_known :]
        weighted = np.einsum("fij,fjpa->fipa", found.metric, partners, optimize=True)
        parts, weights = _parts(phases), found.counts * found.trust
        pulled = found.weighted @ weighted.reshape(n_bands, n, -1)
        slope = np.einsum(
            "f,fpi,fipa->ia", weights, parts, pulled.reshape(weighted.shape)
        )
        inner = np.einsum("f,fipa,fiqb->fpqab", weights, partners, weighted)
        outer = np.einsum("fpi,fqj,fij->fpqij", parts, parts, found.metric)
        crossed = np.einsum("f,fpi,fiqb->fpqib", np.sqrt(weights), parts, weighted)
        normal = np.einsum("fpqij,fpqab->iajb", outer, inner, optimize=True)
        normal -= np.einsum("fpqib,fqpja->iajb", crossed, crossed, optimize=True)
        normal = normal.reshape(slope.size, slope.size)
        normal += (_DAMPING * normal.diagonal().mean() + 1e-9) * np.eye(slope.size)
        patterns = self.patterns.copy()
        step = np.linalg.solve(normal, slope.ravel()).reshape(slope.shape)
        patterns[:, self.n_known :] += step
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


def _partners(found: Asymmetry) -> np.ndarray:
    """Return Y, (n_bands, n, 2 k), such that J holds ``U Y' - Y U'``."""
    return -found.imag @ (found.metric @ found.ignored)


def _parts(phases: np.ndarray) -> np.ndarray:
    """Return the cosine and the sine of the phases, (n_bands, 2, n)."""
    return np.stack([np.cos(phases), np.sin(phases)], axis=1)


def _orthonormal(patterns: np.ndarray) -> np.ndarray:
    """Return orthogonal columns of unit mean square, each spanning what it did."""
    return np.linalg.qr(patterns)[0] * np.sqrt(len(patterns))
