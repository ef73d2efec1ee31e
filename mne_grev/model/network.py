"""The nodes and links of an analysis, and the models that its usable signals give."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.cross_spectra import CrossSpectra
from ..core.linalg import RANK_TOLERANCE, submatrix
from ..core.models import Models, joint_model, pair_models
from ..core.moments import Moments
from ..core.products import ChannelPairs
from ..io.recording import FLAT
from ..utils.messages import listing
from .selection import Selection

# A copy leaves less than this share of a signal's variance unexplained, even as a
# 32-bit float.
_COPY = 1e-10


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
    grouped : bool
        Whether the nodes are groups of channels or regions.
    """

    names: list[str]
    signals: list[str]
    members: list[np.ndarray]
    wanted: np.ndarray
    given_nodes: np.ndarray
    given: np.ndarray
    grouped: bool

    @classmethod
    def lay_out(cls, selection: Selection, signals: list[str]) -> Network:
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

    def fitted_together(self, pairs: np.ndarray) -> np.ndarray:
        """Mark the pairs of signals that the models of these pairs of nodes join."""
        joined = np.pad(pairs | np.eye(len(pairs), dtype=bool), (0, 1))
        given = np.append(self.given_nodes, True)
        joined |= given | given[:, None]
        return joined[np.ix_(self.signal_nodes, self.signal_nodes)]

    def pairwise(self) -> Network:
        """Return the same links, conditioned on nothing."""
        no_nodes = np.zeros_like(self.given_nodes)
        return replace(self, given_nodes=no_nodes, given=self.given[:0])

    @cached_property
    def model_size(self) -> int:
        """The most signals that any model has."""
        sizes = np.array([len(members) for members in self.members])
        largest_pair = np.sort(sizes[~self.given_nodes])[-2:]
        return len(self.given) + int(sizes[self.given_nodes].sum() + largest_pair.sum())


@dataclass(frozen=True)
class Usable:
    """The usable part of a network.

    Attributes
    ----------
    network : Network
        The network.
    correlation : ndarray, shape (n_signals, n_signals)
        The correlations, 0 where unknown.
    flat : ndarray of bool, shape (n_signals,)
        The signals that do not vary, or that come from a channel that mostly does not.
    copies : ndarray, shape (n_copies, 2)
        The pairs of signals that are equal up to scale, the earlier first.
    """

    network: Network
    correlation: np.ndarray
    flat: np.ndarray
    copies: np.ndarray

    @classmethod
    def of(
        cls, network: Network, moments: Moments | CrossSpectra, silent: list[str]
    ) -> Usable:
        """Find the flat and the copied signals. ``silent`` ones count as flat."""
        covariance = moments.covariance()
        variance = covariance.diagonal()
        flat = variance < FLAT
        if silent:
            flat |= np.isin(network.signals, silent)
        gain = 1 / np.sqrt(np.where(flat, np.inf, variance))
        correlation = covariance * gain * gain[:, None]
        first, second = np.nonzero(np.abs(correlation) > 1 - _COPY / 2)
        copies = np.array([first, second]).T[first < second]
        return cls(network, correlation, flat, copies)

    @property
    def flat_names(self) -> list[str]:
        """The names of the flat signals, each once."""
        return list(
            dict.fromkeys(self.network.signals[i] for i in np.flatnonzero(self.flat))
        )

    @property
    def copy_names(self) -> list[list[str]]:
        """The names of the pairs of copies."""
        return [
            [self.network.signals[i] for i in pair] for pair in self.copies.tolist()
        ]

    def _usable(self, distinct: bool) -> np.ndarray:
        """Leave out flat signals, and copies of those that are conditioned on."""
        usable = ~self.flat
        network = self.network
        for first, second in self.copies.tolist():
            given = [
                network.given,
                *(network.members[i] for i in np.flatnonzero(network.given_nodes)),
            ]
            first_given, second_given = np.isin([first, second], np.concatenate(given))
            if first_given or second_given or distinct:
                usable[first if second_given and not first_given else second] = False
        return usable

    def batches(
        self,
        pairs: np.ndarray,
        most: int,
        distinct: bool = False,
    ) -> list[Models]:
        """Return the models for these pairs of nodes, ``most`` in a batch.

        With ``distinct``, a copied signal is used once only.
        """
        network, usable = self.network, self._usable(distinct)
        nodes, others = network.members, network.given
        if not usable.all():
            nodes, others = (
                [node[usable[node]] for node in nodes],
                others[usable[others]],
            )
        present = np.array([len(node) > 0 for node in nodes])
        pairs = np.triu(pairs & present & present[:, None], 1)
        if len(self.copies):
            alone = {int(node[0]): i for i, node in enumerate(nodes) if len(node) == 1}
            for first, second in self.copies.tolist():
                if first in alone and second in alone:
                    pairs[alone[first], alone[second]] = False

        conditions = np.flatnonzero(network.given_nodes)

        def given(without: np.ndarray | list[int]) -> np.ndarray:
            return np.concatenate(
                [*(nodes[i] for i in conditions if i not in without), others]
            )

        free = ~network.given_nodes
        batches = []
        if free.any():
            batches += pair_models(nodes, pairs & free & free[:, None], given([]), most)
            for node in conditions.tolist():
                own = np.arange(len(nodes)) == node
                some = pairs & ((own & free[:, None]) | (free & own[:, None]))
                batches += pair_models(nodes, some, given([node]), most)
        if len(conditions) and (inner := pairs & ~free & ~free[:, None]).any():
            wanted = np.flatnonzero(inner.any(axis=0) | inner.any(axis=1))
            batches.append(joint_model(nodes, wanted, given(wanted)))
        for models in batches:
            self._check_rank(models)
        return batches

    def _check_rank(self, models: Models) -> None:
        """Refuse a model in which one signal is a combination of the others."""
        channels = models.channels.reshape(-1, models.channels.shape[-1])
        if channels.shape[1] == 2:
            return
        values = np.linalg.eigvalsh(submatrix(self.correlation, channels, channels))
        missing = (values < RANK_TOLERANCE).sum(axis=1)
        if not missing.any():
            return
        from scipy.linalg import qr

        rows, lacking = channels[missing.argmax()], missing.max()
        ranked = qr(submatrix(self.correlation, rows, rows), mode="r", pivoting=True)[1]
        spare = dict.fromkeys(self.network.signals[i] for i in rows[ranked[-lacking:]])
        way_out = "group channels with nodes= and a few n_components="
        if self.network.grouped:
            way_out = "keep fewer n_components"
        raise ValueError(
            f"The data are rank deficient: {len(rows)} signals that share a model have "
            f"rank {len(rows) - lacking}, as after an average reference, Maxwell "
            "filtering, projectors or ICA. The past of one is then a combination of "
            "the others', and its own influence is undefined. Leave out "
            f"{lacking} (for example {listing(spare)}), {way_out}, "
            "condition on a short list, or analyse pairs."
        )
