import tracemalloc

import mne
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from oracles import PLAIN, coupled
from scenarios import as_epochs, as_raw, hum_50, rhythms

import mne_grev as grev

X = coupled(n_times=4000)


def gc(data, **keywords):
    return grev.granger(data, order=3, **keywords).get_data()


def test_picks_follow_mne():
    info = mne.create_info(list("abcde"), 250, ["eeg", "mag", "eog", "eeg", "grad"])
    info["bads"] = ["d"]
    raw = mne.io.RawArray(coupled(5), info)
    for data in raw, mne.make_fixed_length_epochs(raw, 1):
        for picks, names in (
            (None, "abe"),
            ("meg", "be"),
            (["d", "c"], "dc"),
            ([4, 0], "ea"),
        ):
            assert grev.granger(data, picks=picks, order=1).names == list(names)


def test_runs_are_matched_by_name_and_share_their_bads():
    first, second = as_raw(X[:, :2000]), as_raw(X[:, 2000:])
    second.reorder_channels(["E3", "E1", "E0", "E2"]).info["bads"] = ["E1"]
    expected = oracles.gc_matrix(np.split(X[[0, 2, 3]], 2, axis=1), 3)
    assert_allclose(gc([first, second]), expected, rtol=1e-7)
    with pytest.raises(ValueError, match="Run 1 lacks the channels 'E0'"):
        gc([first, second.drop_channels("E0")])
    with pytest.raises(ValueError, match="different sampling rates"):
        gc([first, as_raw(X, 100)])


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    ("mark", "stop", "start"),
    [
        ((4.0, 1.0, "bad_blink"), 1000, 1250),
        ((4.0, 0.0, "BAD boundary"), 1000, 1000),
        ((4.0, 0.0, "EDGE boundary"), 1000, 1000),
        ((4.0, 0.004, "New Segment/"), 1000, 1000),
        ((3.998, 2.0, "boundary"), 1000, 1000),
        ((4.002, 2.0, "boundary"), 1001, 1001),
    ],
)
def test_marks_cut_raw_and_epochs(mark, stop, start, dated):
    raw = as_raw(X, first_samp=777).set_meas_date(1e9 if dated else None)
    raw.set_annotations(mne.Annotations(*mark) + mne.Annotations(9, 1, "stimulus"))
    assert_allclose(
        gc(raw), oracles.gc_matrix([X[:, :stop], X[:, start:]], 3), rtol=1e-7
    )
    parts = [X[:, 500:stop], X[:, start:3001]]
    assert_allclose(gc(raw, tmin=2, tmax=12), oracles.gc_matrix(parts, 3), rtol=1e-7)
    epochs = mne.make_fixed_length_epochs(raw, 8, reject_by_annotation=False)
    parts = [X[:, :stop], X[:, start:2000], X[:, 2000:]]
    assert_allclose(gc(epochs, **PLAIN), oracles.gc_matrix(parts, 3), rtol=1e-7)


def test_marks_in_decimated_epochs():
    raw = as_raw(np.repeat(X, 2, axis=1), 500).set_annotations(
        mne.Annotations(10, 0, "edge")
    )
    epochs = mne.make_fixed_length_epochs(raw, 8, preload=True).decimate(
        2, verbose="error"
    )
    parts = np.split(X, [2000, 2500], axis=1)
    assert_allclose(gc(epochs, **PLAIN), oracles.gc_matrix(parts, 3), rtol=1e-7)


def test_constant_stretches_are_cut_out():
    x = coupled(n_times=40_000)
    x[:, 32_700:32_900], x[:, -100:] = 0, np.arange(4)[:, None]
    result = grev.granger(as_raw(x), order=3)
    expected = oracles.gc_matrix([x[:, :32_700], x[:, 32_900:-100]], 3)
    assert_allclose(result.get_data(), expected, rtol=1e-7)
    assert result.provenance["excluded"]["constant"] == 1.2
    assert result.n_samples == 40_000 - 300 - 6


def test_inactive_projectors_act_on_raw_as_on_epochs():
    raw = as_raw(X).set_eeg_reference(projection=True)
    expected = oracles.gc_matrix([X - X.mean(axis=0)], 3)[:2, :2]
    events = np.array([[0, 0, 1]])
    for data in (
        raw,
        *(
            mne.Epochs(
                raw, events, tmin=0, tmax=raw.times[-1], baseline=None, proj=proj
            )
            for proj in (True, False, "delayed")
        ),
    ):
        assert_allclose(gc(data, picks=[0, 1]), expected, rtol=1e-7)
    assert not raw.proj


def test_lazy_epochs_with_pending_rejection_stay_unchanged():
    x = X.copy()
    x[0, 600] = 1000
    events = np.c_[np.arange(8) * 500, np.zeros(8, int), np.ones(8, int)]
    epochs = mne.Epochs(as_raw(x), events, 1, 0, 1.996, None, reject={"eeg": 1e-3})
    good = np.delete(np.split(x, 8, axis=1), 1, axis=0)
    assert_allclose(gc(epochs, **PLAIN), oracles.gc_matrix(good, 3), rtol=1e-7)
    assert len(epochs.events) == 8
    assert not epochs.preload


