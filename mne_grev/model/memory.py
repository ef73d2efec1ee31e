"""Refuse requests that would not fit in memory, before anything large is allocated.

All amounts count 8-byte values. The factors are the numbers of copies that the code
holds at once, rounded up. A test of random requests holds them to the measured peaks.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..core.blocks import MOST_BLOCKS
from ..core.estimators import PIECE
from ..core.linalg import WORKSPACE
from ..core.links import batch_size
from ..utils.checks import check_memory
from .network import Network

# Small arrays, Python's objects, and the chunks of data that a thread reads.
_OVERHEAD, _CHUNKS = 2**19, 2**21
# About this many pairs of nodes are fitted before their blocks' terms are let go.
PAIRS_AT_ONCE = 2**13


@dataclass(frozen=True)
class Job:
    """The size of one pass over a recording, and of the fits that follow.

    Attributes
    ----------
    network : Network
        The signals and links.
    order : int
        The order.
    n_values : int
        The size of the recording.
    n_blocks, n_spans : int
        The numbers of blocks, and of unbroken stretches.
    n_freqs, n_outputs : int
        The frequencies at which models are evaluated, and the values kept for a link.
    n_ways : int
        The directions of time.
    compares : bool
        Whether the lower orders are compared or fitted too.
    """

    network: Network
    order: int
    n_values: int = 0
    n_blocks: int = 1
    n_spans: int = 1
    n_freqs: int = 0
    n_outputs: int = 1
    n_ways: int = 1
    compares: bool = False

    def size(self, n_threads: int) -> int:
        """Return the sums, and what threads need to add them up or to fit them."""
        width, n = self.order + 1, len(self.network.signals)
        products = self.network.signal_pairs.size * width
        edges = 8 * n * width * (self.n_spans + 3 * self.n_blocks)
        edges *= 3 if self.compares else 1
        summing = n_threads * self._chunk()
        if self.n_blocks == 1:  # finished chunks wait to be added
            summing += (2 * n_threads + 2) * products
        fitting = products + self._links() + n_threads * self._batch()
        return self.n_blocks * products + edges + 5 * n**2 + max(summing, fitting)

    def _chunk(self) -> int:
        """Return what one thread needs to multiply a chunk."""
        n, n_pairs = len(self.network.signals), self.network.signal_pairs.size
        terms = n_pairs * (10 * self.order + 80)
        if n_pairs == n**2:
            terms = min(terms, 3 * WORKSPACE)
        return 10 * min(self.n_values, max(_CHUNKS // 8, 6144 * n)) + terms

    def _links(self) -> int:
        """Return what the links that are fitted together need, with their own sums."""
        network, width, m = self.network, self.order + 1, self.network.model_size
        n = len(network.signals)
        n_links, joint = int(network.pairs.sum()), int(network.given_nodes.sum()) ** 2
        at_once = min(n_links, max(joint, 2 * (PAIRS_AT_ONCE + n)))
        by_link = 10 * self.n_blocks + 30 if self.n_ways == 2 else 8
        total = at_once * self.n_outputs * by_link
        if self.compares:
            lowered = min(network.signal_pairs.size, at_once * m**2 // 2 + 4 * n * m)
            total += width * max(12 * n_links, lowered * (self.n_blocks + 2))
        return total

    def _batch(self) -> int:
        """Return what a batch of models needs: to be fitted, by block, by frequency."""
        network, width, m = self.network, self.order + 1, self.network.model_size
        joint = network.given_nodes.all()
        n_models = 1 if joint else int(network.pairs.sum()) // 2
        n_models = min(
            n_models, batch_size(self.order, m, self.n_blocks, self.n_outputs)
        )
        grams = n_models * (m * width) ** 2
        total = (5 + 6 * self.n_ways) * grams
        if self.n_blocks > 1:
            at_once = min(grams * self.n_blocks, max(grams, 4 * WORKSPACE))
            total += (2 + 3 * self.n_ways if network.given_nodes.any() else 2) * at_once
            total += 4 * self.n_ways * n_models * m**2 * width * self.n_blocks
        if self.n_freqs:
            total += self._spectra(n_models)
        return total

    def _spectra(self, n_models: int) -> int:
        """Return what the spectra of so many models need."""
        network, m = self.network, self.network.model_size
        weights, states = n_models * m**2 * self.order, 0
        each_freq = 2 * n_models * m**2
        if len(network.given) or network.given_nodes.any():
            states = n_models * m * max(map(len, network.members)) * self.order**2
            each_freq = 2 * (states + weights)
        piece = max(each_freq, min(PIECE, each_freq * self.n_freqs))
        kept = n_models * m**2 * self.n_outputs
        if self.n_ways == 1:
            return 4 * weights + 12 * states + 4 * piece + 4 * kept
        # A check needs each block's change of a model, and each link's gradient.
        n_targets = m if network.given_nodes.any() else 1
        by_block = self.n_blocks * (6 * weights + 12 * states + 4 * kept)
        return by_block + 10 * piece + 12 * n_targets * states


def check_job(
    job: Job, n_threads: int = 1, held: int = 0, at_once: bool = False
) -> None:
    """Refuse a job that would not fit beside the values that are ``held``.

    With ``at_once``, each thread does such a job on its own.
    """
    size = n_threads * job.size(1) if at_once else job.size(n_threads)
    check_memory(
        _OVERHEAD + held + size,
        f"{len(job.network.signals):,} signals at order {job.order}",
        "Lower order or max_order, or take fewer channels, components or frequencies",
    )


def result_size(
    n_nodes: int,
    n_outputs: int,
    n_parts: int,
    n_measures: int,
    keep_terms: bool = False,
) -> int:
    """Refuse results that would not fit in memory, and otherwise return their size."""
    each = n_measures + (5 * MOST_BLOCKS if keep_terms else 0)
    size = math.prod([n_nodes**2, n_outputs, n_parts, each])
    check_memory(
        size,
        f"{n_nodes} x {n_nodes} links at {n_outputs:,} frequencies in {n_parts:,} "
        "windows or epochs",
        "Pick fewer channels, frequencies or windows",
    )
    return size
