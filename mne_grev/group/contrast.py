"""Tests over subjects, and contrasts between two checks."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ..results import GroupResult, Result, ReversalCheck
from ..results.comparison import PERMUTATIONS
from ..results.correction import CORRECTIONS
from ..schema.measures import traits_of
from ..utils.messages import warn
from ..utils.validation import check_alpha, check_integer, check_option
from .alignment import (
    all_names,
    as_results,
    build_result,
    check_comparable,
    check_coverage,
    nan_mean,
    stack,
)
from .bias import check_unknown_bias, least_variance, unbiased, warn_on_orders
from .permutation import lowest_p, neighbours, permutation_p
from .student import Estimate, estimate_mean, standardize


def compare(
    a: Result | Iterable[Result],
    b: Result | Iterable[Result] | None = None,
    *,
    measure: str | None = None,
    paired: bool = True,
    correction: str | None = "auto",
    alpha: float = 0.05,
    tail: int | None = None,
    n_permutations: int = 1024,
    rng: Any = None,
) -> GroupResult:
    """Test links over subjects, or between two conditions.

    The bias of GC is subtracted first, so conditions may differ in their amounts of
    data. Nodes are matched by name. A link is tested on the subjects who have it, if
    they are at least half of each group.

    Parameters
    ----------
    a, b : list of Result | ReversalCheck
        A result for each subject. Without ``b``, ``a`` is tested against zero. Two
        single checks, of separate data, are contrasted by their standard errors.
    measure : str | None
        The estimate to test. None is "mtrgc" for checks, and otherwise "gc".
    paired : bool
        Whether ``a[i]`` and ``b[i]`` are the same subject, or the groups independent.
    correction : str | None
        "auto" holds the family-wise error at ``alpha``: it is "cluster" if there are
        frequencies or windows, "max_t" otherwise, and "holm" for two single checks.
        "holm", "bonferroni", "fdr" and "none" (or None) correct the t-tests' p-values.
    alpha : float
        The significance level.
    tail : 0 | 1 | -1 | None
        Whether to look for any effect, a positive one or a negative one. None is 0
        between conditions, and 1 without ``b``.
    n_permutations : int
        The number of permutations for "max_t" and "cluster".
    rng : None | int | numpy.random.Generator
        The seed of the permutations.

    Returns
    -------
    GroupResult
        With ``.significant``, and the effect (``a`` minus ``b``) and its size.
    """
    named = {"a": as_results(a, "a")} | ({} if b is None else {"b": as_results(b, "b")})
    check_comparable(named)
    groups = list(named.values())
    design = _design(groups, paired)
    check_option("tail", tail, [0, 1, -1, None])
    settings = {
        "design": design,
        "measure": _measure(groups, measure, design),
        "correction": _correction(groups[0][0], correction, design),
        "alpha": check_alpha(alpha),
        "tail": int(b is None if tail is None else tail),
        "n_permutations": check_integer("n_permutations", n_permutations),
        "rng": int(rng) if isinstance(rng, Integral) else None,
    }
    names = all_names([result for group in groups for result in group])
    if design == "contrast":
        measures = _contrast_checks(groups, names, settings)
    else:
        measures = _test_subjects(groups, names, settings, np.random.default_rng(rng))
    if b is not None:
        warn_on_orders(groups[0], groups[1], paired)
    return build_result(groups, names, measures, settings)


def _design(groups: list[list[Result]], paired: bool) -> str:
    check_option("paired", paired, [True, False])
    sizes = [len(group) for group in groups]
    if sizes == [1, 1] and isinstance(groups[0][0], ReversalCheck):
        return "contrast"
    if min(sizes) < 2:
        raise ValueError(
            "A test over subjects needs two results or more in each list. To contrast "
            "two conditions of one subject, give two results of check_time_reversal(), "
            "which have standard errors."
        )
    if len(groups) == 1:
        return "one-sample"
    if paired and sizes[0] != sizes[1]:
        raise ValueError(
            f"A paired test needs a result in b for each in a, got {sizes[0]} in a and "
            f"{sizes[1]} in b. For different subjects, pass paired=False."
        )
    return "paired" if paired else "independent"


def _measure(groups: list[list[Result]], measure: str | None, design: str) -> str:
    first = groups[0][0]
    if measure is None:
        measure = "mtrgc" if isinstance(first, ReversalCheck) else first.default_measure
    valid = [
        name
        for name in first.measures
        if traits_of(name).estimate
        and name != "gc_bias"
        and (design != "contrast" or f"se_{name}" in first.measures)
    ]
    check_option("measure", measure, valid)
    check_unknown_bias(groups, measure)
    return measure


def _correction(first: Result, correction: str | None, design: str) -> str:
    permutations = [] if design == "contrast" else list(PERMUTATIONS)
    check_option("correction", correction, ["auto", *permutations, *CORRECTIONS, None])
    if correction not in ("auto", "cluster"):
        return correction or "none"
    if design == "contrast":
        return "holm"
    return "max_t" if first.freqs is None and first.times is None else "cluster"


def _contrast_checks(
    groups: list[list[Result]], names: list[str], settings: dict[str, Any]
) -> dict[str, np.ndarray]:
    """Contrast two checks by Welch's t on their own standard errors."""
    measure, terms = settings["measure"], []
    for (check,) in groups:
        variance = check.measures[f"se_{measure}"] ** 2
        variance = np.maximum(variance, least_variance(check, measure))
        parts = [unbiased(check, measure), variance, check.measures["dof"]]
        terms.append(Estimate(*stack([check] * 3, parts, names)))
    estimate = Estimate.contrast(terms)
    tested = ~np.isnan(estimate.t)
    check_coverage(tested, names, groups)
    measures = _describe(estimate, settings["tail"])
    measures |= {"mean_a": terms[0].value, "mean_b": terms[1].value}
    return {name: np.where(tested, x, np.nan) for name, x in measures.items()}


