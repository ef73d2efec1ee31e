"""A linear model over subjects, from a table and a formula."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

import numpy as np

from ..results import FlowResult, GroupResult
from ..utils.messages import listing, warn
from .comparable import (
    check_comparable,
    check_pairs,
    check_rows,
    check_separate_subjects,
)
from .inference import Inference, InferenceKeywords, scatter
from .levels import Results, as_flow, choose_measure, read_inputs
from .linear_model import Regressors, plain_column
from .stacks import axes_of, group_result, on_common_scales
from .subjects import fit_subjects

if TYPE_CHECKING:
    from pandas import DataFrame


@overload
def regress(
    results: Results,
    table: Any,
    formula: str,
    *,
    level: Literal["nodes"],
    term: str | None = None,
    minus: Results | None = None,
    tail: int = 0,
    **keywords: Unpack[InferenceKeywords],
) -> FlowResult: ...
@overload
def regress(
    results: Results,
    table: Any,
    formula: str,
    *,
    level: Literal["links"] | None = ...,
    term: str | None = None,
    minus: Results | None = None,
    tail: int = 0,
    **keywords: Unpack[InferenceKeywords],
) -> GroupResult: ...
def regress(
    results: Results,
    table: Any,
    formula: str,
    *,
    term: str | None = None,
    minus: Results | None = None,
    level: str | None = None,
    measure: str | None = None,
    correction: str | None = "auto",
    alpha: float = 0.05,
    tail: int = 0,
    n_permutations: int = 1024,
    cluster_alpha: float | None = None,
    rng: Any = None,
) -> GroupResult | FlowResult:
    """Test whether links or net outflow depend on a term, with the others fixed.

    Each link is fitted by least squares, on the subjects who have it. The residuals of
    the other terms are resampled (Freedman and Lane), and an effect must pass both
    shuffles of subjects and sign flips.

    Parameters
    ----------
    results : list of Result
        A result for each subject, as in :func:`compare`.
    table : pandas.DataFrame | dict
        A row for each result, in the same order. Columns of text are categories, and
        times count in seconds. Rows that lack a value of the formula are left out, with
        a warning.
    formula : str
        The terms, such as ``"age + C(site)"``, in the grammar of formulaic. There is an
        intercept. A formula can run code, so pass none that you do not trust.
    term : str | None
        The term to test, or "Intercept". None is the formula's only term. Of a category
        with several levels, name one column, such as ``"site[T.Oslo]"``.
    minus : list of Result | None
        The same subjects in a second condition. The model is then of the differences.
    level, measure, correction, alpha, tail, n_permutations, cluster_alpha, rng
        As in :func:`compare`, but the test is two-sided unless ``tail`` says otherwise.

    Returns
    -------
    GroupResult | FlowResult
        With ``.significant``. "effect" is the term's coefficient, "partial_r" its
        partial correlation, and "n" the number of subjects.
    """
    given = {"results": results} | ({} if minus is None else {"minus": minus})
    named, level = read_inputs(given, level)
    if minus is not None:
        check_pairs(named, "put all in results, with a column for the group")
    check_comparable(named)
    table = read_table(table, len(named["results"]))
    check_rows(named["results"], table)
    rows, regressors, term = read_formula(table, formula, term)
    groups = on_common_scales(
        [[group[row] for row in rows] for group in named.values()]
    )
    groups, measure = choose_measure(groups, measure, level)
    first, second = groups[0], [result for group in groups[1:] for result in group]
    check_separate_subjects([first], regressors)
    inference = Inference(
        correction=correction,
        alpha=alpha,
        tail=tail,
        n_permutations=n_permutations,
        cluster_alpha=cluster_alpha,
        rng=rng,
        level=level,
    )

    test = fit_subjects(first, second, regressors, measure, inference)
    measures = test.measures
    measures["partial_r"] = measures["t"] / np.hypot(
        measures["t"], measures["dof"] ** 0.5
    )
    measures["n"] = (~np.isnan(test.values[: len(first)])).sum(axis=0)
    settings = inference.settings(axes_of(first[0]), len(test.names))
    settings |= {"design": "regression", "measure": measure}
    settings |= {"formula": formula, "term": term}
    measures = scatter(measures, test.tested)
    if level == "nodes":
        return as_flow(group_result(groups, test.names, {}, settings), measures)
    return group_result(groups, test.names, measures, settings)


def read_table(table: Any, n_results: int) -> DataFrame:
    """Return a table as a data frame, if it has a row for each result."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame | Mapping):
        raise TypeError(
            "table must be a pandas DataFrame or a dict of columns, got "
            f"{type(table).__name__}. Read a file with pandas.read_csv()."
        )
    frame = pd.DataFrame(table)
    if len(frame) != n_results:
        raise ValueError(
            f"table needs a row for each result, in the same order, but it has "
            f"{len(frame)} rows for {n_results} results."
        )
    return frame


