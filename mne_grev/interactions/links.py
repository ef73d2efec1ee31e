"""From the samples of a recording to its interacting sources, on arrays alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ..core.products import ChannelPairs
from ..core.sums import accumulate
from .components import Components, Frames
from .groups import Group, find_groups, n_sources, refit, twin_filter
from .network import BlockTest, PairMeasures, are_one_way, delay, direct_links, shorten
from .search import Search
from .separation import splitting, unmixing
from .spectra import CrossSpectra

# Models look back between these shares of a frame: 0.1 to 0.25 s.
_SHORTEST_MODEL, _LONGEST_MODEL = 0.1, 0.25
# More folds would add little to the data that each fit sees.
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Source:
    """One source, in the space of the principal components.

    Attributes
    ----------
    pattern, filter : ndarray, shape (m,)
        Its time course is ``filter @ components``, with unit variance.
    covariance : ndarray, shape (m, m)
        That of the components at the frequencies of its links.
    """

    pattern: np.ndarray
    filter: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True)
class Link:
    """One interaction; ``delay`` is in samples, and ``p_value`` that of the search."""

    sender: Source
    receiver: Source
    measures: PairMeasures
    delay: float
    p_value: float

    @property
    def ends(self) -> tuple[Source, Source]:
        """The sender and the receiver."""
        return self.sender, self.receiver


def _sources(
    filters: np.ndarray, covariance: np.ndarray, components: Components
) -> list[Source]:
    """Give the filters' outputs their patterns, and unit variance."""
    patterns = np.linalg.solve(filters @ covariance @ filters.T, filters @ covariance)
    scale = (filters @ components.signals).std(axis=1, keepdims=True)
    return [
        Source(pattern, weights, covariance)
        for pattern, weights in zip(patterns * scale, filters / scale, strict=True)
    ]


