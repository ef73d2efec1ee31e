"""Raw and Epochs, under MNE's rules for picks, annotations and projectors."""

from __future__ import annotations

import re
import threading
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from ..core.blocks import Reader
from ..utils.checks import check_memory, is_several
from ..utils.messages import listing
from .base import Input, Projection, find_distinct
from .recording import Recording
from .reference import eeg_reference
from .timeline import NO_SPANS, Units, epochs_reader, join_readers, time_range

_DATA_TYPES = dict.fromkeys(("meg", "eeg", "csd", "seeg", "ecog", "dbs", "fnirs"), True)
# Smaller weights in a projector are rounding.
_NO_WEIGHT = 1e-14
# An annotation that starts this many seconds before zero precedes every epoch.
_DAY = 86400.0
# No electrode of the 10-05 system, and no usual name of an implant, has these words.
_WORDS = (
    # heart, eyes and muscle
    "ecg|ekg|[hvlr]?eog[hvlrud]?|[lr]oc|emg[lr]?|chin|leg[lr]?|tib[lr]?",
    # oximetry, breathing and skin
    "s[ap]o2?|o2sat|pleth|ppg|pulse|hr|(?:et)?co2|resp\\w*|(?:air)?flow|nasal|snor\\w*",
    "thor\\w*|abd\\w*|chest|temp|temperature|gsr|eda|ergo",
    # movement and position
    "acc[xyz]?|accel\\w*|gyro?[xyz]?|position",
    # other inputs, and triggers
    "dc|aux|photic|trig\\w*|status|events?|markers?|annotations?",
)
_BODY = re.compile(f"(?<![a-z])(?:{'|'.join(_WORDS)})(?![a-z])|^POL \\$", re.IGNORECASE)


def _rows(info: mne.Info, names: list[str]) -> list[int]:
    places = {name: place for place, name in enumerate(info["ch_names"])}
    return [places[name] for name in names]


def _real(x: np.ndarray) -> np.ndarray:
    if x.dtype.kind == "c":
        raise ValueError("The data are complex. Pass them without apply_hilbert().")
    return x


