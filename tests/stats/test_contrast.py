import re

import contrast_calibration as study
import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mne_grev as grev
from mne_grev.stats.contrast import contrast

OPTIONS = {"order": 4, "n_permutations": 200, "rng": 0}


def make(design="conditions", seed=0, **events):
    return study.make_epochs(design, np.random.default_rng(seed), **events)


@pytest.fixture(scope="module")
def epochs():
    epochs = make(link=0.8)
    response = np.random.default_rng(1).standard_normal(epochs.get_data().shape[1:])
    return epochs.apply_function(lambda x: x + x.std() * response, channel_wise=False)


@pytest.mark.parametrize("options", [{}, {"bands": {"beta": (14, 30)}, "window": 0.4}])
def test_the_effect_is_the_difference_of_the_conditions_checks(epochs, options):
    before = epochs.get_data(copy=True)
    result = contrast(epochs, "a", "b", **OPTIONS, **options)
    a, b = (grev.check_time_reversal(epochs[name], order=4, **options) for name in "ab")
    assert_allclose(result.get_data("mean_a"), a.get_data("mtrgc"), atol=1e-7)
    assert_allclose(
        result.get_data(), a.get_data("mtrgc") - b.get_data("mtrgc"), atol=1e-7
    )
    ratio = result.get_data("se") / np.hypot(
        a.get_data("se_mtrgc"), b.get_data("se_mtrgc")
    )
    assert 0.8 < np.nanmedian(ratio) < 1.1
    assert result.provenance.n_trials == [20, 60]
    assert_array_equal(epochs.get_data(), before)


def test_a_baseline_is_the_mean_of_its_windows_and_is_not_tested():
    epochs = make("baseline", link=0.5)
    result = contrast(epochs, baseline=(None, 0), window=0.3, **OPTIONS)
    check = grev.check_time_reversal(epochs, window=0.3, order=4)
    mtrgc, inside = check.get_data("mtrgc"), check.times < -0.14
    assert_allclose(result.times, check.times)
    assert_allclose(
        result.get_data(), mtrgc - mtrgc[..., inside].mean(-1)[..., None], atol=1e-7
    )
    assert_array_equal(np.isnan(result.get_data("p")[0, 1]), inside)
    assert result.significant[0, 1, np.abs(result.times - 0.3).argmin()]


def test_a_baseline_off_the_grid_or_without_windows_is_a_span_of_its_own(epochs):
    def mtrgc(tmin, tmax):
        check = grev.check_time_reversal(epochs["a"], tmin=tmin, tmax=tmax, order=4)
        return check.get_data("mtrgc")

    whole = contrast(epochs, "a", baseline=(-0.4, 0), **OPTIONS)
    assert_allclose(whole.get_data(), mtrgc(0.01, None) - mtrgc(-0.4, 0), atol=1e-7)
    windowed = contrast(epochs, "a", baseline=(-0.4, -0.1), window=0.3, **OPTIONS)
    assert_allclose(windowed.get_data("mean_b")[..., 0], mtrgc(-0.39, -0.1), atol=1e-7)


def test_conditions_with_a_baseline_are_a_difference_of_differences(epochs):
    options = {"baseline": (None, 0), "window": 0.4, **OPTIONS}
    a, b = (contrast(epochs, name, **options).get_data() for name in "ab")
    assert_allclose(contrast(epochs, "a", "b", **options).get_data(), a - b, atol=1e-7)


def test_any_index_names_the_same_conditions_and_swapping_them_flips_the_sign(epochs):
    in_a = epochs.events[:, 2] == 1
    expected = contrast(epochs, "a", "b", **OPTIONS)
    one_type = mne.EpochsArray(
        1e6 * epochs.get_data(), epochs.info, metadata=epochs.metadata.assign(go=in_a)
    )
    for a, b in ("go == True", "go == False"), (in_a, np.flatnonzero(~in_a)):
        assert_allclose(
            contrast(one_type, a, b, **OPTIONS).get_data("t"),
            expected.get_data("t"),
            1e-4,
        )
    swapped = contrast(epochs, "b", "a", **OPTIONS)
    assert_allclose(swapped.get_data("t"), -expected.get_data("t"), 1e-4)
    assert_allclose(swapped.get_data("p_corrected"), expected.get_data("p_corrected"))


def test_epochs_that_are_still_to_be_rejected(epochs):
    x = np.hstack(epochs.get_data())
    x[0, 130] = 1
    events = np.c_[120 * np.arange(len(epochs)), epochs.events[:, 1:]]
    raw = mne.io.RawArray(x, epochs.info)
    lazy = mne.Epochs(raw, events, epochs.event_id, 0, 1.19, None, reject={"eeg": 0.1})
    result = contrast(lazy, "a", "b", **OPTIONS)
    assert len(lazy.events) == 80
    expected = contrast(epochs.copy().drop([1]), "a", "b", **OPTIONS)
    assert_allclose(result.get_data("t"), expected.get_data("t"), 1e-4)


