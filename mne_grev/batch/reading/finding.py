"""From the paths that a user gives to the recordings that they mean, each once."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import mne

from ...results.files import FileName
from .bids import find_recordings, is_bids_root
from .entities import Wanted, check_wanted, is_wanted, match_pattern, read_entities
from .paths import absolute, expand
from .sources import Source

# The file that MNE opens, for each that only accompanies it.
_HEADERS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


def find_sources(
    paths: Iterable[FileName], wanted: Wanted, name_pattern: str | None
) -> list[Source]:
    """Expand wildcards and BIDS roots, and keep the wanted recordings, each once."""
    roots: dict[Path, Path | None] = {}
    for path in map(absolute, expand(paths)):
        root = path if is_bids_root(path) else None
        for file in find_recordings(root) if root else [path]:
            roots.setdefault(_header(file), root)
    if not roots:
        raise ValueError("There are no files to check: the list is empty.")
    sources = [
        Source(path, _entities(path, root, name_pattern), root)
        for path, root in roots.items()
        if not _is_later_part(path, roots)
    ]
    check_wanted((source.entities for source in sources), wanted)
    return [source for source in sources if is_wanted(source.entities, wanted)]


def split_by_event(sources: list[Source], events: Sequence[str]) -> list[Source]:
    """Make a source of each event in each recording."""
    if not events:
        raise ValueError("--split-events needs their names: pass --events too.")
    return [
        replace(source, entities=source.entities | {"event": event})
        for source in sources
        for event in dict.fromkeys(events)
    ]


def _entities(path: Path, root: Path | None, pattern: str | None) -> dict[str, str]:
    entities = read_entities(path)
    if root is not None and path.name.startswith("sub-") and "_" in path.name:
        entities["datatype"] = path.parent.name
    return entities | (match_pattern(path, pattern) if pattern else {})


def _header(path: Path) -> Path:
    if path.suffix not in _HEADERS:
        return path
    header = path.with_suffix(_HEADERS[path.suffix])
    return header if os.path.lexists(header) else path


def _is_later_part(path: Path, files: Collection[Path]) -> bool:
    """Tell whether a file continues a split FIF file that is among ``files``."""
    name = re.sub(r"(?<=_split-)\d+", lambda n: "1".zfill(len(n[0])), path.name)
    if name != path.name:
        return path.with_name(name) in files
    first = path.with_name(re.sub(r"-\d+(?=\.fif(\.gz)?$)", "", path.name))
    if first == path or first not in files:
        return False
    if re.search(r"[-_]epo\.fif", first.name):
        return True
    # rest-2.fif may also be a second recording, so ask the first for its parts.
    with suppress(Exception):  # its own job will say why it cannot be read
        raw = mne.io.read_raw_fif(first, allow_maxshield="yes", verbose="error")
        return path.resolve() in [Path(part).resolve() for part in raw.filenames]
    return False
