"""From moments to the GC of the links of some models, forward and backward."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from .estimators import Estimator
from .fit import Fit, Reduction
from .linalg import WORKSPACE
from .models import Models, link_ends
from .moments import BlockGrams, Moments, total_gram
from .scores import Crossed
from .significance import f_test, robust_test
from .workers import map_tasks

# Larger batches leave the processor's cache, and share worse among threads.
_MOST_MODELS = 512


@dataclass(frozen=True)
class OneWay:
    """The GC of links in one direction of time. The links are on the first axis.

    Attributes
    ----------
    gc, bias : ndarray, shape (n_links,) or (n_links, F)
        The GC, and what fitting adds to it on average.
    p : ndarray, shape (n_links,) | None
        The p-value of the test of temporal GC.
    influence : ndarray, shape (*gc.shape, n_blocks) | None
        What each block adds to the GC. By frequency, the sum is minus its bias.
    dependence : ndarray, shape (n_links,) | None
        See :attr:`Reduction.dependence`.
    """

    gc: np.ndarray
    bias: np.ndarray
    p: np.ndarray | None = None
    influence: np.ndarray | None = None
    dependence: np.ndarray | None = None


@dataclass(frozen=True)
class LinkEstimates:
    """The GC of links, which come in both directions between their nodes.

    Attributes
    ----------
    ends : ndarray, shape (2, n_links)
        The source and the target node of each link.
    ways : list of OneWay
        The GC forward in time and, if that was asked for, backward.
    """

    ends: np.ndarray
    ways: list[OneWay]

    def net(self, values: np.ndarray) -> np.ndarray:
        """Subtract from each link's values those of the opposite link."""
        return values - self.of_opposite(values)

    def of_opposite(self, values: np.ndarray) -> np.ndarray:
        """Return for each link the values of the link from its target to its source."""
        sources, targets = self.ends
        place = np.empty((self.ends.max() + 1,) * 2, np.int32)
        place[sources, targets] = np.arange(len(sources))
        return values[place[targets, sources]]


class _BlockTerms(NamedTuple):
    """The blocks' terms of a reduction; see :class:`Scores`."""

    scores: np.ndarray
    noise: np.ndarray
    influence: np.ndarray