class Instances(Input):
    """One or more runs, all Raw or all Epochs."""

    def __init__(self, runs: list[Any]) -> None:
        self._runs, self.info = runs, runs[0].info
        self.kind = "raw" if isinstance(runs[0], mne.io.BaseRaw) else "epochs"
        self.names, self.sfreq = list(self.info["ch_names"]), float(self.info["sfreq"])
        self.in_memory = all(run.preload for run in runs)
        self._bads = {name for run in runs for name in run.info["bads"]}
        rates = sorted({run.info["sfreq"] for run in runs})
        if rates[-1] > rates[0] * (1 + 1e-6):
            raise ValueError(
                f"The runs have different sampling rates, {listing(rates)} Hz. "
                "Resample them to one."
            )
        grades = {run.compensation_grade or 0 for run in runs if run.info["comps"]}
        if len(grades) > 1:
            raise ValueError(
                f"The runs have the CTF compensation grades {listing(sorted(grades))}. "
                "Give them one with apply_gradient_compensation()."
            )

    def pick(self, picks: Any) -> list[str]:
        """Pick as MNE does, but take body channels only by name or number.

        A channel that is bad in any run is bad in all.
        """
        if picks is None:
            rows = mne.pick_types(self.info, ref_meg=False, exclude=[], **_DATA_TYPES)
            if not len(rows):  # as with ICA sources
                rows = mne.pick_types(self.info, misc=True, exclude=[])
            found = [self.names[i] for i in rows if self.names[i] not in self._bads]
        else:
            probe = mne.EvokedArray(
                np.zeros((len(self.names), 1)), self.info, verbose="error"
            )
            probe.info["bads"] = [name for name in self.names if name in self._bads]
            found = list(probe.pick(picks, exclude="bads", verbose="error").ch_names)
            items = (
                picks if is_several(picks) and not isinstance(picks, slice) else [picks]
            )
            if any(
                not isinstance(item, str) or item in {"all", *found} for item in items
            ):
                return found
        body = set(self.body_channels())
        return [name for name in found if name not in body] or found

    def members(self, node: Any) -> list[str]:
        """Return the good channels of a node."""
        found = (self.names[i] for i in find_distinct(node, self.names, "A node"))
        return [name for name in found if name not in self._bads]

    def good_channels(self) -> list[str]:
        """Return the channels that all runs have, and that are bad in none."""
        shared = set.intersection(*(set(run.info["ch_names"]) for run in self._runs))
        return [
            name for name in self.names if name in shared and name not in self._bads
        ]

    def body_channels(self) -> list[str]:
        """Return the channels that are typed as EEG, but named as something else."""
        return [
            channel["ch_name"]
            for channel in self.info["chs"]
            if channel["kind"] == FIFF.FIFFV_EEG_CH
            and is_body_channel(channel["ch_name"])
        ]

    def types(self, names: list[str]) -> list[str]:
        """Return the channels' types."""
        return [mne.channel_type(self.info, row) for row in _rows(self.info, names)]

    def positions(self, names: list[str]) -> np.ndarray | None:
        """Return the channels' positions in head coordinates."""
        channels = [self.info["chs"][row] for row in _rows(self.info, names)]
        positions = np.array([channel["loc"][:3] for channel in channels], float)
        positions[~positions.any(axis=1)] = np.nan
        device = [c["coord_frame"] == FIFF.FIFFV_COORD_DEVICE for c in channels]
        if any(device) and self.info["dev_head_t"] is not None:
            to_head = self.info["dev_head_t"]
            positions[device] = mne.transforms.apply_trans(to_head, positions[device])
        return None if np.isnan(positions).all() else positions

    def reference(self, names: list[str]) -> str | None:
        """Name the reference of any EEG channels among these, in the first run."""
        return eeg_reference(self._runs[0], names, self.body_channels())

    def annotations(self) -> list[list[Any]]:
        """Return the onset, duration and description of a single Raw's annotations."""
        if self.kind != "raw" or len(self._runs) > 1:
            return []
        raw = self._runs[0]
        return [
            [
                float(each["onset"] - raw.first_time),
                float(each["duration"]),
                str(each["description"]),
            ]
            for each in raw.annotations
        ]

    def projection(self, names: list[str]) -> Projection:
        """Return the projectors that have yet to be applied to these channels."""
        pending = [
            proj["desc"]
            for run in self._runs
            for proj in run.info["projs"]
            if not proj["active"]
            and not set(names).isdisjoint(proj["data"]["col_names"])
        ]
        if not pending:
            return super().projection(names)
        self._check_channels(names)
        weights = [_projector_weights(run.info, names) for run in self._runs]
        channels = list(
            dict.fromkeys([*names, *(name for run in weights for name in run)])
        )
        absent = np.zeros(len(names))
        matrices = [
            np.array([run.get(c, absent) for c in channels]).T for run in weights
        ]
        return Projection(channels, matrices, list(dict.fromkeys(pending)))

    def _check_channels(self, names: list[str]) -> None:
        for number, run in enumerate(self._runs):
            if missing := set(names).difference(run.info["ch_names"]):
                raise ValueError(
                    f"Run {number} lacks the channels {listing(sorted(missing))}. "
                    "Pick channels that all runs have."
                )

    def read(
        self, names: list[str], tmin: float | None = None, tmax: float | None = None
    ) -> Recording:
        """Lay out these channels; see :meth:`Input.read`."""
        self._check_channels(names)
        if self.kind == "raw":
            return self._read_raws(names, tmin, tmax)
        return self._read_epochs(names)

    def _read_raws(
        self, names: list[str], tmin: float | None, tmax: float | None
    ) -> Recording:
        raws = self._runs
        starts, stops = np.array(
            [time_range(0.0, int(raw.n_times), self.sfreq, tmin, tmax) for raw in raws]
        ).T
        origins = starts + [raw.first_samp for raw in raws]
        units = Units.of(stops - starts, starts / self.sfreq, origins=origins)
        readers, marks = [], []
        for raw, start, stop, offset in zip(
            raws, starts, stops, units.bounds, strict=False
        ):
            readers.append(_raw_reader(raw, _rows(raw.info, names), start))
            found = np.rint(
                find_marks(raw.annotations, names, raw.first_time, self.sfreq)
            )
            marks.append(found.astype(int).clip(start, stop) - start + offset)
        read = join_readers(readers, units.bounds)
        return Recording.of(read, names, self.sfreq, units).without(
            np.concatenate(marks), "annotated"
        )

    def _read_epochs(self, names: list[str]) -> Recording:
        runs, readers, marks, origins, bounds = {}, [], [], [], [0]
        for number, given in enumerate(self._runs):
            epochs, x, rows = _epochs_data(given, _rows(given.info, names))
            if len(x):
                runs[number] = epochs
                readers.append(epochs_reader(x, rows))
                origins.append(epoch_origins(epochs))
                found = find_marks(epochs.annotations, names, 0, self.sfreq)
                marks.append(
                    marks_in_epochs(found, origins[-1], x.shape[-1]) + bounds[-1]
                )
                bounds.append(bounds[-1] + len(x) * x.shape[-1])
        if not runs:
            raise ValueError("No epochs are left: see epochs.drop_log for the reasons.")
        counts = [len(epochs.events) for epochs in runs.values()]
        units = Units.of(
            np.repeat([len(epochs.times) for epochs in runs.values()], counts),
            np.repeat([epochs.times[0] for epochs in runs.values()], counts),
            runs=np.repeat(list(runs), counts),
            events=np.concatenate([_event_names(epochs) for epochs in runs.values()]),
            origins=np.concatenate(origins),
            metadata=_metadata(list(runs.values())),
        )
        read = join_readers(readers, np.array(bounds))
        return Recording.of(read, names, self.sfreq, units).without(
            np.concatenate(marks), "annotated"
        )


