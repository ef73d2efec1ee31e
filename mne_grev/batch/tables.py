"""The small files that users write by hand: positions, participants and regions."""

from __future__ import annotations

import codecs
import csv
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..utils.messages import listing
from .recordings import canonical

_MISSING = ("", "n/a", "#n/a")
# R and MATLAB write these for a missing number. Among text they are a category.
_NOT_A_NUMBER = ("na", "nan")
_MINUS = "\N{MINUS SIGN}"
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_NAME_HEADINGS = ("name", "ch_name", "label", "labels", "channel", "electrode")
_POSITIONS_LAYOUT = "A row holds a name, x, y and z, under at most one row of headings."
# Electrodes lie 3 to 30 cm from the origin, so their distance from it shows the unit.
# Each entry is the least and the greatest distance, and the factor to metres.
_UNITS = {
    "metres": (0.03, 0.3, 1.0),
    "a unit sphere": (0.9, 1.1, 0.095),  # This is MNE's default radius of a head.
    "centimetres": (3.0, 30.0, 0.01),
    "millimetres": (30.0, 300.0, 0.001),
}


def read_positions(path: Path) -> dict[str, np.ndarray]:
    """Read the x, y and z of each electrode from a table, in metres."""
    rows = _read_rows(path)
    first_line, first_row = next(iter(rows.items()))
    # An .xyz file has a count, the coordinates and then the name.
    columns = [4, 1, 2, 3] if path.suffix.lower() == ".xyz" else [0, 1, 2, 3]
    if all(not cell or _to_number(cell) is None for cell in first_row):
        columns = _position_columns(rows.pop(first_line)) or columns
    found = []
    for line, row in rows.items():
        cells = [row[column] for column in columns if column < len(row)]
        xyz = [_to_number(cell) for cell in cells[1:]]
        if len(cells) < len(columns) or not cells[0] or None in xyz:
            raise ValueError(f"{path}, line {line}, has {row}. {_POSITIONS_LAYOUT}")
        found.append((cells[0], np.array(xyz)))
    _check_unique(path, (name for name, _ in found))
    known = {name: xyz for name, xyz in found if np.isfinite(xyz).all()}
    return _in_metres(path, known)


def _position_columns(headings: list[str]) -> list[int] | None:
    """Find the name, x, y and z among headings such as "Label" and "X (mm)"."""
    words = [heading.lower().partition(" ")[0] for heading in headings]
    if not {"x", "y", "z"} <= set(words):
        return None
    axes = [words.index(axis) for axis in "xyz"]
    others = [column for column in range(len(words)) if column not in axes]
    names = [column for column in others if words[column] in _NAME_HEADINGS]
    return [(names or others or [len(words)])[0], *axes]


