"""Paths as users type them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from glob import glob
from pathlib import Path

from ...results.files import FileName


def absolute(path: FileName) -> Path:
    """Resolve the folder but keep the name, as data sets link to nameless objects."""
    path = Path(os.path.abspath(Path(path).expanduser()))
    return path.parent.resolve() / path.name


def is_pattern(path: FileName) -> bool:
    """Tell whether a path has wildcards, and is not just a file with an odd name."""
    return bool(re.search(r"[*?[]", os.fspath(path))) and not os.path.lexists(path)


def expand(paths: Iterable[FileName]) -> Iterator[FileName]:
    """Expand wildcards, which Windows' shells and quotes leave to the program."""
    for path in paths:
        if not is_pattern(path):
            yield path
        elif matches := glob(os.path.expanduser(path), recursive=True):
            yield from sorted(matches)
        else:
            yield path  # like any missing file, it is listed as one


def stem(path: Path) -> str:
    """Return a file's name without its extension."""
    return Path(path.name.removesuffix(".gz")).stem
