"""The flags of each subcommand, by group. Their names are the library's keywords."""

from __future__ import annotations

import argparse
from typing import Any

from . import values

Flags = dict[str, list[tuple[str, dict[str, Any], str]]]

_SWITCH: dict[str, Any] = {"action": "store_true"}
_NAMES: dict[str, Any] = {"nargs": "+", "action": values.Listed, "metavar": "NAME"}
_SECONDS: dict[str, Any] = {"type": float, "metavar": "S"}
_COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
_EITHER: dict[str, Any] = {"type": values.word_or_number}
_FILE: dict[str, Any] = {"metavar": "FILE"}


def _pairs(read: Any, metavar: str) -> dict[str, Any]:
    return {"nargs": "+", "type": read, "action": values.Named, "metavar": metavar}


def _turns_off(keyword: str) -> dict[str, Any]:
    return {"action": "store_false", "dest": keyword}


_PERMUTATIONS = [
    ("--n-permutations", _COUNT, "how many permutations (default: 1024)"),
    ("--seed", _COUNT | {"dest": "rng"}, "their seed (default: 0)"),
]

COMMON: Flags = {
    "output": [
        ("--out", {"required": True, "metavar": "DIR"}, "where to write"),
        ("--overwrite", _SWITCH, "replace earlier results in DIR"),
        ("--quiet", _SWITCH, "print only warnings and errors"),
    ]
}

DEMO: Flags = {"simulation": [("--seed", _COUNT, "its seed (default: 0)")]}

CHECK: Flags = {
    "recordings": [
        ("--subject", _NAMES, "only these subjects"),
        ("--session", _NAMES, "only these sessions"),
        ("--task", _NAMES, "only these tasks"),
        ("--run", _NAMES, "only these runs"),
        (
            "--name-pattern",
            {"metavar": "TEXT"},
            "where names that are not BIDS hold those four, as in 'S{subject}R{task}'",
        ),
        (
            "--reader",
            {"metavar": "NAME"},
            "read with mne.io.read_raw_NAME (default: by the extension)",
        ),
        (
            "--reader-options",
            _pairs(values.reader_option, "KEY=VALUE"),
            "the reader's keywords, such as data_format=int16",
        ),
        ("--n-jobs", _COUNT, "recordings at a time (default: one a core, up to 4)"),
        ("--no-report", _turns_off("report"), "draw no figures and no report: faster"),
    ],
    "data": [
        ("--picks", _NAMES, "channel names or types (default: good data channels)"),
        ("--events", _NAMES, "cut epochs around these annotations or trigger codes"),
        ("--split-events", _SWITCH, "give each of those events its own result"),
        ("--tmin", _SECONDS, "the first time to use, in the recording or in an epoch"),
        ("--tmax", _SECONDS, "the last time to use"),
        (
            "--montage",
            {},
            "one of MNE's montages, a file, or none (default: auto, the 10-05 system "
            "if there are no positions and the names match)",
        ),
    ],
    "cleaning": [
        ("--align", _EITHER, "remove the equipment's delays: auto (default) or none"),
        (
            "--decim",
            _EITHER,
            "the factor by which to lower the rate (default: auto, which is 1 if "
            "--order is a number)",
        ),
        (
            "--keep-transients",
            _turns_off("remove_transients"),
            "do not leave out pops, steps and unmarked joins",
        ),
        ("--line-freq", _EITHER, "mains hum to remove: auto (default), Hz or none"),
        ("--detrend", _EITHER, "auto (default), local, none or a polynomial's degree"),
        ("--difference", _COUNT, "how many times to difference the data"),
        (
            "--keep-evoked",
            _turns_off("remove_evoked"),
            "do not remove each event type's average from epochs",
        ),
    ],
    "model": [
        ("--order", _EITHER, "a number of lags, or bic (default), aic or hq"),
        ("--max-order", _COUNT, "the highest order that a criterion tries"),
        ("--per-pair", _SWITCH, "give each pair its own order"),
        (
            "--same-order",
            _SWITCH,
            "fit all files at the highest order that any chooses",
        ),
        ("--sources", _NAMES, "compute only links from these"),
        ("--targets", _NAMES, "compute only links to these"),
        (
            "--conditional",
            _NAMES | {"nargs": "*"},
            "condition on these or, without names, on all other channels",
        ),
        ("--estimator", {}, "regression (default) or state_space"),
        (
            "--nodes",
            _pairs(values.nodes, "NODE"),
            "regions such as front=F3,F4 back=O1,O2, or a .json file of them",
        ),
        ("--n-components", _COUNT, "principal components to keep of each node"),
        ("--orthogonalize", _SWITCH, "correct leakage, for source-space data"),
    ],
    "sources": [
        (
            "--interactions",
            {"action": argparse.BooleanOptionalAction},
            "search for interacting sources (default: with 16 or more EEG or MEG "
            "channels)",
        ),
        (
            "--forward",
            _FILE,
            "a head model that locates them, or sphere. In the path, {subject} stands "
            "for each recording's",
        ),
        (
            "--atlas",
            {"metavar": "NAME"},
            "its regions: a parcellation such as aparc, or the file of a volume atlas",
        ),
        ("--subjects-dir", {"metavar": "DIR"}, "FreeSurfer's folder with that atlas"),
        ("--atlas-nodes", _SWITCH, "check between those regions, not between channels"),
    ],
    "frequency and time": [
        (
            "--bands",
            _pairs(values.band, "BAND"),
            "a verdict for each band, such as alpha=8-13 beta=13-30",
        ),
        (
            "--freqs",
            {"nargs": "+", "type": float, "metavar": "HZ"},
            "a verdict at each frequency",
        ),
        ("--window", _SECONDS, "the length of sliding windows"),
        ("--step", _SECONDS, "the time between windows (default: half a window)"),
    ],
    "verdict": [
        ("--test", {}, "robust (default), f or pegc"),
        ("--alpha", {"type": float}, "the significance level (default: 0.05)"),
        ("--correction", {}, "fdr (default), holm, bonferroni, cluster or none"),
        ("--rule", {}, "mtrgc (default), trgc or sign"),
        *_PERMUTATIONS,
    ],
}

COMPARE: Flags = {
    "conditions": [
        (
            "--a",
            _pairs(values.condition, "KEY=VALUE") | {"required": True},
            "the first condition, such as task=closed. A key is subject, session, "
            "task, run, event or a column of participants.tsv",
        ),
        (
            "--b",
            _pairs(values.condition, "KEY=VALUE"),
            "the condition to subtract (default: test the first against zero)",
        ),
        (
            "--covariate",
            _NAMES | {"dest": "covariates"},
            "columns of participants.tsv. Two groups are compared with these held "
            "equal; otherwise the effect of the first is tested",
        ),
        ("--term", {"metavar": "NAME"}, "test the effect of this covariate instead"),
        ("--participants", _FILE, "a table to use in place of participants.tsv"),
    ],
    "test": [
        ("--measure", {}, "mtrgc (default), trgc, gc or another estimate"),
        (
            "--correction",
            {},
            "auto (default: by permutations), nbs, holm, bonferroni, fdr or none",
        ),
        ("--alpha", {"type": float}, "the significance level (default: 0.05)"),
        ("--tail", {"type": int}, "0 for any effect, 1 for positive, -1 for negative"),
        *_PERMUTATIONS,
    ],
}
