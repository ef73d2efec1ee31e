"""CSV and HDF5 files, which are written whole or not at all.

``docs/file-format.md`` specifies the HDF5 format, and :mod:`.reader` reads it.
"""

from __future__ import annotations

import csv
import io
import json
import os
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from .records import plain

if TYPE_CHECKING:
    import pandas as pd

FileName = str | os.PathLike[str]

FORMAT, VERSION = "mne-grev", 3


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
    # tempfile makes private folders, and on Windows the file would then stay private.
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


def write_hdf5(result: Any, kind: type, fname: FileName, overwrite: bool) -> None:
    """Save the fields that a result has as an instance of the dataclass ``kind``."""
    with atomic_write(fname, overwrite=overwrite) as path:
        # HDF5 crashes the interpreter when a write fails, so it writes to memory.
        path.write_bytes(_encode(result, kind).getbuffer())


def _encode(result: Any, kind: type) -> io.BytesIO:
    """Store arrays as datasets, dicts of arrays as groups, and other fields as JSON."""
    import h5py

    content, metadata = io.BytesIO(), {}
    # From version 1.10 on, HDF5 keeps checksums of the file's own structure too.
    with h5py.File(content, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=FORMAT, version=VERSION, kind=kind.__name__)
        for name in (field.name for field in fields(kind)):
            value = getattr(result, name)
            if _is_array(value):
                file.create_dataset(name, data=value, fletcher32=True)
            elif isinstance(value, dict) and any(map(_is_array, value.values())):
                group = file.create_group(name, track_order=True)
                for key, values in value.items():
                    group.create_dataset(key, data=values, fletcher32=True)
            else:
                metadata[name] = plain(value)
        text = json.dumps(metadata, default=_refuse).encode("ascii")
        file.create_dataset("metadata", data=np.array([text]), fletcher32=True)
    return content


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def _refuse(value: Any) -> None:
    raise TypeError(
        f"Cannot save {value!r}: settings and provenance may hold only numbers, text, "
        "None, lists and dicts."
    )
