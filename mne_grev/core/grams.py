"""The Gram matrices of a batch of models, in total and block by block."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from .models import Models, distinct
from .moments import Moments

# Up to this many models, finding the nodes that recur costs more than it saves.
_FEW_MODELS = 16


def _part_grams(
    moments: Moments, models: Models, blocks: slice
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield the Gram matrices within each part, with the floor, then between parts."""
    parts = list(zip(models.parts, models.slots, strict=True))
    for channels, slot in parts:
        sets, repeats = channels, None
        if channels.ndim == 2 and len(channels) > _FEW_MODELS:
            # In a list of pairs each node recurs, and its matrix is built only once.
            sets, repeats = distinct(channels)
        gram = moments.gram(sets, sets, blocks)
        floor = moments.floor * moments.power[sets][..., None, :, None]
        np.einsum("...likli->...lik", gram)[:] += floor * moments.shares[blocks]
        yield slot, slot, gram if repeats is None else gram[repeats]
    for (rows, u), (columns, v) in combinations(parts, 2):
        yield u, v, moments.gram(rows, columns, blocks)


def total_gram(moments: Moments, models: Models) -> np.ndarray:
    """Return the Gram matrices of all windows, shape (..., width, m, width, m)."""
    width, m = moments.order + 1, models.channels.shape[-1]
    gram = np.empty((*models.batch, width, m, width, m))
    for u, v, part in _part_grams(moments.total, models, slice(None)):
        gram[..., :, u, :, v] = part = part[..., 0, :, :]
        if u != v:
            gram[..., :, v, :, u] = part.swapaxes(-1, -3).swapaxes(-2, -4)
    return gram


class BlockGrams:
    """The terms that some blocks add to :func:`total_gram`.

    They act on windows that are laid out part after part; see :meth:`arrangement`.
    """

    def __init__(self, moments: Moments, models: Models, blocks: slice) -> None:
        self._n_blocks, self._width = len(moments.counts[blocks]), moments.order + 1
        self.shares, self._slots = moments.shares[blocks], models.slots
        self._grams = list(_part_grams(moments, models, blocks))

    def arrangement(self, reverse: bool) -> np.ndarray:
        """Return the index that brings a fit's vectors into the layout used here."""
        places = np.arange(self._width * self._slots[-1].stop).reshape(self._width, -1)
        places = places[::-1] if reverse else places
        return np.concatenate([places[:, slot].ravel() for slot in self._slots])

    def apply(self, filters: np.ndarray) -> np.ndarray:
        """Multiply filters (..., r, size) by each block's Gram matrix.

        The answer, shape (..., r, n_blocks, size), is each block's cross-product of
        the filtered signal with the windows.
        """
        *lead, size = filters.shape
        shape = *lead, self._n_blocks, -1
        terms: dict[int, list[np.ndarray]] = {slot.start: [] for slot in self._slots}
        for u, v, gram in self._grams:
            left, right = filters[..., self._span(u)], filters[..., self._span(v)]
            term = left @ gram.reshape(*gram.shape[:-5], left.shape[-1], -1)
            terms[v.start].append(term.reshape(shape))
            if u != v:
                term = gram.reshape(*gram.shape[:-5], -1, right.shape[-1]) @ right.mT
                term = term.reshape(*lead[:-1], -1, self._n_blocks, lead[-1])
                terms[u.start].append(term.swapaxes(-1, -3))
        if len(terms) == 1:
            return terms[0][0]
        out = np.empty((*lead, self._n_blocks, size))
        for slot in self._slots:
            first, second, *others = terms[slot.start]
            part = np.add(first, second, out=out[..., self._span(slot)])
            for other in others:
                part += other
        return out

    def _span(self, slot: slice) -> slice:
        return slice(self._width * slot.start, self._width * slot.stop)
