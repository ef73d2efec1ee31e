"""Measure prepared data and make the result: one for all, or one for each epoch."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..core.blocks import MOST_BLOCKS, count_windows
from ..core.workers import thread_count
from ..io.recording import Recording
from ..results.links import Result, TrialResults
from ..results.records import Provenance, plain
from ..results.summary import count
from ..utils.messages import MOST_NAMED, listing, warn
from .design import Design
from .measure import Arrays, Measurement
from .memory import Job, check_job, result_size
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

    def measured(part: Recording) -> Measurement:
        found = measure_windows(part, design, windows)
        return (
            replace(found, measures=found.measures | finish(found, part))
            if finish
            else found
        )

    if prepared.options.pool:
        result = build_result(
            kind, prepared, design, measured(recording), windows, settings
        )
        warn_of_nan([result.provenance], prepared.provenance)
        return result
    units, results = range(len(recording.units)), TrialResults[Kind]()
    answers = each_part(
        lambda unit: measured(recording.select([unit])), units, "Epochs"
    )
    for unit, found in enumerate(answers):
        found = found or _nothing_measured(design, windows)
        facts = _unit_facts(recording, unit)
        results.append(
            build_result(kind, prepared, design, found, windows, settings, facts)
        )
    warn_of_nan([result.provenance for result in results], prepared.provenance)
    return results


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
    held = signals.held + (signals.held // signals.decim if signals.decim > 1 else 0)
    held += result_size(
        len(network.names),
        n_outputs,
        n_parts + in_flight,
        len(design.names),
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
        int(np.max(design.orders.order)),
        math.ceil(share * signals.size / signals.decim),
        n_blocks=MOST_BLOCKS if design.by_block else 1,
        n_spans=math.ceil(len(signals.segments) / n_units),
        n_freqs=design.estimator.n_freqs,
        n_outputs=design.estimator.n_freqs if design.directed else n_outputs,
        n_ways=1 + design.reverse,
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
    measures = {name: np.full(shape, np.nan) for name in design.names}
    return Measurement(measures, n_skipped=len(windows.starts) if windows else 1)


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
    selection, recording, orders = (
        prepared.request.selection,
        prepared.recording,
        design.orders,
    )
    provenance = replace(
        prepared.provenance, order_at_ceiling=orders.at_ceiling, **facts or {}
    )
    max_order = orders.ceiling and orders.ceiling * recording.decim
    return kind(
        measures=measured.measures,
        names=list(design.network.names),
        sfreq=recording.sfreq,
        order=orders.order * recording.decim,
        times=windows.times.copy() if windows else None,
        positions=deepcopy(selection.positions),
        ch_types=selection.ch_types and list(selection.ch_types),
        settings=replace(prepared.settings, max_order=max_order, **settings or {}),
        provenance=record_measuring(provenance, measured, windows is not None),
        **(design.axis.fields if design.axis else {}),
    )


def record_measuring(
    provenance: Provenance, measured: Measurement, windowed: bool = False
) -> Provenance:
    """Add the amount of data in a fit, and what was left NaN."""
    explained = {*provenance.predictable, *provenance.unstable}
    noted = replace(
        provenance,
        flat=[name for name in measured.flat if name not in explained],
        copies=measured.copies,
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
    }
    return [
        f"{reason} give NaN links: {listing(names, MOST_NAMED)}."
        for reason, names in reasons.items()
        if names
    ]
