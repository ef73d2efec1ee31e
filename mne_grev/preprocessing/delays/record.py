"""The record of what the search for equipment delays found, and its summary."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import mne
import numpy as np

from ...results.records import AlignmentRecord
from ...utils.messages import listing
from .alignment import Alignment
from .estimate import Equipment

# The start of the line that align_channels() leaves in a description.
_NOTE = "mne-grev aligned the channels. "
_MOST_NAMES = 4


class Finding(NamedTuple):
    """The equipment of one channel type, with the names of its rows."""

    names: list[str]
    equipment: Equipment
    doubtful: list[str]


def given_record(
    align: Mapping[str, float], names: list[str], segments: np.ndarray, sfreq: float
) -> AlignmentRecord:
    """Record the delays that the user gave for some of these channels."""
    if unknown := [name for name in align if name not in names]:
        raise ValueError(
            f"align has delays for {listing(unknown)}, but the channels are "
            f"{listing(names)}."
        )
    delays = {name: float(align[name]) for name in names if name in align}
    summary = f"The given equipment delays of {len(delays)} channels were removed."
    record = AlignmentRecord(
        status="corrected", summary=summary, delays=delays, measured=delays
    )
    if (
        sum(Alignment(record, names, sfreq).trim)
        >= np.diff(segments).max(initial=0)
        > 0
    ):
        raise ValueError(
            "The delays in align are too long for these data: nothing would be left. "
            "They must be in seconds."
        )
    return record


def make_record(
    findings: list[Finding],
    offsets: dict[str, float],
    reasons: dict[str, str],
    sfreq: float,
) -> AlignmentRecord:
    """Record the findings, the ``offsets`` of systems, and why types are unchecked."""
    record = other = AlignmentRecord(delays=offsets, measured=offsets)
    for names, found, doubtful in findings:
        freqs = np.linspace(0, found.top, 32)
        slopes = freqs @ found.response.phases(freqs) / (freqs @ freqs)
        record = replace(
            record,
            measured=_plus(record.measured, names, slopes / sfreq),
            fmax=max(record.fmax or 0, found.top * sfreq / (2 * np.pi)),
            doubtful=record.doubtful + doubtful,
        )
        if found.established is not None:
            delays = _plus(record.delays, names, found.established / sfreq)
            record = replace(record, delays=delays)
        if found.possible or found.established is not None:
            other = _with_response(other, names, found, sfreq)
    status = "none found" if record.measured else "not checked"
    possible = [found for _, found, _ in findings if found.possible]
    if possible:
        evident = all(found.evident for found in possible)
        other = replace(
            other,
            status="corrected" if evident else "unresolved",
            measured=record.measured,
            fmax=record.fmax,
            doubtful=record.doubtful,
        )
        other = replace(other, summary=" ".join(_sentences(other, {})))
        record, status = replace(record, alternative=other), "unresolved"
    if record.delays or record.doubtful:
        status = "unresolved" if record.doubtful else "corrected"
    return replace(record, status=status, summary=" ".join(_sentences(record, reasons)))


def _with_response(
    record: AlignmentRecord, names: list[str], found: Equipment, sfreq: float
) -> AlignmentRecord:
    """Add the whole correction of some channels."""
    response = found.response
    sines = {
        name: np.column_stack([response.lags / sfreq, sizes]).tolist()
        for name, sizes in zip(names, response.terms[1:].T, strict=True)
        if sizes.any()
    }
    return replace(
        record,
        delays=_plus(record.delays, names, response.terms[0] / sfreq),
        sines=record.sines | sines,
        patterns=_with_columns(record.patterns, names, found.patterns),
        filters=_with_columns(record.filters, names, found.filters),
    )


def _plus(
    table: dict[str, float], names: Sequence[str], values: np.ndarray
) -> dict[str, float]:
    added = zip(names, values.tolist(), strict=True)
    return table | {name: table.get(name, 0) + value for name, value in added}


def _with_columns(
    table: dict[str, list[float]], names: Sequence[str], block: np.ndarray
) -> dict[str, list[float]]:
    """Extend a block-diagonal matrix, whose rows are kept by name."""
    if not block.size:
        return table
    width = max(map(len, table.values()), default=0)
    widened = {name: row + [0.0] * block.shape[1] for name, row in table.items()}
    rows = np.pad(block, [(0, 0), (width, 0)]).tolist()
    return widened | dict(zip(names, rows, strict=True))


def _spread(record: AlignmentRecord) -> str:
    spread = 1e3 * np.ptp(list(record.delays.values()))
    return f"up to {spread:.2g} ms between {len(record.delays)} channels"


def _beside_delays(record: AlignmentRecord) -> list[str]:
    """Name what a correction removes beside delays."""
    sizes = {name: np.abs(rows)[:, 1].sum() for name, rows in record.sines.items()}
    shaped = listing(sorted(sizes, key=sizes.__getitem__)[::-1], _MOST_NAMES)
    n_patterns = max(map(len, record.patterns.values()), default=0)
    parts = {
        f"the differing filters of {shaped}": sizes,
        f"{n_patterns} spatial components that a re-reference, cleaning or aliasing "
        "had mixed with the delays": n_patterns,
    }
    return [part for part, is_there in parts.items() if is_there]


def _sentences(record: AlignmentRecord, reasons: dict[str, str]) -> Iterator[str]:
    other = record.alternative
    if record.delays:
        also = " and ".join(_beside_delays(record))
        yield (
            f"Equipment delays of {_spread(record)} were estimated from the data and "
            f"removed{also and f', as were {also}'}."
        )
    elif record.measured and not (other or record.doubtful):
        yield "No equipment delays between channels were found in the analysed data."
    if other is not None:
        parts = _beside_delays(other)
        if not (record.delays and parts):
            parts.insert(0, f"possible equipment delays of {_spread(other)}")
        yield (
            "A link was confirmed only if it also held after the removal of "
            f"{' and '.join(parts)}."
        )
    if record.doubtful:
        yield (
            f"The delays of {listing(record.doubtful, _MOST_NAMES)} could not be "
            "removed in full, so no link of theirs is confirmed. Run align_channels() "
            "on the whole recording, before any re-reference or cleaning."
        )
    for kind, reason in reasons.items():
        where = f" in the {kind} channels" * (bool(record.measured) or len(reasons) > 1)
        yield f"Equipment delays were not checked{where}: {reason}."


def note_earlier_alignment(info: mne.Info, summary: str) -> None:
    """Leave word of a correction in the description, which is saved with the data."""
    lines = [info["description"], _NOTE + summary]
    info["description"] = "\n".join(filter(None, lines))


def earlier_alignment(info: Any) -> str:
    """Return what :func:`note_earlier_alignment` left, as a sentence."""
    lines = (info.get("description") or "").splitlines()
    notes = [line.removeprefix(_NOTE) for line in lines if line.startswith(_NOTE)]
    return "Before the analysis: " + " ".join(notes) if notes else ""
