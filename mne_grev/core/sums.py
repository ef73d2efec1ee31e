"""One pass over the data, which gives the moments of all orders up to its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .blocks import Chunk, Reader, chunks, count_windows
from .linalg import WORKSPACE
from .moments import Moments
from .products import ChannelPairs, lagged_products
from .workers import map_tasks

# The samples multiplied at once: enough for large products, and within the cache.
_CHUNK = 6144


@dataclass(frozen=True)
class Sums:
    """What the pass collects.

    Attributes
    ----------
    plain : Moments
        The moments of each block, about zero.
    firsts : ndarray, shape (n_channels, n_blocks, 1)
        The sums of the windows' first samples.
    real : ndarray of bool, shape (n_blocks, n_edges)
        The edges that begin or end a span, and not just a block.
    """

    plain: Moments
    firsts: np.ndarray
    real: np.ndarray

    @classmethod
    def of(
        cls, read: Reader, blocks: list[np.ndarray], order: int, pairs: ChannelPairs
    ) -> Sums:
        """Read the data; see :func:`accumulate`."""
        n, width = pairs.n_channels, order + 1
        products = np.zeros((len(blocks), pairs.size, width))
        firsts = np.zeros((n, len(blocks), 1))
        signs = np.zeros((len(blocks), 2 * max(map(len, blocks))))
        edges = np.zeros((n, len(blocks), signs.shape[1], width))
        lags = np.arange(order)

        def add(chunk: Chunk, out: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
            x, used = read(chunk.start, chunk.stop + order), chunk.used()
            limits = blocks[chunk.block].ravel()
            first = limits.searchsorted(chunk.start)
            last = limits.searchsorted(chunk.stop, side="right")
            where = limits[first:last, None] - chunk.start + lags
            edges[:, chunk.block, first:last, 1:] = x.take(where, axis=1)
            return lagged_products(x, used, order, pairs, out), x[:, : len(used)] @ used

        def add_block(block: int) -> np.ndarray:
            own = (chunk for chunk in tasks if chunk.block == block)
            return np.sum([add(chunk, products[block])[1] for chunk in own], axis=0)

        tasks = list(chunks(blocks, max(_CHUNK, 2**16 // n)))
        counts = np.array([count_windows(spans) for spans in blocks])
        size = n * counts.sum()
        if len(blocks) > 1:  # a thread takes a whole block, and adds in place
            sums = map_tasks(add_block, range(len(blocks)), size, "Reading")
            firsts[..., 0] = np.transpose(list(sums))
        else:
            for some in map_tasks(partial(add, out=None), tasks, size, "Reading"):
                products[0] += some[0]
                firsts[:, 0, 0] += some[1]
        for block, spans in enumerate(blocks):
            signs[block, 0 : spans.size : 2], signs[block, 1 : spans.size : 2] = -1, 1
        limits = np.concatenate(blocks).ravel()
        # Where a block ends within a span, its stop cancels the next block's start.
        joins = np.flatnonzero(limits[1:] == limits[:-1])
        kept = np.ones(len(limits), bool)
        kept[joins] = kept[joins + 1] = False
        real = signs != 0
        real[signs != 0] = kept
        spans = limits[kept].reshape(-1, 2)
        plain = Moments(
            products.swapaxes(0, 1), pairs.lookup(), edges, signs, counts, spans
        )
        return cls(plain, firsts, real)

    def lowered(self, order: int, needed: np.ndarray, extend: bool = True) -> Sums:
        """Return the sums of a lower order, for the ``needed`` pairs of channels.

        Shorter windows reach further into the end of a segment. The edge at a span's
        stop holds just those samples, so with ``extend`` the answer is exactly what a
        pass at that order gives.
        """
        old, gained = self.plain, self.plain.order - order
        if not gained:
            return self
        first, second = np.nonzero(needed)
        lookup = np.full_like(old.lookup, -1)
        lookup[first, second] = np.arange(len(first))
        products = old.products[old.lookup[first, second], :, : order + 1]
        edges = old.edges[..., : order + 1].copy()
        new = replace(old, products=products, lookup=lookup, edges=edges)
        if not extend:
            return replace(self, plain=new)

        stops = self.real & (old.signs > 0)
        block, edge = np.nonzero(stops)
        tails = old.edges[:, block, edge, 1:]
        edges[:, block, edge, 1:] = tails[..., gained:]
        ending, starts = np.unique(block, return_index=True)
        later = np.lib.stride_tricks.sliding_window_view(tails, gained, axis=-1)
        step = max(1, WORKSPACE // later[0].size)
        for some in (slice(i, i + step) for i in range(0, len(first), step)):
            added = np.einsum(
                "pes,pels->pel", later[first[some], :, 0], later[second[some]]
            )
            products[some, ending] += np.add.reduceat(added, starts, axis=1)
        firsts = self.firsts.copy()
        firsts[:, ending, 0] += np.add.reduceat(later[:, :, 0].sum(-1), starts, axis=1)
        counts = old.counts + gained * stops.sum(axis=1)
        new = replace(new, counts=counts, spans=old.spans + np.array([0, gained]))
        return Sums(new, firsts, self.real)

    def moments(
        self, intercept: bool = False, n_means: int = 0, floor: np.ndarray | float = 0.0
    ) -> Moments:
        """Centre the sums, and add up the blocks; see :func:`accumulate`."""
        moments, sums, mean = self.plain, self.firsts, None
        if np.any(floor):  # white noise adds to the products at lag 0 alone
            kept, products = moments.lookup >= 0, moments.products.copy()
            added = np.outer(np.asarray(floor)[kept], moments.counts)
            products[moments.lookup[kept], :, 0] += added
            moments = replace(moments, products=products)
        if intercept:
            steps = np.einsum("nket,ke->nkt", moments.edges, moments.signs)
            sums = sums + steps.cumsum(axis=-1)
            mean = sums.sum(axis=1) / moments.n_windows
        moments = replace(moments, mean=mean, n_means=n_means)
        if len(moments.counts) > 1:
            pooled = _centre(_pool(moments, self.real), sums.sum(axis=1, keepdims=True))
            moments = replace(moments, pooled=pooled)
        return _centre(moments, sums)


def accumulate(
    read: Reader,
    blocks: list[np.ndarray],
    order: int,
    pairs: ChannelPairs,
    *,
    intercept: bool = False,
    n_means: int = 0,
    floor: np.ndarray | float = 0.0,
) -> Moments:
    """Sum the moments in one pass over the data.

    Parameters
    ----------
    read : callable
        ``read(start, stop)`` returns those samples of all channels.
    blocks : list of ndarray, shape (n_spans, 2)
        The spans of each block.
    order : int
        The number of lags.
    pairs : ChannelPairs
        The channel pairs to keep.
    intercept : bool
        Whether the models will have an intercept.
    n_means : int
        How many means were removed from the data, or will be by the intercept.
    floor : ndarray, shape (n_channels, n_channels) | 0
        The covariance of white noise to add to the channels.

    Returns
    -------
    Moments
        The sums.
    """
    return Sums.of(read, blocks, order, pairs).moments(intercept, n_means, floor)


def _pool(moments: Moments, real: np.ndarray) -> Moments:
    """Add up the blocks, keeping the edges that are ``real``."""
    block, edge = np.nonzero(real)
    return replace(
        moments,
        products=np.ones((1, len(moments.counts))) @ moments.products,
        edges=moments.edges[:, block, edge][:, None].copy(),
        signs=moments.signs[None, block, edge],
        counts=moments.counts.sum(keepdims=True),
    )


def _centre(moments: Moments, sums: np.ndarray) -> Moments:
    """Take the sums about the mean window, given each block's sum of windows.

    That subtracts the square of a block's own mean, and adds that of its distance from
    the common one. Each square is a pair of edges: the vector, and the vector delayed.
    """
    if moments.mean is None:
        return moments
    own = sums / moments.counts[:, None]
    vectors = np.stack([own, own - moments.mean[:, None]], axis=-2)
    delayed = np.roll(vectors, 1)
    delayed[..., 0] = 0
    signs = moments.counts[:, None] * np.array([-1.0, 1, 1, -1])
    return replace(
        moments,
        edges=np.concatenate([moments.edges, vectors, delayed], axis=-2),
        signs=np.concatenate([moments.signs, signs], axis=-1),
    )