def batch_size(order: int, m: int, n_blocks: int = 1, n_outputs: int = 1) -> int:
    """Return how many models of ``m`` variables to work on at once.

    ``n_outputs`` counts the frequencies or bands that are kept for a link.
    """
    gram = ((order + 1) * m) ** 2
    each = 2 * gram + n_blocks * m**2 * (3 * (order + 1) + 2 * n_outputs)
    return min(max(WORKSPACE // each, 1), _MOST_MODELS)


def estimate_links(
    moments: Moments,
    batches: list[Models],
    estimator: Estimator,
    *,
    test: str | None = None,
    reverse: bool = False,
) -> LinkEstimates:
    """Fit the models, and estimate and test the GC of their links.

    Parameters
    ----------
    moments : Moments
        The sums. If they are kept by block, a reversal gives each block's influence.
    batches : list of Models
        The models.
    estimator : Regression | StateSpace | Spectral
        The kind of GC.
    test : {"robust", "f"} | None
        The test. The robust one needs blocks.
    reverse : bool
        Whether to analyse the time-reversed data too.

    Returns
    -------
    LinkEstimates
        The links of all models, batch after batch.
    """

    def work(models: Models) -> list[OneWay]:
        return _estimate_batch(moments, models, estimator, test, reverse)

    size = sum(models.channels.size * models.channels.shape[-1] for models in batches)
    size *= (moments.order + 1) ** 2 * (len(moments.counts) + 4)
    answers = map_tasks(work, batches, size, "Fitting")
    ways = [_join(each) for each in zip(*answers, strict=True)]
    return LinkEstimates(link_ends(batches), ways)


def fit_reductions(
    moments: Moments, models: Models, reverse: bool
) -> list[list[Reduction]]:
    """Fit a batch forward, and backward if asked, with one reduction per link shape."""
    gram = total_gram(moments, models)
    fits = [Fit(gram), Fit(gram, reverse=True)] if reverse else [Fit(gram)]
    return [[Reduction(fit, links) for links in models.links] for fit in fits]


def _estimate_batch(
    moments: Moments,
    models: Models,
    estimator: Estimator,
    test: str | None,
    reverse: bool,
) -> list[OneWay]:
    """Return the GC of a batch's links in each direction of time."""
    by_way = fit_reductions(moments, models, reverse)
    reductions = [reduction for way in by_way for reduction in way]
    n, dof = moments.n_windows, moments.dof(models.channels.shape[-1])
    found = [OneWay(*estimator.estimate(each, n, dof)) for each in reductions]
    if test == "f":
        found = [
            replace(one, p=_f_test(each, dof))
            for one, each in zip(found, reductions, strict=True)
        ]
    if len(moments.counts) > 1:
        terms = _block_terms(moments, models, by_way, estimator)
        found = [
            _with_blocks(*each, moments, dof, test == "robust", reverse)
            for each in zip(found, terms, reductions, strict=True)
        ]
    n_axes, n_shapes = len(models.batch) + 2, len(models.links)
    return [
        _join(found[first : first + n_shapes], n_axes)
        for first in range(0, len(found), n_shapes)
    ]


def _f_test(reduction: Reduction, dof: int) -> np.ndarray:
    *_, n_outputs, n_lags = reduction.gain.shape
    return f_test(reduction.gc, n_lags, n_outputs, dof)


def _block_terms(
    moments: Moments,
    models: Models,
    by_way: list[list[Reduction]],
    estimator: Estimator,
) -> list[_BlockTerms]:
    """Return each reduction's terms, working on as many blocks at once as fit."""
    within = sum(part.shape[-1] ** 2 for part in models.parts)
    step = max(
        1,
        4 * WORKSPACE // (math.prod(models.batch) * within * (moments.order + 1) ** 2),
    )
    pieces: list[list[_BlockTerms]] = [[] for way in by_way for _ in way]
    for first in range(0, len(moments.counts), step):
        grams = BlockGrams(moments, models, slice(first, first + step))
        crossed_reductions = (
            (crossed, reduction)
            for crossed in Crossed.of(grams, by_way)
            for reduction in crossed.reductions
        )
        for (crossed, reduction), piece in zip(crossed_reductions, pieces, strict=True):
            scores = crossed.scores(reduction)
            influence = estimator.influence(crossed, reduction, scores)
            piece.append(_BlockTerms(scores.scores, scores.noise, influence))
    return [
        _BlockTerms(*map(_concatenate, zip(*piece, strict=True), (-2, -1, -1)))
        for piece in pieces
    ]


def _with_blocks(
    found: OneWay,
    terms: _BlockTerms,
    reduction: Reduction,
    moments: Moments,
    dof: int,
    robust: bool,
    reverse: bool,
) -> OneWay:
    """Add what follows from the blocks' terms."""
    # Fitting made the squared residuals too small by this factor.
    shares, shrinkage = moments.shares, dof / moments.n_windows
    p, bias, influence = found.p, found.bias, terms.influence
    if robust:
        p = robust_test(terms.scores, shrinkage, reduction.band_limited)
    # The scores tell the bias of temporal GC, also if the noise varies in size.
    temporal = terms.noise @ (1 / (1 - shares)) / shrinkage
    if bias.shape == temporal.shape:
        bias = temporal
    else:
        excess = np.maximum(temporal * dof / terms.scores.shape[-1], 1)
        influence = influence - (bias * excess[..., None])[..., None] * shares
    if not reverse:
        return OneWay(found.gc, bias, p)
    dependence = np.broadcast_to(reduction.dependence[..., None], reduction.gc.shape)
    return OneWay(found.gc, bias, p, influence, dependence)


def _concatenate(arrays: Sequence[np.ndarray], axis: int) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)


def _join(parts: Sequence[OneWay], n_axes: int = 1) -> OneWay:
    """Put the links of all parts in a row. They lie on the first ``n_axes`` axes."""
    joined = {}
    for field in fields(OneWay):
        arrays = [getattr(part, field.name) for part in parts]
        if arrays[0] is not None:
            rows = [array.reshape(-1, *array.shape[n_axes:]) for array in arrays]
            joined[field.name] = _concatenate(rows, 0)
    return OneWay(**joined)
