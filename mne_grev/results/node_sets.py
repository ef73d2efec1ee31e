"""Sets of a result's nodes, and the means of the links between them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..utils.checks import find_names, is_several
from ..utils.messages import listing
from .arrays import LinkArrays
from .flow import valid_values
from .measures import traits_of
from .scales import Arrays


@dataclass(frozen=True)
class NodeSets:
    """Sets of nodes that do not overlap.

    Attributes
    ----------
    members : dict of list of int
        The positions of each set's nodes in the result.
    asked : dict of list of str
        Their names, with those of any bad channels, which other subjects may have.
    """

    members: dict[str, list[int]]
    asked: dict[str, list[str]]

    @classmethod
    def of(cls, result: LinkArrays, sets: Any) -> Self:
        """Look the nodes up, and refuse sets that are empty or overlap."""
        is_named = isinstance(sets, Mapping) and all(isinstance(x, str) for x in sets)
        if not is_named or len(sets) < 2:
            raise ValueError(
                "sets must map two names or more to their nodes, in a dict such as "
                f"{{'front': ['F3', 'F4'], 'back': ['O1', 'O2']}}, got {sets!r}."
            )
        names, earlier = result.names, result.settings.node_sets or {}
        absent = set(result.provenance.bads).difference(names)
        members, asked = {}, {}
        for label, nodes in sets.items():
            if isinstance(nodes, slice):
                nodes = names[nodes]
            nodes = list(nodes) if is_several(nodes) else [nodes]
            bad = [node for node in nodes if isinstance(node, str) and node in absent]
            good = [node for node in nodes if node not in bad]
            members[label] = sorted(set(find_names(good, names, f"The set {label!r}")))
            if not good:
                raise ValueError(f"The set {label!r} has no good channel. Add one.")
            own = [names[node] for node in members[label]] + bad
            asked[label] = sorted(
                {x for name in own for x in earlier.get(name, [name])}
            )
        counts = Counter(node for nodes in members.values() for node in nodes)
        if shared := [names[node] for node, count in counts.items() if count > 1]:
            raise ValueError(
                f"The nodes {listing(shared)} are in several sets. Put each in one."
            )
        return cls(members, asked)

    def fields(self, result: LinkArrays) -> dict[str, Any]:
        """Return the fields of the result whose nodes are these sets."""
        order, types = result.order, result.ch_types
        valid = {
            name: valid_values(result.measures, name)
            for name in result.measures
            if traits_of(name).estimate
        }
        measures = {name: self._mean(values, values) for name, values in valid.items()}
        by_scale = {
            name: np.array([self._mean(values, valid[name]) for values in by_scale])
            for name, by_scale in result.by_scale.items()
            if name in valid
        }
        ladder = {
            name: values.copy()
            if name == "decim"
            else np.array([self._join(x, highest=name == "order") for x in values])
            for name, values in result.ladder.items()
        }
        return {
            "names": list(self.members),
            "measures": measures,
            "by_scale": by_scale,
            "ladder": ladder,
            "flow": self._flow(result.flow),
            "order": self._join(order, True)
            if isinstance(order, np.ndarray)
            else order,
            "positions": self._centres(result.positions),
            "ch_types": types and [_type_of(types, x) for x in self.members.values()],
        }

    def _join(self, values: np.ndarray, highest: bool = False) -> np.ndarray:
        """Add up the links from each set to each other, or take the highest."""
        reduce, sets = np.max if highest else np.sum, self.members.values()
        joined = np.array(
            [[reduce(values[np.ix_(a, b)], axis=(0, 1)) for b in sets] for a in sets]
        )
        joined[np.diag_indices(len(joined))] = 0
        return joined

    def _mean(self, values: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Average the links that have their ``own`` value, which also fills gaps."""
        used, values = ~np.isnan(own), np.where(np.isnan(values), own, values)
        count = self._join(used)
        return self._join(np.where(used, values, 0)) / np.where(count, count, np.nan)

    def _flow(self, flow: Arrays) -> Arrays:
        """Add up the members' net outflow, in which links within a set cancel."""
        if not flow:
            return {}
        sets = self.members.values()
        dof = np.array([np.fmin.reduce(flow["dof"][nodes]) for nodes in sets])
        summed = {"dof": dof}
        for name in "value", "realigned", "unsteady", "terms":
            axis = int(name == "terms")
            each = [np.nansum(flow[name].take(nodes, axis), axis) for nodes in sets]
            summed[name] = np.where(np.isnan(dof), np.nan, np.stack(each, axis))
        return summed

    def _centres(self, positions: np.ndarray | None) -> np.ndarray | None:
        if positions is None:
            return None
        known = np.ma.masked_invalid(positions)
        sets = self.members.values()
        return np.array([known[nodes].mean(axis=0).filled(np.nan) for nodes in sets])


def _type_of(types: list[str], nodes: list[int]) -> str:
    """Return the most frequent channel type among some nodes."""
    return Counter(types[node] for node in nodes).most_common(1)[0][0]
