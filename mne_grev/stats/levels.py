"""What a test is of: each link, or each node's net outflow.

Within a test, a node's values are ``[node, 1, ...]``, as if it had one link to all
other nodes. So clusters and permutations treat both levels alike.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, replace
from itertools import chain
from typing import Any

import numpy as np

from ..results import FlowResult, GroupResult, Result
from ..results.base import Estimates
from ..results.flow import LEVELS, both_ways, flow_error, sum_links
from ..results.measures import NET, traits_of
from ..results.scales import Arrays
from ..utils.checks import check_option
from .comparable import as_results

Results = Result | Iterable[Result | FlowResult]


def read_inputs(
    given: dict[str, Any], level: str | None
) -> tuple[dict[str, list[Result]], str]:
    """Return each argument as a list of results with links, and the level to test."""
    listed = {
        name: list(x) if isinstance(x, Iterable) and not isinstance(x, str) else [x]
        for name, x in given.items()
    }
    if level is None:
        of_nodes = any(isinstance(x, FlowResult) for x in chain(*listed.values()))
        level = "nodes" if of_nodes else "links"
    check_option("level", level, LEVELS)
    named = {
        name: as_results([_with_links(item) for item in items], name)
        for name, items in listed.items()
    }
    return named, level


def _with_links(item: Any) -> Any:
    """Return the links behind a contrast of net outflow, or else the item itself."""
    if not isinstance(item, FlowResult):
        return item
    if not item.links:
        raise ValueError(
            "A test of net outflow holds no links to test again. Give the results that "
            "it was made from, with level='nodes'."
        )
    shared = {each.name: getattr(item, each.name) for each in fields(Estimates)}
    shared["measures"] = item.links
    return GroupResult(**shared)


def choose_measure(
    groups: list[list[Result]],
    measure: str | None,
    level: str,
    needs_errors: bool = False,
) -> tuple[list[list[Result]], str]:
    """Return the results, and the measure to test: a checked one if there is one.

    Flow, of a node or between sets of nodes, is a link less the opposite one. Contrasts
    of a link's own measure come back as contrasts of that.
    """
    first = groups[0][0]
    contrasted = None
    if "effect" in first.measures:
        contrasted = first.settings.measure or "effect"
    asked = contrasted if contrasted and measure == "effect" else measure
    if asked is None:
        asked = contrasted or ("mtrgc" if first.from_check else first.default_measure)
        if level == "nodes" and not (contrasted or first.from_check):
            raise ValueError(
                "Net outflow is tested by net TRGC, so use check_time_reversal(). Net "
                "GC also flows from clean channels to noisy ones where they are mixed. "
                "To test it all the same, pass measure='net_gc'."
            )
        if first.settings.node_sets and asked == "mtrgc":
            asked = "trgc"
    if level == "nodes":
        asked = net_measure(asked)
    if contrasted and asked != contrasted and asked == NET.get(contrasted):
        return [[_as_net(result) for result in group] for group in groups], "effect"
    valid = [
        name
        for name in first.measures
        if traits_of(name).estimate
        and name != "gc_bias"
        and all(name in result.measures for group in groups for result in group)
        and (not needs_errors or f"se_{name}" in first.measures)
    ]
    measure = "effect" if asked == contrasted else asked
    check_option("measure", measure, valid)
    return groups, measure


def net_measure(measure: str) -> str:
    """Name the measure whose sum over a node's links is this one's net outflow."""
    check_option("measure", measure, NET)
    return NET[measure]


def _as_net(contrast: Result) -> Result:
    effect = np.where(contrast.valid, contrast.measures["effect"], np.nan)
    return replace(
        contrast,
        measures=contrast.measures | {"effect": effect - effect.swapaxes(0, 1)},
        by_scale={name: x - x.swapaxes(1, 2) for name, x in contrast.by_scale.items()},
        settings=replace(
            contrast.settings, measure=NET[str(contrast.settings.measure)]
        ),
    )


def net_outflows(links: np.ndarray, paired: bool) -> np.ndarray:
    """Turn a net measure (n_results, n, n, ...) into sums, (n_results, n, 1, ...).

    A link that a result lacks counts as the mean of that node's other links. If the two
    halves of the results are ``paired``, a link must be in both. ``links`` is changed.
    """
    for own in links:
        own[:] = both_ways(own)
    if paired:
        first, second = np.split(links, 2)
        lacking = np.isnan(first) | np.isnan(second)
        first[lacking] = second[lacking] = np.nan
    present = ~np.isnan(links)
    scale = present.any(axis=0).sum(axis=1) / np.maximum(present.sum(axis=2), 1)
    return (np.array([sum_links(own) for own in links]) * scale)[:, :, None]


def outflow_variance(check: Result, at_common_scales: Result) -> np.ndarray:
    """Return the variance of a check's net outflow, once its links change scales.

    The dependence between the links is taken to stay as it was at their own scales.
    """
    own, common = (
        sum_links(np.where(check.valid, each.measures["se_trgc"] ** 2, np.nan))
        for each in (check, at_common_scales)
    )
    return flow_error(check.flow) ** 2 * np.fmax(common / own, 1)


def as_flow(result: GroupResult, measures: Arrays, **more: Any) -> FlowResult:
    """Give measures ``[node, 1, ...]`` the axes and the records of a group's result."""
    by_node = {name: values[:, 0] for name, values in measures.items()}
    return FlowResult.like(result, measures=by_node, **more)
