"""What is measured in prepared data: which links, by which models, with which tests."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..core.estimators import Estimator, Regression, StateSpace
from ..core.reversal import ReversalTests
from ..core.spectral import DirectedSpectra
from ..results.scales import Arrays, reach, scale_weights
from .factored import PHASE_MEASURES
from .frequencies import FrequencyAxis
from .network import Network
from .order import Scale
from .tapers import Tapers


@dataclass(frozen=True)
class Design:
    """What to measure.

    Attributes
    ----------
    network : Network
        The nodes and links.
    scales : list of Scale
        The rates and orders of the models, from the finest on.
    sfreq : float
        The rate of the input.
    axis : FrequencyAxis | None
        The frequencies or bands, or None for temporal GC.
    by_state : bool
        Whether temporal GC derives the reduced model from the full one.
    withheld : ndarray of bool, shape (n_nodes, n_nodes)
        The links that an equipment delay may explain.
    empty : ndarray of bool, shape (n_nodes, n_nodes, n_outputs) | None
        The frequencies or bands that a filter took out of a link's signals.
    bandwidth : float | None
        The frequency above which no signal holds anything, in Hz.
    evidence : dict of ndarray
        What chooses among the scales; see :mod:`mne_grev.results.scales`. If there are
        several and this is empty, measuring finds it.
    test : {"robust", "f", "pegc"} | None
        The test of the GC.
    reverse : bool
        Whether to check by time reversal, which gives standard errors too.
    directed : bool
        Whether to add PDC, generalised PDC and DTF.
    keep_terms : bool
        Whether a check keeps each block's terms, to be resampled.
    tapers : Tapers | None
        Those of the cross-spectra that take the place of VAR models.
    phase : bool
        Whether to read the phase slope index from these, and no GC.
    flow : ndarray of bool, shape (n_nodes, n_nodes) | None
        The links whose terms a check adds up, to test each node's net outflow.
    """

    network: Network
    scales: list[Scale]
    sfreq: float
    axis: FrequencyAxis | None
    by_state: bool
    withheld: np.ndarray
    empty: np.ndarray | None = None
    bandwidth: float | None = None
    evidence: Arrays = field(default_factory=dict)
    test: str | None = None
    reverse: bool = False
    directed: bool = False
    keep_terms: bool = False
    tapers: Tapers | None = None
    phase: bool = False
    flow: np.ndarray | None = None

    def knowing(self, ladder: Arrays) -> Design:
        """Take the evidence for the scales from a measurement of this design."""
        found = {k: v for k, v in ladder.items() if k not in ("decim", "order")}
        return replace(self, evidence=self.evidence or found)

    @property
    def decims(self) -> list[int]:
        """The factor by which each scale's rate is below that of the input."""
        return [scale.decim for scale in self.scales]

    def ladder(self, evidence: Arrays) -> Arrays:
        """Return what a result keeps of the scales, given the evidence for each."""
        decims, pairs = np.array(self.decims), self.network.pairs
        orders = np.array([scale.order * scale.decim * pairs for scale in self.scales])
        return {
            "decim": decims,
            "order": orders,
            "count": np.ones_like(orders),
            **evidence,
        }

    def weights(self, evidence: Arrays) -> np.ndarray:
        """Return each scale's share in each link; see :func:`scale_weights`."""
        axis = self.axis.fields if self.axis else {}
        return scale_weights(
            self.ladder(evidence), self.sfreq, axis.get("freqs"), axis.get("bands")
        )

    def at_chosen_scales(self, and_coarser: bool = False) -> Design:
        """Leave out the models that no link is read from."""
        if len(self.scales) == 1:
            return self
        weights = self.weights(self.evidence)
        used = weights.reshape(*weights.shape[:3], -1).sum(axis=-1) > 0
        if and_coarser:
            used = np.logical_or.accumulate(used)
        scales = [
            replace(scale, order=scale.order * own)
            for scale, own in zip(self.scales, used, strict=True)
        ]
        return replace(self, scales=scales)

    def estimator(self, scale: Scale) -> tuple[Estimator, np.ndarray | None]:
        """Return the kind of GC at a scale, and the frequencies or bands it gives."""
        if self.axis is None:
            return StateSpace() if self.by_state else Regression(), None
        rates = self.sfreq / np.array([self.scales[0].decim, scale.decim])
        served = reach(rates, self.axis.tops, fade=False)[int(rates[1] < rates[0])]
        return self.axis.estimator(rates[1], served > 0, self.bandwidth)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a measure: source, target, and any frequency or band."""
        return self.network.wanted.shape + ((len(self.axis),) if self.axis else ())

    @property
    def n_outputs(self) -> int:
        """The number of frequencies or bands, or 1 for temporal GC."""
        return len(self.axis) if self.axis else 1

    @property
    def lacks_evidence(self) -> bool:
        """Whether measuring has to judge the scales, which takes a reversal."""
        return len(self.scales) > 1 and not self.evidence

    @property
    def by_block(self) -> bool:
        """Whether the moments must be kept block by block."""
        tested = self.reverse or self.phase or self.test == "robust"
        return tested or self.lacks_evidence

    @property
    def names(self) -> list[str]:
        """The measures, in the order that a result keeps them."""
        if self.phase:
            return list(PHASE_MEASURES)
        names = ["gc", "net_gc", *(["p_gc"] if self.test else []), "gc_bias"]
        if self.reverse:
            names += [
                "gc_reversed",
                "mtrgc",
                "trgc",
                *list(ReversalTests.__annotations__)[1:],
            ]
        return names + list(DirectedSpectra._fields) if self.directed else names
