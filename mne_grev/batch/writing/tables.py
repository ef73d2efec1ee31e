"""The tables that sum up a study."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...results import read_granger
from ...results.records import plain
from ..reading.entities import MAIN_ENTITIES
from .outputs import RESULT, Findings

if TYPE_CHECKING:
    import pandas as pd

_VERDICTS = ["significant", "confirmed", "spurious", "undecided"]
_MEASURES = ["gc", "gc_bias", "mtrgc", "trgc"]
_COUNTS = ["n_nodes", "order", "n_tests", *(f"n_{name}" for name in _VERDICTS)]
_COUNTS += ["n_interactions"]
_CELLS = ["sfreq", "duration", *_COUNTS, "alignment", "diagnostics", "warnings"]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What became of a recording. It holds only what JSON can.

    Attributes
    ----------
    label, file, root, entities
        Those of its :class:`Source`.
    folder : str
        The name of its folder.
    status : {"done", "up to date", "failed"}
        How its job ended.
    key : str | None
        The key of the work in its folder.
    cells : dict
        What :func:`describe` says of its results.
    warnings : list of str
        Those that this run raised.
    error : str
        Why it failed.
    """

    label: str
    file: str
    root: str | None
    entities: dict[str, str]
    folder: str
    status: str
    key: str | None = None
    cells: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str = ""


def describe(findings: Findings, warnings: Sequence[str]) -> dict[str, Any]:
    """Return a recording's cells in the table of recordings."""
    check, found = findings.check, findings.interactions
    alignment = check.provenance.alignment
    cells = {
        "sfreq": check.sfreq,
        "duration": check.provenance.duration,
        "n_nodes": len(check.names),
        "order": np.max(check.order),
        "n_tests": check.computed.sum(),
        **{f"n_{name}": check.masks[name].sum() for name in _VERDICTS},
        "n_interactions": None if found is None else len(found),
        "alignment": alignment and alignment.status,
        "diagnostics": "; ".join(findings.diagnosis.warnings),
        "warnings": " ".join(warnings),
    }
    return plain(cells)


def entity_columns(outcomes: Iterable[Outcome]) -> list[str]:
    """List subject, session, task and run, and any other entity that occurs."""
    others = (key for outcome in outcomes for key in outcome.entities)
    return list(dict.fromkeys([*MAIN_ENTITIES, *others]))


def recording_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Make a table with a row for each recording."""
    import pandas as pd

    rows = [
        each.entities
        | each.cells
        | {"recording": each.folder, "file": each.file}
        | {"status": each.status, "error": each.error}
        for each in outcomes
    ]
    columns = ["recording", *entity_columns(outcomes), "file", "status"]
    table = pd.DataFrame(rows, columns=[*columns, *_CELLS, "error"])
    return table.astype(dict.fromkeys(_COUNTS, "Int64"))


def link_table(out: Path, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Count the verdicts and average the measures of each link, in each condition.

    Recordings share a condition if they differ only in subject and run.
    """
    import pandas as pd

    conditions = [c for c in entity_columns(outcomes) if c not in ("subject", "run")]
    keys, amounts = [*conditions, "source", "target"], ["n", *_VERDICTS, *_MEASURES]
    totals: dict[tuple[str, ...], pd.DataFrame] = {}
    for outcome in (each for each in outcomes if not each.error):
        check = read_granger(out / outcome.folder / RESULT)
        condition = {key: outcome.entities.get(key, "") for key in conditions}
        keys = [*conditions, *check.coords]
        table = check.to_data_frame().assign(n=1, **condition)[keys + amounts]
        group = tuple(condition.values())
        both = pd.concat([totals.get(group), table])
        totals[group] = both.groupby(keys, sort=False, as_index=False).sum()
    total = pd.concat([*totals.values()] or [pd.DataFrame(columns=keys + amounts)])
    total = total.reset_index(drop=True)
    columns = {key: total[key] for key in keys} | {"n_recordings": total["n"]}
    columns |= {f"n_{name}": total[name].astype(int) for name in _VERDICTS}
    columns |= {f"mean_{name}": total[name] / total["n"] for name in _MEASURES}
    return pd.DataFrame(columns)
