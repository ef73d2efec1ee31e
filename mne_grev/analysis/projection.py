"""The spatial filters that replace channels by the signals of nodes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.fit import Fit
from ..core.grams import total_gram
from ..core.leakage import unmixing
from ..core.linalg import RANK_TOLERANCE
from ..inputs.containers import Container
from ..inputs.recording import Recording
from ..inputs.spatial import SpatialFilter, covariances
from ..utils.limits import check_memory
from ..utils.validation import check_integer, check_option
from .network import Network
from .options import Options
from .ordering import choose_order
from .regions import region_filter
from .selection import Selection
from .summing import sum_moments
from .usable import FLAT, Usable


class NodeSpace(NamedTuple):
    """How channels become the signals of nodes, and where and what those nodes are."""

    spatial_filter: SpatialFilter | None
    positions: np.ndarray | None
    ch_types: list[str] | None


def component_counts(n_components: Any, names: list[str]) -> dict[str, int | None]:
    """Return the most components that each node may have."""
    if not isinstance(n_components, Mapping):
        n_components = dict.fromkeys(names, n_components)
    for name, count in n_components.items():
        check_option("node in n_components", name, names)
        if count is not None:
            check_integer("n_components", count)
    return {name: n_components.get(name) for name in names}


def find_node_space(
    container: Container, selection: Selection, recording: Recording, options: Options
) -> NodeSpace:
    """Return the filter that gives the nodes' signals, and the nodes' places."""
    if not selection.grouped:
        names = list(selection.nodes)
        return NodeSpace(None, container.positions(names), container.types(names))
    counts = component_counts(options.n_components, list(selection.nodes))
    counts = {name: counts[name] for name in selection.needed}
    n_own = recording.n_channels - len(selection.given)
    if options.in_source_space:
        (covariance,), scale = (
            covariances(recording, [np.arange(n_own)]),
            recording.scale[:n_own],
        )
        covariance = covariance * scale * scale[:, None]
        found, positions = region_filter(
            options, container.info, recording.names[:n_own], covariance, counts
        )
        space = NodeSpace(found, positions, ["source"] * len(selection.nodes))
    else:
        found = _principal_components(recording, selection, counts, container)
        space = NodeSpace(found, *_node_places(container, selection))
    return space._replace(
        spatial_filter=_passing_on(found, selection.given, recording.scale[n_own:])
    )


def _node_places(
    container: Container, selection: Selection
) -> tuple[np.ndarray | None, list[str] | None]:
    """Return the mean position and the type of each group of channels."""
    channels = [channel for node in selection.nodes.values() for channel in node]
    positions, types = container.positions(channels), container.types(channels)
    limits = np.cumsum([len(node) for node in selection.nodes.values()])[:-1]
    if positions is not None:
        located = map(np.ma.masked_invalid, np.split(positions, limits))
        positions = np.array([some.mean(axis=0).filled(np.nan) for some in located])
    if types is not None:
        types = [
            "+".join(sorted(set(some))) for some in np.split(np.array(types), limits)
        ]
    return positions, types


def _passing_on(
    found: SpatialFilter, given: list[str], scale: np.ndarray
) -> SpatialFilter:
    """Let the last channels, which are conditioned on, pass through a filter."""
    if not given:
        return found

    def extend(matrix: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
        extended = np.pad(matrix, (0, len(given)))
        extended[-len(given) :, -len(given) :] = np.diag(diagonal)
        return extended

    filters, patterns = extend(found.filters, 1 / scale), extend(found.patterns, scale)
    sizes = None if found.scale is None else np.r_[found.scale, np.ones(len(given))]
    return SpatialFilter(filters, patterns, found.nodes + given, sizes)


def _principal_components(
    recording: Recording,
    selection: Selection,
    counts: dict[str, int | None],
    container: Container,
) -> SpatialFilter:
    """Return each node's principal components.

    GC does not depend on the basis within a node, so without a count this only drops
    what is redundant.
    """
    sizes = [len(selection.nodes[name]) for name in counts]
    check_memory(
        5 * sum(n**2 for n in sizes), "the nodes' covariances", "Use smaller nodes"
    )
    groups = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    types = np.array(container.types(recording.names) or [""] * recording.n_channels)
    filters, patterns, nodes = [], [], []
    for (name, most), rows, covariance in zip(
        counts.items(), groups, covariances(recording, groups), strict=True
    ):
        scale = recording.scale[rows]
        weights = _components(covariance, scale, types[rows], most)
        padding = (0, 0), (rows[0], sum(sizes) - rows[-1] - 1)
        filters.append(np.pad(weights / scale, padding))
        patterns.append(np.pad(weights @ covariance * scale, padding))
        nodes += [name] * len(weights)
    return SpatialFilter(np.vstack(filters), np.vstack(patterns), nodes)


def _components(
    covariance: np.ndarray, scale: np.ndarray, types: np.ndarray, most: int | None
) -> np.ndarray:
    """Return the weights of one node's principal components, each of variance 1."""
    variance = covariance.diagonal()
    live = variance > FLAT
    if not live.any():  # one flat component stands for the node
        return np.zeros((1, len(scale)))
    # Channels of one type keep their sizes, and each type counts the same.
    gain = scale.copy() if most else 1 / np.sqrt(np.where(live, variance, 1))
    for kind in set(types[live]):
        same = live & (types == kind)
        gain[same] /= np.sqrt(np.mean(variance[same] * gain[same] ** 2))
    gain *= live
    values, vectors = np.linalg.eigh(covariance * gain * gain[:, None])
    kept = np.flatnonzero(values > RANK_TOLERANCE)[::-1][:most]
    return (vectors[:, kept] / np.sqrt(values[kept])).T * gain


