"""The flags of each subcommand, and how their values are parsed.

A flag's name is that of the library's keyword.
"""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__

# For each heading in the help: the flags, their keywords for argparse, and their help.
Flags = dict[str, list[tuple[str, dict[str, Any], str]]]

_NUMBER = r"(\d+\.?\d*|\.\d+)"


def make_parser() -> argparse.ArgumentParser:
    """Describe the command and its subcommands."""
    parser = _Parser(
        prog="mne-grev", description="Granger causality, checked by time reversal."
    )
    parser.add_argument(
        "--version", action="version", version=f"mne-grev {__version__}"
    )
    commands = parser.add_subparsers(dest="command", required=True)

    text = "Check a simulated network, and print truth beside verdict."
    _add_command(commands, "demo", text, _DEMO)

    text = "Check recordings, and write results, figures and reports."
    check = _add_command(commands, "check", text, _CHECK)
    check.usage = "%(prog)s FILE [FILE ...] --out DIR [options]"
    check.add_argument(
        "files", nargs="+", metavar="FILE", help="Raw or Epochs files, or a BIDS root"
    )

    text = "Test over the subjects that check has done, and write a group report."
    compare = _add_command(commands, "compare", text, _COMPARE)
    compare.usage = "%(prog)s RESULTS --a KEY=VALUE [--b KEY=VALUE] --out DIR [options]"
    compare.add_argument("results", metavar="RESULTS", help="the folder of check")
    return parser


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Say what is wrong on one line, without the usage."""
        self.exit(2, f"mne-grev: error: {message} (see {self.prog} --help)\n")


def _add_command(
    commands: Any, name: str, text: str, groups: Flags
) -> argparse.ArgumentParser:
    # Flags that are not given are left out, so that the library's defaults apply.
    parser = commands.add_parser(
        name, help=text, description=text, argument_default=argparse.SUPPRESS
    )
    for title, members in (_COMMON | groups).items():
        group = parser.add_argument_group(title)
        for flag, keywords, explanation in members:
            group.add_argument(flag, **keywords, help=explanation)
    return parser


class _CollectPairs(argparse.Action):
    """Collect ``(name, value)`` pairs in a dict."""

    def __call__(
        self, parser: Any, namespace: Any, values: Any, flag: Any = None
    ) -> None:
        """Add the pairs of one use of the flag, and refuse a name that repeats."""
        found = getattr(namespace, self.dest, {})
        for name, value in (pair for pairs in values for pair in pairs):
            if name in found:
                parser.error(f"argument {flag}: {name!r} is given twice")
            found[name] = value
        setattr(namespace, self.dest, found)


class _CollectNames(argparse.Action):
    """Collect values that are separated by spaces or commas, or by the flag again."""

    def __call__(
        self, parser: Any, namespace: Any, values: Any, flag: Any = None
    ) -> None:
        """Add the values of one use of the flag."""
        parts = [part for value in values for part in value.split(",") if part]
        setattr(namespace, self.dest, getattr(namespace, self.dest, []) + parts)


def _literal(text: str) -> Any:
    if re.fullmatch(rf"-?{_NUMBER}", text):
        return float(text) if "." in text else int(text)
    return {"none": None, "true": True, "false": False}.get(text.lower(), text)


def _word_or_number(text: str) -> Any:
    """Read "none" as None, a number as such, and leave other words to the library."""
    return _literal(text.lower())


def _assignment(text: str, example: str) -> tuple[str, list[str]]:
    name, _, values = text.partition("=")
    if not name or not values:
        raise argparse.ArgumentTypeError(f"expected {example}, got {text!r}")
    return name, [value.strip() for value in values.split(",")]


def _band(text: str) -> list[tuple[str, tuple[float, float]]]:
    """Read ``alpha=8-13``, or just ``8-13``."""
    if not (match := re.fullmatch(rf"(?:(.+)[=:])?{_NUMBER}[-,:]{_NUMBER}", text)):
        raise argparse.ArgumentTypeError(f"a band reads like alpha=8-13, got {text!r}")
    return [(match[1] or f"{text} Hz", (float(match[2]), float(match[3])))]


def _nodes(text: str) -> list[tuple[str, list[str]]]:
    """Read ``front=F3,F4``, or a JSON file of such regions."""
    if not text.lower().endswith(".json") and not os.path.isfile(text):
        return [_assignment(text, "front=F3,F4 or a .json file")]
    from ..batch.tables import read_regions

    try:
        return list(read_regions(Path(text).expanduser()).items())
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _condition(text: str) -> list[tuple[str, list[str]]]:
    """Read ``task=closed`` or ``run=1,2``."""
    return [_assignment(text, "KEY=VALUE, as in task=closed")]


def _reader_option(text: str) -> list[tuple[str, Any]]:
    """Read ``data_format=int16``. Commas make a list."""
    name, texts = _assignment(text, "KEY=VALUE, as in data_format=int16")
    values = [_literal(each) for each in texts]
    return [(name, values if len(texts) > 1 else values[0])]


_SWITCH: dict[str, Any] = {"action": "store_true"}
_NAMES: dict[str, Any] = {"nargs": "+", "action": _CollectNames, "metavar": "NAME"}
_SECONDS: dict[str, Any] = {"type": float, "metavar": "S"}
_COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
_WORD_OR_NUMBER: dict[str, Any] = {"type": _word_or_number}
_FILE: dict[str, Any] = {"metavar": "FILE"}


def _pairs(read: Any, metavar: str) -> dict[str, Any]:
    return {"nargs": "+", "type": read, "action": _CollectPairs, "metavar": metavar}


def _turns_off(keyword: str) -> dict[str, Any]:
    return {"action": "store_false", "dest": keyword}


_PERMUTATIONS = [
    ("--n-permutations", _COUNT, "how many permutations (default: 1024)"),
    ("--seed", _COUNT | {"dest": "rng"}, "their seed (default: 0)"),
]

_COMMON: Flags = {
    "output": [
        ("--out", {"required": True, "metavar": "DIR"}, "where to write"),
        ("--overwrite", _SWITCH, "replace earlier results in DIR"),
        ("--quiet", _SWITCH, "print only warnings and errors"),
    ]
}

_DEMO: Flags = {"simulation": [("--seed", _COUNT, "its seed (default: 0)")]}

_CHECK: Flags = {
    "recordings": [
        ("--subject", _NAMES, "only these subjects"),
        ("--session", _NAMES, "only these sessions"),
        ("--task", _NAMES, "only these tasks"),
        ("--run", _NAMES, "only these runs"),
        (
            "--name-pattern",
            {"metavar": "TEXT"},
            "how to read those four from other names, as in 'S{subject}R{task}'",
        ),
        (
            "--reader",
            {"metavar": "NAME"},
            "read with mne.io.read_raw_NAME (default: by the extension)",
        ),
        (
            "--reader-options",
            _pairs(_reader_option, "KEY=VALUE"),
            "the reader's keywords, such as data_format=int16",
        ),
        ("--n-jobs", _COUNT, "recordings at a time (default: one per core, up to 4)"),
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
        (
            "--align",
            _WORD_OR_NUMBER,
            "remove the equipment's delays: auto (default) or none",
        ),
        (
            "--decim",
            _WORD_OR_NUMBER,
            "the factor by which to lower the rate (default: auto, a ladder of rates "
            "unless --order is a number)",
        ),
        (
            "--keep-transients",
            _turns_off("remove_transients"),
            "do not leave out pops, steps and unmarked joins",
        ),
        (
            "--line-freq",
            _WORD_OR_NUMBER,
            "mains hum to remove: auto (default), Hz or none",
        ),
        (
            "--detrend",
            _WORD_OR_NUMBER,
            "auto (default), local, none or a polynomial's degree",
        ),
        ("--difference", _COUNT, "how many times to difference the data"),
        (
            "--keep-evoked",
            _turns_off("remove_evoked"),
            "do not remove each event type's average from epochs",
        ),
    ],
    "model": [
        ("--order", _WORD_OR_NUMBER, "a number of lags, or bic (default), aic or hq"),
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
            _pairs(_nodes, "NODE"),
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
            "its regions: a parcellation such as aparc, or the file of a volume atlas "
            "(needs the extra 'atlas')",
        ),
        ("--subjects-dir", {"metavar": "DIR"}, "FreeSurfer's folder with that atlas"),
        ("--atlas-nodes", _SWITCH, "check between those regions, not between channels"),
    ],
    "frequency and time": [
        (
            "--bands",
            _pairs(_band, "BAND"),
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

_COMPARE: Flags = {
    "conditions": [
        (
            "--a",
            _pairs(_condition, "KEY=VALUE") | {"required": True},
            "the first condition, such as task=closed. A key is subject, session, "
            "task, run, event or a column of participants.tsv",
        ),
        (
            "--b",
            _pairs(_condition, "KEY=VALUE"),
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
        ("--measure", {}, "for links: mtrgc (default), trgc, gc or another estimate"),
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
