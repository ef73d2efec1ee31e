"""Read the values of flags."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path
from typing import Any

from ..batch.reading.side_files import read_regions

_NUMBER = r"(\d+\.?\d*|\.\d+)"
_BAND = re.compile(rf"(?:(.+)[=:])?{_NUMBER}[-,:]{_NUMBER}")
_CONSTANTS = {"none": None, "true": True, "false": False}


class Named(argparse.Action):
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


class Listed(argparse.Action):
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
    return _CONSTANTS.get(text.lower(), text)


def word_or_number(text: str) -> Any:
    """Read "none" as None, a number as such, and leave other words to the library."""
    return _literal(text.lower())


def band(text: str) -> list[tuple[str, tuple[float, float]]]:
    """Read ``alpha=8-13``, or just ``8-13``."""
    if not (match := _BAND.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"a band reads like alpha=8-13, got {text!r}")
    return [(match[1] or f"{text} Hz", (float(match[2]), float(match[3])))]


def _assignment(text: str, example: str) -> tuple[str, list[str]]:
    name, _, values = text.partition("=")
    if not name or not values:
        raise argparse.ArgumentTypeError(f"expected {example}, got {text!r}")
    return name, [value.strip() for value in values.split(",")]


def nodes(text: str) -> list[tuple[str, list[str]]]:
    """Read ``front=F3,F4``, or a JSON file of such regions."""
    if not text.lower().endswith(".json") and not os.path.isfile(text):
        return [_assignment(text, "front=F3,F4 or a .json file")]
    try:
        return list(read_regions(Path(text).expanduser()).items())
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def condition(text: str) -> list[tuple[str, list[str]]]:
    """Read ``task=closed`` or ``run=1,2``."""
    return [_assignment(text, "KEY=VALUE, as in task=closed")]


def reader_option(text: str) -> list[tuple[str, Any]]:
    """Read ``data_format=int16``. Commas make a list."""
    name, texts = _assignment(text, "KEY=VALUE, as in data_format=int16")
    values = [_literal(each) for each in texts]
    return [(name, values if len(texts) > 1 else values[0])]