def test_streaming_gives_the_same_as_loading(tmp_path, monkeypatch):
    monkeypatch.setattr("mne_grev.preprocessing.samples._LARGEST_READ", 0)
    raw = hum_50(np.random.default_rng(0))
    raw = mne.concatenate_raws(
        [raw.copy(), raw.apply_function(lambda x: x + np.linspace(0, 0.01, x.size))]
    )
    raw.annotations.append(11.3, 2, "BAD")
    raw.save(tmp_path / "raw.fif", fmt="double")
    lazy = mne.io.read_raw(tmp_path / "raw.fif")
    streamed, loaded = (
        grev.check_time_reversal(r) for r in (lazy, lazy.copy().load_data())
    )
    assert streamed.provenance["line_freqs"]
    assert streamed.provenance["drift_removed"]
    assert not lazy.preload
    for name in "gc", "p_link":
        assert_allclose(streamed.get_data(name), loaded.get_data(name), rtol=1e-5)


@pytest.mark.parametrize("n_short", [90_000, 140_000])
def test_a_longer_file_takes_no_more_memory(tmp_path, monkeypatch, n_short):
    monkeypatch.setattr("mne_grev.io.recording.LARGEST_COPY", 2**16)
    peaks = []
    for n_times in n_short, 10 * n_short:
        as_raw(rhythms(np.random.default_rng(0), 8, n_times)).save(
            tmp_path / f"{n_times}_raw.fif"
        )
        raw = mne.io.read_raw(tmp_path / f"{n_times}_raw.fif")
        tracemalloc.start()
        grev.check_time_reversal(raw, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize("suffix", [".vhdr", ".set", ".edf"])
def test_exported_files_give_the_same_result(tmp_path, suffix):
    raw = as_raw(X).set_annotations(mne.Annotations(4, 1, "BAD_blink"))
    raw.export(tmp_path / f"raw{suffix}", verbose="error")
    assert_allclose(gc(mne.io.read_raw(tmp_path / f"raw{suffix}")), gc(raw), atol=1e-4)


def test_ica_sources():
    raw = as_raw(np.sign(X) * X**2)
    ica = mne.preprocessing.ICA(3, rng=0).fit(raw, verbose="error")
    sources = ica.get_sources(raw)
    assert_allclose(gc(sources), oracles.gc_matrix([sources.get_data()], 3), rtol=1e-7)


def test_source_estimates_and_labels():
    parts, vertices = np.split(X, 8, axis=1), [np.array([3, 8]), np.array([1, 5])]
    stcs = [mne.SourceEstimate(part, vertices, -0.2, 1 / 250) for part in parts]
    expected = gc(as_epochs(X, 500))
    result = grev.granger(iter(stcs), order=3)
    assert (result.names, result.sfreq) == (["lh-3", "lh-8", "rh-1", "rh-5"], 250)
    assert_allclose(result.get_data(), expected, rtol=1e-7)
    volume = mne.VolSourceEstimate(X, [np.arange(4)], 0, 1 / 250)
    assert_allclose(gc(volume), gc(as_raw(X)), rtol=1e-7)

    labels = [
        mne.Label([3, 4, 8], hemi="lh", name="a"),
        mne.Label([5], hemi="rh", name="b"),
    ]
    regions = grev.granger((stc for stc in stcs), order=3, nodes=labels)
    assert regions.names == ["a", "b"]
    channels = gc(as_epochs(X, 500), nodes={"a": [0, 1], "b": [3]})
    assert_allclose(regions.get_data(), channels, rtol=1e-7)
    courses = grev.granger(
        (part[:2] for part in parts), sfreq=250, names=labels, order=3
    )
    assert courses.names == ["a", "b"]
    assert_allclose(courses.get_data(), expected[:2, :2], rtol=1e-7)


@pytest.mark.parametrize(
    "name",
    [
        *(f"eegmmidb/S00{subject}R0{run}.edf" for subject in "123" for run in "12"),
        "eegmmidb/S079R03.edf",
        "meg/sample_audvis_5s_raw.fif",
        "brainvision/test_CA_208_start_stop.vhdr",
    ],
)
def test_real_recordings_run_with_defaults(shared, name):
    raw = mne.io.read_raw(shared / "data" / name, verbose="error")
    picks = mne.pick_types(raw.info, meg=True, eeg=True)[:: len(raw.ch_names) // 12]
    check = grev.check_time_reversal(raw, picks=picks)
    assert np.isfinite(check.get_data("p_link")).sum() == len(picks) * (len(picks) - 1)
    done = check.provenance
    assert done["n_segments"] == (3 if "brainvision" in name else 1)
    assert (done["excluded"]["constant"] >= 0.5) == ("eegmmidb" in name)
    assert bool(done["projectors"]) == ("meg" in name)
