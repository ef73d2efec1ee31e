"""Which nodes there are, which links are wanted, and what they are conditioned on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import mne
import numpy as np

from ..io.atlas import Region, SourceSpace
from ..io.base import Input, find_distinct
from ..io.head_models import check_forward, check_sensors, of_modelled_types
from ..io.source_estimates import SourceEstimates
from ..utils.checks import (
    check_integer,
    check_memory,
    check_option,
    find_names,
    is_several,
)
from ..utils.messages import listing
from .options import Options


@dataclass(frozen=True)
class Selection:
    """What the keywords select from the input, before it is read.

    Attributes
    ----------
    nodes : dict
        The channels of each node. A source region has none of its own.
    wanted : ndarray of bool, shape (n_nodes, n_nodes)
        The links.
    given_nodes : ndarray of bool, shape (n_nodes,)
        The nodes that links between other nodes are conditioned on.
    given : list of str
        The channels that are conditioned on and belong to no node.
    needed : list of str
        The nodes that take part in a model.
    channels : list of str
        The channels to read: those of the needed nodes, then ``given``.
    grouped : bool
        Whether the nodes are groups of channels or regions.
    positions : ndarray, shape (n_nodes, 3) | None
        Where the nodes are.
    ch_types : list of str | None
        Their types.
    """

    nodes: dict[str, list[str]]
    wanted: np.ndarray
    given_nodes: np.ndarray
    given: list[str]
    needed: list[str]
    channels: list[str]
    grouped: bool
    positions: np.ndarray | None
    ch_types: list[str] | None


def select(data: Input, options: Options) -> Selection:
    """Resolve ``picks``, ``nodes``, ``indices`` and ``conditional``."""
    nodes = _node_channels(data, options)
    names = list(nodes)
    if len(names) < 2:
        raise ValueError(
            f"A link needs two channels or nodes, but there are only {names}. Check "
            "picks and info['bads']."
        )
    check_memory(
        5 * len(names) ** 2,
        f"{len(names):,} x {len(names):,} links",
        "Pick fewer channels, or group them into fewer nodes",
    )
    wanted = _wanted(options.indices, names)
    given_names, given = _conditions(data, options, nodes)
    given_nodes = np.array([name in given_names for name in names])
    used = wanted.any(axis=1) | wanted.any(axis=0) | given_nodes | options.orthogonalize
    needed = [name for name, use in zip(names, used.tolist(), strict=True) if use]
    channels = [channel for name in needed for channel in nodes[name]]
    if options.in_source_space:
        channels = [name for name in data.pick(options.picks) if name not in given]
        check_sensors(_sensor_model(options), data.info, channels)
    grouped = options.nodes is not None
    places = _node_places(data, nodes, options)
    return Selection(
        nodes, wanted, given_nodes, given, needed, channels + given, grouped, *places
    )


def _node_places(
    data: Input, nodes: dict[str, list[str]], options: Options
) -> tuple[np.ndarray | None, list[str] | None]:
    """Return the mean position and the type of each node."""
    if options.in_source_space:
        centres = [region.centre for region in options.nodes.values()]
        return np.array(centres), ["source"] * len(nodes)
    if options.nodes is None:
        return data.positions(list(nodes)), data.types(list(nodes))
    channels = [channel for node in nodes.values() for channel in node]
    positions, types = data.positions(channels), data.types(channels)
    limits = np.cumsum([len(node) for node in nodes.values()])[:-1]
    if positions is not None:
        located = map(np.ma.masked_invalid, np.split(positions, limits))
        positions = np.array([some.mean(axis=0).filled(np.nan) for some in located])
    if types is not None:
        types = [
            "+".join(sorted(set(some))) for some in np.split(np.array(types), limits)
        ]
    return positions, types


def component_counts(n_components: Any, names: list[str]) -> dict[str, int | None]:
    """Return the most components that each node may have."""
    if not isinstance(n_components, Mapping):
        n_components = dict.fromkeys(names, n_components)
    for name, count in n_components.items():
        check_option("node in n_components", name, names)
        if count is not None:
            check_integer("n_components", count)
    return {name: n_components.get(name) for name in names}


def named_nodes(nodes: Any) -> Mapping[Any, Any]:
    """Return ``nodes`` as a mapping, naming labels by their own names."""
    if isinstance(nodes, Mapping):
        return nodes
    if not isinstance(nodes, Collection) or not all(
        hasattr(each, "hemi") for each in nodes
    ):
        raise TypeError("nodes must be a dict of name: channels, or a list of labels.")
    if len({label.name for label in nodes}) < len(nodes):
        raise ValueError("Labels need different names. Pass a dict of name: label.")
    return {label.name: label for label in nodes}


def _node_channels(data: Input, options: Options) -> dict[str, list[str]]:
    """Return the channels of each node."""
    if options.in_source_space:
        return {name: [] for name in options.nodes}
    if options.nodes is None:
        channels = [
            *data.pick(options.picks),
            *_named_in_indices(data, options),
        ]
        return {name: [name] for name in channels}
    picked = None if options.picks is None else set(data.pick(options.picks))
    found = {}
    for name, node in named_nodes(options.nodes).items():
        found[str(name)] = [c for c in data.members(node) if not picked or c in picked]
        if not found[str(name)]:
            raise ValueError(
                f"Node {name!r} has no channels: they are all bad, not picked, or "
                "absent from the data. Leave the node out."
            )
    counts = Counter(channel for channels in found.values() for channel in channels)
    if shared := [channel for channel, count in counts.items() if count > 1]:
        raise ValueError(
            f"The channels {listing(shared)} are in more than one node. A shared "
            "channel cannot send to itself: give each to one node."
        )
    return found


def _sides(indices: Any) -> Collection[Any]:
    if (
        isinstance(indices, str)
        or not isinstance(indices, Collection)
        or len(indices) != 2
    ):
        raise ValueError("indices must be a pair: (sources, targets).")
    return indices


def _named_in_indices(data: Input, options: Options) -> list[str]:
    """Return the channels that ``indices`` names. They are used even if not picked."""
    if options.indices is None:
        return []
    sides = [side for side in _sides(options.indices) if not isinstance(side, slice)]
    items = [item for side in sides for item in (side if is_several(side) else [side])]
    known = set(data.names)
    return [str(item) for item in items if isinstance(item, str) and item in known]


def _wanted(indices: Any, names: list[str]) -> np.ndarray:
    wanted = np.full((len(names), len(names)), indices is None)
    if indices is not None:
        sides = (find_distinct(side, names, "indices") for side in _sides(indices))
        wanted[np.ix_(*sides)] = True
    np.fill_diagonal(wanted, False)
    if not wanted.any():
        raise ValueError("indices hold no link: a source and a target must differ.")
    return wanted


def _conditions(
    data: Input, options: Options, nodes: dict[str, list[str]]
) -> tuple[set[str], list[str]]:
    """Return the nodes, and the channels outside nodes, to condition on."""
    asked = options.conditional
    if (
        asked is None
        or asked is False
        or (isinstance(asked, Collection) and not len(asked))
    ):
        return set(), []
    inside = {channel for channels in nodes.values() for channel in channels}
    if asked is True:
        # Outside the regions there are only combinations of the same few sensors.
        if data.kind == "source" or options.in_source_space:
            return set(nodes), []
        others = [name for name in data.pick(options.picks) if name not in inside]
        if clashes := [name for name in others if name in nodes]:
            raise ValueError(
                f"The nodes {listing(clashes)} have the names of channels that are in "
                "no node. Rename those nodes, or leave the channels out with picks=."
            )
        return set(nodes), others
    names = list(dict.fromkeys([*nodes, *data.names]))
    chosen = [names[i] for i in find_distinct(asked, names, "conditional")]
    given = {name for name in chosen if name in nodes}
    given |= {name for name, some in nodes.items() if some and set(some) <= set(chosen)}
    for name, channels in nodes.items():
        if name not in given and (both := set(channels) & (set(chosen) - set(nodes))):
            raise ValueError(
                f"conditional holds {listing(sorted(both))}, which belong to node "
                f"{name!r}. Condition on the whole node, or take them out of it."
            )
    return given, [name for name in chosen if name not in nodes and name not in inside]


def resolve_regions(data: Input, options: Options) -> tuple[Input, Options]:
    """Look up the regions that ``nodes`` describes, if they are regions of a brain.

    With sensor data, ``nodes`` becomes a mapping from names to :class:`Region`. Source
    estimates are read and reduced, and ``nodes`` becomes a mapping to what is kept.
    """
    if isinstance(data, SourceEstimates):
        if options.nodes is None and not data.is_vector:
            return data, options
        return _reduce_estimates(data, options)
    if not options.in_source_space:
        return data, options
    if not isinstance(data.info, mne.Info):
        raise TypeError("forward= and inverse= need a Raw or Epochs, not an array.")
    regions = _source_space(options).regions(options.nodes)
    _check_filled(regions)
    picks = options.picks
    if picks is None:
        picks = of_modelled_types(_sensor_model(options), data.info, data.pick(None))
    return data, replace(options, nodes=regions, picks=picks)


def _sensor_model(options: Options) -> Any:
    """Return what the sensors' signals pass through."""
    return options.forward if options.inverse is None else options.inverse


