"""From a table and a formula to the columns of a linear model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.linear_model import Regressors
from ..utils.messages import listing, warn

if TYPE_CHECKING:
    from pandas import DataFrame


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
        draft = parsed.get_model_matrix(table, context={}, na_action="ignore")
        used = [name for name in table if name in draft.model_spec.required_variables]
        complete = table.dropna(subset=used).infer_objects()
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