def project(
    channels: Recording, selection: Selection, spatial_filter: SpatialFilter | None
) -> tuple[Recording, Network]:
    """Apply any spatial filter, and lay the nodes out on the signals that it gives."""
    if spatial_filter is None:
        fed_by = {name: [row] for row, name in enumerate(channels.names)}
        return channels, Network.lay_out(selection, channels.names, fed_by)
    # A source region does not rest on any one sensor, and lists none.
    own = set(selection.given).union(*selection.nodes.values())
    fed_by = {
        name: np.flatnonzero(weights).tolist()
        for name, weights in zip(channels.names, spatial_filter.filters.T, strict=True)
        if name in channels.silences and name in own
    }
    signals = spatial_filter.apply(channels)
    return signals, Network.lay_out(selection, signals.names, fed_by)


def leakage_filter(
    signals: Recording, network: Network, options: Options, decim: int
) -> SpatialFilter | None:
    """Return the filter that makes the innovations uncorrelated, if that is asked."""
    if not options.orthogonalize:
        return None
    recording, n = signals.decimated(decim), len(network.names)
    joint = replace(
        network, wanted=~np.eye(n, dtype=bool), given_nodes=np.ones(n, bool)
    )
    whole = replace(options, per_pair=False, window=None, step=None, pool=True)
    order = int(choose_order(recording, joint, whole, decim).order)
    moments = sum_moments(recording, joint, order)
    usable = Usable.of(joint, moments, recording.silent_channels())
    matrix = np.eye(recording.n_channels)
    for models in usable.batches(joint.pairs, 1):
        rows = models.channels[0]
        node = np.arange(len(rows)) + n
        node[: sum(models.sizes)] = np.repeat(models.nodes[0], models.sizes)
        fit = Fit(total_gram(moments, models)[0])
        matrix[np.ix_(rows, rows)] = unmixing(fit, moments.n_windows, node)
    scale = recording.scale
    patterns = np.linalg.inv(matrix).T * scale / scale[:, None]
    for original, copy in usable.copies:  # they stay copies, and are reported so
        matrix[copy] = matrix[original]
    return SpatialFilter(
        matrix * scale[:, None] / scale, patterns, recording.names, scale
    )
