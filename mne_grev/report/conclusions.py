"""What a reader should conclude: the findings, the warnings and the corrections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..results import Result
from ..results.records import AlignmentRecord, Provenance
from ..results.summary import describe_gaps

if TYPE_CHECKING:
    import pandas as pd

# The rows of a result's summary that state what it found.
_FINDINGS = (
    "Design",
    "Test",
    "Significant",
    "Confirmed",
    "Spurious",
    "Undecided",
    "Sensitivity",
    "Strongest",
)


def findings(result: Result) -> Iterator[str]:
    """State the verdicts on the links, and the strongest of them."""
    rows = result.summary()
    yield from (f"{name}: {rows[name]}." for name in _FINDINGS if name in rows)


def cautions(result: Result, diagnosis: pd.DataFrame | None) -> Iterator[str]:
    """State what limits the findings, from the result and a table of diagnostics."""
    record, settings = result.provenance, result.settings
    if record.alignment and _leaves_doubt(record.alignment):
        yield record.alignment.summary
    if not result.from_check and settings.measure not in ("mtrgc", "trgc"):
        yield "These links were not checked for volume conduction by time reversal."
    yield from (f"{why}: {names}." for why, names in describe_gaps(record).items())
    if diagnosis is not None:
        for row in diagnosis[diagnosis["status"] == "warning"].to_dict("records"):
            where = f" [{row['channel']}]" if row.get("channel") else ""
            check = row["check"][:1].upper() + row["check"][1:]
            yield f"{check}: {row['finding']}{where} {row['advice']}".strip()


def corrections(record: Provenance) -> list[str]:
    """State what was done to the data, with the equipment first."""
    if record.alignment is None:
        return record.steps
    summary = record.alignment.summary
    first = [] if _leaves_doubt(record.alignment) else [summary]
    return first + [step for step in record.steps if step != summary]


def _leaves_doubt(alignment: AlignmentRecord) -> bool:
    return alignment.status == "unresolved" or bool(alignment.doubtful)
