"""Put estimates of equipment delays into a record, in seconds and in words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..equipment.estimate import Estimate
from ..results.records import AlignmentRecord
from ..utils.messages import listing

_MOST_NAMES = 4


def given_record(align: Mapping[str, float], names: Sequence[str]) -> AlignmentRecord:
    """Record the delays that the user gave for some of these channels."""
    unknown = [name for name in align if name not in names]
    if unknown:
        raise ValueError(
            f"align has delays for {listing(unknown)}, but the channels are "
            f"{listing(names)}."
        )
    delays = {name: float(align[name]) for name in names if name in align}
    summary = f"The given equipment delays of {len(delays)} channels were removed."
    return AlignmentRecord(
        status="corrected", summary=summary, delays=delays, measured=delays
    )


def with_estimate(
    record: AlignmentRecord, names: Sequence[str], found: Estimate, sfreq: float
) -> AlignmentRecord:
    """Add what was found in the channels ``names``."""
    live, response = [names[row] for row in found.rows], found.response
    freqs = np.linspace(0, found.top, 32)
    slopes = freqs @ response.phases(freqs) / (freqs @ freqs)
    record = replace(
        record,
        measured=record.measured | _by_name(live, slopes / sfreq),
        fmax=max(record.fmax or 0, found.top * sfreq / (2 * np.pi)),
    )
    if not found.evident:
        return record
    sines = {
        name: np.column_stack([response.lags / sfreq, sizes]).tolist()
        for name, sizes in zip(live, response.terms[1:].T, strict=True)
        if sizes.any()
    }
    return replace(
        record,
        delays=record.delays | _by_name(live, response.terms[0] / sfreq),
        sines=record.sines | sines,
        patterns=_with_columns(record.patterns, live, found.patterns),
        filters=_with_columns(record.filters, live, found.filters),
        doubtful=record.doubtful + [names[row] for row in found.doubtful],
    )


def with_offsets(record: AlignmentRecord, offsets: dict[str, float]) -> AlignmentRecord:
    """Add to the delays of some channels, in seconds."""
    delays, measured = (
        table | {name: table.get(name, 0) + offset for name, offset in offsets.items()}
        for table in (record.delays, record.measured)
    )
    return replace(record, delays=delays, measured=measured)


def _by_name(names: Sequence[str], values: np.ndarray) -> dict:
    return dict(zip(names, values.tolist(), strict=True))


def _with_columns(
    table: dict[str, list[float]], names: Sequence[str], block: np.ndarray
) -> dict[str, list[float]]:
    """Extend a block-diagonal matrix, whose rows are kept by name."""
    if not block.size:
        return table
    width = max(map(len, table.values()), default=0)
    widened = {name: row + [0.0] * block.shape[1] for name, row in table.items()}
    return widened | _by_name(names, np.pad(block, [(0, 0), (width, 0)]))


def concluded(record: AlignmentRecord, reasons: dict[str, str]) -> AlignmentRecord:
    """Add the status and the summary. ``reasons`` has the types not checked."""
    status = "none found" if record.measured else "not checked"
    if record.delays:
        status = "unresolved" if record.doubtful else "corrected"
    return replace(record, status=status, summary=" ".join(_sentences(record, reasons)))


def _sentences(record: AlignmentRecord, reasons: dict[str, str]) -> Iterator[str]:
    if record.delays:
        spread = 1e3 * np.ptp([record.measured[name] for name in record.delays])
        sizes = {name: np.abs(rows)[:, 1].sum() for name, rows in record.sines.items()}
        shaped = listing(sorted(sizes, key=sizes.__getitem__)[::-1], _MOST_NAMES)
        yield (
            f"Equipment delays of up to {spread:.2g} ms between {len(record.delays)} "
            "channels were estimated from the data and removed"
            + (f", as were the differing filters of {shaped}." if sizes else ".")
        )
    elif record.measured:
        yield "The data showed no equipment delays between channels."
    if record.patterns:
        yield (
            "An earlier re-reference or spatial cleaning had spread the delays into "
            f"{max(map(len, record.patterns.values()))} spatial components, which were "
            "rebuilt from the others."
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
