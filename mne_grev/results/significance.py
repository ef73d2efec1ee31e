"""Corrections for multiple comparisons, and what all tests of a result share."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ..utils.checks import check_alpha, check_option
from .base import Estimates, LazyMethod
from .measures import traits_of
from .summary import count_links, describe_conditions, describe_sample

if TYPE_CHECKING:
    from ..report import designs

CORRECTIONS = {
    "fdr": "FDR-corrected",
    "holm": "Holm-corrected",
    "bonferroni": "Bonferroni-corrected",
    "none": "uncorrected",
}
# A null result states the effect that it had this chance of finding, as is customary.
_POWER = 0.8
# These corrections need the data, so a result stores their corrected p-values.
PERMUTATIONS = {
    "max_t": "corrected by the largest t over permutations",
    "cluster": "corrected by the largest cluster over permutations",
    "nbs": "corrected by the largest network over permutations",
}


def adjust_p(p: np.ndarray, correction: str | None) -> np.ndarray:
    """Adjust p-values jointly over a whole array.

    MNE has no Holm correction, and its FDR takes twice as long. SciPy's and
    statsmodels' need ``scipy.stats``, which is slow to import.

    Parameters
    ----------
    p : ndarray
        Uncorrected p-values. NaN marks a test that was not made, and stays NaN.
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


