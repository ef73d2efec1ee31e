"""The stability and the residuals of the models that an analysis would fit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from ..core.fit import Fit
from ..core.linalg import WORKSPACE, spectral_radius, whitener
from ..core.models import Models
from ..core.moments import Moments, total_gram
from ..core.sums import accumulate
from ..core.workers import map_tasks
from ..io.recording import Recording
from ..model.moments import check_amount, each_order
from ..model.network import Network, Usable
from ..utils.checks import check_memory

# Roots cost the cube of a model's weights. This allows 64 channels at order 25.
_MOST_MODELS, _ROOT_BUDGET = 2016, 2016 * 50**3
# Whiteness is tested at 25 lags, or 10 past the order, within a Gram matrix of 290 MB.
_FEWEST_LAGS, _EXTRA_LAGS, _WIDEST_GRAM = 25, 10, 6000


@dataclass(frozen=True)
class Equations:
    """What was found for each variable of each model, as flat arrays.

    Attributes
    ----------
    variable : ndarray of int
        The variable that the equation predicts.
    radius : ndarray
        The largest modulus among the roots of its model.
    predictable : ndarray
        The share of its residual variance that past residuals explain beyond chance.
    p : ndarray
        The p-value of the portmanteau test of that share.
    n_models : int
        How many models were examined.
    sampled : bool
        Whether the analysis has more models than these.
    """

    variable: np.ndarray
    radius: np.ndarray
    predictable: np.ndarray
    p: np.ndarray
    n_models: int = 0
    sampled: bool = False

    def largest(self, values: np.ndarray, n_variables: int) -> np.ndarray:
        """Return each variable's highest value, or NaN if it is in no model."""
        found = np.full(n_variables, np.nan)
        np.fmax.at(found, self.variable, values)
        return found


NO_EQUATIONS = Equations(np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros(0))


def lagged_moments(recording: Recording, network: Network, lags: int) -> Moments:
    """Sum moments on which nothing is fitted, so that any amount of data will do."""
    spans, pairs = recording.spans(lags), network.signal_pairs
    check_memory(
        (12 * pairs.size + 4 * pairs.n_channels * len(spans)) * (lags + 1),
        f"the diagnosis of {pairs.n_channels:,} signals",
        "Pick fewer channels",
    )
    return accumulate(
        recording.read,
        [spans],
        lags,
        pairs,
        intercept=len(spans) == 1,
        floor=recording.floor,
    )


def sample_pairs(network: Network, order: int) -> np.ndarray:
    """Keep all pairs or, if they are too many, some partners of every node."""
    pairs, n = network.pairs, len(network.names)
    most = min(_MOST_MODELS, _ROOT_BUDGET // (network.model_size * order) ** 3)
    if network.given_nodes.all() or pairs.sum() <= 2 * most:
        return pairs
    draws = np.where(pairs, np.random.default_rng(0).random((n, n)), np.inf)
    limit = np.sort(draws, axis=1)[:, [max(most // n, 1) - 1]]
    kept = pairs & (draws <= limit)
    return kept | kept.T


def _residual_lags(recording: Recording, order: int, m: int) -> int:
    """Choose how many lags of the residuals to test, leaving half of them in use."""
    lags = np.arange(max(order + _EXTRA_LAGS, _FEWEST_LAGS) + 1)
    counts = recording.count_windows(order + lags)
    short = np.diff(recording.segments).max() < 4 * lags
    allowed = (2 * counts >= counts[0]) & ((order + lags + 1) * m <= _WIDEST_GRAM)
    return int(lags.max(initial=0, where=allowed & ~short))


def _explained(fit: Fit, gram: np.ndarray) -> np.ndarray:
    """Sum each residual's squared correlations with all whitened past residuals.

    ``gram`` holds windows that are longer than the fit's by the lags to test.
    """
    *batch, width, m, _, _ = gram.shape
    size, filters = fit.filters.shape[-1], fit.filters
    with_window = filters @ gram.reshape(*batch, width * m, -1)[..., -size:, :]
    *past, present = (
        with_window[..., start : start + size] @ filters.mT
        for start in range(0, width * m - size + 1, m)
    )
    white = whitener(present).mT
    total = sum(np.square(products @ white).sum(axis=-1) for products in past)
    return total / np.diagonal(present, axis1=-2, axis2=-1)


def _examine(own: Moments, longer: Moments | None, models: Models) -> np.ndarray:
    """Return the four arrays of :class:`Equations` for a batch, shape (4, n)."""
    fit = Fit(total_gram(own, models))
    found = np.full((4, *models.channels.shape), np.nan)
    found[0], found[1] = models.channels, spectral_radius(fit.coefs)[..., None]
    if longer is not None:
        n, lags = longer.n_windows, longer.order - fit.order
        share = _explained(fit, total_gram(longer, models))
        # Fitting absorbs a degree of freedom a weight, as far as the samples are the
        # same. That holds only well past the order; short of it, count them all.
        absorbed = fit.order * n / own.n_windows
        dof = fit.m * (lags - absorbed * (lags >= fit.order + _EXTRA_LAGS // 2))
        found[2], found[3] = (
            (share - dof / n).clip(0, 1),
            special.chdtrc(dof, n * share),
        )
    return found.reshape(4, -1)


def examine_models(
    recording: Recording, network: Network, order: int | np.ndarray
) -> Equations:
    """Fit the network's models, at one order or each at its own, and examine them."""
    pairs = sample_pairs(network, max(1, int(np.max(order))))
    found, n_models, m = [np.zeros((4, 0))], 0, network.model_size
    highest, orders = max(1, int(np.max(order))), order * pairs
    check_amount(recording, recording.spans(highest), highest, m)
    most = highest + _residual_lags(recording, highest, m)
    wide = lagged_moments(recording, network, most) if most > highest else None
    usable = None
    for some, own in each_order(
        recording, network, orders, highest, [recording.spans(highest)]
    ):
        usable = usable or Usable.of(network, own, recording.silent_channels())
        size = ((most + 1) * m) ** 2
        batches = usable.batches(some, max(1, WORKSPACE // size))
        count = sum(models.nodes[..., 0].size for models in batches)
        work = partial(_examine, own, wide)
        found += map_tasks(work, batches, count * size, "Examining models")
        n_models += count
    variable, radius, predictable, p_white = np.concatenate(found, axis=1)
    sampled = bool((pairs != network.pairs).any())
    return Equations(
        variable.astype(int), radius, predictable, p_white, n_models, sampled
    )
