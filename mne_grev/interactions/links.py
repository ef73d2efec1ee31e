"""From the samples of a recording to its interacting sources, on arrays alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.products import ChannelPairs
from ..core.sums import accumulate
from .groups import Group, find_groups, refit, twin_filter
from .network import PairMeasures, are_one_way, delay, direct_links, shorten
from .search import Search
from .separation import splitting, unmixing
from .spectra import Components, CrossSpectra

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


def _sources(
    filters: np.ndarray, covariance: np.ndarray, components: Components
) -> list[Source]:
    """Give the filters' outputs their patterns, unit variance and a positive peak."""
    patterns = np.linalg.solve(filters @ covariance @ filters.T, filters @ covariance)
    shapes = patterns @ components.loadings
    peaks = np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1)[:, None], axis=1)
    scale = np.sign(peaks) * (filters @ components.signals).std(axis=1, keepdims=True)
    return [
        Source(pattern, weights, covariance)
        for pattern, weights in zip(patterns * scale, filters / scale, strict=True)
    ]


def _mixed(grams: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return the blocks' Gram matrices of ``matrix @ signals``."""
    return np.einsum("ia,klamb,jb->klimj", matrix, grams, matrix, optimize=True)


def _network(
    group: Group, grams: np.ndarray, omega: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix from a group's signals to its sources, and their linked pairs.

    Any signal past the group's own is that of :func:`twin_filter`. It is used if it
    splits a source into two, and so adds one link, and all links are then one-way.
    """
    k = group.basis.shape[1]
    own = np.eye(k, grams.shape[-1])
    square = unmixing(_mixed(grams, own).sum(axis=0), omega, group.band)
    pairs = direct_links(_mixed(grams, square @ own), alpha)
    has_twin = k < grams.shape[-1]
    split = splitting(grams.sum(axis=0), square, omega) if has_twin else None
    if split is not None:
        sources = _mixed(grams, split)
        more = direct_links(sources, alpha)
        forked = len(more) == len(pairs) + 1 and np.unique(more).size == k + 1
        if forked and are_one_way(sources.sum(axis=0), more):
            return split, more
    return square @ own, pairs


def _links(
    group: Group,
    twin: np.ndarray,
    held: HeldOut,
    components: Components,
    spectra: CrossSpectra,
    alpha: float,
) -> list[Link]:
    """Split a group into its sources, and measure the direct links among them."""
    omega, length = components.frames.omega, components.frames.length
    grams = shorten(held.grams, held.n_windows, int(_SHORTEST_MODEL * length))
    matrix, pairs = _network(group, grams, omega, alpha)
    grams = _mixed(grams, matrix)
    filters = matrix @ np.c_[group.filters(spectra), twin].T
    sources = _sources(filters, spectra.covariance(group.weights), components)
    links = []
    for pair in pairs:
        sender, receiver = sources[pair[0]], sources[pair[1]]
        measures = PairMeasures.of(grams[:, :, pair][..., pair], omega, group.band)
        if measures.p_direction.argmin():
            sender, receiver, measures = receiver, sender, measures.swapped()
        cross = spectra.between(np.c_[sender.filter, receiver.filter])
        lag = delay(cross, omega, held.grams.shape[1], length)
        links.append(Link(sender, receiver, measures, lag, group.p_value))
    return links


def find_links(
    components: Components,
    spectra: CrossSpectra,
    alpha: float,
    floor: float,
    rng: np.random.Generator,
) -> list[Link]:
    """Return the interactions among the sources of some components, strongest first.

    ``floor`` is the white noise that the models add, as a share of the signals' power.
    """
    search = Search(spectra, alpha, rng)
    groups = find_groups(spectra, search)
    order = int(_LONGEST_MODEL * components.frames.length)
    twins = [twin_filter(group, spectra) for group in groups]
    held_out = hold_out(groups, twins, components, spectra, order, floor)
    # A borderline find has unreliable patterns, unless its direction bears them out.
    links = [
        link
        for group, twin, held in zip(groups, twins, held_out, strict=True)
        for link in _links(group, twin, held, components, spectra, alpha)
        if search.is_clear(group.weights.sum()) or link.measures.has_direction(alpha)
    ]
    return sorted(links, key=lambda link: -link.measures.gc[0])


@dataclass(frozen=True)
class HeldOut:
    """What a group's signals do in the blocks that their filters were not fitted to.

    Attributes
    ----------
    grams : ndarray, shape (n_blocks, order + 1, k, order + 1, k)
        Each block's Gram matrix of the signals' windows.
    n_windows : int
        The number of windows in all blocks.
    """

    grams: np.ndarray
    n_windows: int


def _grams(
    signals: np.ndarray,
    blocks: list[np.ndarray],
    order: int,
    floor: float,
) -> np.ndarray:
    """Return the blocks' Gram matrices, (n_blocks, order + 1, k, order + 1, k)."""
    k = len(signals)
    moments = accumulate(
        lambda a, b: signals[:, a:b],
        blocks,
        order,
        ChannelPairs.star(k),
        intercept=True,
    )
    grams = np.moveaxis(moments.gram(np.arange(k), np.arange(k)), 2, 0)
    # Noise with the signals' own covariance does not depend on their basis.
    np.einsum("blilj->blij", grams)[:] *= 1 + floor
    return grams


def hold_out(
    groups: list[Group],
    twins: list[np.ndarray],
    components: Components,
    spectra: CrossSpectra,
    order: int,
    floor: float,
) -> list[HeldOut]:
    """Refit the groups without each fifth of the blocks, and apply them to it.

    The search picks the largest lagged part, noise included, so measures on the
    samples that it saw would be too large. The filters ``twins`` add a last signal to
    each group, and owe nothing to ``Im S(f)``.
    """
    blocks = components.frames.blocks(order)
    grams: list[list[np.ndarray]] = [[] for _ in groups]
    for fold in range(_FOLDS):
        unseen = spectra.lagged[fold::_FOLDS].sum(axis=0)
        # The sum of fewer blocks is scaled back to standard errors.
        seen = (spectra.lagged.sum(axis=0) - unseen) / np.sqrt(1 - 1 / _FOLDS)
        for number, group in enumerate(refit(groups, spectra, seen)[0]):
            # Of all bases of the new span, take the one closest to the group's own.
            basis = group.basis @ group.filters(spectra).T @ groups[number].basis
            filters = np.c_[replace(group, basis=basis).filters(spectra), twins[number]]
            signals = filters.T @ components.signals
            grams[number].append(_grams(signals, blocks[fold::_FOLDS], order, floor))
    n_windows = sum(int(np.diff(spans).sum()) for spans in blocks)
    return [HeldOut(np.concatenate(own), n_windows) for own in grams]
