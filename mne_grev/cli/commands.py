"""Run a subcommand, and report on the terminal."""

from __future__ import annotations

import logging
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
import mne

from ..batch import Study, check_files
from ..batch.anatomy import ATLAS
from ..batch.errors import FailedRecordingWarning, collect_warnings, one_line
from ..batch.outputs import INTERACTIONS, RECORDING_TABLE, REPORT
from ..batch.recordings import absolute, expand_wildcards, is_bids_root
from ..results import read_granger
from ..utils.messages import logger

# Each job needs the memory of a whole analysis, so the default stays low on many cores.
_MAX_DEFAULT_JOBS = 4

Printed = tuple[str, Mapping[Path, str]]  # The text, and the error of each failed file.


def run_command(flags: dict[str, Any]) -> int:
    """Run the subcommand that the flags name, and return the exit status."""
    run = {"demo": _demo, "check": _check, "compare": _compare}[flags.pop("command")]
    quiet = flags.pop("quiet", False)
    try:
        with (
            mne.use_log_level("warning" if quiet else "info"),
            _hide_info_messages(),
            collect_warnings() as collected,
        ):
            # Failures are printed as errors below.
            warnings.simplefilter("ignore", FailedRecordingWarning)
            text, failed = run(flags)
    except Exception as error:
        _complain(f"error: {one_line(error)}")
        return 1
    if not quiet:
        print(text, flush=True)
    for message in collected():
        _complain(f"warning: {message}")
    for path, message in failed.items():
        _complain(f"error: {path}: {message}")
    return int(bool(failed))


@contextmanager
def _hide_info_messages() -> Iterator[None]:
    """Keep the progress bars, but drop the log's lines, which the summary repeats."""

    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    logger.addFilter(is_warning)
    try:
        yield
    finally:
        logger.removeFilter(is_warning)


def _complain(text: str) -> None:
    print(f"mne-grev: {text}", file=sys.stderr)


def _demo(flags: dict[str, Any]) -> Printed:
    from .demo import run_demo

    return run_demo(**flags), {}


def _check(flags: dict[str, Any]) -> Printed:
    files = list(expand_wildcards(flags.pop("files")))
    one_file = len(files) == 1 and not is_bids_root(absolute(files[0]))
    if one_file and "split_events" not in flags:
        return _describe_one(check_files(files[0], **_check_keywords(flags))), {}
    flags.setdefault("n_jobs", min(joblib.cpu_count(), _MAX_DEFAULT_JOBS))
    study = check_files(files, **_check_keywords(flags))
    return _describe_many(study), study.failed


def _check_keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """Turn the flags of ``check`` into the keywords of ``check_files``."""
    found = dict(flags)
    if found.get("conditional") == []:
        found["conditional"] = True
    if "sources" in found or "targets" in found:
        found["indices"] = [
            found.pop(end, slice(None)) for end in ("sources", "targets")
        ]
    if found.pop("atlas_nodes", False) and found.setdefault("nodes", ATLAS) != ATLAS:
        raise ValueError("Pass either --nodes or --atlas-nodes.")
    if found.get("montage", "").lower() == "none":
        found["montage"] = None
    return found


def _compare(flags: dict[str, Any]) -> Printed:
    from ..batch.comparison import compare_study

    comparison = compare_study(**flags)
    rows, flow = comparison.result.summary(), comparison.flow.summary()
    # What both tests share, such as the model, is printed once.
    shared = {"Nodes", "Bands", "Frequencies", "Windows", "Model", "Data"}
    flow = {label: text for label, text in flow.items() if label not in shared}
    rows["Left out"] = ", ".join(comparison.sample.left_out) or "no subject"
    text = f"Net outflow\n{_lines(flow)}\n\nLinks\n{_lines(rows)}"
    return (
        f"{text}\nOpen {comparison.report}",
        {},
    )


def _lines(rows: Mapping[str, str]) -> str:
    return "\n".join(f"{label}: {text}" for label, text in rows.items())


def _describe_one(study: Study) -> str:
    row = study.to_data_frame().iloc[0]
    rows = study.read()[0].summary()
    rows["Diagnostic warnings"] = row["diagnostics"] or "none"
    if row.notna()["n_interactions"]:
        found = read_granger(study.out / INTERACTIONS)
        rows["Interactions"] = "\n  ".join(found.conclusions())
    done = "Up to date. " if row["status"] == "up to date" else ""
    report = study.out / REPORT
    return f"{_lines(rows)}\n{done}Open {report if report.exists() else study.out}"


def _describe_many(study: Study) -> str:
    table = study.to_data_frame()
    counts = table[["order", "n_significant", "n_confirmed", "n_interactions"]]
    shown = table[["recording", "status"]].join(counts.dropna(axis=1, how="all"))
    lines = [shown.astype(object).fillna("").to_string(index=False)]
    if table["order"].nunique() > 1:
        lines.append("The orders differ. To contrast recordings, pass --same-order.")
    statuses = study.summary()["Recordings"]
    lines.append(f"{statuses}. The group table is {study.out / RECORDING_TABLE}")
    return "\n".join(lines)
