"""Turning names, limits and bands into positions along a result's axes."""

from __future__ import annotations

from collections.abc import Iterable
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
