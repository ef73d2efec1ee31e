import os
import shutil
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from batch.recordings import RESULT, make_raw, save, snapshot, statuses

import mne_grev as grev
from mne_grev.batch.folder import open_folder

pytestmark = pytest.mark.usefixtures("quick")


@pytest.fixture
def files(tmp_path):
    return [save(tmp_path / f"s{i}" / "rest_raw.fif", i, lag=2 + i) for i in range(2)]


def test_results_and_tables_are_those_of_the_library(files):
    study = grev.check_files([*files, files[0]], "out", alpha=0.01)
    direct = [grev.check_time_reversal(mne.io.read_raw(f), alpha=0.01) for f in files]
    for ours, expected in zip(study.read(), direct, strict=True):
        np.testing.assert_allclose(ours.get_data("p_link"), expected.get_data("p_link"))
    table = pd.read_csv("out/group.csv")
    assert table["recording"].tolist() == ["s0_rest_raw", "s1_rest_raw"]
    assert table["n_confirmed"].tolist() == [each.confirmed.sum() for each in direct]
    link = pd.read_csv("out/group-links.csv").set_index(["source", "target"])
    link = link.loc["C3", "Cz"]
    assert link["n_recordings"] == link["n_confirmed"] == 2
    assert link["mean_gc"] == pytest.approx(np.mean([c["C3", "Cz"] for c in direct]))


def test_only_changed_work_is_redone(files):
    assert statuses(files, "out") == ["done"] * 2
    before = snapshot(Path("out/s0_rest_raw"))
    assert statuses(files[::-1], "out", alpha=0.05, n_jobs=1) == ["up to date"] * 2
    assert statuses(files[:1], "out") == ["up to date"]
    save(files[1], seed=9)
    assert statuses(files, "out") == ["up to date", "done"]
    for name in RESULT, "links.csv":
        for damage in Path.unlink, lambda path: path.write_bytes(b""):
            damage(Path("out/s1_rest_raw", name))
            assert statuses(files, "out") == ["up to date", "done"]
    assert snapshot(Path("out/s0_rest_raw")) == before
    assert statuses(files, "out", order=4) == ["done"] * 2
    assert statuses(files, "out", order=4, montage=None) == ["done"] * 2
    assert statuses(files, "out", order=4, montage=None, overwrite=True) == ["done"] * 2


def test_a_changed_marker_file_is_a_changed_input():
    make_raw().export("a.vhdr", verbose="error")
    assert statuses(["a.vhdr"], "out") == ["done"]
    with open("a.vmrk", "a") as file:
        file.write("Mk2=New Segment,,1500,1,0\n")
    assert statuses(["a.vhdr"], "out") == ["done"]


def test_a_later_file_of_the_same_name_gets_its_own_folder(files):
    first, second = (grev.check_files([file], "out") for file in files)
    assert first.folders[files[0]] != second.folders[files[1]]
    assert statuses(files, "out") == ["up to date"] * 2


def test_broken_files_are_listed_and_the_rest_is_done(files):
    Path("=bad.edf").write_bytes(b"not a recording")
    with pytest.warns(RuntimeWarning, match="Failed"):
        study = grev.check_files(["=bad.edf", files[0], "gone.fif"], "out")
    assert [path.name for path in study.failed] == ["=bad.edf", "gone.fif"]
    table = pd.read_csv("out/group.csv")
    assert table["status"].tolist() == ["failed", "done", "failed"]
    assert table["recording"][0] == "'=bad" and not Path("out/=bad").exists()
    assert len(study.read("*_raw.fif")) == 1
    with pytest.raises(ValueError, match="has no result"):
        study.read()


def test_one_file_replaces_nothing_unasked(files):
    grev.check_files(files[0], "out")
    before = snapshot(Path("out"))
    assert statuses(files[0], "out") == ["up to date"]
    for paths, options in (files[1], {}), (files[0], {"order": 3}), (files, {}):
        with pytest.raises(FileExistsError, match="overwrite"):
            grev.check_files(paths, "out", **options)
    assert snapshot(Path("out")) == before
    assert (
        grev.check_files(files[0], "out", order=3, overwrite=True).read()[0].order == 3
    )


def test_the_files_of_others_are_never_touched(files):
    Path("out").mkdir()
    for name in "links.csv", "group.csv":
        Path("out", name).write_text("mine")
    before = snapshot(Path("out"))
    for paths in files[0], files:
        with pytest.raises(FileExistsError, match="not written by mne-grev"):
            grev.check_files(paths, "out", overwrite=True)
    assert snapshot(Path("out")) == before


def test_an_edited_output_is_kept(files):
    grev.check_files(files[:1], "out")
    edited = Path("out/rest_raw/links.csv")
    edited.write_text("my notes")
    for options in {}, {"order": 3}:
        with pytest.warns(RuntimeWarning, match="was changed"):
            assert statuses(files[:1], "out", **options) == ["failed"]
    assert edited.read_text() == "my notes"


def test_an_error_while_writing_leaves_things_as_they_were(files, monkeypatch):
    def fail(_, folder, *__):
        (folder / "links.csv").write_text("half")
        raise OSError("No space left on device")

    grev.check_files(files[0], "old")
    before = snapshot(Path("old"))
    monkeypatch.setattr("mne_grev.batch.outputs.Findings.write_report", fail)
    for out in "old", "new":
        with pytest.raises(OSError, match="No space"):
            grev.check_files(files[0], out, overwrite=True)
    assert snapshot(Path("old")) == before and not Path("new").exists()


