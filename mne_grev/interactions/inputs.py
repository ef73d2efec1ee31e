"""What is searched: one clean recording, or those of subjects on common channels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import mne
import numpy as np

from ..core.frames import typical_length
from ..core.moments import NOISE_FLOOR
from ..io.recording import FLAT, Recording
from ..model.options import Options
from ..model.request import Prepared, Request
from ..preprocessing.delays.step import Delays
from ..results.records import AlignmentRecord, Provenance, Settings
from ..stats.comparable import numbered_components
from ..utils.checks import check_memory
from ..utils.messages import MOST_NAMED, listing, progress, warn
from .components import N_BLOCKS, Frames, Sensors

# The band in Hz that holds the rhythms of EEG and MEG, below mains and most muscle.
FMIN, FMAX = 1.0, 45.0
# Models need no higher rate than this, in Hz and as a multiple of the band's top.
_RATE, _OVERSAMPLING = 160.0, 3.5
# Low-passed data need only this multiple of their bandwidth, which the anti-alias
# filter passes whole, and this rate, which resolves a delay to 10 ms.
_PAST_A_LOW_PASS, _LOWEST_RATE = 2.4, 100.0
# A frame lasts a second, or as long as the epochs, and has at least this many samples.
_SHORTEST_FRAME = 16
# This many samples tell whether a subject has two independent signals.
_RANK_SAMPLES = 256
# And this many tell its power.
_POWER_SAMPLES = 4096
# The outcomes of the search for equipment delays, from the most doubtful down.
_ALIGNMENTS = ("unresolved", "corrected", "none found", "not checked")


class UnsuitableDataError(ValueError):
    """The data are too short, or have too few signals, for the search."""


@dataclass(frozen=True)
class Searched:
    """The data of a search.

    Attributes
    ----------
    recordings : list of Recording
        The clean data at the rate of the models: one recording, or one per subject.
    subjects : list of str
        The subjects' names, or none for one recording.
    sensors : Sensors
        The channels to search.
    info : mne.Info | None
        That of the first input, if it has one.
    sfreq : float
        The sampling rate of the input.
    fmax : float
        The highest frequency that is wanted and that the data hold.
    settings, provenance
        The keywords as used, and what was done.
    """

    recordings: list[Recording]
    subjects: list[str]
    sensors: Sensors
    info: mne.Info | None
    sfreq: float
    fmax: float
    settings: Settings
    provenance: Provenance

    @classmethod
    def of_recording(
        cls, prepared: Prepared, info: mne.Info | None, fmax: float, alone: bool = True
    ) -> Searched:
        """Lower the rate by any ``decim``, and further: long models cost its cube."""
        given, selection = prepared.recording, prepared.request.selection
        slow = given.decimated(prepared.options.plain_decim)
        rate, bandwidth = (
            max(_RATE, _OVERSAMPLING * fmax),
            prepared.provenance.bandwidth,
        )
        if bandwidth and alone:  # subjects' bandwidths differ, but their rates may not
            rate = min(rate, max(_LOWEST_RATE, _PAST_A_LOW_PASS * bandwidth))
        slow = slow.decimated(max(int(slow.sfreq / rate), 1))
        types = selection.ch_types or ["misc"] * given.n_channels
        return cls(
            [slow],
            [],
            Sensors(given.names, types, selection.positions, list(given.status)),
            info,
            given.sfreq,
            min(fmax, prepared.provenance.bandwidth or np.inf),
            prepared.settings,
            replace(
                prepared.provenance,
                decim=round(given.sfreq / slow.sfreq),
                n_blocks=N_BLOCKS,
            ),
        )

    @classmethod
    def of_subjects(
        cls, data: Mapping[Any, Any], options: Options, fmax: float
    ) -> Searched:
        """Clean each subject's data alone, and keep the channels that all can use."""
        each: dict[str, Searched] = {}
        for name, own in progress(data.items(), len(data), "Subjects"):
            try:
                prepared = prepare_aligned(Request.of(own, options))
                one = cls.of_recording(prepared, info_of(own), fmax, alone=False)
                one.frames(None)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"Subject {name!r}: {error}") from error
            _check_subject(str(name), one, each)
            each[str(name)] = one
            held = sum(other.recordings[0].held for other in each.values())
            check_memory(held, "the subjects' data", "Crop them, or lower fmax")
        sensors, left_out = _common_sensors([one.sensors for one in each.values()])
        return replace(
            next(iter(each.values())),
            recordings=[one.recordings[0] for one in each.values()],
            subjects=list(each),
            sensors=sensors,
            fmax=min(one.fmax for one in each.values()),
            provenance=_joint_provenance(each, left_out),
        )

    @property
    def floor(self) -> float:
        """The noise that fills the stop band of a low-pass, as a share of the power."""
        shares = [NOISE_FLOOR]
        for recording in self.recordings:
            start, stop = recording.longest
            power = recording.read(start, min(stop, start + _POWER_SAMPLES)).var(axis=1)
            added = np.diag(recording.floor) if np.ndim(recording.floor) else 0
            shares.append(float(np.median(added / (power + FLAT))))
        return max(shares)

    def frames(self, fmin: float | None) -> list[Frames]:
        """Choose frames of a second, or as long as most of the segments allow."""
        sfreq = self.recordings[0].sfreq
        spans = [recording.spans(0) for recording in self.recordings]
        typical = min(typical_length(own, share=0.25) for own in spans)
        length = int(min(max(round(sfreq), _SHORTEST_FRAME), typical))
        if length < _SHORTEST_FRAME:
            raise UnsuitableDataError(
                f"The search needs stretches of {_SHORTEST_FRAME} samples at "
                f"{sfreq:.4g} Hz, but most have {typical}. Use longer epochs."
            )
        bins = _bins(length, sfreq, FMIN if fmin is None else fmin, self.fmax)
        frames = [Frames(s[s[:, 1] - s[:, 0] >= length], length, bins) for s in spans]
        counts = [len(own.starts) for own in frames]
        if min(counts) < N_BLOCKS:
            raise UnsuitableDataError(
                f"The search needs at least {N_BLOCKS} frames, which are 11 s or as "
                f"many short epochs, but the data have {min(counts)}. Use more data."
            )
        check_memory(
            frames[np.argmax(counts)].workspace(len(self.sensors.names), len(frames)),
            "the search for interactions",
            "Pass a shorter recording or a lower fmax",
        )
        return frames


