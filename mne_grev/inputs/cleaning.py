"""The input stage that all analyses share: estimate the steps, then apply them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.blocks import count_windows
from ..core.workers import Workers
from ..results.records import Provenance
from ..utils.limits import check_memory
from ..utils.names import find_names
from .alignment import Alignment, estimate_alignment
from .bandwidth import LowPass, Periodograms, find_low_pass
from .containers import Container, Projection
from .degenerate import find_predictable
from .drift import has_drift
from .evoked import Averages, contrast_epochs
from .hum import Hum
from .notch import Notch, Polynomial
from .options import CleaningOptions
from .recording import Recording
from .screening import Screened, screen
from .steps import Difference, Mute, Step

# The search for delays holds this many values of cross-spectra for two channels.
_SPECTRA_A_PAIR = 64


@dataclass(frozen=True)
class Content:
    """What the spectrum of the filtered channels shows.

    Attributes
    ----------
    freqs : ndarray, shape (n_freqs,)
        The frequencies in Hz.
    shares : ndarray, shape (n_channels, n_freqs)
        Their shares of each channel's power; zero for an unusable channel.
    low_pass : LowPass | None
        Any low-pass.
    predictable : ndarray of bool, shape (n_channels,)
        The generators and the channels of a lower rate.
    """

    freqs: np.ndarray
    shares: np.ndarray
    low_pass: LowPass | None
    predictable: np.ndarray


@dataclass(frozen=True)
class Cleaning:
    """What was estimated from a recording, and can be applied to another.

    Attributes
    ----------
    alignment : Alignment | None
        The equipment delays, unless they were not looked for.
    hum : Hum
        The mains lines.
    filters : list of Step
        The removal of trends, hum and drift, and any differencing.
    content : Content
        What is left after those.
    averages : Averages | None
        The evoked responses, if they were subtracted and not contrasted away.
    """

    alignment: Alignment | None
    hum: Hum
    filters: list[Step]
    content: Content
    averages: Averages | None


@dataclass(frozen=True)
class Cleaned:
    """Clean data, how they were cleaned, and the record of it."""

    recording: Recording
    cleaning: Cleaning
    provenance: Provenance
    fingerprints: list[list[str]]


def clean(
    container: Container,
    names: list[str],
    options: CleaningOptions,
    workers: Workers,
    groups: np.ndarray | None = None,
    known: Cleaning | None = None,
) -> Cleaned:
    """Turn these channels into clean segments.

    ``groups`` holds a condition for each epoch, with -1 to leave it out. With a
    ``known`` cleaning, its steps are applied and none is estimated.
    """
    projection = container.projection(names)
    alignment = (
        known.alignment
        if known
        else find_alignment(container, projection.channels, options.align, workers)
    )
    needed = alignment.needs(projection.channels) if alignment else projection.channels
    screened = screen(container, needed, options, workers, groups)
    recording = _project(
        _align(screened.recording, alignment, workers), projection, names
    )

    hum = known.hum if known else screened.hum
    filters = known.filters if known else _choose_filters(recording, hum, options)
    for step in filters:
        recording = recording.apply(step, workers)
    if not len(recording.segments):
        raise ValueError(f"The data are too short for difference={options.difference}.")
    content = known.content if known else _survey(recording)
    unusable = content.predictable | [name in screened.exploding for name in names]
    if unusable.any():
        recording = recording.apply(Mute(unusable))

    before_evoked = replace(recording, loaded=False)
    recording, averages, n_types = _remove_evoked(recording, options, known)
    if screened.span is not None:
        recording = recording.crop(*screened.span)
    cleaning = Cleaning(alignment, hum, filters, content, averages)
    provenance = _record(before_evoked, screened, cleaning)
    provenance = replace(
        provenance, projectors=projection.names, evoked_removed=n_types
    )
    return Cleaned(recording, cleaning, provenance, screened.fingerprints)


def find_alignment(
    container: Container, names: list[str], align: Any, workers: Workers
) -> Alignment | None:
    """Estimate the equipment delays on all good channels of these channels' types.

    The whole recording is used, so neither picks nor times change the estimate.
    """
    if align is None or (container.kind == "source" and align == "auto"):
        return None
    is_given = isinstance(align, Mapping)
    group = container.names if is_given else container.of_same_types(names)
    recording = container.read(names if is_given else group)
    check_memory(
        recording.memory_to_survey + _SPECTRA_A_PAIR * recording.n_channels**2,
        f"the equipment delays of {recording.n_channels:,} channels",
        "Drop channels from the data, pass align=None",
    )
    types = container.types(group) or [""] * len(group)
    places = find_names(group, container.names, "picks")

    def read(start: int, stop: int) -> np.ndarray:
        x = recording.read(start, stop)
        return x if np.isfinite(x.sum()) else np.nan_to_num(x, posinf=0, neginf=0)

    return estimate_alignment(
        read, recording.segments, container.sfreq, group, types, align, workers, places
    )


def _align(
    recording: Recording, alignment: Alignment | None, workers: Workers
) -> Recording:
    step = alignment and alignment.on(recording.names, recording.scale)
    return recording.apply(step, workers) if step and step.changes_data else recording


def _project(
    recording: Recording, projection: Projection, names: list[str]
) -> Recording:
    """Apply any projectors, and keep just these channels."""
    if not projection.matrices and recording.names == names:
        return recording
    places = {name: place for place, name in enumerate(recording.names)}
    taken = np.eye(recording.n_channels)[[places[name] for name in projection.channels]]
    matrices = [matrix @ taken for matrix in projection.matrices] or [taken]
    # A flat channel has no scale, and gains a signal from a reference projector.
    silent = recording.silent_channels()
    sizes = recording.scale * [name not in silent for name in recording.names]
    scale = np.abs(matrices[0]) @ sizes
    mixed = [
        n
        for n, row in zip(names, matrices[0], strict=True)
        if np.count_nonzero(row) > 1
    ]
    silences = {k: spans for k, spans in recording.silences.items() if k not in mixed}
    projected = recording.mix(matrices, names, np.where(scale > 0, scale, 1))
    return replace(projected, silences=silences)


def _has_evoked(recording: Recording, options: CleaningOptions) -> bool:
    units = recording.units
    return options.remove_evoked and units.events is not None and len(units) > 1


def _choose_filters(
    recording: Recording, hum: Hum, options: CleaningOptions
) -> list[Step]:
    """Return the steps that remove trends, hum and drift, and take differences."""
    drift = options.detrend == "local" or (
        options.detrend == "auto"
        and not options.difference
        and has_drift(recording, _has_evoked(recording, options))
    )
    lines = (0.0, *hum.lines) if drift else tuple(hum.lines)
    steps: list[Step] = [Polynomial(options.degree)] if options.degree else []
    steps += [Notch(lines, recording.sfreq)] if lines else []
    return steps + ([Difference(options.difference)] if options.difference else [])


def _survey(recording: Recording) -> Content:
    periodograms = Periodograms.of(recording)
    shares = periodograms.shares()
    predictable = find_predictable(periodograms, shares)
    shares[predictable] = 0
    low_pass = find_low_pass(shares, periodograms.freqs)
    return Content(periodograms.freqs, shares, low_pass, predictable)


def _remove_evoked(
    recording: Recording, options: CleaningOptions, known: Cleaning | None
) -> tuple[Recording, Averages | None, int]:
    """Return the data without evoked responses, any averages, and their number."""
    averages = known.averages if known else None
    if averages is None:
        if not _has_evoked(recording, options):
            return recording, None, 0
        if options.pool:
            contrasted, n_types = contrast_epochs(recording)
            return contrasted, None, n_types
        averages = Averages.of(recording)
    return averages.subtract(recording), averages, len(averages.differences)


def _record(recording: Recording, screened: Screened, cleaning: Cleaning) -> Provenance:
    """Record what was done, given the filtered data; they are not read."""
    if screened.span is not None:
        recording = recording.between(*screened.span)
    sfreq, units = recording.sfreq, recording.units
    used = count_windows(recording.spans(0))
    overlap = (count_windows(recording.segments) - used) / sfreq
    notches = [step.lines for step in cleaning.filters if isinstance(step, Notch)]
    names = np.array(recording.names, object)
    return Provenance(
        n_runs=len(np.unique(units.runs)),
        n_epochs=0 if units.events is None else len(units),
        n_segments=len(recording.segments),
        duration=used / sfreq,
        excluded=replace(screened.excluded, overlap=overlap),
        alignment=cleaning.alignment.record if cleaning.alignment else None,
        line_freqs=[round(line, 2) for line in cleaning.hum.lines],
        drift_removed=any(0 in lines for lines in notches),
        predictable=list(names[cleaning.content.predictable]),
        unstable=[name for name in screened.exploding if name in recording.names],
        fingerprints=[digest for unit in screened.fingerprints for digest in unit],
    )
