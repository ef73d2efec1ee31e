import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import AXES, amend, make_check, make_granger
from scipy import stats
from scipy.signal import lfilter

import mne_grev as grev
from mne_grev.results.verdicts import smallest_confirmable


def passes_fdr(p, alpha=0.05):
    tested = ~np.isnan(p)
    passed = np.zeros(p.shape, bool)
    passed[tested] = stats.false_discovery_control(p[tested]) <= alpha
    return passed


@pytest.mark.parametrize("axes", AXES)
@pytest.mark.parametrize("rule", ["mtrgc", "trgc"])
def test_verdicts_are_corrected_over_all_axes(axes, rule):
    check = make_check(**axes).rethreshold(rule=rule)
    p_gc = check.get_data("p_gc")
    p_link = np.maximum(p_gc, check.get_data(f"p_{rule}"))
    assert_array_equal(check.get_data("p_link"), p_link)
    assert_array_equal(check.significant, passes_fdr(p_gc))
    assert_array_equal(check.confirmed, passes_fdr(p_link))
    verdicts = [check.confirmed, check.spurious, check.undecided]
    assert_array_equal(np.sum(verdicts, axis=0), check.significant)


@pytest.mark.parametrize("axes", AXES)
def test_sign_rule(axes):
    check = make_check(**axes).rethreshold(rule="sign")
    p_gc, positive = check.get_data("p_gc"), check.get_data("mtrgc") > 0
    assert_array_equal(check.confirmed, passes_fdr(p_gc) & positive)
    expected = np.where(positive | np.isnan(p_gc), p_gc, 1)
    assert_array_equal(check.get_data("p_link"), expected)


def test_each_verdict_has_its_evidence():
    check = make_check(names=list("abcdef"))
    row = {
        "p_gc": [1e-9, 1e-9, 1e-9, 1e-9, 0.9],
        "p_mtrgc": [1e-9, 0.4, 1 - 1e-9, 0.4, 1e-9],
        "p_trgc": [1e-9, 0.4, 1 - 1e-9, 0.4, 1e-9],
        "gc": 0.1,
        "se_gc": 0,
        "mtrgc": 0.01,
        "se_mtrgc": [
            0.01,
            0.032,
            0.01,
            0.033,
            0.01,
        ],  # the limit is 0.04 sqrt(2) / 1.729
    }
    for name, values in row.items():
        check.measures[name][0, 1:] = values
    assert check.verdict[0].tolist() == [
        "not computed",
        "confirmed",
        "spurious: no time asymmetry",
        "spurious: opposite direction dominates",
        "undecided",
        "not significant",
    ]
    table = check.to_data_frame()
    for name in ("confirmed", "spurious", "undecided"):
        assert_array_equal(table[name], table["verdict"].str.startswith(name))


OPPOSED = "spurious: opposite direction dominates"


def check_with_negative_mtrgc():
    """Reversal strengthens every link, some more than their opposite links."""
    check = make_check(**AXES[5])
    measures = check.measures
    measures["p_gc"] *= 1e-9
    measures["mtrgc"] = -0.1 - 5 * np.abs(measures["mtrgc"])
    measures["trgc"] = measures["mtrgc"] - measures["mtrgc"].swapaxes(0, 1)
    for name in ("mtrgc", "trgc"):
        measures[f"p_{name}"] = stats.t.sf(measures[name] / measures[f"se_{name}"], 19)
    return check


@pytest.mark.parametrize("rule", ["mtrgc", "trgc", "sign"])
@pytest.mark.parametrize("correction", ["fdr", "holm", "bonferroni", "none", "cluster"])
@pytest.mark.parametrize("alpha", [0.05, 0.9])
def test_the_opposite_direction_never_dominates_both_ways(rule, correction, alpha):
    check = amend(
        check_with_negative_mtrgc(), rule=rule, correction=correction, alpha=alpha
    )
    for name, p in {"p_gc": 0.001, "p_link": 1, "p_opposed": 0.001}.items():
        check.measures[f"{name}_cluster"] = p + 0 * check.get_data()
    opposed = check.verdict == OPPOSED
    assert opposed.any() and not (opposed & opposed.swapaxes(0, 1)).any()
    assert (check.get_data("trgc")[opposed] < 0).all()
    part = check.pick([2, 0])
    assert_array_equal(part.verdict, check.verdict[np.ix_([2, 0], [2, 0])])


def test_a_negative_mtrgc_stays_spurious_where_it_is_not_dominated():
    check = check_with_negative_mtrgc()
    assert_array_equal(check.spurious, check.computed)
    assert_array_equal(check.verdict == OPPOSED, check.get_data("trgc") < 0)


def test_the_echo_of_a_one_way_link_is_dominated():
    check = lagged_noise(0, 0.3)
    check.measures["p_gc"][1, 0] = 0  # as if mixing had made it significant
    assert check.confirmed[0, 1] and check.verdict[1, 0] == OPPOSED


def rhythms(rng, n_channels, n_times):
    poles = [[1, -1.7 * np.cos(w), 0.85**2] for w in rng.uniform(0.15, 0.7, n_channels)]
    x = np.array([lfilter([1], a, rng.standard_normal(n_times)) for a in poles])
    return x / x.std(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(3))