def read_formula(
    table: DataFrame, formula: str, term: str | None
) -> tuple[list[int], Regressors, str]:
    """Return the rows that have all values, their design, and the tested column."""
    matrix = _model_matrix(table.reset_index(drop=True), formula)
    rows, columns = matrix.index.tolist(), matrix.to_numpy(float)
    if lacking := table.index.delete(rows).tolist():
        warn(
            f"Left out the rows {listing(lacking)}, which lack a value for {formula!r}."
        )
    names = list(matrix.columns)
    if endless := matrix.columns[~np.isfinite(columns).all(axis=0)].tolist():
        raise ValueError(f"The columns {listing(endless)} hold infinite values.")
    tested = _find_term(matrix.model_spec.term_indices, names, term)
    regressors = Regressors(columns[:, tested], np.delete(columns, tested, axis=1))
    if regressors.fit() is None:
        raise ValueError(
            f"{names[tested]!r} cannot be tested with {len(rows)} results and the "
            f"columns {listing(names)}. It must vary in a way that the others do not, "
            "with more results than columns, and two or more in each of two groups. "
            "Numbers that are stored as text count as categories: convert them."
        )
    return rows, regressors, names[tested]


def _plain(table: DataFrame) -> DataFrame:
    plain = table.copy()
    for place, (_, column) in enumerate(table.items()):
        plain.isetitem(place, plain_column(column))
    return plain


def _model_matrix(table: DataFrame, formula: str) -> Any:
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    if not isinstance(formula, str):
        raise TypeError(f"formula must be text such as 'age + sex', got {formula!r}.")
    try:
        parsed = Formula(formula)
        if not isinstance(parsed, SimpleFormula):
            raise ValueError(
                f"Give only the terms, such as 'age + sex', got {formula!r}. What they "
                "explain is each link's measure."
            )
        # Gaps go first, since one of them would spoil all of a term like center(age).
        draft = parsed.get_model_matrix(_plain(table), context={}, na_action="ignore")
        used = [name for name in table if name in draft.model_spec.required_variables]
        complete = _plain(table.dropna(subset=used))
        if not len(complete):
            raise ValueError(f"No row of the table has all of {listing(used)}.")
        return parsed.get_model_matrix(complete, context={})
    except FormulaicError as error:
        raise ValueError(
            f"The formula {formula!r} cannot be applied: {str(error).splitlines()[0]} "
            f"The table has the columns {listing(table.columns, 32)}. Put backticks "
            "around a name with spaces or signs."
        ) from error


def _find_term(terms: Mapping[Any, list[int]], names: list[str], term: Any) -> int:
    """Return the position of the one column that a term or a column's name means."""
    places = {str(name): columns for name, columns in terms.items()}
    if term is None:
        candidates = [name for name in places if name != "1"] or list(places)
        if len(candidates) != 1:
            raise ValueError(f"Say which to test with term=: {listing(candidates)}.")
        term = candidates[0]
    places |= {name: [place] for place, name in enumerate(names)}
    columns = places.get(str(term).replace("`", ""))
    if columns is None:
        raise ValueError(f"The formula has no term {term!r}. It has {listing(names)}.")
    if len(columns) != 1:
        raise ValueError(
            f"The term {term!r} has {len(columns)} columns, and one is tested at a "
            f"time. Pass one as term=: {listing([names[i] for i in columns])}. If it "
            "holds numbers as text, convert them. With one level it cannot be tested."
        )
    return columns[0]
