"""Deriving a smaller or renamed result from another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..schema.axes import Bands, band_weights, check_bands, find_range, weighted_mean
from ..schema.measures import traits_of
from ..schema.provenance import Provenance
from ..utils.checks import check_unique, find_names
from ..utils.messages import listing

if TYPE_CHECKING:
    from .base import Result

R = TypeVar("R", bound="Result")
Nodes = str | int | Iterable[str] | Iterable[int]

# The entries of the records that name nodes, in lists or as the keys of a dict.
_NAMING = {"indices", "conditional", "nodes", "n_components", "align", "node_sizes"}
_NAMING |= {"flat", "copies", "predictable", "unstable"}


def pick(result: R, nodes: Nodes | slice, exclude: Nodes) -> R:
    """Keep the links among some nodes."""
    unwanted = find_names(exclude, result.names, "exclude")
    keep = [i for i in find_names(nodes, result.names, "nodes") if i not in unwanted]
    names = [result.names[node] for node in keep]
    check_unique(names)
    if len(names) < 2:
        raise ValueError(f"A result needs two nodes or more, got {names}.")
    links, order = np.ix_(keep, keep), result.order
    return _subset(
        result,
        links,
        f"Kept {len(names)} of {len(result.names)} nodes.",
        names=names,
        order=order[links] if isinstance(order, np.ndarray) else order,
        positions=None if result.positions is None else result.positions[keep],
        ch_types=result.ch_types and [result.ch_types[node] for node in keep],
    )


def rename(result: R, mapping: Mapping[str, str] | Callable[[str], str]) -> R:
    """Give nodes new names, in the records too."""
    if callable(mapping):
        names = [mapping(name) for name in result.names]
    elif isinstance(mapping, Mapping):
        find_names(list(map(str, mapping)), result.names, "mapping")
        names = [mapping.get(name, name) for name in result.names]
    else:
        raise TypeError(f"mapping must be a dict or a function, got {mapping!r}.")
    others = [name for name in names if not isinstance(name, str)]
    if others:
        raise TypeError(f"Node names must be strings, got {listing(others)}.")
    check_unique(names)
    table = dict(zip(result.names, names, strict=True))
    settings = _renamed_entries(result.settings, table)
    provenance = _renamed_entries(result.provenance, table)
    if alignment := provenance["alignment"]:  # all its lists and dicts name channels
        provenance["alignment"] = {k: _renamed(v, table) for k, v in alignment.items()}
    return result._replace(names=names, settings=settings, provenance=provenance)


def _renamed_entries(
    record: Mapping[str, Any], table: dict[str, str]
) -> dict[str, Any]:
    return {k: _renamed(v, table) if k in _NAMING else v for k, v in record.items()}


def _renamed(value: Any, table: dict[str, str]) -> Any:
    """Rename the nodes in nested lists, or in the keys of a dict."""
    if isinstance(value, dict):
        return {table.get(name, name): item for name, item in value.items()}
    if not isinstance(value, list):
        return value
    return [
        table.get(x, x) if isinstance(x, str) else _renamed(x, table) for x in value
    ]


def band_averages(result: Result, bands: Any) -> dict[str, Any]:
    """Return the fields that change when the estimates are averaged into bands."""
    if result.freqs is None:
        way_out = "Run the analysis with the bands that you want, or with freqs="
        if not (result.bands or result.from_check):
            way_out = "Use spectral_granger()"
        raise ValueError(f"This result has no frequencies to average. {way_out}.")
    bands = check_bands(bands, result.sfreq)
    _check_reach(result.freqs, bands)
    weights = band_weights(result.freqs, bands, result.provenance.bandwidth).T
    measures = {
        name: np.stack([weighted_mean(values, band, 2) for band in weights], 2)
        for name, values in result.measures.items()
        if traits_of(name).estimate or name == "withheld"
    }
    if "withheld" in measures:  # a band is withheld if any of its frequencies is
        measures["withheld"] = np.sign(measures["withheld"])
    untested = dict.fromkeys(("alpha", "correction", "rule", "test"))
    return {
        "measures": measures,
        "freqs": None,
        "bands": bands,
        "dropped": {},
        "settings": dict(result.settings) | untested,
        "provenance": _noted(result, "Averaged the frequencies into bands."),
    }


def _check_reach(freqs: np.ndarray, bands: Bands) -> None:
    """Refuse a band that passes an end of the frequencies by more than their step."""
    grid = np.unique(freqs)
    steps = np.gradient(grid) if grid.size > 1 else np.ones(1)
    for low, high in bands.values():
        if low < grid[0] - steps[0] or high > grid[-1] + steps[-1]:
            raise ValueError(
                f"The band {low:g}-{high:g} Hz reaches past the result's "
                f"{grid[0]:g}-{grid[-1]:g} Hz. Narrow it, or compute more frequencies."
            )


def crop_freqs(result: R, fmin: float | None, fmax: float | None) -> R:
    """Keep the frequencies, or the whole bands, between two limits."""
    if result.freqs is not None:
        keep = find_range(result.freqs, fmin, fmax, "Hz")
        axis: dict[str, Any] = {"freqs": result.freqs[keep]}
    elif result.bands is not None:
        bands = list(result.bands.items())
        keep = find_range(np.array([edges for _, edges in bands]), fmin, fmax, "Hz")
        axis = {"bands": dict(bands[band] for band in keep)}
    else:
        raise ValueError("fmin and fmax do not apply: this result has no frequencies.")
    return _subset(result, np.s_[:, :, keep], "Cropped the frequencies.", **axis)


def crop_times(result: R, tmin: float | None, tmax: float | None) -> R:
    """Keep the windows whose centres lie between two limits."""
    if result.times is None:
        raise ValueError("tmin and tmax do not apply: this result has no windows.")
    keep = find_range(result.times, tmin, tmax, "s")
    times = result.times[keep]
    return _subset(result, np.s_[..., keep], "Cropped the times.", times=times)


def _subset(result: R, index: Any, note: str, **axes: Any) -> R:
    """Index every measure, and remember the tests that this removes."""
    removed = result.computed
    removed[index] = False
    dropped = {
        name: np.append(result.dropped.get(name, []), result.measures[name][removed])
        for name in result._tested
        if name in result.measures
    }
    measures = {name: values[index] for name, values in result.measures.items()}
    changes = {"measures": measures, "dropped": dropped, **axes}
    return result._replace(provenance=_noted(result, note), **changes)


def _noted(result: Result, note: str) -> Provenance:
    return deepcopy(replace(result.provenance, edits=[*result.provenance.edits, note]))
