"""From links among components to a result, with marks for likely artefacts."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import fft

from ..results.interactions import STABLE, Interactions
from ..results.records import AlignmentRecord
from .components import Components, Sensors
from .dipoles import Head, Place
from .inputs import Searched
from .links import Link, Source
from .spectra import CrossSpectra
from .stability import Recurrence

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


def _shapes(
    sources: list[Source], components: Components, sensors: Sensors
) -> np.ndarray:
    """Return the patterns with all types of channel on one scale, (n, n_channels).

    Electrodes are taken against their median, so that a pole is as large as it is
    focal. A broad pole is the far side of a source, or the reference.
    """
    types, sizes = np.array(sensors.types), components.scale
    sizes = sizes / [sizes[types == kind].mean() or 1 for kind in types]
    sizes[types == "misc"] = 1  # these have no unit in common
    patterns = np.reshape([s.pattern for s in sources], (-1, len(components.signals)))
    shapes = patterns @ components.loadings * sizes
    for rows in sensors.averaged:
        shapes[:, rows] -= np.median(shapes[:, rows], axis=1, keepdims=True)
    return shapes


def _artefacts(
    sources: list[Source],
    shapes: np.ndarray,
    components: Components,
    spectra: CrossSpectra,
    searched: Searched,
) -> np.ndarray:
    """Return what each source looks like, other than brain."""
    forwardness = _forwardness(searched.sensors.positions, shapes.shape[1])
    sfreq = searched.recordings[0].sfreq
    marks = [
        artefact_of(
            source.filter @ components.signals,
            sfreq,
            shape,
            forwardness,
            spectra.spectrum(source.filter),
            components.frames.freqs(sfreq),
        )
        for source, shape in zip(sources, shapes, strict=True)
    ]
    return np.array(marks, str)


def _channel_near(pole: int, place: Place | None, sensors: Sensors) -> str:
    """Name the channel over a source's known place, or else at its focal pole."""
    if place is None or not place.is_known or sensors.positions is None:
        return sensors.names[pole]
    distances = np.linalg.norm(sensors.positions - place.position, axis=1)
    usable = (np.array(sensors.types) == sensors.types[pole]) & np.isfinite(distances)
    nearest = np.where(usable, distances, np.inf).argmin() if usable.any() else pole
    return sensors.names[nearest]


def _in_halves(source: Source, finds: list[Recurrence]) -> list[np.ndarray]:
    """Return a source's patterns in the halves that found one of its links again."""
    return [
        match.ends[find.link.ends.index(source)].pattern
        for find in finds
        if source in find.link.ends
        for match in find.again
    ]


def _of_sources(
    finds: list[Recurrence],
    components: Components,
    spectra: CrossSpectra,
    searched: Searched,
    head: Head | None,
) -> dict[str, Any]:
    """Return the fields of a result that describe each end of each link."""
    each_end = [source for find in finds for source in find.link.ends]
    sources, sensors = list(dict.fromkeys(each_end)), searched.sensors
    ends = np.array([sources.index(source) for source in each_end], int).reshape(-1, 2)
    shapes, m = _shapes(sources, components, sensors), len(components.signals)
    poles = np.abs(shapes).argmax(axis=1)
    # A source has the sign that makes its focal pole positive.
    signs = np.sign(shapes[np.arange(len(sources)), poles])[ends, None]
    patterns = signs * np.reshape([s.pattern for s in sources], (-1, m))[ends]
    filters = signs * np.reshape([s.filter for s in sources], (-1, m))[ends]
    fields = {
        "sources": ends,
        "patterns": patterns @ components.loadings * components.scale,
        "filters": filters @ components.filters,
        "artefacts": _artefacts(sources, shapes, components, spectra, searched)[ends],
    }
    if n := len(searched.subjects):
        held_out = np.reshape([f.held_out_filters(n) for f in finds], (-1, n, 2, m))
        fields["held_out_filters"] = (
            signs * held_out.swapaxes(0, 1) @ components.filters
        )

    places: list[Any] = [None] * len(sources)
    if head is not None:
        in_halves = [_in_halves(source, finds) for source in sources]
        places = head.places(sources, in_halves, components)
        regions = np.array([place.region for place in places], str)[ends].tolist()
        fields |= {
            "positions": np.reshape([p.position for p in places], (-1, 3))[ends],
            "position_radii": np.array([p.radius for p in places])[ends],
            "goodness_of_fit": np.array([p.goodness_of_fit for p in places])[ends],
            "regions": regions if head.has_regions else None,
            "brain_box": head.box,
        }
    names = [_channel_near(*each, sensors) for each in zip(poles, places, strict=True)]
    return fields | {"peak_channels": np.array(names, str)[ends].tolist()}


def describe(
    finds: list[Recurrence],
    components: Components,
    spectra: CrossSpectra,
    searched: Searched,
    head: Head | None,
    alpha: float,
) -> Interactions:
    """Make the result: the stable links by their strength, and then the others."""
    sfreq, sensors = searched.recordings[0].sfreq, searched.sensors
    freqs, step = components.frames.freqs(sfreq), sfreq / components.frames.length
    status = (searched.provenance.alignment or AlignmentRecord()).status

    def is_instant(link: Link) -> bool:
        return link.delay * searched.sfreq / sfreq < _EQUIPMENT_SAMPLES

    def is_directed(link: Link) -> bool:
        withheld = is_instant(link) and status == "unresolved"
        one_way = link.measures.has_direction(alpha)
        return one_way and not link.measures.is_feedback(step) and not withheld

    def stability(find: Recurrence) -> float:
        return find.stability(is_directed(find.link))

    finds = sorted(finds, key=lambda f: (stability(f) < STABLE, -f.link.measures.gc[0]))
    links = [find.link for find in finds]
    measures = [link.measures for link in links]
    gc, gc_back = np.reshape([each.gc for each in measures], (-1, 2)).T
    fields = _of_sources(finds, components, spectra, searched, head)
    marks = fields.pop("artefacts")
    equipment = np.array([is_instant(link) for link in links], bool)[:, None]
    equipment &= status in ("corrected", "unresolved")
    intervals = np.reshape([find.delay_interval() for find in finds], (-1, 2))
    return Interactions(
        **fields,
        stability=np.array([stability(find) for find in finds]),
        directed=np.array([is_directed(link) for link in links], bool),
        feedback=np.array([each.is_feedback(step) for each in measures], bool),
        p_values=np.array([link.p_value for link in links]),
        p_direction=np.array([each.p_value for each in measures]),
        gc=gc,
        gc_back=gc_back,
        mtrgc=np.array([each.mtrgc[0] for each in measures]),
        spectra=np.reshape([each.spectra for each in measures], (-1, 2, len(freqs))),
        freqs=freqs,
        delays=np.array([link.delay for link in links]) / sfreq,
        delay_intervals=intervals / sfreq,
        artefacts=np.where(equipment & (marks == ""), "equipment", marks).tolist(),
        ch_names=sensors.names,
        ch_types=sensors.types,
        ch_positions=sensors.positions,
        sfreq=searched.sfreq,
        n_components=len(components.signals),
        subjects=searched.subjects,
        provenance=searched.provenance,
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
