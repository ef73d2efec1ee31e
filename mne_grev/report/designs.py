"""Sentences on the design and the permutations of a test over subjects or trials."""

from __future__ import annotations

from ..results import FlowResult, GroupResult
from ..results.measures import traits_of
from ..results.significance import PERMUTATIONS, Effects
from ..results.summary import (
    describe_conditions,
    describe_sample,
)

_JACKKNIFE = "by a t-test on the jackknife values of blocks of trials ({counts} trials)"
# What follows "On each link, mTRGC" for each design of a group test or a contrast.
_GROUP_TESTS = {
    "one-sample": "was tested against zero by a one-sample t-test (n = {counts})",
    "paired": "was compared between two conditions{sides} by a paired t-test "
    "(n = {n_rows})",
    "independent": "was compared between two groups{sides} by Welch's t-test "
    "(n = {counts})",
    "contrast": "was compared between two recordings by Welch's t-test on their own "
    "standard errors",
    "regression": "was regressed on {formula} by least squares (n = {n_rows}), and the "
    "coefficient of {term} was tested by a t-test",
    "recording": "was tested against zero by a t-test, with the standard error "
    "estimated from blocks of the data",
    "conditions": "was compared between two conditions{sides} " + _JACKKNIFE,
    "baseline": "was tested against zero " + _JACKKNIFE,
    "covariate": "was tested against zero " + _JACKKNIFE,
}
_TAILS = {
    0: "two-sided",
    1: "one-sided, for a positive effect",
    -1: "one-sided, for a negative effect",
}
_FAMILY_WISE = {
    "max_t": "the largest t-value",
    "cluster": "the largest sum of t over neighbouring frequencies and windows of a "
    "{unit}, each at uncorrected p < {level:.3g} (Maris and Oostenveld, 2007)",
    "nbs": "the network-based statistic, the largest sum of t over connected links, "
    "each at uncorrected p < {level:.3g} (Zalesky et al., 2010)",
}


def describe_test(result: Effects) -> list[str]:
    """Describe the design and any permutations, for a methods text.

    Returns
    -------
    list of str
        The sentences.
    """
    settings, (counts, units) = result.settings, describe_sample(result.provenance)
    if "p" not in result.measures:
        is_effect = "effect" in result.measures
        what = _tested_quantity(result) if is_effect else "every estimate"
        return [
            f"On each link, {what} was averaged over {counts} {units}, with equal "
            "weights."
        ]
    test = _GROUP_TESTS[settings.design or "recording"].format(
        counts=counts,
        n_rows=(result.provenance.n_trials or result.provenance.n_results or [1])[0],
        sides="" if _of_contrasts(result) else describe_conditions(settings),
        formula=settings.formula,
        term=settings.term,
    )
    where = "At each node" if isinstance(result, FlowResult) else "On each link"
    sentences = [
        f"{where}, {_tested_quantity(result)} {test}.",
        f"Tests were {_TAILS[settings.tail or 0]}.",
    ]
    if result.provenance.n_trials and settings.method == "var":
        sentences.append("All trials had the same model order.")
    if settings.baseline:
        start, stop = settings.baseline
        sentences.append(f"The baseline was from {start:g} to {stop:g} s.")
    if traits_of(settings.measure or "effect").bias == "gc_bias":
        sentences.append(
            "The estimated bias of GC was subtracted, and standard errors were at "
            "least the sampling error of GC without a link."
        )
    if result.correction in PERMUTATIONS:
        sentences.append(_describe_permutations(result))
    return sentences


def _tested_quantity(result: Effects) -> str:
    """Name what was tested, as the subject of a sentence."""
    settings = result.settings
    text = result._measure_label()
    if settings.baseline:
        text = f"the change in {text} from baseline"
    if settings.covariate:
        text = f"the slope of {text} along {settings.covariate}"
    if _of_contrasts(result) and settings.conditions:
        sides = describe_conditions(settings)
        text = f"the difference in {text} between two conditions{sides}"
    if settings.design == "regression" and len(result.provenance.n_results) == 2:
        sides = "" if _of_contrasts(result) else describe_conditions(settings)
        text = f"the paired difference in {text}{sides}"
    return text


def _of_contrasts(result: Effects) -> bool:
    """Tell whether the inputs were contrasts, which then named the conditions."""
    return result.provenance.kind == GroupResult.__name__


def _describe_permutations(result: Effects) -> str:
    settings = result.settings
    # Files of format 1 do not record the level, which was always 0.05.
    level = settings.cluster_alpha or 0.05
    draws = "sign flips"
    if (
        settings.design in ("independent", "regression")
        and settings.term != "Intercept"
    ):
        draws = (
            "shuffles and as many sign flips of the residuals (Freedman and Lane, "
            "1983), both of which an effect had to pass"
        )
    unit = "node" if isinstance(result, FlowResult) else "link"
    statistic = _FAMILY_WISE[result.correction].format(level=level, unit=unit)
    if unit == "node" and not result.provenance.n_trials:
        draws += ". An effect also had to pass as many shuffles of each subject's nodes"
    return (
        f"The family-wise error rate was held at {result.alpha:g} over "
        f"{result.n_tests:,} tests by {statistic}. Its null distribution came from "
        f"up to {settings.n_permutations:,} {draws}."
    )
