"""The measures of all links of one recording, as arrays ``[source, target, ...]``."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..core.blocks import split_blocks
from ..core.estimators import Estimator, Regression, Spectral, StateSpace
from ..core.fit import Fit
from ..core.grams import total_gram
from ..core.links import LinkEstimates, batch_size, estimate_links
from ..core.models import Models
from ..core.moments import Moments
from ..core.pegc import predictive_error_test
from ..core.reversal import ReversalTests, Terms, asymmetry, error_terms, reversal_tests
from ..core.spectral import DirectedSpectra, directed_spectra
from ..inputs.recording import Recording
from .preparing import Prepared
from .summing import check_amount, sum_moments
from .usable import Usable

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Quantities:
    """What to measure.

    Attributes
    ----------
    estimator : Regression | StateSpace | Spectral
        The kind of GC.
    filled : ndarray | None
        The entries of the frequency axis that it gives; the rest hold no data.
    test : {"robust", "f", "pegc"} | None
        The test of the GC.
    reverse : bool
        Whether to check by time reversal, which gives standard errors too.
    directed : bool
        Whether to add PDC, generalised PDC and DTF.
    keep_terms : bool
        Whether a check keeps each block's terms, to be resampled.
    """

    estimator: Estimator
    filled: np.ndarray | None
    test: str | None
    reverse: bool
    directed: bool
    keep_terms: bool = False

    @classmethod
    def of(
        cls, prepared: Prepared, reverse: bool = False, keep_terms: bool = False
    ) -> Quantities:
        """Resolve the options. Without ``reverse``, spectral GC has no test."""
        options, axis, rate = prepared.options, prepared.axis, prepared.fitted.rate
        if axis is None:
            estimator = (
                StateSpace() if options.estimator == "state_space" else Regression()
            )
            return cls(estimator, None, options.test, reverse, False, keep_terms)
        spectral, filled = axis.estimator(
            prepared.signals.sfreq / rate.decim, rate.bandwidth
        )
        directed = not reverse and options.conditional is True and options.nodes is None
        return cls(
            spectral,
            filled,
            options.test if reverse else None,
            reverse,
            directed,
            keep_terms,
        )

    @property
    def by_block(self) -> bool:
        """Whether the moments must be kept block by block."""
        return self.reverse or self.test == "robust"

    @property
    def names(self) -> list[str]:
        """The measures, in the order that a result keeps them."""
        names = ["gc", "net_gc", *(["p_gc"] if self.test else []), "gc_bias"]
        if self.reverse:
            names += [
                "gc_reversed",
                "mtrgc",
                "trgc",
                *list(ReversalTests.__annotations__)[1:],
            ]
        return names + list(DirectedSpectra._fields) if self.directed else names


@dataclass(frozen=True)
class Measured:
    """The measures of a recording or a part of it, and what they rest on.

    Attributes
    ----------
    measures : dict of ndarray, shape (n_nodes, n_nodes, ...)
        The measures; NaN where not computed.
    flat, copies : list
        The names of the signals, and of the pairs, that could not be used.
    n_samples, n_blocks : int
        The number of predicted samples, and of blocks.
    terms : dict of Terms
        With ``keep_terms``, those of "gc", "net_gc", "mtrgc" and "trgc".
    shares : ndarray, shape (..., n_blocks) | None
        With ``keep_terms``, each block's share of the samples.
    n_skipped : int
        The number of windows with too little clean data.
    """

    measures: Arrays
    flat: list[str] = field(default_factory=list)
    copies: list[list[str]] = field(default_factory=list)
    n_samples: int = 0
    n_blocks: int = 0
    terms: dict[str, Terms] = field(default_factory=dict)
    shares: np.ndarray | None = None
    n_skipped: int = 0


def blank_measures(prepared: Prepared, quantities: Quantities) -> Arrays:
    """Return an array of NaN for each measure."""
    return {name: np.full(prepared.shape, np.nan) for name in quantities.names}


def measure_recording(
    recording: Recording,
    prepared: Prepared,
    quantities: Quantities,
    unit_blocks: np.ndarray | None = None,
) -> Measured:
    """Measure and test the wanted links in the prepared recording, or a part of it.

    ``unit_blocks`` holds a rising block number for each unit, in place of blocks of
    equal size. The terms then have an entry for each number, 0 where it has no data.
    """
    network, order = prepared.network, prepared.order
    pairs_by_order = (
        {order: network.pairs}
        if isinstance(order, int)
        else {own: order == own for own in np.unique(order[order > 0]).tolist()}
    )
    measured = Measured(blank_measures(prepared, quantities))
    for own, pairs in pairs_by_order.items():
        spans = recording.spans(own)
        check_amount(recording, spans, own, network.model_size)
        blocks = _blocks(recording, spans, own, quantities, unit_blocks)
        moments = sum_moments(recording, network, own, [b for b in blocks if len(b)])
        usable = Usable.of(network, moments, recording.silent_channels())
        most = batch_size(
            own, network.model_size, len(moments.counts), prepared.n_outputs
        )
        measured = _noting(measured, usable, moments)
        if batches := usable.batches(pairs, most):
            links = _estimate(recording, moments, batches, quantities)
            values, terms = link_measures(links, moments.shares)
            if quantities.directed:
                values |= directed_measures(
                    moments, batches[0], quantities.estimator, recording.scale
                )
            for name, dense in measured.measures.items():
                _scatter(
                    dense, values[name], links.ends, network.wanted, quantities.filled
                )
            if quantities.keep_terms:
                present = np.array([len(block) > 0 for block in blocks])
                measured = _with_terms(
                    measured, terms, links.ends, present, moments, quantities
                )
    return measured


def link_measures(
    links: LinkEstimates, shares: np.ndarray | None = None
) -> tuple[Arrays, dict[str, Terms]]:
    """Name the measures of links, and return the terms of their errors too.

    Without the blocks' ``shares``, as for a known process, reversal is not tested.
    """
    forward = links.ways[0]
    values = {
        "gc": forward.gc,
        "net_gc": links.net(forward.gc),
        "gc_bias": forward.bias,
    }
    if forward.p is not None:
        values["p_gc"] = forward.p
    if len(links.ways) == 1:
        return values, {}
    differences = asymmetry(links)
    values |= {"gc_reversed": links.ways[1].gc, **differences._asdict()}
    if shares is None:
        return values, {}
    terms = error_terms(links)
    return values | vars(reversal_tests(links, differences, terms, shares)), terms


def directed_measures(
    moments: Moments, joint: Models, estimator: Estimator, scale: np.ndarray
) -> Arrays:
    """Return PDC, generalised PDC and DTF for the links of one joint model."""
    assert isinstance(estimator, Spectral)
    fit, (links,) = Fit(total_gram(moments, joint)), joint.links
    spectra = directed_spectra(
        fit.coefs, fit.ssr, scale[joint.channels], estimator.omega
    )
    sources, targets = links.ends.reshape(2, -1)
    return {
        name: estimator.average(spectrum[0, sources, targets])
        for name, spectrum in spectra._asdict().items()
    }


def _blocks(
    recording: Recording,
    spans: np.ndarray,
    order: int,
    quantities: Quantities,
    unit_blocks: np.ndarray | None,
) -> list[np.ndarray]:
    """Share the spans among blocks, if anything needs them."""
    if unit_blocks is not None:
        numbers = unit_blocks[recording.units.containing(spans[:, 0])]
        return np.split(
            spans, numbers.searchsorted(np.arange(1, unit_blocks.max() + 1))
        )
    if quantities.by_block:
        return split_blocks(spans, order)
    return [spans]


def _estimate(
    recording: Recording,
    moments: Moments,
    batches: list[Models],
    quantities: Quantities,
) -> LinkEstimates:
    """Estimate GC and test it. The predictive-error test reads the data again."""
    test, reverse = quantities.test, quantities.reverse
    links = estimate_links(
        moments, batches, quantities.estimator, test=test, reverse=reverse
    )
    if test != "pegc":
        return links
    p_values = predictive_error_test(moments, batches, recording.read, reverse)
    ways = [replace(way, p=p) for way, p in zip(links.ways, p_values, strict=True)]
    return replace(links, ways=ways)


def _scatter(
    dense: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
    wanted: np.ndarray,
    filled: np.ndarray | None,
) -> None:
    """Put the values of the wanted links into their places."""
    keep = wanted[*ends]
    sources, targets = ends[:, keep]
    if filled is None or len(filled) == dense.shape[2]:
        dense[sources, targets] = values if keep.all() else values[keep]
    else:
        dense[sources[:, None], targets[:, None], filled] = values[keep]


def _noting(measured: Measured, usable: Usable, moments: Moments) -> Measured:
    """Note the signals that could not be used, and the amount of data."""
    return replace(
        measured,
        flat=usable.flat_names,
        copies=usable.copy_names,
        n_samples=moments.n_windows,
        n_blocks=len(moments.counts),
    )


def _with_terms(
    measured: Measured,
    terms: dict[str, Terms],
    ends: np.ndarray,
    present: np.ndarray,
    moments: Moments,
    quantities: Quantities,
) -> Measured:
    """Add the terms as dense arrays, with zeros for blocks that are not present."""
    gc = measured.measures["gc"]
    computed = np.isfinite(gc).reshape(*gc.shape[:2], -1).sum(axis=-1) > 0
    dense = {}
    for name, (influence, unsteady) in terms.items():
        padded = np.zeros((*influence.shape[:-1], len(present)), np.float32)
        padded[..., present] = influence
        dense[name] = Terms(
            np.zeros((*gc.shape, len(present)), np.float32), np.zeros(gc.shape)
        )
        unsteady = np.broadcast_to(unsteady, influence.shape[:-1])
        for out, values in zip(dense[name], (padded, unsteady), strict=True):
            _scatter(np.asarray(out), values, ends, computed, quantities.filled)
    shares = np.zeros(len(present))
    shares[present] = moments.shares
    return replace(measured, terms=dense, shares=shares)