def _test_subjects(
    groups: list[list[Result]],
    names: list[str],
    settings: dict[str, Any],
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Make a t-test over subjects on each link that enough of them have."""
    paired = settings["design"] == "paired"
    tested, values, least = _gather(groups, names, settings["measure"], paired)
    samples = [values[0] - values[1]] if paired else values
    terms = [estimate_mean(sample) for sample in samples]
    estimate = Estimate.contrast(terms).floored(least)
    measures = _describe(estimate, settings["tail"])
    measures["effect_size"] = _cohens_d(estimate.value, terms)
    for label, group in zip("ab", values, strict=False):
        measures[f"mean_{label}"] = nan_mean(group)
        measures[f"n_{label}"] = (~np.isnan(group)).sum(axis=0)
    correction = settings["correction"]
    if correction in PERMUTATIONS:
        _warn_if_powerless([len(sample) for sample in samples], settings)
        clustered = correction == "cluster"
        measures[f"p_{correction}"] = permutation_p(
            samples,
            least,
            adjacency=neighbours(groups[0][0], tested) if clustered else None,
            tail=settings["tail"],
            n_permutations=settings["n_permutations"],
            rng=rng,
        )
    return {name: _scatter(x, tested) for name, x in measures.items()}


def _gather(
    groups: list[list[Result]], names: list[str], measure: str, paired: bool
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """Find the testable cells, the values on them, and the effect's least variance."""
    values = [stack(g, (unbiased(r, measure) for r in g), names) for g in groups]
    if paired:
        incomplete = np.isnan(values[0]) | np.isnan(values[1])
        values[0][incomplete] = values[1][incomplete] = np.nan
    enough = [(~np.isnan(x)).sum(axis=0) >= max(2, len(x) / 2) for x in values]
    tested = np.logical_and.reduce(enough)
    check_coverage(tested, names, groups)
    values = [np.ascontiguousarray(x[:, tested]) for x in values]
    least = np.zeros(tested.sum())
    for group, x in zip(groups, values, strict=True):
        variances = stack(group, (least_variance(r, measure) for r in group), names)
        present = ~np.isnan(x)
        least += variances[:, tested].sum(axis=0, where=present) / present.sum(0) ** 2
    return tested, values, least


def _describe(estimate: Estimate, tail: int) -> dict[str, np.ndarray]:
    return {
        "effect": estimate.value,
        "se": np.sqrt(estimate.variance),
        "t": estimate.t,
        "dof": estimate.dof,
        "p": estimate.p(tail),
    }


def _cohens_d(effect: np.ndarray, terms: list[Estimate]) -> np.ndarray:
    """Divide by the (pooled) standard deviation of subjects or differences."""
    squares = np.sum([t.variance * (t.dof + 1) * t.dof for t in terms], axis=0)
    return standardize(effect, squares / np.sum([t.dof for t in terms], axis=0))


def _scatter(values: np.ndarray, tested: np.ndarray) -> np.ndarray:
    dense = np.full(tested.shape, np.nan)
    dense[tested] = values
    return dense


def _warn_if_powerless(sizes: list[int], settings: dict[str, Any]) -> None:
    lowest = lowest_p(sizes, settings["tail"], settings["n_permutations"])
    if lowest > settings["alpha"]:
        counts = " and ".join(map(str, sizes))
        warn(
            f"Nothing can be significant: with {counts} subjects "
            f"and n_permutations={settings['n_permutations']}, the lowest corrected "
            f"p-value is {lowest:.3g}. Add subjects, or contrast the checks of one "
            "subject at a time."
        )
