"""Correction of p-values for multiple comparisons."""

from __future__ import annotations

import numpy as np

from ..utils.checks import check_option

CORRECTIONS = {
    "fdr": "FDR-corrected",
    "holm": "Holm-corrected",
    "bonferroni": "Bonferroni-corrected",
    "none": "uncorrected",
}
# The corrections that need the data, so that a result stores their p-values.
PERMUTATIONS = {
    "max_t": "corrected by the largest t over permutations",
    "cluster": "corrected by the largest cluster over permutations",
    "nbs": "corrected by the largest network over permutations",
}


def adjust_p(p: np.ndarray, correction: str | None) -> np.ndarray:
    """Adjust p-values jointly over a whole array.

    Parameters
    ----------
    p : ndarray
        Uncorrected p-values. NaN is no test: it is not counted and stays NaN.
    correction : "fdr" | "holm" | "bonferroni" | "none" | None
        The method. "fdr" is that of Benjamini and Hochberg.

    Returns
    -------
    ndarray
        For each test, the lowest level at which it passes.
    """
    check_option("correction", correction, [*CORRECTIONS, None])
    adjusted = np.array(p, dtype=float)
    if correction in (None, "none"):
        return adjusted
    tested = ~np.isnan(adjusted)
    values = adjusted[tested]
    n_tests = values.size
    if correction == "bonferroni":
        return np.minimum(adjusted * n_tests, 1.0)
    by_size, rank = np.argsort(values), np.arange(1, n_tests + 1)
    if correction == "holm":
        steps = np.maximum.accumulate(values[by_size] * rank[::-1])
    else:
        steps = np.minimum.accumulate((values[by_size] * n_tests / rank)[::-1])[::-1]
    values[by_size] = np.minimum(steps, 1.0)
    adjusted[tested] = values
    return adjusted
