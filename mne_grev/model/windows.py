"""Measure a recording in parts: in sliding windows, or epoch by epoch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..core.blocks import MOST_BLOCKS
from ..core.reversal import Terms
from ..core.workers import map_jobs
from ..io.recording import Recording
from ..results.scales import Arrays
from .design import Design
from .measure import measure
from .measurement import Measurement
from .moments import TooLittleDataError
from .request import Prepared

Part = TypeVar("Part")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Windows:
    """Sliding windows: their first samples within a unit, length and centres in s."""

    starts: np.ndarray
    length: int
    times: np.ndarray

    @classmethod
    def of(cls, prepared: Prepared) -> Windows | None:
        """Resolve ``window`` and ``step``, in samples of the input."""
        seconds, step = prepared.settings.window, prepared.settings.step
        if seconds is None or step is None:
            return None
        units, sfreq = prepared.recording.units, prepared.recording.sfreq
        length, longest = max(1, round(seconds * sfreq)), int(units.lengths.max())
        if length > longest:
            raise ValueError(
                f"window={seconds:g} s is longer than the data, which last "
                f"{longest / sfreq:g} s. It is in seconds."
            )
        if np.ptp(units.onsets) > 0.5 / sfreq:
            raise ValueError(
                "With window=, all epochs must start at the same time. Pass tmin=."
            )
        hop = max(1.0, step * sfreq)
        starts = np.rint(np.arange(0, longest - length + 0.5, hop)).astype(int)
        return cls(
            starts, length, units.onsets[0] + (starts + (length - 1) / 2) / sfreq
        )


def cell_coordinates(design: Design, windows: Windows | None) -> tuple[Any, Any, Any]:
    """Return a result's frequencies, bands and times, each of which may be None."""
    axis = design.axis.fields if design.axis else {}
    return axis.get("freqs"), axis.get("bands"), windows.times if windows else None


def in_window(recording: Recording, start: int, length: int) -> Recording:
    """Return these samples of each unit."""
    if start >= recording.units.lengths.max():
        raise TooLittleDataError("Too little data: the window lies past their end.")
    return recording.crop(start, start + length)


def each_part(
    function: Callable[[Part], Answer], parts: Sequence[Part], label: str
) -> Iterator[Answer | None]:
    """Work on windows or epochs. One with too little clean data gives None.

    If all have too little, that error is raised.
    """

    def attempt(part: Part) -> Answer | TooLittleDataError:
        try:
            return function(part)
        except TooLittleDataError as error:
            return error

    refusals = []
    for answer in map_jobs(attempt, parts, label):
        if isinstance(answer, TooLittleDataError):
            refusals.append(answer)
            yield None
        else:
            yield answer
    if len(refusals) == len(parts):
        raise refusals[0]


def measure_windows(
    recording: Recording, design: Design, windows: Windows | None
) -> Measurement:
    """Measure the links. Windows add a last axis, with NaN for too little data."""
    if windows is None:
        return measure(recording, design)
    shape, starts = (*design.shape, len(windows.starts)), windows.starts.tolist()
    measures: Arrays = defaultdict(lambda: np.full(shape, np.nan))
    by_scale: Arrays = defaultdict(
        lambda: np.full((len(design.scales), *shape), np.nan)
    )
    shares, notes = np.zeros((len(starts), MOST_BLOCKS)), []
    terms = {
        name: Terms(np.zeros((*shape, MOST_BLOCKS), np.float32), np.zeros(shape))
        for name in (("gc", "mtrgc", "trgc") if design.keep_terms else ())
    }
    flow, by_node = None, shape[1:]
    if design.flow is not None:
        flow = Terms(np.zeros((*by_node, MOST_BLOCKS), np.float32), np.zeros(by_node))

    def measure_window(start: int) -> Measurement:
        return measure(in_window(recording, start, windows.length), design)

    for time, part in enumerate(each_part(measure_window, starts, "Windows")):
        if part is None:
            continue
        for name, values in part.measures.items():
            measures[name][..., time] = values
        for name, values in part.by_scale.items():
            by_scale[name][..., time] = values
        if part.shares is not None:
            n_blocks = len(part.shares)
            shares[time, :n_blocks] = part.shares
            for name, (influence, unsteady) in terms.items():
                influence[..., time, :n_blocks] = part.terms[name].influence
                np.asarray(unsteady)[..., time] = part.terms[name].unsteady
        if flow and part.flow:
            own = part.flow.influence
            flow.influence[..., time, : own.shape[-1]] = own
            np.asarray(flow.unsteady)[..., time] = part.flow.unsteady
        notes.append(replace(part, measures={}, terms={}, by_scale={}, flow=None))
    joint = joint_notes(notes, len(starts) - len(notes))
    return replace(
        joint,
        measures=dict(measures),
        by_scale=dict(by_scale),
        terms=terms,
        flow=flow,
        shares=shares if terms else None,
    )


def joint_notes(parts: list[Measurement], n_skipped: int) -> Measurement:
    """Return the typical amount of data in some fits, and all unusable signals."""
    typical = sorted(parts, key=lambda part: part.n_samples)[len(parts) // 2]
    flat = dict.fromkeys(name for part in parts for name in part.flat)
    copies = dict.fromkeys(tuple(pair) for part in parts for pair in part.copies)
    failed = dict.fromkeys(tuple(pair) for part in parts for pair in part.unconverged)
    return Measurement(
        {},
        list(flat),
        [list(pair) for pair in copies],
        typical.n_samples,
        typical.n_blocks,
        n_skipped=n_skipped,
        unconverged=[list(pair) for pair in failed],
        ladder=typical.ladder,
    )
