"""Test over the subjects of a study's folder, and write a result and a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..results import GroupResult, Result, read_granger, write_csv
from ..results.files import FileName
from ..stats.comparison import compare
from ..stats.regression import regress
from ..stats.stacks import average
from ..utils.messages import warn
from .conditions import Sample, draw_sample, name_condition
from .errors import collecting_warnings
from .job import work_key
from .reading.entities import Wanted, bare, spell
from .reading.participants import read_participants
from .reading.paths import absolute
from .running import RECORDINGS, read_outcomes
from .writing.folder import checksum, open_folder, read_contents
from .writing.outputs import REPORT, RESULT
from .writing.report import writing_report
from .writing.tables import Outcome

_RESULT, _LINKS, _SUBJECTS = "compare-grev.h5", "links.csv", "subjects.csv"
_OWNER = "compare"
_CONDITION = "condition"  # the column that is 1 for the subjects of a, and 0 for b

Covariates = Mapping[str, Mapping[str, float | str]]


@dataclass(frozen=True)
class Comparison:
    """What :func:`compare_study` found, on whom, and where its report is."""

    result: GroupResult
    sample: Sample
    report: Path


def compare_study(
    results: FileName,
    out: FileName,
    a: Wanted,
    b: Wanted | None = None,
    *,
    covariates: Sequence[str] = (),
    term: str | None = None,
    participants: FileName | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Comparison:
    """Run ``mne-grev compare``. ``options`` go to ``compare`` or ``regress``."""
    study, out = absolute(results), absolute(out)
    outcomes = _outcomes_of(study, out)
    table = read_participants(_participants_file(participants, outcomes))
    values = {name: table.column(name) for name in covariates}
    selections = [a] if b is None else [a, b]
    sample = draw_sample(outcomes, selections, table, values)
    _check_enough(sample, selections)
    subjects = _subject_table(sample, values)
    runs = [run for each in sample.conditions for own in each.values() for run in own]
    key = work_key([run.key for run in runs], selections, values, term, options)
    with open_folder(out) as folder, collecting_warnings() as warnings:
        folder.check_writable([_RESULT, _LINKS, _SUBJECTS, REPORT])
        if not overwrite:
            folder.check_replaceable(_OWNER, key)
        for sentence in sample.absences() + _diagnostic_warnings(runs):
            warn(sentence)
        groups = [
            [_subject_result(study, own) for own in condition.values()]
            for condition in sample.conditions
        ]
        result = _test(groups, sample, values, term, {"rng": 0} | options)
        # A covariate's effect over two groups is no difference between them.
        if b is not None and (sample.paired or term is None):
            labels = [name_condition(a, b), name_condition(b, a)]
            result.settings = replace(result.settings, conditions=labels)
        with folder.publish(_OWNER, key) as staging:
            result.save(staging / _RESULT)
            result.to_csv(staging / _LINKS)
            write_csv(subjects, staging / _SUBJECTS)
            title = " minus ".join(map(spell, selections))
            _write_report(staging / REPORT, result, title, warnings())
    for text in warnings():
        warn(text)
    return Comparison(result, sample, out / REPORT)


def _outcomes_of(study: Path, out: Path) -> list[Outcome]:
    if out == study:
        raise ValueError(f"Give the comparison its own folder, such as {out / 'test'}.")
    if not (outcomes := read_outcomes(study)):
        raise ValueError(
            f"{study} holds no finished study. Give the folder that `mne-grev check` "
            "wrote for several recordings, and let that command end first."
        )
    return outcomes


def _participants_file(given: FileName | None, outcomes: list[Outcome]) -> Path | None:
    """Return the file that was named, or else that of the one BIDS dataset."""
    if given is not None:
        return absolute(given)
    files = {Path(each.root, "participants.tsv") for each in outcomes if each.root}
    return next((file for file in files if len(files) == 1 and file.is_file()), None)


def _check_enough(sample: Sample, selections: Sequence[Wanted]) -> None:
    for condition, selection in zip(sample.conditions, selections, strict=True):
        if len(condition) < 2:
            raise ValueError(
                f"A test needs two subjects or more, and {spell(selection)} has "
                f"{len(condition)}. {' '.join(sample.absences()[:3])}"
            )


def _diagnostic_warnings(runs: list[Outcome]) -> list[str]:
    """Count the recordings of which each diagnostic warned."""
    checks = (check for run in runs for check in run.cells["diagnostics"].split("; "))
    return [
        f"The diagnostic {check!r} warns of {count} of the {len(runs)} recordings. "
        f"{RECORDINGS} says which."
        for check, count in Counter(filter(None, checks)).most_common()
    ]


def _subject_result(study: Path, runs: list[Outcome]) -> Result:
    """Read a subject's result in one condition: the average, if there are several."""
    checks = []
    for run in runs:
        path, contents = study / run.folder / RESULT, read_contents(study / run.folder)
        if contents.key != run.key or checksum(path) != contents.files[RESULT]:
            raise ValueError(
                f"{path} is not the result that the study lists. Run `mne-grev check` "
                "again, to its end."
            )
        checks.append(read_granger(path))
    return checks[0] if len(checks) == 1 else average(checks)


def _test(
    groups: list[list[Result]],
    sample: Sample,
    covariates: Covariates,
    term: str | None,
    options: dict[str, Any],
) -> GroupResult:
    """Choose the test.

    With covariates, two independent groups are compared with those held equal.
    Otherwise the first covariate is tested, on the values or their paired differences.
    """
    if term is not None and term not in covariates:
        raise ValueError(f"--term {term} must also be given with --covariate.")
    if not covariates:
        return compare(*groups, paired=sample.paired, **options)
    independent = len(groups) == 2 and not sample.paired
    if independent and _CONDITION in covariates:
        raise ValueError(
            f"{_CONDITION!r} is the term for the two groups, so no covariate can have "
            "that name. Rename the column in the table of participants."
        )
    table = pd.DataFrame(
        {name: values[bare(subject)] for name, values in covariates.items()}
        | ({_CONDITION: 1 - number} if independent else {})
        for number, condition in enumerate(sample.conditions[: 1 + independent])
        for subject in condition
    )
    formula = " + ".join(name if name.isidentifier() else f"`{name}`" for name in table)
    if independent:
        both = groups[0] + groups[1]
        return regress(both, table, formula, term=term or _CONDITION, **options)
    minus = groups[1] if sample.paired else None
    term = term or next(iter(covariates))
    return regress(groups[0], table, formula, term=term, minus=minus, **options)


def _subject_table(sample: Sample, covariates: Covariates) -> pd.DataFrame:
    """List each subject with the recordings that were used, or the reason for none."""
    labels = ["a", "b"][: len(sample.conditions)]
    rows = []
    for subject in sorted(set(sample.left_out).union(*sample.conditions)):
        row: dict[str, Any] = {"subject": subject}
        row["status"] = "left out" if subject in sample.left_out else "used"
        for label, condition in zip(labels, sample.conditions, strict=True):
            row[label] = " ".join(run.folder for run in condition.get(subject, []))
        row |= {name: values.get(bare(subject)) for name, values in covariates.items()}
        rows.append(row | {"reason": sample.left_out.get(subject, "")})
    return pd.DataFrame(rows)


def _write_report(
    path: Path, result: GroupResult, title: str, warnings: list[str]
) -> None:
    with writing_report(path, title) as report:
        result.add_to_report(report, warnings=warnings)
