"""The three ways from a fitted model to GC: regression, state space, and spectral.

All have the same two methods, so the rest of the core need not tell them apart.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .fit import Reduction
from .models import Links
from .scores import Crossed, Scores
from .spectral import spectral_model
from .state_space import HiddenSource

# The real numbers in a piece of spectra: 4 MB.
PIECE = 2**19


class FittedGC(NamedTuple):
    """GC and what fitting adds to it on average, (..., S, T) or (..., S, T, F)."""

    gc: np.ndarray
    bias: np.ndarray


class Regression:
    """Temporal GC from a reduced model that is fitted by least squares."""

    n_freqs = 0

    def estimate(self, reduction: Reduction, n_windows: int, dof: int) -> FittedGC:
        """Return the GC of a fit with ``dof`` residual degrees of freedom."""
        gc, n_weights = self._gc(reduction), np.prod(reduction.gain.shape[-2:])
        return FittedGC(gc, np.full_like(gc, n_weights / dof))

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
        The frequencies, in radians per sample.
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

    def estimate(self, reduction: Reduction, n_windows: int, dof: int) -> FittedGC:
        """Return the GC of a fit with ``dof`` residual degrees of freedom."""
        fit, uncertainty = reduction.fit, reduction.precision * (n_windows / dof)
        model = spectral_model(fit.coefs, fit.ssr / n_windows, reduction.links)
        pieces = []
        for piece in self._pieces(model.size_per_frequency):
            gc, added = model.spectral(self.omega[piece], uncertainty)
            assert added is not None
            pieces.append(
                (piece, np.array([gc, np.log1p(np.abs(added) * np.exp(-gc))]))
            )
        return FittedGC(*self._join(pieces))

    def influence(
        self, crossed: Crossed, links: Links, scores: Scores, gc: np.ndarray
    ) -> np.ndarray:
        """Return what the GC loses without each block, (..., S, T, F, K).

        Spectral GC is not at a minimum of the fit, so this takes a jackknife.
        """
        model = spectral_model(*crossed.leave_out(), links)
        without = self._join(
            (piece, model.spectral(self.omega[piece])[0])
            for piece in self._pieces(model.size_per_frequency)
        )
        without = np.moveaxis(without, len(crossed.fit.batch), -1)
        return (gc[..., None] - without) * (1 - crossed.shares)

    def _pieces(self, size_per_frequency: int) -> list[slice]:
        """Split the frequencies so that the work on each piece stays in the cache."""
        step = max(1, PIECE // size_per_frequency)
        return [slice(first, first + step) for first in range(0, self.n_freqs, step)]

    def _join(self, pieces: Iterable[tuple[slice, np.ndarray]]) -> np.ndarray:
        """Put the spectra of all pieces together, or add them into the bands."""
        if self.averages is None:
            return np.concatenate([spectra for _, spectra in pieces], axis=-1)
        total: Any = 0
        for piece, spectra in pieces:
            total += np.tensordot(spectra, self.averages[piece], 1)
        return total


Estimator = Regression | Spectral