def _projector_weights(info: mne.Info, names: list[str]) -> dict[str, np.ndarray]:
    """Return the weights of each channel that enters these after projection."""
    identity = mne.EvokedArray(np.eye(info["nchan"]), info, verbose="error")
    matrix = identity.apply_proj(verbose="error").data[_rows(info, names)]
    used = np.flatnonzero(np.abs(matrix).max(axis=0) > _NO_WEIGHT)
    return {info["ch_names"][column]: matrix[:, column] for column in used}


def _raw_reader(raw: Any, rows: list[int], first: int) -> Reader:
    lock = threading.Lock()
    picks = None if rows == list(range(raw.info["nchan"])) else rows

    def fetch(start: int, stop: int) -> np.ndarray:
        with lock:
            x = raw.get_data(picks, int(first + start), int(first + stop))
        return _real(x).astype(float, copy=False)

    return fetch


def _epochs_data(epochs: Any, rows: list[int]) -> tuple[Any, np.ndarray, list[int]]:
    """Return the epochs that pass rejection, their data, and the rows within those."""
    if epochs.preload:
        return epochs, _real(epochs.get_data(copy=False, verbose="error")), rows
    size = len(epochs.events) * len(rows) * len(epochs.times)
    check_memory(3 * size, "the epochs", "Pick fewer channels or epochs")
    epochs = epochs.copy()  # reading drops rejected epochs in place
    x = epochs.get_data(rows, verbose="error")
    return epochs, _real(x), list(range(len(rows)))


def _event_names(epochs: Any) -> np.ndarray:
    names = {code: name for name, code in epochs.event_id.items()}
    return np.array(
        [names.get(c, str(c)) for c in epochs.events[:, 2].tolist()], object
    )


def _metadata(runs: list[Any]) -> Any:
    """Return one table for the epochs of all runs, if all have one."""
    tables = [epochs.metadata for epochs in runs]
    if any(table is None for table in tables):
        return None
    import pandas as pd

    return pd.concat(tables, ignore_index=True)


def kind_of_mark(description: str) -> str | None:
    """Return "bad" for a stretch, "join" or EEGLAB's "boundary" for a cut, or None."""
    # BrainVision files give exported annotations back as comments, and mne-bids puts
    # the trial type in front of the value.
    text = description.lower().removeprefix("comment/")
    if text.startswith("bad"):
        return "bad"
    if text.startswith(("edge", "new segment")):
        return "join"
    return "boundary" if text.rpartition("/")[2] == "boundary" else None


def find_marks(
    annotations: Any, names: list[str], zero: float, sfreq: float
) -> np.ndarray:
    """Return bad stretches and joins in samples from the time ``zero``, unrounded.

    An annotation that names channels counts only if one of them is among ``names``.
    """
    if annotations is None or not len(annotations):
        return NO_SPANS
    used = set(names)
    kinds = np.array(
        [
            kind_of_mark(text) if not channels or used.intersection(channels) else None
            for text, channels in zip(
                annotations.description, annotations.ch_names, strict=True
            )
        ],
        object,
    )
    # EEGLAB puts a boundary between two samples; its duration is what was cut out.
    start = (annotations.onset - zero) * sfreq + 0.25 * (kinds == "boundary")
    stop = start + annotations.duration * sfreq * (kinds == "bad")
    return np.c_[start, stop][kinds.astype(bool)]


def epoch_origins(epochs: mne.BaseEpochs) -> np.ndarray:
    """Return the sample of the recording at which each epoch began, at its own rate.

    Resampling leaves events at the old rate, and ``shift_time`` moves the times but
    not the events. MNE tells neither directly. But on a copy of one epoch, the onset of
    an annotation as seen from its event reveals the rate, and decimating restores the
    original times.
    """
    probe = epochs[int(np.abs(epochs.events[:, 0]).argmax())]
    probe.set_annotations(mne.Annotations(-_DAY, 1e12, "probe"), verbose="error")
    event, seconds = probe.events[0, 0], -probe.get_annotations_per_epoch()[0][0][0]
    event_rate = event / (seconds - _DAY) if event else epochs.info["sfreq"]
    onset = (
        probe.decimate(1, verbose="error").times[0] if epochs.preload else epochs.tmin
    )
    return (epochs.events[:, 0] / event_rate + onset) * epochs.info["sfreq"]


def marks_in_epochs(marks: np.ndarray, origins: np.ndarray, length: int) -> np.ndarray:
    """Move a recording's marks onto epochs that began at ``origins``."""
    found = [NO_SPANS]
    for mark in marks:
        touched = np.flatnonzero((origins < mark[1]) & (origins + length > mark[0]))
        within = np.rint(mark - origins[touched, None]).astype(int).clip(0, length)
        found.append(within + length * touched[:, None])
    return np.concatenate(found)


def is_body_channel(name: str) -> bool:
    """Tell whether a name says that the channel records something else than the brain.

    Nihon Kohden's marker channels have a dollar sign, as in "POL $A1".
    """
    return bool(_BODY.search(name))
