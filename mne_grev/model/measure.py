"""The measures of all links of one recording, as arrays ``[source, target, ...]``."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.blocks import split_blocks
from ..core.cross_spectra import CrossSpectra
from ..core.estimators import Estimator, Spectral
from ..core.fit import Fit
from ..core.links import LinkEstimates, batch_size, estimate_links
from ..core.models import Models
from ..core.moments import Moments, total_gram
from ..core.pegc import predictive_error_test
from ..core.reversal import Terms, asymmetry, error_terms, reversal_tests
from ..core.spectral import directed_spectra
from ..io.recording import Recording
from ..results.scales import Arrays
from .design import Design
from .factored import factored_gc, model_batches, phase_measures
from .flow import FlowSums
from .measurement import Measurement, join_scales
from .moments import TooLittleDataError, check_amount, each_order
from .network import Usable
from .order import Scale, at_scales
from .spectra import each_taper


def measure(
    recording: Recording, design: Design, unit_blocks: np.ndarray | None = None
) -> Measurement:
    """Measure and test the wanted links in a prepared recording, or a part of it.

    ``unit_blocks`` holds a rising block number for each unit, in place of blocks of
    equal size. The terms then have an entry for each number, 0 where it has no data.
    """
    asked = design
    if design.lacks_evidence:
        design = replace(design, reverse=True, test=design.test or "f")
    lowered = at_scales(recording, design.scales)
    parts: list[Measurement] = []
    flow = None if design.flow is None else FlowSums(design)
    for scale, own in zip(design.scales, lowered, strict=True):
        try:
            parts.append(_measure_scale(own, design, scale, unit_blocks, flow))
        except TooLittleDataError:
            if not parts:
                raise
            parts.append(_unmeasured(design))  # a window that marked spans have cut
    measured = parts[0] if len(parts) == 1 else join_scales(parts, asked)
    if flow:
        measured = replace(measured, flow=flow.total(measured.ladder))
    if design.empty is not None:
        for values in measured.measures.values():
            values[design.empty] = np.nan
    if design.withheld.any():
        missing = np.isnan(measured.measures[design.names[0]])
        withheld = design.withheld[..., None] if design.axis else design.withheld
        measured.measures["withheld"] = np.where(missing, np.nan, withheld)
    return measured


def _unmeasured(design: Design) -> Measurement:
    return Measurement({name: np.full(design.shape, np.nan) for name in design.names})


def _measure_scale(
    recording: Recording,
    design: Design,
    scale: Scale,
    unit_blocks: np.ndarray | None,
    flow: FlowSums | None,
) -> Measurement:
    """Measure the links at one scale, in a recording at its rate."""
    if design.tapers:
        return _measure_spectra(recording, design, unit_blocks, flow)
    network, measured = design.network, _unmeasured(design)
    orders, (estimator, filled) = scale.order * network.pairs, design.estimator(scale)
    if not orders.any():
        return measured
    spans = recording.spans(scale.lags)
    check_amount(recording, spans, scale.lags, network.model_size)
    blocks = _blocks(recording, spans, scale.lags, design, unit_blocks)
    present = np.array([len(block) > 0 for block in blocks])
    blocks, usable = [block for block in blocks if len(block)], None
    for pairs, moments in each_order(
        recording, network, orders, scale.lags, blocks, scale.searched
    ):
        if usable is None:  # these moments hold all pairs
            usable = Usable.of(network, moments, recording.silent_channels())
        measured = _noting(measured, usable, moments)
        most = batch_size(
            moments.order, network.model_size, len(blocks), design.n_outputs
        )
        if not pairs.any() or not (batches := usable.batches(pairs, most)):
            continue
        links = _estimate(recording, moments, batches, design, estimator)
        values, terms = link_measures(links, moments.shares)
        if design.directed:
            values |= directed_measures(moments, batches[0], estimator, recording.scale)
        for name, dense in measured.measures.items():
            _scatter(dense, values[name], links.ends, network.wanted, filled)
        if flow:
            number = design.decims.index(scale.decim)
            flow.add(number, links.ends, terms["trgc"], moments.shares, filled)
        if design.keep_terms:
            shares = np.zeros(len(present))
            shares[present] = moments.shares
            measured = replace(measured, shares=shares)
            for name, own in terms.items():
                _add_terms(measured, name, own, links.ends, network.wanted, filled)
    return measured


def _measure_spectra(
    recording: Recording,
    design: Design,
    unit_blocks: np.ndarray | None,
    flow: FlowSums | None,
) -> Measurement:
    """Measure the links from tapered cross-spectra, in place of VAR models."""
    network, measured = design.network, _unmeasured(design)
    unconverged = np.zeros(network.wanted.shape, bool)
    assert design.tapers is not None
    for tapered in each_taper(
        recording,
        network,
        design.tapers,
        *design.estimator(design.scales[0]),
        by_block=design.by_block,
        unit_blocks=unit_blocks,
        whole_spectrum=not design.phase,
    ):
        measured = _noting(measured, tapered.usable, tapered.spectra)
        if not (batches := model_batches(tapered)):
            continue
        wanted = network.wanted
        terms: dict[str, Terms] = {}
        if design.phase:
            ends, values = phase_measures(tapered, batches)
        else:
            links, failed = factored_gc(recording, tapered, batches, design.reverse)
            values, terms = link_measures(links, tapered.spectra.shares)
            ends, wanted = links.ends, wanted & ~failed
            unconverged |= failed & network.pairs
        for name, dense in measured.measures.items():
            _scatter(dense, values[name], ends, wanted, tapered.filled)
        if flow:
            flow.add(0, ends, terms["trgc"], tapered.spectra.shares, tapered.filled)
        if design.keep_terms:
            measured = replace(measured, shares=tapered.shares)
            for name, own in terms.items():
                _add_terms(measured, name, own, ends, wanted, tapered.filled)
    pairs = np.array(network.names, object)[np.argwhere(np.triu(unconverged))]
    return replace(measured, unconverged=pairs.tolist())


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
    estimator: Estimator,
) -> LinkEstimates:
    """Estimate GC and test it. The predictive-error test reads the data again."""
    test, reverse = design.test, design.reverse
    links = estimate_links(moments, batches, estimator, test=test, reverse=reverse)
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


def _noting(
    measured: Measurement, usable: Usable, sums: Moments | CrossSpectra
) -> Measurement:
    """Note the signals that could not be used, and the amount of data."""
    return replace(
        measured,
        flat=usable.flat_names,
        copies=usable.copy_names,
        n_samples=sums.n_windows,
        n_blocks=len(sums.shares),
    )


def _add_terms(
    measured: Measurement,
    name: str,
    terms: Terms,
    ends: np.ndarray,
    wanted: np.ndarray,
    filled: np.ndarray | None,
) -> None:
    """Put some links' terms into dense arrays, with zeros for the absent blocks."""
    assert measured.shares is not None
    shape, present = measured.measures["gc"].shape, measured.shares > 0
    if name not in measured.terms:
        by_block = np.zeros((*shape, len(present)), np.float32)
        measured.terms[name] = Terms(by_block, np.zeros(shape))
    padded = np.zeros((*terms.influence.shape[:-1], len(present)), np.float32)
    padded[..., present] = terms.influence
    unsteady = np.broadcast_to(terms.unsteady, padded.shape[:-1])
    for out, values in zip(measured.terms[name], (padded, unsteady), strict=True):
        _scatter(np.asarray(out), values, ends, wanted, filled)
