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

    They are kept part by part, so that what many models share is built only once.
    """

    def __init__(self, moments: Moments, models: Models, blocks: slice) -> None:
        self.shares, self._slots = moments.shares[blocks], models.slots
        self._width = moments.order + 1
        self._grams = list(_part_grams(moments, models, blocks))

    def split(self, filters: np.ndarray, reverse: bool) -> list[np.ndarray]:
        """Split a fit's filters (..., width * m) into parts, forward in time."""
        windows = filters.reshape(*filters.shape[:-1], self._width, -1)
        windows = windows[..., ::-1, :] if reverse else windows
        return [
            windows[..., slot].reshape(*filters.shape[:-1], -1) for slot in self._slots
        ]

    def apply(self, filters: list[np.ndarray]) -> list[np.ndarray]:
        """Multiply filters, in parts (..., r, size), by each block's Gram matrix.

        The answer, in parts (..., r, n_blocks, size), is each block's cross-product
        of the filtered signal with the windows.
        """
        number = {slot.start: part for part, slot in enumerate(self._slots)}
        sums: list[np.ndarray] = []
        for u, v, gram in self._grams:
            first, second = number[u.start], number[v.start]
            if u == v:  # these come first, in the layout of what is added to them
                multiply = self._onto_columns if first else self._onto_rows
                sums.append(multiply(filters[first], gram))
            else:
                sums[first] += self._onto_rows(filters[second], gram)
                sums[second] += self._onto_columns(filters[first], gram)
        return sums

    def _onto_columns(self, filters: np.ndarray, gram: np.ndarray) -> np.ndarray:
        term = filters @ gram.reshape(*gram.shape[:-5], filters.shape[-1], -1)
        return term.reshape(*term.shape[:-1], len(self.shares), -1)

    def _onto_rows(self, filters: np.ndarray, gram: np.ndarray) -> np.ndarray:
        term = filters @ gram.reshape(*gram.shape[:-5], -1, filters.shape[-1]).mT
        return term.reshape(*term.shape[:-1], -1, len(self.shares)).mT
