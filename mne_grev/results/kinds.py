"""The results of the three analyses, and the verdicts that follow from them."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..utils.validation import check_alpha, check_option
from .base import Result
from .correction import CORRECTIONS, PERMUTATIONS, adjust_p
from .sensitivity import describe_sensitivity
from .summary import count_links

RULES = ("mtrgc", "trgc", "sign")
VERDICTS = (
    "not computed",
    "not significant",
    "confirmed",
    "spurious: no time asymmetry",
    "spurious: opposite direction dominates",
    "undecided",
    "undecided: equipment delay may explain it",
)
_ABSENT, _WEAK, _CONFIRMED, _SYMMETRIC, _OPPOSED, _UNDECIDED, _WITHHELD = range(7)


class SpectralResult(Result):
    """Granger causality by frequency or band. See :class:`Result`."""


class ThresholdedResult(Result):
    """A result whose p-values are corrected and held against a level."""

    # The p-value that decides significance. With a permutation correction it is
    # stored, corrected, under this name and that of the correction: "p_gc_cluster".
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
        """The number of tests in the correction, with those that edits removed."""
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
        """Return a measure flattened, with the cells that were dropped at the end."""
        return np.append(self.measures[measure], self.dropped.get(measure, []))

    def _shown(self, family: np.ndarray) -> np.ndarray:
        """Undo :meth:`_family`."""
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


class GrangerResult(ThresholdedResult):
    """Granger causality in the time domain, with its test. See :class:`Result`."""

    _p = "p_gc"
    _tested = ("p_gc",)

    def _findings(self) -> dict[str, str]:
        return {
            "Significant": count_links(self, self.significant)
            + ", not checked for volume conduction",
            "Threshold": self._describe_threshold(),
        }


class ReversalCheck(ThresholdedResult):
    """Granger causality with a verdict from time reversal. See :class:`Result`.

    A link is *significant* if its GC test passes. It is then *confirmed* if reversing
    time weakens it significantly, *spurious* if the data show that mixing explains
    most of it or that the opposite direction dominates, and otherwise *undecided*.
    """

    _p = "p_gc"
    _tested = ("p_gc", "p_mtrgc", "p_trgc", "mtrgc", "withheld")

    @property
    def rule(self) -> str:
        """The rule that confirms a link: "mtrgc", "trgc" or "sign"."""
        return self.settings.rule or "mtrgc"

    @property
    def measure_names(self) -> list[str]:
        """The measures that :meth:`get_data` accepts."""
        return [*self.measures, "p_link", "p_gc_corrected", "p_link_corrected"]

    @property
    def confirmed(self) -> np.ndarray:
        """A boolean array that is True where time reversal confirms a link."""
        return self.significant & (self._p_link_corrected <= self.alpha)

    @property
    def spurious(self) -> np.ndarray:
        """A boolean array that is True where mixing or an echo explains a link."""
        return (self._codes == _SYMMETRIC) | (self._codes == _OPPOSED)

    @property
    def undecided(self) -> np.ndarray:
        """A boolean array that is True where a significant link is neither of those."""
        return (self._codes == _UNDECIDED) | (self._codes == _WITHHELD)

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The arrays "significant", "confirmed", "spurious" and "undecided"."""
        names = ("significant", "confirmed", "spurious", "undecided")
        return {name: getattr(self, name) for name in names}

    @property
    def verdict_codes(self) -> np.ndarray:
        """Each link's verdict, as its position in ``mne_grev.results.VERDICTS``."""
        return self._codes.copy()

    @property
    def verdict(self) -> np.ndarray:
        """Each link's verdict in words, with the reason."""
        return np.array(VERDICTS, dtype=object)[self._codes]

    @cached_property
    def _codes(self) -> np.ndarray:
        """Give each link the first verdict that applies."""
        cases = {
            _ABSENT: ~self.computed,
            _WEAK: ~self.significant,
            _CONFIRMED: self.confirmed,
            _WITHHELD: self._shown(self._withheld()),
            _OPPOSED: self._opposite_dominates(),
            _SYMMETRIC: self._mostly_symmetric(),
        }
        return np.select(list(cases.values()), list(cases), _UNDECIDED).astype(np.int8)

    def _mostly_symmetric(self) -> np.ndarray:
        """Test one-sided, at 5%, that mTRGC is under half of GC.

        The variance of ``mtrgc - gc / 2`` is ``se_mtrgc**2 / 2 + se_gc**2 / 4`` if GC
        is equally noisy in both directions of time, as under mixing. It is less if
        forward GC is noisier, as on a true link.
        """
        stored = self.measures
        error = np.sqrt(stored["se_mtrgc"] ** 2 / 2 + stored["se_gc"] ** 2 / 4)
        return stored["mtrgc"] - stored["gc"] / 2 + self._t_quantile(0.95) * error < 0

    def _withheld(self) -> np.ndarray:
        """Mark the tests of the family that equipment delay might explain."""
        if "withheld" not in self.measures:
            return np.zeros(self._family("p_gc").shape, bool)
        return self._family("withheld") > 0

    def _p_asymmetry(self) -> np.ndarray:
        return self._family("p_trgc" if self.rule == "trgc" else "p_mtrgc")

    def _p_link(self) -> np.ndarray:
        """Return the larger p of GC and of asymmetry, or 1 for a withheld link."""
        by_sign = self.rule == "sign"
        p = ~(self._family("mtrgc") > 0) if by_sign else self._p_asymmetry()
        return np.maximum(self._family("p_gc"), np.maximum(p, self._withheld()))

    @cached_property
    def _p_link_corrected(self) -> np.ndarray:
        if self.rule == "sign":  # the paper corrects nothing but the GC test
            p = np.maximum(self._p_corrected, ~(self.measures["mtrgc"] > 0))
        else:
            p = self._corrected(self._p_link(), "p_link")
        return np.maximum(p, self._shown(self._withheld()))

    def _opposite_dominates(self) -> np.ndarray:
        """Find the links with a significantly negative asymmetry, and TRGC below 0.

        mTRGC can be negative in both directions of a pair. TRGC has opposite signs in
        the two, so it leaves at most one. Its sign is read from its one-sided p-value,
        which is exactly 0.5 where a model's population value is zero but for rounding.
        """
        p = np.maximum(self._family("p_gc"), 1 - self._p_asymmetry())
        is_negative = self._corrected(p, "p_opposed") <= self.alpha
        return is_negative & (self.measures["p_trgc"] > 0.5)

    def _with_rule(self, rule: str) -> Self:
        """Copy with a rule. Cluster p-values hold only for the rule that made them."""
        check_option("rule", rule, RULES)
        result = self.copy()
        result.settings = replace(result.settings, rule=rule)
        if rule != self.rule:
            kept = (name for name in self.measures if not name.endswith("_cluster"))
            result.measures = {name: result.measures[name] for name in kept}
        return result

    def _derive(self, measure: str) -> np.ndarray:
        if measure == "p_link":
            return self._shown(self._p_link())
        is_link = measure == "p_link_corrected"
        return self._p_link_corrected if is_link else self._p_corrected

    def _columns(self) -> dict[str, Any]:
        columns = super()._columns() | {"verdict": self.verdict}
        for name in ("mtrgc", "trgc"):
            low, high = self.confidence_interval(name)
            columns |= {f"{name}_ci_low": low, f"{name}_ci_high": high}
        return columns

    def _findings(self) -> dict[str, str]:
        counts = np.bincount(self._codes.ravel(), minlength=len(VERDICTS))
        symmetric, opposed, withheld = counts[[_SYMMETRIC, _OPPOSED, _WITHHELD]]
        undecided = f"{counts[_UNDECIDED] + withheld:,}"
        if withheld:
            undecided += f" ({withheld:,} that equipment delay may explain)"
        return {
            "Significant": count_links(self, self.significant),
            "Confirmed": count_links(self, self.confirmed),
            "Spurious": f"{symmetric + opposed:,} ({symmetric:,} with no time "
            f"asymmetry, {opposed:,} where the opposite direction dominates)",
            "Undecided": undecided,
            "Sensitivity": describe_sensitivity(self),
            "Threshold": f"rule {self.rule!r}, {self._describe_threshold()}",
        }
