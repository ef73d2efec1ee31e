"""The reader of saved results, whose format ``docs/file-format.md`` specifies."""

from __future__ import annotations

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from .base import Estimates
from .files import FORMAT, VERSION, FileName
from .flow import FlowResult
from .interactions import Interactions
from .links import NodeAverage, Result, SpectralResult
from .order import OrderSelection
from .phase_slope import PhaseSlopeResult
from .tested import GrangerResult, GroupResult
from .verdicts import ReversalCheck

_KINDS = {
    kind.__name__: kind
    for kind in (
        GrangerResult,
        SpectralResult,
        ReversalCheck,
        PhaseSlopeResult,
        GroupResult,
        NodeAverage,
        FlowResult,
        OrderSelection,
        Interactions,
    )
}


def read_granger(fname: FileName) -> Any:
    """Read a result that ``save`` wrote.

    Parameters
    ----------
    fname : path-like
        The file. Nothing in it is executed.

    Returns
    -------
    Result | FlowResult | OrderSelection | Interactions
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
    import h5py

    kind = _KINDS[file.attrs["kind"]]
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
    if isinstance(result, Estimates):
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


def _check_complete(result: Estimates) -> None:
    needed = [result.default_measure]
    # An average has no tests.
    if isinstance(result, Result) and not isinstance(result, GroupResult):
        needed += [
            name for name in result._tested if name not in ("withheld", "p_delay")
        ]
    for name in (*needed, *result.measures):
        if name not in result.measures or result.measures[name].shape != result.shape:
            raise ValueError(f"{name!r} is missing or does not match the axes")
    flow, by_node = result.flow if isinstance(result, Result) else {}, result.shape[1:]
    for name in ("value", "realigned", "dof", "unsteady", "terms") if flow else ():
        if flow[name].shape[-len(by_node) :] != by_node:
            raise ValueError(f"the flow's {name!r} does not match the axes")
