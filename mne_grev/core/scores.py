"""What each block contributes to a fit: the basis of tests and standard errors."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from .fit import Reduction
from .linalg import inverse, product, submatrix, trace_product, whitener
from .moments import BlockGrams

# An array for each part of a model's channels; see :class:`Models`.
Parts = list[np.ndarray]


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
        self, grams: BlockGrams, reductions: list[Reduction], rows: list[Parts]
    ) -> None:
        self.reductions, self.shares, self._grams = reductions, grams.shares, grams
        self.fit = reductions[0].fit
        self._residuals, *self._extras = rows
        filters = self._split(self.fit.filters)
        self.ssr = _project(self._residuals, filters, 1).swapaxes(-2, -3)

    @classmethod
    def of(cls, grams: BlockGrams, by_way: list[list[Reduction]]) -> list[Crossed]:
        """Cross the reductions of both directions of time in one pass."""
        filters = []
        for reductions in by_way:
            fit = reductions[0].fit
            for rows in fit.filters, *map(_extra_filters, reductions):
                rows = rows.reshape(*fit.batch, -1, rows.shape[-1])
                filters.append(grams.split(rows, fit.reverse))
        crossed = grams.apply(
            [np.concatenate(each, -2) for each in zip(*filters, strict=True)]
        )
        limits = [0, *accumulate(parts[0].shape[-2] for parts in filters)]
        rows_of = [
            [part[..., a:b, :, :] for part in crossed] for a, b in pairwise(limits)
        ]
        each = len(rows_of) // len(by_way)
        return [
            cls(grams, reductions, rows_of[each * way : each * (way + 1)])
            for way, reductions in enumerate(by_way)
        ]

    def _split(self, filters: np.ndarray) -> Parts:
        return self._grams.split(filters, self.fit.reverse)

    def steps(self, reduction: Reduction) -> np.ndarray:
        """Return what each block adds to the weights of each source's past.

        This is one Newton step from the fit without it, (..., S, K, m, q).
        """
        steps = self._probed(reduction) @ reduction.spread.mT[..., None, :, :]
        return steps.swapaxes(-2, -3)

    def _probed(self, reduction: Reduction) -> np.ndarray:
        """Cross all residuals with each source's whitened past, (..., S, m, K, q)."""
        rows = [part[..., None, :, :, :] for part in self._residuals]
        return _project(rows, self._split(reduction.probes), 1)

    def scores(self, reduction: Reduction) -> Scores:
        """Return the blocks' terms for one of the reductions."""
        extra = self._extras[self.reductions.index(reduction)]
        of_links = self._of_pairs if _is_pair(reduction) else self._of_joint
        return _combine(reduction, self.ssr, *of_links(reduction, extra))

    def _of_pairs(
        self, reduction: Reduction, extra: Parts
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return both models' raw scores where each source has one target."""
        targets = reduction.links.targets
        shape = *self.fit.batch, *targets.shape, len(self.shares), -1
        # With two sources, each one's target is the other.
        variables = slice(targets.min(), targets.max() + 1)
        full = [
            np.flip(part[..., variables, :, :].reshape(shape), -5)
            for part in self._residuals
        ]
        reduced = [part.reshape(shape) for part in extra]
        probes = self._split(reduction.probes)
        return _project(full, probes, 2), _project(reduced, probes, 2)

    def _of_joint(
        self, reduction: Reduction, extra: Parts
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the same for one model of many nodes, whose ``extra`` are probes."""
        targets = reduction.links.targets
        *lead, _, _, q = reduction.gain.shape
        (probed,), probes = extra, self._split(reduction.probes)
        size = probed.shape[-1]
        full = self._probed(reduction)
        full = full[..., np.arange(len(targets))[:, None, None], targets, :, :]
        change = _project([probed.reshape(*lead, -1, size)], probes, 0)
        change = reduction.flat_gain @ change.reshape(*lead, q, -1)
        return full, full + change.reshape(full.shape)


def _project(rows: Parts, filters: Parts, n_axes: int) -> np.ndarray:
    """Multiply rows (..., K, size) by filters (..., n, size), giving (..., K, n).

    The same filters serve the rows along the last ``n_axes`` axes before K.
    """
    shared = (..., *[None] * n_axes, slice(None), slice(None))
    parts = zip(rows, filters, strict=True)
    total, *others = (some @ weights[shared].mT for some, weights in parts)
    for other in others:
        total += other
    return total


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
