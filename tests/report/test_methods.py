import re

import numpy as np
import pytest
from results.handmade import (
    BANDS,
    FREQS,
    TIMES,
    amend,
    make_check,
    make_granger,
    make_spectral,
)

import mne_grev as grev
from mne_grev.report import methods_text
from mne_grev.stats.comparison import compare
from mne_grev.stats.stacks import average


def test_the_settings_used_are_stated():
    check = make_check(bands=BANDS, times=TIMES, order=7)
    check = amend(check, order="hq", max_order=31, test="f", conditional=["Cz"])
    check = amend(check, window=0.25, step=0.1, estimator="state_space")
    check = amend(check, n_blocks=20, order_at_ceiling=True, n_epochs=50)
    check = amend(check, versions={"mne-grev": "9.8", "mne": "7.6"})
    text = methods_text(check)
    for fact in (
        "mne-grev 9.8 and MNE-Python 7.6",
        "conditioned on Cz",
        "25.0 s of data from 50 epochs",
        "cut <x>.",
        "order 7 (70 ms), chosen by the Hannan-Quinn criterion from orders up to 31",
        "ceiling was reached",
        "theta (4-7 Hz)",
        "5 windows of 0.25 s, 0.1 s apart",
        "F-test",
        "20 blocks",
        f"over {12 * 3 * 5} tests",
    ):
        assert fact in text


def test_alignment_rate_and_bandwidth_are_stated_once():
    summary = "Delays of up to 3 ms were removed."
    check = amend(
        make_check(freqs=FREQS, order=8),
        alignment={"status": "corrected", "summary": summary},
        steps=[summary, "ECG was left out.", "Removed slow drift."],
        decim=2,
        bandwidth=18.0,
    )
    for text in (methods_text(check), repr(check)):
        assert text.count(summary) == 1
        assert "at 50 Hz" in text and "18 Hz" in text
    assert "ECG was left out; removed slow drift." in methods_text(check)


def test_band_averages_of_a_check_claim_reversal_but_no_verdict():
    banded = make_check(freqs=FREQS).average_bands({"alpha": (8, 13)})
    text = methods_text(banded)
    assert "time-reversed" in text and "not checked" not in text
    assert "confirmed" not in text
    with pytest.raises(ValueError, match="averages keep no tests"):
        banded.get_data("p_link")


def test_the_text_follows_later_edits():
    check = make_check().rethreshold(alpha=0.01, correction="holm", rule="sign")
    text = methods_text(check.pick(["Fz", "=1+1"]))
    assert "level was 0.01" in text and "Holm S (1979)" in text and "GC+mTRGC*" in text
    assert "over 12 tests" in text
    assert "Benjamini" not in text and "t-test" not in text


def test_unchecked_results_claim_no_check():
    for result in (make_granger(), make_spectral(freqs=FREQS)):
        text = methods_text(result)
        assert "not checked for volume conduction" in text and "Haufe" not in text
    assert "significance" not in text


def test_group_designs():
    a, b = ([make_check(seed + k) for seed in range(7)] for k in (0, 10))
    text = methods_text(compare(a, b, rng=0))
    assert (
        "mTRGC was compared between two conditions by a paired t-test (n = 7)" in text
    )
    assert "two-sided" in text and "largest t" in text
    assert "Welch" in methods_text(compare(a[0], b[0]))
    assert "averaged over 7 results" in methods_text(average(a))
    ages = {"age": np.arange(7.0)}
    text = methods_text(grev.regress(a, ages, "age", minus=b, rng=0))
    assert "the paired difference in mTRGC was regressed on age" in text
    assert "(n = 7)" in text


@pytest.mark.parametrize("rule", ["mtrgc", "trgc", "sign"])
@pytest.mark.parametrize("correction", ["fdr", "holm", "bonferroni", None])
def test_citations_and_references_match(rule, correction):
    settings = {"conditional": True, "estimator": "state_space", "test": "robust"}
    check = make_check(freqs=FREQS, settings=settings)
    check.measures["pdc"] = check.measures["gc"]
    text = methods_text(check.rethreshold(rule=rule, correction=correction))
    paragraph, references = text.split("\n\nReferences\n")
    cited = re.findall(r"(\w+)(?: et al\.| and \w+)?, (\d{4})", paragraph)
    listed = re.findall(r"^(\w+) .*?\((\d{4})\)", references, re.MULTILINE)
    assert set(cited) == set(listed) and len(listed) >= 8


def test_a_real_analysis_records_what_the_text_needs():
    data = np.random.default_rng(0).normal(size=(20, 3, 100))
    data += data[0]
    check = grev.check_time_reversal(data, sfreq=100.0, order="aic", max_order=9)
    text = methods_text(check)
    assert f"mne-grev {grev.__version__} " in text
    assert "20.0 s of data from 20 epochs" in text
    assert "Akaike's information criterion from orders up to 9" in text
    assert f"from {check.provenance['n_blocks']} blocks" in text
    assert "removed the evoked response" in text


def test_population_values_claim_no_fit():
    simulation = grev.simulation
    text = methods_text(
        simulation.population_time_reversal(simulation.tutorial_model())
    )
    assert "population values" in text
    assert "least squares" not in text
    assert "t-test" not in text