def test_a_covariate_of_two_values_is_two_conditions_in_its_own_units(epochs):
    epochs = epochs.copy()
    epochs.metadata = epochs.metadata.assign(
        dose=7e-26 + 5e-26 * (epochs.events[:, 2] == 1)
    )
    slope, difference = (
        contrast(epochs, covariate="dose", **OPTIONS),
        contrast(epochs, "a", "b", **OPTIONS),
    )
    assert_allclose(5e-26 * slope.get_data(), difference.get_data(), atol=1e-7)
    assert_allclose(slope.get_data("p_corrected"), difference.get_data("p_corrected"))
    assert slope.get_label("effect") == "mTRGC per unit of dose"


def test_a_link_that_grows_with_a_covariate_is_found_despite_gaps():
    epochs = make("covariate", link=0.4, span=(-1, 1), mixing=0)
    epochs.metadata = epochs.metadata.assign(
        rt=epochs.metadata.rt.mask(np.arange(80) < 3)
    )
    with pytest.warns(RuntimeWarning, match="Left out 3 epochs"):
        result = contrast(epochs, covariate="rt", **OPTIONS)
    assert np.argwhere(result.significant & (result.get_data() > 0)).tolist() == [
        [0, 1]
    ]


@pytest.mark.parametrize("design", study.DESIGNS)
def test_evoked_responses_and_power_are_no_change_in_a_link(design):
    found = [
        study.null_study(design, null, np.random.default_rng(seed), None)
        for null in ("evoked response", "power")
        for seed in range(4)
    ]
    assert sum(found) <= stats.binom.ppf(0.99, len(found), 0.05)
    epochs = make(design, evoked=10.0)  # which does hold the trap
    assert study.run_contrast(
        design, epochs, remove_evoked=False, rng=0
    ).significant.any()


def test_one_far_value_of_a_covariate_does_not_decide_the_test():
    epochs = make("covariate", steady=0.3)
    rt = epochs.metadata.rt
    t = []
    for far in 2, 200:
        epochs.metadata = epochs.metadata.assign(rt=rt.mask(rt == rt.max(), far))
        t.append(contrast(epochs, covariate="rt", **OPTIONS).get_data("t"))
    assert np.nanmax(np.abs(t[0] - t[1])) < 1


def test_intervals_cover_the_mean_over_studies():
    results = [
        contrast(make(seed=s, steady=0.3), "a", "b", order=4, correction=None)
        for s in range(20)
    ]
    low, high = np.array(
        [result.confidence_interval(level=0.8) for result in results]
    ).swapaxes(0, 1)
    covered = ((low < 0) & (high > 0))[:, results[0].computed].mean()
    assert 0.75 < covered < 0.95


def test_contrasts_are_saved_and_feed_the_group_tests(tmp_path):
    subjects = [make("baseline", seed, link=0.5, mixing=0)[:30] for seed in range(8)]
    results = [
        contrast(each, baseline=(None, 0), window=0.4, **OPTIONS) for each in subjects
    ]
    results[0].save(tmp_path / "a-grev.h5")
    results[0] = grev.read_granger(tmp_path / "a-grev.h5")
    group = grev.compare(results, rng=0)
    assert group.significant[0, 1].any()
    assert group.get_label("effect") == "Mean mTRGC minus baseline"
    assert "30 trials" in results[0].describe_test()[0]
    assert "the change in mTRGC from baseline was tested" in group.describe_test()[0]
    assert "baseline was averaged over 8" in grev.average(results).describe_test()[0]


def test_checks_of_the_same_trials_are_sent_here(epochs):
    spans = ({"tmax": 0}, {"tmin": 0.01})
    with pytest.raises(ValueError, match="contrast"):
        grev.compare(*(grev.check_time_reversal(epochs, order=4, **s) for s in spans))
    assert grev.compare(
        *(grev.check_time_reversal(epochs[c], order=4) for c in "ab")
    ).significant[0, 1]


