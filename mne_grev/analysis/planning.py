"""Turn a design into batches of models that can be fitted on given moments."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.linalg import submatrix
from ..core.models import Models, joint_model, pair_models
from ..core.moments import Moments
from ..utils.messages import listing
from .design import Design

# Variables have a range of about 1. These are their least variance, the least share of
# it that one other must leave unexplained, and the least that several others must.
FLAT, _COPY, DEPENDENT = 1e-20, 1e-10, 1e-7


@dataclass(frozen=True)
class Plan:
    """The usable part of a design.

    Attributes
    ----------
    design : Design
        The design.
    correlation : ndarray, shape (n_variables, n_variables)
        The correlations, 0 where unknown.
    flat : ndarray of bool, shape (n_variables,)
        The variables without signal.
    copies : ndarray, shape (n_copies, 2)
        The pairs of variables that are equal up to scale, the earlier first.
    """

    design: Design
    correlation: np.ndarray
    flat: np.ndarray
    copies: np.ndarray

    @classmethod
    def of(cls, design: Design, moments: Moments) -> Plan:
        """Find the flat and the copied variables."""
        covariance = moments.covariance()
        variance = covariance.diagonal()
        flat = variance < FLAT
        gain = 1 / np.sqrt(np.where(flat, np.inf, variance))
        correlation = covariance * gain * gain[:, None]
        first, second = np.nonzero(np.abs(correlation) > 1 - _COPY / 2)
        copies = np.array([first, second]).T[first < second]
        return cls(design, correlation, flat, copies)

    def _usable(self, distinct: bool) -> np.ndarray:
        """Leave out flat variables, and copies of those that are conditioned on."""
        usable = ~self.flat
        design = self.design
        for first, second in self.copies.tolist():
            given = [
                design.given,
                *(design.members[i] for i in np.flatnonzero(design.given_nodes)),
            ]
            first_given, second_given = np.isin([first, second], np.concatenate(given))
            if first_given or second_given or distinct:
                usable[first if second_given and not first_given else second] = False
        return usable

    def batches(
        self,
        pairs: np.ndarray,
        batch_size: Callable[[int], int],
        distinct: bool = False,
    ) -> list[Models]:
        """Return the models for these pairs of nodes, given a size for each batch.

        With ``distinct``, a copied variable is used once only.
        """
        design, usable = self.design, self._usable(distinct)
        nodes, others = design.members, design.given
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

        conditions = np.flatnonzero(design.given_nodes)

        def given(without: np.ndarray | list[int]) -> np.ndarray:
            return np.concatenate(
                [*(nodes[i] for i in conditions if i not in without), others]
            )

        free, most = ~design.given_nodes, batch_size(design.model_size)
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
        """Refuse a model in which one variable is a combination of the others."""
        channels = models.channels.reshape(-1, models.channels.shape[-1])
        if channels.shape[1] == 2:
            return
        values = np.linalg.eigvalsh(submatrix(self.correlation, channels, channels))
        missing = (values < DEPENDENT).sum(axis=1)
        if not missing.any():
            return
        from scipy.linalg import qr

        rows, lacking = channels[missing.argmax()], missing.max()
        ranked = qr(submatrix(self.correlation, rows, rows), mode="r", pivoting=True)[1]
        spare = dict.fromkeys(self.design.variables[i] for i in rows[ranked[-lacking:]])
        raise ValueError(
            f"The data are rank deficient: {len(rows)} signals that share a model have "
            f"rank {len(rows) - lacking}, as after an average reference, Maxwell "
            "filtering, projectors or ICA. The past of one is then a combination of "
            "the others', and its own influence is undefined. Leave out "
            f"{lacking} (for example {listing(spare)}), group channels with nodes= and "
            "a few n_components=, condition on a short list, or analyse pairs."
        )
