"""The grand average of results."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..results import GroupResult, Result
from ..results.measures import traits_of
from .alignment import (
    all_names,
    build_result,
    common_scale,
    nan_mean,
    stack,
)
from .comparable import as_results, check_comparable


def average(results: Iterable[Result]) -> GroupResult:
    """Average results over subjects, each with the same weight.

    Nodes are matched by name, and each link is averaged over the results that have it.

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

    scaled = list(zip(results, common_scale(results), strict=True))
    measures = {
        name: mean(result.measures[name] * factor for result, factor in scaled)
        for name in results[0].measures
        if traits_of(name).estimate
        and all(name in result.measures for result in results)
    }
    masks = [result.masks for result in results]
    for name in ("significant", "confirmed"):
        if all(name in own for own in masks):
            measures[f"share_{name}"] = mean(
                np.where(result.computed, own[name], np.nan)
                for result, own in zip(results, masks, strict=True)
            )
    used = (result.computed & ~np.isnan(factor) for result, factor in scaled)
    count = np.nansum(stack(results, used, names), axis=0)
    measures["n"] = np.where(count, count, np.nan)
    return build_result([results], names, measures, {"design": "grand average"})
