"""Find pops, steps and unmarked joins, which all channels seem to predict.

A transient is a jump between two samples that is far larger than its channel's usual
jumps, than those just before and after it, and than those at the same latency in other
epochs. Blinks are too smooth for the first, bursts fail the second, and evoked
responses the third. A wave that recurs with the same shape is signal, however sharp.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from ..core.blocks import count_windows
from ..core.frames import evenly, frame_spectra
from ..core.workers import map_tasks
from ..io.recording import Recording
from ..io.timeline import NO_SPANS, between, cut, overlapping
from .bandwidth import LowPasses, Periodograms
from .pipeline import Step
from .samples import standardise
from .spectrum import NEAR, Hum, Spectrum

# Data are judged and cut in cells of this length, which outlasts a low-passed jump.
# Short data have shorter cells, so that there are enough to tell what is usual.
_CELL_SECONDS, _FEWEST_CELLS, _SHORTEST_CELL = 0.1, 100, 8
# What is usual is judged within pages of about 40 s, so it follows changes of state.
_PAGE_CELLS = 400
# The usual jump is the largest in 19 of 20 cells. So whatever recurs, as heartbeats
# do, is usual. For Gaussian signals it is 3 standard deviations.
_USUAL_QUANTILE = 0.95
# A transient is this many usual jumps: 12 standard deviations of a Gaussian signal.
_GROSS = 4.0
# That takes at least this many times the RMS of the jumps, which is quick to check.
_SUSPECT = 8.0
# It is also this many times the median jump on either side. Within a burst of noise,
# the largest is about 5 times the median.
_ISOLATED = 10.0
# The cut goes on while the channel's level changes by this many times its median
# change, as it does while a pop decays, and for this long at most.
_UNSETTLED, _MOST_SETTLING_SECONDS = 5.0, 2.0
# A wave falls at least this share as steeply as it rises. Even after a sharp low-pass,
# a step reaches only 0.22.
_COMES_BACK = 0.3
# It recurs if this many jumps have its shape, to this correlation. That counts smaller
# jumps too, and a wave that spans two cells twice. So many are enough to compare with.
_FEWEST_REPEATS, _SAME_SHAPE, _SHAPES_COMPARED = 4, 0.7, 512
# The number of epochs that show what is usual at a latency.
_EPOCHS_COMPARED = 15
# Hum is cancelled by the shortest lag that is whole cycles to within this share of one,
# which leaves a tenth of it, or else by the best lag up to this long.
_IN_PHASE, _LONGEST_PERIOD_SECONDS = 0.015, 0.25
# The jumps of this many values, 1 MB, stay in the processor's cache.
_CACHED_VALUES = 2**17
# The usual filters ring for this long. A short stretch loses this share at each end.
_RINGING_SECONDS, _LARGEST_SHARE = 2.0, 0.1
# A notch filter reaches all but the ends of data that are this long, in seconds.
_LONG = 8
# In one second, a line passes its neighbours by this ratio once in 1,000 channels. It
# must do so in two channels, and in this share of them.
_LINE_RATIO, _SHARE_OF_CHANNELS = 15, 1 / 8
# Epochs were filtered one by one if their ends have this much more power than their
# middles. Chance gives far less, with this many epochs or more.
_LOUDER_ENDS, _FEWEST_EPOCHS = 1.3, 10


class _Jump(NamedTuple):
    """A large jump: its channel, its shape, and what to cut if it is a transient."""

    channel: int
    shape: np.ndarray
    span: tuple[int, int] | None


@dataclass(frozen=True)
class Transients(Step):
    """Cut pops, steps, joins, and the bursts that a filter leaves at the ends.

    Attributes
    ----------
    spans : ndarray, shape (n_spans, 2)
        The stretches to cut.
    names : list of str
        The channels in which they were found, and those that share their signal.
    """

    spans: np.ndarray = field(default_factory=NO_SPANS.copy)
    names: list[str] = field(default_factory=list)

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find them."""
        ringing = find_ringing(recording, spectrum.hum, spectrum.mains.freqs)
        jumps, rows = find_transients(recording, spectrum.hum.strongest)
        marked = np.isin(np.arange(recording.n_channels), rows) | bool(len(ringing))
        if marked.any() and not marked.all():
            marked = spectrum.kin(recording) @ marked
        names = list(compress(recording.names, marked))
        return replace(self, spans=np.r_[ringing, jumps], names=names)

    def apply(self, recording: Recording) -> Recording:
        """Cut them from the recording that they were found in."""
        if not len(self.spans):
            return recording
        return standardise(recording.without(self.spans, "transient"))

    def spares(self, names: list[str]) -> np.ndarray | None:
        """Mark the links between channels that have no transient."""
        clean = ~np.isin(names, self.names)
        return clean & clean[:, None] if len(self.spans) else None


