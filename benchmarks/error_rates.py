"""Check the error rates that guard the input stage, and fail if one is missed.

    python benchmarks/error_rates.py [--data FOLDER] [--sets 40] [PART ...]

Each row is a share over seeded data sets, held to its target. Chance is allowed for
with two standard errors. The folder holds the real recordings and the head model;
without it, the rows that need them are left out.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import calibration
import contrast_calibration
import equipment
import equipment_scenarios
import group_calibration
import mne
import numpy as np
import scenarios
import time_scales
from joblib import Parallel, delayed

import mne_grev as grev


class Target(NamedTuple):
    """The range that the mean of a share has to lie in."""

    name: str
    at_least: float = 0.0
    at_most: float = 1.0


class Row(NamedTuple):
    """A kind of data. ``measure(seed)`` gives one share for each target."""

    name: str
    measure: Callable
    targets: list[Target]


NO_LINK = [Target("p_link < 0.05", at_most=0.06), Target("any link", at_most=0.1)]
ONE_LINK = [Target("found", at_least=0.95), Target("reversed", at_most=0.02)]
FAMILY_WISE = [Target("any finding", at_most=0.05)]


def _with_real(cases, data, kind):
    bands = [(1, None), (1, 40)] if data else []
    return cases + [scenarios.real(data / "eegmmidb", band, kind) for band in bands]


def _checks(cases, score, targets):
    def measure(case, seed):
        return score(calibration.check(case, seed))

    return [Row(equipment.title(c), partial(measure, c), targets) for c in cases]


def independent(data):
    """Independent channels with artefacts."""
    return _checks(
        _with_real(scenarios.TRAPS, data, "null"),
        lambda check: [calibration.below(check, "p_gc")],
        [Target("p_gc < 0.05", at_most=0.08)],
    )


def mixtures(data):
    """Mixed sources with no link."""
    cases = _with_real(scenarios.MIXTURES, data, "mixed")
    return _checks(cases, equipment.false_links, NO_LINK)


def links(data):
    """One true link."""
    cases = _with_real(scenarios.LINKS, data, "link")
    return _checks(cases, lambda check: check.confirmed[[0, 1], [1, 0]], ONE_LINK)


def delays(data):
    """Equipment faults with no link."""

    def measure(n_channels, fault, seed):
        gain = equipment_scenarios.head_gain(data / "head", n_channels)
        as_recorded = equipment_scenarios.as_recorded
        return equipment.false_links(equipment.no_link(gain, fault, as_recorded, seed))

    return [
        Row(f"{equipment.title(fault)}, {n}", partial(measure, n, fault), NO_LINK)
        for n in (equipment.SIZES if data else ())
        for fault in equipment_scenarios.FAULTS
    ]


def scales(data):
    """One clear link at a random rate, band and delay, with artefacts and filters."""

    def measure(row, seed):
        return time_scales.outcome(seed)[row]

    targets = [Target("found", at_least=0.95), Target("backwards", at_most=0.02)]
    names = "Temporal", "In its band"
    return [Row(name, partial(measure, row), targets) for row, name in enumerate(names)]


def contrasts(data):
    """Contrasts in which no link changes."""

    def measure(design, null, seed):
        rng = np.random.default_rng(seed)
        return [contrast_calibration.null_study(design, null, rng, None)]

    return [
        Row(f"{design}, {null}", partial(measure, design, null), FAMILY_WISE)
        for design in contrast_calibration.DESIGNS
        for null in contrast_calibration.NULLS
    ]


def groups(data):
    """Groups that differ only in their amounts of data."""
    designs = "paired", "independent", "regression"

    def measure(analysis, seed):
        study = group_calibration.run_study(analysis, "coupled", 3, "bic", seed)
        return [study[design].any() for design in designs]

    targets = [Target(design, at_most=0.05) for design in designs]
    return [Row(a, partial(measure, a), targets) for a in group_calibration.ANALYSES]


def flow(data):
    """Net outflow over subjects and within a recording, and flow between sets."""
    shared = "a shared sender"

    def over_subjects(links, seed):
        found = group_calibration.flow_findings(links, seed)
        return [found[test] for test in ("nodes", "nodes, paired", "sets")]

    def within(kind, seed):
        return [group_calibration.recording_findings(kind, seed)["finding"]]

    false = [Target(test, at_most=0.05) for test in ("nodes", "paired", "sets")]
    true = [Target("nodes", at_least=0.85), Target("paired"), Target("sets")]
    found = [Target("found", at_least=0.95)]
    return [
        Row(links, partial(over_subjects, links), true if links == shared else false)
        for links in group_calibration.FLOWS
    ] + [
        Row(kind, partial(within, kind), found if kind == "a sender" else FAMILY_WISE)
        for kind in group_calibration.RECORDINGS
    ]


def interactions(data):
    """The search for interactions where there are none."""

    def measure(seed):
        rng = np.random.default_rng(seed)
        x = equipment_scenarios.scalp(
            rng, equipment_scenarios.head_gain(data / "head", 32)
        )
        return [len(grev.find_interactions(equipment_scenarios.as_raw(x), rng=rng)) > 0]

    return [Row("32 channels", measure, FAMILY_WISE)] if data else []


PARTS = (
    independent,
    mixtures,
    links,
    scales,
    delays,
    contrasts,
    groups,
    flow,
    interactions,
)


def holds(shares, target):
    """Tell whether the shares of some data sets are compatible with a target."""
    mean, slack = np.mean(shares), 2 * np.std(shares) / np.sqrt(len(shares))
    return target.at_least - slack <= mean <= target.at_most + slack


def _quietly(measure, seed):
    with mne.use_log_level("error"):
        return measure(seed)


def main():
    """Print every row, and return the number of targets that are missed."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(p.__name__ for p in PARTS))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--sets", type=int, default=40)
    args, n_missed = parser.parse_args(), 0
    for part in PARTS:
        if args.parts and part.__name__ not in args.parts:
            continue
        print(f"\n{part.__doc__}")
        for row in part(args.data):
            jobs = (delayed(_quietly)(row.measure, seed) for seed in range(args.sets))
            table, cells = np.array(Parallel(-1)(jobs), float), []
            for target, shares in zip(row.targets, table.T, strict=True):
                missed = not holds(shares, target)
                cells.append(f"{target.name} {shares.mean():.1%}" + " MISSED" * missed)
                n_missed += missed
            print(f"  {row.name}: {', '.join(cells)}", flush=True)
    print(f"\n{n_missed} targets missed.")
    return n_missed


if __name__ == "__main__":
    sys.exit(main() > 0)
