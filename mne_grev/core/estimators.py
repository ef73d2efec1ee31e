"""The three ways from a fitted model to GC: regression, state space, and spectral.

All have the same two methods, so the rest of the core need not tell them apart.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .fit import Reduction
from .linalg import WORKSPACE
from .models import Links
from .scores import Crossed, Scores
from .spectral import spectral_gc
from .state_space import HiddenSource


class Estimate(NamedTuple):
    """GC and what fitting adds to it on average, (..., S, T) or (..., S, T, F)."""

    gc: np.ndarray
    bias: np.ndarray


class Regression:
    """Temporal GC from a reduced model that is fitted by least squares."""

    n_freqs = 0

    def estimate(self, reduction: Reduction, n_windows: int, dof: int) -> Estimate:
        """Return the GC of a fit with ``dof`` residual degrees of freedom."""
        gc, n_weights = self._gc(reduction), np.prod(reduction.gain.shape[-2:])
        return Estimate(gc, np.full_like(gc, n_weights / dof))

    def influence(
        self, crossed: Crossed, links: Links, scores: Scores, gc: np.ndarray
    ) -> np.ndarray:
        """Return what each block adds to the GC, to first order, (..., S, T, K)."""
        return scores.influence

    def _gc(self, reduction: Reduction) -> np.ndarray:
        return reduction.gc


class StateSpace(Regression):
    """Temporal GC from a reduced model that is derived from the full one.

    Its bias and its blocks' terms are those of the regression.
    """

    def _gc(self, reduction: Reduction) -> np.ndarray:
        fit = reduction.fit
        return HiddenSource(fit.coefs, fit.ssr, reduction.links).temporal()


@dataclass(frozen=True)
class Spectral:
    """Geweke's GC by frequency, or its mean within bands.

    Attributes
    ----------
    omega : ndarray, shape (F,)
        The frequencies, in radians a sample.
    averages : ndarray, shape (F, n_bands) | None
        The weights that average them into bands.
    """

    omega: np.ndarray
    averages: np.ndarray | None = None

    @property
    def n_freqs(self) -> int:
        """The number of frequencies at which a model is evaluated."""
        return len(self.omega)

    def average(self, spectra: np.ndarray) -> np.ndarray:
        """Average the last axis into bands, if there are any."""
        return spectra if self.averages is None else spectra @ self.averages

    def estimate(self, reduction: Reduction, n_windows: int, dof: int) -> Estimate:
        """Return the GC of a fit with ``dof`` residual degrees of freedom."""
        fit, links = reduction.fit, reduction.links
        uncertainty = reduction.precision * (n_windows / dof)
        parts = [
            spectral_gc(fit.coefs, fit.ssr / n_windows, links, omega, uncertainty)
            for omega in self._pieces(fit.coefs, links)
        ]
        gc, bias = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        return Estimate(self.average(gc), self.average(bias))

    def influence(
        self, crossed: Crossed, links: Links, scores: Scores, gc: np.ndarray
    ) -> np.ndarray:
        """Return what the GC loses without each block, (..., S, T, F, K).

        Spectral GC is not at a minimum of the fit, so this takes a jackknife.
        """
        coefs, ssr = crossed.leave_out()
        parts = [
            spectral_gc(coefs, ssr, links, omega)[0]
            for omega in self._pieces(coefs, links)
        ]
        without = self.average(np.concatenate(parts, axis=-1))
        without = np.moveaxis(without, len(crossed.fit.batch), -1)
        return (gc[..., None] - without) * (1 - crossed.shares)

    def _pieces(self, coefs: np.ndarray, links: Links) -> list[np.ndarray]:
        """Split the frequencies so that the work on each piece fits the workspace."""
        m, n_models = coefs.shape[-2], coefs[..., 0, 0].size
        source_lags = coefs.shape[-1] // m * links.sources.shape[1]
        each_freq = links.targets.size * source_lags if m > 2 else 1
        step = max(1, 4 * WORKSPACE // (each_freq * n_models))
        return [self.omega[i : i + step] for i in range(0, len(self.omega), step)]


Estimator = Regression | Spectral
