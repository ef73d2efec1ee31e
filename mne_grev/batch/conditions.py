"""Sort a study's recordings into conditions by subject, and say who is left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..utils.messages import listing
from .reading.entities import FULL_NAMES, Wanted, bare, check_wanted, is_wanted, spell
from .reading.participants import Participants
from .writing.tables import Outcome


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


def draw_sample(
    outcomes: Sequence[Outcome],
    selections: Sequence[Wanted],
    participants: Participants,
    covariates: Mapping[str, Mapping[str, float | str]],
) -> Sample:
    """Find the subjects who have all that a test of these conditions needs.

    The conditions are paired if any subject is in both, and otherwise independent.
    """
    selections = [
        {FULL_NAMES.get(key, key): values for key, values in selection.items()}
        for selection in selections
    ]
    groups = [_select(outcomes, selection, participants) for selection in selections]
    _check_apart(groups)
    paired = len(groups) == 2 and not groups[0].keys().isdisjoint(groups[1])
    left_out = {}
    for subject in _everyone(outcomes, participants):
        expected = [
            (selection, group.get(subject, []))
            for selection, group in zip(selections, groups, strict=True)
            if paired or subject in group
        ]
        if reason := _why_not(subject, expected, selections, covariates):
            left_out[subject] = reason
    conditions = [
        {subject: group[subject] for subject in sorted(group.keys() - left_out.keys())}
        for group in groups
    ]
    return Sample(conditions, paired, left_out)


def name_condition(own: Wanted, other: Wanted) -> str:
    """Name a condition by what sets it apart, as "closed" or "run 1"."""
    parts = []
    for key, values in own.items():
        if values != other.get(key):
            text = " and ".join(values)
            parts.append(f"{key} {text}" if text[:1].isdecimal() else text)
    return ", ".join(parts)


def _select(
    outcomes: Sequence[Outcome], selection: Wanted, participants: Participants
) -> dict[str, list[Outcome]]:
    """Return the recordings of one condition, by subject."""
    traits = [
        participants.of(each.entities.get("subject", "")) | each.entities
        for each in outcomes
    ]
    check_wanted(traits, selection)
    group: dict[str, list[Outcome]] = {}
    for outcome, own in zip(outcomes, traits, strict=True):
        if not is_wanted(own, selection):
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


def _check_only_runs_differ(subject: str, runs: list[Outcome], asked: Wanted) -> None:
    """Refuse to average a subject's tasks or sessions unless they are asked for."""
    keys = {key for run in runs for key in run.entities} - {"run", *asked}
    for key in sorted(keys):
        values = sorted({run.entities.get(key, "") for run in runs})
        if len(values) > 1:
            raise ValueError(
                f"Subject {subject} has several values of {key!r} in the condition "
                f"'{spell(asked)}'. Add {key}={values[-1]} to choose one, or "
                f"{key}={','.join(values)} to average them."
            )
    if len({frozenset(run.entities.items()) for run in runs}) < len(runs):
        raise ValueError(
            f"Nothing in their names tells {listing([run.file for run in runs])} "
            "apart. Check one of each into a new folder, or number their runs."
        )


def _check_apart(groups: list[dict[str, list[Outcome]]]) -> None:
    files = [{run.label for runs in each.values() for run in runs} for each in groups]
    if len(files) == 2 and (common := files[0] & files[1]):
        raise ValueError(f"{min(common)} is in both conditions. Narrow --a or --b.")


def _everyone(outcomes: Sequence[Outcome], participants: Participants) -> list[str]:
    """List the subjects who have a recording, or a row among the participants."""
    recorded = {each.entities.get("subject", "") for each in outcomes} - {""}
    known = {*map(bare, recorded), "emptyroom"}
    return sorted(recorded | {s for s in participants.rows if bare(s) not in known})


def _why_not(
    subject: str,
    expected: Sequence[tuple[Wanted, list[Outcome]]],
    selections: Sequence[Wanted],
    covariates: Mapping[str, Mapping[str, float | str]],
) -> str | None:
    """Give the reason to leave a subject out, if there is one."""
    if not any(runs for _, runs in expected):
        return f"no recording with {' or '.join(map(spell, selections))}"
    for selection, runs in expected:
        if not runs:
            return f"no recording with {spell(selection)}"
        for run in runs:
            if run.error:
                return f"{run.folder} failed: {run.error.rstrip('.')}"
    for name, values in covariates.items():
        if bare(subject) not in values:
            return f"no value of {name!r}"
    return None
