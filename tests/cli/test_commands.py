import io
import subprocess
import sys
from html import escape
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from batch.recordings import RESULT, make_raw, run, save, skip_drawing

import mne_grev as grev
from mne_grev.batch.outputs import CHECK_OUTPUTS
from mne_grev.cli.demo import simulate_and_check


@pytest.fixture(autouse=True)
def _here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    save(tmp_path / "a_raw.fif", names=("C3", "Cz", "C4", "Pz"))
    with joblib.parallel_config(backend="sequential"):
        yield


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "mne_grev", "check", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--bands" in done.stdout and "mne_grev" in loaded
    assert not loaded & {"matplotlib", "pandas", "statsmodels", "h5py", "scipy.stats"}


def test_demo(capsys):
    assert run("demo --out out") == 0
    printed = capsys.readouterr().out
    links = pd.read_csv("out/links.csv").query("confirmed")
    assert {*zip(links.source, links.target, strict=True)} == {
        ("P3", "F3"),
        ("F4", "P4"),
    }
    assert "The check finds 2 of 2 true links, and 0 of 28" in printed
    assert {path.name for path in Path("out").glob("[!.]*")} == set(CHECK_OUTPUTS)
    assert not plt.get_fignums()
    assert run("demo --out out --seed 1") == 1


def test_the_demo_needs_no_lucky_seed():
    runs = [simulate_and_check(seed) for seed in range(100, 120)]
    assert all(check.confirmed[sim.graph].all() for sim, check in runs)
    assert all(check.significant.sum() >= 25 for _, check in runs)
    # A false discovery rate of 5% allows 15% of such runs a false link, at one in
    # three. More than 7 of 20 then happen less than once in 100 times.
    assert sum(check.confirmed[~sim.graph].any() for sim, check in runs) <= 7


def test_names_stay_text_in_every_output(tmp_path):
    name = "<b>$x_{</b>"
    save(tmp_path / "<i>&_raw.fif", names=(name, "=1+1"))
    assert run("check <i>&_raw.fif --out out --bands low=5-20 --window 15") == 0
    html = Path("out/report.html").read_text("utf-8")
    assert name not in html and escape(name) in html and "<i>&_raw" not in html
    assert "samples per parameter" in html
    assert set(pd.read_csv("out/links.csv")["source"]) == {name, "'=1+1"}
    assert plt.imread("out/time_frequency.png").std() > 0


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (
            "--order 3 --test f --alpha 0.01 --correction none --rule trgc",
            {
                "order": 3,
                "test": "f",
                "alpha": 0.01,
                "correction": None,
                "rule": "trgc",
            },
        ),
        (
            "--conditional --estimator state_space --orthogonalize",
            {"conditional": True, "estimator": "state_space", "orthogonalize": True},
        ),
        (
            "--picks C3,Cz C4 --conditional Pz --freqs 10 20.5",
            {"picks": ["C3", "Cz", "C4"], "conditional": ["Pz"], "freqs": [10, 20.5]},
        ),
        (
            "--nodes l=C3,C4 m=Cz,Pz --n-components 1 --bands alpha=8-13",
            {"nodes": {"l": ["C3", "C4"], "m": ["Cz", "Pz"]}, "n_components": 1}
            | {"bands": {"alpha": (8, 13)}},
        ),
        (
            "--window 10 --step 8 --tmin 1 --tmax 28 --sources C3 --per-pair",
            {"window": 10, "step": 8, "tmin": 1, "tmax": 28, "per_pair": True}
            | {"indices": (["C3"], ["Cz", "C4", "Pz"])},
        ),
        (
            "--align none --decim 2 --keep-transients --correction cluster --seed 3",
            {"align": None, "decim": 2, "remove_transients": False}
            | {"correction": "cluster", "rng": 3},
        ),
        (
            "--line-freq none --detrend 1 --difference 1 --keep-evoked --order 4",
            {"line_freq": None, "detrend": 1, "difference": 1, "order": 4}
            | {"remove_evoked": False},
        ),
    ],
)
def test_flags_are_the_librarys_keywords(monkeypatch, flags, options):
    skip_drawing(monkeypatch)
    assert run(f"check a_raw.fif --out out {flags}") == 0
    ours = grev.read_granger(Path("out", RESULT))
    raw = make_raw(names=("C3", "Cz", "C4", "Pz"))
    expected = grev.check_time_reversal(raw, **options)
    assert ours.settings == expected.settings
    np.testing.assert_allclose(ours.get_data(), expected.get_data(), atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.edf", "gone.edf does not exist"),
        ("junk.edf", "cannot read junk.edf"),
        ("junk.fif", "cannot read junk.fif"),
        (".", "no BIDS root"),
        ("nan_raw.fif", "'Cz'"),
        ("a_raw.fif --order 2000", "order 2000"),
        ("a_raw.fif --rule best", "'mtrgc'"),
        ("a_raw.fif --freqs 80", "Nyquist"),
        ("a_raw.fif --bands alpha", "alpha=8-13"),
        ("a_raw.fif --bands a=1-2 a=3-4", "twice"),
        ("a_raw.fif --nodes gone.json", "JSON"),
        ("a_raw.fif --picks Oz", "Oz"),
        ("a_raw.fif --montage GSN-HydroCel-128x", "biosemi64"),
        ("a_raw.fif --montage EGI_256", "No electrode matches"),
        ("a_raw.fif --out junk.edf", "not a folder"),
        ("a_raw.fif --wrong", "--wrong"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing(capsys, arguments, cause):
    for name in "junk.edf", "junk.fif":
        Path(name).write_bytes(b"junk" * 100)
    make_raw().apply_function(lambda x: x * np.nan, "Cz").save("nan_raw.fif")
    assert run(f"check --out out {arguments} --quiet") in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("out").exists()


def test_a_broken_file_is_listed_last(monkeypatch, capsys):
    skip_drawing(monkeypatch)
    assert run("check gone.edf a_raw.fif --out out --n-jobs 1") == 1
    printed = capsys.readouterr()
    assert "1 failed, 1 done" in printed.out
    assert "gone.edf" in printed.err.splitlines()[-1]
    assert Path("out/a_raw", RESULT).is_file()


def test_a_console_that_cannot_print_a_name(monkeypatch, tmp_path):
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    save(tmp_path / "Łódź_raw.fif")
    assert run("check *_raw.fif --out Łódź --no-report") == 0
    assert rb"\u0141" in console.buffer.getvalue()
    assert pd.read_csv("Łódź/group.csv")["recording"].tolist() == ["a_raw", "Łódź_raw"]
