"""Turning names, limits and bands into positions along a result's axes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

from ..utils.messages import listing

Nodes = str | int | Iterable[str] | Iterable[int]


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
