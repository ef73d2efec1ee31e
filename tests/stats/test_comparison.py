import itertools
from dataclasses import replace

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import (
    BANDS,
    FREQS,
    NAMES,
    TIMES,
    make_check,
    make_granger,
    make_spectral,
    no_diagonal,
)
from scipy import stats

from mne_grev.results import GrangerResult
from mne_grev.stats.comparison import compare

LINKS = ~np.eye(4, dtype=bool)


def checks(n, start=0, **fields):
    return [make_check(start + seed, **fields) for seed in range(n)]


def values(results, measure="mtrgc"):
    return np.array([result.get_data(measure)[LINKS] for result in results])


def unlinked(rng, n_samples, order=3, n_nodes=12):
    """GC as it is distributed where there is no link."""
    shape = (n_nodes, n_nodes)
    measures = {"gc": rng.chisquare(order, shape), "gc_bias": np.full(shape, order)}
    return GrangerResult(
        measures={name: no_diagonal(x / n_samples) for name, x in measures.items()},
        names=[f"n{node}" for node in range(n_nodes)],
        sfreq=100.0,
        order=order,
    )


def test_t_tests_agree_with_scipy():
    a, b = checks(8), checks(8, 100)
    x, y = values(a), values(b)
    cases = [
        (compare(a), stats.ttest_1samp(x, 0, alternative="greater")),
        (compare(a, b), stats.ttest_rel(x, y)),
        (compare(a, b, tail=-1), stats.ttest_rel(x, y, alternative="less")),
        (compare(a, b[:5], paired=False), stats.ttest_ind(x, y[:5], equal_var=False)),
    ]
    for ours, theirs in cases:
        assert_allclose(ours.get_data("t")[LINKS], theirs.statistic)
        assert_allclose(ours.get_data("p")[LINKS], theirs.pvalue)
    paired, independent = (cases[k][0].get_data("effect_size")[LINKS] for k in (1, 3))
    assert_allclose(paired, (x - y).mean(0) / (x - y).std(0, ddof=1))
    pooled = np.sqrt((8 * x.var(0) + 5 * y[:5].var(0)) / 11)
    assert_allclose(independent, (x.mean(0) - y[:5].mean(0)) / pooled)


def test_max_t_agrees_with_mne():
    a, b = checks(8), checks(8, 100)
    expected = mne.stats.permutation_t_test(values(a) - values(b), 2**8)[1]
    ours = compare(a, b).get_data("p_corrected")[LINKS]
    assert_allclose(ours, expected)


def test_independent_max_t_agrees_with_full_enumeration():
    a, b = checks(5), checks(4, 100)
    for check in a:
        check.measures["mtrgc"][0, 1] -= 0.08
    pool = values(a + b)
    splits = [np.isin(range(9), c) for c in itertools.combinations(range(9), 5)]
    signs = np.array(list(itertools.product([1, -1], repeat=9)))
    shuffled = np.array([np.vstack([pool[s], pool[~s]]) for s in splits])
    expected = 0
    for x in (shuffled, signs[..., None] * (pool - pool.mean(axis=0))):
        t = np.abs(stats.ttest_ind(x[:, :5], x[:, 5:], axis=1, equal_var=False)[0])
        expected = np.maximum(expected, (t.max(axis=1)[:, None] >= t[0]).mean(axis=0))
    ours = compare(a, b, paired=False, n_permutations=4000, rng=0)
    assert_allclose(ours.get_data("p_corrected")[LINKS], expected, atol=0.03)  # 4 SD


@pytest.mark.parametrize("paired", [True, False])
def test_a_planted_cluster_is_found(paired):
    a, b = (checks(12, start, freqs=FREQS, times=TIMES) for start in (0, 100))
    for check in a:
        check.measures["mtrgc"][0, 1, -5:, 3:] += 0.1
    result = compare(a, b, paired=paired, n_permutations=200, rng=0)
    assert result.correction == "cluster"
    assert result.significant[0, 1, -5:, 3:].all()
    assert result.significant.any(axis=(2, 3)).sum() == 1


def test_bands_are_no_neighbours():
    assert compare(checks(8, bands=BANDS)).correction == "max_t"


@pytest.mark.parametrize("design", ["one-sample", "paired", "independent"])
def test_skewed_gc_from_unequal_data_makes_no_false_differences(design):
    rng, n_studies, errors = np.random.default_rng(0), 50, 0
    for _ in range(n_studies):
        a, b = ([unlinked(rng, n) for _ in range(12)] for n in (1000, 3000))
        given = {"one-sample": [a], "paired": [a, b], "independent": [a[:6], b]}[design]
        result = compare(*given, paired=design == "paired", n_permutations=40, rng=rng)
        errors += result.significant.any()
    assert errors <= stats.binom.ppf(0.99, n_studies, 0.05)


def test_nodes_are_matched_by_name():
    a, b = checks(8), checks(8, 100)
    whole = compare(a, b)
    shuffled = compare(a, [check.pick([2, 0, 3, 1]) for check in b])
    assert_array_equal(shuffled.get_data("p_corrected"), whole.get_data("p_corrected"))
    result = compare([a[0].pick([1, 2, 3]), *a[1:]], b)
    assert_array_equal(result.get_data("n_b")[1], [7, np.nan, 8, 8])
    assert_allclose(result.get_data("t")[0], compare(a[1:], b[1:]).get_data("t")[0])
    assert_allclose(result.get_data("t")[1:, 1:], whole.get_data("t")[1:, 1:])