def prepare_aligned(request: Request, prepared: Prepared | None = None) -> Prepared:
    """Prepare data without all evident equipment delays, unless ``prepared`` ones are.

    A search cannot be run with and without delays, as a check is.
    """
    pipeline = prepared.pipeline if prepared else request.pipeline()
    delays = pipeline.find(Delays)
    if delays is None or delays.best() is delays:
        return prepared or request.prepare(pipeline)
    return request.prepare(pipeline.swap(Delays, delays.best()))


def info_of(data: Any) -> mne.Info | None:
    """Return the description of a recording, or of the first of its runs."""
    return getattr(data[0] if isinstance(data, list | tuple) else data, "info", None)


def _bins(length: int, sfreq: float, fmin: float, fmax: float) -> np.ndarray:
    """Return the frequencies of a frame that lie in a band, in cycles per frame."""
    # Zero and the Nyquist frequency have no lagged part.
    bins = np.arange(1, (length + 1) // 2)
    freqs, slack = bins * sfreq / length, 0.1 * sfreq / length
    within = (freqs >= fmin - slack) & (freqs <= fmax + slack)
    if not within.any():
        raise UnsuitableDataError(
            f"No frequency lies between {fmin:g} and {fmax:g} Hz: the data hold "
            f"{freqs[0]:.3g} to {freqs[-1]:.3g} Hz, in steps of the first, less "
            "what a low-pass took. Change fmin and fmax."
        )
    return bins[within]


def _check_subject(name: str, one: Searched, earlier: dict[str, Searched]) -> None:
    """Refuse a subject who cannot be pooled with the earlier ones."""
    if components := numbered_components(one.sensors.names):
        raise ValueError(
            f"Subject {name!r} has the ICA components {listing(components, 2)}, whose "
            "numbers mean something else in each subject. Pass the sensors' data, as "
            "ica.apply(raw) gives them."
        )
    (recording,) = one.recordings
    start, stop = recording.longest
    sample = one.sensors.reader(recording)(start, min(stop, start + _RANK_SAMPLES))
    if np.linalg.matrix_rank(sample) < 2:
        raise UnsuitableDataError(
            f"The channels of subject {name!r} are flat or copies of one. Leave that "
            "subject out."
        )
    for other_name, other in earlier.items():
        both = f"The subjects {other_name!r} and {name!r}"
        if not np.isclose(one.sfreq, other.sfreq):
            raise ValueError(
                f"{both} have different sampling rates, {other.sfreq:g} and "
                f"{one.sfreq:g} Hz. Resample all to one."
            )
        if set(one.provenance.fingerprints) & set(other.provenance.fingerprints):
            raise ValueError(
                f"{both} share data, so they are not independent. Give each subject "
                "once, with a list for several runs."
            )


def _common_sensors(each: list[Sensors]) -> tuple[Sensors, list[str]]:
    """Return the channels that all subjects can use, and the names of the others."""
    first = each[0]
    usable = set.intersection(*(set(own.names) - set(own.muted) for own in each))
    rows = [row for row, name in enumerate(first.names) if name in usable]
    others = list(
        dict.fromkeys(n for own in each for n in own.names if n not in usable)
    )
    if len(rows) < 2:
        raise UnsuitableDataError(
            "The subjects have fewer than two good channels in common. Channels are "
            "matched by name: use rename_channels() if they are spelt differently."
        )
    if others:
        warn(
            f"The channels {listing(others, MOST_NAMED)} are bad or absent in some "
            "subjects, so they are left out for all. interpolate_bads() keeps them."
        )
    names, types = ([each[row] for row in rows] for each in (first.names, first.types))
    positions = None if first.positions is None else first.positions[rows]
    return Sensors(names, types, positions, []), others


def _joint_provenance(each: dict[str, Searched], left_out: list[str]) -> Provenance:
    """Record what was done to the subjects' data, in brief."""
    records = [one.provenance for one in each.values()]
    outcomes = [(record.alignment or AlignmentRecord()).status for record in records]
    counts = {key: outcomes.count(key) for key in _ALIGNMENTS if key in outcomes}
    tally = ", ".join(f"{key} in {count}" for key, count in counts.items())
    summary = f"Equipment delays of the {len(each)} subjects: {tally}."
    # Delays can pass for a shared interaction only if many subjects have them.
    status = sorted(outcomes, key=_ALIGNMENTS.index)[len(outcomes) // 4]
    steps = ["Cleaned each subject's data alone, and scaled all to the same power."]
    if left_out:
        steps.append(
            "Left out channels that are bad or absent in some subjects: "
            f"{listing(left_out, MOST_NAMED)}."
        )
    return Provenance(
        input=records[0].input,
        versions=records[0].versions,
        steps=steps,
        duration=sum(record.duration or 0 for record in records),
        fingerprints=[digest for record in records for digest in record.fingerprints],
        alignment=AlignmentRecord(status=status, summary=summary),
        decim=records[0].decim,
        n_blocks=len(each),
    )
