"""Lagged cross-products of many channels, in a few large matrix products.

The direct way takes ``order + 1`` multiplications per sample and channel pair. Here the
signals are cut into short frames and Fourier transformed, which takes two or three at
any order. The transforms are matrix products too, and are skipped where the lags and
pairs are too few to repay them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .linalg import WORKSPACE

# Up to this many multiplications per sample and channel, the direct way is faster.
_DIRECT = 215


@dataclass(frozen=True)
class ChannelPairs:
    """The ordered channel pairs whose products are kept.

    Each tile ``(rows, columns)``, of shapes ``(batch, a)`` and ``(batch, b)``, stands
    for all pairs of a row and a column within each batch item.
    """

    n_channels: int
    tiles: tuple[tuple[np.ndarray, np.ndarray], ...]

    @classmethod
    def groups(cls, channels: np.ndarray) -> ChannelPairs:
        """Pair the channels within each row of ``channels``."""
        return cls(channels.size, ((channels, channels),))

    @classmethod
    def star(cls, n_channels: int, hubs: np.ndarray | None = None) -> ChannelPairs:
        """Pair the hubs, by default all, with every channel, and each with itself."""
        every = np.arange(n_channels)[None]
        if hubs is None or 2 * len(hubs) >= n_channels:
            return cls.groups(every)
        tiles = (hubs[None], every), (every, hubs[None]), (every.T, every.T)
        return cls(n_channels, tiles)

    @cached_property
    def size(self) -> int:
        """The number of pairs."""
        return sum(rows.size * columns.shape[1] for rows, columns in self.tiles)

    def lookup(self) -> np.ndarray:
        """Return each pair's place among the products, or -1."""
        places = np.full((self.n_channels,) * 2, -1, np.int32)
        start = 0
        for rows, columns in self.tiles:
            stop = start + rows.size * columns.shape[1]
            numbers = np.arange(start, stop).reshape(*rows.shape, -1)
            places[rows[:, :, None], columns[:, None, :]] = numbers
            start = stop
        return places


@lru_cache(maxsize=256)
def _frame_length(order: int, n_times: int, partners: int) -> int:
    """Choose the frame that needs the fewest multiplications for a channel."""
    lengths = np.arange(order // 8 * 8 + 8, 4 * order + 48, 8)
    hops = lengths - order
    each_frame = hops + lengths + 1.5 * partners + 24
    cost = lengths * (np.ceil(n_times / hops) * each_frame + partners * (order + 16))
    return int(lengths[cost.argmin()])


@lru_cache(maxsize=32)
def _transforms(order: int, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the matrices into and out of the frequency domain.

    Frequencies lie half-way between the usual bins, so that all are complex, and each
    complex product is made of three real ones.
    """
    steps = np.outer(np.arange(1, length, 2), np.arange(length)) % (2 * length)
    cos, sin = np.cos(np.pi / length * steps), np.sin(np.pi / length * steps)
    early = np.vstack([cos, sin, cos + sin])[:, : length - order]
    late = np.vstack([cos, sin, cos - sin])
    back = np.vstack([cos + sin, cos - sin, -sin])[:, : order + 1] * (2 / length)
    return early.copy(), late, back


def _frames(x: np.ndarray, length: int, hop: int, count: int) -> np.ndarray:
    """View signals as (n_channels, count, length)."""
    row, step = x.strides
    return as_strided(x, (len(x), count, length), (row, hop * step, step))


def _spectra(
    x: np.ndarray, used: np.ndarray, order: int, partners: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the two factors, (n_terms, n_channels, n_frames), and the way back."""
    length = _frame_length(order, len(used), partners)
    to_early, to_late, back = _transforms(order, length)
    hop = length - order
    n_frames = math.ceil(len(used) / hop)
    padded = np.empty((len(x), n_frames * hop + order))
    padded[:, : x.shape[1]] = x
    padded[:, x.shape[1] :] = 0
    weights = np.zeros(n_frames * hop)
    weights[: len(used)] = used
    early = to_early @ (padded[:, : len(weights)] * weights).reshape(-1, hop).T
    late = to_late @ _frames(padded, length, hop, n_frames).copy().reshape(-1, length).T
    return early.reshape(-1, len(x), n_frames), late.reshape(-1, len(x), n_frames), back


def _take(spectra: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """Index the channel axis, without a copy when all are taken in order."""
    n_terms, n_channels, n_frames = spectra.shape
    if (
        channels.size == n_channels
        and (channels.ravel() == np.arange(n_channels)).all()
    ):
        return spectra.reshape(n_terms, *channels.shape, n_frames)
    return spectra[:, channels]


def lagged_products(
    x: np.ndarray,
    used: np.ndarray,
    order: int,
    pairs: ChannelPairs,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Sum ``x[i, t] * x[j, t + lag]`` over the times ``t`` that are used.

    Parameters
    ----------
    x : ndarray, shape (n_channels, n_times + order)
        The signals.
    used : ndarray, shape (n_times,)
        1 where a window starts and 0 elsewhere.
    order : int
        The largest lag.
    pairs : ChannelPairs
        The pairs ``(i, j)``.
    out : ndarray | None
        What to add the sums to.

    Returns
    -------
    ndarray, shape (pairs.size, order + 1)
        The sums.
    """
    partners, back = pairs.size // len(x), None
    if (order + 1) * (partners + 5) <= _DIRECT:
        early = (x[:, : len(used)] * used)[None]
        late = _frames(x, len(used), 1, order + 1).swapaxes(0, 1)
    else:
        early, late, back = _spectra(x, used, order, partners)
    out, done = np.zeros((pairs.size, order + 1)) if out is None else out, 0
    for rows, columns in pairs.tiles:
        left, right = _take(early, rows), _take(late, columns).mT
        # The pairs of a single large tile are taken in strips.
        step = (
            max(1, WORKSPACE // (len(late) * columns.size))
            if len(rows) == 1
            else rows.shape[1]
        )
        for first in range(0, rows.shape[1], step):
            terms = (left[:, :, first : first + step] @ right).reshape(len(late), -1).T
            out[done : done + len(terms)] += terms if back is None else terms @ back
            done += len(terms)
    return out