def test_few_epochs_warn_and_many_tests_are_refused(epochs, monkeypatch):
    with pytest.warns(RuntimeWarning, match="Nothing can be significant"):
        contrast(epochs["b"], slice(5), slice(5, None), **OPTIONS)
    monkeypatch.setenv("MNE_GREV_MAX_MEMORY_GB", "0.02")
    with pytest.raises(ValueError, match="tests on 19 blocks"):
        contrast(epochs, "a", "b", window=0.3, step=0.01, fmax=40, **OPTIONS)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((), {}, "Say what to contrast"),
        (("a", "c"), {}, "b selects no epochs"),
        (("a", "rt > 100"), {}, "20 and 0"),
        (("a", ["a", "b"]), {}, "20 epochs are in both"),
        (("a", "b"), {"covariate": "rt"}, "not both"),
        (("a", "b"), {"measure": "pdc"}, "'mtrgc'"),
        ((), {"covariate": "age"}, "columns are: 'rt'"),
        ((), {"baseline": -0.2}, r"\(start, stop\)"),
        ((), {"baseline": (-400, 0)}, "-0.45 to 0.74 s"),
        ((), {"baseline": (None, None)}, "nothing to test"),
        ((), {"baseline": (-0.1, 0), "window": 0.3}, "must hold a window"),
    ],
)
def test_refusals(epochs, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        contrast(epochs, *arguments, **options)


def test_only_epochs_are_contrasted(epochs):
    with pytest.raises(TypeError, match="EpochsArray"):
        contrast(epochs.get_data(), baseline=(None, 0))
    with pytest.raises(TypeError, match="concatenate_epochs"):
        contrast(epochs["a"], epochs["b"])


def test_nodes_are_the_same_components_in_both_conditions(epochs):
    nodes = {"L": ["0", "2"], "R": ["1", "3"]}
    result = contrast(epochs, "a", "b", nodes=nodes, n_components=1, **OPTIONS)
    x = epochs.get_data()
    x -= x.mean(axis=-1, keepdims=True)
    for code in 1, 2:
        x[epochs.events[:, 2] == code] -= x[epochs.events[:, 2] == code].mean(axis=0)
    signals = [
        np.linalg.svd(np.hstack(x[:, i::2]), False)[0][:, 0]
        @ epochs.get_data()[:, i::2]
        for i in (0, 1)
    ]
    info = mne.create_info(["L", "R"], 100, "eeg")
    by_hand = mne.EpochsArray(
        np.stack(signals, 1), info, epochs.events, event_id=epochs.event_id
    )
    assert_allclose(
        result.get_data("t"), contrast(by_hand, "a", "b", **OPTIONS).get_data("t"), 1e-3
    )


def test_a_query_selects_what_it_does_in_mne(epochs):
    epochs = epochs.copy().drop(range(0, 30, 2))
    a, b = "index < 40", "index >= 50"
    result = contrast(epochs, a, b, **OPTIONS)
    assert result.provenance.n_trials == [len(epochs[a]), len(epochs[b])] == [25, 30]


@pytest.mark.parametrize(
    "convert",
    [
        lambda rt: pd.to_timedelta(rt, unit="s"),
        lambda rt: pd.to_timedelta(rt, unit="s").astype(object),
        lambda rt: pd.to_timedelta(rt, unit="s") + pd.Timestamp("2020-01-01", tz="UTC"),
        lambda rt: rt.astype("Float64"),
        lambda rt: rt.astype("Float64").astype(object),
        lambda rt: rt.astype("category"),
    ],
)
def test_a_covariate_with_gaps_in_any_of_pandas_types(epochs, convert):
    rt = epochs.metadata.rt.mask(np.arange(80) < 8)
    epochs = epochs.copy()
    epochs.metadata = pd.DataFrame({"seconds": rt, "other": convert(rt)})
    with pytest.warns(RuntimeWarning, match="Left out 8 epochs without a value"):
        right, got = (
            contrast(epochs, covariate=name, **OPTIONS) for name in epochs.metadata
        )
    assert got.provenance.n_trials == [72]
    assert_allclose(got.get_data(), right.get_data(), rtol=1e-4)


def test_every_epoch_is_used_or_accounted_for(epochs):
    x = np.hstack(epochs.get_data())
    x[0, 120 * 10 + 5] = 1
    events = np.c_[120 * np.arange(80), epochs.events[:, 1:]]
    raw = mne.io.RawArray(x, epochs.info).set_annotations(
        mne.Annotations(1.2 * 20 - 0.001, 2.402, "BAD")
    )
    # Epochs 0-3 are not chosen, 4-8 have no value, 10 is rejected, 20 and 21 are
    # marked, and 40-43 share the middle rank of the 70 that have one.
    rt = np.r_[np.zeros(4), np.full(5, np.nan), 9:40, [41] * 4, 44:80]
    rt[[44, 45, 46]] = 1
    metadata = pd.DataFrame({"rt": rt})
    lazy = mne.Epochs(
        raw,
        events,
        tmin=0,
        tmax=1.19,
        baseline=None,
        reject={"eeg": 0.1},
        reject_by_annotation=False,
        metadata=metadata,
    )
    with pytest.warns(RuntimeWarning, match="Used 64 of 80") as caught:
        result = contrast(lazy, slice(4, None), covariate="rt", **OPTIONS)
    sentence = str(caught[0].message)
    assert re.findall(r"(\d+) epochs? (\w+ \w+)", sentence) == [
        ("4", "outside the"),
        ("1", "that MNE"),
        ("5", "without a"),
        ("4", "at the"),
        ("2", "with no"),
    ]
    assert result.provenance.n_trials == [64] and sentence in result.provenance.steps
