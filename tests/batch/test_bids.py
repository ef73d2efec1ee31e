import json
import shutil
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from batch.recordings import make_raw, statuses

import mne_grev as grev
from mne_grev.batch.bids import read_bids
from mne_grev.batch.readers import Reader

bids = pytest.importorskip("mne_bids")
pytestmark = [pytest.mark.usefixtures("quick"), pytest.mark.filterwarnings("ignore")]


def write(subject, raw=None, format="BrainVision", **entities):
    entities = {"task": "rest"} | entities
    path = bids.BIDSPath(subject, datatype="eeg", root="study", **entities)
    return bids.write_raw_bids(
        raw or make_raw(), path, format=format, allow_preload=True
    )


def sidecar(path, suffix, extension):
    return path.copy().update(suffix=suffix, extension=extension).fpath


def test_sidecars_are_read_and_watched():
    _, path = write("00"), write("01")
    shutil.copytree("study/sub-00", "study/derivatives/other/sub-00")
    out = "study/derivatives/grev"
    assert statuses("study", out) == ["done"] * 2
    bids.mark_channels(path, ch_names="C4", status="bad")
    study = grev.check_files("study", out)
    assert study.to_data_frame()["status"].tolist() == ["up to date", "done"]
    (check,) = study.read("sub-01*")
    assert check.names == ["C3", "Cz"] and check.provenance.subject == "01"
    write("01", task="walk")
    assert statuses("study", out) == ["up to date", "up to date", "done"]


def test_filters():
    for subject, session, run in ("01", "a", 1), ("01", "a", 2), ("02", "b", 1):
        write(subject, session=session, run=run)

    def chosen(**filters):
        table = grev.check_files("study", "out", **filters).to_data_frame()
        return (table["subject"] + table["session"] + table["run"].str[-1]).tolist()

    assert chosen(subject="sub-01") == ["01a1", "01a2"]
    assert chosen(run="01", task="rest") == ["01a1", "02b1"]
    assert chosen(subject=[1, 2], session="b") == ["02b1"]
    with pytest.raises(ValueError, match=r"subject=03\. There are '01', '02'"):
        chosen(subject=["01", "03"])
    with pytest.raises(ValueError, match="all of subject=02 run=2"):
        chosen(subject="02", run=2)


@pytest.mark.parametrize("trial_type", ["STATUS", "n/a"])
def test_joins_and_bad_spans_of_file_and_table_all_count(trial_type):
    path = write("01", format="EDF")
    raw = make_raw().set_annotations(
        mne.Annotations([5, 12], [2, 0], ["BAD_x", "EDGE"])
    )
    raw.export(path.fpath, overwrite=True)
    sidecar(path, "events", ".tsv").write_text(
        "onset\tduration\ttrial_type\tvalue\n1\t0\tgo\tbad\n"
        f"20\tn/a\t{trial_type}\tboundary\n25\t1\tBAD_y\t1\n"
    )
    (check,) = grev.check_files("study", "out").read()
    assert check.provenance.n_segments == 5
    assert check.provenance.duration == pytest.approx(27)


def test_every_recording_is_analysed_or_listed():
    upper = write("01", format="EDF").fpath
    upper.rename(upper.with_suffix(".EDF"))
    kinds = ["ieeg", "ieeg", "meg", "eeg", "eeg"]
    folders = [Path(f"study/sub-0{n}", kind) for n, kind in enumerate(kinds, 2)]
    for folder in folders:
        folder.mkdir(parents=True)
    (folders[0] / "sub-02_task-rest_ieeg.mefd").mkdir()
    (folders[1] / "sub-03_task-rest_ieeg.nwb").write_text("nwb")
    (folders[2] / "sub-04_task-rest_meg").mkdir()  # BTi
    (folders[2] / "sub-04_acq-crosstalk_meg.fif").write_text("no recording")
    (folders[3] / "sub-05_task-rest_eeg.edf").symlink_to("annexed")
    (folders[4] / "sub-06_task-rest_eeg.fdt").write_text("without its header")
    Path("study/sub-07").symlink_to("unplugged")
    grev.check_files("study", "out")
    table = pd.read_csv("out/group.csv").set_index("subject")
    assert table["status"].tolist() == ["done"] + ["failed"] * 6
    causes = [".mefd", "Convert", "BTi", "annexed", ".fdt", "unplugged"]
    for cause, error in zip(causes, table["error"][1:], strict=True):
        assert cause in error


