"""Checking that results can be combined, and putting them on common nodes."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import numpy as np

from ..results import GroupResult, Result
from ..schema.provenance import Provenance
from ..schema.settings import Settings
from ..utils.messages import listing, warn

# Settings that change what a value means, and not just how precise it is.
_MEANING = (
    "conditional",
    "estimator",
    "orthogonalize",
    "difference",
    "window",
    "n_components",
    "measure",
)


def as_results(results: Any, name: str) -> list[Result]:
    """Return one result or several as a list."""
    several = isinstance(results, Iterable) and not isinstance(results, str)
    found = list(results) if several else [results]
    for item in found:
        if not isinstance(item, Result):
            raise TypeError(
                f"{name} must hold results of granger(), spectral_granger() or "
                f"check_time_reversal(), got {type(item).__name__}. Read saved ones "
                "with read_granger()."
            )
    if not found:
        raise ValueError(f"{name} holds no results.")
    return found


def check_comparable(groups: dict[str, list[Result]]) -> None:
    """Refuse results whose values do not mean the same, and name the first such."""
    labelled = [
        (f"{name}[{index}]", _traits(result))
        for name, results in groups.items()
        for index, result in enumerate(results)
    ]
    first, expected = labelled[0]
    for label, traits in labelled[1:]:
        for trait, value in traits.items():
            if not _same(value, expected[trait]):
                raise ValueError(
                    f"{first} and {label} differ in {trait}: {_show(expected[trait])} "
                    f"against {_show(value)}. Compute all results with the same "
                    "settings and sampling rate, or crop() them to common axes."
                )


def _traits(result: Result) -> dict[str, Any]:
    bands = result.bands and [(name, *edges) for name, edges in result.bands.items()]
    return {
        "kind": type(result).__name__,
        "sampling rate": float(result.sfreq),
        "frequencies": result.freqs,
        "bands": bands,
        "times": result.times,
        **{key: result.settings.get(key) or None for key in _MEANING},
    }


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, float | np.ndarray) and isinstance(other, float | np.ndarray):
        return np.shape(one) == np.shape(other) and np.allclose(one, other, 1e-5, 1e-6)
    return np.ndim(one) == np.ndim(other) and np.array_equal(one, other)


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.size} from {value.min():g} to {value.max():g}"
    return repr(value)


def all_names(results: list[Result]) -> list[str]:
    """List every node of any result, in the order of the fullest result."""
    fullest = max(results, key=lambda result: len(result.names))
    names = (name for result in (fullest, *results) for name in result.names)
    return list(dict.fromkeys(names))


def stack(
    results: list[Result], arrays: Iterable[np.ndarray], names: list[str]
) -> np.ndarray:
    """Stack an array of each result on the nodes ``names``, NaN where it lacks one."""
    place = {name: node for node, name in enumerate(names)}
    shape = (len(results), len(names), len(names), *results[0].shape[2:])
    stacked = np.full(shape, np.nan)
    for layer, result, values in zip(stacked, results, arrays, strict=True):
        nodes = [place[name] for name in result.names]
        layer[np.ix_(nodes, nodes)] = values
    return stacked


def nan_mean(stacked: np.ndarray) -> np.ndarray:
    """Average over the first axis, skipping NaN, with no warning if all are NaN."""
    count = (~np.isnan(stacked)).sum(axis=0)
    return np.nansum(stacked, axis=0) / np.where(count, count, np.nan)


def check_coverage(
    covered: np.ndarray, names: list[str], groups: list[list[Result]]
) -> None:
    """Refuse if no link is left, and name the nodes that lost all of theirs."""
    if not covered.any():
        raise ValueError(
            f"The results have too few links in common, among {listing(names)}. "
            "Nodes are matched by name: use rename() if they are spelt differently."
        )
    had = [_linked(r.computed, r.names) for group in groups for r in group]
    lost = sorted(set().union(*had) - _linked(covered, names))
    if lost:
        warn(f"Too few results have links of {listing(lost)}, so those are NaN.")


def _linked(cells: np.ndarray, names: list[str]) -> set[str]:
    either_way = (cells | cells.swapaxes(0, 1)).reshape(len(names), -1)
    return {names[node] for node in np.flatnonzero(either_way.any(axis=1))}


def typical_order(result: Result) -> float:
    """Return a result's order, or the mean of its per-pair orders."""
    order = np.asarray(result.order)
    return float(order[order > 0].mean())


def build_result(
    groups: list[list[Result]],
    names: list[str],
    measures: dict[str, np.ndarray],
    settings: dict[str, Any],
) -> GroupResult:
    """Wrap measures with the axes, sensors and settings that the results share."""
    results = [result for group in groups for result in group]
    first = results[0]
    shared = {
        key: value
        for key, value in first.settings.items()
        if key not in ("alpha", "correction", "rule", "test")
        and all(result.settings.get(key) == value for result in results)
    }
    orders = [[typical_order(result) for result in group] for group in groups]
    return GroupResult(
        measures=measures,
        names=names,
        sfreq=first.sfreq,
        order=round(np.median(np.concatenate(orders))),
        freqs=deepcopy(first.freqs),
        bands=deepcopy(first.bands),
        times=deepcopy(first.times),
        positions=_mean_positions(results, names),
        ch_types=_ch_types(results, names),
        settings=Settings.from_mapping(shared | settings),
        provenance=Provenance.from_mapping(
            {
                "input": "results",
                "kind": type(first).__name__,
                "n_results": [len(group) for group in groups],
                "orders": orders,
                "sample_counts": [[r.n_samples for r in group] for group in groups],
                "versions": deepcopy(first.provenance.get("versions", {})),
            }
        ),
    )


def _mean_positions(results: list[Result], names: list[str]) -> np.ndarray | None:
    positions = np.full((len(results), len(names), 3), np.nan)
    for layer, result in zip(positions, results, strict=True):
        if result.positions is not None:
            layer[[names.index(name) for name in result.names]] = result.positions
    return None if np.isnan(positions).all() else nan_mean(positions)


def _ch_types(results: list[Result], names: list[str]) -> list[str] | None:
    types: dict[str, str] = {}
    for result in results:
        if result.ch_types is not None:
            types.update(zip(result.names, result.ch_types, strict=True))
    return [types[name] for name in names] if len(types) == len(names) else None
