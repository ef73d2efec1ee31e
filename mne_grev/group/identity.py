"""Holding a design against what results know of their subjects and their data."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from ..core.linear_model import Regressors, column_space, spans
from ..results import Result
from ..utils.messages import listing, warn

if TYPE_CHECKING:
    from pandas import DataFrame

_SUBJECT_COLUMNS = ("subject", "subject_id", "participant", "participant_id")


def _label(subject: object) -> str:
    """Spell "sub-01", "01" and the number 1 alike."""
    return str(subject).removeprefix("sub-").lstrip("0") or "0"


def _subjects(results: list[Result]) -> list[str | None]:
    """Return each result's subject, or None throughout if that tells none apart."""
    found = [r.provenance.subject and _label(r.provenance.subject) for r in results]
    return found if len(set(found) - {None}) > 1 else [None] * len(results)


def check_separate_data(a: Result, b: Result) -> None:
    """Refuse to treat two results as independent if they share samples or trials."""
    if set(a.provenance.fingerprints) & set(b.provenance.fingerprints):
        raise ValueError(
            "The two checks share data, so their errors are not independent. To "
            "compare conditions or spans of the same epochs, use contrast(), as in "
            "contrast(epochs, 'a', 'b') or contrast(epochs, baseline=(None, 0))."
        )


def check_pairs(named: dict[str, list[Result]], way_out: str) -> None:
    """Refuse two lists that do not hold the same subjects in the same order."""
    (a, first), (b, second) = named.items()
    if len(first) != len(second):
        raise ValueError(
            f"A paired test needs a result in {b} for each in {a}, got {len(first)} in "
            f"{a} and {len(second)} in {b}. For different subjects, {way_out}."
        )
    subjects = _subjects(first + second)
    for index, pair in enumerate(zip(subjects, subjects[len(first) :], strict=False)):
        if None not in pair and pair[0] != pair[1]:
            one, other = (group[index].provenance.subject for group in (first, second))
            raise ValueError(
                f"{a}[{index}] is of subject {one!r}, but {b}[{index}] is of "
                f"{other!r}. Put both lists in the same order. For different subjects, "
                f"{way_out}."
            )


def check_separate_subjects(
    groups: list[list[Result]], regressors: Regressors | None = None
) -> None:
    """Refuse independent groups that share a subject, and warn of other repeats.

    A subject may repeat if the nuisance in ``regressors`` gives them their own level.
    """
    results = [result for group in groups for result in group]
    subjects, first = _subjects(results), len(groups[0])
    spelt = {
        label: r.provenance.subject for label, r in zip(subjects, results, strict=True)
    }
    shared = set(subjects[:first]) & set(subjects[first:])
    if both := [name for label, name in spelt.items() if label and label in shared]:
        raise ValueError(
            f"The subjects {listing(both)} are in both groups, which are therefore not "
            "independent. Put both lists in the same order, and pass paired=True."
        )
    repeated = [s for s, count in Counter(subjects).items() if s and count > 1]
    if regressors is not None:
        nuisance = column_space(regressors.nuisance)
        own_rows = {
            s: np.array([s == each for each in subjects], float) for s in repeated
        }
        repeated = [s for s in repeated if not spans(nuisance, own_rows[s])]
    if repeated:
        warn(
            f"The subjects {listing([spelt[s] for s in repeated])} have several "
            "results, and the test counts each as another subject. Combine each "
            "subject's results with average() first."
        )


def check_rows(results: list[Result], table: DataFrame) -> None:
    """Refuse a table that lists a result's subject in another row than the result's."""
    listed = [table[name] for name in table if str(name).lower() in _SUBJECT_COLUMNS]
    if table.index.inferred_type == "string" or table.index.name in _SUBJECT_COLUMNS:
        listed.append(table.index)
    for column in listed:
        labels = [_label(subject) for subject in column]
        for row, subject in enumerate(_subjects(results)):
            if subject in labels and subject != labels[row]:
                own, other = results[row].provenance.subject, column.tolist()[row]
                raise ValueError(
                    f"results[{row}] is of subject {own!r}, but row {row} of the table "
                    f"is of {other!r}. Put the rows in the order of the results."
                )
