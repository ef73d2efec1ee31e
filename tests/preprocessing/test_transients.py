import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import coupled
from scenarios import add_hum, as_epochs, as_raw

import mne_grev as grev

X = coupled(n_times=12_000)
AFTER = np.arange(12_000) - 7000
FAULTS = {
    "pop": 500 * np.exp(-AFTER.clip(0) / 30) * (AFTER >= 0),
    "step": 40.0 * (AFTER >= 0),
    "spike": 60.0 * (AFTER == 0),
}


def granger(data, **keywords):
    return grev.granger(data, order=3, **keywords)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("form", ["raw", "hum", "epochs"])
def test_a_transient_costs_little_and_changes_little(fault, form):
    x = X + np.c_[[1, 0, -0.5, 0]] * FAULTS[fault]
    x = add_hum(np.random.default_rng(0), x, 50, 20) if form == "hum" else x
    result = granger(as_epochs(x, 600) if form == "epochs" else as_raw(x))
    assert 0 < result.provenance["excluded"]["transient"] < 0.03 * 48
    assert any("around pops" in step for step in result.provenance["steps"])
    assert_allclose(result.get_data(), granger(as_raw(X)).get_data(), atol=0.01)


def test_it_can_be_turned_off_and_leaves_sound_data_alone():
    kept = granger(as_raw(X + FAULTS["spike"]), remove_transients=False)
    assert kept.provenance["excluded"]["transient"] == 0
    plain = granger(as_raw(X), remove_transients=False)
    assert_array_equal(granger(as_raw(X)).get_data(), plain.get_data())


def test_a_transient_in_an_unused_channel_cuts_nothing():
    x = X + np.c_[[0, 0, 0, 1]] * FAULTS["pop"]
    assert granger(as_raw(x), picks=[0, 1, 2]).provenance["duration"] == 48


def test_an_annotation_counts_only_for_the_channels_that_it_names():
    raw = as_raw(X).set_annotations(
        mne.Annotations([5], [30], ["BAD"], ch_names=[["E3"]])
    )
    assert granger(raw, picks=[0, 1, 2]).provenance["duration"] == 48
    assert granger(raw).provenance["duration"] == 18


def test_streaming_finds_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("mne_grev.preprocessing.samples._LARGEST_READ", 0)
    raw = as_raw(X + FAULTS["pop"])
    raw.save(tmp_path / "raw.fif", fmt="double")
    streamed = granger(mne.io.read_raw(tmp_path / "raw.fif"))
    assert_allclose(streamed.get_data(), granger(raw).get_data(), rtol=1e-6)


@pytest.mark.parametrize("first", [0, 3])
def test_the_join_between_ctf_trials_makes_no_link(shared, first):
    raw = mne.io.read_raw(shared / "data/formats/testdata_ctf_short_discontinuous.ds")
    picks = [name for name in raw.ch_names if name.startswith("M")][first::9]
    check = grev.check_time_reversal(raw, picks=picks)
    assert check.provenance["n_segments"] > 1
    assert not check.confirmed.any()
