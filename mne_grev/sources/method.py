"""From the samples of a recording to its interacting sources, on arrays alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.workers import Workers
from .groups import Group, find_groups
from .held_out import HeldOut, hold_out
from .network import PairMeasures, delay, direct_links, shorten
from .search import Search
from .separation import unmixing
from .spectra import Components, CrossSpectra

# Models look back between these shares of a frame: 0.1 to 0.25 s.
_SHORTEST_MODEL, _LONGEST_MODEL = 0.1, 0.25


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
    group: Group, matrix: np.ndarray, components: Components, spectra: CrossSpectra
) -> list[Source]:
    """Unmix a group, and give each source unit variance and a positive peak."""
    patterns = (group.basis @ np.linalg.inv(matrix)).T
    filters = matrix @ group.filters(spectra).T
    shapes = patterns @ components.loadings
    peaks = np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1)[:, None], axis=1)
    scale = np.sign(peaks) * (filters @ components.signals).std(axis=1, keepdims=True)
    covariance = spectra.covariance(group.weights)
    return [
        Source(pattern, weights, covariance)
        for pattern, weights in zip(patterns * scale, filters / scale, strict=True)
    ]


def _links(
    group: Group,
    held: HeldOut,
    components: Components,
    spectra: CrossSpectra,
    alpha: float,
) -> list[Link]:
    """Split a group into its sources, and measure the direct links among them."""
    omega, length = components.frames.omega, components.frames.length
    grams = shorten(held.grams, held.n_windows, int(_SHORTEST_MODEL * length))
    matrix = unmixing(grams.sum(axis=0), omega, group.band)
    grams = np.einsum("ia,klamb,jb->klimj", matrix, grams, matrix, optimize=True)
    sources = _sources(group, matrix, components, spectra)
    links = []
    for pair in direct_links(grams, alpha):
        sender, receiver = sources[pair[0]], sources[pair[1]]
        measures = PairMeasures.of(grams[:, :, pair][..., pair], omega, group.band)
        if measures.p_direction.argmin():
            sender, receiver, measures = receiver, sender, measures.swapped()
        cross = spectra.between(np.c_[sender.filter, receiver.filter])
        lag = delay(cross, omega, held.grams.shape[1])
        links.append(Link(sender, receiver, measures, lag, group.p_value))
    return links


def find_links(
    components: Components,
    spectra: CrossSpectra,
    alpha: float,
    floor: float,
    rng: np.random.Generator,
    workers: Workers,
) -> list[Link]:
    """Return the interactions among the sources of some components, strongest first.

    ``floor`` is the white noise that the models add, as a share of the signals' power.
    """
    search = Search(spectra, alpha, rng, workers)
    groups = find_groups(spectra, search)
    order = int(_LONGEST_MODEL * components.frames.length)
    held_out = hold_out(groups, components, spectra, order, floor, workers)
    # A borderline find has unreliable patterns, unless its direction bears them out.
    links = [
        link
        for group, held in zip(groups, held_out, strict=True)
        for link in _links(group, held, components, spectra, alpha)
        if search.is_clear(group.weights.sum()) or link.measures.p_value <= alpha
    ]
    return sorted(links, key=lambda link: -link.measures.gc[0])
