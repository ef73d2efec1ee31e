import pickle

import mne
import numpy as np
import pytest
from contrast_calibration import N_CHANNELS, SFREQ, simulate
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import mne_grev as grev
from mne_grev.decoding import GrangerFeatures

INFO = mne.create_info(list("ABCD"), SFREQ, "eeg")
LABELS = np.arange(60) % 2
X = simulate(np.random.default_rng(0), 1.0 * LABELS, link=0.5, evoked=3, span=(-1, 1))


def as_epochs(x, labels):
    return mne.EpochsArray(
        x, INFO, np.c_[1000 * np.arange(len(x)), 0 * labels, labels + 1]
    )


def accuracy(data, labels):
    steps = GrangerFeatures(INFO), StandardScaler(), LogisticRegression()
    return cross_val_score(make_pipeline(*steps), data, labels, cv=3).mean()


@pytest.mark.parametrize("measure", ["gc", "mtrgc"])
@pytest.mark.parametrize("bands", [None, {"alpha": (8, 13), "beta": (14, 30)}])
def test_features_are_each_epochs_own_measure_by_name(measure, bands):
    features = GrangerFeatures(INFO, 5, measure=measure, bands=bands).fit(X[:40])
    table = features.set_output(transform="pandas").transform(X[40:43])
    assert table.shape == (3, N_CHANNELS * (N_CHANNELS - 1) * len(bands or "-"))
    alone = mne.EpochsArray(X[[41]] - X[:40].mean(axis=0), INFO)
    check = grev.check_time_reversal(alone, order=5, bands=bands, detrend=None)
    ours = table["C -> B (beta)" if bands else "C -> B"][1]
    assert_allclose(ours, np.ravel(check.get_data(measure)[2, 1])[-1], 1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "order": "bic",
            "nodes": {"L": ["A", "C"], "R": ["B", "D"]},
            "n_components": 1,
        },
    ],
)
def test_an_epochs_features_depend_on_no_other_and_on_no_label(options):
    before = X.copy()
    fitted = GrangerFeatures(INFO, **options).fit(X[:40], LABELS[:40])
    features = fitted.transform(X[40:])
    assert_allclose(fitted.transform(X[[45]]), features[[5]], 1e-6)
    assert_allclose(fitted.transform(X[:39:-1])[::-1], features, 1e-6)
    relabelled = clone(fitted).fit(as_epochs(X[:40], np.arange(40) // 20))
    assert_array_equal(relabelled.transform(as_epochs(X[40:], LABELS[40:])), features)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(X[40:]), features)
    assert_array_equal(X, before)


def test_a_link_is_decoded_and_shuffled_labels_are_not():
    assert accuracy(as_epochs(X, LABELS), LABELS) > 0.8
    rng = np.random.default_rng(0)
    shuffled = [rng.permutation(LABELS) for _ in range(3)]
    chance = np.mean([accuracy(X, labels) for labels in shuffled])
    assert abs(chance - 0.5) < stats.norm.ppf(0.999) * 0.5 / np.sqrt(3 * len(X))


@pytest.mark.parametrize(
    "name",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_transformers_unfitted",
    ],
)
def test_scikit_learns_checks_that_need_no_table(name):
    getattr(estimator_checks, name)("GrangerFeatures", GrangerFeatures(INFO))


def test_a_flat_channel_gives_zeros_and_a_warning():
    x = X[:4].copy()
    x[:, 3] = 0
    with pytest.warns(RuntimeWarning, match="'A -> D'"):
        features = GrangerFeatures(INFO).fit_transform(x)
    assert_array_equal((features == 0).sum(axis=1), 6)


def test_refusals():
    with pytest.raises(NotFittedError):
        GrangerFeatures(INFO).transform(X)
    fitted = GrangerFeatures(INFO).fit(X[:5])
    for x, message in [
        (X[0], "n_epochs"),
        (X[:, :3], "4 channels"),
        (X[..., :50], "50 samples"),
        (X * np.nan, "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.transform(x)
    with pytest.raises(ValueError, match="Too little data"):
        GrangerFeatures(INFO, order=60).fit_transform(X)
