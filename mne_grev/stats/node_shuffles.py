"""A second null distribution for net outflow: each subject's nodes are shuffled.

Net outflow is skewed. A sender has one large value, and gives many nodes a small
negative one. If each subject has another sender, a node that is never the sender is a
little below zero in all of them, and sign flips take that for a shared effect.
Shuffling the nodes within each subject keeps the skew, and so shows how often that is.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.workers import map_tasks
from .clusters import Scoring
from .linear_model import Regressors
from .permutations import Family

# A batch of draws holds about this many of the subjects' values.
_BATCH_VALUES = 2**19


def shuffled_nodes_p(
    values: np.ndarray,
    family: Family,
    scoring: Scoring,
    n_permutations: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the family-wise p-value of each test of a family.

    ``values``, (n_subjects, n_nodes, n_cells), are what the family was fitted to. The
    two tails differ, so each score is ranked within its own. The lower of a draw's two
    ranks then corrects for looking at both.
    """
    signs = [scoring.tail] if scoring.tail else [1, -1]
    sides, t = [replace(scoring, tail=sign) for sign in signs], family.estimate.t
    present = ~np.isnan(values).all(axis=2)

    def work(rng_and_size: tuple[np.random.Generator, int]) -> np.ndarray:
        orders = _orders(present, *rng_and_size)
        maps = _t_maps(values, orders, family.regressors)[:, family.testable]
        return np.array([side.largest(maps) for side in sides])

    size, n_draws = max(_BATCH_VALUES // values.size, 1), n_permutations - 1
    sizes = np.diff([*range(0, n_draws, size), n_draws]).tolist()
    batches = list(zip(rng.spawn(len(sizes)), sizes, strict=True))
    drawn = map_tasks(work, batches, n_draws * values.size, "Shuffling nodes")
    maxima = np.hstack([np.array([side.largest(t[None]) for side in sides]), *drawn])
    lowest = np.min([_reaching(own, own) for own in maxima], axis=0)
    ranks = [_reaching(own, x.scores(t)) for own, x in zip(maxima, sides, strict=True)]
    return _reaching(-lowest, -np.min(ranks, axis=0)) / n_permutations


def _orders(present: np.ndarray, rng: np.random.Generator, n_draws: int) -> np.ndarray:
    """Shuffle the nodes that each subject has, (n_subjects, n_draws, n_nodes)."""
    orders = np.tile(np.arange(present.shape[1]), (len(present), n_draws, 1))
    for own, has in zip(orders, present, strict=True):
        own[:, has] = rng.permuted(own[:, has], axis=1)
    return orders


def _t_maps(
    values: np.ndarray, orders: np.ndarray, regressors: Regressors
) -> np.ndarray:
    """Fit every draw, and return its t, (n_draws, n_nodes * n_cells)."""
    shuffled = values[np.arange(len(values))[:, None, None], orders]
    fitted = Family.fit(shuffled.reshape(len(values), -1), regressors)
    t = np.zeros(len(fitted.testable))
    t[fitted.testable] = fitted.estimate.t
    return t.reshape(orders.shape[1], -1)


def _reaching(drawn: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Count the draws that reach each score, but for rounding."""
    lowered = scores - 1e-8 * (1 + np.abs(scores))
    return len(drawn) - np.sort(drawn).searchsorted(lowered)