def test_two_minutes_of_pure_mixing_are_mostly_spurious(seed):
    rng = np.random.default_rng(seed)
    x = (np.eye(8) + 0.4 * rng.standard_normal((8, 8))) @ rhythms(rng, 8, 30000)
    check = grev.check_time_reversal(x + 0.1 * rng.normal(size=x.shape), sfreq=250)
    assert check.spurious.sum() >= check.computed.sum() / 2


def lagged_noise(seed, gc):
    x = np.random.default_rng(seed).standard_normal((4, 2000))
    x[1, 2:] += np.sqrt(np.expm1(gc)) * x[0, :-2]
    return grev.check_time_reversal(x, sfreq=100, order=3)


def test_a_link_of_the_smallest_confirmable_size_is_a_close_call():
    empty = lagged_noise(0, 0)
    smallest = smallest_confirmable(empty)
    assert f"{smallest:.2g}" in empty.summary()["Sensitivity"]
    weak, close, strong = (
        [lagged_noise(seed, size * smallest) for seed in range(20)]
        for size in (0.25, 1, 3)
    )
    found = [np.mean([c.confirmed[0, 1] for c in x]) for x in (weak, close, strong)]
    assert found[0] <= 0.1 and 0.2 <= found[1] <= 0.8 and found[2] >= 0.9
    assert sum(check.spurious[0, 1] for check in weak + close) <= 2
    assert "Sensitivity" not in strong[0].summary()


@pytest.mark.parametrize("rule", ["mtrgc", "trgc", "sign"])
@pytest.mark.parametrize("correction", ["fdr", "holm", None])
def test_a_withheld_link_is_never_confirmed(rule, correction):
    check = make_check(**AXES[2])
    withheld = check.measures["withheld"] = 0 * check.get_data()
    withheld[0, 1:] = 1
    options = {"rule": rule, "correction": correction, "alpha": 0.5}
    whole, part = (x.rethreshold(**options) for x in (check, check.pick([0, 2])))
    assert whole.confirmed.any() and not whole.confirmed[0].any()
    assert_array_equal(whole.undecided[0], whole.significant[0])
    assert "equipment" in whole.verdict[0][whole.significant[0]][0]
    assert (whole.get_data("p_link")[0, 1:] == 1).all()
    assert_array_equal(part.verdict, whole.verdict[np.ix_([0, 2], [0, 2])])


def test_cluster_p_values_decide_for_their_own_rule_only():
    check = amend(make_check(**AXES[5]), correction="cluster")
    ridge = np.ones(check.shape)
    ridge[0, 1, 3:9, 1:4] = 0.02
    for name, p in {"p_gc": ridge / 2, "p_link": ridge, "p_opposed": ridge**0}.items():
        check.measures[f"{name}_cluster"] = p + 0 * check.get_data()
    assert_array_equal(check.confirmed, ridge < 1)
    assert_array_equal(check.crop(fmin=6).confirmed, check.confirmed[:, :, 4:])
    assert not check.rethreshold(alpha=0.015).confirmed.any()
    by_fdr = check.rethreshold(correction="fdr")
    assert_array_equal(by_fdr.confirmed, make_check(**AXES[5]).confirmed)
    assert_array_equal(by_fdr.rethreshold(correction="cluster").confirmed, ridge < 1)
    for change in ({"rule": "trgc"}, {"narrow": True}):
        with pytest.raises(ValueError, match="permutation correction"):
            check.rethreshold(**change)
    with pytest.raises(ValueError, match="Unknown correction 'cluster'"):
        by_fdr.rethreshold(rule="trgc").rethreshold(correction="cluster")


@pytest.mark.parametrize("make", [make_check, make_granger])
def test_rethreshold_gives_a_new_result(make):
    result = make(**AXES[2])
    before, p = result.significant, result.get_data("p_gc")
    loose = result.rethreshold(alpha=0.2, correction=None)
    assert_array_equal(loose.significant, p <= 0.2)
    assert_array_equal(loose.rethreshold(alpha=0.01).significant, p <= 0.01)
    strict = result.rethreshold(correction="bonferroni")
    assert_array_equal(strict.significant, p <= 0.05 / (12 * 19))
    assert_array_equal(before, passes_fdr(p))
    assert_array_equal(result.significant, before)


@pytest.mark.parametrize("bad", [{"alpha": 5}, {"correction": "x"}, {"rule": "x"}])
def test_rethreshold_refuses_bad_options(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_check().rethreshold(**bad)


def test_confidence_interval():
    check = make_check(**AXES[1])
    check.measures["dof"][0, 1] = 4
    expected = stats.t.interval(
        0.9, check.get_data("dof"), check.get_data("trgc"), check.get_data("se_trgc")
    )
    assert_allclose(check.confidence_interval("trgc", 0.9), expected)
    centre = np.mean(check.confidence_interval("gc"), axis=0)
    assert_allclose(centre, check.get_data("gc") - 0.002)
    with pytest.raises(ValueError, match="level"):
        check.confidence_interval(level=95)
    with pytest.raises(ValueError, match="'mtrgc'"):
        check.confidence_interval("p_gc")
