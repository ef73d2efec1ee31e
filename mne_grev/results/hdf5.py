"""The file format of results, which ``docs/file-format.md`` specifies."""

from __future__ import annotations

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..schema.record import plain
from .base import Result
from .comparison import GroupResult
from .files import FileName, atomic_write
from .kinds import GrangerResult, ReversalCheck, SpectralResult
from .order import OrderSelection

FORMAT, VERSION = "mne-grev", 1

_KINDS = {
    kind.__name__: kind
    for kind in (
        GrangerResult,
        SpectralResult,
        ReversalCheck,
        GroupResult,
        OrderSelection,
    )
}
_GROUPS = ("measures", "dropped", "curves")
_ARRAYS = ("freqs", "times", "positions", "order", "orders")


def write_result(result: Any, fname: FileName, overwrite: bool) -> None:
    """Write each field as a dataset, a group of datasets or a part of the metadata."""
    import h5py

    kind = next(name for name, kind in _KINDS.items() if isinstance(result, kind))
    content = {f.name: getattr(result, f.name) for f in fields(_KINDS[kind])}
    with (
        atomic_write(fname, overwrite=overwrite) as path,
        h5py.File(path, "w", libver=("v110", "v110")) as file,  # checksums its index
    ):
        file.attrs.update(format=FORMAT, version=VERSION, kind=kind)
        for name in _GROUPS:
            if name in content:
                group = file.create_group(name, track_order=True)
                for key, values in content.pop(name).items():
                    group.create_dataset(key, data=values, fletcher32=True)
        for name in _ARRAYS:
            if np.ndim(content.get(name, 0)):
                file.create_dataset(name, data=content.pop(name), fletcher32=True)
        text = json.dumps(plain(content), default=_refuse).encode("ascii")
        file.create_dataset("metadata", data=np.array([text]), fletcher32=True)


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
    GrangerResult | SpectralResult | ReversalCheck | GroupResult | OrderSelection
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
    if attrs["version"] > VERSION or attrs["kind"] not in _KINDS:
        return (
            f"was written by a newer mne-grev (format {attrs['version']}, a "
            f"{attrs['kind']}). This one reads up to format {VERSION}: upgrade it."
        )
    return None


def _read(file: Any) -> Any:
    content = dict(json.loads(_dataset(file, "metadata")[0]))
    content |= {name: _dataset(file, name) for name in _ARRAYS if name in file}
    for name in _GROUPS:
        if name in file:
            group = _member(file, name)
            content[name] = {key: _dataset(group, key) for key in group}
    if content.get("bands") is not None:
        content["bands"] = {k: tuple(v) for k, v in dict(content["bands"]).items()}
    result = _KINDS[file.attrs["kind"]](**content)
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
        needed += result._tested
    for name in (*needed, *result.measures):
        if name not in result.measures or result.measures[name].shape != result.shape:
            raise ValueError(f"{name!r} is missing or does not match the axes")
