"""Places, time courses, tables, files, figures and reports of interactions."""

from dataclasses import fields

import mne
import numpy as np
import pandas as pd
import pytest
from few_sources import recording
from numpy.testing import assert_allclose, assert_equal

import mne_grev as grev
from mne_grev import simulation
from mne_grev.interactions.api import find_interactions


@pytest.fixture(scope="module")
def head():
    sources = simulation.oscillators([10, 18, 24], [(0, 1, 3, 0.2)], radius=0.85)
    return simulation.HeadModel(sources, ["P3", "F4", "C3"], rng=0)


@pytest.fixture(scope="module")
def raw(head):
    return head.simulate(8000, rng=1).to_raw()


@pytest.fixture(scope="module")
def found(raw):
    return find_interactions(
        raw.copy().set_eeg_reference(["Cz"]), forward="sphere", rng=0
    )


@pytest.fixture(scope="module")
def plain():
    raw, _ = recording(0, [(0, 1, 3)])
    raw.rename_channels(lambda name: f"<b>${name}^$")
    return raw, find_interactions(raw, rng=0)


def test_the_sphere_places_both_ends_under_any_reference(head, found):
    assert found.positions.shape == (1, 2, 3) and found.dipolar.all()
    assert np.linalg.norm(found.positions[0] - head.positions[:2], axis=1).max() < 0.012


def test_a_pattern_that_is_no_dipole_says_so(head, raw):
    signal = np.random.default_rng(0).standard_normal(raw.n_times)
    patterns = 5e-6 * np.random.default_rng(1).standard_normal((len(raw.ch_names), 2))
    x = raw.get_data() + patterns @ [signal, np.roll(signal, 5)]
    found = find_interactions(mne.io.RawArray(x, raw.info), forward="sphere", rng=0)
    assert found.dipolar.tolist() == [[False, False], [True, True]]
    assert "No dipole fits either" in found.conclusions()[0]


def test_a_forward_model_must_have_the_channels(head, raw):
    renamed = raw.copy().rename_channels({"Cz": "vertex"})
    with pytest.raises(ValueError, match="lacks the channels 'vertex'"):
        find_interactions(renamed, forward=head.forward)


@pytest.mark.parametrize("dated", [False, True])
def test_sources_of_a_raw_keep_its_times_and_marks(plain, dated):
    raw, found = plain
    other = raw.copy().set_meas_date(1e9 if dated else None).crop(10)
    other.set_annotations(mne.Annotations([5], [2], ["BAD_x"]))
    before = other.get_data()
    sources = found.get_sources(other.reorder_channels(other.ch_names[::-1]))
    assert sources.ch_names == ["sender 0", "receiver 0"]
    assert_allclose(sources.get_data(), found.filters[0] @ before, atol=1e-9)
    assert sources.first_samp == other.first_samp
    assert_equal(sources.annotations.onset, other.annotations.onset)
    assert grev.check_time_reversal(sources).confirmed.tolist() == [[0, 1], [0, 0]]


def test_sources_of_epochs_keep_events_and_metadata(plain):
    raw, found = plain
    events = np.c_[100 * np.arange(1, 41), np.zeros(40, int), np.arange(40) % 2 + 1]
    table = pd.DataFrame({"rt": np.arange(40)})
    epochs = mne.Epochs(raw, events, {"a": 1, "b": 2}, metadata=table)
    sources = found.get_sources(epochs)
    assert not epochs.preload and sources.tmin == epochs.tmin
    assert sources["b"].metadata["rt"].tolist() == list(range(1, 40, 2))
    assert_allclose(sources.get_data(), found.filters[0] @ epochs.get_data(), atol=1e-9)


def test_sources_get_the_alignment_and_projectors_of_the_search(plain):
    raw = plain[0]
    late = raw.copy().apply_function(lambda x: np.roll(x, 2), picks=[0, 1])
    late.set_eeg_reference(projection=True)
    found = find_interactions(late, align=dict.fromkeys(raw.ch_names[:2], 0.02), rng=0)
    expected = found.filters[0] @ raw.copy().set_eeg_reference().get_data()
    assert_allclose(
        found.get_sources(late).get_data()[:, 50:-50], expected[:, 50:-50], atol=1e-3
    )


def test_sources_need_all_channels(plain):
    raw, found = plain
    with pytest.raises(ValueError, match="lacks the channels"):
        found.get_sources(raw.copy().pick([0, 1]))
    with_bad = raw.copy()
    with_bad.info["bads"] = raw.ch_names[:1]
    with pytest.raises(ValueError, match="interpolate_bads"):
        found.get_sources(with_bad)


def test_a_file_holds_every_field(found, tmp_path):
    found.save(tmp_path / "a-grev.h5")
    read = grev.read_granger(tmp_path / "a-grev.h5")
    for field in fields(found):
        assert_equal(getattr(read, field.name), getattr(found, field.name))
    pd.testing.assert_frame_equal(read.to_data_frame(), found.to_data_frame())


def test_the_table_and_the_figure_show_the_link(found):
    (row,) = found.to_data_frame().itertuples()
    assert (row.sender_channel, row.receiver_channel, row.directed) == (
        "P3",
        "F4",
        True,
    )
    assert row.sender_x < 0 < row.receiver_x and row.gc == found.gc[0]
    sender, _, receiver, spectrum, top, _ = found.plot(show=False).axes
    assert (sender.get_title(), receiver.get_title()) == ("0: P3", "1: F4")
    assert_equal(spectrum.lines[0].get_ydata(), found.spectra[0, 0])
    left_back, right_front = top.collections[0].get_offsets()
    assert (left_back < 0).all() and (right_front > 0).all()


def test_names_stay_text_in_a_report(plain, tmp_path):
    report = mne.Report()
    plain[1].add_to_report(report)
    report.save(tmp_path / "a.html", open_browser=False)
    html = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "drives source 1 near &lt;b&gt;" in html and "<b>$E" not in html
    assert "Nolte G" in html and "<b>$E" not in plain[1]._repr_html_()


def test_nothing_found_is_a_result_too(tmp_path):
    raw = recording(0, [], 30)[0]
    find_interactions(raw, rng=0).save(tmp_path / "a-grev.h5")
    found = grev.read_granger(tmp_path / "a-grev.h5")
    assert len(found) == 0 and found.to_data_frame().empty
    assert found.patterns.shape == (0, 2, 12) and "0 interactions" in repr(found)
    assert "No interaction" in found.plot(show=False).axes[0].texts[0].get_text()
    with pytest.raises(ValueError, match="no sources"):
        found.get_sources(raw)
