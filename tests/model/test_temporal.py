import mne
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PLAIN, coupled
from scenarios import as_raw, delayed_link, rhythms
from scipy import stats
from statsmodels.tsa.api import VAR
from statsmodels.tsa.stattools import grangercausalitytests

import mne_grev as grev

OFF = ~np.eye(4, dtype=bool)


def by_statsmodels(x, source, target, order):
    pair = x[[target, source]].T
    tests, (reduced, full, _) = grangercausalitytests(pair / pair.std(0), [order])[
        order
    ]
    return np.log(reduced.ssr / full.ssr), tests["ssr_ftest"][1]


@pytest.mark.parametrize(("order", "n_times"), [(1, 60), (3, 400), (12, 7000)])
def test_gc_and_f_test_agree_with_statsmodels(order, n_times):
    x = coupled(n_times=n_times) + 3
    result = grev.granger(x, sfreq=100, order=order, test="f", **PLAIN)
    for i, j in np.argwhere(OFF):
        gc, p = by_statsmodels(x, i, j, order)
        assert_allclose(result.get_data()[i, j], gc, rtol=1e-7)
        assert_allclose(result.get_data("p_gc")[i, j], p, rtol=1e-5)
    assert np.isnan(result.get_data()[~OFF]).all()
    assert_allclose(result.get_data("net_gc"), result.get_data() - result.get_data().T)


@pytest.mark.parametrize("name", ["S001R01", "S002R01", "S002R02", "S003R02"])
def test_real_eeg_agrees_with_statsmodels(shared, name):
    raw = mne.io.read_raw(shared / f"data/eegmmidb/{name}.edf").crop(0, 59)
    found, x = grev.granger(raw, order=8, test="f", **PLAIN).get_data(), raw.get_data()
    for i, j in [(0, 1), (40, 10), (63, 22)]:
        assert_allclose(found[i, j], by_statsmodels(x, i, j, 8)[0], rtol=1e-5)


def test_lags_stay_within_epochs_and_runs():
    x = coupled(n_times=3000)
    epochs = np.array(np.split(x, 30, axis=1))
    found = grev.granger(epochs, sfreq=100, order=4, **PLAIN).get_data()
    assert_allclose(found, oracles.gc_matrix(epochs, 4), rtol=1e-7)
    runs = np.split(x, [700, 1900], axis=1)
    found = grev.granger([as_raw(run) for run in runs], order=4, **PLAIN).get_data()
    assert_allclose(found, oracles.gc_matrix(runs, 4), rtol=1e-7)


@pytest.mark.parametrize("given", [True, [2], [0, 3]])
def test_conditional_gc_is_two_regressions(given):
    x = coupled()
    result = grev.granger(x, sfreq=100, order=3, conditional=given, test="f", **PLAIN)
    expected = oracles.gc_matrix([x], 3, range(4) if given is True else given)
    assert_allclose(result.get_data(), expected, rtol=1e-7)
    if given is True:
        dof = 1997 - 13
        p = stats.f.sf(np.expm1(expected) * dof / 3, 3, dof)
        assert_allclose(result.get_data("p_gc"), p, rtol=1e-5)


def test_conditioning_on_a_channel_that_is_not_picked():
    x = coupled()
    result = grev.granger(as_raw(x), order=3, picks=[0, 1], conditional=["E3"], **PLAIN)
    assert result.names == ["E0", "E1"]
    assert_allclose(
        result.get_data(), oracles.gc_matrix([x], 3, [3])[:2, :2], rtol=1e-7
    )


@pytest.mark.parametrize("conditional", [False, True])
def test_nodes_of_different_sizes(conditional):
    x, nodes = coupled(7), {"a": [0, 4], "b": [1], "c": [2, 3, 5]}
    found = grev.granger(
        x, sfreq=1, order=2, nodes=nodes, conditional=conditional, test="f"
    )
    z = oracles.windows([x], 2)
    for source, target in ["ab", "ba", "ac", "ca", "bc", "cb"]:
        rest = sorted(set(range(7)) - {*nodes[source], *nodes[target]}) * conditional
        expected = oracles.gc(z, nodes[source], nodes[target], rest)
        assert_allclose(
            found.get_data(source=source, target=target), expected, rtol=1e-6
        )


