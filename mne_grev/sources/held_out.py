"""The sums of a group's signals, from filters that have not seen those samples.

The search picks the patterns with the largest lagged part, noise included. Measures on
the same samples would be too large, so each block gets filters fitted to other blocks.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.moments import accumulate
from ..core.products import ChannelPairs
from .groups import Group, refit
from .spectra import Components, CrossSpectra

# More folds would add little to the data that each fit sees.
_FOLDS = 5


@dataclass(frozen=True)
class HeldOut:
    """What a group's signals do in the blocks that their filters were not fitted to.

    Attributes
    ----------
    grams : ndarray, shape (n_blocks, order + 1, k, order + 1, k)
        Each block's Gram matrix of the signals' windows.
    n_windows : int
        The number of windows in all blocks.
    """

    grams: np.ndarray
    n_windows: int


def _grams(
    signals: np.ndarray,
    blocks: list[np.ndarray],
    order: int,
    floor: float,
) -> np.ndarray:
    """Return the blocks' Gram matrices, (n_blocks, order + 1, k, order + 1, k)."""
    k = len(signals)
    moments = accumulate(
        lambda a, b: signals[:, a:b],
        blocks,
        order,
        ChannelPairs.star(k),
        intercept=True,
    )
    grams = np.moveaxis(moments.gram(np.arange(k), np.arange(k)), 2, 0)
    # Noise with the signals' own covariance does not depend on their basis.
    np.einsum("blilj->blij", grams)[:] *= 1 + floor
    return grams


def hold_out(
    groups: list[Group],
    twins: list[np.ndarray],
    components: Components,
    spectra: CrossSpectra,
    order: int,
    floor: float,
) -> list[HeldOut]:
    """Refit the groups without each fifth of the blocks, and apply them to it.

    The filters ``twins`` add a last signal to each, and owe nothing to ``Im S(f)``.
    """
    blocks = components.frames.blocks(order)
    grams: list[list[np.ndarray]] = [[] for _ in groups]
    for fold in range(_FOLDS):
        unseen = spectra.lagged[fold::_FOLDS].sum(axis=0)
        # The sum of fewer blocks is scaled back to standard errors.
        seen = (spectra.lagged.sum(axis=0) - unseen) / np.sqrt(1 - 1 / _FOLDS)
        for number, group in enumerate(refit(groups, spectra, seen)[0]):
            # Of all bases of the new span, take the one closest to the group's own.
            basis = group.basis @ group.filters(spectra).T @ groups[number].basis
            filters = np.c_[replace(group, basis=basis).filters(spectra), twins[number]]
            signals = filters.T @ components.signals
            grams[number].append(_grams(signals, blocks[fold::_FOLDS], order, floor))
    n_windows = sum(int(np.diff(spans).sum()) for spans in blocks)
    return [HeldOut(np.concatenate(own), n_windows) for own in grams]
