"""One linear model over subjects, which serves every design."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..core.linear_model import Regressors
from ..core.resampling import Family, workspace
from ..core.workers import start_workers, thread_count
from ..results import Result
from ..utils.limits import check_memory
from ..utils.progress import progress
from .alignment import all_names, axes_of, check_coverage, common_scale, stack
from .bias import check_unknown_bias, least_variance, unbiased, warn_on_models
from .inference import Inference

# Beside the subjects' values, a test holds this many arrays of one value a test:
# the result's measures, the same before they are put in place, and the neighbours.
_ARRAYS_A_TEST = 32


class SubjectTest(NamedTuple):
    """The outcome of :func:`fit_subjects`.

    Attributes
    ----------
    names : list of str
        The nodes.
    tested : ndarray of bool, shape (n_nodes, n_nodes, ...)
        Where there is a test.
    measures : dict of ndarray, shape (n_tests,)
        The effect, its t-test and any p-value from permutations.
    values : ndarray, shape (n_results, n_tests)
        Each result's value less its bias, NaN where it was not used.
    residual_variance : ndarray, shape (n_tests,)
        The variance that the model leaves.
    """

    names: list[str]
    tested: np.ndarray
    measures: dict[str, np.ndarray]
    values: np.ndarray
    residual_variance: np.ndarray


def fit_subjects(
    results: list[Result],
    minus: list[Result],
    regressors: Regressors,
    measure: str,
    inference: Inference,
) -> SubjectTest:
    """Test one coefficient on each link that enough of the subjects have.

    Each row of the model is a result, less its partner in ``minus`` if there are any.
    """
    check_unknown_bias(results, minus, regressors, measure)
    everyone, n_rows = results + minus, len(results)
    names = all_names(everyone)
    shape = len(names), len(names), *results[0].shape[2:]

    with start_workers(None, progress):
        _check_size(len(everyone), math.prod(shape), thread_count())
        values, least = (
            stacked.reshape(len(everyone), -1)
            for stacked in gather(everyone, measure, names)
        )
        rows = values[:n_rows] - values[n_rows:] if minus else values
        least = least[:n_rows] + least[n_rows:] if minus else least
        rows[:, ~_enough(~np.isnan(rows), regressors)] = np.nan
        family = Family.fit(rows, regressors, least)
        tested = family.testable.reshape(shape)
        check_coverage(tested, names, everyone)
        advice = "Add subjects, or contrast the conditions of one subject at a time."
        inference.warn_if_powerless(regressors, "subjects", advice)
        measures = inference.describe(family.estimate)
        axes = axes_of(results[0])
        measures |= inference.correct(family, measures["t"], tested, axes)
    warn_on_models(results, minus, regressors)
    if minus:
        values[np.tile(np.isnan(rows), (2, 1))] = np.nan
    used = values[:, family.testable]
    return SubjectTest(names, tested, measures, used, family.residual_variance)


def gather(
    results: list[Result], measure: str, names: list[str], own_errors: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Stack the unbiased values on one scale, and the least variance that each has.

    With ``own_errors``, that is no less than a check's own standard error says.
    """
    values = stack(results, (unbiased(r, measure) for r in results), names)
    least = stack(results, (least_variance(r, measure) for r in results), names)
    if own_errors:
        errors = stack(results, (r.measures[f"se_{measure}"] for r in results), names)
        least = np.maximum(least, errors**2)
    for row, factor in enumerate(common_scale(results)):
        values[row] *= factor
        least[row] *= factor**2
    return values, least


def _enough(present: np.ndarray, regressors: Regressors) -> np.ndarray:
    """Find the tests that two or more of each group have, and at least half."""
    groups = regressors.groups()
    counts = np.array([present[group].sum(axis=0) for group in groups])
    return (counts >= np.maximum(2, groups.sum(axis=1, keepdims=True) / 2)).all(axis=0)


def _check_size(n_results: int, n_tests: int, n_threads: int) -> None:
    # The values and their least variances, those of any differences, and the residuals.
    held = (5 * n_results + _ARRAYS_A_TEST) * n_tests
    check_memory(
        held + n_threads * workspace(n_tests),
        f"{n_tests:,} tests over {n_results} results",
        "Use pick(), crop() or average_bands() on the results first",
    )
