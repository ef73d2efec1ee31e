"""Raw and Epochs, under MNE's rules for picks, annotations and projectors."""

from __future__ import annotations

import copy
import threading
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from ..core.moments import Reader
from ..utils.limits import check_memory
from ..utils.messages import listing
from .arrays import lay_out_epochs
from .containers import Container, find_names
from .timeline import NO_SPANS, Timeline, join_readers, time_range

_DATA_TYPES = dict.fromkeys(("meg", "eeg", "csd", "seeg", "ecog", "dbs", "fnirs"), True)


def _marks(annotations: Any, zero: float, sfreq: float) -> np.ndarray:
    """Return bad stretches and breaks in samples from the time ``zero``, unrounded."""
    if annotations is None or not len(annotations):
        return NO_SPANS
    # A BrainVision file gives back exported annotations as comments.
    text = np.array(
        [t.lower().removeprefix("comment/") for t in annotations.description]
    )
    bad, eeglab = np.char.startswith(text, "bad"), text == "boundary"
    joins = np.char.startswith(text, "edge") | np.char.startswith(text, "new segment")
    # EEGLAB puts a boundary between two samples; its duration is what was cut out.
    start = (annotations.onset - zero) * sfreq + 0.25 * eeglab
    stop = start + annotations.duration * sfreq * bad
    return np.c_[start, stop][bad | joins | eeglab]


def _projection(info: mne.Info, names: list[str]) -> tuple[list[int], Any, list[str]]:
    """Return the channels to read, and the inactive projectors' matrix and names."""
    places = {name: place for place, name in enumerate(info["ch_names"])}
    rows = [places[name] for name in names]
    pending = [
        proj["desc"]
        for proj in info["projs"]
        if not proj["active"] and not set(names).isdisjoint(proj["data"]["col_names"])
    ]
    if not pending:
        return rows, None, []
    identity = mne.EvokedArray(np.eye(len(places)), info, verbose="error")
    matrix = identity.apply_proj(verbose="error").data[rows]
    needed = np.union1d(np.flatnonzero(np.abs(matrix).max(axis=0) > 1e-14), rows)
    return needed.tolist(), matrix[:, needed], pending


def _project(matrix: np.ndarray | None, x: np.ndarray) -> np.ndarray:
    if x.dtype.kind == "c":
        raise ValueError("The data are complex. Pass them without apply_hilbert().")
    if matrix is None:
        return x.astype(float, copy=False)
    broken = ~np.isfinite(x)
    if not broken.any():
        return matrix @ x
    # Keep NaN in the channel that it came from, so that the error can name it.
    out = matrix @ np.where(broken, 0, x)
    own = broken[..., matrix.argmax(axis=1), :]
    out[own | (broken.any(axis=-2) & ~own.any(axis=-2))[..., None, :]] = np.nan
    return out


def _event_rate(epochs: mne.BaseEpochs) -> float:
    """Return the rate that events count in, which resampling leaves as it was.

    MNE gives annotations relative to each event, so one at time zero reveals it.
    """
    probe = copy.copy(epochs)
    probe.events = np.array([[10**6, 0, 1]])
    probe.set_annotations(mne.Annotations(0, 1e12, "probe"), verbose="error")
    return 10**6 / -probe.get_annotations_per_epoch()[0][0][0]