def test_multichannel_f_test_is_wilks_lambda():
    from statsmodels.multivariate.manova import MANOVA

    x = coupled(5, 300)
    z = oracles.windows([x], 2)
    past = np.c_[z[:, :, :-1].reshape(len(z), -1), np.ones(len(z))]
    table = MANOVA(z[:, 2:, -1], past).mv_test([("x", np.eye(4, 11))])["x"]["stat"]
    result = grev.granger(
        x, sfreq=1, order=2, nodes={"a": [0, 1], "b": [2, 3, 4]}, test="f"
    )
    assert_allclose(result.get_data("p_gc")[0, 1], table["Pr > F"].iloc[0], rtol=1e-5)


def test_components_are_principal_components():
    x = coupled(6) * np.arange(1, 7)[:, None]
    first = [
        np.linalg.svd(p - p.mean(1, keepdims=True), False)[2][0] for p in (x[:3], x[3:])
    ]
    nodes = {"a": [0, 1, 2], "b": [3, 4, 5]}
    result = grev.granger(x, sfreq=1, order=2, nodes=nodes, n_components=1)
    assert_allclose(
        result.get_data(), oracles.gc_matrix([np.array(first)], 2), rtol=1e-6
    )


def test_redundant_channels_in_a_node_change_nothing():
    x = coupled()
    more = np.vstack([x, x[0] - 2 * x[1], np.zeros(2000)])
    found, expected = (
        grev.granger(more, sfreq=1, order=2, nodes={"a": a, "b": [2, 3]}).get_data()
        for a in ([0, 1, 4, 5], [0, 1])
    )
    assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("n_epochs", [1, 8])
def test_pegc_is_a_paired_t_test(given, n_epochs):
    epochs = np.array(np.split(coupled(n_times=4800), n_epochs, axis=1))
    check = grev.check_time_reversal(
        epochs, sfreq=100, order=2, test="pegc", conditional=given, **PLAIN
    )
    for measure, step in ("p_gc", 1), ("p_gc_reversed", -1):
        z = oracles.windows(epochs[..., ::step], 2)
        for i, j in np.argwhere(OFF):
            every = list(range(4)) if given else [i, j]
            reduced = oracles.residuals(z, j, [k for k in every if k != i])
            full = oracles.residuals(z, j, every)
            p = stats.ttest_rel(abs(reduced), abs(full), alternative="greater").pvalue
            assert_allclose(check.get_data(measure)[i, j], p, rtol=1e-5)


@pytest.mark.parametrize("criterion", ["aic", "bic", "hq"])
def test_orders_agree_with_statsmodels(criterion):
    coefs = np.zeros((4, 3, 3))
    coefs[0], coefs[3, 1, 0], coefs[1, 2, 2] = 0.4 * np.eye(3), 0.2, 0.12
    x = oracles.simulate(coefs, 1500) * 40
    key = criterion.replace("hq", "hqic")
    asked = {"sfreq": 100, "max_order": 12, "criterion": criterion, **PLAIN}
    own, curves = grev.select_order(x, per_pair=True, **asked).order, []
    for pair in [0, 1], [0, 2], [1, 2]:
        curves.append(VAR(x[pair].T).select_order(12).ics[key][1:])
        assert own[*pair] == own[*pair[::-1]] == np.argmin(curves[-1]) + 1
    common = grev.select_order(x, **asked)
    assert_allclose(common.curves[criterion], np.mean(curves, axis=0), rtol=1e-9)
    assert common.order == np.sum(curves, axis=0).argmin() + 1
    joint = grev.select_order(x, conditional=True, **asked)
    assert joint.order == VAR(x.T).select_order(12).selected_orders[key]

    gc = grev.granger(
        x, sfreq=100, order=criterion, max_order=12, per_pair=True, **PLAIN
    )
    for i, j in np.argwhere(own):
        assert_allclose(
            gc.get_data()[i, j], by_statsmodels(x, i, j, own[i, j])[0], rtol=1e-6
        )


