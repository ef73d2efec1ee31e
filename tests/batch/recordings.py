"""Small recordings on disk, in which C3 drives Cz."""

import shlex

import mne
import numpy as np

import mne_grev as grev
from mne_grev.batch.outputs import Findings
from mne_grev.cli import main

RESULT = "check-grev.h5"


def make_raw(seed=0, names=("C3", "Cz", "C4"), lag=2, link=0.6):
    x = np.random.default_rng(seed).normal(size=(len(names), 3000))
    x[1, lag:] += link * x[0, :-lag]
    return mne.io.RawArray(1e-5 * x, mne.create_info(list(names), 100.0, "eeg"))


def save(path, seed=0, **how):
    path.parent.mkdir(parents=True, exist_ok=True)
    make_raw(seed, **how).save(path, overwrite=True, verbose="error")
    return path


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def skip_drawing(monkeypatch):
    """Leave out the figures and the report, which take nearly all the time."""
    monkeypatch.setattr(Findings, "write_report", lambda *_: None)


def statuses(*args, **options):
    return grev.check_files(*args, **options).to_data_frame()["status"].tolist()


def run(text):
    """Run the command in this process, and return its exit status."""
    try:
        return main(shlex.split(text))
    except SystemExit as stop:
        return stop.code