@pytest.mark.parametrize("paired", [True, False])
def test_a_node_that_few_have_is_named_and_not_tested(paired):
    a = checks(3) + [check.pick(exclude="Fz") for check in checks(5, 3)]
    with pytest.warns(RuntimeWarning, match="'Fz'"):
        result = compare(a, checks(8, 100), paired=paired, n_permutations=50)
    assert np.isnan(result.get_data()[0]).all()
    assert len(result.to_data_frame()) == 6


@pytest.mark.parametrize("paired", [True, False])
def test_identical_conditions_do_not_differ(paired):
    result = compare(checks(8), checks(8), paired=paired)
    assert_array_equal(result.get_data("p_corrected")[LINKS], 1)


def test_two_checks_are_contrasted_by_their_standard_errors():
    a, b = checks(2)
    b.measures["se_gc"] *= 2
    b.measures["gc_bias"] *= 3
    result = compare(a, b, measure="gc")
    sides = [
        (values([x], "gc")[0] - bias, se * np.sqrt(20), 20)
        for x, bias, se in ((a, 0.002, 0.01), (b, 0.006, 0.02))
    ]
    expected = stats.ttest_ind_from_stats(*sides[0], *sides[1], equal_var=False)
    assert_allclose(result.get_data("p")[LINKS], expected.pvalue)
    assert result.correction == "holm"


def test_a_comparison_behaves_like_other_results():
    result = compare(checks(8, freqs=FREQS), checks(8, 100, freqs=FREQS), rng=1)
    loose = result.rethreshold(correction="none")
    assert_array_equal(loose.significant, result.get_data("p") <= 0.05)
    back = loose.rethreshold(correction="cluster", alpha=0.9).crop(fmax=5)
    assert_array_equal(back.significant, result.get_data("p_cluster")[..., :4] <= 0.9)
    assert {"freq", "effect_size", "significant"} < set(result.to_data_frame())
    assert result.get_label("effect") == "Difference in mTRGC"
    assert "paired, of 8 and 8" in repr(result)
    assert "p" not in result.average_bands({"alpha": (8, 13)}).measure_names
    with pytest.raises(ValueError, match="narrowed"):
        result.rethreshold(narrow=True)


def test_the_seed_fixes_the_permutations():
    a = checks(14)
    p = [
        compare(a, n_permutations=99, rng=s).get_data("p_corrected") for s in (1, 1, 2)
    ]
    assert_array_equal(p[0], p[1])
    assert not np.array_equal(p[0], p[2], equal_nan=True)


def test_only_a_systematic_difference_in_order_warns(recwarn):
    a = [make_check(seed, order=5 + seed % 3) for seed in range(9)]
    compare(a, a[::-1])
    assert not recwarn
    with pytest.warns(RuntimeWarning, match="order differs.*6 against 9"):
        compare(a, checks(9, order=9))


def test_too_few_subjects_warn():
    with pytest.warns(RuntimeWarning, match="Nothing can be significant.*0.25"):
        compare(checks(3), checks(3, 100))


def test_pdc_needs_equal_amounts_of_data():
    a, b = ([make_spectral(s + k, freqs=FREQS) for s in range(6)] for k in (0, 9))
    for result in a + b:
        result.measures["pdc"] = result.measures["gc"]
    assert_allclose(compare(a, b, measure="pdc").get_data(), compare(a, b).get_data())
    b[0].provenance = replace(b[0].provenance, n_samples=500)
    for other in (b, None):
        with pytest.raises(ValueError, match="biased upwards"):
            compare(a, other, measure="pdc")


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        (checks(6, sfreq=200.0), {}, r"b\[0\] differ in sampling rate"),
        (checks(6, freqs=FREQS), {}, "frequencies"),
        (checks(6, times=TIMES), {}, "times"),
        (checks(6, bands=BANDS), {}, "bands"),
        (checks(6, settings={"conditional": True}), {}, "conditional"),
        ([make_granger()] * 6, {}, "kind"),
        (checks(6, names=[name + "." for name in NAMES]), {}, "rename"),
        (checks(5), {}, "paired=False"),
        (make_check(), {}, "two results or more"),
        ([], {}, "no results"),
        (None, {"measure": "p_gc"}, "Valid values are 'gc'"),
        (None, {"correction": "tfce"}, "'max_t'"),
        (None, {"alpha": 5}, "alpha"),
    ],
)
def test_refusals(b, options, message):
    with pytest.raises(ValueError, match=message):
        compare(checks(6), b, **options)


def test_file_names_are_not_results():
    with pytest.raises(TypeError, match="read_granger"):
        compare(["a-grev.h5", "b-grev.h5"])


def test_nodes_outside_indices_are_not_missed(recwarn):
    a = checks(8)
    for check in a:
        for measure in check.measures.values():
            measure[1:] = measure[:, 2:] = np.nan
    assert compare(a).computed.sum() == 1
    assert not recwarn
