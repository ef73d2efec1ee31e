"""``mne-grev compare``: sort a study's recordings into conditions, and test them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..results import FlowResult, GroupResult, Result, read_granger, write_csv
from ..results.files import FileName
from ..stats.comparison import compare
from ..stats.regression import regress
from ..stats.stacks import average
from ..utils.messages import listing, warn
from .errors import collect_warnings
from .folder import checksum, open_folder, read_contents
from .job import work_key
from .outputs import (
    RECORDING_TABLE,
    REPORT,
    RESULT,
    Outcome,
    open_report,
    read_outcomes,
)
from .recordings import (
    FULL_NAMES,
    Selection,
    absolute,
    canonical,
    check_selection,
    format_selection,
    is_selected,
)
from .tables import Participants, read_participants

_RESULT, _LINKS, _SUBJECTS = "compare-grev.h5", "links.csv", "subjects.csv"
_FLOW, _NODES = "flow-grev.h5", "nodes.csv"
_OWNER = "compare"
_CONDITION = "condition"  # This regressor is 1 for the subjects of a, and 0 for b.

Covariates = Mapping[str, Mapping[str, float | str]]  # By name, and then by subject.


@dataclass(frozen=True)
class Sample:
    """The subjects of a test.

    Attributes
    ----------
    conditions : list of dict
        For ``a`` and any ``b``: the runs of each subject who takes part.
    paired : bool
        Whether there are two conditions with the same subjects, in the same order.
    left_out : dict
        The reason for each subject who does not take part.
    """

    conditions: list[dict[str, list[Outcome]]]
    paired: bool
    left_out: dict[str, str]

    def absences(self) -> list[str]:
        """Say who is left out, in a sentence for each reason."""
        by_reason: dict[str, list[str]] = {}
        for subject, reason in self.left_out.items():
            by_reason.setdefault(reason, []).append(f"sub-{subject}")
        return [f"Left out {', '.join(who)}: {why}." for why, who in by_reason.items()]


@dataclass(frozen=True)
class Comparison:
    """What :func:`compare_study` found.

    Attributes
    ----------
    result : GroupResult
        The test of each link.
    sample : Sample
        Who took part.
    report : Path
        The report.
    flow : FlowResult
        The test of each node's net outflow.
    """

    result: GroupResult
    sample: Sample
    report: Path
    flow: FlowResult


def compare_study(
    results: FileName,
    out: FileName,
    a: Selection,
    b: Selection | None = None,
    *,
    covariates: Sequence[str] = (),
    term: str | None = None,
    participants: FileName | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Comparison:
    """Test net outflow and links over a study's subjects, and write a report.

    Parameters
    ----------
    results : path-like
        The folder that :func:`check_files` wrote for a study.
    out : path-like
        The folder to write to.
    a, b : dict
        The values that select each condition, such as ``{"task": ["closed"]}``.
        Without ``b``, the test is against zero.
    covariates : list of str
        Columns of the table of participants.
    term : str | None
        The covariate to test, in place of the first one or the groups' difference.
    participants : path-like | None
        A table to use in place of the dataset's ``participants.tsv``.
    overwrite : bool
        Whether to replace another comparison in ``out``.
    **options
        The keywords of :func:`compare` or :func:`regress`. Net outflow is always that
        of net TRGC, whatever the ``measure`` of the links.

    Returns
    -------
    Comparison
        Both tests, who took part, and the path of the report.
    """
    study, out = absolute(results), absolute(out)
    outcomes = _outcomes_of(study, out)
    table = read_participants(_participants_file(participants, outcomes))
    values = {name: table.column(name) for name in covariates}
    selections = [a] if b is None else [a, b]
    sample = _find_sample(outcomes, selections, table, values)
    _check_enough(sample, selections)
    subjects = _subject_table(sample, values)
    runs = [run for each in sample.conditions for own in each.values() for run in own]
    key = work_key([run.key for run in runs], selections, values, term, options)
    with open_folder(out) as folder, collect_warnings() as warnings:
        folder.check_writable([_FLOW, _NODES, _RESULT, _LINKS, _SUBJECTS, REPORT])
        if not overwrite:
            folder.check_replaceable(_OWNER, key)
        for sentence in sample.absences() + _diagnostic_warnings(runs):
            warn(sentence)
        groups = [
            [_subject_result(study, own) for own in condition.values()]
            for condition in sample.conditions
        ]
        of_links = {"rng": 0} | options | {"level": "links"}
        of_nodes = of_links | {"level": "nodes", "measure": None}
        if of_nodes.get("correction") == "nbs":  # only links form networks
            del of_nodes["correction"]
        result = _run_test(groups, sample, values, term, of_links)
        flow = _run_test(groups, sample, values, term, of_nodes)
        # Name the conditions, unless a covariate was tested across two groups.
        if b is not None and (sample.paired or term is None):
            labels = [_condition_name(a, b), _condition_name(b, a)]
            for test in flow, result:
                test.settings = replace(test.settings, conditions=labels)
        with folder.publish(_OWNER, key) as staging:
            flow.save(staging / _FLOW)
            flow.to_csv(staging / _NODES)
            result.save(staging / _RESULT)
            result.to_csv(staging / _LINKS)
            write_csv(subjects, staging / _SUBJECTS)
            title = " minus ".join(map(format_selection, selections))
            _write_report(staging / REPORT, flow, result, title, warnings())
    for text in warnings():
        warn(text)
    return Comparison(result, sample, out / REPORT, flow)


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


def _find_sample(
    outcomes: Sequence[Outcome],
    selections: Sequence[Selection],
    participants: Participants,
    covariates: Covariates,
) -> Sample:
    """Find the subjects who have all that a test of these conditions needs.

    The conditions are paired if any subject is in both, and otherwise independent.
    """
    selections = [
        {FULL_NAMES.get(key, key): values for key, values in selection.items()}
        for selection in selections
    ]
    groups = [_select(outcomes, selection, participants) for selection in selections]
    _check_no_overlap(groups)
    paired = len(groups) == 2 and not groups[0].keys().isdisjoint(groups[1])
    left_out = {}
    for subject in _all_subjects(outcomes, participants):
        expected = [
            (selection, group.get(subject, []))
            for selection, group in zip(selections, groups, strict=True)
            if paired or subject in group
        ]
        if reason := _reason_to_leave_out(subject, expected, selections, covariates):
            left_out[subject] = reason
    conditions = [
        {subject: group[subject] for subject in sorted(group.keys() - left_out.keys())}
        for group in groups
    ]
    return Sample(conditions, paired, left_out)


def _select(
    outcomes: Sequence[Outcome], selection: Selection, participants: Participants
) -> dict[str, list[Outcome]]:
    """Return the recordings of one condition, by subject."""
    traits = [
        participants.of(each.entities.get("subject", "")) | each.entities
        for each in outcomes
    ]
    check_selection(traits, selection)
    group: dict[str, list[Outcome]] = {}
    for outcome, own in zip(outcomes, traits, strict=True):
        if not is_selected(own, selection):
            continue
        if "subject" not in outcome.entities:
            raise ValueError(
                f"The name of {outcome.file} tells no subject. Run check with a "
                "pattern such as --name-pattern 'S{subject}_{task}'."
            )
        group.setdefault(outcome.entities["subject"], []).append(outcome)
    for subject, runs in group.items():
        _check_only_runs_differ(subject, runs, selection)
    return group


def _check_only_runs_differ(
    subject: str, runs: list[Outcome], asked: Selection
) -> None:
    """Refuse to average a subject's tasks or sessions unless they are asked for."""
    keys = {key for run in runs for key in run.entities} - {"run", *asked}
    for key in sorted(keys):
        values = sorted({run.entities.get(key, "") for run in runs})
        if len(values) > 1:
            raise ValueError(
                f"Subject {subject} has several values of {key!r} in the condition "
                f"'{format_selection(asked)}'. Add {key}={values[-1]} to choose one, "
                f"or {key}={','.join(values)} to average them."
            )
    if len({frozenset(run.entities.items()) for run in runs}) < len(runs):
        raise ValueError(
            f"Nothing in their names tells {listing([run.file for run in runs])} "
            "apart. Check one of each into a new folder, or number their runs."
        )


