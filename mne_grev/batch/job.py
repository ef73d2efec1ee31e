"""The work on one recording, and the processes in which such jobs run."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import joblib
import mne

from .. import __version__
from ..results.records import plain
from ..utils.messages import progress
from .analysis import Lags, OpenRecording, Recipe, analyse, choose_lags
from .errors import collect_warnings, one_line
from .folder import Folder, open_folder, read_contents
from .outputs import CHECK_OUTPUTS, RESULT, Outcome
from .recordings import RecordingFile

Answer = TypeVar("Answer")

# Warning filters, MNE's log level and pyplot are global, so a process must not run two
# tasks at once, even on a backend that uses threads.
_ONE_AT_A_TIME = threading.Lock()
_CRASH = (
    "Its process crashed, in a reader's compiled code or for lack of memory. Check "
    "that MNE can load the file, or convert it to FIF."
)


def work_key(*ingredients: Any) -> str:
    """Digest settings and inputs, so that a later run can tell if they have changed."""
    # joblib.hash alone would ignore the order of a dict, such as that of the bands.
    text = json.dumps(plain([__version__, *ingredients]), default=joblib.hash)
    # Whole numbers become floats, so that tmin=1 and tmin=1.0 have the same key.
    numbers_alike = json.loads(text, parse_int=float)
    return hashlib.sha256(repr(numbers_alike).encode()).hexdigest()


@dataclass(frozen=True)
class Job:
    """One recording, where its outputs go, and how to analyse it.

    Attributes
    ----------
    in_study : bool
        Whether the recording is part of a study, which replaces outputs that are out
        of date even without ``overwrite``.
    shared : Lags | None
        The decimation and order to use, if a study shares them.
    choices : dict
        What :meth:`choose_lags` returned for this recording, by key. It is saved, so
        that a resumed study need not choose again.
    """

    file: RecordingFile
    folder: Path
    recipe: Recipe
    overwrite: bool
    in_study: bool
    shared: Lags | None = None
    choices: dict[str, Lags] = field(default_factory=dict)

    def choose_lags(self, decim: int | None) -> tuple[str, Lags]:
        """Return a key to save the choice by, and the lags that suit the recording."""
        with collect_warnings():  # Drop them, as run() raises the same ones.
            recording = OpenRecording(self.file, self.recipe)
            key = work_key(recording.ingredients(), decim)
            saved = read_contents(self.folder).facts.get("choices", {})
            if key in saved and not self.overwrite:
                return key, Lags(*saved[key])
            return key, choose_lags(recording, decim)

    def head_model_problem(self) -> str | None:
        """Say why the head model cannot place this recording's sources, if so."""
        with collect_warnings():  # Drop them, as run() raises the same ones.
            recording = OpenRecording(self.file, self.recipe)
            try:
                recording.split_by_model()
            except Exception as error:  # nibabel has its own kinds of error.
                return one_line(error)
        return None

    def run(self) -> Outcome:
        """Check the recording and write its outputs, unless they are up to date."""
        owner = str(self.file.label)
        # A study holds the lock of its top folder. So only a worker left over from a
        # killed run can hold this one, and we wait for it to finish.
        with (
            collect_warnings() as warnings,
            open_folder(self.folder, wait=self.in_study) as folder,
        ):
            recording = OpenRecording(self.file, self.recipe)
            key = work_key(recording.ingredients(), self.shared, self.recipe.report)
            redo = self.overwrite or folder.contents.facts.get("unfinished")
            if folder.holds(owner, key) and not redo:
                cells = folder.contents.facts["cells"]
                return self.outcome("up to date", key=key, cells=cells)
            self._prepare_folder(folder, owner, key)
            findings = analyse(recording, self.shared)
            facts: dict[str, Any] = {"choices": self.choices}
            with folder.publish(owner, key, facts) as staging:
                findings.write_data(staging)
                if self.recipe.report:
                    # If the disk fails, no file in the folder can be trusted.
                    with recording.optional("The report was not drawn.", (OSError,)):
                        findings.write_report(staging, self.file.label.name, warnings())
                cells = findings.table_cells(warnings())
                facts |= {"cells": cells, "unfinished": recording.unfinished}
            return self.outcome("done", key=key, cells=cells, warnings=warnings())

    def _prepare_folder(self, folder: Folder, owner: str, key: str) -> None:
        """Refuse before the analysis if its outputs could not be written afterwards."""
        folder.check_writable(CHECK_OUTPUTS)
        if self.overwrite:
            return
        if (folder.contents.owner, folder.contents.key) == (owner, key):
            folder.set_aside(RESULT)
        folder.check_replaceable(owner, None if self.in_study else key)

    def outcome(self, status: str, **facts: Any) -> Outcome:
        """Record how this job ended."""
        return Outcome(
            label=str(self.file.label),
            file=str(self.file.path),
            root=str(self.file.root) if self.file.root else None,
            entities=self.file.entities,
            folder=self.folder.name,
            status=status,
            **facts,
        )


class Failure(str):
    """Why a task gave no answer."""


def run_tasks(
    tasks: Sequence[Callable[[], Answer]], n_workers: int, label: str
) -> list[Answer | Failure]:
    """Run ``n_workers`` tasks at a time in other processes, and answer in order.

    Neither an error nor a crash in one task stops the others.
    """
    answers = dict(progress(_run_and_retry(tasks, n_workers), len(tasks), label))
    return [answers[number] for number in range(len(tasks))]


def _run_and_retry(
    tasks: Sequence[Callable[[], Answer]], n_workers: int
) -> Iterator[tuple[int, Answer | Failure]]:
    pending = dict(enumerate(tasks))
    while pending:
        try:
            for number, answer in _run_in_workers(dict(pending), n_workers):
                del pending[number]
                yield number, answer
        except BrokenExecutor:
            # A crash ends all workers, so run each interrupted task again by itself.
            # That shows which one crashed, and may give it the memory that it lacked.
            for number in list(pending)[:n_workers]:
                try:
                    yield from _run_in_workers({number: pending.pop(number)}, 1)
                except BrokenExecutor:
                    yield number, Failure(_CRASH)


def _run_in_workers(
    tasks: Mapping[int, Callable[[], Answer]], n_workers: int
) -> Iterator[tuple[int, Answer | Failure]]:
    # With n_jobs=1, joblib would use this process. pre_dispatch sets the real limit.
    backend, _ = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        max(n_workers, 2),
        pre_dispatch=n_workers,
        batch_size=1,
        return_as="generator_unordered"
        if backend.supports_return_generator
        else "list",
    )
    return parallel(joblib.delayed(_attempt)(*item) for item in tasks.items())


def _attempt(number: int, task: Callable[[], Answer]) -> tuple[int, Answer | Failure]:
    with _ONE_AT_A_TIME, mne.use_log_level("warning"):
        try:
            return number, task()
        except Exception as error:
            return number, Failure(one_line(error))
