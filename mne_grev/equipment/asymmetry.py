"""How far cross-spectra are from real, and how the channels' phases change that."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .spectra import CrossSpectra

# A pattern is ignored up to this many times the size of a channel.
LOST_SIZE = 10.0
# Added to the diagonal, as a share of it: more than the rounding of float32 sums.
_RIDGE = 1e-6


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
