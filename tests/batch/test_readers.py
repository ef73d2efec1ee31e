import sys
from pathlib import Path

import mne
import numpy as np
import pytest
from batch.recordings import RESULT, make_raw, run, save
from scipy.io import savemat

import mne_grev as grev
from mne_grev.batch.recordings import find_recordings, read_entities

pytestmark = [pytest.mark.usefixtures("quick"), pytest.mark.filterwarnings("ignore")]


def result():
    return grev.read_granger(Path("out", RESULT))


def found(*paths):
    return [each.path.name for each in find_recordings(paths, {}, None)]


def test_neuroscan_gets_advice_that_works(shared, monkeypatch, capsys):
    monkeypatch.setattr(mne.io, "read_raw_ant", sys.exit)  # its library would crash
    command = f"check {shared}/data/formats/scan41_short.cnt --picks 1 2 3 --out out"
    if run(command):  # older versions of MNE guess the format
        (line,) = capsys.readouterr().err.splitlines()
        advice = "--reader-options data_format=int16"
        assert advice in line and run(f"{command} {advice}") == 0
    assert result().names == ["1", "2", "3"]


def test_maxshield_data_run_with_a_warning(capsys):
    raw = make_raw()
    with raw.info._unlock():
        raw.info["maxshield"] = True
    raw.save("a_raw.fif")
    assert run("check a_raw.fif --out out") == 0
    assert "MaxFilter" in capsys.readouterr().err and result().confirmed[0, 1]


def test_an_edf_with_mixed_rates_is_resampled_whole(capsys):
    edfio = pytest.importorskip("edfio")
    fast, other, slow = 1e6 * make_raw().get_data()
    signals = [
        edfio.EdfSignal(x, rate, label=name, physical_dimension="uV")
        for name, x, rate in (("a", fast, 100), ("b", other, 100), ("c", slow[::2], 50))
    ]
    events = [edfio.EdfAnnotation(onset, None, "go") for onset in range(1, 28, 2)]
    edfio.Edf(signals, annotations=events).write("a.edf")
    assert run("check a.edf --events go --tmax 1.5 --order 2 --out out") == 0
    assert "preload" not in capsys.readouterr().err
    raw = mne.io.read_raw("a.edf", preload=True)
    epochs = mne.Epochs(raw, tmin=0, tmax=1.5, baseline=None)
    expected = grev.check_time_reversal(epochs, order=2)
    np.testing.assert_allclose(result().get_data(), expected.get_data(), atol=1e-9)


def cells(items):
    array = np.empty(len(items), object)
    array[:] = list(items)
    return array


@pytest.mark.parametrize("n_trials", [1, 10])
def test_fieldtrip_under_any_variable_name(n_trials):
    pytest.importorskip("pymatreader")
    trials = np.split(make_raw().get_data(), n_trials, axis=1)
    times = [np.arange(trial.shape[1]) / 100 for trial in trials]
    labels = cells(["a", "b", "c"])
    data = {"trial": cells(trials), "time": cells(times), "label": labels}
    savemat("a.mat", {"cleaned": data | {"fsample": 100.0}, "notes": np.eye(2)})
    assert run("check a.mat --out out --order 3") == 0
    expected = grev.check_time_reversal(np.squeeze(trials), sfreq=100, order=3)
    np.testing.assert_allclose(result().get_data(), expected.get_data(), atol=1e-8)


def test_a_bare_matlab_array_gets_advice_that_works(capsys):
    pytest.importorskip("pymatreader")
    trials = np.array(np.split(make_raw().get_data(), 10, axis=1))
    savemat("a.mat", {"x": trials.T})
    assert run("check a.mat --out out") == 1
    advice = "--reader-options sfreq=1000 axes=times,channels,epochs"
    assert advice in capsys.readouterr().err
    assert run(f"check a.mat --out out {advice}") == 0
    expected = grev.check_time_reversal(trials, sfreq=1000)
    np.testing.assert_allclose(result().get_data(), expected.get_data(), atol=1e-8)


def test_a_reader_by_name(capsys):
    save(Path("a_raw.fif")).rename("a.recording")
    assert run("check a.recording --out out") == 1
    assert "--reader NAME" in capsys.readouterr().err
    assert run("check a.recording --out out --reader fif") == 0


def test_the_files_of_one_recording_count_once():
    long = mne.io.RawArray(np.ones((3, 300_000)), make_raw().info)
    long.save("a_raw.fif", split_size="2MB")
    long.save("sub-1_meg.fif", split_size="2MB", split_naming="bids")
    mne.make_fixed_length_epochs(long, 10).save("b-epo.fif", split_size="2MB")
    make_raw().export("c.vhdr")
    save(Path("d.fif")), save(Path("d-1.fif"))  # two recordings, despite their names
    assert len(list(Path().iterdir())) > 12
    expected = ["a_raw.fif", "b-epo.fif", "c.vhdr", "d-1.fif", "d.fif"]
    assert found("*") == [*expected, "sub-1_split-01_meg.fif"]


def test_wildcards_and_names_that_look_like_them():
    for name in "a[1]_raw.fif", "a1_raw.fif", "deep/er/b_raw.fif":
        save(Path(name))
    assert found("a[1]_raw.fif") == ["a[1]_raw.fif"]
    assert found("**/*.fif") == ["a1_raw.fif", "a[1]_raw.fif", "b_raw.fif"]
    assert "matches" in "".join(grev.check_files("*.edf", "out").failed.values())


@pytest.mark.parametrize(
    ("path", "entities"),
    [
        ("sub-01_task-go_run-2_eeg.EDF", {"subject": "01", "task": "go", "run": "2"}),
        ("sub-7/ses-b/eeg/rest.edf", {"subject": "7", "session": "b"}),
        ("sub-ctl-01-epo.fif.gz", {"subject": "ctl-01"}),
        ("my-data_S001R01.edf", {}),
    ],
)
def test_what_a_name_tells(path, entities):
    assert read_entities(Path(path)) == entities
