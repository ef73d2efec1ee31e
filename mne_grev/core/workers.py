"""Threads for the batched stages, with BLAS held to one thread each."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

# A stage that touches fewer array elements than this is done before threads pay off.
_WORTH_THREADS = 400_000
# With this many items for each, the threads finish at nearly the same time.
_ITEMS_A_THREAD = 3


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
    """Runs tasks on threads and returns their answers in order."""

    n_threads: int = 1
    progress: Progress | None = None

    def map(
        self,
        function: Callable[[Item], Answer],
        items: Sequence[Item],
        size: float,
        label: str,
    ) -> Iterable[Answer]:
        """Apply ``function`` to ``items``, which touch ``size`` elements in all."""
        if size < _WORTH_THREADS:
            return map(function, items)
        answers = self._in_parallel(function, items)
        return self.progress(answers, len(items), label) if self.progress else answers

    def share(
        self,
        function: Callable[[Item, Workers], Answer],
        items: Sequence[Item],
        label: str,
    ) -> Iterable[Answer]:
        """Apply ``function`` to large items, and give it the threads that it may use.

        With enough items each thread takes whole ones, which leaves none waiting.
        """
        if len(items) >= _ITEMS_A_THREAD * self.n_threads:
            answers = self._in_parallel(lambda item: function(item, Workers()), items)
        else:
            answers = (function(item, self) for item in items)
        return self.progress(answers, len(items), label) if self.progress else answers

    def _in_parallel(
        self, function: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[Answer]:
        if self.n_threads == 1:
            yield from map(function, items)
        elif len(items) == 1:
            with _blas().limit(limits=self.n_threads):
                answer = function(items[0])
            yield answer
        else:
            # Few tasks are in flight, so that finished answers do not pile up.
            pending: deque[Future[Answer]] = deque()
            with ThreadPoolExecutor(self.n_threads) as pool:
                for item in items:
                    pending.append(pool.submit(function, item))
                    if len(pending) > 2 * self.n_threads:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()


@contextmanager
def start_workers(
    n_jobs: int | None = None, progress: Progress | None = None
) -> Iterator[Workers]:
    """Provide ``n_jobs`` threads; with None, as many as BLAS is allowed."""
    with _LIMIT.hold() as allowed:
        if n_jobs is not None and n_jobs < 0:
            n_jobs = max(1, allowed + 1 + n_jobs)
        yield Workers(n_jobs or allowed, progress)
