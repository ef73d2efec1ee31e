import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from results.handmade import (
    AXES,
    BANDS,
    FREQS,
    NAMES,
    assert_same,
    make_check,
    make_full_check,
    make_granger,
    make_selection,
    make_spectral,
)

from mne_grev.results import ReversalCheck, read_granger
from mne_grev.stats.comparison import compare
from mne_grev.stats.stacks import average

MAKERS = [
    make_full_check,
    make_granger,
    make_selection,
    lambda: make_spectral(freqs=FREQS),
    lambda: make_check(names=["a\0b", "\udc80", "", "x" * 70000]),
    lambda: make_full_check().pick([0, 2]).rethreshold(rule="trgc"),
    lambda: make_check().pick([3, 2, 1, 0]),
    lambda: compare(make_check(0), make_check(1)),
    lambda: compare([make_check(s, **AXES[4]) for s in range(6)], rng=0),
    lambda: average([make_full_check(), make_full_check()]),
]
DATA = Path(__file__).parent / "data"
# Release 0.1.0 wrote the files of format 1, and 0.2.0 those of format 2.
# Never rewrite them: they stand for the files that users have.
KINDS = ["granger", "spectral", "group", "average", "order"]
RELEASED = [f"{version}-{kind}" for version in (1, 2) for kind in KINDS]
RELEASED += ["2-windows", "2-withheld", "2-contrast", "2-interactions"]


def read_released(name):
    return read_granger(DATA / f"format-{name}-grev.h5")


@pytest.fixture
def saved(tmp_path):
    make_check().save(tmp_path / "a-grev.h5")
    return tmp_path / "a-grev.h5"


@pytest.mark.parametrize("make", MAKERS)
def test_everything_round_trips(make, tmp_path):
    result = make()
    result.save(tmp_path / "é-grev.h5")
    read = read_granger(str(tmp_path / "é-grev.h5"))
    assert_same(result, read)
    assert repr(read) == repr(result)


def test_a_subclass_is_saved_as_the_class_it_derives_from(tmp_path):
    class Mine(ReversalCheck):
        pass

    Mine(**vars(make_check())).save(tmp_path / "a-grev.h5")
    assert_same(read_granger(tmp_path / "a-grev.h5"), make_check())


def test_a_format_1_file_opens_for_ever():
    """Never rewrite this file: it stands for those that users have."""
    check = read_granger(DATA / "format-1-grev.h5")
    assert type(check) is ReversalCheck
    assert check.names == NAMES[:3]
    assert check.bands == BANDS
    assert check.shape == (3, 3, 3, 2)
    assert check.order[1, 2] == 5
    assert check.settings["per_pair"] is True
    assert check.positions[2].tolist() == [0.06, 0.07, 0.08]
    assert check["Fz", "=1+1"][1, 0] == pytest.approx(0.131024188)
    assert np.bincount(check.verdict_codes.ravel())[:3].tolist() == [18, 12, 3]
    assert check.significant.sum() == 24


@pytest.mark.parametrize("name", RELEASED)
def test_released_files_of_every_kind_open_whole(name, tmp_path):
    result = read_released(name)
    with h5py.File(DATA / f"format-{name}-grev.h5") as file:
        assert type(result).__name__ == file.attrs["kind"] and result.summary()
        assert file.attrs["version"] == int(name[0])
        for key in set(file) - {"metadata"}:
            if isinstance(file[key], h5py.Group):
                stored = {inner: values[()] for inner, values in file[key].items()}
            else:
                stored = file[key][()]
            np.testing.assert_equal(getattr(result, key), stored)
        metadata = json.loads(file["metadata"][0])
    for key, stored in metadata.items():
        assert_holds(getattr(result, key), stored)
    result.save(tmp_path / "again-grev.h5")
    assert_same(read_granger(tmp_path / "again-grev.h5"), result)


def assert_holds(read, stored):
    """Compare with JSON. A record may have gained entries since it was saved."""
    if isinstance(stored, dict):
        for key, item in stored.items():
            assert_holds(read[key], item)
    else:
        np.testing.assert_equal(read, stored)


def test_format_2_files_give_the_findings_of_their_release():
    windows, withheld = read_released("2-windows"), read_released("2-withheld")
    assert windows.shape == (3, 3, 2, 3) and windows.correction == "cluster"
    assert np.bincount(windows.verdict_codes.ravel()).tolist() == [18, 22, 6, 0, 0, 8]
    assert windows.confirmed[2, 0].all()
    assert withheld.n_tests == 380 and not withheld.confirmed.any()
    assert sum("equipment" in verdict for verdict in withheld.verdict.ravel()) == 12
    assert np.unique(read_released("2-granger").order).tolist() == [0, 2, 3]
    assert np.argwhere(read_released("2-group").significant).tolist() == [[2, 0]]
    assert "24 and 24 trials" in read_released("2-contrast").describe_test()[0]
    assert read_released("2-order").order == 2
    assert read_released("2-interactions").conclusions() == [
        "Source 0 near P3 drives source 1 near F4 at 1-13 Hz (delay 42 ms, GC 0.24)."
    ]


def test_overwriting_is_asked_for_and_atomic(saved):
    other = make_granger()
    with pytest.raises(FileExistsError):
        other.save(saved)
    other.settings.extra["odd"] = object()
    with pytest.raises(TypeError, match="Cannot save"):
        other.save(saved, overwrite=True)
    assert_same(read_granger(saved), make_check())
    other.settings.extra["odd"] = np.int64(3)
    other.save(saved, overwrite=True)
    assert read_granger(saved).settings["odd"] == 3
    assert list(saved.parent.iterdir()) == [saved]


def test_a_full_disk_raises_and_leaves_nothing(saved):
    pytest.importorskip("resource")
    code = (
        "import resource, sys, mne_grev\n"
        "result = mne_grev.read_granger(sys.argv[1])\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))\n"
        "try: result.rethreshold(alpha=0.5).save(sys.argv[1], overwrite=True)\n"
        "except OSError: print('raised')"
    )
    output = subprocess.check_output([sys.executable, "-c", code, saved], text=True)
    assert output.strip() == "raised"
    assert list(saved.parent.iterdir()) == [saved]
    assert read_granger(saved).alpha == 0.05


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_truncated(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ValueError, match="truncated or damaged"):
        read_granger(saved)


def test_a_changed_number_is_noticed(saved):
    number = make_check()[0, 1].tobytes()
    saved.write_bytes(saved.read_bytes().replace(number, bytes(8)))
    with pytest.raises(ValueError, match="damaged"):
        read_granger(saved)


@pytest.mark.parametrize(
    "stand_in", [None, np.zeros(3), h5py.ExternalLink("b.h5", "x")]
)
def test_incomplete(saved, stand_in):
    with h5py.File(saved.with_name("b.h5"), "w") as file:
        file["x"] = np.zeros((4, 4))
    with h5py.File(saved, "r+") as file:
        del file["measures/p_gc"]
        if stand_in is not None:
            file["measures/p_gc"] = stand_in
    with pytest.raises(ValueError, match=r"damaged.*'p_gc'"):
        read_granger(saved)


def test_newer_foreign_and_missing(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["version"] = 4
    with pytest.raises(ValueError, match=r"newer.*upgrade"):
        read_granger(saved)
    h5py.File(saved, "w").close()
    with pytest.raises(ValueError, match="another program"):
        read_granger(saved)
    saved.write_text("source,target")
    with pytest.raises(ValueError, match="not an HDF5 file"):
        read_granger(saved)
    with pytest.raises(FileNotFoundError):
        read_granger(saved.with_name("absent.h5"))