def test_ceiling_follows_the_rate_and_the_data():
    x = rhythms(np.random.default_rng(0), 2, 8000)
    for data, sfreq, ceiling in (x, 100, 25), (x, 2000, 100), (x[:, :112], 100, 10):
        assert grev.select_order(data, sfreq=sfreq, decim=1).orders[-1] == ceiling
    with pytest.warns(RuntimeWarning, match="at its ceiling, max_order=1"):
        assert grev.select_order(x, sfreq=100, max_order=1).at_ceiling


def test_one_long_delay_is_not_drowned_by_many_channels():
    rng = np.random.default_rng(0)
    x = np.vstack(
        [delayed_link(1000)(rng).get_data(), rng.standard_normal((12, 30_000))]
    )
    check = grev.check_time_reversal(x, sfreq=1000)
    assert check.order >= 30
    assert check.confirmed[0, 1]


@pytest.mark.parametrize("keywords", [{}, {"conditional": True}, {"conditional": [5]}])
def test_indices_give_the_same_values(keywords):
    raw = as_raw(coupled(9))
    full = grev.check_time_reversal(raw, order=3, **keywords)
    some = grev.check_time_reversal(
        raw, order=3, indices=(["E4"], [0, 4, 7, 8]), **keywords
    )
    assert_array_equal(np.argwhere(some.computed), [[4, 0], [4, 7], [4, 8]])
    for name in full.measures:
        expected = np.where(some.computed, full.get_data(name), np.nan)
        assert_allclose(some.get_data(name), expected, rtol=1e-6)


def test_windows_are_crops():
    x = coupled(n_times=6000)
    for data in as_raw(x[:, :750]), np.array(np.split(x, 8, axis=1)):
        result = grev.granger(data, sfreq=250, order=2, window=1, step=0.8)
        assert_allclose(result.times, [0.498, 1.298, 2.098])
        crop = grev.granger(data, sfreq=250, order=2, tmin=0.8, tmax=1.796)
        for name in "gc", "p_gc":
            assert_allclose(
                result.get_data(name)[..., 1], crop.get_data(name), rtol=1e-6
            )


def test_a_window_in_a_bad_span_is_nan_and_said_so():
    raw = as_raw(coupled(n_times=3000)).set_annotations(
        mne.Annotations(3.9, 4.2, "BAD")
    )
    with pytest.warns(RuntimeWarning, match="1 window.* too little clean data"):
        result = grev.granger(raw, order=2, window=4, step=4)
    assert_array_equal(np.isnan(result.get_data()[0, 1]), [False, True, False])


def test_one_result_for_each_epoch():
    epochs = np.array(np.split(coupled(), 5, axis=1)) + coupled(n_times=400, seed=1)
    results = grev.granger(epochs, sfreq=100, order=2, pool=False, line_freq=None)
    for result, epoch in zip(results, epochs - epochs.mean(axis=0), strict=True):
        assert_allclose(result.get_data(), oracles.gc_matrix([epoch], 2), rtol=1e-6)


@pytest.mark.parametrize(
    ("links", "false"),
    [({(0, 1): 1, (0, 2): 2}, (1, 2)), ({(0, 1): 1, (1, 2): 1}, (0, 2))],
    ids=["common driver", "chain"],
)
def test_conditioning_removes_the_false_link(links, false):
    coefs = np.zeros((2, 3, 3))
    coefs[0] = 0.4 * np.eye(3)
    for (source, target), lag in links.items():
        coefs[lag - 1, target, source] = 0.7
    x = oracles.simulate(coefs, 8000)
    assert grev.check_time_reversal(x, sfreq=100).confirmed[false]
    confirmed = grev.check_time_reversal(x, sfreq=100, conditional=True).confirmed
    assert set(map(tuple, np.argwhere(confirmed))) == set(links)