def find_transients(recording: Recording, hum: float) -> tuple[np.ndarray, list[int]]:
    """Return the stretches that hold transients, and the channels that have any.

    ``hum`` is the frequency of any mains line in Hz, which would hide them, or 0.
    """
    cell = min(
        round(_CELL_SECONDS * recording.sfreq),
        count_windows(recording.segments) // _FEWEST_CELLS,
    )
    cell, total = max(cell, _SHORTEST_CELL), int(recording.units.bounds[-1])
    n_pages = math.ceil(total / (cell * _PAGE_CELLS))
    pages = between(np.linspace(0, total, n_pages + 1).astype(int)).tolist()
    search = partial(_search_page, recording, _hum_period(hum, recording.sfreq), cell)
    by_channel = defaultdict(list)
    for jumps in map_tasks(search, pages, recording.size, "Finding transients"):
        for jump in jumps:
            by_channel[jump.channel].append(jump)
    found = [
        jump
        for jumps in by_channel.values()
        for jump, recurs in zip(jumps, _recurring(jumps), strict=True)
        if jump.span and not recurs
    ]
    spans = np.array([jump.span for jump in found], int).reshape(-1, 2).clip(0, total)
    return spans, sorted({jump.channel for jump in found})


def _recurring(jumps: list[_Jump]) -> np.ndarray:
    """Mark the waves that one channel has several times, as it has epileptic spikes.

    A wave rises and falls over some samples. Steps and glitches all look alike too,
    but no brain makes them.
    """
    shapes = np.array([jump.shape for jump in jumps])
    rise, fall = shapes.max(axis=1), -shapes.min(axis=1)
    is_wave = np.minimum(rise, fall) > _COMES_BACK * np.maximum(rise, fall)
    is_wave &= np.abs(shapes.argmax(axis=1) - shapes.argmin(axis=1)) > 1
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + np.finfo(float).tiny
    alike = shapes @ evenly(shapes, _SHAPES_COMPARED).T > _SAME_SHAPE
    return is_wave & (alike.sum(axis=1) >= _FEWEST_REPEATS)


