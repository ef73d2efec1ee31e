"""From links among components to a result in terms of channels, seconds and places."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.preparing import Prepared
from ..inputs.recording import Recording
from ..results.interactions import Interactions
from ..results.records import AlignmentRecord
from .artefacts import artefact_of
from .head import Head
from .method import Link, Source
from .spectra import N_BLOCKS, Components, CrossSpectra

# A small error of phase looks like a delay of about one sample, whatever its size.
_EQUIPMENT_SAMPLES = 1.5


def _forwardness(positions: np.ndarray | None, n_channels: int) -> np.ndarray:
    """Return each sensor's place from the back (0) to the front (1), or NaN."""
    if positions is None:
        return np.full(n_channels, np.nan)
    along = positions[:, 1] - np.nanmin(positions[:, 1])
    return along / (np.nanmax(along) or 1)


def _artefacts(
    sources: list[Source],
    components: Components,
    spectra: CrossSpectra,
    recording: Recording,
    types: np.ndarray,
    positions: np.ndarray | None,
) -> np.ndarray:
    """Return what each source looks like, other than brain."""
    sizes = components.scale * recording.scale
    sizes /= [sizes[types == kind].mean() or 1 for kind in types]
    forwardness = _forwardness(positions, len(types))
    marks = [
        artefact_of(
            source.filter @ components.signals,
            recording.sfreq,
            source.pattern @ components.loadings * sizes,
            forwardness,
            spectra.between(source.filter[:, None])[:, 0, 0].real,
            components.frames.freqs(recording.sfreq),
        )
        for source in sources
    ]
    return np.array(marks, str)


def _places(
    head: Head | None,
    sources: list[Source],
    ends: np.ndarray,
    components: Components,
    scale: np.ndarray,
) -> dict[str, Any]:
    """Return the fields of a result that need a head model."""
    if head is None:
        return {}
    places = head.places(sources, components, scale)
    regions = np.array([place.region for place in places], str)[ends].tolist()
    return {
        "positions": np.reshape([place.position for place in places], (-1, 3))[ends],
        "goodness_of_fit": np.array([place.goodness_of_fit for place in places])[ends],
        "regions": regions if head.has_regions else None,
        "brain_box": head.box,
    }


def _on_channels(
    sources: list[Source], components: Components, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sources' patterns and filters in the channels' own units."""
    shape = len(sources), len(components.signals)
    patterns = np.reshape([source.pattern for source in sources], shape)
    filters = np.reshape([source.filter for source in sources], shape)
    return (
        patterns @ components.loadings * components.scale * scale,
        filters @ components.filters / scale,
    )


def describe(
    links: list[Link],
    components: Components,
    spectra: CrossSpectra,
    recording: Recording,
    prepared: Prepared,
    head: Head | None,
    alpha: float,
) -> Interactions:
    """Make the result for the links among the components of a recording."""
    each_end = [source for link in links for source in (link.sender, link.receiver)]
    sources = list(dict.fromkeys(each_end))
    ends = np.array([sources.index(source) for source in each_end], int).reshape(-1, 2)
    freqs = components.frames.freqs(recording.sfreq)
    patterns, filters = _on_channels(sources, components, recording.scale)
    space = prepared.fitted.space
    types = space.ch_types or ["misc"] * recording.n_channels
    marks = _artefacts(
        sources, components, spectra, recording, np.array(types), space.positions
    )

    delays = np.array([link.delay for link in links]) / recording.sfreq
    status = (prepared.provenance.alignment or AlignmentRecord()).status
    instant = delays * prepared.signals.sfreq < _EQUIPMENT_SAMPLES
    equipment = instant & (status in ("corrected", "unresolved"))
    marks = np.where(equipment[:, None] & (marks[ends] == ""), "equipment", marks[ends])
    measures = [link.measures for link in links]
    step = recording.sfreq / components.frames.length
    one_way = np.array([each.has_direction(alpha) for each in measures], bool)
    feedback = np.array([each.is_feedback(step) for each in measures], bool)
    gc, gc_back = np.reshape([each.gc for each in measures], (-1, 2)).T
    decim = round(prepared.signals.sfreq / recording.sfreq)
    return Interactions(
        sources=ends,
        patterns=patterns[ends],
        filters=filters[ends],
        directed=one_way & ~feedback & ~(instant & (status == "unresolved")),
        feedback=feedback,
        p_values=np.array([link.p_value for link in links]),
        p_direction=np.array([each.p_value for each in measures]),
        gc=gc,
        gc_back=gc_back,
        mtrgc=np.array([each.mtrgc[0] for each in measures]),
        spectra=np.reshape([each.spectra for each in measures], (-1, 2, len(freqs))),
        freqs=freqs,
        delays=delays,
        artefacts=marks.tolist(),
        **_places(head, sources, ends, components, recording.scale),
        ch_names=recording.names,
        ch_types=types,
        ch_positions=space.positions,
        sfreq=prepared.signals.sfreq,
        n_components=len(components.signals),
        provenance=replace(prepared.provenance, decim=decim, n_blocks=N_BLOCKS),
    )
