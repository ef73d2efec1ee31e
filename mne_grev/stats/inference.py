"""The keywords of a permutation test, and the measures that it gives a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from ..results.flow import LEVELS
from ..results.significance import CORRECTIONS, PERMUTATIONS
from ..utils.checks import (
    check_alpha,
    check_integer,
    check_option,
    check_positive,
    seed_of,
)
from ..utils.messages import warn
from .clusters import CLUSTER_ALPHA, Coordinates, Neighbours, Scoring, cluster_threshold
from .linear_model import Estimate, Regressors
from .permutations import Family, lowest_p


class InferenceKeywords(TypedDict, total=False):
    """The keywords that :func:`mne_grev.compare` and :func:`mne_grev.regress` share."""

    measure: str | None
    correction: str | None
    alpha: float
    n_permutations: int
    cluster_alpha: float | None
    rng: Any


@dataclass(frozen=True, kw_only=True)
class Inference:
    """How effects are tested; see :func:`mne_grev.compare` for the keywords."""

    correction: str | None
    alpha: float
    tail: int
    n_permutations: int
    cluster_alpha: float | None
    rng: Any
    level: str = "links"

    def __post_init__(self) -> None:
        valid = ["auto", *PERMUTATIONS, *CORRECTIONS, None]
        check_option("correction", self.correction, valid)
        check_option("level", self.level, LEVELS)
        if self.level == "nodes" and self.correction == "nbs":
            raise ValueError(
                "correction='nbs' joins links into networks, so it does not apply to "
                "level='nodes'. Leave it out."
            )
        check_option("tail", self.tail, [0, 1, -1])
        check_alpha(self.alpha)
        check_integer("n_permutations", self.n_permutations)
        level = self.cluster_alpha
        if level is not None and check_positive("cluster_alpha", level) >= 0.5:
            raise ValueError(f"cluster_alpha must lie below 0.5, got {level!r}.")
        np.random.default_rng(self.rng)  # refuses a bad seed before any work is done

    def method(self, axes: Coordinates) -> str:
        """Name the correction that applies to results with these axes."""
        if self.correction not in ("auto", "cluster"):
            return self.correction or "none"
        ordered = any(labels is not None for labels in axes)
        return "cluster" if ordered else "max_t"

    def _cluster_alpha(self, method: str, n_nodes: int) -> float | None:
        if method not in ("cluster", "nbs"):
            return None
        # With more than about one chance link per node, chance links join up into one
        # network that hides any true one.
        default = (
            min(CLUSTER_ALPHA, 1 / n_nodes / 2) if method == "nbs" else CLUSTER_ALPHA
        )
        return float(self.cluster_alpha or default)

    def settings(self, axes: Coordinates, n_nodes: int) -> dict[str, Any]:
        """Return the keywords as used."""
        method = self.method(axes)
        return {
            "correction": method,
            "alpha": float(self.alpha),
            "tail": int(self.tail),
            "n_permutations": int(self.n_permutations),
            "cluster_alpha": self._cluster_alpha(method, n_nodes),
            "rng": seed_of(self.rng),
        }

    def describe(self, estimate: Estimate) -> dict[str, np.ndarray]:
        """Return the measures of the uncorrected t-tests."""
        return {
            "effect": estimate.value,
            "se": np.sqrt(estimate.variance),
            "t": estimate.t,
            "dof": estimate.dof,
            "p": estimate.p(self.tail),
        }

    def correct(
        self, family: Family, t: np.ndarray, tested: np.ndarray, axes: Coordinates
    ) -> dict[str, np.ndarray]:
        """Rank each ``t`` among resampled ones, if the correction is of that kind.

        The family's tests lie where ``tested`` is True.
        """
        method = self.method(axes)
        if method not in PERMUTATIONS:
            return {}
        return {f"p_{method}": self.ranking(family, tested, axes)(t)}

    def ranking(
        self, family: Family, tested: np.ndarray, axes: Coordinates
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Resample a family, and return what turns a map of t into corrected p."""
        scoring = self.scoring(family, tested, axes)
        null = family.null(
            scoring, self.n_permutations, np.random.default_rng(self.rng)
        )
        return lambda t: null.p(scoring.scores(t))

    def scoring(self, family: Family, tested: np.ndarray, axes: Coordinates) -> Scoring:
        """Return how the correction scores a map of t."""
        method = self.method(axes)
        if not (level := self._cluster_alpha(method, len(tested))):
            return Scoring(self.tail)
        neighbours = Neighbours.of(tested, axes, network=method == "nbs")
        threshold = cluster_threshold(level, self.tail, family.dof)
        return Scoring(self.tail, neighbours, threshold)

    def warn_if_powerless(self, regressors: Regressors, rows: str, advice: str) -> None:
        """Warn if no data could pass a permutation test; ``rows`` names the rows."""
        lowest = lowest_p(regressors, self.tail, self.n_permutations)
        if self.method([]) in PERMUTATIONS and lowest > self.alpha:
            warn(
                f"Nothing can be significant: with {len(regressors.tested)} {rows} and "
                f"n_permutations={self.n_permutations}, the lowest corrected p-value "
                f"is {lowest:.3g}. {advice}"
            )


def scatter(
    measures: dict[str, np.ndarray], tested: np.ndarray
) -> dict[str, np.ndarray]:
    """Put each measure's tests in their places, with NaN elsewhere."""
    dense = {name: np.full(tested.shape, np.nan) for name in measures}
    for name, values in measures.items():
        dense[name][tested] = values
    return dense