def test_same_order_is_the_highest_and_follows_the_study(files, tmp_path):
    assert [check.order for check in grev.check_files(files, "own").read()] == [2, 3]
    study = grev.check_files(files, "out", same_order=True)
    assert [check.order for check in study.read()] == [3, 3]
    assert statuses(files, "out", same_order=True) == ["up to date"] * 2
    files.append(save(tmp_path / "slow_raw.fif", lag=6))
    study = grev.check_files(files, "out", same_order=True)
    assert [check.order for check in study.read()] == [6, 6, 6]


def test_same_order_gives_all_recordings_one_plain_model(tmp_path, monkeypatch):
    for name, edge in ("a", 40), ("b", 40), ("c", None):
        x = np.hstack([make_raw([ord(name), n], lag=8).get_data() for n in range(5)])
        raw = mne.io.RawArray(x, mne.create_info(3, 500.0, "eeg"))
        raw.filter(None, edge).save(f"{name}_raw.fif")
    shared = grev.check_files("*.fif", "out", same_order=True).read()
    assert len({check.provenance.decim for check in shared}) == 1
    assert not any(check.rates for check in shared)
    assert len({check.order for check in shared}) == 1
    assert all(check.confirmed[0, 1] for check in shared)
    monkeypatch.delattr("mne_grev.batch.analysis.prepare")  # resuming analyses nothing
    assert statuses("*.fif", "out", same_order=True) == ["up to date"] * 3


@pytest.mark.parametrize(
    "options",
    [{"ordr": 3}, {"order": "best"}, {"alpha": 2}, {"montage": "cap"}, {"pool": False}],
)
def test_bad_options_stop_a_study_at_once(files, options):
    with pytest.raises(ValueError, match=r"Valid values|between"):
        grev.check_files(files, "out", **options)
    assert not Path("out").exists()


def test_epochs_files():
    epochs = mne.make_fixed_length_epochs(make_raw(), 2, preload=True)
    epochs.save("a-epo.fif")
    epochs.export("b.set")
    for check in grev.check_files(["a-epo.fif", "b.set"], "out").read():
        assert check.provenance["n_epochs"] == 15 and check.confirmed[0, 1]


@pytest.mark.parametrize(
    ("names", "montage", "expected", "n_placed"),
    [
        (("Fc5.", "CZ..", "odd"), "auto", ["FC5", "Cz", "odd"], 2),
        (("Fc5.", "CZ..", "odd"), None, ["Fc5.", "CZ..", "odd"], 0),
        (("C3", "C20", "C21"), "auto", ["C3", "C20", "C21"], 0),
        (("C3", "C20", "C21"), "biosemi128", ["C3", "C20", "C21"], 3),
        (("c3", "c3.", "Cz"), "standard_1020", ["c3", "c3.", "Cz"], 1),
    ],
)
def test_montage(tmp_path, names, montage, expected, n_placed):
    file = save(tmp_path / "a_raw.fif", names=names)
    (check,) = grev.check_files(file, "out", montage=montage, picks=names).read()
    assert check.names == expected
    placed = [] if check.positions is None else np.isfinite(check.positions[:, 0])
    assert sum(placed) == n_placed
    assert ("Placed" in repr(check)) == bool(n_placed)


def test_a_files_own_positions_stay():
    raw = make_raw().set_montage("biosemi32")
    raw.save("a_raw.fif")
    own = [channel["loc"][:3] for channel in raw.info["chs"]]
    (check,) = grev.check_files("a_raw.fif", "out").read()
    np.testing.assert_allclose(check.positions, own, atol=1e-7)


def test_another_recordings_result_is_set_aside_and_done_again(files):
    right = grev.check_files(files, "out").read()[1]
    shutil.copy(Path("out/s0_rest_raw", RESULT), "out/s1_rest_raw")
    with pytest.warns(RuntimeWarning, match="not the file that was written"):
        again = grev.check_files(files, "out").read()[1]
    np.testing.assert_array_equal(again.get_data(), right.get_data())
    (kept,) = Path("out/s1_rest_raw").glob("changed-*")
    assert kept.read_bytes() == Path("out/s0_rest_raw", RESULT).read_bytes()


def test_a_file_of_the_same_name_size_and_date_is_another_input(files):
    for file in files:
        os.utime(file, (1e9, 1e9))
    grev.check_files(files[0], "one")
    with pytest.raises(FileExistsError, match="other input"):
        grev.check_files(files[1], "one")
    grev.check_files(files[:1], "out")
    shutil.copy2(files[1], files[0])
    assert statuses(files[:1], "out") == ["done"]


def test_no_done_row_stays_when_every_file_fails(files):
    grev.check_files(files, "out")
    for file in files:
        file.write_bytes(b"junk")
    with pytest.warns(RuntimeWarning):
        grev.check_files(files, "out")
    assert pd.read_csv("out/group.csv")["status"].tolist() == ["failed"] * 2
    assert pd.read_csv("out/group-links.csv").empty


def test_a_second_run_in_the_same_folder_is_refused(files):
    with open_folder(Path("out")):
        for paths in files, files[0]:
            with pytest.raises(OSError, match="Another run"):
                grev.check_files(paths, "out")
    assert statuses(files, "out") == ["done"] * 2


def test_tasks_have_their_own_rows_of_links(tmp_path):
    for subject in 1, 2:
        for task, link in ("A", 0.6), ("B", 0.0):
            save(tmp_path / f"P{subject}{task}_raw.fif", subject, link=link)
    study = grev.check_files("P*.fif", "out", name_pattern="P{subject}{task}_raw")
    assert [check.provenance.subject for check in study.read()] == list("1122")
    links = pd.read_csv("out/group-links.csv").query("source == 'C3' & target == 'Cz'")
    assert links["task"].tolist() == ["A", "B"]
    assert links["n_recordings"].tolist() == [2, 2]
    assert links["n_confirmed"].tolist() == [2, 0]
