"""Tests over subjects against zero or between conditions, and of two checks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, Unpack, overload

import numpy as np

from ..results import FlowResult, GroupResult, Result, ReversalCheck
from ..results.flow import both_ways, valid_values
from ..results.significance import CORRECTIONS
from ..utils.checks import check_option
from .comparable import (
    check_comparable,
    check_pairs,
    check_separate_data,
    check_separate_subjects,
)
from .inference import Inference, InferenceKeywords, scatter
from .levels import (
    Results,
    as_flow,
    choose_measure,
    net_outflows,
    outflow_variance,
    read_inputs,
)
from .linear_model import Estimate, Regressors, satterthwaite, standardize
from .stacks import (
    all_names,
    axes_of,
    check_coverage,
    group_result,
    nan_mean,
    on_common_scales,
    stack,
)
from .subjects import fit_subjects, gather, warn_on_models


@overload
def compare(
    a: Results,
    b: Results | None = None,
    *,
    level: Literal["nodes"],
    paired: bool = True,
    tail: int | None = None,
    **keywords: Unpack[InferenceKeywords],
) -> FlowResult: ...
@overload
def compare(
    a: Results,
    b: Results | None = None,
    *,
    level: Literal["links"] | None = ...,
    paired: bool = True,
    tail: int | None = None,
    **keywords: Unpack[InferenceKeywords],
) -> GroupResult: ...
def compare(
    a: Results,
    b: Results | None = None,
    *,
    level: str | None = None,
    measure: str | None = None,
    paired: bool = True,
    correction: str | None = "auto",
    alpha: float = 0.05,
    tail: int | None = None,
    n_permutations: int = 1024,
    cluster_alpha: float | None = None,
    rng: Any = None,
) -> GroupResult | FlowResult:
    """Test links or net outflow over subjects, or between two conditions.

    The bias of GC is subtracted first, so conditions may differ in their amounts of
    data. Nodes are matched by name. A link is tested on the subjects who have it, if
    they are at least half of each group.

    Parameters
    ----------
    a, b : list of Result | ReversalCheck
        A result for each subject: of an analysis, of :func:`contrast`, or the
        :func:`average` of several runs. Without ``b``, ``a`` is tested against zero.
        Two single checks, of separate data, are contrasted by their standard errors.
    level : "links" | "nodes" | None
        Whether to test each link, or each node's net outflow: the sum of net TRGC over
        its links. None is "links", unless the results are contrasts of nodes.
    measure : str | None
        The estimate to test. None is "mtrgc" for whatever came from a check, the
        "effect" of contrasts, and otherwise "gc". For net outflow, and for results of
        ``average_nodes``, "trgc" takes the place of "mtrgc".
    paired : bool
        Whether ``a[i]`` and ``b[i]`` are the same subject, or the groups independent.
    correction : str | None
        "auto" holds the family-wise error at ``alpha``: it is "cluster" if there are
        frequencies or windows, "max_t" otherwise, and "holm" for two single checks.
        "nbs", the network-based statistic, also joins links that share a node.
        "holm", "bonferroni", "fdr" and "none" (or None) correct the t-tests' p-values.
    alpha : float
        The significance level.
    tail : 0 | 1 | -1 | None
        Whether to look for any effect, a positive one or a negative one. None is 0
        for differences and net outflow, and 1 for a link against zero.
    n_permutations : int
        The number of permutations for "max_t", "cluster" and "nbs".
    cluster_alpha : float | None
        The uncorrected level at which a test joins a cluster. None is 0.05, and for
        "nbs" at most one over twice the number of nodes.
    rng : None | int | numpy.random.Generator
        The seed of the permutations.

    Returns
    -------
    GroupResult | FlowResult
        With ``.significant``, and the effect (``a`` minus ``b``) and its size.

    See Also
    --------
    regress : The same test with covariates.
    contrast : Compare the conditions within one subject's epochs.
    """
    named, level = read_inputs({"a": a} | ({} if b is None else {"b": b}), level)
    check_comparable(named)
    groups = on_common_scales(list(named.values()))
    design = _design(groups, paired)
    groups, measure = choose_measure(groups, measure, level, design == "contrast")
    one_sided = b is None and measure != "effect" and level == "links"
    inference = Inference(
        correction=correction,
        alpha=alpha,
        tail=int(one_sided) if tail is None else tail,
        n_permutations=n_permutations,
        cluster_alpha=cluster_alpha,
        rng=rng,
        level=level,
    )
    if design == "contrast":
        check_option("correction", correction, ["auto", *CORRECTIONS, None])
        if correction == "auto":
            inference = replace(inference, correction="holm")
        as_given, checks = named["a"] + named["b"], groups[0] + groups[1]
        names, measures = _test_checks(checks, as_given, measure, inference)
    else:
        names, measures = _test_subjects(groups, design, measure, inference)
    settings = inference.settings(axes_of(groups[0][0]), len(names))
    settings |= {"design": design, "measure": measure}
    if level == "nodes":
        return as_flow(group_result(groups, names, {}, settings), measures)
    return group_result(groups, names, measures, settings)


def _design(groups: list[list[Result]], paired: bool) -> str:
    """Name the design, and refuse one that the results contradict."""
    check_option("paired", paired, [True, False])
    sizes = [len(group) for group in groups]
    if sizes == [1, 1] and all(isinstance(g[0], ReversalCheck) for g in groups):
        check_separate_data(groups[0][0], groups[1][0])
        return "contrast"
    if min(sizes) < 2:
        raise ValueError(
            "A test over subjects needs two results or more in each list. For two "
            "conditions of one subject, use contrast() on the epochs, or give two "
            "results of check_time_reversal(), which have standard errors."
        )
    if len(groups) == 2 and paired:
        check_pairs(dict(zip("ab", groups, strict=True)), "pass paired=False")
    check_separate_subjects(groups[:1] if paired else groups)
    if len(groups) == 1:
        return "one-sample"
    return "paired" if paired else "independent"


def _test_checks(
    checks: list[Result], as_given: list[Result], measure: str, inference: Inference
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Contrast two checks by Welch's t on their own standard errors.

    ``checks`` are on common time scales, and ``as_given`` on their own.
    """
    names = all_names(checks)
    values, variances = gather(checks, measure, names, own_errors=True)
    dofs = stack(checks, (check.measures["dof"] for check in checks), names)
    if inference.level == "nodes":
        _check_same_links(as_given, measure)
        values = net_outflows(values, paired=True)
        variances = np.array(list(map(outflow_variance, as_given, checks)))[:, :, None]
        dofs = np.array([check.flow["dof"] for check in checks])[:, :, None]
    tested = ~np.isnan(values + variances).any(axis=0)
    check_coverage(tested, names, checks)
    warn_on_models(checks[:1], checks[1:], Regressors.mean(1))
    (a, b), variances = values[:, tested], variances[:, tested]
    dof = satterthwaite(variances, dofs[:, tested])
    measures = inference.describe(Estimate(a - b, variances.sum(axis=0), dof))
    return names, scatter(measures | {"mean_a": a, "mean_b": b}, tested)


