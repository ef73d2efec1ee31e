"""The table that sets other analyses beside a check."""

import mne
import numpy as np
import pytest
import scenarios
from numpy.testing import assert_allclose
from viz.drawn import HOSTILE

import mne_grev as grev
from mne_grev.model.options import Options, Thresholds
from mne_grev.model.request import prepare
from mne_grev.report.opinions import side_by_side
from mne_grev.stats.check import check_design, run_check
from mne_grev.stats.opinions import second_opinions

BANDS = {"beta": (13, 30), "gamma": (30, 60)}
KEYWORDS = {"sfreq": 250, "names": HOSTILE[:3]}


@pytest.fixture(scope="module")
def x():
    return scenarios.network(np.random.default_rng(0), 3, 15_000, [(0, 1)])


@pytest.fixture(scope="module")
def check(x):
    return grev.check_time_reversal(x, **KEYWORDS)


def test_the_report_sets_three_analyses_side_by_side(x, check):
    opinions = [
        grev.check_time_reversal(x, method="multitaper", **KEYWORDS),
        grev.phase_slope_index(x, BANDS, **KEYWORDS),
    ]
    report = mne.Report()
    check.add_to_report(report, opinions=opinions)
    html = "".join(report.html)
    for text in "VAR mTRGC", "Multitaper mTRGC", "Phase slope index", "Nolte G, Ziehe":
        assert text in html
    assert "all find the link on 1" in html
    assert not any(name in html for name in HOSTILE[:3] if "<" in name)


def test_each_kind_of_disagreement_is_told_apart(x, check):
    noise = np.random.default_rng(1).standard_normal(x.shape)
    found = {
        "conflict": grev.phase_slope_index(x[:, ::-1], BANDS, **KEYWORDS),
        "some": grev.phase_slope_index(noise, BANDS, **KEYWORDS),
        "all": grev.phase_slope_index(x, BANDS, **KEYWORDS).pick([1, 0]),
    }
    for word, opinion in found.items():
        columns = side_by_side(check, [opinion], [(0, 1), (0, 2)])[1]
        assert columns["Agreement"] == [word, "none"]
    assert columns["Phase slope finds"] == ["this direction", "not computed"]


def test_bands_and_frequencies_are_matched_where_they_overlap(x):
    index = grev.phase_slope_index(x, BANDS, **KEYWORDS)
    beta, gamma = index.get_data()[0, 1]
    in_bands = grev.check_time_reversal(x, bands=BANDS, **KEYWORDS)
    columns = side_by_side(in_bands, [index], [(0, 1, 0), (0, 1, 1)])[1]
    assert columns["Phase slope index"] == [beta, gamma]
    at_freqs = grev.check_time_reversal(x, freqs=[5, 40], **KEYWORDS)
    columns = side_by_side(at_freqs, [index], [(0, 1, 0), (0, 1, 1)])[1]
    assert columns["Phase slope index"] == ["", gamma]


def test_unfit_opinions_are_refused(x, check):
    with pytest.raises(TypeError, match="opinions must hold"):
        check.add_to_report(mne.Report(), opinions=[grev.granger(x, **KEYWORDS)])
    other = grev.phase_slope_index(x, BANDS, sfreq=250)
    with pytest.raises(ValueError, match="shares no link"):
        check.add_to_report(mne.Report(), opinions=[other])


@pytest.mark.parametrize(
    "keywords", [{}, {"bands": BANDS, "conditional": True}, {"order": 4, "window": 30}]
)
def test_second_opinions_cover_the_listed_links(x, keywords):
    prepared = prepare(x, Options(**KEYWORDS, **keywords))
    check = run_check(prepared, check_design(prepared, Thresholds()), Thresholds())
    tapered, index = second_opinions(prepared, check)
    shared = {name: value for name, value in keywords.items() if name != "order"}
    whole = grev.check_time_reversal(x, method="multitaper", **KEYWORDS, **shared)
    assert_allclose(tapered.get_data("mtrgc")[0, 1], whole.get_data("mtrgc")[0, 1])
    assert not (tapered.computed[2].any() or index.computed[2].any())
    report = mne.Report()
    check.add_to_report(report, opinions=[tapered, index])
    assert "all find the link on 1" in "".join(report.html)
