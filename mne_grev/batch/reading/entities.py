"""What a file's name says of its recording: subject, session, task and run."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...utils.messages import listing
from .paths import stem

Entities = Mapping[str, str]
Wanted = Mapping[str, Sequence[str]]

MAIN_ENTITIES = ("subject", "session", "task", "run")
FULL_NAMES = {
    "sub": "subject",
    "ses": "session",
    "task": "task",
    "run": "run",
    "acq": "acquisition",
    "proc": "processing",
    "desc": "description",
}
_FOLDER_LEVELS = 3  # as in sub-01/ses-a/eeg/


def read_entities(path: Path) -> dict[str, str]:
    """Read pairs such as ``sub-01`` from a file's name and the folders around it."""
    folders = [each.name for each in path.parents[:_FOLDER_LEVELS]][::-1]
    words = [name for name in folders if re.fullmatch(r"(sub|ses)-[^_]+", name)]
    words += re.sub(r"-(raw|epo)$", "", stem(path)).split("_")
    pairs = (word.partition("-") for word in words)
    return {
        FULL_NAMES[key]: value for key, _, value in pairs if key in FULL_NAMES and value
    }


def match_pattern(path: Path, pattern: str) -> dict[str, str]:
    """Read the fields of a pattern such as ``S{subject}R{task}.edf`` from a path.

    The pattern covers the end of the path, and may leave out the extension. ``*``
    stands for any text within a name.
    """
    pieces = re.split(r"\{(\w+)\}", pattern.replace("\\", "/"))
    texts, fields = pieces[::2], pieces[1::2]
    if not fields:
        raise ValueError(
            f"The name pattern {pattern!r} has no field. It reads like "
            "'S{subject}_{task}.edf'."
        )
    literals = (re.escape(text).replace(r"\*", "[^/]*") for text in texts)
    ending = r"(?:\.[^/]*)?$"
    found = re.search("/" + "([^/]+?)".join(literals) + ending, path.as_posix())
    if found is None:
        raise ValueError(f"{path} does not match the name pattern {pattern!r}.")
    return {
        FULL_NAMES.get(field, field): value
        for field, value in zip(fields, found.groups(), strict=True)
    }


def bare(value: str) -> str:
    """Return the form in which "sub-01", "01" and "1" are equal."""
    value = unicodedata.normalize("NFC", value.strip())  # macOS splits accents off
    value = re.sub(rf"^({'|'.join(FULL_NAMES)})-", "", value)
    return str(int(value)) if value.isdecimal() else value


def is_wanted(entities: Entities, wanted: Wanted) -> bool:
    """Tell whether a recording has one of the wanted values for every key."""
    return all(
        key in entities and bare(entities[key]) in map(bare, values)
        for key, values in wanted.items()
    )


def check_wanted(recordings: Iterable[Entities], wanted: Wanted) -> None:
    """Refuse a value that no recording has, and a combination that none has."""
    recordings = list(recordings)
    for key, values in wanted.items():
        known = sorted({each[key] for each in recordings if key in each})
        if not known:
            keys = listing(sorted(set().union(*recordings)))
            raise ValueError(
                f"No recording has a {key!r} (known: {keys or 'nothing'}). For file "
                "names that are not like sub-01_task-rest, give check a pattern such "
                "as --name-pattern 'S{subject}_{task}'."
            )
        for value in values:
            if bare(value) not in map(bare, known):
                raise ValueError(
                    f"No recording has {key}={value}. There are {listing(known)}."
                )
    if not any(is_wanted(each, wanted) for each in recordings):
        raise ValueError(f"No recording has all of {spell(wanted)}.")


def spell(wanted: Wanted) -> str:
    """Write a selection as it is typed: ``task=rest run=1,2``."""
    return " ".join(f"{key}={','.join(values)}" for key, values in wanted.items())
