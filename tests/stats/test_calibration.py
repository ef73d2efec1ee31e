"""A quick part of benchmarks/group_calibration.py, through the real analyses."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "group_calibration.py"


@pytest.fixture(scope="module")
def run_study():
    return runpy.run_path(str(SCRIPT))["run_study"]


def test_three_times_the_data_makes_no_false_differences(run_study):
    studies = [
        run_study(analysis, network, 3, "bic", [seed, len(analysis), len(network)])
        for analysis in ("temporal GC", "spectral GC")
        for network in ("independent", "mixed", "coupled")
        for seed in range(2)
    ]
    allowed = stats.binom.ppf(0.99, len(studies), 0.05)
    errors = {
        design: sum(study[design].any() for study in studies)
        for design in ("paired", "independent", "regression", "paired, raw GC")
    }
    assert errors["paired"] <= allowed
    assert errors["independent"] <= allowed
    assert errors["regression"] <= allowed
    assert errors["paired, raw GC"] > allowed  # so the studies do hold the trap


@pytest.mark.parametrize("analysis", ["temporal GC", "spectral GC", "mTRGC"])
def test_a_planted_difference_is_found_in_twelve_subjects(run_study, analysis):
    study = run_study(analysis, "coupled", 3, "bic", 0, planted=0.1)
    assert np.any(study["paired"][0, 0, 1])