def _check_same_links(checks: list[Result], measure: str) -> None:
    """Refuse two checks whose errors of net outflow are not of the same links."""
    a, b = checks
    check_option("measure", measure, ["trgc"])
    alike = a.names == b.names and np.array_equal(a.computed, b.computed)
    if not (alike and a.flow and b.flow and all(map(_has_all_links, checks))):
        raise ValueError(
            "The net outflow of two checks can be compared only over the same links, "
            "as they were measured. Run both with the same picks=, leave out channels "
            "that are bad in either, and do not pick() afterwards."
        )


def _has_all_links(check: Result) -> bool:
    count = (~np.isnan(both_ways(valid_values(check.measures, "trgc")))).sum(axis=1)
    return np.array_equal(count, np.nan_to_num(check.flow["n_links"]))


def _test_subjects(
    groups: list[list[Result]], design: str, measure: str, inference: Inference
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Write the design as a linear model, and add each condition's mean and count."""
    a, b = groups[0], [result for group in groups[1:] for result in group]
    if design == "independent":
        in_a = np.repeat([1.0, 0.0], [len(a), len(b)])
        regressors = Regressors(in_a, np.ones((len(in_a), 1)))
        test = fit_subjects(a + b, [], regressors, measure, inference)
    else:
        test = fit_subjects(a, b, Regressors.mean(len(a)), measure, inference)
    measures = test.measures
    measures["effect_size"] = standardize(measures["effect"], test.residual_variance)
    for label, values in zip("ab", np.split(test.values, [len(a)]), strict=True):
        if len(values):
            measures[f"mean_{label}"] = nan_mean(values)
            measures[f"n_{label}"] = (~np.isnan(values)).sum(axis=0)
    return test.names, scatter(measures, test.tested)
