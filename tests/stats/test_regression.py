import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import FREQS, amend, make_check, make_spectral
from scipy import stats

import mne_grev as grev
from mne_grev.stats.comparison import compare
from mne_grev.stats.regression import regress

N = 16
CHECKS = [make_check(seed) for seed in range(N)]
OTHERS = [make_check(seed) for seed in range(50, 50 + N)]
AGE, SCORE = np.random.default_rng(0).normal(size=(2, N))
TABLE = pd.DataFrame(
    {"age": 40 + 10 * AGE, "score": AGE + SCORE, "sex": list("ffmf") * 4}
    | {"site": list("abc") * 5 + ["a"]}
)


def with_effect(effect, links=((0, 1),), **fields):
    checks = [make_check(seed, **fields) for seed in range(len(effect))]
    for check, size in zip(checks, effect, strict=True):
        for link in links:
            check.measures["mtrgc"][link] += size
    return checks


def test_the_fit_agrees_with_statsmodels():
    formula = "age + score + site"
    result = regress(CHECKS, TABLE, formula, term="age", rng=0)
    table = TABLE.assign(y=[check.get_data("mtrgc")[2, 1] for check in CHECKS])
    fit = smf.ols(f"y ~ {formula}", table).fit()
    ours = [result.get_data(name)[2, 1] for name in ("effect", "se", "p", "dof")]
    assert_allclose(ours, [fit.params.age, fit.bse.age, fit.pvalues.age, fit.df_resid])
    interval = np.array(result.confidence_interval())[:, 2, 1]
    assert_allclose(interval, fit.conf_int().loc["age"])
    rest = [smf.ols(f"{x} ~ score + site", table).fit().resid for x in ("y", "age")]
    assert_allclose(result.get_data("partial_r")[2, 1], stats.pearsonr(*rest)[0])


def test_the_designs_of_compare_are_formulas():
    groups = {"group": ["b"] * 10 + ["a"] * 6}
    cases = [
        (regress(CHECKS, TABLE, "1", tail=1, rng=1), compare(CHECKS, rng=1)),
        (
            regress(CHECKS, TABLE, "1", minus=OTHERS, rng=1),
            compare(CHECKS, OTHERS, rng=1),
        ),
        (
            regress(CHECKS, groups, "group", rng=1),
            compare(CHECKS[:10], CHECKS[10:], paired=False, rng=1),
        ),
    ]
    for ours, theirs in cases:
        for name in "effect", "t", "p", "p_corrected":
            assert_allclose(ours.get_data(name), theirs.get_data(name))


def test_an_effect_is_found_and_a_correlated_nuisance_is_not_mistaken_for_it():
    checks = with_effect(0.08 * TABLE.score)
    found = {
        (formula, term): regress(checks, TABLE, formula, term=term, rng=0).significant
        for formula, term in [
            ("age", "age"),
            ("age + score", "age"),
            ("age + score", "score"),
        ]
    }
    assert found["age", "age"][0, 1]  # so the data do hold the trap
    assert not found["age + score", "age"].any()
    assert np.argwhere(found["age + score", "score"]).tolist() == [[0, 1]]


def test_the_network_statistic_finds_weak_links_that_hang_together():
    names, star = [f"n{i}" for i in range(16)], [(0, i) for i in range(1, 16)]
    checks = with_effect(np.full(12, 0.022), star, names=names)
    network, single = (compare(checks, correction=c, rng=0) for c in ("nbs", "max_t"))
    assert network.significant[0].sum() >= max(8, 2 * single.significant[0].sum())
    assert "network-based" in " ".join(network.describe_test())


def test_rows_without_a_value_are_left_out():
    table = TABLE.set_axis(list("ABCDEFGHIJKLMNOP"))
    table.loc["C", "age"] = table.loc["D", "score"] = np.nan
    with pytest.warns(RuntimeWarning, match="rows 'C', which"):
        result = regress(CHECKS, table, "center(age)", rng=0)
    expected = regress(CHECKS[:2] + CHECKS[3:], TABLE.drop(2), "age", rng=0)
    assert_allclose(result.get_data("p_corrected"), expected.get_data("p_corrected"))
    assert result.get_data("n")[0, 1] == N - 1