def _check_no_overlap(groups: list[dict[str, list[Outcome]]]) -> None:
    files = [{run.label for runs in each.values() for run in runs} for each in groups]
    if len(files) == 2 and (common := files[0] & files[1]):
        raise ValueError(f"{min(common)} is in both conditions. Narrow --a or --b.")


def _all_subjects(outcomes: Sequence[Outcome], participants: Participants) -> list[str]:
    """List the subjects who have a recording, or a row among the participants."""
    recorded = {each.entities.get("subject", "") for each in outcomes} - {""}
    known = {*map(canonical, recorded), "emptyroom"}
    return sorted(
        recorded | {s for s in participants.rows if canonical(s) not in known}
    )


def _reason_to_leave_out(
    subject: str,
    expected: Sequence[tuple[Selection, list[Outcome]]],
    selections: Sequence[Selection],
    covariates: Covariates,
) -> str | None:
    """Give the reason to leave a subject out, if there is one."""
    if not any(runs for _, runs in expected):
        return f"no recording with {' or '.join(map(format_selection, selections))}"
    for selection, runs in expected:
        if not runs:
            return f"no recording with {format_selection(selection)}"
        for run in runs:
            if run.error:
                return f"{run.folder} failed: {run.error.rstrip('.')}"
    for name, values in covariates.items():
        if canonical(subject) not in values:
            return f"no value of {name!r}"
    return None


