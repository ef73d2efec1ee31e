"""Results of several subjects on common nodes, and their grand average."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from ..results import GroupResult, Result
from ..results.flow import valid_values
from ..results.measures import traits_of
from ..results.records import Provenance, Settings
from ..results.scales import Arrays, blend, describe_links, scale_weights
from ..utils.messages import listing, warn
from .clusters import Coordinates, coordinates
from .comparable import (
    as_results,
    check_comparable,
    has_sensor_nodes,
    kind_of,
    references_of,
)

# The settings of a result's own test, which say nothing of a group's.
_OWN_TEST = (
    "alpha",
    "correction",
    "rule",
    "test",
    "tail",
    "n_permutations",
    "cluster_alpha",
    "rng",
)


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
    stacked = np.empty(0)
    for row, (result, values) in enumerate(zip(results, arrays, strict=True)):
        if not row:
            shape = len(results), len(names), len(names), *values.shape[2:]
            stacked = np.full(shape, np.nan)
        nodes = [place[name] for name in result.names]
        stacked[row][np.ix_(nodes, nodes)] = values
    return stacked


def axes_of(result: Result) -> Coordinates:
    """Return the labels along a result's axes after source and target."""
    return coordinates(result.freqs, result.bands, result.times)


def common_ladder(results: list[Result], names: list[str]) -> Arrays:
    """Add up the evidence for the scales that all results have, if several."""
    n_scales = min(len(r.rates) if r.by_scale else 0 for r in results)
    if n_scales < 2:
        return {}
    ladder = {"decim": results[0].ladder["decim"][:n_scales]}
    for name in results[0].ladder.keys() - {"decim"}:
        own = (np.moveaxis(r.ladder[name][:n_scales], 0, -1) for r in results)
        stacked = np.nan_to_num(stack(results, own, names))
        joint = stacked.max(axis=0) if name == "order" else stacked.sum(axis=0)
        ladder[name] = np.moveaxis(joint, -1, 0)
    return ladder


def on_common_scales(groups: list[list[Result]]) -> list[list[Result]]:
    """Read each link of every result from the scale that all of them together choose.

    Only the estimates and their errors change, so ignore the tests of what comes back.
    """
    results = [result for group in groups for result in group]
    names, first = all_names(results), results[0]
    ladder = common_ladder(results, names)
    weights = np.ones((1, len(names), len(names)))
    if ladder:
        weights = scale_weights(ladder, first.sfreq, first.freqs, first.bands)

    def read(result: Result) -> Result:
        if not result.by_scale:
            return result
        nodes = [names.index(name) for name in result.names]
        own, n_scales = weights[:, nodes][:, :, nodes], len(weights)
        measures = {
            name: np.where(result.computed, blend(values[:n_scales], own), np.nan)
            for name, values in result.by_scale.items()
        }
        kept = {k: values[:n_scales] for k, values in result.ladder.items()}
        like = measures[result.default_measure]
        measures = (
            result.measures | measures | describe_links(kept, own, first.sfreq, like)
        )
        return replace(result, measures=measures)

    return [[read(result) for result in group] for group in groups]


def nan_mean(stacked: np.ndarray) -> np.ndarray:
    """Average over the first axis, skipping NaN, with no warning if all are NaN."""
    count = (~np.isnan(stacked)).sum(axis=0)
    return np.nansum(stacked, axis=0) / np.where(count, count, np.nan)


def check_coverage(
    covered: np.ndarray, names: list[str], results: list[Result]
) -> None:
    """Refuse if no link is left, and name the nodes that lost all of theirs."""
    if covered.shape[1] == 1:  # a test of nodes
        covered = covered & covered.swapaxes(0, 1)
    reason = ""
    if any("withheld" in result.measures for result in results):
        reason = " Links that equipment delay may explain count as missing."
    if not covered.any():
        raise ValueError(
            f"The results have too few links in common, among {listing(names)}. Nodes "
            f"are matched by name: use rename() if they are spelt differently.{reason}"
        )
    had = [_linked(r.computed, r.names) for r in results]
    lost = sorted(set().union(*had) - _linked(covered, names))
    if lost:
        warn(
            f"Too few results have links of {listing(lost)}, so those are NaN.{reason}"
        )


def _linked(cells: np.ndarray, names: list[str]) -> set[str]:
    either_way = (cells | cells.swapaxes(0, 1)).reshape(len(names), -1)
    return {names[node] for node in np.flatnonzero(either_way.any(axis=1))}


def typical_order(result: Result) -> float:
    """Return a result's order, or the mean of its per-pair orders."""
    order = np.asarray(result.order)
    return float(order[order > 0].mean())


