"""What is measured in prepared data: which links, by which models, with which tests."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.estimators import Estimator, Regression, StateSpace
from ..core.frames import evenly
from ..core.reversal import ReversalTests
from ..core.spectral import DirectedSpectra
from ..results.scales import Arrays, main_scale, reach, scale_weights
from ..utils.messages import warn
from .factored import PHASE_MEASURES
from .frequencies import FrequencyAxis
from .measure import measure
from .moments import TooLittleDataError
from .network import Network
from .options import Options
from .order import MOST_DIRECT_LAGS, Scale, choose_scales, plain_scale
from .request import Prepared
from .tapers import Tapers

# So many single epochs show the scale of a link that one epoch can show.
_EPOCHS_JUDGED = 8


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

    @classmethod
    def of(
        cls,
        prepared: Prepared,
        in_parts: bool = False,
        decims: Sequence[int] = (),
        **wanted: Any,
    ) -> Design:
        """Choose the scales and orders. ``wanted`` are the fields from ``test`` on.

        Data that will be measured ``in_parts``, as windows and single epochs are too,
        have each pair's scale chosen here from all parts together. ``decims`` are the
        factors of a ladder that is already known.
        """
        options, axis = prepared.options, prepared.request.axis
        recording, network = prepared.recording, prepared.network
        in_parts = in_parts or bool(options.window) or not options.pool
        # If the next pass would be the same as the order search's, one serves both.
        keep = not (in_parts or decims or options.conditional)
        by_block = bool(wanted.get("reverse")) or wanted.get("test") == "robust"
        if options.method == "var":
            scales = choose_scales(
                recording, network, options, axis, decims, keep, by_block
            )
        else:
            wanted.setdefault("tapers", Tapers.of(recording, options, axis))
            scales = [Scale(wanted["tapers"].order, options.plain_decim)]
        _warn_at_ceiling(scales[-1], options)
        design = cls(
            network,
            scales,
            recording.sfreq,
            axis,
            options.estimator == "state_space",
            _withheld(prepared),
            _empty(prepared, scales[0].decim),
            prepared.provenance.bandwidth,
            **wanted,
        )
        if len(scales) == 1 or not (axis or in_parts or options.conditional):
            return design
        design = replace(design, evidence=design._find_evidence(prepared))
        # A group may need a coarser scale than this recording does, but never a finer.
        return design.at_chosen_scales(and_coarser=True) if axis else design

    def for_other(self, prepared: Prepared) -> Design:
        """Return the same design for another version of the data, at its own orders."""
        wanted = ("test", "reverse", "directed", "keep_terms", "tapers", "phase")
        return Design.of(
            prepared,
            decims=self.decims,
            flow=None if self.flow is None else prepared.own_links,
            **{name: getattr(self, name) for name in wanted},
        )

    def knowing(self, ladder: Arrays) -> Design:
        """Take the evidence for the scales from a measurement of this design."""
        found = {k: v for k, v in ladder.items() if k not in ("decim", "order")}
        return replace(self, evidence=self.evidence or found)

    @property
    def decims(self) -> list[int]:
        """The factor by which each scale's rate is below that of the input."""
        return [scale.decim for scale in self.scales]

    def _find_evidence(self, prepared: Prepared) -> Arrays:
        """Judge the scales by pairwise models of all data.

        Conditional models could not judge: at too coarse a scale a mediator hides
        less, and an indirect link would choose just that scale.
        """
        recording, scales = prepared.recording, self.scales
        network = self.network.pairwise()
        if prepared.options.conditional:
            scales = choose_scales(
                recording, network, prepared.options, self.axis, self.decims
            )
        if self.axis:
            return {"needed": np.array([scale.needed for scale in scales], int)}
        pairwise = Design(network, scales, self.sfreq, None, False, self.withheld)
        ladders = [measure(recording, pairwise).ladder]
        if not prepared.options.pool:  # a link may point another way in each epoch
            for unit in evenly(np.unique(recording.segment_units), _EPOCHS_JUDGED):
                with suppress(TooLittleDataError):
                    ladders.append(measure(recording.select([unit]), pairwise).ladder)
        return {
            name: np.sum([ladder[name] for ladder in ladders], axis=0)
            for name in ("count", "asymmetry", "strength")
        }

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


def best_single_scale(prepared: Prepared) -> Scale:
    """Return the rate and order of the one plain model that suits the data best."""
    options = prepared.options
    if options.has_ladder and (options.max_order or np.inf) > MOST_DIRECT_LAGS:
        design = Design.of(prepared, in_parts=True)
        best = design.scales[main_scale(design.ladder(design.evidence))]
        most = options.max_order and min(options.max_order, best.lags * best.decim)
        options = replace(options, decim=best.decim, max_order=most)
    scale = plain_scale(prepared.recording, prepared.network, options)
    _warn_at_ceiling(scale, prepared.options)
    return scale


def _warn_at_ceiling(scale: Scale, options: Options) -> None:
    if (
        options.max_order
        and scale.at_ceiling
        and scale.lags >= options.max_order // scale.decim
    ):
        warn(
            f"The order chosen by {str(options.order).upper()} is at its ceiling, "
            f"max_order={options.max_order}. Longer delays are not modelled: raise "
            "max_order, or leave it out."
        )


def _empty(prepared: Prepared, decim: int) -> np.ndarray | None:
    """Mark the frequencies or bands of each link that either of its nodes lacks."""
    axis, recording = prepared.request.axis, prepared.recording
    if axis is None:
        return None
    nyquist = [(recording.sfreq / decim / 2, np.inf)]
    by_signal = np.array(
        [
            axis.lost_to(recording.gaps.get(name, []) + nyquist)
            for name in recording.names
        ]
    )
    lacks = np.array([by_signal[own].any(axis=0) for own in prepared.network.members])
    return lacks[:, None] | lacks


def _withheld(prepared: Prepared) -> np.ndarray:
    """Mark the links that a delay which remains in some channel reaches."""
    options, network = prepared.options, prepared.network
    alignment = prepared.provenance.alignment
    doubtful = set(alignment.doubtful if alignment else ())
    if not doubtful:
        return np.zeros(network.wanted.shape, bool)
    nodes = prepared.settings.nodes or {name: [name] for name in network.names}
    marked = np.array([not doubtful.isdisjoint(nodes[name]) for name in network.names])
    given = doubtful.intersection(network.signals[i] for i in network.given)
    # These bring a doubtful channel into every link.
    spread = options.in_source_space or prepared.provenance.projectors or given
    if spread or (marked & (network.given_nodes | options.orthogonalize)).any():
        marked[:] = True
    return marked[:, None] | marked
