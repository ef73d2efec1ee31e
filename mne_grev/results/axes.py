"""Turning names, limits and bands into positions along a result's axes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from ..utils.messages import listing

Nodes = str | int | Iterable[str] | Iterable[int]
_SLACK = 1e-9  # lets 0.3 match a grid's 0.30000000000000004


def find_nodes(names: list[str], nodes: Any) -> Any:
    """Return the position of one node, or a list of positions for several."""
    if isinstance(nodes, str):
        if nodes not in names:
            raise ValueError(f"No node is named {nodes!r}. There are {listing(names)}.")
        return names.index(nodes)
    if isinstance(nodes, Integral) and not isinstance(nodes, bool):
        if not -len(names) <= int(nodes) < len(names):
            raise ValueError(f"There is no node {nodes}: there are {len(names)} nodes.")
        return int(nodes) % len(names)
    if isinstance(nodes, slice):
        return list(range(len(names))[nodes])
    if isinstance(nodes, Iterable):
        return [find_nodes(names, node) for node in nodes]
    raise TypeError(f"Give nodes by name or by position, got {nodes!r}.")


def check_unique(names: list[str]) -> None:
    """Refuse node names that repeat."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"Node names must be unique, but {listing(repeated)} repeat.")


def new_names(
    names: list[str], mapping: Mapping[str, str] | Callable[[str], str]
) -> list[str]:
    """Apply a dict or a function to node names."""
    if callable(mapping):
        renamed = [mapping(name) for name in names]
    elif isinstance(mapping, Mapping):
        find_nodes(names, list(mapping))
        renamed = [mapping.get(name, name) for name in names]
    else:
        raise TypeError(f"mapping must be a dict or a function, got {mapping!r}.")
    others = [name for name in renamed if not isinstance(name, str)]
    if others:
        raise TypeError(f"Node names must be strings, got {listing(others)}.")
    check_unique(renamed)
    return renamed


def find_range(
    spans: np.ndarray, low: float | None, high: float | None, unit: str
) -> np.ndarray:
    """Find the points (n,) or the whole spans (n, 2) between inclusive limits."""
    spans = spans.reshape(len(spans), -1)
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    inside = ((spans >= low - _SLACK) & (spans <= high + _SLACK)).all(axis=1)
    if not inside.any():
        raise ValueError(
            f"Nothing lies between {low:g} and {high:g} {unit}. The result covers "
            f"{spans.min():g} to {spans.max():g} {unit}."
        )
    return np.flatnonzero(inside)


def check_bands(bands: Any) -> dict[str, tuple[float, float]]:
    """Return bands as a dict of name -> (low, high), if that is what they are."""
    try:
        edges = {str(k): (float(low), float(high)) for k, (low, high) in bands.items()}
    except (AttributeError, TypeError, ValueError):
        edges = {}
    if not edges or not all(0 <= low <= high for low, high in edges.values()):
        raise ValueError(
            "bands must map names to (low, high) in Hz, such as {'alpha': (8, 13)}, "
            f"got {bands!r}."
        )
    return edges


def band_mean(
    values: np.ndarray, freqs: np.ndarray, band: tuple[float, float]
) -> np.ndarray:
    """Average axis 2 over a band, weighting each frequency by its spacing."""
    grid, first = np.unique(freqs, return_index=True)
    inside = find_range(grid, *band, "Hz")
    widths = np.gradient(grid) if grid.size > 1 else np.ones(1)
    if band[0] < grid[0] - widths[0] or band[1] > grid[-1] + widths[-1]:
        raise ValueError(
            f"The band {band[0]:g}-{band[1]:g} Hz reaches past the result's "
            f"{grid[0]:g}-{grid[-1]:g} Hz. Narrow it, or compute more frequencies."
        )
    return np.average(values[:, :, first[inside]], axis=2, weights=widths[inside])
