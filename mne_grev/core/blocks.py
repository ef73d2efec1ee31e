"""Which windows enter a fit, and how they are shared among blocks.

A *span* ``(start, stop)`` is a run of consecutive window starts on a time line. Blocks
are the nearly independent parts whose spread gives standard errors.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

# ``read(start, stop)`` returns those samples of all channels.
Reader = Callable[[int, int], np.ndarray]

# More blocks add little precision to a standard error, and fewer leave too little.
MOST_BLOCKS = 40
FEWEST_BLOCKS = 10


def chunk_length(n_channels: int) -> int:
    """Return how many samples to read at once: about 4 MB, which stay in the cache."""
    return min(2**15, max(2048, 2**19 // n_channels))


class Chunk(NamedTuple):
    """A stretch of one block that is read at once, and the spans that touch it."""

    block: int
    start: int
    stop: int
    spans: np.ndarray

    def used(self) -> np.ndarray:
        """Return 1 where a window starts and 0 elsewhere."""
        size = self.stop - self.start
        if len(self.spans) == 1:
            return np.ones(size)
        limits = np.clip(self.spans.ravel() - self.start, 0, size)
        lengths = np.diff(limits, prepend=0, append=size)
        return np.repeat(np.arange(len(lengths)) % 2.0, lengths)


def count_windows(spans: np.ndarray) -> int:
    """Count the windows in spans."""
    return int((spans[:, 1] - spans[:, 0]).sum())


def split_blocks(spans: np.ndarray, order: int) -> list[np.ndarray]:
    """Share spans among blocks of about equal size.

    A cut that falls within half a block of the end of a span moves there, so that
    many epochs are grouped whole and few epochs are split.
    """
    ends = np.concatenate([[0], np.cumsum(spans[:, 1] - spans[:, 0])])
    total = ends[-1]
    n_blocks = max(total // (2 * order + 2), len(spans), FEWEST_BLOCKS)
    n_blocks = min(n_blocks, MOST_BLOCKS, total)
    cuts = np.linspace(0, total, n_blocks + 1)
    nearest = ends[np.searchsorted((ends[1:] + ends[:-1]) / 2, cuts)]
    close = np.abs(nearest - cuts) <= total / n_blocks / 2 + 1e-9
    # Halves are rounded towards the middle, so reversed data get the same blocks.
    rounded = np.rint(cuts + 1e-6 * np.sign(total / 2 - cuts))
    cuts = np.unique(np.where(close, nearest, rounded).astype(int))

    marks = np.union1d(ends, cuts)
    span = np.searchsorted(ends, marks[:-1], side="right") - 1
    pieces = np.c_[marks[:-1], marks[1:]] + (spans[:, 0] - ends[:-1])[span, None]
    return np.split(pieces, np.searchsorted(marks, cuts[1:-1]))


def chunks(blocks: list[np.ndarray], longest: int) -> Iterator[Chunk]:
    """Cut blocks into chunks of ``longest`` samples at most, skipping long gaps."""
    for block, spans in enumerate(blocks):
        start, end = int(spans[0, 0]), int(spans[-1, 1])
        if end - start <= longest:
            yield Chunk(block, start, end, spans)
            continue
        n_chunks = math.ceil((end - start) / longest)
        step = math.ceil((end - start) / n_chunks)
        while start < end:
            first = np.searchsorted(spans[:, 1], start, side="right")
            start = max(start, int(spans[first, 0]))
            last = np.searchsorted(spans[:, 0], start + step)
            stop = min(start + step, int(spans[last - 1, 1]))
            yield Chunk(block, start, stop, spans[first:last])
            start = stop