class Instances(Container):
    """One or more runs, all Raw or all Epochs."""

    def __init__(self, runs: list[Any]) -> None:
        self._runs, self.n_runs, self.info = runs, len(runs), runs[0].info
        self.kind = "raw" if isinstance(runs[0], mne.io.BaseRaw) else "epochs"
        self.names, self.sfreq = list(self.info["ch_names"]), float(self.info["sfreq"])
        self._bads = {name for run in runs for name in run.info["bads"]}
        rates = sorted({run.info["sfreq"] for run in runs})
        if rates[-1] > rates[0] * (1 + 1e-6):
            raise ValueError(
                f"The runs have different sampling rates, {listing(rates)} Hz. "
                "Resample them to one."
            )

    def pick(self, picks: Any) -> list[str]:
        """Pick as MNE does. A channel that is bad in any run is bad in all."""
        bads = [name for name in self.names if name in self._bads]
        if picks is None:
            found = mne.pick_types(self.info, ref_meg=False, exclude=[], **_DATA_TYPES)
            if not len(found):  # as with ICA sources
                found = mne.pick_types(self.info, misc=True, exclude=[])
            return [self.names[i] for i in found if self.names[i] not in self._bads]
        probe = mne.EvokedArray(
            np.zeros((len(self.names), 1)), self.info, verbose="error"
        )
        probe.info["bads"] = bads
        return list(probe.pick(picks, exclude="bads", verbose="error").ch_names)

    def members(self, node: Any) -> list[str]:
        """Return the good channels of a node."""
        found = (self.names[i] for i in find_names(node, self.names, "A node"))
        return [name for name in found if name not in self._bads]

    def sensors(self, names: list[str]) -> tuple[np.ndarray | None, list[str] | None]:
        """Return the channels' positions in head coordinates, and their types."""
        places = {name: place for place, name in enumerate(self.names)}
        rows = [places[name] for name in names]
        channels = [self.info["chs"][row] for row in rows]
        positions = np.array([channel["loc"][:3] for channel in channels])
        positions[~positions.any(axis=1)] = np.nan
        device = [c["coord_frame"] == FIFF.FIFFV_COORD_DEVICE for c in channels]
        if any(device) and self.info["dev_head_t"] is not None:
            to_head = self.info["dev_head_t"]
            positions[device] = mne.transforms.apply_trans(to_head, positions[device])
        types = [mne.channel_type(self.info, row) for row in rows]
        return None if np.isnan(positions).all() else positions, types

    def read(
        self, names: list[str], tmin: float | None, tmax: float | None
    ) -> Timeline:
        """Lay out these channels between two times."""
        for number, run in enumerate(self._runs):
            if missing := set(names).difference(run.info["ch_names"]):
                raise ValueError(
                    f"Run {number} lacks the channels {listing(sorted(missing))}. "
                    "Pick channels that all runs have."
                )
        ranges = [
            time_range(0.0, int(run.n_times), self.sfreq, tmin, tmax)
            if self.kind == "raw"
            else time_range(run.times[0], len(run.times), self.sfreq, tmin, tmax)
            for run in self._runs
        ]
        return (self._read_raws if self.kind == "raw" else self._read_epochs)(
            names, ranges
        )

    def _read_raws(self, names: list[str], ranges: list[tuple[int, int]]) -> Timeline:
        bounds = np.cumsum([0, *(stop - start for start, stop in ranges)])
        readers, marks, applied = [], [], []
        for raw, (start, stop), offset in zip(self._runs, ranges, bounds, strict=False):
            rows, matrix, projectors = _projection(raw.info, names)
            readers.append(_raw_reader(raw, rows, matrix, start))
            found = np.rint(_marks(raw.annotations, raw.first_time, self.sfreq))
            marks.append(found.astype(int).clip(start, stop) - start + offset)
            applied += projectors
        return Timeline(
            join_readers(readers, bounds),
            names,
            self.sfreq,
            bounds,
            np.array([start / self.sfreq for start, _ in ranges]),
            np.concatenate(marks),
            in_memory=all(raw.preload for raw in self._runs),
            projectors=list(dict.fromkeys(applied)),
        )

    def _read_epochs(self, names: list[str], ranges: list[tuple[int, int]]) -> Timeline:
        parts, marks, applied, offset = [], [], [], 0
        starts: list[np.ndarray] = []
        events: list[object] = []
        onsets: list[float] = []
        for epochs, (start, stop) in zip(self._runs, ranges, strict=True):
            rows, matrix, projectors = _projection(epochs.info, names)
            size = len(epochs.events) * len(rows) * len(epochs.times)
            check_memory(2 * size, "the epochs", "Pick fewer channels or epochs")
            # Reading drops rejected epochs in place, so read from a copy.
            epochs = epochs if epochs.preload else epochs.copy()
            every = rows == list(range(epochs.info["nchan"]))
            x = epochs.get_data(None if every else rows, copy=False, verbose="error")
            if not len(x):
                continue
            parts.append(_project(matrix, x[..., start:stop]))
            onset, length = float(epochs.times[start]), stop - start
            first = (epochs.events[:, 0] / _event_rate(epochs) + onset) * self.sfreq
            found = _marks(epochs.annotations, 0, self.sfreq)
            marks.append(_marks_in_epochs(found, first, length) + offset)
            # Epochs of different runs never overlap.
            starts.append(
                first - first.min() + (starts[-1].max() + 1e7 if starts else 0)
            )
            labels = {code: name for name, code in epochs.event_id.items()}
            codes = epochs.events[:, 2].tolist()
            events += [
                (labels.get(code, code), length, round(onset, 6)) for code in codes
            ]
            onsets += [onset] * len(x)
            applied += projectors
            offset += len(x) * length
        if not parts:
            raise ValueError("No epochs are left: see epochs.drop_log for the reasons.")
        data = lay_out_epochs(parts)
        return Timeline(
            lambda start, stop: data[:, start:stop],
            names,
            self.sfreq,
            np.cumsum([0, *(x.shape[-1] for x in parts for _ in range(len(x)))]),
            np.array(onsets),
            np.concatenate(marks),
            events=events,
            starts=np.concatenate(starts),
            projectors=list(dict.fromkeys(applied)),
        )


def _raw_reader(raw: Any, rows: list[int], matrix: Any, first: int) -> Reader:
    lock = threading.Lock()
    picks = None if rows == list(range(raw.info["nchan"])) else rows

    def fetch(start: int, stop: int) -> np.ndarray:
        with lock:
            x = raw.get_data(picks, int(first + start), int(first + stop))
        return _project(matrix, x)

    return fetch


def _marks_in_epochs(marks: np.ndarray, first: np.ndarray, length: int) -> np.ndarray:
    """Move a recording's marks onto the time line of epochs that start at ``first``."""
    found = [NO_SPANS]
    for mark in marks:
        touched = np.flatnonzero((first < mark[1]) & (first + length > mark[0]))
        within = np.rint(mark - first[touched, None]).astype(int).clip(0, length)
        found.append(within + length * touched[:, None])
    return np.concatenate(found)
