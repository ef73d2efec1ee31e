import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from batch.recordings import snapshot

from mne_grev.batch.folder import Folder, open_folder


def publish(path, key, *names):
    with open_folder(path) as folder, folder.publish("me", key) as staging:
        for name in names:
            (staging / name).write_text(key)


def test_our_old_files_go_and_others_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, "old", "a", "b")
    publish(tmp_path, "new", "b", "c")
    found = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert found == {"notes.txt": "mine", "b": "new", "c": "new"}


@pytest.mark.parametrize("n_moves", range(1, 4))
def test_an_interruption_between_moves_is_unfinished_work(
    tmp_path, monkeypatch, n_moves
):
    publish(tmp_path, "old", "a")
    moves, replace = iter(range(n_moves)), Path.replace

    def interrupted(path, target):
        if next(moves, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        publish(tmp_path, "new", "a", "b")
    folder = Folder(tmp_path)
    assert not folder.holds("me", "old") and not folder.holds("me", "new")
    folder.check_replaceable("me", "new")
    publish(tmp_path, "new", "a", "b")
    assert Folder(tmp_path).holds("me", "new")


@pytest.mark.parametrize("locked", ["a", "b", "c"])
def test_a_locked_file_leaves_all_as_it_was(tmp_path, monkeypatch, locked):
    def refuse(method):
        def attempt(*paths, **how):
            if tmp_path / locked in paths:
                raise PermissionError(13, "The file is used by another process")
            return method(*paths, **how)

        return attempt

    publish(tmp_path, "old", "a", "b", "c")
    before = snapshot(tmp_path)
    for name in "replace", "unlink":
        monkeypatch.setattr(Path, name, refuse(getattr(Path, name)))
    with pytest.raises(PermissionError, match=f"{locked} is read-only, or open"):
        publish(tmp_path, "new", "0", "a", "c")
    assert snapshot(tmp_path) == before


@pytest.mark.skipif(os.name != "posix", reason="reads permission bits")
def test_files_are_made_in_a_folder_as_open_as_any(tmp_path):
    (tmp_path / "any").mkdir()
    with open_folder(tmp_path) as folder, folder.publish("me", "key") as staging:
        modes = {path.stat().st_mode for path in (staging, staging.parent)}
    assert modes == {(tmp_path / "any").stat().st_mode}


@pytest.mark.parametrize("text", ["", "[]", '{"files": 3}', '{"owner": "me"}'])
def test_with_a_damaged_record_no_file_is_ours(tmp_path, text):
    publish(tmp_path, "old", "a")
    (tmp_path / ".mne-grev.json").write_text(text)
    with pytest.raises(FileExistsError, match="not written by mne-grev"):
        publish(tmp_path, "new", "a")


def test_a_folder_in_which_release_0_2_was_killed_is_finished(tmp_path):
    record = '{"owner": "me", "key": null, "files": {"a": null, "b": null}}'
    (tmp_path / ".mne-grev.json").write_text(record)
    (tmp_path / ".mne-grev.lock").touch()
    (tmp_path / "a").write_text("old")
    Folder(tmp_path).check_replaceable("me", "new")
    publish(tmp_path, "new", "a", "b")
    assert Folder(tmp_path).holds("me", "new")
    assert {path.name for path in tmp_path.iterdir()} == {".mne-grev.json", "a", "b"}


def test_runs_that_wait_take_turns(tmp_path):
    def count_up(_):
        with open_folder(tmp_path, wait=True):
            count = int(counter.read_text())
            time.sleep(0.001)
            counter.write_text(str(count + 1))

    counter = tmp_path / "counter"
    counter.write_text("0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(40)))
    assert counter.read_text() == "40"
