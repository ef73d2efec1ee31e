"""Find the signals that can be fitted, and make batches of models from them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.linalg import RANK_TOLERANCE, submatrix
from ..core.models import Models, joint_model, pair_models
from ..core.moments import Moments
from ..utils.messages import listing
from .network import Network

# Signals have a range of about 1, so a variance below this is rounding.
FLAT = 1e-20
# A copy leaves less than this share of a signal's variance unexplained, even as a
# 32-bit float.
_COPY = 1e-10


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
    def of(cls, network: Network, moments: Moments, silent: list[str]) -> Usable:
        """Find the flat and the copied signals, given the ``silent`` channels."""
        covariance = moments.covariance()
        variance = covariance.diagonal()
        flat = variance < FLAT
        for channel in silent:
            flat[network.fed_by.get(channel, [])] = True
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
