"""The three ways from a fitted model to GC: regression, state space, and spectral.

All have the same two methods, so the rest of the core need not tell them apart.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .fit import Reduction
from .scores import Crossed, Scores
from .spectral import TwoNodes, spectral_model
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
        self, crossed: Crossed, reduction: Reduction, scores: Scores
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
        for piece in _pieces(self.n_freqs, model.size_per_frequency):
            gc, added = model.spectral(self.omega[piece], uncertainty)
            assert added is not None
            pieces.append(
                (piece, np.array([gc, np.log1p(np.abs(added) * np.exp(-gc))]))
            )
        return FittedGC(*self._join(pieces))

    def influence(
        self, crossed: Crossed, reduction: Reduction, scores: Scores
    ) -> np.ndarray:
        """Return what each block adds to the GC, to first order, (..., S, T, F, K).

        That is the gradient of the GC, times what the block adds to the model.
        """
        fit = reduction.fit
        model = spectral_model(fit.coefs, fit.ssr, reduction.links)
        tangents = model.tangents(scores.steps(reduction), crossed.ssr)
        tangents = [each.reshape(*each.shape[:-2], -1).mT for each in tangents]
        terms = [
            sum(
                gradient.reshape(*gradient.shape[:-2], -1) @ tangent
                for gradient, tangent in zip(gradients, tangents, strict=True)
            )
            for gradients in self._gradients(model)
        ]
        return np.concatenate(terms, axis=-2)

    def _gradients(self, model: TwoNodes | HiddenSource) -> Iterator[list[np.ndarray]]:
        """Yield the gradients of the GC in one band, or at a few frequencies."""
        if self.averages is None:
            for piece in _pieces(self.n_freqs, model.size_of_gradients):
                yield model.gradients(self.omega[piece, None], np.ones(1))
            return
        for shares in self.averages.T:
            omega, shares = self.omega[None, shares != 0], shares[shares != 0]
            pieces = _pieces(len(shares), model.size_per_frequency)
            each = (model.gradients(omega[:, some], shares[some]) for some in pieces)
            yield reduce(lambda a, b: list(map(np.add, a, b)), each)

    def _join(self, pieces: Iterable[tuple[slice, np.ndarray]]) -> np.ndarray:
        """Put the spectra of all pieces together, or add them into the bands."""
        if self.averages is None:
            return np.concatenate([spectra for _, spectra in pieces], axis=-1)
        total: Any = 0
        for piece, spectra in pieces:
            total += np.tensordot(spectra, self.averages[piece], 1)
        return total


def _pieces(n_freqs: int, size_of_each: int) -> list[slice]:
    """Split frequencies so that the work on each piece stays in the cache."""
    step = max(1, PIECE // size_of_each)
    return [slice(first, first + step) for first in range(0, n_freqs, step)]


Estimator = Regression | Spectral