def _shape(x: np.ndarray, at: int, period: int, cell: int) -> np.ndarray:
    """Return a signal's changes in a cell around its steepest rise near ``at``."""
    changes = np.diff(x[max(0, at - cell - period) : at + period + cell])
    if period:
        changes -= np.resize(changes[:period], len(changes))
    return np.pad(changes, cell // 2)[changes.argmax() :][: cell // 2 * 2 + 1]


def _hum_period(hum: float, sfreq: float) -> int:
    """Return the number of samples after which hum repeats best, or 0 without hum."""
    if not hum:
        return 0
    lags = np.arange(1, math.ceil(_LONGEST_PERIOD_SECONDS * sfreq) + 1)
    mismatch = np.abs(lags * hum / sfreq - np.rint(lags * hum / sfreq).clip(1))
    return int(lags[np.argmax(mismatch <= max(mismatch.min(), _IN_PHASE))])


def _without_hum(x: np.ndarray, period: int) -> np.ndarray:
    """Subtract each sample from the one a period later, which cancels all harmonics."""
    return x[:, period:] - x[:, :-period] if period else x


def _search_page(
    recording: Recording, period: int, cell: int, page: list[int]
) -> list[_Jump]:
    """Return the large jumps within one page."""
    start, stop = max(0, page[0] - period - 1), page[1]
    inside = np.zeros(max(0, stop - start - period - 1), bool)  # jumps within a segment
    for _, low, high in overlapping(recording.segments, start, stop):
        inside[low - start : max(0, high - start - period - 1)] = True
    outside = np.flatnonzero(~inside)
    if len(inside) - len(outside) < 2 * cell:
        return []
    samples, found = recording.read(start, stop), []
    step = max(1, _CACHED_VALUES // (stop - start))
    for first in range(0, len(samples), step):
        x = _without_hum(samples[first : first + step], period)
        jumps = x[:, 1:] - x[:, :-1]
        jumps[:, outside] = 0
        np.abs(jumps, out=jumps)
        rms = np.sqrt(np.vecdot(jumps, jumps) / (len(inside) - len(outside)))
        for row in np.flatnonzero(jumps.max(axis=1) > _SUSPECT * rms).tolist():
            channel, own = first + row, samples[first + row]
            for at, is_gross in _large_jumps(jumps[row], inside, cell):
                span = None
                if is_gross and jumps[row, at] > _GROSS * _usual_at_latency(
                    recording, channel, start + at, period, cell
                ):
                    width = period * math.ceil(cell / period) if period else cell
                    before, after = _unsettled(own, at, width, recording.sfreq)
                    low, high = at - before - cell // 2, at + period + after + cell // 2
                    span = start + low, start + high + 2
                found.append(_Jump(channel, _shape(own, at, period, cell), span))
    return found


def _in_cells(values: np.ndarray, cell: int) -> np.ndarray:
    """Cut a row into cells, filling the last one with its last value."""
    return np.pad(values, (0, -len(values) % cell), "edge").reshape(-1, cell)


def _large_jumps(
    jumps: np.ndarray, inside: np.ndarray, cell: int
) -> list[tuple[int, bool]]:
    """Return where one channel jumps far, and whether that is gross and isolated."""
    cells = _in_cells(jumps, cell)
    peaks = cells.max(axis=1)
    ranked = np.sort(peaks[_in_cells(inside, cell).any(axis=1)])
    usual = ranked[int(_USUAL_QUANTILE * (len(ranked) - 1))]
    if not usual:  # the channel is nearly always constant, and has no links anyway
        return []
    found = []
    for number in np.flatnonzero(peaks > _GROSS / 2 * usual).tolist():
        at = number * cell + int(cells[number].argmax())
        sides = jumps[max(0, at - cell) : at], jumps[at + 1 : at + 1 + cell]
        around = max(np.median(side) for side in sides if len(side))
        is_gross = jumps[at] > max(_GROSS * usual, _ISOLATED * around)
        # A wave that spans two cells counts once.
        if is_gross or jumps[at] >= max(side.max(initial=0) for side in sides):
            found.append((at, bool(is_gross)))
    return found


def _usual_at_latency(
    recording: Recording, channel: int, sample: int, period: int, cell: int
) -> float:
    """Return the typical largest jump near a sample's latency in epochs of its type."""
    units = recording.units
    if units.events is None:
        return 0.0
    own = int(units.containing(sample))
    latency = sample - units.bounds[own]
    alike = (units.events == units.events[own]) & (units.lengths > latency + 1)
    alike[own] = False
    peaks = []
    for unit in evenly(np.flatnonzero(alike), _EPOCHS_COMPARED).tolist():
        first, last = units.bounds[unit : unit + 2]
        near = np.clip(
            [first + latency - cell, first + latency + cell + period], first, last
        )
        x = recording.read(*near.tolist())[[channel]]
        peaks.append(np.abs(np.diff(_without_hum(x, period))).max(initial=0))
    return float(np.median(peaks)) if peaks else 0.0


def _unsettled(x: np.ndarray, at: int, width: int, sfreq: float) -> tuple[int, int]:
    """Return how long before and after a jump the channel's level is still moving.

    Levels are means of ``width`` samples, in which hum cancels.
    """
    levels = x[: len(x) // width * width].reshape(-1, width).mean(axis=1)
    if len(levels) < 2:
        return 0, 0
    changes = np.abs(np.diff(levels))
    moving, own = changes > _UNSETTLED * np.median(changes), at // width
    most = math.ceil(_MOST_SETTLING_SECONDS * sfreq / width)
    sides = moving[: max(0, own - 1)][::-1], moving[own + 1 :]
    before, after = (int(np.argmin([*side[:most], False])) for side in sides)
    # What has decayed into the range of the signal takes half as long again to go.
    return math.ceil(1.5 * before) * width, math.ceil(1.5 * after) * width


def find_ringing(recording: Recording, hum: Hum, mains: list[float]) -> np.ndarray:
    """Return the ends of runs, epochs and joins, if a filter left bursts there."""
    if hum.strongest:
        may_ring = LowPasses.of(Periodograms.of(recording)).bandwidth is not None
    else:
        may_ring = _hum_at_ends(recording, mains)
    if not may_ring:
        return NO_SPANS
    starts, stops = recording.segments.T
    length = np.minimum(
        round(_RINGING_SECONDS * recording.sfreq),
        (_LARGEST_SHARE * (stops - starts)).astype(int),
    )
    # Beside a bad stretch, the filter ran on without a break.
    breaks = np.union1d(recording.units.bounds, np.intersect1d(starts, stops))
    first = np.c_[starts, starts + length][np.isin(starts, breaks)]
    last = np.c_[stops - length, stops][np.isin(stops, breaks)]
    ends = np.concatenate([first, last])
    if len(recording.units) >= _FEWEST_EPOCHS and not _are_louder(recording, ends):
        return NO_SPANS
    return ends


def _hum_at_ends(recording: Recording, mains: list[float]) -> bool:
    """Tell whether channels have hum in the first or last second of long data."""
    (start, stop), length = recording.longest, round(recording.sfreq)
    bins = [round(freq) for freq in mains if NEAR < freq < length / 2 - NEAR - 1]
    if stop - start < _LONG * length or not bins:
        return False
    ends = np.array(
        [recording.read(start, start + length), recording.read(stop - length, stop)]
    )
    around = np.add.outer(bins, np.arange(-NEAR, NEAR + 1))
    power = np.square(np.abs(frame_spectra(ends)[..., around]))
    flank = np.maximum(power[..., : NEAR - 1].mean(-1), power[..., NEAR + 2 :].mean(-1))
    n_lines = (power[..., NEAR] > _LINE_RATIO * flank).sum(axis=1).max()
    return bool(n_lines >= max(2, _SHARE_OF_CHANNELS * recording.n_channels))


def _are_louder(recording: Recording, ends: np.ndarray) -> bool:
    """Tell whether the second differences are larger at most ends than elsewhere."""
    rest = cut(recording.segments, ends)
    power = [
        np.median(
            [
                np.diff(recording.read(*span), 2).var(axis=1)
                for span in evenly(spans, 64).tolist()
            ],
            axis=0,
        )
        for spans in (ends, rest)
    ]
    return bool(np.count_nonzero(power[0] > _LOUDER_ENDS * power[1]) >= 2)