def group_result(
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
        if key not in _OWN_TEST
        and all(result.settings.get(key) == value for result in results)
    }
    shared["nodes"] = _joint_nodes(results)
    if settings.get("measure") == "effect":  # keep the name of what was contrasted
        settings = settings | {"measure": first.settings.measure}
    subjects = [[result.provenance.subject for result in group] for group in groups]
    alone = len({result.provenance.subject for result in results}) == 1
    ladder = common_ladder(results, names)
    if ladder and measures:
        weights = scale_weights(ladder, first.sfreq, first.freqs, first.bands)
        like = measures["effect" if "effect" in measures else "gc"]
        measures = measures | describe_links(ladder, weights, first.sfreq, like)
    orders = [[typical_order(result) for result in group] for group in groups]
    return GroupResult(
        measures=measures,
        names=names,
        sfreq=first.sfreq,
        order=round(np.median(np.concatenate(orders))),
        freqs=deepcopy(first.freqs),
        bands=deepcopy(first.bands),
        times=deepcopy(first.times),
        ladder=ladder,
        positions=_mean_positions(results, names),
        ch_types=_ch_types(results, names),
        settings=Settings.from_mapping(shared | settings),
        provenance=Provenance(
            input="results",
            subject=first.provenance.subject if alone else None,
            kind=kind_of(first),
            n_results=[len(group) for group in groups],
            subjects=subjects,
            orders=orders,
            sample_counts=[[r.n_samples for r in group] for group in groups],
            decim=first.provenance.decim,
            versions=dict(first.provenance.versions),
            node_sizes=dict(first.provenance.node_sizes),
            reference="; ".join(references_of(results)) or None,
            noise=_mean_noise(results),
            bads=sorted({name for r in results for name in r.provenance.bads}),
        ),
    )


def _mean_noise(results: list[Result]) -> dict[str, float]:
    noises = [result.provenance.noise for result in results]
    return {
        name: float(np.mean([noise[name] for noise in noises if name in noise]))
        for name in dict.fromkeys(name for noise in noises for name in noise)
    }


def _joint_nodes(results: list[Result]) -> dict[str, list[str]] | None:
    """List each node's channels in any result. Sources differ between heads."""
    nodes: dict[str, list[str]] = {}
    for result in filter(has_sensor_nodes, results):
        for name, channels in (result.settings.nodes or {}).items():
            nodes[name] = list(dict.fromkeys([*nodes.get(name, []), *channels]))
    return nodes or None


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


def _valid_at(result: Result, name: str, scale: int) -> np.ndarray:
    lacking = np.isnan(valid_values(result.measures, name))
    return np.where(lacking, np.nan, result.by_scale[name][scale])


def average(results: Iterable[Result]) -> GroupResult:
    """Average results over subjects, each with the same weight.

    Nodes are matched by name, and each link is averaged over the results that have it.
    All give it at the same time scale. A link that an equipment delay may explain
    counts as missing.

    Parameters
    ----------
    results : list of Result
        Results of one kind, on the same frequencies and times.

    Returns
    -------
    GroupResult
        The mean of each estimate ("gc", "gc_bias", "mtrgc", ...), the count "n" of
        results on each link and, where they have verdicts, "share_significant" and
        "share_confirmed". It holds no test: :func:`compare` makes one.
    """
    results = as_results(results, "results")
    check_comparable({"results": results})
    names = all_names(results)

    def mean(arrays: Iterable[np.ndarray]) -> np.ndarray:
        return nan_mean(stack(results, arrays, names))

    (alike,) = on_common_scales([results])
    measures = {
        name: mean(valid_values(r.measures, name) for r in alike)
        for name in results[0].measures
        if traits_of(name).estimate
        and all(name in result.measures for result in results)
    }
    masks = [result.masks for result in results]
    for name in ("significant", "confirmed"):
        if all(name in own for own in masks):
            measures[f"share_{name}"] = mean(
                np.where(result.valid, own[name], np.nan)
                for result, own in zip(results, masks, strict=True)
            )
    count = np.nansum(stack(results, (r.valid for r in alike), names), axis=0)
    measures["n"] = np.where(count, count, np.nan)
    averaged = group_result([results], names, measures, {"design": "grand average"})
    n_scales = len(averaged.rates)
    for name in measures:
        if n_scales and all(name in result.by_scale for result in results):
            each = (
                mean(_valid_at(r, name, scale) for r in results)
                for scale in range(n_scales)
            )
            averaged.by_scale[name] = np.array(list(each))
    return averaged