def _model(options: Options) -> Any:
    """Return what holds the source space: a beamformer does not."""
    if isinstance(options.inverse, mne.minimum_norm.InverseOperator):
        return options.inverse
    if not isinstance(options.inverse, mne.beamformer.Beamformer | None):
        raise TypeError(
            "inverse must be an InverseOperator or an LCMV Beamformer, got "
            f"{type(options.inverse).__name__}."
        )
    return None if options.forward is None else check_forward(options.forward)


def _source_space(options: Options) -> SourceSpace:
    model, inverse = _model(options), options.inverse
    if not isinstance(inverse, mne.beamformer.Beamformer):
        return SourceSpace.of_model(model)
    if inverse["kind"] != "LCMV":
        raise ValueError("A DICS beamformer holds no time courses. Use make_lcmv().")
    has_surfaces = inverse["src_type"] in ("surface", "mixed")
    return SourceSpace(inverse["vertices"], has_surfaces, inverse["subject"]).within(
        model
    )


def _check_filled(regions: Mapping[str, Region]) -> None:
    if empty := [name for name, region in regions.items() if not len(region.rows)]:
        raise ValueError(
            f"The regions {listing(empty)} have no channels: no source lies in them, "
            "or none is picked. Leave them out, or use a finer source space."
        )


def _reduce_estimates(
    estimates: SourceEstimates, options: Options
) -> tuple[Input, Options]:
    regions = estimates.regions(options.nodes, options.picks, _model(options))
    _check_filled(regions)
    conditional: Any = options.conditional
    alone = {}
    if is_several(conditional):  # vertices that are conditioned on must be kept too
        names = list(dict.fromkeys([*regions, *estimates.names]))
        conditional = [names[i] for i in find_names(conditional, names, "conditional")]
        outside = {name: [name] for name in conditional if name not in regions}
        alone = estimates.regions(outside, list(outside), None) if outside else {}
    asked = options.n_components
    counts = {
        name: asked.get(name) if isinstance(asked, Mapping) else asked
        for name in regions | alone
    }
    reduced = estimates.reduced(regions | alone, counts)
    if alone:
        conditional = [name for name in conditional if name in regions]
        conditional += [channel for name in alone for channel in reduced.nodes[name]]
    nodes = {name: reduced.nodes[name] for name in regions}
    return reduced, replace(
        options,
        nodes=nodes,
        conditional=conditional,
        picks=None,
        forward=None,
        inverse=None,
    )
