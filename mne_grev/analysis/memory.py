"""Refuse requests that would not fit in memory, before anything large is allocated."""

from __future__ import annotations

import numpy as np

from ..core.blocks import MOST_BLOCKS
from ..utils.limits import check_memory
from .network import Network


def check_workspace(
    network: Network, order: int, n_blocks: int, n_spans: int = 1
) -> None:
    """Refuse moments and models that would not fit in memory."""
    n, m, width = len(network.signals), network.model_size, order + 1
    products = network.signal_pairs.size * width * (n_blocks + 12)
    edges = 4 * n * width * (n_spans + n_blocks)
    model = (m * width) ** 2 * 10 + 3 * m**2 * width * n_blocks
    check_memory(
        products + edges + model,
        f"{n:,} signals at order {order}",
        "Lower order or max_order, pick fewer channels, or give nodes n_components=",
    )


def check_result_size(
    wanted: np.ndarray, n_freqs: int, n_parts: int = 1, reverse: bool = False
) -> None:
    """Refuse results that would not fit in memory."""
    n = len(wanted)
    kept = n**2 * n_freqs * n_parts * (15 if reverse else 4)
    working = (
        int(np.count_nonzero(wanted | wanted.T))
        * n_freqs
        * (5 * MOST_BLOCKS if reverse else 6)
    )
    check_memory(
        kept + working,
        f"{n} x {n} links at {n_freqs:,} frequencies in {n_parts:,} windows or units",
        "Pick fewer channels, frequencies or windows",
    )
