"""Run tasks in other processes, so that neither an error nor a crash stops the rest."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from typing import TypeVar

import mne

from ..utils.messages import progress
from .errors import one_line

Answer = TypeVar("Answer")

# Warning filters, MNE's log level and pyplot belong to the whole process.
_ONE_AT_A_TIME = threading.Lock()
_CRASH = (
    "Its process crashed, in a reader's compiled code or for lack of memory. Check "
    "that MNE can load the file, or convert it to FIF."
)


class Failure(str):
    """Why a task gave no answer."""


def run_tasks(
    tasks: Sequence[Callable[[], Answer]], n_workers: int, label: str
) -> list[Answer | Failure]:
    """Run ``n_workers`` tasks at a time on joblib's backend, and answer in order."""
    answers = dict(progress(_despite_crashes(tasks, n_workers), len(tasks), label))
    return [answers[number] for number in range(len(tasks))]


def _despite_crashes(
    tasks: Sequence[Callable[[], Answer]], n_workers: int
) -> Iterator[tuple[int, Answer | Failure]]:
    pending = dict(enumerate(tasks))
    while pending:
        try:
            for number, answer in _in_workers(dict(pending), n_workers):
                del pending[number]
                yield number, answer
        except BrokenExecutor:
            # A crash ends all workers. Try each task that was running by itself, which
            # finds the cause, and gives all the memory to one that lacked it.
            for number in list(pending)[:n_workers]:
                try:
                    yield from _in_workers({number: pending.pop(number)}, 1)
                except BrokenExecutor:
                    yield number, Failure(_CRASH)


def _in_workers(
    tasks: Mapping[int, Callable[[], Answer]], n_workers: int
) -> Iterator[tuple[int, Answer | Failure]]:
    from joblib import Parallel, delayed

    # With n_jobs=1, joblib would use this process. pre_dispatch sets the real limit.
    parallel = Parallel(
        max(n_workers, 2),
        pre_dispatch=n_workers,
        batch_size=1,
        return_as="generator_unordered",
    )
    return parallel(delayed(_attempt)(*item) for item in tasks.items())


def _attempt(number: int, task: Callable[[], Answer]) -> tuple[int, Answer | Failure]:
    with _ONE_AT_A_TIME, mne.use_log_level("warning"):
        try:
            return number, task()
        except Exception as error:
            return number, Failure(one_line(error))
