import sys
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from batch.recordings import RESULT, make_raw, run, statuses

import mne_grev as grev
from mne_grev.preprocessing.pipeline import Pipeline

pytestmark = pytest.mark.usefixtures("quick")
FOUND = Path("out/interactions-grev.h5")


def save_cap(n_channels, kind="eeg", seconds=30):
    """Mix two sources that interact, and one that does not, into a cap of sensors."""
    rng = np.random.default_rng(0)
    sources = make_raw(link=0.9).get_data()[:, : 100 * seconds]
    x = rng.normal(size=(n_channels, 3)) @ sources
    x += 3e-6 * rng.normal(size=x.shape)
    raw = mne.io.RawArray(x, mne.create_info(n_channels, 100.0, kind))
    raw.save("a_raw.fif", fmt="double")
    return raw


def test_a_cap_is_searched_and_prepared_once(monkeypatch, capsys):
    expected = grev.find_interactions(save_cap(16), rng=0)
    cleanings, fit = [], Pipeline.fit_apply
    monkeypatch.setattr(
        Pipeline, "fit_apply", lambda *a: cleanings.append(a) or fit(*a)
    )
    assert run("check a_raw.fif --out out") == 0
    assert (
        len(cleanings) == len(expected) == len(pd.read_csv("out/interactions.csv")) == 1
    )
    np.testing.assert_allclose(grev.read_granger(FOUND).patterns, expected.patterns)
    assert f"Interactions: {expected.conclusions()[0]}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("n_channels", "kind", "flags", "searched"),
    [
        (15, "eeg", "", False),
        (16, "seeg", "", False),
        (16, "eeg", "--picks 0 1 2", False),
        (16, "eeg", "--no-interactions", False),
        (8, "seeg", "--interactions", True),
        (16, "eeg", "--nodes a=0,1 b=2,3", True),
    ],
)
def test_which_recordings_are_searched(n_channels, kind, flags, searched):
    save_cap(n_channels, kind)
    assert run(f"check a_raw.fif --out out --order 2 {flags}") == 0
    assert FOUND.exists() == searched
    assert not searched or grev.read_granger(FOUND).patterns.shape[-1] == n_channels


def test_a_short_recording_is_checked_without_the_search(capsys):
    save_cap(16, seconds=6)
    assert run("check a_raw.fif --out out") == 0
    assert "not searched" in capsys.readouterr().err and not FOUND.exists()


def test_a_head_model_and_an_atlas(shared):
    head = shared / "data/head"
    forward = mne.read_forward_solution(head / "eeg64-fwd.fif")
    labels = mne.read_labels_from_annot("fsaverage5", "aparc", subjects_dir=head)
    ends = ["cuneus-lh", "superiorfrontal-rh"]
    fixed = mne.convert_forward_solution(forward, force_fixed=True)
    regions = [next(label for label in labels if label.name == end) for end in ends]
    gains = [
        mne.forward.restrict_forward_to_label(fixed, x)["sol"]["data"] for x in regions
    ]
    patterns = np.array([gain[:, len(gain.T) // 2] for gain in gains]).T
    x = patterns / patterns.std(axis=0) @ make_raw(link=0.9).get_data()[:2]
    x += 1e-6 * np.random.default_rng(0).normal(size=x.shape)
    info = mne.create_info(forward.ch_names, 100.0, "eeg")
    mne.io.RawArray(x, info).save("sub-64_raw.fif")
    flags = f"--forward '{head}/eeg{{subject}}-fwd.fif' --subjects-dir '{head}'"
    nodes = "--atlas aparc --atlas-nodes --n-components 1 --order 2"
    assert run(f"check sub-64_raw.fif --out out {flags} {nodes}") == 0
    assert len(grev.read_granger(Path("out", RESULT)).names) == 68
    row = pd.read_csv("out/interactions.csv").iloc[0].tolist()
    assert [cell for cell in row if cell in ends] == ends


def save_named(name, channels):
    raw = save_cap(len(channels))
    raw.rename_channels(dict(zip(raw.ch_names, channels, strict=True))).save(name)
    Path("a_raw.fif").unlink()
    return name


CAP = ["Fp1", "Fp2", "F3", "F4", "C3", "Cz", "C4", "P3", "P4", "O1", "O2"]


def test_a_channel_without_a_position_is_named_and_costs_nothing_else(capsys):
    save_named("b_raw.fif", [*CAP, "A2-A1"])
    assert run("check b_raw.fif --forward sphere --out out --order 2") == 0
    assert "without 'A2-A1'" in capsys.readouterr().err
    assert grev.read_granger(Path("out", RESULT)).names == [*CAP, "A2-A1"]
    found = grev.read_granger(FOUND)
    assert found.ch_names == CAP and np.isfinite(found.positions).all()


def test_a_head_model_must_suit_one_recording_before_any_is_read(monkeypatch):
    placed = save_named("placed_raw.fif", CAP)
    unplaced = save_named("unplaced_raw.fif", [f"E{i}" for i in range(8)])
    with monkeypatch.context() as patch:
        patch.delattr(Pipeline, "fit_apply")
        for paths in unplaced, [unplaced, "gone.fif"]:
            with pytest.raises(ValueError, match=r"suits no recording.*'E0'"):
                grev.check_files(paths, "out", forward="sphere")
        with pytest.raises(ValueError, match=r"cannot read gone-fwd\.fif"):
            grev.check_files([placed], "out", forward="gone-fwd.fif")
    assert not Path("out").exists()
    with pytest.warns(RuntimeWarning, match="unplaced_raw.*not located.*'E0'"):
        study = grev.check_files([unplaced, placed], "out", forward="sphere", order=2)
    found = [grev.read_granger(out / FOUND.name) for out in study.folders.values()]
    assert [each.positions is None for each in found] == [True, False]


@pytest.mark.parametrize(
    ("part", "lost"),
    [
        ("analysis.interactions_of", "interactions.csv"),
        ("analysis.diagnose_prepared", "diagnostics.csv"),
        ("outputs.Findings.write_report", None),
    ],
)
def test_a_part_that_fails_leaves_the_rest_and_is_tried_again(part, lost, monkeypatch):
    def fail(*_, **__):
        raise MemoryError("too large")

    def tables():
        return {path.name for path in Path("out").glob("*.csv")}

    save_cap(16)
    every = {"links.csv", "interactions.csv", "diagnostics.csv"}
    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="large"):
        patch.setattr(f"mne_grev.batch.{part}", fail)
        study = grev.check_files("a_raw.fif", "out", order=2)
    assert tables() == every - {lost} and len(study.read()[0].names) == 16
    assert "MemoryError: too large" in study.to_data_frame()["warnings"][0]
    assert statuses("a_raw.fif", "out", order=2) == ["done"] and tables() == every
    assert statuses("a_raw.fif", "out", order=2) == ["up to date"]


def test_an_atlas_names_its_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    assert run("check a_raw.fif --forward a-fwd.fif --atlas aparc --out out") == 1
    assert "extra 'atlas'" in capsys.readouterr().err
