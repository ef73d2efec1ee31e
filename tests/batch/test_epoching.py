from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from batch.recordings import make_raw, run

import mne_grev as grev

pytestmark = pytest.mark.usefixtures("quick")
EVENTS = np.c_[np.arange(100, 2900, 100), np.zeros(28, int), np.tile([1, 2, 3, 3], 7)]
NAMES = {"go/left": 1, "go/right": 2, "stop": 3}


@pytest.fixture
def raw():
    """A recording whose first sample is not number 0, with events in two forms."""
    raw = make_raw(names=("C3", "Cz", "C4", "STI"))
    raw.set_channel_types({"STI": "stim"}, on_unit_change="ignore")
    raw.add_events(EVENTS, "STI", replace=True)
    names = {code: name for name, code in NAMES.items()}
    raw.set_annotations(mne.annotations_from_events(EVENTS, 100, names))
    raw.crop(0.5).save("a_raw.fif", fmt="double")
    return raw


@pytest.mark.parametrize(
    ("file", "events"),
    [("a_raw.fif", "go"), ("a_raw.fif", [1, 2]), ("a-epo.fif", ["left", "go/right"])],
)
def test_epochs_are_those_that_mne_cuts(raw, file, events):
    epochs = mne.Epochs(raw, EVENTS, NAMES, -0.2, 0.7, baseline=None)
    epochs.save("a-epo.fif", fmt="double")
    expected = grev.check_time_reversal(epochs["go"])
    (ours,) = grev.check_files(file, "out", events=events, tmin=-0.2, tmax=0.7).read()
    assert ours.provenance.n_epochs == 14
    np.testing.assert_allclose(ours.get_data(), expected.get_data(), atol=1e-9)


def test_each_event_can_have_its_own_result(raw):
    flags = "--events go/left stop --split-events --tmax 0.9"
    assert run(f"check a_raw.fif --out out {flags}") == 0
    table = pd.read_csv("out/group.csv").set_index("event")
    assert table["duration"].to_dict() == pytest.approx(
        {"go/left": 6.37, "stop": 12.74}
    )
    assert Path("out/a_raw_event-goleft").is_dir()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--events stp --tmax 1", "'go/right', 'stop'"),
        ("--events stop", "--tmax"),
        ("--events stop --tmax 800", "in seconds"),
        ("--split-events", "--events"),
    ],
)
def test_errors_name_the_way_out(raw, capsys, flags, cause):
    assert run(f"check a_raw.fif --out out {flags}") == 1
    assert cause in capsys.readouterr().err
