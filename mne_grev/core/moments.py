"""The least-squares sums of all channels, block by block.

The Gram matrix of the windows is never stored. Its first row is the lagged products.
Every other entry is its upper-left neighbour, plus a product of the samples that follow
each span, minus one of those that begin it. So products and edge samples suffice.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from .models import Models, distinct

# White noise at -110 dB of each channel's power keeps filtered data factorisable.
NOISE_FLOOR = 1e-11
# With more edges in a block, one product for all channels beats one for each pair.
_MANY_EDGES = 24
# Up to this many models, finding the nodes that recur costs more than it saves.
_FEW_MODELS = 16


@dataclass(frozen=True)
class Moments:
    """Sums over the windows of each block.

    Attributes
    ----------
    products : ndarray, shape (n_pairs, n_blocks, order + 1)
        Sums of ``x[i, t] * x[j, t + lag]``.
    lookup : ndarray, shape (n_channels, n_channels)
        The row of ``products`` for each pair ``(i, j)``.
    edges : ndarray, shape (n_channels, n_blocks, order + 1, n_edges)
        The vectors whose products step the Gram matrix along its diagonals. For a
        start or stop of a span they are a zero and the next ``order`` samples.
    signs : ndarray, shape (n_blocks, n_edges)
        The weights of those products: -1 for a start and 1 for a stop.
    counts : ndarray, shape (n_blocks,)
        The number of windows.
    spans : ndarray, shape (n_spans, 2)
        Where they start.
    mean : ndarray, shape (n_channels, order + 1) | None
        The mean window, if the sums are taken about it, which fits an intercept.
    n_means : int
        How many means were estimated, for the degrees of freedom.
    floor : ndarray | float
        The variance of white noise that is added to each channel.
    pooled : Moments | None
        The same sums as one block, if there are several.
    """

    products: np.ndarray
    lookup: np.ndarray
    edges: np.ndarray
    signs: np.ndarray
    counts: np.ndarray
    spans: np.ndarray
    mean: np.ndarray | None = None
    n_means: int = 0
    floor: np.ndarray | float = 0.0
    pooled: Moments | None = None

    @classmethod
    def from_autocovariance(cls, autocovariance: np.ndarray) -> Moments:
        """Describe a process by ``autocovariance[lag, i, j] = E x_i(t) x_j(t+lag)``."""
        width, n, _ = autocovariance.shape
        return cls(
            products=autocovariance.reshape(width, 1, n * n).T.copy(),
            lookup=np.arange(n * n).reshape(n, n),
            edges=np.zeros((n, 1, width, 1)),
            signs=np.zeros((1, 1)),
            counts=np.ones(1),
            spans=np.array([[0, 1]]),
        )

    @property
    def order(self) -> int:
        """The number of lags."""
        return self.products.shape[-1] - 1

    @cached_property
    def n_windows(self) -> int:
        """The number of windows in all blocks."""
        return int(self.counts.sum())

    @cached_property
    def shares(self) -> np.ndarray:
        """Each block's share of the windows."""
        return self.counts / self.n_windows

    def dof(self, m: int) -> int:
        """Return the residual degrees of freedom of a model of ``m`` variables.

        The moments of a known process count as a single window, and give 1.
        """
        return max(1, self.n_windows - self.n_means - self.order * m)

    @property
    def total(self) -> Moments:
        """The sums of all blocks together."""
        return self.pooled or self

    @cached_property
    def power(self) -> np.ndarray:
        """Each channel's sum of squares, the same forward and backward in time."""
        total = self.total
        # Both corners have the edges' first entries, and the last one has the rest.
        terms = np.square(total.edges[:, 0]) @ total.signs[0]
        first = total.products[total.lookup.diagonal(), 0, 0] + terms[:, 0]
        return first + terms[:, 1:].sum(axis=1) / 2

    def covariance(self) -> np.ndarray:
        """Return the products at lag 0, with 0 for the pairs that were not kept."""
        at_zero = np.append(self.total.products[:, 0, 0], 0)
        return at_zero[self.lookup] / self.n_windows

    def gram(
        self, rows: np.ndarray, columns: np.ndarray, blocks: slice = slice(None)
    ) -> np.ndarray:
        """Build the Gram matrices between two sets of channels.

        Parameters
        ----------
        rows, columns : ndarray of int, shapes (..., a) and (..., b)
            The channels. The leading axes broadcast.
        blocks : slice
            The blocks to build.

        Returns
        -------
        ndarray, shape (..., order + 1, a, n_blocks, order + 1, b)
            Sums of products over the windows, without the noise floor.
        """
        width, a, b = self.order + 1, rows.shape[-1], columns.shape[-1]
        i, j = rows[..., :, None], columns[..., None, :]
        first_row = self.products[self.lookup[i, j], blocks]
        first_column = self.products[self.lookup[j, i], blocks]
        *batch, _, _, n_blocks, _ = first_row.shape

        out = self._steps(rows, columns, blocks, tuple(batch))
        out = out.reshape(*batch, width, a, n_blocks, width, b)
        # Both are (..., a, b, n_blocks, lag), and the lag becomes a time in the window.
        out[..., 0, :, :, :, :] += np.einsum("...abkl->...aklb", first_row)
        first_column = np.einsum("...abkl->...lakb", first_column) + out[..., 0, :]
        # Long runs are fastest: add whole rows, then put right their first column.
        runs = out.reshape(*batch, width, -1)
        for time in range(1, width):
            runs[..., time, b:] += runs[..., time - 1, :-b]
            out[..., time, :, :, 0, :] = first_column[..., time, :, :, :]
        return out

    def _steps(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        blocks: slice,
        batch: tuple[int, ...],
    ) -> np.ndarray:
        """Sum the edges' products, (..., rows of a window, K, columns of a window)."""
        signs = self.signs[blocks, None]
        n_blocks, width = len(signs), self.order + 1
        shape = width * rows.shape[-1], n_blocks, width * columns.shape[-1]
        if signs.shape[-1] > _MANY_EDGES:
            # One large product beats many thin ones, even if some of it is not needed.
            (left, i), (right, j) = distinct(rows), distinct(columns)
            if len(left) * len(right) <= 3 * math.prod(batch):
                signed = self._edge_matrix(right, blocks) * signs
                both = self._edge_matrix(left, blocks) @ signed.mT
                both = both.reshape(n_blocks, len(left), shape[0], len(right), shape[2])
                return both.transpose(1, 3, 2, 0, 4).copy()[i, j]
        out = np.empty((*batch, *shape))
        signed = self._edge_matrix(columns[..., None, :], blocks) * signs
        left = self._edge_matrix(rows[..., None, :], blocks)
        np.matmul(left, signed.mT, out=out.swapaxes(-2, -3))
        return out

    def _edge_matrix(self, channels: np.ndarray, blocks: slice) -> np.ndarray:
        """Stack the edges of sets (..., n_sets, size) as (..., K, rows, n_edges)."""
        edges = np.einsum("...sikte->...kstie", self.edges[channels, blocks])
        return edges.reshape(*edges.shape[:-4], -1, edges.shape[-1])


def _part_grams(
    moments: Moments, models: Models, blocks: slice
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield the Gram matrices within each part, with the floor, then between parts."""
    parts = list(zip(models.parts, models.slots, strict=True))
    added = NOISE_FLOOR * moments.power + moments.floor * moments.n_windows
    for channels, slot in parts:
        sets, repeats = channels, None
        if channels.ndim == 2 and len(channels) > _FEW_MODELS:
            # In a list of pairs each node recurs, and its matrix is built only once.
            sets, repeats = distinct(channels)
        gram = moments.gram(sets, sets, blocks)
        floor = added[sets][..., None, :, None]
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
