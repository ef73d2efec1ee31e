"""Channels that are not the brain's, or that no model describes."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import coupled
from scenarios import as_raw, rhythms
from scipy import signal

import mne_grev as grev
from mne_grev.io.instances import is_body_channel

X = coupled(n_times=6000)
TIME = np.arange(6000) / 250


@pytest.mark.parametrize(
    "name",
    [
        "ECG",
        "ekg2",
        "EOG-L",
        "HEOG",
        "EMG Chin",
        "SaO2 X9",
        "POL DC01",
        "POL $A1",
        "Resp",
    ],
)
def test_names_of_the_body(name):
    assert is_body_channel(name)


def test_no_electrode_is_taken_for_the_body():
    names = {"EEG Fp1-Ref", "LTemporal3", "LAH1", "RHD2", "DCx", "Occ1", "G12"}
    for montage in mne.channels.get_builtin_montages():
        names.update(mne.channels.make_standard_montage(montage).ch_names)
    assert not list(filter(is_body_channel, names))


def test_body_channels_are_left_out_unless_named():
    raw = mne.io.RawArray(X, mne.create_info(["Cz", "ECG", "Pz", "Oz"], 250, "eeg"))
    for picks in None, "eeg":
        with pytest.warns(RuntimeWarning, match="named otherwise: 'ECG'"):
            result = grev.granger(raw, picks=picks, order=2)
        assert result.names == ["Cz", "Pz", "Oz"]
        assert result.provenance["body_channels"] == ["ECG"]
    whole = grev.granger(raw, picks=raw.ch_names, order=2)
    assert not whole.provenance["body_channels"]
    sender = grev.granger(raw, indices=(["ECG"], ["Cz"]), order=2)
    assert_allclose(sender["ECG", "Cz"], whole["ECG", "Cz"], rtol=1e-7)
    given = grev.granger(raw, conditional=["ECG"], order=2)
    assert given.settings["conditional"] == ["ECG"]


DEGENERATE = {
    "sine": ("predictable", np.sin(2 * np.pi * 8.17 * TIME)),
    "mains": ("predictable", np.sin(2 * np.pi * 50 * TIME)),
    "rounded sine": ("predictable", np.rint(500 * np.sin(2 * np.pi * 17 * TIME))),
    "sawtooth": ("predictable", signal.sawtooth(2 * np.pi * 10 * TIME + 0.1)),
    "lower rate": ("predictable", signal.resample(X[0, :1500], 6000)),
    "exploding": ("unstable", signal.lfilter([1], [1, -1.002], X[0, ::-1])),
    "exploding rhythm": ("unstable", signal.lfilter([1], [1, -1.6, 1.005], X[0, ::-1])),
}


@pytest.mark.parametrize("analysis", [grev.check_time_reversal, grev.spectral_granger])
@pytest.mark.parametrize("kind", DEGENERATE)
def test_a_degenerate_channel_is_named_and_changes_little_else(analysis, kind):
    reason, channel = DEGENERATE[kind]
    with pytest.warns(RuntimeWarning, match=f"(?i){reason}.*NaN links: 'E4'"):
        result = analysis(as_raw(np.vstack([X, channel])), order=3)
    assert (result.provenance[reason], result.provenance["flat"]) == (["E4"], [])
    assert not result.computed[4].any() and not result.computed[:, 4].any()
    expected = analysis(as_raw(X), order=3).get_data()
    assert_allclose(result.get_data()[:4, :4], expected, atol=0.03)


def test_sharp_rhythms_are_not_degenerate():
    noise = np.random.default_rng(0).standard_normal((3, 6000))
    x = signal.lfilter([1], [1, -1.98 * np.cos(0.25), 0.99**2], noise)
    x[2] = np.sin(2 * np.pi * 12 * TIME) + 0.05 * noise[2]
    for raw in as_raw(x), as_raw(x[:2]).filter(8, 12):
        assert grev.granger(raw).computed.sum() == len(raw.ch_names) ** 2 - len(
            raw.ch_names
        )


@pytest.mark.parametrize("level", [0, 7.5])
@pytest.mark.parametrize("nodes", [None, {"a": [0, 3], "b": [1], "c": [2]}])
def test_a_channel_that_dies_is_nan_where_it_is_dead(level, nodes):
    x = X + np.sin(2 * np.pi * 50 * TIME + np.c_[:4])
    x[3, 3000:] = level
    with pytest.warns(RuntimeWarning, match="Flat channels"):
        result = grev.granger(as_raw(x), order=3, window=6, step=6, nodes=nodes)
    assert result.provenance["line_freqs"] == [50]
    assert_array_equal(
        result.computed[0 if nodes else 3, 1], [True, True, False, False]
    )
    assert result.computed[1, 2].all()


def test_a_channel_that_dies_invents_no_hum():
    for seed in range(5):
        x = rhythms(np.random.default_rng(seed), 6, 15_000)
        x[4, 7600:] = 0
        assert not grev.granger(as_raw(x), order=4).provenance["line_freqs"]


def test_unplugged_inputs_are_left_out_if_they_are_the_majority(shared):
    raw = mne.io.read_raw(shared / "data/formats/test_egi_pns.mff", verbose="error")
    result = grev.granger(raw)
    assert result.computed.mean() > 0.9
    assert any("flat or railed: 'E1'" in step for step in result.provenance["steps"])


@pytest.mark.filterwarnings("ignore:Loading an EDF with mixed")
def test_a_long_edf_of_mixed_rates_streams(tmp_path, monkeypatch):
    import edfio

    monkeypatch.setattr("mne_grev.preprocessing.samples._LARGEST_READ", 0)
    x = coupled(n_times=75_000)
    signals = [edfio.EdfSignal(x[i], 250, label=f"E{i}") for i in range(3)]
    edfio.Edf([*signals, edfio.EdfSignal(x[3, ::5], 50, label="slow")]).write(
        tmp_path / "a.edf"
    )
    with pytest.warns(RuntimeWarning, match="lower rate.*'slow'"):
        result = grev.granger(mne.io.read_raw(tmp_path / "a.edf"), order=3)
    expected = grev.granger(x[:3], sfreq=250, order=3).get_data()
    assert_allclose(result.get_data()[:3, :3], expected, atol=1e-4)


def test_integer_positions():
    raw = as_raw(X)
    for number, channel in enumerate(raw.info["chs"]):
        channel["loc"] = np.r_[number, np.zeros(11, int)]
    assert_array_equal(grev.granger(raw, order=2).positions[:, 0], [np.nan, 1, 2, 3])


@pytest.mark.parametrize("n_trials", [12, 40])
def test_samples_by_channels_by_trials_is_refused(n_trials):
    x = rhythms(np.random.default_rng(0), 6, 500 * n_trials).reshape(6, n_trials, 500)
    with pytest.raises(ValueError, match=r"500 epochs of.*pass data\.T"):
        grev.granger(x.transpose(2, 0, 1), sfreq=250)
