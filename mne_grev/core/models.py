"""Which channels are fitted together, and which links each fit serves.

A *node* is one or more channels. Pairwise, conditional and multichannel analyses differ
only in the index sets made here.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np


@dataclass(frozen=True)
class Links:
    """Links of one shape within a model, by the model's own numbering.

    Attributes
    ----------
    sources : ndarray, shape (n_sources, source_size)
        The variables of each source.
    targets : ndarray, shape (n_sources, n_targets, target_size)
        The variables of each source's targets.
    ends : ndarray, shape (2, n_sources, n_targets)
        The positions of source and target among the model's nodes.
    """

    sources: np.ndarray
    targets: np.ndarray
    ends: np.ndarray


@lru_cache(maxsize=64)
def _links(sizes: tuple[int, ...]) -> tuple[Links, ...]:
    """List all links between nodes of these sizes, grouped by shape."""
    size = np.array(sizes)
    first = np.cumsum(size) - size
    found = []
    for source_size, target_size in product(sorted(set(sizes)), repeat=2):
        source = np.flatnonzero(size == source_size)
        grid = np.meshgrid(source, np.flatnonzero(size == target_size), indexing="ij")
        ends = np.array(grid)[:, grid[0] != grid[1]].reshape(2, len(source), -1)
        if ends.size:
            sources = first[source, None] + np.arange(source_size)
            targets = first[ends[1], None] + np.arange(target_size)
            found.append(Links(sources, targets, ends))
    return tuple(found)


@dataclass(frozen=True)
class Models:
    """A batch of models of one shape.

    Attributes
    ----------
    parts : tuple of ndarray, shapes (..., size)
        The channels, in parts whose leading axes broadcast to the batch. What
        several models share is computed once.
    nodes : ndarray, shape (..., n_nodes)
        The nodes whose links are wanted. Their channels come first in a model; any
        further ones are conditioned on.
    sizes : tuple of int
        The number of channels in each of those nodes.
    """

    parts: tuple[np.ndarray, ...]
    nodes: np.ndarray
    sizes: tuple[int, ...]

    @property
    def batch(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self.nodes.shape[:-1]

    @property
    def links(self) -> tuple[Links, ...]:
        """The links of a model."""
        return _links(self.sizes)

    @cached_property
    def slots(self) -> list[slice]:
        """The variables of a model that each part fills."""
        slots, start = [], 0
        for part in self.parts:
            slots.append(slice(start, start + part.shape[-1]))
            start += part.shape[-1]
        return slots

    @cached_property
    def channels(self) -> np.ndarray:
        """The channels of each model, shape (..., n_variables)."""
        channels = np.empty((*self.batch, self.slots[-1].stop), int)
        for part, slot in zip(self.parts, self.slots, strict=True):
            channels[..., slot] = part
        return channels

    def ends(self) -> np.ndarray:
        """Return the source and target node of each link, shape (2, n_links)."""
        nodes = self.nodes.reshape(-1, len(self.sizes))
        each = [nodes[:, links.ends].swapaxes(0, 1) for links in self.links]
        return np.concatenate([ends.reshape(2, -1) for ends in each], axis=1)


def distinct(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the different nodes among (..., size), and each given one's place."""
    flat = nodes.reshape(-1, nodes.shape[-1])
    _, first, places = np.unique(flat[:, 0], return_index=True, return_inverse=True)
    return flat[first], places.reshape(nodes.shape[:-1])


def link_ends(batches: Sequence[Models]) -> np.ndarray:
    """Return the source and target node of the links of all batches, (2, n_links)."""
    return np.concatenate([models.ends() for models in batches], axis=1)


def joint_model(
    nodes: Sequence[np.ndarray], wanted: np.ndarray, given: np.ndarray
) -> Models:
    """Return one model for all links among the wanted nodes."""
    channels = np.concatenate([*(nodes[i] for i in wanted), given])
    return Models((channels[None],), wanted[None], tuple(len(nodes[i]) for i in wanted))


def pair_models(
    nodes: Sequence[np.ndarray], pairs: np.ndarray, given: np.ndarray, most: int
) -> list[Models]:
    """Return a model for each pair of nodes, in batches.

    Parameters
    ----------
    nodes : sequence of ndarray
        The channels of each node.
    pairs : ndarray of bool, shape (n_nodes, n_nodes)
        The pairs, each marked once.
    given : ndarray
        Channels that join every model, and belong to no node of a pair.
    most : int
        The largest batch.

    Returns
    -------
    list of Models
        The batches.
    """
    size = np.array([len(node) for node in nodes])
    padded = np.zeros((len(nodes), size.max()), int)
    padded[np.arange(size.max()) < size[:, None]] = np.concatenate(nodes)
    batches = []
    for a, b in product(sorted(set(size.tolist())), repeat=2):
        for first, second in _tiles(pairs & (size == a)[:, None] & (size == b), most):
            parts = [padded[first, :a], padded[second, :b]]
            if len(given):
                parts.append(given.reshape(*[1] * first.ndim, -1))
            both = np.empty((*np.broadcast(first, second).shape, 2), int)
            both[..., 0], both[..., 1] = first, second
            batches.append(Models(tuple(parts), both, (a, b)))
    return batches


def _tiles(pairs: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Cover the marked pairs in strips, with full rectangles and then lists."""
    seconds = np.flatnonzero(pairs.any(axis=0))
    height = len(seconds) if np.count_nonzero(pairs) <= most else int(most**0.5)
    for start in range(0, len(seconds), max(1, height)):
        some = seconds[start : start + height]
        strip = pairs[:, some]
        full = np.flatnonzero(strip.all(axis=1))
        if 4 * len(full) * len(some) > most:
            strip[full] = False
            n_tiles = math.ceil(len(full) / (most // len(some)))
            for firsts in np.array_split(full, n_tiles):
                yield firsts[None], some[:, None]
        first, second = np.nonzero(strip)
        for rest in (slice(i, i + most) for i in range(0, len(first), most)):
            yield first[rest], some[second[rest]]
