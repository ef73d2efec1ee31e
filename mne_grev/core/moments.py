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
# The elements of Gram matrices that are built at a time: 1 MB, which stay in the cache.
_AT_ONCE = 2**17


@dataclass(frozen=True)
class Moments:
    """Sums over the windows of each block.

    Attributes
    ----------
    products : ndarray, shape (n_pairs, n_blocks, order + 1)
        Sums of ``x[i, t] * x[j, t + lag]``.
    lookup : ndarray, shape (n_channels, n_channels)
        The row of ``products`` for each pair ``(i, j)``.
    edges : ndarray, shape (n_channels, n_blocks, n_edges, order + 1)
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
    pooled: Moments | None = None

    @classmethod
    def from_autocovariance(cls, autocovariance: np.ndarray) -> Moments:
        """Describe a process by ``autocovariance[lag, i, j] = E x_i(t) x_j(t+lag)``."""
        width, n, _ = autocovariance.shape
        return cls(
            products=autocovariance.reshape(width, 1, n * n).T.copy(),
            lookup=np.arange(n * n).reshape(n, n),
            edges=np.zeros((n, 1, 1, width)),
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
        terms = total.signs[0] @ np.square(total.edges[:, 0])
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
        n_blocks, n_edges = self.signs[blocks].shape
        width, edges, signed = self.order + 1, self.edges, self._signed_edges
        shape = width * rows.shape[-1], n_blocks, width * columns.shape[-1]
        if n_edges > _MANY_EDGES:
            # One large product beats many thin ones, even if some of it is not needed.
            (left, i), (right, j) = distinct(rows), distinct(columns)
            if len(left) * len(right) <= 3 * math.prod(batch):
                both = _stack(edges[left, blocks]).mT @ _stack(signed[right, blocks])
                both = both.reshape(n_blocks, len(left), shape[0], len(right), shape[2])
                return both.transpose(1, 3, 2, 0, 4).copy()[i, j]
        out = np.empty((*batch, *shape))
        np.matmul(
            _stack(edges[rows[..., None, :], blocks]).mT,
            _stack(signed[columns[..., None, :], blocks]),
            out=out.swapaxes(-2, -3),
        )
        return out

    @cached_property
    def _signed_edges(self) -> np.ndarray:
        return self.edges * self.signs[..., None].repeat(self.order + 1, axis=-1)


def _stack(edges: np.ndarray) -> np.ndarray:
    """Lay out the edges of sets, (..., sets, size, K, E, width), as (..., K, E, n)."""
    edges = np.einsum("...siket->...kesti", edges)
    return edges.reshape(*edges.shape[:-3], -1)


def total_gram(moments: Moments, models: Models) -> np.ndarray:
    """Return the Gram matrices of all windows, shape (..., width, m, width, m)."""
    width, m = moments.order + 1, models.channels.shape[-1]
    gram = np.empty((*models.batch, width, m, width, m))
    for first, second, part in BlockGrams(moments.total, models).of(slice(None)):
        u, v = models.slots[first], models.slots[second]
        gram[..., :, u, :, v] = part = part[..., 0, :, :]
        if u != v:
            gram[..., :, v, :, u] = part.swapaxes(-1, -3).swapaxes(-2, -4)
    return gram


class BlockGrams:
    """The terms that some blocks add to :func:`total_gram`.

    They are built part by part: what many models share only once, and the rest for a
    few models at a time, while it is used.
    """

    def __init__(
        self, moments: Moments, models: Models, blocks: slice = slice(None)
    ) -> None:
        self.shares, self._slots = moments.shares[blocks], models.slots
        self._moments, self._parts, self._blocks = moments, models.parts, blocks
        self._width = moments.order + 1
        self._shared: dict[tuple[int, int], np.ndarray] = {}
        # In a list of pairs each node recurs, on either side.
        self._recurring: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        if len(models.batch) == 1 and models.batch[0] > _FEW_MODELS:
            listed = [i for i, part in enumerate(self._parts) if len(part) > 1]
            for size in {self._parts[i].shape[-1] for i in listed}:
                alike = [i for i in listed if self._parts[i].shape[-1] == size]
                nodes, places = distinct(np.array([self._parts[i] for i in alike]))
                grams = self._within(nodes)
                self._recurring |= {i: (grams, places[n]) for n, i in enumerate(alike)}

    def of(self, some: slice) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yield two parts' numbers and their Gram matrices, first within each part.

        ``some`` selects models along the first axis of the batch.
        """
        numbers = range(len(self._parts))
        for pair in [*zip(numbers, numbers, strict=True), *combinations(numbers, 2)]:
            gram = (
                self._shared[pair] if pair in self._shared else self._build(*pair, some)
            )
            if all(len(self._parts[i]) == 1 for i in pair):
                self._shared[pair] = gram
            yield *pair, gram

    def _build(self, first: int, second: int, some: slice) -> np.ndarray:
        rows, columns = (
            part if len(part) == 1 else part[some]
            for part in (self._parts[first], self._parts[second])
        )
        if first != second:
            return self._moments.gram(rows, columns, self._blocks)
        if first not in self._recurring:
            return self._within(rows)
        grams, places = self._recurring[first]
        return grams[places[some]]

    def _within(self, nodes: np.ndarray) -> np.ndarray:
        """Return the Gram matrices of nodes with themselves, with the noise floor."""
        moments = self._moments
        gram = moments.gram(nodes, nodes, self._blocks)
        floor = NOISE_FLOOR * moments.power[nodes][..., None, :, None]
        np.einsum("...likli->...lik", gram)[:] += floor * self.shares
        return gram

    def arrange(self, filters: np.ndarray, reverse: bool) -> np.ndarray:
        """Put a fit's filters, (..., width * m), part by part and forward in time."""
        places = np.arange(filters.shape[-1]).reshape(self._width, -1)
        places = places[::-1] if reverse else places
        parts = [places[:, slot].ravel() for slot in self._slots]
        return filters.take(np.concatenate(parts), axis=-1)

    def apply(self, filters: np.ndarray) -> np.ndarray:
        """Multiply arranged filters, (..., r, size), by each block's Gram matrix.

        The answer, (..., r, n_blocks, size), is each block's cross-product of the
        filtered signal with the windows.
        """
        *lead, size = filters.shape
        n_blocks, width = len(self.shares), self._width
        if len(self._parts) == 1:
            ((_, _, gram),) = self.of(slice(None))
            return (filters @ gram.reshape(*lead[:-1], size, -1)).reshape(
                *lead, -1, size
            )
        runs = [slice(width * slot.start, width * slot.stop) for slot in self._slots]
        out = np.empty((*lead, n_blocks, size))
        each = n_blocks * math.prod(lead[1:-1]) * runs[0].stop ** 2
        step = max(1, _AT_ONCE // each)
        for some in (slice(i, i + step) for i in range(0, lead[0], step)):
            parts, sums = [filters[some, ..., run] for run in runs], []
            for first, second, gram in self.of(some):
                left, right = parts[first], parts[second]
                term = left @ gram.reshape(*gram.shape[:-5], left.shape[-1], -1)
                term = term.reshape(*left.shape[:-1], n_blocks, -1)
                if first == second:
                    sums.append(term)
                    continue
                sums[second] += term
                term = right @ gram.reshape(*gram.shape[:-5], -1, right.shape[-1]).mT
                sums[first] += term.reshape(*left.shape, n_blocks).mT
            np.concatenate(sums, axis=-1, out=out[some])
        return out
