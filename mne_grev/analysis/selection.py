"""Which nodes there are, which links are wanted, and what they are conditioned on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..inputs.containers import Container, find_distinct
from ..utils.limits import check_memory
from ..utils.messages import listing
from ..utils.names import is_several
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
    """

    nodes: dict[str, list[str]]
    wanted: np.ndarray
    given_nodes: np.ndarray
    given: list[str]
    needed: list[str]
    channels: list[str]
    grouped: bool


def select(container: Container, options: Options) -> Selection:
    """Resolve ``picks``, ``nodes``, ``indices`` and ``conditional``."""
    nodes = _node_channels(container, options)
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
    given_names, given = _conditions(container, options, nodes)
    given_nodes = np.array([name in given_names for name in names])
    used = wanted.any(axis=1) | wanted.any(axis=0) | given_nodes | options.orthogonalize
    needed = [name for name, use in zip(names, used.tolist(), strict=True) if use]
    channels = [channel for name in needed for channel in nodes[name]]
    if options.in_source_space:
        channels = [name for name in container.pick(options.picks) if name not in given]
    grouped = options.nodes is not None
    return Selection(
        nodes, wanted, given_nodes, given, needed, channels + given, grouped
    )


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


def _node_channels(container: Container, options: Options) -> dict[str, list[str]]:
    """Return the channels of each node."""
    if options.in_source_space:
        return {name: [] for name in options.nodes}
    if options.nodes is None:
        channels = [
            *container.pick(options.picks),
            *_named_in_indices(container, options),
        ]
        return {name: [name] for name in channels}
    picked = None if options.picks is None else set(container.pick(options.picks))
    found = {}
    for name, node in named_nodes(options.nodes).items():
        found[str(name)] = [
            c for c in container.members(node) if not picked or c in picked
        ]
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


def _named_in_indices(container: Container, options: Options) -> list[str]:
    """Return the channels that ``indices`` names. They are used even if not picked."""
    if options.indices is None:
        return []
    sides = [side for side in _sides(options.indices) if not isinstance(side, slice)]
    items = [item for side in sides for item in (side if is_several(side) else [side])]
    known = set(container.names)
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
    container: Container, options: Options, nodes: dict[str, list[str]]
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
        if container.kind == "source" or options.in_source_space:
            return set(nodes), []
        others = [name for name in container.pick(options.picks) if name not in inside]
        if clashes := [name for name in others if name in nodes]:
            raise ValueError(
                f"The nodes {listing(clashes)} have the names of channels that are in "
                "no node. Rename those nodes, or leave the channels out with picks=."
            )
        return set(nodes), others
    names = list(dict.fromkeys([*nodes, *container.names]))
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
