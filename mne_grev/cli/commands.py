"""Run a subcommand, and report on the terminal."""

from __future__ import annotations

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mne

from ..batch import Study, check_files
from ..batch.errors import collecting_warnings, one_line
from ..batch.reading.bids import is_bids_root
from ..batch.reading.paths import absolute, expand
from ..batch.running import RECORDINGS
from ..batch.writing.outputs import INTERACTIONS, REPORT
from ..results import read_granger
from ..utils.messages import logger
from .arguments import keywords, make_parser

_MOST_JOBS = 4  # each needs the memory of a whole analysis

Printed = tuple[str, Mapping[Path, str]]  # the text, and the error of each failed file


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command.

    Parameters
    ----------
    argv : list of str | None
        The arguments. None takes those of the process.

    Returns
    -------
    int
        The exit status: 0, 1 if anything failed, or 130 after an interruption.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr always does
    flags = vars(make_parser().parse_args(argv))
    run, quiet = _COMMANDS[flags.pop("command")], flags.pop("quiet", False)
    os.environ["MPLBACKEND"] = "agg"  # no windows, here or in worker processes
    os.environ.setdefault("PYTHONFAULTHANDLER", "")  # a worker's crash is one line too
    try:
        with (
            mne.use_log_level("warning" if quiet else "info"),
            _without_running_commentary(),
            collecting_warnings() as warnings,
        ):
            text, failed = run(flags)
    except KeyboardInterrupt:
        _complain("Interrupted. The same command carries on from here.")
        return 130
    except Exception as error:
        _complain(f"error: {one_line(error)}")
        return 1
    if not quiet:
        print(text, flush=True)
    for message in warnings():
        if not message.startswith("Failed: "):
            _complain(f"warning: {message}")
    for path, message in failed.items():
        _complain(f"error: {path}: {message}")
    return int(bool(failed))


@contextmanager
def _without_running_commentary() -> Iterator[None]:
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
    files = list(expand(flags.pop("files")))
    one_file = len(files) == 1 and not is_bids_root(absolute(files[0]))
    if one_file and "split_events" not in flags:
        return _describe_one(check_files(files[0], **keywords(flags))), {}
    from joblib import cpu_count

    flags.setdefault("n_jobs", min(cpu_count(), _MOST_JOBS))
    study = check_files(files, **keywords(flags))
    return _describe_many(study), study.failed


def _compare(flags: dict[str, Any]) -> Printed:
    from ..batch.comparison import compare_study

    comparison = compare_study(**flags)
    rows = comparison.result.summary()
    rows["Left out"] = ", ".join(comparison.sample.left_out) or "no subject"
    return f"{_lines(rows)}\nOpen {comparison.report}", {}


_COMMANDS: dict[str, Callable[[dict[str, Any]], Printed]] = {
    "demo": _demo,
    "check": _check,
    "compare": _compare,
}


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
    lines.append(f"{statuses}. The group table is {study.out / RECORDINGS}")
    return "\n".join(lines)
