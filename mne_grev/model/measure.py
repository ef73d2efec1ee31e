"""The measures of all links of one recording, as arrays ``[source, target, ...]``."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..core.blocks import split_blocks
from ..core.estimators import Estimator, Spectral
from ..core.fit import Fit
from ..core.links import LinkEstimates, batch_size, estimate_links
from ..core.models import Models
from ..core.moments import Moments, total_gram
from ..core.pegc import predictive_error_test
from ..core.reversal import Terms, asymmetry, error_terms, reversal_tests
from ..core.spectral import directed_spectra
from ..io.recording import Recording
from .design import Design
from .moments import check_amount, sum_moments
from .network import Usable

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Measurement:
    """The measures of a recording or a part of it, and what they rest on.

    Attributes
    ----------
    measures : dict of ndarray, shape (n_nodes, n_nodes, ...)
        The measures, NaN where not computed. If a delay may explain some links,
        "withheld" is 1 for those.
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


def measure(
    recording: Recording, design: Design, unit_blocks: np.ndarray | None = None
) -> Measurement:
    """Measure and test the wanted links in a prepared recording, or a part of it.

    ``unit_blocks`` holds a rising block number for each unit, in place of blocks of
    equal size. The terms then have an entry for each number, 0 where it has no data.
    """
    recording = recording.decimated(recording.decim)
    network, order = design.network, design.orders.order
    pairs_by_order = (
        {order: network.pairs}
        if isinstance(order, int)
        else {own: order == own for own in np.unique(order[order > 0]).tolist()}
    )
    measured = Measurement(
        {name: np.full(design.shape, np.nan) for name in design.names}
    )
    for own, pairs in pairs_by_order.items():
        spans = recording.spans(own)
        check_amount(recording, spans, own, network.model_size)
        blocks = _blocks(recording, spans, own, design, unit_blocks)
        moments = sum_moments(recording, network, own, [b for b in blocks if len(b)])
        usable = Usable.of(network, moments, recording.silent_channels())
        most = batch_size(
            own, network.model_size, len(moments.counts), design.n_outputs
        )
        measured = _noting(measured, usable, moments)
        if batches := usable.batches(pairs, most):
            links = _estimate(recording, moments, batches, design)
            values, terms = link_measures(links, moments.shares)
            if design.directed:
                values |= directed_measures(
                    moments, batches[0], design.estimator, recording.scale
                )
            for name, dense in measured.measures.items():
                _scatter(dense, values[name], links.ends, network.wanted, design.filled)
            if design.keep_terms:
                present = np.array([len(block) > 0 for block in blocks])
                measured = _with_terms(
                    measured, terms, links.ends, present, moments, design
                )
    if design.withheld.any():
        gc = measured.measures["gc"]
        withheld = design.withheld.reshape(gc.shape[:2] + (1,) * (gc.ndim - 2))
        measured.measures["withheld"] = np.where(np.isnan(gc), np.nan, withheld)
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
    design: Design,
    unit_blocks: np.ndarray | None,
) -> list[np.ndarray]:
    """Share the spans among blocks, if anything needs them."""
    if unit_blocks is not None:
        numbers = unit_blocks[recording.units.containing(spans[:, 0])]
        return np.split(
            spans, numbers.searchsorted(np.arange(1, unit_blocks.max() + 1))
        )
    if design.by_block:
        return split_blocks(spans, order)
    return [spans]


def _estimate(
    recording: Recording,
    moments: Moments,
    batches: list[Models],
    design: Design,
) -> LinkEstimates:
    """Estimate GC and test it. The predictive-error test reads the data again."""
    test, reverse = design.test, design.reverse
    links = estimate_links(
        moments, batches, design.estimator, test=test, reverse=reverse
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


def _noting(measured: Measurement, usable: Usable, moments: Moments) -> Measurement:
    """Note the signals that could not be used, and the amount of data."""
    return replace(
        measured,
        flat=usable.flat_names,
        copies=usable.copy_names,
        n_samples=moments.n_windows,
        n_blocks=len(moments.counts),
    )


def _with_terms(
    measured: Measurement,
    terms: dict[str, Terms],
    ends: np.ndarray,
    present: np.ndarray,
    moments: Moments,
    design: Design,
) -> Measurement:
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
            _scatter(np.asarray(out), values, ends, computed, design.filled)
    shares = np.zeros(len(present))
    shares[present] = moments.shares
    return replace(measured, terms=dense, shares=shares)
