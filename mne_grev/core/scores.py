"""What each block contributes to a fit: the basis of tests and standard errors."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from .fit import Reduction
from .linalg import inverse, product, submatrix, trace_product, whitener
from .moments import BlockGrams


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
    probed : ndarray, shape (..., S, m, K, q)
        The cross-products of all the full model's residuals with that past.
    """

    scores: np.ndarray
    influence: np.ndarray
    noise: np.ndarray
    probed: np.ndarray

    def steps(self, reduction: Reduction) -> np.ndarray:
        """Return what each block adds to the weights of each source's past.

        This is one Newton step from the fit without it, (..., S, K, m, q).
        """
        steps = _tall(self.probed) @ reduction.spread.mT
        return steps.reshape(self.probed.shape).swapaxes(-2, -3)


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
        self.reductions, self.shares, self._grams = reductions, grams.shares, grams
        self.fit = fit = reductions[0].fit
        self._residuals, *self._extras = rows
        ssr = _tall(self._residuals) @ grams.arrange(fit.filters, fit.reverse).mT
        self.ssr = ssr.reshape(*fit.batch, fit.m, -1, fit.m).swapaxes(-2, -3)

    @classmethod
    def of(cls, grams: BlockGrams, by_way: list[list[Reduction]]) -> list[Crossed]:
        """Cross the reductions of both directions of time in one pass."""
        filters = []
        for reductions in by_way:
            fit = reductions[0].fit
            for rows in fit.filters, *map(_extra_filters, reductions):
                rows = rows.reshape(*fit.batch, -1, rows.shape[-1])
                filters.append(grams.arrange(rows, fit.reverse))
        crossed = grams.apply(np.concatenate(filters, axis=-2))
        limits = [0, *accumulate(rows.shape[-2] for rows in filters)]
        rows_of = [crossed[..., a:b, :, :] for a, b in pairwise(limits)]
        each = len(rows_of) // len(by_way)
        return [
            cls(grams, reductions, rows_of[each * way : each * (way + 1)])
            for way, reductions in enumerate(by_way)
        ]

    def scores(self, reduction: Reduction) -> Scores:
        """Return the blocks' terms for one of the reductions."""
        fit, targets = self.fit, reduction.links.targets
        *lead, _, _, q = reduction.gain.shape
        probes = self._grams.arrange(reduction.probes, fit.reverse).mT
        probed = _tall(self._residuals)[..., None, :, :] @ probes
        probed = probed.reshape(*fit.batch, -1, len(self.shares), q)
        full = probed.take(fit.m * np.arange(len(targets))[:, None, None] + targets, -3)
        extra = self._extras[self.reductions.index(reduction)]
        extra = extra.reshape(*lead, -1, extra.shape[-1]) @ probes
        if _is_pair(reduction):
            reduced = extra.reshape(full.shape)
        else:
            change = reduction.flat_gain @ extra.reshape(*lead, q, -1)
            reduced = full + change.reshape(full.shape)
        probed = probed.reshape(*lead, fit.m, -1, q)
        return Scores(*_combine(reduction, self.ssr, full, reduced), probed)


def _tall(rows: np.ndarray) -> np.ndarray:
    """Stack rows, (..., r, K, size), so that one product serves all."""
    return rows.reshape(*rows.shape[:-3], -1, rows.shape[-1])


def _is_pair(reduction: Reduction) -> bool:
    """Tell whether the links are between just two nodes of a model."""
    return bool(
        reduction.links.ends.max() == 1 and reduction.links.targets.shape[1] == 1
    )


def _extra_filters(reduction: Reduction) -> np.ndarray:
    """Return the reduced filters or, if those are many, probes that span them."""
    if not _is_pair(reduction):
        return reduction.probes
    full = reduction.fit.filters[..., reduction.links.targets[:, 0], :]
    return full + reduction.changes()


def _combine(
    reduction: Reduction, ssr: np.ndarray, full: np.ndarray, reduced: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
    return whiten(reduced, total), influence, np.vecdot(full, full)
