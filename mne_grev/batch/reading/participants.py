"""What ``participants.tsv`` says of each subject."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ...utils.messages import listing
from .entities import bare
from .side_files import check_once, is_missing, read_rows, to_number

_ID_COLUMNS = ("participant_id", "subject")


@dataclass(frozen=True)
class Participants:
    """A table with a row for each subject.

    Attributes
    ----------
    path : Path | None
        Its file, if there is one.
    rows : dict
        The cells of each subject that are not missing, by heading.
    """

    path: Path | None
    rows: dict[str, dict[str, str]]

    def of(self, subject: str) -> dict[str, str]:
        """Return the known cells of a subject, however the table writes the number."""
        found = (row for name, row in self.rows.items() if bare(name) == bare(subject))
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
        if doubt := _doubt(cells):
            raise ValueError(f"In {self.path}, {heading!r} {doubt}.")
        return {
            bare(name): cell if (number := to_number(cell)) is None else number
            for name, cell in cells.items()
        }


def _doubt(cells: dict[str, str]) -> str | None:
    """Say why a column could be misread, if it could."""
    texts = {name: cell for name, cell in cells.items() if to_number(cell) is None}
    if 0 < len(texts) < len(cells):
        subject, cell = next(iter(texts.items()))
        return f"mixes numbers with text: sub-{subject} has {cell!r}. Write n/a there"
    spellings: dict[str, str] = {}
    for cell in texts.values():
        folded = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
        if spellings.setdefault(folded, cell) != cell:
            return f"has both {spellings[folded]!r} and {cell!r}. Spell them alike"
    commas = [cell for cell in cells.values() if "," in cell]
    if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        return f"has {commas[0]}, where the comma may mark thousands. Write it without"
    return None


def read_participants(path: Path | None) -> Participants:
    """Read the table. Without a file, nothing is known of anyone."""
    if path is None:
        return Participants(None, {})
    (_, headings), *rows = read_rows(path).items()
    check_once(path, filter(None, headings))
    key = next((name for name in headings if name.lower() in _ID_COLUMNS), None)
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
        found.append((subject, {k: v for k, v in cells.items() if not is_missing(v)}))
    check_once(path, (bare(subject) for subject, _ in found))
    return Participants(path, dict(found))
