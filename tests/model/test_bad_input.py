import tracemalloc

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import coupled
from scenarios import as_epochs, as_raw

import mne_grev as grev

ANALYSES = [grev.granger, grev.spectral_granger, grev.check_time_reversal]
X = coupled()


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("conditional", [False, True])
def test_a_flat_channel_is_named_and_changes_nothing_else(analysis, conditional):
    with pytest.warns(RuntimeWarning, match="Flat channels.*'E1'"):
        result = analysis(as_raw(np.insert(X, 1, 7.3, axis=0)), conditional=conditional)
    assert result.provenance["flat"] == ["E1"]
    expected = analysis(as_raw(X), conditional=conditional)
    for name, values in expected.measures.items():
        values = np.insert(np.insert(values, 1, np.nan, axis=0), 1, np.nan, axis=1)
        assert_allclose(result.get_data(name), values, rtol=1e-6)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_copies_lose_just_their_links_to_each_other(analysis):
    x = np.vstack([X, (5 - 3 * X[1]).astype(np.float32)])
    with pytest.warns(RuntimeWarning, match="copies.*'E1', 'E4'"):
        result = analysis(as_raw(x))
    expected = analysis(as_raw(X)).get_data()[np.ix_(*[[0, 1, 2, 3, 1]] * 2)]
    assert_allclose(result.get_data(), expected, rtol=1e-3)


def test_copies_are_still_named_after_orthogonalising():
    with pytest.warns(RuntimeWarning, match="copies.*'E1', 'E4'"):
        result = grev.granger(as_raw(np.vstack([X, 2 * X[1]])), orthogonalize=True)
    expected = grev.granger(as_raw(X), orthogonalize=True).get_data()
    assert_allclose(
        result.get_data(), expected[np.ix_(*[[0, 1, 2, 3, 1]] * 2)], rtol=1e-6
    )


def test_a_copy_is_left_out_of_a_conditional_model():
    with pytest.warns(RuntimeWarning, match="copies"):
        result = grev.granger(as_raw(np.vstack([X, 2 * X[1]])), conditional=True)
    expected = grev.granger(as_raw(X), conditional=True).get_data()
    assert_allclose(result.get_data(), np.pad(expected, (0, 1), constant_values=np.nan))


@pytest.mark.parametrize("keywords", [{}, {"per_pair": True}, {"orthogonalize": True}])
def test_no_usable_link_gives_nan_and_says_why(keywords):
    with pytest.warns(RuntimeWarning, match="copies"):
        check = grev.check_time_reversal(X[[0, 0]], sfreq=100, **keywords)
    assert np.isnan(check.get_data()).all()
    assert not check.confirmed.any()


