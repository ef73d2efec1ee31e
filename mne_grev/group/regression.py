"""A linear model over subjects, from a table and a formula."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..results import GroupResult, Result
from .alignment import axes_of, build_result
from .comparable import as_results, check_comparable, choose_measure
from .formula import read_formula, read_table
from .identity import check_pairs, check_rows, check_separate_subjects
from .inference import Inference, scatter
from .subjects import fit_subjects


def regress(
    results: Iterable[Result],
    table: Any,
    formula: str,
    *,
    term: str | None = None,
    minus: Iterable[Result] | None = None,
    measure: str | None = None,
    correction: str | None = "auto",
    alpha: float = 0.05,
    tail: int = 0,
    n_permutations: int = 1024,
    cluster_alpha: float | None = None,
    rng: Any = None,
) -> GroupResult:
    """Test whether links depend on a term, with the other terms held fixed.

    Each link is fitted by least squares, on the subjects who have it. The residuals of
    the other terms are resampled (Freedman and Lane), and an effect must pass both
    shuffles of subjects and sign flips.

    Parameters
    ----------
    results : list of Result
        A result for each subject, as in :func:`compare`.
    table : pandas.DataFrame | dict
        A row for each result, in the same order. Columns of text are categories. Rows
        that lack a value of the formula are left out, with a warning.
    formula : str
        The terms, such as ``"age + C(site)"``, in the grammar of formulaic. There is an
        intercept. A formula can run code, so pass none that you do not trust.
    term : str | None
        The term to test, or "Intercept". None is the formula's only term. Of a category
        with several levels, name one column, such as ``"site[T.Oslo]"``.
    minus : list of Result | None
        The same subjects in a second condition. The model is then of the differences.
    measure, correction, alpha, tail, n_permutations, cluster_alpha, rng
        As in :func:`compare`, but the test is two-sided unless ``tail`` says otherwise.

    Returns
    -------
    GroupResult
        With ``.significant``. "effect" is the term's coefficient, "partial_r" its
        partial correlation, and "n" the number of subjects.
    """
    named = {"results": as_results(results, "results")}
    if minus is not None:
        named["minus"] = as_results(minus, "minus")
        check_pairs(named, "put all in results, with a column for the group")
    check_comparable(named)
    table = read_table(table, len(named["results"]))
    check_rows(named["results"], table)
    rows, regressors, term = read_formula(table, formula, term)
    groups = [[group[row] for row in rows] for group in named.values()]
    results, minus = groups[0], [result for group in groups[1:] for result in group]
    check_separate_subjects([results], regressors)
    measure = choose_measure(groups, measure)
    inference = Inference(
        correction=correction,
        alpha=alpha,
        tail=tail,
        n_permutations=n_permutations,
        cluster_alpha=cluster_alpha,
        rng=rng,
    )

    test = fit_subjects(results, minus, regressors, measure, inference)
    measures = test.measures
    measures["partial_r"] = measures["t"] / np.hypot(
        measures["t"], measures["dof"] ** 0.5
    )
    measures["n"] = (~np.isnan(test.values[: len(results)])).sum(axis=0)
    settings = inference.settings(axes_of(results[0]), len(test.names))
    settings |= {"design": "regression", "measure": measure}
    settings |= {"formula": formula, "term": term}
    return build_result(groups, test.names, scatter(measures, test.tested), settings)
