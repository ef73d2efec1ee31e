"""The interactions that subjects share, and their sources in each subject."""

from dataclasses import fields

import mne
import numpy as np
import pytest
from few_sources import as_raw, identify, sources
from numpy.testing import assert_allclose, assert_equal

import mne_grev as grev
from mne_grev.interactions.search import _signs


def study(seed, n_subjects=8, shared=True, seconds=20):
    """Sources 0 and 1 are alike in all. Each also has a link of its own."""
    rng, raws = np.random.default_rng(seed), {}
    common = rng.standard_normal((2, 12))
    for number in range(n_subjects):
        signals = sources(rng, [(0, 1, 3)] * shared + [(4, 5, 2)], seconds + number)
        patterns = rng.standard_normal((6, 12)) * [[0.2], [0.2], [1], [1], [1], [1]]
        patterns[:2] += common
        noise = 0.3 * rng.standard_normal((12, signals.shape[1]))
        x = 10 ** rng.uniform(-1, 1) * (patterns.T @ signals + noise)
        raws[f"sub-{number}"] = as_raw(x).set_eeg_reference([f"E{number}"])
    return raws, common


@pytest.fixture(scope="module")
def group():
    raws, common = study(0, 12)
    return raws, common, grev.find_interactions(raws, rng=0)


def test_the_shared_link_is_found_and_no_subjects_own(group):
    raws, common, found = group
    ends, cosine = identify(found, common)
    assert ends == [(0, 1)] and cosine > 0.95
    assert found.directed.all() and found.stable.all() and found.subjects == list(raws)
    assert found.delay_intervals[0, 0] < 0.03 < found.delay_intervals[0, 1]
    assert "shared by 12 subjects" in repr(found) and "12 subjects" in found.methods()


def test_links_of_single_subjects_are_seldom_shared():
    found = [
        grev.find_interactions(study(seed, shared=False, seconds=12)[0], rng=seed)
        for seed in range(10)
    ]
    assert sum(len(each) > 0 for each in found) <= 2  # 99% of runs at a rate of 5%
    assert "that the 8 subjects share" in min(found, key=len).conclusions()[0]


def test_sources_go_into_a_test_over_subjects(group):
    raws, _, found = group
    checks = [grev.check_time_reversal(x) for x in found.get_sources(raws).values()]
    assert grev.compare(checks, rng=0).significant.tolist() == [[0, 1], [0, 0]]


def test_a_searched_subject_gets_the_filters_of_the_others(group):
    raws, _, found = group
    raw = raws["sub-3"]
    new = study(1, 1)[0]["sub-0"]
    out = found.get_sources({"sub-3": [raw], "new": new})
    expected = found.held_out_filters[3, 0] @ raw.get_data()
    assert_allclose(out["sub-3"][0].get_data(), expected, atol=1e-8)
    assert_allclose(out["new"].get_data(), found.filters[0] @ new.get_data(), atol=1e-8)
    with pytest.warns(RuntimeWarning, match="fitted to these data"):
        found.get_sources(raw.copy().crop(2))
    with pytest.raises(ValueError, match="lacks the channels"):
        found.get_sources({"sub-3": raw.copy().pick([0, 1])})


def test_held_out_filters_do_not_know_the_subjects_direction(group):
    """Reversing time turns all of a subject's links, and leaves their power."""
    raws, _, found = group
    turned = raws | {"sub-3": as_raw(1e5 * raws["sub-3"].get_data()[:, ::-1])}
    other = grev.find_interactions(turned, rng=0)
    before, after = (np.abs(each.held_out_filters) for each in (found, other))
    change = np.abs(after - before).max(axis=(1, 2, 3))
    assert change[3] < np.median(change) / 100


def test_each_subject_loses_the_equipment_delays(group):
    raws = group[0]
    late = {
        name: raw.copy().apply_function(lambda x: np.roll(x, 2), picks=[10, 11])
        for name, raw in raws.items()
    }
    found = grev.find_interactions(late, align={"E10": 0.02, "E11": 0.02}, rng=0)
    expected = found.held_out_filters[0, 0] @ raws["sub-0"].get_data()
    got = found.get_sources(late)["sub-0"].get_data()
    assert_allclose(got[:, 50:-50], expected[:, 50:-50], atol=1e-3 * expected.std())