def test_a_missing_node_is_fitted_on_the_others():
    result = regress(
        [CHECKS[0].pick([1, 2, 3]), *CHECKS[1:]], TABLE, "age+sex", term="sex"
    )
    expected = regress(CHECKS[1:], TABLE[1:], "age + sex", term="sex[T.m]")
    assert_allclose(result.get_data("t")[0], expected.get_data("t")[0])
    assert_array_equal(result.get_data("n")[1], [N - 1, np.nan, N, N])


def test_the_threading_backend_changes_nothing():
    checks = [make_check(seed, freqs=FREQS) for seed in range(N)]

    def run():
        return compare(checks, n_permutations=200, rng=0).get_data("p_corrected")

    with joblib.parallel_config("threading", n_jobs=4):
        answers = [run(), *joblib.Parallel()(joblib.delayed(run)() for _ in range(4))]
    for answer in answers:
        assert_array_equal(answer, run())


def test_a_regression_is_saved_and_described(tmp_path):
    result = regress(CHECKS, TABLE, "age + sex", term="sex", rng=0)
    result.save(tmp_path / "a-grev.h5")
    read = grev.read_granger(tmp_path / "a-grev.h5")
    assert read.get_label("effect") == "Effect of sex[T.m] on mTRGC"
    assert "age + sex" in read.describe_test()[0]


def test_rows_of_other_subjects_are_refused():
    checks = [amend(c, subject=f"{n + 1:02}") for n, c in enumerate(CHECKS)]
    table = TABLE.assign(participant_id=[f"sub-{n + 1:02}" for n in range(N)])
    regress(checks, table, "age", n_permutations=20)
    for wrong in table[::-1], table[::-1].set_index("participant_id"):
        with pytest.raises(ValueError, match=r"subject '01'.*'sub-16'"):
            regress(checks, wrong, "age")


def test_a_measure_of_unknown_bias_must_not_go_with_the_amount_of_data():
    spectrum = make_spectral(freqs=FREQS)
    spectrum.measures["pdc"] = spectrum.measures["gc"]
    results = [amend(spectrum, n_samples=int(100 * age)) for age in TABLE.age]
    with pytest.raises(ValueError, match="biased upwards"):
        regress(results, TABLE, "age", measure="pdc")


def test_too_many_tests_are_refused(monkeypatch):
    monkeypatch.setenv("MNE_GREV_MAX_MEMORY_GB", "1e-5")
    with pytest.raises(ValueError, match="average_bands"):
        regress(CHECKS, TABLE, "age")


@pytest.mark.parametrize(
    ("table", "formula", "term", "message"),
    [
        (TABLE[1:], "age", None, "15 rows for 16"),
        (TABLE, "agee", None, "has the columns 'age'"),
        (TABLE, "age +", None, "cannot be applied"),
        (TABLE, "gc ~ age", None, "only the terms"),
        (TABLE, "age + sex", None, "term="),
        (TABLE, "age", "sex", "no term 'sex'"),
        (TABLE, "site", None, r"site\[T.b\]"),
        (TABLE.assign(months=12 * TABLE.age), "age + months", "age", "must vary"),
        (TABLE.assign(age=3.0), "age", None, "must vary"),
        (TABLE.assign(sex="f"), "sex", None, "one level"),
        (TABLE.assign(age=[np.inf, *TABLE.age[1:]]), "age", None, "infinite"),
        (TABLE.assign(age=np.nan), "age", None, "No row"),
    ],
)
def test_refusals(table, formula, term, message):
    with pytest.raises(ValueError, match=message):
        regress(CHECKS, table, formula, term=term)


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes().astype(object),
        lambda table: table.assign(site=pd.Categorical(table.site, list("zabc"))),
        lambda table: table.assign(age=pd.to_timedelta(table.age, unit="s")),
        lambda table: table.assign(age=pd.to_datetime(table.age, unit="s")),
        lambda table: table.set_axis([7] * N),
    ],
)
def test_any_of_pandas_types_gives_the_fit_of_statsmodels(convert):
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index == 2), smokes=AGE * SCORE > 0)
    table["site"] = table.site.mask(table.index == 5)
    formula = "center(age) + site + smokes"
    with pytest.warns(RuntimeWarning, match="Left out the rows"):
        result = regress(CHECKS, convert(table), formula, term="center(age)", rng=0)
    table["y"] = [check.get_data("mtrgc")[2, 1] for check in CHECKS]
    fit = smf.ols("y ~ age + site + smokes", table).fit()
    ours = [result.get_data(name)[2, 1] for name in ("effect", "p")]
    assert_allclose(ours, [fit.params.age, fit.pvalues.age], rtol=1e-5)
