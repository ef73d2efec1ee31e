"""The file format of results, which ``docs/file-format.md`` specifies."""

from __future__ import annotations

import io
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..schema.record import plain
from .base import Result
from .comparison import GroupResult
from .files import FileName, atomic_write
from .interactions import Interactions
from .kinds import GrangerResult, ReversalCheck, SpectralResult
from .order import OrderSelection
from .stored import Stored

FORMAT, VERSION = "mne-grev", 2

KINDS = (
    GrangerResult,
    SpectralResult,
    ReversalCheck,
    GroupResult,
    OrderSelection,
    Interactions,
)
_BY_NAME = {kind.__name__: kind for kind in KINDS}


def write_result(result: Stored, fname: FileName, overwrite: bool) -> None:
    """Write a result to a file, whole or not at all."""
    with atomic_write(fname, overwrite=overwrite) as path:
        # HDF5 crashes the interpreter when a write fails, so it writes to memory.
        path.write_bytes(_encode(result).getbuffer())


def _encode(result: Stored) -> io.BytesIO:
    """Store arrays as datasets, dicts of arrays as groups, and other fields as JSON."""
    import h5py

    kind = next(kind for kind in KINDS if isinstance(result, kind))
    content, metadata = io.BytesIO(), {}
    with h5py.File(content, "w", libver=("v110", "v110")) as file:  # has checksums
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


def read_granger(fname: FileName) -> Any:
    """Read a result that ``save`` wrote.

    Parameters
    ----------
    fname : path-like
        The file. Nothing in it is executed.

    Returns
    -------
    Result | OrderSelection | Interactions
        The result, as it was saved.

    Raises
    ------
    ValueError
        If the file is damaged, is not a result, or has a newer format.
    """
    import h5py

    path = Path(fname).expanduser()
    path.open("rb").close()  # a missing or forbidden file gets the usual OSError
    if not h5py.is_hdf5(path):
        raise ValueError(f"{path} is not an mne-grev result: it is not an HDF5 file.")
    try:
        with h5py.File(path, "r") as file:
            problem = _header_problem(file.attrs)
            if not problem:
                return _read(file)
    except (OSError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"{path} is truncated or damaged ({error}). Copy or compute it again."
        ) from error
    raise ValueError(f"{path} {problem}")


def _header_problem(attrs: Any) -> str | None:
    if str(attrs.get("format")) != FORMAT:
        return "is not an mne-grev result: another program wrote this HDF5 file."
    if attrs["version"] > VERSION or attrs["kind"] not in _BY_NAME:
        return (
            f"was written by a newer mne-grev (format {attrs['version']}, a "
            f"{attrs['kind']}). This one reads up to format {VERSION}: upgrade it."
        )
    return None


def _read(file: Any) -> Any:
    import h5py

    kind = _BY_NAME[file.attrs["kind"]]
    content = dict(json.loads(_dataset(file, "metadata")[0]))
    for name in (field.name for field in fields(kind) if field.name in file):
        member = _member(file, name)
        if isinstance(member, h5py.Group):
            content[name] = {key: _dataset(member, key) for key in member}
        else:
            content[name] = _dataset(file, name)
    if content.get("bands") is not None:
        content["bands"] = {k: tuple(v) for k, v in dict(content["bands"]).items()}
    result = kind(**content)
    if isinstance(result, Result):
        _check_complete(result)
    return result


def _member(group: Any, name: str) -> Any:
    """Open a member of a group, but follow no link to another file."""
    import h5py

    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise ValueError(f"{name!r} is not stored in it")
    return group[name]


def _dataset(group: Any, name: str) -> np.ndarray:
    import h5py

    dataset = _member(group, name)
    if not isinstance(dataset, h5py.Dataset) or dataset.external or dataset.is_virtual:
        raise ValueError(f"{name!r} is not an array stored in it")
    return dataset[()]


def _check_complete(result: Result) -> None:
    needed = [result.default_measure]
    if not isinstance(result, GroupResult):  # an average has no tests
        needed += [name for name in result._tested if name != "withheld"]
    for name in (*needed, *result.measures):
        if name not in result.measures or result.measures[name].shape != result.shape:
            raise ValueError(f"{name!r} is missing or does not match the axes")
