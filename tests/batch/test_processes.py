import os
import signal
import subprocess
import sys
import time
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from batch.recordings import RESULT, save, snapshot

import mne_grev as grev
from mne_grev.batch.job import Failure, run_tasks

COMMAND = [sys.executable, "-m", "mne_grev", "check"]


@pytest.fixture
def files(tmp_path):
    return [save(tmp_path / f"s{i}_raw.fif", i, names=("a", "b")) for i in range(2)]


@pytest.fixture
def serial(files, tmp_path):
    with joblib.parallel_config(backend="sequential"):
        return grev.check_files(files, tmp_path / "serial", report=False)


def assert_same(study, serial):
    for ours, expected in zip(study.read(), serial.read(), strict=True):
        for name in expected.measure_names:
            found, wanted = ours.get_data(name), expected.get_data(name)
            np.testing.assert_allclose(found, wanted, rtol=1e-10)  # rounding only


def test_two_processes_agree(files, serial, tmp_path):
    study = grev.check_files(files, tmp_path / "out", n_jobs=2, report=False)
    assert_same(study, serial)


def test_a_backend_that_streams_no_answers(files, serial, tmp_path):
    with joblib.parallel_config(backend="multiprocessing"):
        assert_same(grev.check_files(files, tmp_path / "out", report=False), serial)


def test_one_at_a_time_means_one_at_a_time_in_another_process():
    def span():
        start = time.time()
        time.sleep(0.05)
        return start, time.time(), os.getpid()

    starts, stops, processes = np.transpose(run_tasks([span] * 6, 1, "Spans"))
    assert (starts[1:] >= stops[:-1]).all() and os.getpid() not in processes


def test_a_crash_fails_only_its_own_task():
    tasks = [partial(time.sleep, 0.5), partial(os._exit, 1), partial(int, "x"), int]
    slow, crashed, failed, last = run_tasks(tasks, 2, "Crash")
    assert slow is None and last == 0
    assert isinstance(crashed, Failure) and "crashed" in crashed
    assert isinstance(failed, Failure) and "invalid literal" in failed


def test_a_file_that_crashes_its_reader_does_not_end_a_batch(files, tmp_path):
    (tmp_path / "antio.py").write_text("import os; os._exit(1)")
    (tmp_path / "a.cnt").write_bytes(b"RIFF" + bytes(1000))
    words = ["a.cnt", files[0], "--out", "out", "--n-jobs", "1", "--no-report"]
    done = subprocess.run(COMMAND + words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "a.cnt: Its process crashed" in done.stderr
    statuses = pd.read_csv(tmp_path / "out/group.csv")["status"]
    assert statuses.tolist() == ["failed", "done"]


def test_a_dask_cluster_agrees(files, serial, tmp_path):
    distributed = pytest.importorskip("dask.distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            local_directory=tmp_path / "dask",
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        study = grev.check_files(files, tmp_path / "out", report=False)
        worked = client.run(lambda: "mne_grev.batch.job" in sys.modules)
    assert any(worked.values())
    assert_same(study, serial)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_batch_resumes(files, serial, tmp_path):
    out = tmp_path / "out"
    command = [*COMMAND, *files, "--out", out, "--n-jobs", "1", "--quiet"]
    with subprocess.Popen(command, start_new_session=True) as process:
        while process.poll() is None and not list(out.glob(f"s1_raw/*/*/{RESULT}")):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)  # the second recording is half written
    assert not (out / "s1_raw" / RESULT).exists()
    finished = snapshot(out / "s0_raw")
    study = grev.check_files(files, out)
    assert study.to_data_frame()["status"].tolist() == ["up to date", "done"]
    assert snapshot(out / "s0_raw") == finished and not list(out.rglob("*staging*"))
    assert (out / "s1_raw" / "report.html").is_file()
    assert_same(study, serial)