def test_channels_are_matched_by_name(group):
    raws, common, _ = group
    odd = raws["sub-1"].copy().reorder_channels(raws["sub-1"].ch_names[::-1])
    odd.info["bads"] = ["E11"]
    epochs = mne.make_fixed_length_epochs(raws["sub-2"], 2)
    with pytest.warns(RuntimeWarning, match="'E11' are bad or absent"):
        found = grev.find_interactions(raws | {"sub-1": odd, "sub-2": epochs}, rng=0)
    ends, cosine = identify(found, common[:, :11])
    assert ends == [(0, 1)] and cosine > 0.95


def test_a_file_holds_the_group(group, tmp_path):
    found = group[2]
    found.save(tmp_path / "a-grev.h5")
    read = grev.read_granger(tmp_path / "a-grev.h5")
    for field in fields(found):
        assert_equal(getattr(read, field.name), getattr(found, field.name))


def as_components(raw):
    names = {name: f"ICA{number:03}" for number, name in enumerate(raw.ch_names)}
    return raw.copy().rename_channels(names)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda raws: raws["sub-1"].copy().resample(80), "different sampling rates"),
        (lambda raws: raws["sub-1"].copy().crop(0, 5), "Subject 'sub-1'.*11 s"),
        (lambda raws: raws["sub-0"].copy().crop(3), "'sub-0' and 'sub-1' share data"),
        (lambda raws: raws["sub-1"].copy().rename_channels(str.lower), "in common"),
        (lambda raws: as_raw(raws["sub-1"].get_data([5]) * np.ones((12, 1))), "copies"),
        (lambda raws: as_components(raws["sub-1"]), "ICA components"),
    ],
)
def test_subjects_that_cannot_be_pooled(group, change, message):
    with pytest.raises(ValueError, match=message):
        grev.find_interactions(group[0] | {"sub-1": change(group[0])})


@pytest.mark.parametrize("n, alpha, fewest", [(0, 0.05, 6), (5, 0.05, 6), (7, 0.01, 8)])
def test_too_few_subjects(group, n, alpha, fewest):
    with pytest.raises(ValueError, match=f"needs {fewest} subjects"):
        grev.find_interactions(dict(list(group[0].items())[:n]), alpha=alpha)


def test_six_subjects_have_each_other_set_of_signs_once():
    signs = np.r_[np.ones((1, 6)), _signs(6, 0.05, np.random.default_rng(0))]
    assert len(np.unique(np.r_[signs, -signs], axis=0)) == 2 * len(signs) == 64


@pytest.mark.parametrize("combine", [grev.compare, grev.average])
def test_what_differs_between_subjects_is_not_matched(group, combine):
    raws, _, found = group
    with pytest.raises(TypeError, match=r"find_interactions\(\{"):
        combine([found, found])
    checks = [
        grev.check_time_reversal(as_components(raw), picks=[10, 11], order=3)
        for raw in list(raws.values())[:8]
    ]
    with pytest.raises(ValueError, match="'ICA010' is another source in each subject"):
        combine(checks)
    named = [check.rename({"ICA010": "a", "ICA011": "b"}) for check in checks]
    assert combine(named).names == ["a", "b"]


def test_one_subjects_components_can_be_averaged(group):
    raw = as_components(group[0]["sub-0"]).pick([10, 11])
    epochs = mne.make_fixed_length_epochs(raw, 5)
    each = grev.granger(epochs, pool=False, order=3, remove_evoked=False)
    raw.info["subject_info"] = {"his_id": "sub-0"}
    runs = [grev.granger(raw, order=3, tmin=t, tmax=t + 9) for t in (0, 10)]
    assert grev.average(each).names == grev.average(runs).names == raw.ch_names