def _mixed(grams: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return the blocks' Gram matrices of ``matrix @ signals``."""
    return np.einsum("ia,klamb,jb->klimj", matrix, grams, matrix, optimize=True)


def _twin(group: Group, spectra: CrossSpectra, frames: Frames) -> np.ndarray:
    """Seek a twin in one recording only: a pattern that varies by subject mimics it."""
    return group.basis[:, :0] if frames.per_subject else twin_filter(group, spectra)


def _network(
    group: Group, grams: np.ndarray, omega: np.ndarray, test: BlockTest
) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix from a group's signals to its sources, and their linked pairs.

    Any signal past the group's own is that of :func:`twin_filter`. It is used if it
    splits a source into two, and so adds one link, and all links are then one-way.
    """
    k = group.basis.shape[1]
    own = np.eye(k, grams.shape[-1])
    square = unmixing(_mixed(grams, own).sum(axis=0), omega, group.band)
    pairs = direct_links(_mixed(grams, square @ own), test)
    has_twin = k < grams.shape[-1]
    split = splitting(grams.sum(axis=0), square, omega) if has_twin else None
    if split is not None:
        sources = _mixed(grams, split)
        more = direct_links(sources, test)
        forked = len(more) == len(pairs) + 1 and np.unique(more).size == k + 1
        if forked and are_one_way(sources.sum(axis=0), more):
            return split, more
    return square @ own, pairs


def _links(
    group: Group,
    twin: np.ndarray,
    held: Windows,
    components: Components,
    spectra: CrossSpectra,
    alpha: float,
) -> list[Link]:
    """Split a group into its sources, and measure the direct links among them."""
    omega, length = components.frames.omega, components.frames.length
    grams = shorten(held.grams, held.n_windows, int(_SHORTEST_MODEL * length))
    test = BlockTest(alpha, bool(components.frames.per_subject))
    matrix, pairs = _network(group, grams, omega, test)
    grams = _mixed(grams, matrix)
    filters = matrix @ np.c_[group.filters(spectra), twin].T
    sources = _sources(filters, spectra.covariance(group.band), components)
    links = []
    for pair in pairs:
        measures = PairMeasures.of(
            grams[:, :, pair][..., pair], omega, group.band, test
        )
        if measures.p_direction.argmin():
            pair, measures = pair[::-1], measures.swapped()
        lag = delay(grams.sum(axis=0)[:, pair][..., pair], omega, held.grams.shape[1])
        sender, receiver = sources[pair[0]], sources[pair[1]]
        links.append(Link(sender, receiver, measures, lag, group.p_value))
    return links


def find_links(
    groups: list[Group],
    components: Components,
    spectra: CrossSpectra,
    search: Search,
    alpha: float,
    floor: float,
) -> list[Link]:
    """Return the interactions among the sources of the groups that a search found.

    ``floor`` is the white noise that the models add, as a share of the signals' power.
    """
    twins = [_twin(group, spectra, components.frames) for group in groups]
    held_out = hold_out(groups, twins, components, spectra, floor)
    # A borderline find has unreliable patterns, unless its direction bears them out.
    return [
        link
        for group, twin, held in zip(groups, twins, held_out, strict=True)
        for link in _links(group, twin, held, components, spectra, alpha)
        if search.is_clear(group.weights.sum()) or link.measures.has_direction(alpha)
    ]


def find_again(
    groups: list[Group],
    components: Components,
    spectra: CrossSpectra,
    search: Search,
    alpha: float,
    floor: float,
    blocks: np.ndarray,
) -> list[Link]:
    """Search and split from the start, in the blocks of this mask alone.

    It tests nothing. It takes as many sources as the ``groups`` of all blocks have, and
    a pair more, since in half of the data chance may come before a weak link.
    """
    part, links = spectra.part(blocks), []
    for group in find_groups(part, search.untested, n_sources(groups) + 2):
        twin = _twin(group, part, components.frames)
        signals = np.c_[group.filters(part), twin].T @ components.signals
        windows = Windows.of(signals, components.frames, blocks, floor)
        links += _links(group, twin, windows, components, part, alpha)
    return links


@dataclass(frozen=True)
class Windows:
    """The lagged products of a group's signals, block by block.

    Attributes
    ----------
    grams : ndarray, shape (n_blocks, order + 1, k, order + 1, k)
        Each block's Gram matrix of the signals' windows.
    n_windows : int
        The number of windows in all blocks.
    """

    grams: np.ndarray
    n_windows: int

    @classmethod
    def of(
        cls, signals: np.ndarray, frames: Frames, blocks: np.ndarray, floor: float
    ) -> Windows:
        """Sum the products in the blocks of this mask."""
        k, order = len(signals), int(_LONGEST_MODEL * frames.length)
        spans = list(compress(frames.blocks(order), blocks))
        moments = accumulate(
            lambda a, b: signals[:, a:b],
            spans,
            order,
            ChannelPairs.star(k),
            intercept=True,
        )
        grams = np.moveaxis(moments.gram(np.arange(k), np.arange(k)), 2, 0)
        # Noise with the signals' own covariance does not depend on their basis.
        np.einsum("blilj->blij", grams)[:] *= 1 + floor
        if frames.per_subject:  # all count alike, whatever their length and power
            grams /= np.einsum("blili->b", grams).reshape(-1, 1, 1, 1, 1)
        return cls(grams, sum(int(np.diff(some).sum()) for some in spans))


def hold_out(
    groups: list[Group],
    twins: list[np.ndarray],
    components: Components,
    spectra: CrossSpectra,
    floor: float,
) -> list[Windows]:
    """Refit the groups without each fifth of the blocks, and apply them to it.

    The search picks the largest lagged part, noise included, so measures on the
    samples that it saw would be too large. The filters ``twins`` add a last signal to
    each group, and owe nothing to ``Im S(f)``.
    """
    folds: list[list[Windows]] = [[] for _ in groups]
    for fold in range(_FOLDS):
        unseen = np.arange(len(spectra.lagged)) % _FOLDS == fold
        seen = spectra.part(~unseen).lagged[0]
        for number, group in enumerate(refit(groups, spectra, seen)[0]):
            # Of all bases of the new span, take the one closest to the group's own.
            basis = group.basis @ group.filters(spectra).T @ groups[number].basis
            filters = np.c_[replace(group, basis=basis).filters(spectra), twins[number]]
            signals = filters.T @ components.signals
            folds[number].append(Windows.of(signals, components.frames, unseen, floor))
    return [
        Windows(np.concatenate([w.grams for w in own]), sum(w.n_windows for w in own))
        for own in folds
    ]
