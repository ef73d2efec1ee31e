"""The nodes and links of an analysis, in terms of the signals of a recording."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.products import ChannelPairs
from .selection import Selection


@dataclass(frozen=True)
class Network:
    """The links to analyse. A *signal* is a channel, or a component of a node.

    Attributes
    ----------
    names : list of str
        The nodes.
    signals : list of str
        The name of each signal: that of its channel, or of its node.
    members : list of ndarray
        The signals of each node; none if no wanted link needs it.
    wanted : ndarray of bool, shape (n_nodes, n_nodes)
        The links.
    given_nodes : ndarray of bool, shape (n_nodes,)
        The nodes that links between other nodes are conditioned on.
    given : ndarray
        The signals that are conditioned on and belong to no node.
    fed_by : dict
        The signals that a channel's silence makes unusable.
    grouped : bool
        Whether the nodes are groups of channels or regions.
    """

    names: list[str]
    signals: list[str]
    members: list[np.ndarray]
    wanted: np.ndarray
    given_nodes: np.ndarray
    given: np.ndarray
    fed_by: dict[str, list[int]]
    grouped: bool

    @classmethod
    def lay_out(
        cls, selection: Selection, signals: list[str], fed_by: dict[str, list[int]]
    ) -> Network:
        """Give each node the signals of its name. The rest are conditioned on."""
        by_name = defaultdict(list)
        for number, name in enumerate(signals):
            by_name[name].append(number)
        names = list(selection.nodes)
        members = [np.array(by_name.pop(name, []), int) for name in names]
        given = np.array([number for rest in by_name.values() for number in rest], int)
        wanted, given_nodes = selection.wanted, selection.given_nodes
        return cls(
            names,
            signals,
            members,
            wanted,
            given_nodes,
            given,
            fed_by,
            selection.grouped,
        )

    @cached_property
    def pairs(self) -> np.ndarray:
        """The pairs of nodes with a wanted link in either direction."""
        return self.wanted | self.wanted.T

    @cached_property
    def hubs(self) -> np.ndarray:
        """Signals of which every pair in a model has one: with ``indices``, few."""
        sources, targets = self.wanted.any(axis=1), self.wanted.any(axis=0)
        if self.grouped or (sources.all() and targets.all()):
            return np.arange(len(self.signals))
        fewer = min(sources, targets, key=np.count_nonzero) | self.given_nodes
        return np.concatenate(
            [*(self.members[i] for i in np.flatnonzero(fewer)), self.given]
        )

    @cached_property
    def signal_pairs(self) -> ChannelPairs:
        """The pairs of signals whose products are needed."""
        return ChannelPairs.star(len(self.signals), self.hubs)

    @cached_property
    def signal_nodes(self) -> np.ndarray:
        """The node of each signal, or -1."""
        nodes = np.full(len(self.signals), -1)
        sizes = [len(members) for members in self.members]
        nodes[np.concatenate(self.members)] = np.repeat(np.arange(len(sizes)), sizes)
        return nodes

    @cached_property
    def model_size(self) -> int:
        """The most signals that any model has."""
        sizes = np.array([len(members) for members in self.members])
        largest_pair = np.sort(sizes[~self.given_nodes])[-2:]
        return len(self.given) + int(sizes[self.given_nodes].sum() + largest_pair.sum())