class Thresholded(Estimates):
    """A result whose p-values are corrected and compared with a significance level."""

    # The name of the p-value that decides significance. A permutation test stores the
    # corrected one with its own name appended, as in "p_gc_cluster".
    _p: ClassVar[str] = "p"

    @property
    def alpha(self) -> float:
        """The significance level."""
        return self.settings.alpha or 0.05

    @property
    def correction(self) -> str:
        """The correction for multiple comparisons."""
        return self.settings.correction or "fdr"

    @property
    def n_tests(self) -> int:
        """The number of tests in the correction, including any that edits removed."""
        if self._p not in self.measures:
            return 0
        return int((~np.isnan(self._family(self._p))).sum())

    @property
    def measure_names(self) -> list[str]:
        """The measures that :meth:`get_data` accepts."""
        derived = [f"{self._p}_corrected"] if self._p in self.measures else []
        return [*self.measures, *derived]

    @property
    def significant(self) -> np.ndarray:
        """A boolean array that is True where the corrected test passes."""
        if self._p not in self.measures:
            raise AttributeError("An average holds no test. Use compare() for one.")
        return self._p_corrected <= self.alpha

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The boolean array "significant", by name, if this is a test."""
        return {"significant": self.significant} if self._p in self.measures else {}

    def rethreshold(
        self,
        *,
        alpha: float | None = None,
        correction: str | None = "keep",
        rule: str | None = None,
        narrow: bool = False,
    ) -> Self:
        """Decide the verdicts again, without refitting.

        Parameters
        ----------
        alpha : float | None
            The significance level. None keeps it.
        correction : "keep" | "fdr" | "holm" | "bonferroni" | "none" | None
            The correction over links, bands and windows. None is "none". "cluster",
            "max_t" or "nbs" is valid if the test was made with it.
        rule : "mtrgc" | "trgc" | "sign" | None
            For a check: the rule that confirms a link. None keeps it.
        narrow : bool
            Whether to correct over only the tests left after :meth:`pick` and
            :meth:`crop`. That is valid if you chose them before seeing the result.

        Returns
        -------
        Result
            A new result.
        """
        if self._p not in self.measures:
            raise ValueError("An average holds no test. Use compare() for one.")
        made = [name for name in PERMUTATIONS if f"{self._p}_{name}" in self.measures]
        correction = self.correction if correction == "keep" else correction
        check_option("correction", correction, [*made, *CORRECTIONS, None])
        alpha = self.alpha if alpha is None else check_alpha(alpha)
        result = self.copy() if rule is None else self._with_rule(rule)
        is_stored = f"{self._p}_{correction}" in result.measures
        if correction in made and (narrow or not is_stored):
            raise ValueError(
                "A permutation correction cannot be narrowed or given another rule. "
                "Make the test again, on just the links that you want, or choose "
                "another correction."
            )
        result.settings = replace(
            result.settings, alpha=alpha, correction=correction or "none"
        )
        result.dropped = {} if narrow else result.dropped
        return result

    def _with_rule(self, rule: str) -> Self:
        raise TypeError("Only a result of check_time_reversal() has a rule.")

    @cached_property
    def _p_corrected(self) -> np.ndarray:
        return self._corrected(self._family(self._p), self._p)

    def _derive(self, measure: str) -> np.ndarray:
        return self._p_corrected

    def _family(self, measure: str) -> np.ndarray:
        """Flatten a measure, and append the values that pick and crop removed."""
        return np.append(self.measures[measure], self.dropped.get(measure, []))

    def _shown(self, family: np.ndarray) -> np.ndarray:
        """Cut an array from :meth:`_family` back to the shape of the result."""
        return family[: np.prod(self.shape)].reshape(self.shape)

    def _corrected(self, family: np.ndarray, name: str = "p") -> np.ndarray:
        """Correct the p-values called ``name``, or look up their permutation test."""
        if self.correction in PERMUTATIONS:
            return self.measures[f"{name}_{self.correction}"]
        return self._shown(adjust_p(family, self.correction))

    def _describe_threshold(self) -> str:
        method = (CORRECTIONS | PERMUTATIONS)[self.correction]
        text = f"alpha {self.alpha:g}, {method}"
        n_dropped = np.count_nonzero(~np.isnan(self.dropped.get(self._p, [])))
        if n_dropped and self.correction != "none":
            text += f", counting {n_dropped:,} more tests that are not shown"
        return text


class Effects(Thresholded):
    """An "effect" on each link or node, and its t-test."""

    if TYPE_CHECKING:
        describe_test = designs.describe_test
    else:
        describe_test = LazyMethod("report.designs.describe_test")

    @property
    def default_measure(self) -> str:
        """The measure used where none is named: "effect", or what was averaged."""
        return next((name for name in ("effect", "psi") if name in self.measures), "gc")

    def get_label(self, measure: str) -> str:
        """Return a measure's name as it should read on an axis.

        Parameters
        ----------
        measure : str
            One of :attr:`measure_names`.

        Returns
        -------
        str
            The label.
        """
        if measure != "effect":
            return super().get_label(measure)
        settings, quantity = self.settings, self._quantity()
        if settings.design == "regression":
            return f"Effect of {settings.term} on {quantity}"
        if settings.design == "one-sample":
            return f"Mean {quantity}"
        if settings.design in ("paired", "independent", "contrast"):
            return f"Difference in {quantity}"
        return quantity

    def _measure_label(self) -> str:
        """Name the measure that was tested."""
        return traits_of(self.settings.measure or "effect").label

    def _quantity(self) -> str:
        """Name what each subject or block of trials contributed."""
        settings = self.settings
        text = self._measure_label()
        if settings.baseline:
            text += " minus baseline"
        text += describe_conditions(settings)
        if settings.covariate:
            text += f" per unit of {settings.covariate}"
        return text

    def _findings(self) -> dict[str, str]:
        counts, units = describe_sample(self.provenance)
        design = self.settings.design
        rows = {"Design": f"{design}, of {counts} {units}" if design else ""}
        if "p" in self.measures:
            side = ("other than", "above", "below")[self.settings.tail or 0]
            rows["Test"] = f"{self.get_label('effect')} {side} zero"
            significant = self.significant
            above = (self.measures["effect"][significant] > 0).sum()
            found = count_links(significant, self.measures["p"], len(self._node_axes))
            below = significant.sum() - above
            rows["Significant"] = f"{found} ({above:,} positive, {below:,} negative)"
            if not significant.any():
                rows["Sensitivity"] = self._describe_sensitivity()
            rows["Threshold"] = self._describe_threshold()
        return rows

    def _describe_sensitivity(self) -> str:
        """Say which effect a test with the median standard error would have found.

        The level is Bonferroni's, which the other corrections match or beat.
        """
        from scipy.special import stdtrit

        tested, settings = ~np.isnan(self.measures["p"]), self.settings
        if not tested.any():
            return ""
        dof, error = (np.median(self.measures[x][tested]) for x in ("dof", "se"))
        n_sides = 1 if settings.tail else 2
        if self.correction in PERMUTATIONS:
            n_rows = np.nanmax(self.measures["dof"]) + 1
            n_patterns = 2 ** min(n_rows, 64) / n_sides
            if min(n_patterns, settings.n_permutations or np.inf) * self.alpha < 1:
                return "too few permutations exist for any effect to be significant"
        level = (
            self.alpha / n_sides / (1 if self.correction == "none" else self.n_tests)
        )
        t = stdtrit(dof, _POWER) - stdtrit(dof, level)
        size = ""
        if "effect_size" in self.measures:
            weights = [1 / np.median(self.measures["n_a"][tested])]
            if settings.design == "independent":
                weights.append(1 / np.median(self.measures["n_b"][tested]))
            size = f" (Cohen's d of {t * np.sqrt(sum(weights)):.2g})"
        unit = "link" if len(self._node_axes) == 2 else "node"
        return (
            f"an effect of about {t * error:.2g}{size} on a typical {unit} had a "
            f"chance of {_POWER:.0%} to be found; smaller ones are not ruled out"
        )
