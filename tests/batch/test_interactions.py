from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from batch.recordings import RESULT, make_raw, run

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