def _check_enough(sample: Sample, selections: Sequence[Selection]) -> None:
    for condition, selection in zip(sample.conditions, selections, strict=True):
        if len(condition) < 2:
            raise ValueError(
                f"A test needs two subjects or more, and {format_selection(selection)} "
                f"has {len(condition)}. {' '.join(sample.absences()[:3])}"
            )


def _diagnostic_warnings(runs: list[Outcome]) -> list[str]:
    """Count the recordings of which each diagnostic warned."""
    checks = (check for run in runs for check in run.cells["diagnostics"].split("; "))
    return [
        f"The diagnostic {check!r} warns of {count} of the {len(runs)} recordings. "
        f"{RECORDING_TABLE} says which."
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


def _run_test(
    groups: list[list[Result]],
    sample: Sample,
    covariates: Covariates,
    term: str | None,
    options: dict[str, Any],
) -> Any:
    """Choose the test and run it.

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
        {name: values[canonical(subject)] for name, values in covariates.items()}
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


def _condition_name(own: Selection, other: Selection) -> str:
    """Name a condition by what sets it apart, as "closed" or "run 1"."""
    parts = []
    for key, values in own.items():
        if values != other.get(key):
            text = " and ".join(values)
            parts.append(f"{key} {text}" if text[:1].isdecimal() else text)
    return ", ".join(parts)


def _subject_table(sample: Sample, covariates: Covariates) -> pd.DataFrame:
    """List each subject with the recordings that were used, or the reason for none."""
    labels = ["a", "b"][: len(sample.conditions)]
    rows = []
    for subject in sorted(set(sample.left_out).union(*sample.conditions)):
        row: dict[str, Any] = {"subject": subject}
        row["status"] = "left out" if subject in sample.left_out else "used"
        for label, condition in zip(labels, sample.conditions, strict=True):
            row[label] = " ".join(run.folder for run in condition.get(subject, []))
        row |= {
            name: values.get(canonical(subject)) for name, values in covariates.items()
        }
        rows.append(row | {"reason": sample.left_out.get(subject, "")})
    return pd.DataFrame(rows)


def _write_report(
    path: Path, flow: FlowResult, result: GroupResult, title: str, warnings: list[str]
) -> None:
    with open_report(path, title) as report:
        flow.add_to_report(report, warnings=warnings)
        result.add_to_report(report, title="Links")