@pytest.mark.parametrize("format", ["EEGLAB", "BrainVision", "FIF"])
def test_epoched_recordings(format):
    path = write("01", format=format.replace("FIF", "EDF"))
    epochs = mne.make_fixed_length_epochs(make_raw(), 2, preload=True)
    if format == "EEGLAB":
        epochs.export(path.fpath, overwrite=True)
    facts = sidecar(path, "eeg", ".json")
    epoched = {"RecordingType": "epoched", "EpochLength": 2}
    facts.write_text(json.dumps(json.loads(facts.read_bytes()) | epoched))
    bids.mark_channels(path, ch_names="C4", status="bad")
    if format == "FIF":
        edf = path.fpath
        epochs.save(edf.with_suffix(".fif"))
        edf.unlink()
    (check,) = grev.check_files("study", "out", order=3).read()
    expected = grev.check_time_reversal(epochs, picks=["C3", "Cz"], order=3)
    np.testing.assert_allclose(check.get_data(), expected.get_data(), atol=1e-5)


@pytest.mark.parametrize("own", [[], ["RecordingType"], ["EpochLength"]])
def test_json_sidecars_are_inherited_key_by_key(own):
    path = write("01")
    facts = {"RecordingType": "epoched", "EpochLength": 2, "PowerLineFrequency": 40}
    overridden = dict(facts, **dict.fromkeys(own, "continuous"))
    Path("study/task-rest_eeg.json").write_text(json.dumps(overridden))
    Path("study/task-other_eeg.json").write_text('{"EpochLength": 5}')
    sidecar(path, "eeg", ".json").write_text(json.dumps({k: facts[k] for k in own}))
    bids.mark_channels(path, ch_names="C4", status="bad")
    epochs = read_bids(path.fpath.resolve(), Path("study").resolve(), Reader())
    expected = mne.make_fixed_length_epochs(make_raw(), 2).get_data()
    np.testing.assert_allclose(epochs.get_data(picks=[0, 1, 2]), expected, atol=1e-10)
    assert epochs.info["line_freq"] == 40 and epochs.info["bads"] == ["C4"]


@pytest.mark.parametrize("exclude", [["C4", "Oz"], "C4|Oz"])
def test_a_reader_excludes_channels_as_it_does_outside_bids(exclude):
    path = write("01", make_raw(names=["C3", "Cz", "C4", "Pz", "Oz"]), "EDF")
    bids.mark_channels(path, ch_names=["Pz", "Oz"], status="bad")
    study = grev.check_files("study", "out", reader_options={"exclude": exclude})
    assert study.read()[0].names == ["C3", "Cz"]
    assert "channels" not in study.to_data_frame()["warnings"][0]


def test_the_derivatives_of_a_pipeline():
    folder = Path("clean/sub-01/eeg")
    folder.mkdir(parents=True)
    Path("clean/dataset_description.json").write_text("{}")
    epochs = mne.make_fixed_length_epochs(make_raw(), 2, preload=True)
    name = "sub-01_task-rest_proc-clean"
    epochs.save(folder / f"{name}_epo.fif")
    epochs.average().save(folder / f"{name}_ave.fif")
    make_raw().save(folder / f"{name}_raw.fif")
    (folder / "sub-01_task-rest_channels.tsv").write_text(
        "name\tstatus\nC4\tbad\nDropped\tbad\nCz\tgood\n"
    )
    study = grev.check_files("clean", "out")
    assert study.to_data_frame()["suffix"].tolist() == ["epo", "raw"]
    assert [check.provenance.n_epochs for check in study.read()] == [15, 0]
    assert [check.names for check in study.read()] == [["C3", "Cz"]] * 2
