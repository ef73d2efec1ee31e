"""The small files that users write by hand: regions, positions and participants."""

from __future__ import annotations

import csv
import json
import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...utils.messages import listing

_MISSING = ("", "n/a", "na", "nan", "#n/a")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def read_regions(path: Path) -> dict[str, list[str]]:
    """Read the channels of each region from a JSON file."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        check_once(path, (name for name, _ in pairs))
        return dict(pairs)

    expected = f'{path} must be JSON like {{"front": ["F3", "F4"], "back": ["O1"]}}'
    try:
        regions = json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except (OSError, json.JSONDecodeError, UnicodeError) as error:
        raise ValueError(f"{expected}, in UTF-8 ({error}).") from error
    if not isinstance(regions, dict) or not regions:
        raise ValueError(f"{expected}.")
    for name, channels in regions.items():
        members = channels if isinstance(channels, list) else [channels]
        if not members or not all(isinstance(each, str | int) for each in members):
            raise ValueError(f"{expected}, but {name!r} has {json.dumps(channels)}.")
        regions[name] = [m.strip() if isinstance(m, str) else m for m in members]
    return regions


def read_rows(path: Path) -> dict[int, list[str]]:
    """Read the rows of a table that are not empty, by the number of their line.

    The cells are separated by tabs, semicolons, commas or spaces: by the first of
    these that the first row has.
    """
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError as error:
        raise ValueError(
            f'{path} is not text in UTF-8. Save it as "CSV UTF-8".'
        ) from error
    first = next((line.strip() for line in lines if line.strip()), "")
    delimiter = next((sign for sign in "\t;," if sign in first), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    stripped = ([cell.strip() for cell in row] for row in reader)
    rows = {line: row for line, row in enumerate(stripped, 1) if any(row)}
    if not rows:
        raise ValueError(f"{path} is empty.")
    return rows


def is_missing(cell: str) -> bool:
    """Tell whether a cell says that its value is not known."""
    return cell.lower() in _MISSING


def to_number(cell: str) -> float | None:
    """Read a number with a decimal point or comma: NaN if missing, None for text."""
    if is_missing(cell):
        return math.nan
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def check_once(path: Path, names: Iterable[str]) -> None:
    """Refuse names that a file gives more than once."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{path} has {listing(repeated)} twice. Keep one of each.")
