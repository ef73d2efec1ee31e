"""Threads for the batched stages, with BLAS held to one thread each.

Work runs in the calling thread, unless it is within :func:`start_workers`.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

# A stage that touches fewer array elements than this is done before threads pay off.
_WORTH_THREADS = 400_000
# With this many items per thread, the threads finish at nearly the same time.
_ITEMS_PER_THREAD = 3


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _threads_allowed() -> int:
    """Return the threads to use where BLAS cannot be asked, as with Apple's Accelerate.

    joblib sets this variable to each worker process's share of the cores.
    """
    from joblib import cpu_count

    share = os.environ.get("VECLIB_MAXIMUM_THREADS", "")
    return max(1, int(share)) if share.isdigit() else cpu_count()


class _BlasLimit:
    """One BLAS thread for as long as any analysis runs in this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def hold(self) -> Iterator[int]:
        """Apply the limit, and yield the number of threads that BLAS had before."""
        with self._lock:
            if not self._users:
                self._limit = _blas().limit(limits=1)
            self._users += 1
        try:
            before = self._limit.get_original_num_threads().get("blas")
            yield before or _threads_allowed()
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


_LIMIT = _BlasLimit()


@dataclass(frozen=True)
class Workers:
    """The number of threads that work may use, and what shows its progress."""

    n_threads: int = 1
    progress: Progress | None = None


_ALONE = Workers()
_WORKERS = ContextVar("workers", default=_ALONE)


@contextmanager
def _using(workers: Workers) -> Iterator[Workers]:
    token = _WORKERS.set(workers)
    try:
        yield workers
    finally:
        _WORKERS.reset(token)


@contextmanager
def start_workers(
    n_jobs: int | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """Provide ``n_jobs`` threads; with None, as many as BLAS is allowed."""
    with _LIMIT.hold() as allowed:
        if n_jobs is not None and n_jobs < 0:
            n_jobs = max(1, allowed + 1 + n_jobs)
        with _using(Workers(n_jobs or allowed, progress)) as workers:
            yield workers


def thread_count() -> int:
    """Return the number of threads that work may use here."""
    return _WORKERS.get().n_threads


def map_tasks(
    function: Callable[[Item], Answer], items: Sequence[Item], size: float, label: str
) -> Iterable[Answer]:
    """Apply ``function`` to ``items``, which touch ``size`` array elements in all."""
    if size < _WORTH_THREADS:
        return map(function, items)
    return _shown(_in_parallel(function, items), len(items), label)


def map_jobs(
    function: Callable[[Item], Answer], items: Sequence[Item], label: str
) -> Iterable[Answer]:
    """Apply a ``function`` that can use threads itself to large ``items``.

    With enough items each thread takes whole ones, which leaves none waiting.
    """
    enough = len(items) >= _ITEMS_PER_THREAD * thread_count()
    answers = _in_parallel(function, items) if enough else map(function, items)
    return _shown(answers, len(items), label)


def _shown(answers: Iterable[Answer], total: int, label: str) -> Iterable[Answer]:
    progress = _WORKERS.get().progress
    return progress(answers, total, label) if progress else answers


def _in_parallel(
    function: Callable[[Item], Answer], items: Sequence[Item]
) -> Iterator[Answer]:
    """Yield the answers in order. The function gets no further threads."""
    n_threads = thread_count()

    def alone(item: Item) -> Answer:
        with _using(_ALONE):
            return function(item)

    if n_threads == 1:
        yield from map(alone, items)
    elif len(items) == 1:
        with _blas().limit(limits=n_threads):
            answer = alone(items[0])
        yield answer
    else:
        # Few tasks are in flight, so that finished answers do not pile up.
        pending: deque[Future[Answer]] = deque()
        with ThreadPoolExecutor(n_threads) as pool:
            for item in items:
                pending.append(pool.submit(alone, item))
                if len(pending) > 2 * n_threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
