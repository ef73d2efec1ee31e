"""The result of a check by time reversal, and the verdict that it gives each link."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..utils.checks import check_option
from .links import Result
from .significance import CORRECTIONS, Thresholded, adjust_p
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


class ReversalCheck(Thresholded, Result):
    """Granger causality with a verdict from time reversal. See :class:`Result`.

    A link is *significant* if its GC test passes. It is then *confirmed* if reversing
    time weakens it significantly, *spurious* if the data show that mixing explains
    most of it or that the opposite direction dominates, and otherwise *undecided*.
    """

    _p = "p_gc"
    _tested = ("p_gc", "p_mtrgc", "p_trgc", "mtrgc", "withheld", "p_delay")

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
        """Mark what equipment delay might explain, in the order of :meth:`_family`."""
        if "withheld" not in self.measures:
            return np.zeros(self._family("p_gc").shape, bool)
        return self._family("withheld") > 0

    def _p_asymmetry(self) -> np.ndarray:
        return self._family("p_trgc" if self.rule == "trgc" else "p_mtrgc")

    def _p_link(self) -> np.ndarray:
        """Return the larger p of GC and of asymmetry, or 1 for a withheld link."""
        by_sign = self.rule == "sign"
        p = ~(self._family("mtrgc") > 0) if by_sign else self._p_asymmetry()
        return np.maximum(self._family("p_gc"), np.maximum(p, self._p_without_delays()))

    def _p_without_delays(self) -> np.ndarray:
        """Return the p of a link without possible delays: 0 if none, 1 if withheld."""
        if "p_delay" not in self.measures:
            return self._withheld()
        return np.maximum(self._family("p_delay"), self._withheld())

    @cached_property
    def _p_link_corrected(self) -> np.ndarray:
        if self.rule == "sign":  # the published procedure corrects only the GC test
            p = np.maximum(self._p_corrected, ~(self.measures["mtrgc"] > 0))
        elif "p_delay" not in self.measures:
            p = self._corrected(self._p_link(), "p_link")
        else:  # the checks with and without possible delays must each confirm a link
            own = np.maximum(self._family("p_gc"), self._p_asymmetry())
            correction = self.correction if self.correction in CORRECTIONS else "fdr"
            other = self._shown(adjust_p(self._p_without_delays(), correction))
            p = np.maximum(self._corrected(own, "p_link"), other)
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
        """Copy with another rule, and drop cluster p-values made for the old one."""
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
            "Significant": count_links(self.significant, self.measures["gc"]),
            "Confirmed": count_links(self.confirmed, self.measures["gc"]),
            "Spurious": f"{symmetric + opposed:,} ({symmetric:,} with no time "
            f"asymmetry, {opposed:,} where the opposite direction dominates)",
            "Undecided": undecided,
            "Sensitivity": _describe_sensitivity(self),
            "Threshold": f"rule {self.rule!r}, {self._describe_threshold()}",
        }


def _describe_sensitivity(check: ReversalCheck) -> str:
    """Give the smallest confirmable mTRGC in words, if few links were confirmed.

    With few confirmed links, a reader needs to know whether the data were too short.
    Few means no more than are undecided, or at most a quarter of the significant ones.
    """
    few = max(check.undecided.sum(), check.significant.sum() / 4)
    smallest = smallest_confirmable(check) if check.confirmed.sum() <= few else 0
    if not smallest > 0:
        return ""
    return (
        f"the smallest mTRGC that these data could have confirmed on a typical link "
        f"is about {smallest:.2g}"
    )


def smallest_confirmable(check: ReversalCheck) -> float:
    """Estimate the mTRGC ``g`` that would just be confirmed on the median link.

    A true link adds about ``4 g / N`` to the variance of an estimate from N samples.
    So ``g`` solves ``g = t sqrt(se**2 + 4 g / N)``, where ``t`` is the critical value
    for one more confirmed link. It is zero where no test of mTRGC is made.
    """
    from scipy.special import stdtrit

    n_samples, errors = check.provenance.n_samples, check.measures["se_mtrgc"]
    known = ~np.isnan(errors)
    if check.rule == "sign" or not n_samples or not known.any():
        return 0.0
    t = -stdtrit(np.median(check.measures["dof"][known]), _level_of_next_link(check))
    growth = 2 * t**2 / n_samples
    return float(growth + np.hypot(growth, t * np.median(errors[known])))


def _level_of_next_link(check: ReversalCheck) -> float:
    """Return the uncorrected p that one more link would have to reach."""
    if check.correction == "none":
        return check.alpha
    rank = check.confirmed.sum() + 1 if check.correction == "fdr" else 1
    return check.alpha * min(rank / check.n_tests, 1)
