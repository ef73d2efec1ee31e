"""What each block contributes to a fit: the basis of tests and standard errors."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from .fit import Reduction
from .grams import BlockGrams
from .linalg import inverse, product, submatrix, trace_product, whitener


@dataclass(frozen=True)
class Scores:
    """The blocks' terms for a set of links; K counts blocks.

    Attributes
    ----------
    scores : ndarray, shape (..., S, T, K, t * q)
        The cross-products of the reduced model's whitened residuals with the
        source's whitened past. They have mean zero if there is no link.
    influence : ndarray, shape (..., S, T, K)
        What the block adds to the GC, to first order.
    noise : ndarray, shape (..., S, T, K)
        The squared scores of the full model. Their sum is the bias of the GC.
    """

    scores: np.ndarray
    influence: np.ndarray
    noise: np.ndarray


class Crossed:
    """Each block's cross-products of one fit's residuals with the windows.

    With G_k the Gram matrix of block k and F the filters that give a model's residuals,
    these are ``F G_k``. A sum of squares is at its minimum, so to first order block k
    adds ``tr(inv(ssr) F G_k F')`` to its ln det (Hampel 1974, JASA 69). The influence
    on GC is that of the reduced model minus that of the full one.

    Attributes
    ----------
    fit : Fit
        The full models.
    reductions : list of Reduction
        Their reductions.
    shares : ndarray, shape (K,)
        Each block's share of all windows.
    ssr : ndarray, shape (..., K, m, m)
        The blocks' residual cross-products.
    """

    def __init__(
        self, grams: BlockGrams, reductions: list[Reduction], rows: list[np.ndarray]
    ) -> None:
        self.reductions, self.shares = reductions, grams.shares
        self.fit = fit = reductions[0].fit
        self._index = grams.arrangement(fit.reverse)
        self._residuals, *self._extras = rows
        ssr = self._flat(self._residuals) @ fit.filters[..., self._index].mT
        self.ssr = ssr.reshape(*fit.batch, fit.m, -1, fit.m).swapaxes(-2, -3)

    @classmethod
    def of(cls, grams: BlockGrams, by_way: list[list[Reduction]]) -> list[Crossed]:
        """Cross the reductions of both directions of time in one pass."""
        filters = []
        for reductions in by_way:
            fit = reductions[0].fit
            index = grams.arrangement(fit.reverse)
            for rows in fit.filters, *map(_extra_filters, reductions):
                filters.append(rows.reshape(*fit.batch, -1, len(index))[..., index])
        crossed = grams.apply(np.concatenate(filters, axis=-2))
        limits = [0, *accumulate(rows.shape[-2] for rows in filters)]
        parts = [crossed[..., start:stop, :, :] for start, stop in pairwise(limits)]
        each = len(parts) // len(by_way)
        return [
            cls(grams, reductions, parts[each * way : each * (way + 1)])
            for way, reductions in enumerate(by_way)
        ]

    def _flat(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(*self.fit.batch, -1, rows.shape[-1])

    def leave_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Refit without each block by one Newton step.

        Returns the weights, (..., K, m, order * m), and the residual cross-products,
        (..., K, m, m), scaled to the size of all data.
        """
        fit, shares = self.fit, self.shares
        root = np.zeros((*fit.root.shape[:-1], len(self._index)))
        root[..., : -fit.m] = fit.root
        step = self._flat(self._residuals) @ root[..., self._index].mT @ fit.root
        step = step.reshape(*fit.batch, fit.m, len(shares), -1).swapaxes(-2, -3)
        kept = 1 - shares[:, None, None]
        coefs = fit.coefs[..., None, :, :] - step / kept
        return coefs, (fit.ssr[..., None, :, :] - self.ssr) / kept

    def scores(self, reduction: Reduction) -> Scores:
        """Return the blocks' terms for one of the reductions."""
        fit, targets = self.fit, reduction.links.targets
        *lead, n_targets, t, q = reduction.gain.shape
        n_blocks, size = self._residuals.shape[-2:]
        shape = *lead, n_targets, t, n_blocks, q
        probes = reduction.probes[..., self._index].mT
        full = self._flat(self._residuals)[..., None, :, :] @ probes
        full = full.reshape(*lead, fit.m, n_blocks, q)
        full = full[..., np.arange(len(targets))[:, None, None], targets, :, :]
        extra = self._extras[self.reductions.index(reduction)]
        change = extra.reshape(*lead, -1, size) @ probes
        if _through_probes(reduction):
            change = reduction.flat_gain @ change.reshape(*lead, q, -1)
        return _combine(reduction, self.ssr, full, full + change.reshape(shape))


def _through_probes(reduction: Reduction) -> bool:
    """Tell whether a source has more targets than lags, which makes probes cheaper."""
    return reduction.flat_gain.shape[-2] > reduction.gain.shape[-1]


def _extra_filters(reduction: Reduction) -> np.ndarray:
    """Return filters that span the differences between reduced and full residuals."""
    return reduction.probes if _through_probes(reduction) else reduction.changes()


def _combine(
    reduction: Reduction, ssr: np.ndarray, full: np.ndarray, reduced: np.ndarray
) -> Scores:
    """Finish the terms from both models' raw scores, (..., S, T, t, K, q)."""
    targets, shape = reduction.links.targets, full.shape
    *lead, n_targets, t, _, q = shape
    increase = (full + reduced).reshape(*lead, n_targets, -1, q) @ reduction.gain.mT
    increase = increase.reshape(*shape[:-1], t).swapaxes(-2, -3)
    own = np.moveaxis(submatrix(ssr, targets, targets), -5, -3)
    total = reduction.ssr + reduction.increase
    influence = trace_product(inverse(total)[..., None, :, :], own + increase)
    influence -= trace_product(inverse(reduction.ssr)[..., None, :, :], own)

    def whiten(scores: np.ndarray, by: np.ndarray) -> np.ndarray:
        white = product(whitener(by), scores.reshape(*lead, n_targets, t, -1))
        return white.reshape(shape).swapaxes(-2, -3).reshape(*influence.shape, -1)

    full = whiten(full, reduction.ssr)
    return Scores(whiten(reduced, total), influence, np.vecdot(full, full))
