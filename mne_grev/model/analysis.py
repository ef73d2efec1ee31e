"""Measure prepared data and make the result: one for all, or one for each epoch."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..core.blocks import MOST_BLOCKS, count_windows
from ..core.reversal import Terms
from ..core.workers import thread_count
from ..io.recording import LARGEST_COPY, Recording
from ..results.flow import gather_flow
from ..results.links import Result, TrialResults
from ..results.order import Order
from ..results.records import Provenance, plain
from ..results.scales import Arrays, choose_scale, main_scale
from ..results.summary import count
from ..utils.messages import MOST_NAMED, listing, warn
from .design import Design
from .measurement import Measurement
from .memory import Job, check_job, result_size
from .plan import plan_alike
from .request import Prepared
from .windows import Windows, each_part, measure_windows

Kind = TypeVar("Kind", bound=Result)
# What adds the measures that follow from the others, given the data that they are of.
Finish = Callable[[Measurement, Recording], Arrays]


def analyse(
    kind: type[Kind],
    prepared: Prepared,
    design: Design,
    finish: Finish | None = None,
    **settings: Any,
) -> Kind | TrialResults[Kind]:
    """Measure the links and build the result, which records these ``settings`` too.

    With ``pool=False`` there is a result for each epoch or run.
    """
    windows, recording = Windows.of(prepared), prepared.recording
    check_request(prepared, design, windows)

    by_net = settings.get("rule") == "trgc"
    parts = _measure_parts(prepared, design, windows)
    second_runs = [_without_delays(prepared, design, windows, parts)]
    for other in prepared.spared():
        own_design = plan_alike(design, other)
        own = _measure_parts(other, own_design, windows)
        second_runs.append(_without_delays(other, own_design, windows, own))
        parts = [
            part.with_links(other.network.wanted, spared)
            for part, spared in zip(parts, own, strict=True)
        ]
    for links, again in filter(None, second_runs):
        parts = [
            part.phase_doubted(links, other)
            if design.phase
            else part.doubted(links, other, by_net)
            for part, other in zip(parts, again, strict=True)
        ]
    results, pooled = TrialResults[Kind](), prepared.options.pool
    for unit, found in enumerate(parts):
        if finish:
            data = recording if pooled else recording.select([unit])
            found = replace(found, measures=found.measures | finish(found, data))
        facts = None if pooled else _unit_facts(recording, unit)
        results.append(
            build_result(kind, prepared, design, found, windows, settings, facts)
        )
    warn_of_nan([result.provenance for result in results], prepared.provenance)
    return results[0] if pooled else results


def _without_delays(
    prepared: Prepared,
    design: Design,
    windows: Windows | None,
    parts: list[Measurement],
) -> tuple[np.ndarray, list[Measurement]] | None:
    """Check again by the models of ``parts``, without any possible equipment delays.

    Returns the links that those delays could change, and their new measurements.
    """
    realigned = prepared.realigned() if design.reverse or design.phase else None
    if realigned is None:
        return None
    network = realigned.network
    again = replace(design, network=network, keep_terms=False, flow=None)
    again = again.knowing(parts[0].ladder).at_chosen_scales()
    try:
        return network.wanted, _measure_parts(realigned, again, windows)
    except ValueError:  # rebuilding left too few dimensions for a conditional model
        return network.wanted, [_nothing_measured(design, windows)] * len(parts)


def _measure_parts(
    prepared: Prepared, design: Design, windows: Windows | None
) -> list[Measurement]:
    """Measure all data together or, with ``pool=False``, each epoch or run."""
    recording = prepared.recording
    if prepared.options.pool:
        return [measure_windows(recording, design, windows)]
    answers = each_part(
        lambda unit: measure_windows(recording.select([unit]), design, windows),
        range(len(recording.units)),
        "Epochs",
    )
    return [found or _nothing_measured(design, windows) for found in answers]


def check_request(
    prepared: Prepared,
    design: Design,
    windows: Windows | None,
) -> None:
    """Refuse an analysis whose data, work and results would not fit in memory."""
    network, signals = design.network, prepared.recording
    n_units = 1 if prepared.options.pool else len(signals.units)
    n_parts = n_units * (len(windows.starts) if windows else 1)
    n_outputs = design.n_outputs
    in_flight = 0 if n_parts == 1 else 3 * thread_count()
    finest, n_scales = design.scales[0], len(design.scales)
    estimator, _ = design.estimator(finest)
    held = signals.held + sum(s.searched.size for s in design.scales[1:] if s.searched)
    if design.scales[-1].decim > 1:
        held += min(signals.size // max(2, finest.decim), max(held, LARGEST_COPY))
    held += result_size(
        len(network.names),
        n_outputs,
        n_parts + in_flight,
        len(design.names) * (1 if n_scales == 1 else 2 * n_scales + 2),
        design.keep_terms,
    )
    share = (
        min(1, windows.length / signals.units.lengths.mean() if windows else 1)
        / n_units
    )
    if n_parts > 1:
        held += math.ceil(3 * share * signals.size * thread_count())
    job = Job(
        network,
        1 if design.tapers else finest.lags,  # spectra check their own size
        math.ceil(share * signals.size / finest.decim),
        n_blocks=MOST_BLOCKS if design.by_block else 1,
        n_spans=math.ceil(len(signals.segments) / n_units),
        n_freqs=estimator.n_freqs,
        n_outputs=estimator.n_freqs if design.directed else n_outputs,
        n_ways=1 + (design.reverse or design.lacks_evidence),
        compares=np.ndim(finest.order) > 0,
    )
    check_job(job, thread_count(), held, at_once=n_parts > 1)


def _unit_facts(recording: Recording, unit: int) -> dict[str, Any]:
    """Return the entries of the provenance that belong to one epoch or run."""
    units, segments = (
        recording.units,
        recording.segments[recording.segment_units == unit],
    )
    row = (
        None
        if units.metadata is None
        else units.metadata.iloc[[unit]].to_dict("records")[0]
    )
    assert units.fingerprints is not None
    return {
        "duration": count_windows(segments) / recording.sfreq,
        "n_epochs": int(units.events is not None),
        "n_runs": 1,
        "n_segments": len(segments),
        "epoch": int(units.index[unit]),
        "event": None if units.events is None else str(units.events[unit]) or None,
        "metadata": row and {str(key): _as_json(value) for key, value in row.items()},
        "fingerprints": units.fingerprints[unit],
    }


def _as_json(value: object) -> object:
    """Keep numbers and text, and write anything else, such as a date, as text."""
    value = plain(value)
    return (
        value
        if isinstance(value, bool | int | float | str | list | None)
        else str(value)
    )


def _nothing_measured(design: Design, windows: Windows | None) -> Measurement:
    shape = design.shape + (windows.starts.shape if windows else ())
    names = design.names + (["rate", "order"] if len(design.scales) > 1 else [])
    measures = {name: np.full(shape, np.nan) for name in names}
    nothing = np.zeros(shape[1:])
    flow = None if design.flow is None else Terms(nothing[..., None], nothing)
    n_skipped = len(windows.starts) if windows else 1
    return Measurement(measures, n_skipped=n_skipped, flow=flow)


def build_result(
    kind: type[Kind],
    prepared: Prepared,
    design: Design,
    measured: Measurement,
    windows: Windows | None = None,
    settings: Mapping[str, Any] | None = None,
    facts: Mapping[str, Any] | None = None,
) -> Kind:
    """Give measures their axes and records, with any further settings and facts."""
    selection, coarsest = prepared.request.selection, design.scales[-1]
    provenance = replace(
        prepared.provenance,
        order_at_ceiling=coarsest.at_ceiling and len(design.scales) == 1,
        **facts or {},
    )
    max_order = coarsest.ceiling and coarsest.ceiling * coarsest.decim
    flow = {}
    if measured.flow:
        flow = gather_flow(measured.measures, *measured.flow, measured.shift)
    return kind(
        measures=measured.measures,
        names=list(design.network.names),
        sfreq=design.sfreq,
        order=stated_order(design, measured.ladder, prepared.options.per_pair),
        ladder=deepcopy(measured.ladder),
        by_scale=measured.by_scale,
        flow=flow,
        times=windows.times.copy() if windows else None,
        positions=deepcopy(selection.positions),
        ch_types=selection.ch_types and list(selection.ch_types),
        settings=replace(
            prepared.settings,
            max_order=max_order,
            bandwidth=design.tapers.bandwidth if design.tapers else None,
            **settings or {},
        ),
        provenance=record_measuring(provenance, measured, windows is not None),
        **(design.axis.fields if design.axis else {}),
    )


def stated_order(design: Design, ladder: Arrays, per_pair: bool) -> int | np.ndarray:
    """Return a result's ``order``: each pair's, or the highest at the main scale."""
    scale = design.scales[main_scale(ladder)]
    if not per_pair:
        return Order.at(int(np.max(scale.order)) * scale.decim, scale.decim)
    if "asymmetry" in ladder:
        return np.take_along_axis(ladder["order"], choose_scale(ladder)[None], 0)[0]
    return scale.order * scale.decim


def record_measuring(
    provenance: Provenance, measured: Measurement, windowed: bool = False
) -> Provenance:
    """Add the amount of data in a fit, and what was left NaN."""
    explained = {*provenance.predictable, *provenance.unstable}
    noted = replace(
        provenance,
        flat=[name for name in measured.flat if name not in explained],
        copies=measured.copies,
        unconverged=measured.unconverged,
        n_samples=measured.n_samples,
        n_blocks=measured.n_blocks,
    )
    sentences = _describe_unusable(noted)
    if measured.n_skipped:
        parts = count(measured.n_skipped, "window") if windowed else "An epoch or run"
        sentences.append(f"{parts} with too little clean data gave NaN.")
    return replace(noted, steps=provenance.steps + sentences)


def warn_of_nan(records: list[Provenance], prepared: Provenance) -> None:
    """Warn once of each sentence that measuring added to the prepared record."""
    added = (step for record in records for step in record.steps[len(prepared.steps) :])
    for sentence in dict.fromkeys(added):
        warn(sentence)


def _describe_unusable(provenance: Provenance) -> list[str]:
    """Return sentences that name the channels whose links are NaN, and why."""
    reasons: dict[str, list[Any]] = {
        "Flat channels": provenance.flat,
        "Channels that are copies up to scale": [
            tuple(pair) for pair in provenance.copies
        ],
        "Perfectly predictable channels, such as test signals and channels recorded "
        "at a lower rate,": provenance.predictable,
        "Unstable channels, which grow without bound,": provenance.unstable,
        "Pairs whose spectral factorisation did not converge": [
            tuple(pair) for pair in provenance.unconverged
        ],
    }
    return [
        f"{reason} give NaN links: {listing(names, MOST_NAMED)}."
        for reason, names in reasons.items()
        if names
    ]
