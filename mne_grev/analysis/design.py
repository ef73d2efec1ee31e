"""Which nodes there are, which links are wanted, and what they are conditioned on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.products import Layout
from ..inputs.containers import Container, find_names
from ..utils.limits import check_memory
from ..utils.messages import listing
from .request import Request


@dataclass(frozen=True)
class Design:
    """The links to analyse, in terms of the variables of a recording.

    Attributes
    ----------
    names : list of str
        The nodes.
    variables : list of str
        The name of each variable: a channel, or the node of a component.
    members : list of ndarray
        The variables of each node; none if no wanted link needs it.
    wanted : ndarray of bool, shape (n_nodes, n_nodes)
        The links.
    given_nodes : ndarray of bool, shape (n_nodes,)
        The nodes that links between other nodes are conditioned on.
    given : ndarray
        The variables that are conditioned on and belong to no node.
    hubs : ndarray | None
        Variables of which every needed pair has one, if that saves work.
    """

    names: list[str]
    variables: list[str]
    members: list[np.ndarray]
    wanted: np.ndarray
    given_nodes: np.ndarray
    given: np.ndarray
    hubs: np.ndarray | None

    @cached_property
    def layout(self) -> Layout:
        """The pairs of variables whose products are needed."""
        return Layout.star(len(self.variables), self.hubs)

    @cached_property
    def pairs(self) -> np.ndarray:
        """The pairs of nodes with a wanted link in either direction."""
        return self.wanted | self.wanted.T

    @cached_property
    def model_size(self) -> int:
        """The most variables that any model has."""
        sizes = list(
            zip(map(len, self.members), self.given_nodes.tolist(), strict=True)
        )
        free = sorted(size for size, given in sizes if not given)
        return (
            len(self.given)
            + sum(size for size, given in sizes if given)
            + sum(free[-2:])
        )


def node_channels(container: Container, request: Request) -> dict[str, list[str]]:
    """Return the channels of each node."""
    nodes = request.nodes
    if nodes is None:
        return {name: [name] for name in container.pick(request.picks)}
    if not isinstance(nodes, Mapping):
        if not isinstance(nodes, Collection) or not all(
            hasattr(label, "hemi") for label in nodes
        ):
            raise TypeError(
                "nodes must be a dict of name: channels, or a list of labels."
            )
        if len({label.name for label in nodes}) < len(nodes):
            raise ValueError("Labels need different names. Pass a dict of name: label.")
        nodes = {label.name: label for label in nodes}
    picked = None if request.picks is None else set(container.pick(request.picks))
    found = {}
    for name, node in nodes.items():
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


def node_sensors(
    container: Container, nodes: dict[str, list[str]]
) -> tuple[np.ndarray | None, list[str] | None]:
    """Return each node's mean position, and its type."""
    channels = [channel for node in nodes.values() for channel in node]
    positions, types = container.sensors(channels)
    if len(channels) == len(nodes):
        return positions, types
    limits = np.cumsum([len(node) for node in nodes.values()])[:-1]
    if positions is not None:
        located = map(np.ma.masked_invalid, np.split(positions, limits))
        positions = np.array([some.mean(axis=0).filled(np.nan) for some in located])
    if types is not None:
        kinds = np.split(np.array(types), limits)
        types = ["+".join(sorted(set(some))) for some in kinds]
    return positions, types


def _wanted(indices: Any, names: list[str]) -> np.ndarray:
    n = len(names)
    wanted = np.full((n, n), indices is None)
    if indices is not None:
        if (
            isinstance(indices, str)
            or not isinstance(indices, Collection)
            or len(indices) != 2
        ):
            raise ValueError("indices must be a pair: (sources, targets).")
        wanted[np.ix_(*(find_names(side, names, "indices") for side in indices))] = True
    np.fill_diagonal(wanted, False)
    if not wanted.any():
        raise ValueError("indices hold no link: a source and a target must differ.")
    return wanted


def _conditions(
    container: Container, request: Request, nodes: dict[str, list[str]]
) -> tuple[set[str], list[str]]:
    """Return the nodes, and the channels outside nodes, to condition on."""
    asked = request.conditional
    if asked is None or isinstance(asked, bool):
        if not asked:
            return set(), []
        # Vertices outside the labels are combinations of the same few sensors.
        others = [] if container.kind == "source" else container.pick(request.picks)
        inside = {channel for channels in nodes.values() for channel in channels}
        return set(nodes), [channel for channel in others if channel not in inside]
    if isinstance(asked, Collection) and not len(asked):
        return set(), []
    names = list(dict.fromkeys([*nodes, *container.names]))
    chosen = [names[i] for i in find_names(asked, names, "conditional")]
    given = {name for name in chosen if name in nodes}
    given |= {name for name, channels in nodes.items() if set(channels) <= set(chosen)}
    for name, channels in nodes.items():
        if name not in given and (both := set(channels) & (set(chosen) - set(nodes))):
            raise ValueError(
                f"conditional holds {listing(sorted(both))}, which belong to node "
                f"{name!r}. Condition on the whole node, or take them out of it."
            )
    inside = {channel for channels in nodes.values() for channel in channels}
    return given, [name for name in chosen if name not in nodes and name not in inside]


def make_design(
    container: Container, request: Request, nodes: dict[str, list[str]]
) -> Design:
    """Lay out the analysis on the channels that have to be read."""
    names = list(nodes)
    if len(names) < 2:
        raise ValueError(
            f"A link needs two channels or nodes, but there are only {names}. Check "
            "picks and info['bads']."
        )
    check_memory(
        5 * len(names) ** 2,
        f"{len(names):,} x {len(names):,} links",
        "Pick fewer channels, or group them with nodes=",
    )
    wanted = _wanted(request.indices, names)
    given_names, others = _conditions(container, request, nodes)
    given_nodes = np.array([name in given_names for name in names])
    sources, targets = wanted.any(axis=1), wanted.any(axis=0)
    needed = sources | targets | given_nodes | request.orthogonalize

    variables: list[str] = []
    members = []
    for channels, use in zip(nodes.values(), needed.tolist(), strict=True):
        members.append(np.arange(len(variables), len(variables) + use * len(channels)))
        variables += channels * use
    given = np.arange(len(others)) + len(variables)
    hubs = None
    if request.indices is not None and request.nodes is None:
        fewer = min(sources, targets, key=np.count_nonzero) | given_nodes
        hubs = np.concatenate([*(members[i] for i in np.flatnonzero(fewer)), given])
    return Design(names, variables + others, members, wanted, given_nodes, given, hubs)