def _in_metres(path: Path, positions: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if not positions:
        raise ValueError(f"{path} holds no position. {_POSITIONS_LAYOUT}")
    distance = np.median(np.linalg.norm(list(positions.values()), axis=1))
    for least, greatest, factor in _UNITS.values():
        if least <= distance < greatest:
            return {name: factor * xyz for name, xyz in positions.items()}
    raise ValueError(
        f"The positions in {path} lie about {distance:.3g} from the origin, which fits "
        f"no head in {', '.join(_UNITS)}. Give them in metres from the head's centre."
    )


@dataclass(frozen=True)
class Participants:
    """A table with a row for each subject.

    Attributes
    ----------
    path : Path | None
        Its file, if there is one.
    rows : dict
        The cells of each subject that are not missing, by heading.
    categories : list of str
        The columns that hold categories: text, or numbers that stand for levels.
    """

    path: Path | None
    rows: dict[str, dict[str, str]]
    categories: list[str]

    def of(self, subject: str) -> dict[str, str]:
        """Return the known cells of a subject, however the table writes the number."""
        found = (
            row
            for name, row in self.rows.items()
            if canonical(name) == canonical(subject)
        )
        return next(found, {})

    def column(self, heading: str) -> dict[str, float | str]:
        """Return the known values of a column: all numbers, or all categories."""
        if self.path is None:
            raise ValueError(
                f"There is no participants.tsv to take {heading!r} from. Name a table "
                "with --participants FILE."
            )
        cells = {
            name: row[heading] for name, row in self.rows.items() if heading in row
        }
        if not cells:
            known = sorted(set().union(*self.rows.values()))
            raise ValueError(
                f"{self.path} has no values of {heading!r}. It has those of "
                f"{listing(known) or 'no column'}."
            )
        table = [cell for row in self.rows.values() for cell in row.values()]
        is_category = heading in self.categories
        if (
            problem := _two_spellings(cells)
            if is_category
            else _ambiguity(cells, table)
        ):
            raise ValueError(f"In {self.path}, {heading!r} {problem}.")
        return {
            canonical(name): cell if is_category else _number(cell)
            for name, cell in cells.items()
        }


def _two_spellings(cells: dict[str, str]) -> str | None:
    """Say which category is written in two ways, as "F" and "f", or 1 and 1.0."""
    spellings: dict[str, str] = {}
    for cell in cells.values():
        folded = unicodedata.normalize("NFKC", cell).casefold()
        folded = re.sub(r"\.0*$", "", folded)
        if spellings.setdefault(folded, cell) != cell:
            return f"has both {spellings[folded]!r} and {cell!r}. Spell them alike"
    return None


def _ambiguity(cells: dict[str, str], table: list[str]) -> str | None:
    """Say why numbers could be misread, given all the cells of their table."""
    texts = {name: cell for name, cell in cells.items() if _to_number(cell) is None}
    if texts:
        subject, cell = next(iter(texts.items()))
        return f"mixes numbers with text: sub-{subject} has {cell!r}. Write n/a there"
    # A comma can always mark thousands. A point can if the table has decimal commas.
    has_commas = any("," in cell and _NUMBER.fullmatch(cell) for cell in table)
    for mark in ",." if has_commas else ",":
        marked = [cell for cell in cells.values() if mark in cell]
        if marked and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", c) for c in marked):
            return (
                f"has {marked[0]}, where {mark!r} may mark thousands. Write the "
                "number without it, or with a fourth decimal"
            )
    return None


def read_participants(path: Path | None) -> Participants:
    """Read a table such as participants.tsv. Without a file, the table is empty."""
    if path is None:
        return Participants(None, {}, [])
    (_, headings), *rows = _read_rows(path).items()
    _check_unique(path, filter(None, headings))
    key = next(
        (h for h in headings if h.lower() in ("participant_id", "subject")), None
    )
    if key is None:
        raise ValueError(
            f"The first row of {path} needs the heading 'participant_id'. It has "
            f"{listing(headings)}."
        )
    found = []
    for line, row in rows:
        cells = dict(zip(headings, row, strict=False))
        if len(row) < len(headings) or any(row[len(headings) :]) or not cells[key]:
            raise ValueError(
                f"{path}, line {line}, has {row}, which does not fit {headings}. Write "
                "n/a where a value is not known."
            )
        subject = cells.pop(key).removeprefix("sub-")
        known = {k: cell for k, cell in cells.items() if cell.lower() not in _MISSING}
        found.append((subject, known))
    _check_unique(path, (canonical(subject) for subject, _ in found))
    categories = _with_levels(path.with_suffix(".json"))
    for heading in headings:
        own = [known for _, known in found if heading in known]
        gaps = [known for known in own if known[heading].lower() in _NOT_A_NUMBER]
        n_texts = sum(_to_number(known[heading]) is None for known in own)
        if n_texts and n_texts + len(gaps) == len(own):
            categories.append(heading)
        elif heading not in categories:
            for known in gaps:
                del known[heading]
    return Participants(path, dict(found), categories)


def _with_levels(path: Path) -> list[str]:
    """Name the columns that a BIDS sidecar gives levels, and no unit."""
    if not path.is_file():
        return []
    try:
        columns = json.loads(path.read_bytes()).items()
    except (ValueError, AttributeError) as error:
        raise ValueError(
            f"{path} must be a JSON object that describes each column ({error})."
        ) from error
    return [
        heading
        for heading, facts in columns
        if isinstance(facts, dict)
        and set(facts.get("Levels") or ()).difference(_MISSING)
        and facts.get("Units", "") in _MISSING
    ]


def read_regions(path: Path) -> dict[str, list[str]]:
    """Read the channels of each region from a JSON file."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _check_unique(path, (name for name, _ in pairs))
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


def _read_rows(path: Path) -> dict[int, list[str]]:
    """Read the rows of a table that are not empty, by the number of their line.

    The separator is a tab, a semicolon, a comma or a space, in that order of choice,
    because a comma may also be the decimal mark. Each row keeps its own length, so
    that a cell that was left out cannot silently shift the others.
    """
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        lines = data.decode("utf-16" if is_wide else "utf-8-sig").splitlines()
    except UnicodeError as error:
        raise ValueError(
            f'{path} is not text in UTF-8 or UTF-16. Save it as "CSV UTF-8".'
        ) from error
    first = next((line.strip() for line in lines if line.strip()), "")
    delimiter = next((sign for sign in "\t;," if sign in first), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    stripped = ([cell.strip() for cell in row] for row in reader)
    rows = {line: row for line, row in enumerate(stripped, 1) if any(row)}
    if not rows:
        raise ValueError(f"{path} is empty.")
    return rows


def _to_number(cell: str) -> float | None:
    """Read a number with a decimal point or comma: NaN if missing, None for text."""
    if cell.lower() in _MISSING + _NOT_A_NUMBER:
        return math.nan
    return _number(cell) if _NUMBER.fullmatch(cell.replace(_MINUS, "-")) else None


def _number(cell: str) -> float:
    return float(cell.replace(_MINUS, "-").replace(",", "."))


def _check_unique(path: Path, names: Iterable[str]) -> None:
    """Refuse names that a file gives more than once."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{path} has {listing(repeated)} twice. Keep one of each.")
