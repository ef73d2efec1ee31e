import threading

import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from mne_grev.core.workers import map_tasks, start_workers


def numpy_threads():
    return {i["num_threads"] for i in threadpool_info() if "numpy" in i["filepath"]}


def test_answers_come_in_order_from_two_threads_at_once():
    together = threading.Barrier(2, timeout=30)

    def work(item):
        together.wait()
        return item

    with start_workers(2):
        assert list(map_tasks(work, range(20), 1e9, "")) == list(range(20))


def test_blas_is_held_to_one_thread_and_released_after_an_error():
    with threadpool_limits(2):
        before = numpy_threads()
        with pytest.raises(KeyError), start_workers() as workers:
            assert numpy_threads() <= {1}
            with start_workers() as inner:
                assert inner.n_threads == workers.n_threads
            assert numpy_threads() <= {1}
            raise KeyError
        assert numpy_threads() == before


def test_a_blas_that_cannot_be_limited_gets_the_process_share(monkeypatch):
    none = ThreadpoolController().select(user_api="none")
    monkeypatch.setattr("mne_grev.core.workers._blas", lambda: none)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "3")
    with start_workers() as workers:
        assert workers.n_threads == 3
        assert list(map_tasks(abs, [-1], 1e9, "")) == [1]
