"""Wrap measures as results: one for all data, or one for each epoch or run."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..core.blocks import MOST_BLOCKS, count_windows
from ..core.workers import Workers
from ..results import Result, TrialResults
from ..results.records import Provenance, plain
from ..results.summary import count
from ..utils.messages import warn
from .describing import describe_unusable
from .measuring import Measured, Quantities, blank_measures
from .memory import Job, check_job, result_size
from .preparing import Prepared
from .summing import TooLittleDataError
from .windows import Windows, measure

Kind = TypeVar("Kind", bound=Result)
Finish = Callable[[Prepared, Measured, Windows | None], Measured]


def analyse(
    kind: type[Kind],
    prepared: Prepared,
    quantities: Quantities,
    workers: Workers,
    finish: Finish = lambda prepared, measured, windows: measured,
) -> Kind | TrialResults[Kind]:
    """Measure the links and build the result; with ``pool=False``, one for each unit.

    ``finish`` may add measures that follow from the others.
    """
    windows, pooled = Windows.of(prepared), prepared.options.pool
    n_units = 1 if pooled else len(prepared.signals.units)
    check_request(prepared, quantities, windows, workers)
    refusals = []

    def analyse_unit(unit: int, workers: Workers) -> Kind:
        part = prepared if pooled else one_unit(prepared, unit)
        try:
            measured = finish(
                part, measure(part, quantities, windows, workers), windows
            )
        except TooLittleDataError as error:
            refusals.append(error)
            measured = _nothing_measured(part, quantities, windows)
        return build_result(kind, part, measured, windows)

    if pooled:
        results = TrialResults([analyse_unit(0, workers)])
    else:
        results = TrialResults(workers.share(analyse_unit, range(n_units), "Epochs"))
    if len(refusals) == n_units:
        raise refusals[0]
    warn_of_nan([result.provenance for result in results], prepared.provenance)
    return results[0] if pooled else results


def check_request(
    prepared: Prepared,
    quantities: Quantities,
    windows: Windows | None,
    workers: Workers,
) -> None:
    """Refuse an analysis whose data, work and results would not fit in memory."""
    network, signals, recording = prepared.network, prepared.signals, prepared.recording
    n_units = 1 if prepared.options.pool else len(signals.units)
    n_parts = n_units * (len(windows.starts) if windows else 1)
    n_outputs = prepared.n_outputs
    in_flight = 0 if n_parts == 1 else 3 * workers.n_threads
    held = signals.held + (recording.held if prepared.decim > 1 else 0)
    held += result_size(
        len(network.names),
        n_outputs,
        n_parts + in_flight,
        len(quantities.names),
        quantities.keep_terms,
    )
    share = (
        min(1, windows.length / signals.units.lengths.mean() if windows else 1)
        / n_units
    )
    if n_parts > 1:
        held += math.ceil(3 * share * signals.size * workers.n_threads)
    job = Job(
        network,
        int(np.max(prepared.order)),
        math.ceil(share * recording.size),
        n_blocks=MOST_BLOCKS if quantities.by_block else 1,
        n_spans=math.ceil(len(recording.segments) / n_units),
        n_freqs=quantities.estimator.n_freqs,
        n_outputs=quantities.estimator.n_freqs if quantities.directed else n_outputs,
        n_ways=1 + quantities.reverse,
    )
    check_job(job, workers.n_threads, held, at_once=n_parts > 1)


def one_unit(prepared: Prepared, unit: int) -> Prepared:
    """Keep one epoch or run, and record which it is."""
    units = prepared.signals.units
    row = (
        None
        if units.metadata is None
        else units.metadata.iloc[[unit]].to_dict("records")[0]
    )
    signals = prepared.signals.select([unit])
    provenance = replace(
        prepared.provenance,
        duration=count_windows(signals.segments) / signals.sfreq,
        n_epochs=int(units.events is not None),
        n_runs=1,
        n_segments=len(signals.segments),
        epoch=int(units.index[unit]),
        event=None if units.events is None else str(units.events[unit]) or None,
        metadata=row and {str(key): _as_json(value) for key, value in row.items()},
        fingerprints=prepared.fingerprints[unit],
    )
    recording = signals.decimated(prepared.decim)
    return replace(
        prepared, signals=signals, recording=recording, provenance=provenance
    )


def _as_json(value: object) -> object:
    """Keep numbers and text, and write anything else, such as a date, as text."""
    value = plain(value)
    return (
        value
        if isinstance(value, bool | int | float | str | list | None)
        else str(value)
    )


def _nothing_measured(
    prepared: Prepared, quantities: Quantities, windows: Windows | None
) -> Measured:
    measures = blank_measures(prepared, quantities)
    if windows is None:
        return Measured(measures, n_skipped=1)
    n_windows = len(windows.starts)
    stacked = {
        name: np.repeat(x[..., None], n_windows, -1) for name, x in measures.items()
    }
    return Measured(stacked, n_skipped=n_windows)


def build_result(
    kind: type[Kind],
    prepared: Prepared,
    measured: Measured,
    windows: Windows | None = None,
) -> Kind:
    """Give measures their axes, and the record of how they were made."""
    space = prepared.fitted.space
    return kind(
        measures=measured.measures,
        names=list(prepared.network.names),
        sfreq=prepared.signals.sfreq,
        order=prepared.order * prepared.decim,
        times=windows.times.copy() if windows else None,
        positions=None if space.positions is None else space.positions.copy(),
        ch_types=space.ch_types and list(space.ch_types),
        settings=prepared.settings,
        provenance=record_measuring(prepared.provenance, measured, windows is not None),
        **(prepared.axis.fields if prepared.axis else {}),
    )


def record_measuring(
    provenance: Provenance, measured: Measured, windowed: bool = False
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
    sentences = describe_unusable(noted)
    if measured.n_skipped:
        parts = count(measured.n_skipped, "window") if windowed else "An epoch or run"
        sentences.append(f"{parts} with too little clean data gave NaN.")
    return replace(noted, steps=provenance.steps + sentences)


def warn_of_nan(records: list[Provenance], prepared: Provenance) -> None:
    """Warn once of each sentence that measuring added to the prepared record."""
    added = (step for record in records for step in record.steps[len(prepared.steps) :])
    for sentence in dict.fromkeys(added):
        warn(sentence)
