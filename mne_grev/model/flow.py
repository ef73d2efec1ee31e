"""The blocks' terms of net TRGC, added up over each node's links while measuring."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..core.reversal import Terms
from ..core.significance import centred_terms
from .design import Design
from .measurement import regrouped


class _Links(NamedTuple):
    """Links that were fitted together, with the outputs that their scale gives."""

    scale: int
    ends: np.ndarray
    terms: Terms
    shares: np.ndarray
    filled: np.ndarray | None


class FlowSums:
    """Collects the terms of the links that ``design.flow`` marks.

    Where the scales are chosen in advance, as for all spectra, links are added up at
    once. Otherwise their terms wait for that choice, in single precision.
    """

    def __init__(self, design: Design) -> None:
        assert design.flow is not None
        self._design = design
        self._waiting: list[_Links] = []
        self._sums: Terms | None = None
        counted = 1.0 * (design.flow & design.network.wanted & ~design.withheld)
        # Each link serves both of its ends, so a pair's two links count half each.
        self._counts = counted / np.maximum(counted + counted.T, 1)
        self._weights = None if design.lacks_evidence else self._weigh(design.evidence)

    def add(
        self,
        scale: int,
        ends: np.ndarray,
        terms: Terms,
        shares: np.ndarray,
        filled: np.ndarray | None,
    ) -> None:
        """Take the terms of some links at the scale of this number."""
        terms = Terms(terms.influence.astype(np.float32), terms.unsteady)
        self._waiting.append(_Links(scale, ends, terms, shares, filled))
        if self._weights is not None:
            self._add_up(self._waiting.pop(), self._weights)

    def total(self, evidence: dict[str, np.ndarray]) -> Terms | None:
        """Return the nodes' terms, (n_nodes, ..., n_blocks), if any link was fitted."""
        if self._waiting:
            weights = self._weigh(evidence)
            for links in self._waiting:
                self._add_up(links, weights)
        return self._sums

    def _weigh(self, evidence: dict[str, np.ndarray]) -> np.ndarray:
        """Return what each link counts at each scale, (n_scales, n, n, n_outputs)."""
        design, n = self._design, len(self._counts)
        weights = np.ones((1, n, n, design.n_outputs))
        if len(design.scales) > 1:
            weights = design.weights(evidence).reshape(-1, n, n, design.n_outputs)
            if not design.axis:  # temporal GC is per sample of the input
                weights = (weights.T / design.decims).T
        if design.empty is not None:
            weights = weights * ~design.empty
        return weights * self._counts[..., None]

    def _add_up(self, links: _Links, weights: np.ndarray) -> None:
        n_nodes, (n_links, *_, n_blocks) = (
            len(self._counts),
            links.terms.influence.shape,
        )
        shape = self._design.shape[1:]
        if self._sums is None:
            self._sums = Terms(
                np.zeros((*shape, n_blocks), np.float32), np.zeros(shape)
            )
        outputs = slice(None) if links.filled is None else links.filled
        weights = weights[links.scale][*links.ends][:, outputs].astype(np.float32)
        influence = links.terms.influence.reshape(n_links, -1, n_blocks)
        influence *= weights[..., None]
        influence[np.isnan(influence)] = 0
        unsteady = np.nan_to_num(np.reshape(links.terms.unsteady, (-1, 1)) * weights)
        # A link adds to its source, and takes from its target.
        signs = np.tile(np.array([1, -1], np.float32), n_links)
        incidence = sparse.csc_array(
            (signs, links.ends.T.ravel(), 2 * np.arange(n_links + 1)),
            (n_nodes, n_links),
        )
        summed = incidence @ influence.reshape(n_links, -1)
        summed = centred_terms(summed.reshape(n_nodes, -1, n_blocks), links.shares)
        total = self._sums.influence
        total.reshape(n_nodes, -1, total.shape[-1])[:, outputs] += regrouped(
            summed / np.sqrt(1 - links.shares), total.shape[-1]
        )
        # Amplitudes that change do so for all of a node's links, so these add in full.
        by_output = np.reshape(self._sums.unsteady, (n_nodes, -1))
        by_output[:, outputs] += abs(incidence) @ unsteady
