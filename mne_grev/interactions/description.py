"""From links among components to a result, with marks for likely artefacts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import fft

from ..io.recording import Recording
from ..model.request import Prepared
from ..results.interactions import Interactions
from ..results.records import AlignmentRecord
from .dipoles import Head
from .links import Link, Source
from .spectra import N_BLOCKS, Components, CrossSpectra

# A small error of phase looks like a delay of about one sample, whatever its size.
_EQUIPMENT_SAMPLES = 1.5
# Heartbeats are spikes (a Gaussian signal has a kurtosis of 3) that repeat after 0.4 to
# 1.5 s, so that their energy correlates with itself by at least this much.
_SPIKY, _BEAT_SECONDS, _REGULAR = 6.0, (0.4, 1.5), 0.2
# Beats are not exactly regular, so that energy is smoothed over this many seconds.
_BEAT_JITTER = 0.1
# Eyes show most in the front fifth of the sensors, and have most of their power up to
# this frequency in Hz.
_FRONT, _EYE_FREQ, _EYE_SHARE = 0.8, 5.0, 0.6
# From 7 Hz up a brain's power falls at least as 1/f. A muscle's is flat or rises.
_MUSCLE_FREQ, _MUSCLE_SLOPE = 7.0, -0.5
# A muscle lies right under a sensor, so that three channels hold half of its pattern.
_FOCAL_CHANNELS, _FOCAL_SHARE = 3, 0.5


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
    space = prepared.request.selection
    types = space.ch_types or ["misc"] * recording.n_channels
    marks = _artefacts(
        sources, components, spectra, recording, np.array(types), space.positions
    )

    delays = np.array([link.delay for link in links]) / recording.sfreq
    status = (prepared.provenance.alignment or AlignmentRecord()).status
    instant = delays * prepared.recording.sfreq < _EQUIPMENT_SAMPLES
    equipment = instant & (status in ("corrected", "unresolved"))
    marks = np.where(equipment[:, None] & (marks[ends] == ""), "equipment", marks[ends])
    measures = [link.measures for link in links]
    step = recording.sfreq / components.frames.length
    one_way = np.array([each.has_direction(alpha) for each in measures], bool)
    feedback = np.array([each.is_feedback(step) for each in measures], bool)
    gc, gc_back = np.reshape([each.gc for each in measures], (-1, 2)).T
    decim = round(prepared.recording.sfreq / recording.sfreq)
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
        sfreq=prepared.recording.sfreq,
        n_components=len(components.signals),
        provenance=replace(prepared.provenance, decim=decim, n_blocks=N_BLOCKS),
    )


def _beats(signal: np.ndarray, sfreq: float) -> bool:
    energy = np.square(np.diff(signal))
    if np.mean(energy**2) < _SPIKY * energy.mean() ** 2:
        return False
    smooth = np.convolve(energy - energy.mean(), np.ones(int(_BEAT_JITTER * sfreq) + 1))
    size = fft.next_fast_len(len(smooth), real=True)
    correlation = fft.irfft(np.abs(fft.rfft(smooth, size)) ** 2, size)
    first, last = (int(seconds * sfreq) for seconds in _BEAT_SECONDS)
    # The rise out of a trough tells a rhythm from a burst that fades.
    rise = correlation[: last + 1] - np.minimum.accumulate(correlation[: last + 1])
    return bool(rise[first:].max(initial=0) > _REGULAR * correlation[0])


def _is_eye(
    shape: np.ndarray, forwardness: np.ndarray, power: np.ndarray, freqs: np.ndarray
) -> bool:
    slow = power[freqs <= _EYE_FREQ].sum() > _EYE_SHARE * power.sum()
    return bool(slow and forwardness[np.abs(shape).argmax()] > _FRONT)


def _is_muscle(shape: np.ndarray, power: np.ndarray, freqs: np.ndarray) -> bool:
    fast = freqs >= _MUSCLE_FREQ
    # A slope needs two octaves and three points, and a focus needs channels around it.
    has_slope = freqs[-1] >= 4 * _MUSCLE_FREQ and fast.sum() >= 3
    if not has_slope or len(shape) < 4 * _FOCAL_CHANNELS:
        return False
    slope = np.polyfit(np.log(freqs[fast]), np.log(power[fast]), 1)[0]
    squares = np.sort(np.square(shape - np.median(shape)))
    focal = squares[-_FOCAL_CHANNELS:].sum() > _FOCAL_SHARE * squares.sum()
    return bool(focal and slope > _MUSCLE_SLOPE)


def artefact_of(
    signal: np.ndarray,
    sfreq: float,
    shape: np.ndarray,
    forwardness: np.ndarray,
    power: np.ndarray,
    freqs: np.ndarray,
) -> str:
    """Return "heart", "eye" or "muscle" if a source looks like one, or else "".

    Parameters
    ----------
    signal : ndarray, shape (n_times,)
        Its time course.
    sfreq : float
        The sampling rate of that.
    shape : ndarray, shape (n_channels,)
        Its pattern, with all types of channel on one scale.
    forwardness : ndarray, shape (n_channels,)
        Each sensor's place from the back (0) to the front (1), or NaN.
    power, freqs : ndarray, shape (n_freqs,)
        Its spectrum.
    """
    if _beats(signal, sfreq):
        return "heart"
    if _is_eye(shape, forwardness, power, freqs):
        return "eye"
    return "muscle" if _is_muscle(shape, power, freqs) else ""
