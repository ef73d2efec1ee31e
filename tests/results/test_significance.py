import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.stats.multitest import multipletests

from mne_grev.results.significance import adjust_p

METHODS = {"fdr": "fdr_bh", "holm": "holm", "bonferroni": "bonferroni"}


@pytest.mark.parametrize("correction", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_statsmodels_on_the_computed_tests(correction, seed):
    rng = np.random.default_rng(seed)
    p = np.round(rng.uniform(size=(6, 6, 3)) ** 5, 3)  # with ties and zeros
    p[rng.uniform(size=p.shape) < 0.3] = np.nan
    before, tested = p.copy(), ~np.isnan(p)
    adjusted = adjust_p(p, correction)
    expected = multipletests(p[tested], method=METHODS[correction])[1]
    assert_allclose(adjusted[tested], expected)
    assert np.isnan(adjusted[~tested]).all()
    assert_array_equal(p, before)


@pytest.mark.parametrize("correction", [*METHODS, "none", None])
def test_one_test_or_none_needs_no_correction(correction):
    for p in ([np.nan, 0.03], [np.nan]):
        assert_array_equal(adjust_p(np.array(p), correction), p)
