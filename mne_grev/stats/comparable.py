"""Checking that results mean the same, and are of the subjects that a design needs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from ..results import GroupResult, Interactions, Result
from ..utils.messages import listing, warn
from .linear_model import Regressors, column_space, spans

# Settings that change what a value means, and not just how precise it is.
_MEANING = ("conditional", "inverse", "orthogonalize", "difference", "window")
_MEANING_OF_METHOD = ("method", "bandwidth", "n_cycles")
# The same for results that are themselves contrasts.
_MEANING_OF_EFFECT = ("measure", "design", "covariate", "term")
if TYPE_CHECKING:
    from pandas import DataFrame

_SUBJECT_COLUMNS = ("subject", "subject_id", "participant", "participant_id")


def as_results(results: Any, name: str) -> list[Result]:
    """Return one result or several as a list."""
    several = isinstance(results, Iterable) and not isinstance(results, str)
    found = list(results) if several else [results]
    for item in found:
        if isinstance(item, Interactions):
            raise TypeError(
                f"{name} holds Interactions, whose sources differ from one search to "
                "the next. Search all subjects at once, as in find_interactions("
                "{'sub-01': raw_1, ...}), which tests over subjects. Its get_sources() "
                "then gives each subject the same sources to analyse and compare."
            )
        if not isinstance(item, Result):
            raise TypeError(
                f"{name} must hold results of granger(), spectral_granger(), "
                "check_time_reversal(), phase_slope_index() or contrast(), got "
                f"{type(item).__name__}. Read saved ones with read_granger()."
            )
    if not found:
        raise ValueError(f"{name} holds no results.")
    return found


def check_comparable(groups: dict[str, list[Result]]) -> None:
    """Refuse results whose values do not mean the same, and name the first such."""
    labelled = {
        f"{name}[{index}]": result
        for name, results in groups.items()
        for index, result in enumerate(results)
    }
    (first, expected), *others = [(k, _traits(r)) for k, r in labelled.items()]
    for label, traits in others:
        for trait, value in traits.items():
            if not _same(value, expected[trait]):
                raise ValueError(
                    f"{first} and {label} differ in {trait}: {_show(expected[trait])} "
                    f"against {_show(value)}. Compute all results with the same "
                    "settings and sampling rate, or crop() them to common axes."
                )
    _check_nodes(labelled)
    if len(references := references_of(list(labelled.values()))) > 1:
        warn(
            f"The EEG reference differs between the results: {listing(references)}. "
            "Links and flow between electrodes depend on it. Give all recordings one "
            "with set_eeg_reference()."
        )
    for name, results in groups.items():
        _check_components(name, results)
        asked = {str(r.settings.conditions or r.settings.baseline) for r in results}
        if len(asked) > 1:
            shown = ", ".join(sorted(asked))
            warn(f"The results in {name} are of different contrasts: {shown}.")


def references_of(results: list[Result]) -> list[str]:
    """List the EEG references of the results, where they are known."""
    return sorted({result.provenance.reference or "" for result in results} - {""})


def numbered_components(names: list[str]) -> list[str]:
    """Return the names that MNE gives to ICA components."""
    return [name for name in names if re.fullmatch(r"ICA\d{3}", name)]


def _check_components(name: str, results: list[Result]) -> None:
    """Refuse to match ICA components by number, unless one recording has them all."""
    records = [result.provenance for result in results]
    one_subject = all(r.subject and r.subject == records[0].subject for r in records)
    one_recording = len({r.epoch for r in records} - {None}) == len(records)
    found = [numbered_components(result.names) for result in results]
    if sum(map(bool, found)) > 1 and not (one_subject or one_recording):
        raise ValueError(
            f"The results in {name} have ICA components as nodes, and "
            f"{max(found, key=len)[0]!r} is another source in each subject. For "
            "sources that subjects share, use find_interactions({'sub-01': raw_1, ...})"
            ". If the components do match, as from one ICA of all the data, give them "
            "names with rename()."
        )


def _traits(result: Result) -> dict[str, Any]:
    settings = result.settings
    bands = result.bands and [(name, *edges) for name, edges in result.bands.items()]
    is_effect = "effect" in result.measures
    is_spectral = bands or result.freqs is not None
    return {
        "kind": kind_of(result),
        **{key: settings[key] for key in _MEANING_OF_METHOD},
        "sampling rate": float(result.sfreq),
        "frequencies": result.freqs,
        "bands": bands,
        "times": result.times,
        "sets of nodes": settings.node_sets
        and dict(sorted(settings.node_sets.items())),
        "decim": None if is_spectral else result.provenance.decim,
        "estimator": None if is_spectral else settings.estimator,
        **{key: settings[key] or None for key in _MEANING},
        **{key: settings[key] if is_effect else None for key in _MEANING_OF_EFFECT},
    }


def kind_of(result: Result) -> str:
    """Name what made a result. Averaging over runs or into bands leaves that alone."""
    if "effect" in result.measures:
        return GroupResult.__name__
    if result.from_check:
        return "ReversalCheck"
    return result.provenance.kind or type(result).__name__


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, float | np.ndarray) and isinstance(other, float | np.ndarray):
        return np.shape(one) == np.shape(other) and np.allclose(one, other, 1e-5, 1e-6)
    return np.ndim(one) == np.ndim(other) and np.array_equal(one, other)


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.size} from {value.min():g} to {value.max():g}"
    return repr(value)


def component_count(result: Result, node: str) -> int | None:
    """Return the number of components that was asked for a node, if any."""
    asked = result.settings.n_components
    return asked.get(node) if isinstance(asked, dict) else asked


def _check_nodes(labelled: dict[str, Result]) -> None:
    """Refuse nodes of one name that stand for different signals."""
    distinct: dict[str, tuple[str, Result]] = {}
    for label, result in labelled.items():
        definition = result.settings.nodes, result.settings.n_components
        distinct.setdefault(repr((definition, _good_channels(result))), (label, result))
    for (label, one), (other_label, other) in combinations(distinct.values(), 2):
        for node in (name for name in one.names if name in other.names):
            counts = component_count(one, node), component_count(other, node)
            if counts[0] != counts[1]:
                raise ValueError(
                    f"{label} and {other_label} differ in n_components for {node!r}: "
                    f"{counts[0]} against {counts[1]}. Compute all with the same."
                )
            if not _same_node(one, other, node):
                first, second = (listing(_members(r, node)) for r in (one, other))
                raise ValueError(
                    f"The node {node!r} has the channels {first} in {label}, but "
                    f"{second} in {other_label}. Compute all results with the same "
                    "nodes=. A node may lack channels that are bad or absent in a "
                    "recording."
                )


def has_sensor_nodes(result: Result) -> bool:
    """Tell nodes of channels from regions, whose sources differ from head to head."""
    return result.provenance.input != "source" and not result.settings.inverse


def _members(result: Result, node: str) -> list[str]:
    return (result.settings.nodes or {}).get(node, [node])


def _good_channels(result: Result) -> list[str]:
    """List the channels that a result's nodes could have had, as far as is known."""
    in_nodes = [c for node in (result.settings.nodes or {}).values() for c in node]
    return result.provenance.good_channels or in_nodes


def _same_node(one: Result, other: Result, node: str) -> bool:
    """Tell whether a node's channels differ only by those that a recording lacks."""
    if not (has_sensor_nodes(one) and has_sensor_nodes(other)):
        return True
    first, second = set(_members(one, node)), set(_members(other, node))
    left_out = (first - second) & set(_good_channels(other))
    left_out |= (second - first) & set(_good_channels(one))
    return bool(first & second) and not left_out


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
