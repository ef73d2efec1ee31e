"""Writing files safely: whole or not at all, and with text that stays text."""

from __future__ import annotations

import csv
import os
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

if TYPE_CHECKING:
    import pandas as pd

FileName = str | os.PathLike[str]


@contextmanager
def atomic_write(fname: FileName, *, overwrite: bool = False) -> Iterator[Path]:
    """Give a temporary path that becomes ``fname`` if the block succeeds.

    Parameters
    ----------
    fname : path-like
        The destination. Its folder must exist.
    overwrite : bool
        Whether an existing file may be replaced.

    Yields
    ------
    Path
        Where to write. It has the destination's name, in a hidden folder beside it.
    """
    path = Path(fname).expanduser()
    _check_destination(path, overwrite)
    # On Windows a file would keep the private permissions of a folder from tempfile.
    folder = path.with_name(f".partial-{uuid4().hex[:12]}")
    folder.mkdir()
    try:
        partial = folder / path.name
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        _check_destination(path, overwrite)  # it may have appeared in the meantime
        partial.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _check_destination(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist.")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")


def escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would evaluate.

    Parameters
    ----------
    value : object
        The content of a cell.

    Returns
    -------
    object
        The same value, unless it is text that starts like a formula.
    """
    if not isinstance(value, str):
        return value
    start = unicodedata.normalize("NFKC", value).lstrip()  # full-width signs count
    risky = start.startswith(tuple("=+-@")) or value.startswith(tuple("\t\r\n"))
    return f"'{value}" if risky else value


def write_csv(table: pd.DataFrame, fname: FileName, *, overwrite: bool = False) -> None:
    """Write a table as UTF-8 CSV, atomically and safe from spreadsheet formulas.

    Parameters
    ----------
    table : DataFrame
        The table. Its index is not written.
    fname : path-like
        The destination.
    overwrite : bool
        Whether an existing file may be replaced.
    """
    with atomic_write(fname, overwrite=overwrite) as partial:
        safe = table.rename(columns=escape_formula)
        for column in safe.select_dtypes(exclude=["number", "bool"]):
            safe[column] = safe[column].map(escape_formula)
        safe.to_csv(partial, index=False, quoting=csv.QUOTE_NONNUMERIC)
