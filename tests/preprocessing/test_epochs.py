"""Evoked responses, overlap, spans and BAD annotations in epochs."""

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import PLAIN, coupled
from scenarios import add_hum, as_epochs, as_raw, rhythms
from scipy.io import loadmat

import mne_grev as grev
from mne_grev.model.options import Options
from mne_grev.model.request import Request, prepare

X = coupled(n_times=8000)


def gc(data, **keywords):
    return grev.granger(data, order=3, **keywords).get_data()


def response(seed, length):
    return 20 * rhythms(np.random.default_rng(seed), 4, length)


def cut_epochs(x):
    onsets = np.cumsum(np.random.default_rng(0).uniform(0.5, 1.2, 34))
    raw = as_raw(x).set_annotations(mne.Annotations(onsets, 0.1, "BAD"))
    return mne.make_fixed_length_epochs(raw, 0.8, reject_by_annotation=False)


def unequal_trials(x):
    return [trial[:, : 120 + 2 * k] for k, trial in enumerate(np.split(x, 40, axis=1))]


@pytest.mark.parametrize("make", [cut_epochs, unequal_trials])
def test_no_evoked_response_changes_incomplete_epochs(make):
    evoked = np.tile(response(0, 200), 40)
    keywords = {"sfreq": 250, "detrend": None, "line_freq": None}
    found = gc(make(X + evoked), **keywords)
    assert_allclose(found, gc(make(X - evoked / 9), **keywords), rtol=1e-6)
    assert_allclose(found, gc(as_raw(X)), atol=0.015)


def test_events_give_arrays_their_own_averages():
    codes = np.arange(40) % 2
    x = X + np.hstack([response(code, 200) for code in codes])
    epochs = as_epochs(x, 200, codes=codes + 1)
    for events in epochs.events, np.array(["go", "stop"])[codes]:
        assert_allclose(gc(epochs.get_data(), sfreq=250, events=events), gc(epochs))
    with pytest.raises(ValueError, match="each of the 40 epochs"):
        gc(epochs.get_data(), sfreq=250, events=[1, 2])
    with pytest.raises(ValueError, match="Epochs have their own"):
        gc(epochs, events=codes)


def test_a_few_arrays_of_different_lengths_are_runs():
    result = grev.granger(np.split(X, [2000, 5500], axis=1), sfreq=250, order=3)
    assert (result.provenance["n_runs"], result.provenance["evoked_removed"]) == (3, 0)


@pytest.mark.parametrize("form", ["list", "concatenated", "array", "resampled"])
def test_overlap_counts_once_across_conditions(form):
    rng = np.random.default_rng(0)
    onsets = np.cumsum(2 * rng.integers(30, 70, 70))
    events = np.c_[onsets, 0 * onsets, rng.integers(1, 3, 70)]
    epochs = mne.Epochs(as_raw(X), events, None, 0, 0.996, (0, 0.1), detrend=1)
    parts = [epochs[code].load_data() for code in "12"]
    data = {
        "list": lambda: parts,
        "concatenated": lambda: mne.concatenate_epochs(parts, verbose="error"),
        "array": lambda: np.concatenate([part.get_data() for part in parts]),
        "resampled": lambda: [part.resample(125) for part in parts],
    }[form]()
    result = grev.granger(data, sfreq=250 if form == "array" else None, order=3)
    assert result.provenance["duration"] == (onsets[-1] - onsets[0] + 250) / 250


def test_runs_with_the_same_event_times_do_not_overlap():
    runs = [
        mne.make_fixed_length_epochs(as_raw(x), 2, overlap=1) for x in np.split(X, 2, 1)
    ]
    assert grev.granger(runs, order=3).provenance["duration"] == 32


@pytest.mark.parametrize("shift", [-0.5, 0.3])
def test_shifting_the_times_leaves_bad_spans_in_place(shift):
    raw = as_raw(X).set_annotations(mne.Annotations(9, 0.4, "BAD"))
    epochs = mne.make_fixed_length_epochs(raw, 2, True, reject_by_annotation=False)
    shifted = epochs.copy().shift_time(shift)
    assert_allclose(gc(shifted, **PLAIN), gc(epochs, **PLAIN))
    assert shifted.tmin == pytest.approx(shift)


@pytest.mark.parametrize("band", [None, (1, 40)])
def test_a_span_equals_that_window(band):
    rng = np.random.default_rng(0)
    raw = as_raw(add_hum(rng, X, 50.02, 3))
    raw = raw.filter(*band) if band else raw
    epochs = as_epochs(raw.get_data()[:, 500:-500], 500)
    windows = grev.check_time_reversal(epochs, order=4, window=0.4, step=0.8)
    span = grev.check_time_reversal(epochs, order=4, tmin=0.8, tmax=1.196)
    assert span.provenance["line_freqs"]
    assert span.provenance["excluded"]["transient"] == 0
    for name in "gc", "p_link":
        assert_allclose(span.get_data(name), windows.get_data(name)[..., 1], rtol=1e-6)


def test_nan_outside_the_span_does_no_harm():
    x = np.array(np.split(X, 40, axis=1))
    expected = gc(x[..., 50:], sfreq=250)
    x[..., 20:30] = np.nan
    assert_allclose(gc(x, sfreq=250, tmin=0.2), expected, rtol=1e-6)


def test_single_trials_name_their_epoch():
    epochs = as_epochs(X, 1000, codes=np.arange(8) % 2 + 1)
    epochs.metadata = pd.DataFrame({"rt": np.arange(8) / 10, "hand": list("lrlrlrlr")})
    results = grev.granger(epochs, order=2, pool=False)
    record = results[3].provenance
    assert (record["epoch"], record["event"], record["duration"]) == (3, "2", 4)
    assert record["metadata"] == {"rt": 0.3, "hand": "r"}
    assert len(results.to_data_frame()) == 8 * 12


def test_what_was_estimated_applies_to_new_epochs():
    x = add_hum(np.random.default_rng(0), X + np.tile(response(0, 500), 16), 50, 2)
    epochs = as_epochs(x, 500)
    options = Options(pool=False, nodes={"a": [0, 1], "b": [2, 3]}, n_components=1)
    every = prepare(epochs, options)
    one = every.pipeline.apply(Request.of(epochs[5], options).read(every.pipeline))
    assert_allclose(one.samples, every.recording.select([5]).samples, atol=1e-9)


def test_the_rats_sensory_cortex_is_the_top_sender(shared):
    outflows = []
    for path in sorted((shared / "data/rats").glob("*.mat")):
        x = loadmat(path)["data"].T * 1e-6
        epochs = mne.EpochsArray(x, mne.create_info(15, 2000, "eeg"), tmin=-0.1)
        span = {"tmin": 0.001, "tmax": 0.0155, "order": 4, "remove_evoked": False}
        outflows.append(grev.granger(epochs, **span).outflow())
        short = grev.granger(x[..., 202:232], sfreq=2000, order=4)
        assert not short.provenance["line_freqs"]
    assert np.mean(outflows, axis=0).argmax() == 11