@pytest.mark.parametrize("keywords", [{"conditional": True}, {"orthogonalize": True}])
def test_rank_deficiency_is_refused_with_a_way_out(keywords):
    raw = as_raw((X - X.mean(axis=0)).astype(np.float32).astype(float))
    with pytest.raises(
        ValueError, match=r"rank deficient.*rank 3.*average ref.*Leave out 1"
    ):
        grev.granger(raw, **keywords)
    assert grev.granger(raw, picks=[0, 1, 2], **keywords).computed.sum() == 6


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_bad_value_is_located(value):
    x = X.copy()
    x[2, 750] = value
    with pytest.raises(ValueError, match=r"'E2' holds (NaN|inf) at 3\.000 s\."):
        grev.granger(as_raw(x, first_samp=100))
    with pytest.raises(ValueError, match=r"'E2' holds .* at 1\.000 s of epoch 1"):
        grev.granger(as_epochs(x, 500))
    projected = as_raw(x).set_eeg_reference(projection=True)
    with pytest.raises(ValueError, match=r"'E2' holds .* at 3\.000 s"):
        grev.granger(projected)
    marked = as_raw(x).set_annotations(mne.Annotations(2.9, 0.2, "BAD_nan"))
    assert grev.granger(marked).computed.sum() == 12


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (X.T, {}, "transposed.*Channels come first"),
        (np.ones((5, 300, 4)), {}, "transposed"),
        (X.T, {"names": list("abcd")}, "transposed"),
        (X[:, :40], {"order": 10}, "Too little data for order 10.* at least 61"),
        (X[:, :40], {"max_order": 30}, "Too little data"),
        (X[:, :9], {}, "Too little data"),
        (X.reshape(100, 4, 20), {"order": 20}, "longest segment has 20"),
        (X, {"window": 0.1, "order": 5}, "Too little data"),
        (X, {"window": 100}, "longer than the data"),
        (X, {"step": 1}, "pass window="),
        (X[:1], {}, "two channels"),
        (X[0], {}, "shape"),
        ([], {}, "no data"),
        (X * 0, {}, "flat"),
        (X + 0j, {}, "real numbers"),
        (np.ma.masked_greater(X, 2), {}, "masked"),
        (X, {"sfreq": None}, "pass sfreq="),
        (X, {"sfreq": -1}, "positive"),
        (X, {"names": list("abca")}, "unique"),
        (X, {"picks": ["x"]}, "picks holds 'x'"),
        (X, {"order": "mdl"}, "'aic', 'bic', 'hq'"),
        (X, {"order": 2.5}, "integer"),
        (X, {"order": 0}, "at least 1"),
        (X, {"order": True}, "integer"),
        (X, {"test": "t"}, "'robust', 'f', 'pegc'"),
        (X, {"rule": "x"}, "'mtrgc', 'trgc', 'sign'"),
        (X, {"correction": "x"}, "'fdr', 'holm', 'bonferroni'"),
        (X, {"estimator": "x"}, "'regression', 'state_space'"),
        (X, {"detrend": "x"}, "'auto', 'local'"),
        (X, {"line_freq": "x"}, "'auto', None"),
        (X, {"line_freq": 60}, "Nyquist"),
        (X, {"alpha": 5}, "between 0 and 1"),
        (X, {"n_jobs": 0}, "n_jobs"),
        (X, {"freqs": [10, 51]}, "Nyquist frequency, 50 Hz"),
        (X, {"bands": {"a": (40, 60)}}, "Nyquist"),
        (X, {"bands": {"a": (13, 8)}}, r"\(low, high\)"),
        (X, {"tmin": 30}, "run from 0 to 19.99"),
        (X, {"indices": ([0], [0])}, "no link"),
        (X, {"indices": ([0], [9])}, "indices holds 9"),
        (X, {"nodes": {"a": [0, 1], "b": [1, 2]}}, "more than one node"),
        (X, {"nodes": {"a": [0, 1], "b": [2]}, "conditional": ["0"]}, "whole node"),
        (X, {"conditional": 1}, "True, False or a list"),
        (X, {"n_components": 2}, "pass nodes="),
        (X, {"conditional": True, "per_pair": True}, "one order"),
        (as_raw(X), {}, "contradicts"),
    ],
)
def test_errors_name_the_cause(data, keywords, message):
    with pytest.raises(ValueError, match=message):
        grev.check_time_reversal(data, **({"sfreq": 100} | keywords))


@pytest.mark.parametrize("data", ["rest.fif", as_epochs(X, 100).average(), {"a": 1}])
def test_other_objects_are_refused(data):
    with pytest.raises(TypeError):
        grev.granger(data, sfreq=250)


@pytest.mark.parametrize(
    ("shape", "keywords"),
    [
        ((30_000, 40_000), {}),
        ((3000, 40_000), {"order": 100}),
        ((300, 40_000), {"freq_step": 0.001}),
        ((4, 40_000), {"freq_step": 1e-9}),
        ((5000, 300, 2000), {}),
    ],
)
def test_huge_requests_are_refused_before_allocating(shape, keywords):
    data = np.broadcast_to(np.arange(float(shape[-1])), shape)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"too large.*GB"):
        grev.spectral_granger(data, sfreq=100, **keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8


@pytest.mark.parametrize("analysis", [*ANALYSES, grev.select_order])
def test_the_callers_data_stay_unchanged(analysis):
    x = X + np.sin(np.arange(2000) * 2 * np.pi / 5) + np.linspace(0, 90, 2000)
    for data in x, x.reshape(4, 10, 200).swapaxes(0, 1), as_raw(x), as_epochs(x, 200):
        before = data.copy()
        analysis(data, sfreq=250, difference=1)
        pair = [
            d if isinstance(d, np.ndarray) else d.get_data() for d in (data, before)
        ]
        assert_array_equal(*pair)
