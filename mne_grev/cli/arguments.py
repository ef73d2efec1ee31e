"""Parse the command line."""

from __future__ import annotations

import argparse
from typing import Any, NoReturn

from .. import __version__
from ..batch.reading.anatomy import ATLAS
from . import flags


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Say what is wrong on one line, without the usage."""
        self.exit(2, f"mne-grev: error: {message} (see {self.prog} --help)\n")


def _add_command(
    commands: Any, name: str, text: str, groups: flags.Flags
) -> argparse.ArgumentParser:
    # Flags that are not given stay out, so the defaults live in the library alone.
    parser = commands.add_parser(
        name, help=text, description=text, argument_default=argparse.SUPPRESS
    )
    for title, members in (flags.COMMON | groups).items():
        group = parser.add_argument_group(title)
        for flag, how, explanation in members:
            group.add_argument(flag, **how, help=explanation)
    return parser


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
    _add_command(commands, "demo", text, flags.DEMO)

    text = "Check recordings, and write results, figures and reports."
    check = _add_command(commands, "check", text, flags.CHECK)
    check.usage = "%(prog)s FILE [FILE ...] --out DIR [options]"
    check.add_argument(
        "files", nargs="+", metavar="FILE", help="Raw or Epochs files, or a BIDS root"
    )

    text = "Test over the subjects that check has done, and write a group report."
    compare = _add_command(commands, "compare", text, flags.COMPARE)
    compare.usage = "%(prog)s RESULTS --a KEY=VALUE [--b KEY=VALUE] --out DIR [options]"
    compare.add_argument("results", metavar="RESULTS", help="the folder of check")
    return parser


def keywords(given: dict[str, Any]) -> dict[str, Any]:
    """Turn the flags of ``check`` into the keywords of ``check_files``."""
    found = dict(given)
    if found.get("conditional") == []:
        found["conditional"] = True
    if "sources" in found or "targets" in found:
        found["indices"] = [
            found.pop(end, slice(None)) for end in ("sources", "targets")
        ]
    if found.pop("atlas_nodes", False) and found.setdefault("nodes", ATLAS) != ATLAS:
        raise ValueError("Pass either --nodes or --atlas-nodes.")
    if found.get("montage", "").lower() == "none":
        found["montage"] = None
    return found
