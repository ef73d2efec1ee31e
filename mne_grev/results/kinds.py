"""The results of the three analyses, and the verdicts that follow from them."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..utils.validation import check_alpha, check_option
from .base import Result
from .correction import CORRECTIONS, adjust_p
from .summary import count_links

RULES = ("mtrgc", "trgc", "sign")
VERDICTS = (
    "not computed",
    "not significant",
    "confirmed",
    "spurious: no time asymmetry",
    "spurious: opposite direction dominates",
)


class SpectralResult(Result):
    """Granger causality by frequency or band. See :class:`Result`."""


class ThresholdedResult(Result):
    """A result whose p-values are corrected and held against a level."""

    @property
    def alpha(self) -> float:
        """The significance level."""
        return self.settings.alpha or 0.05

    @property
    def correction(self) -> str:
        """The correction for multiple comparisons."""
        return self.settings.correction or "fdr"

    def _family(self, measure: str) -> np.ndarray:
        """Return a measure flattened, with the cells that were dropped at the end."""
        return np.append(self.measures[measure], self.dropped.get(measure, []))

    def _shown(self, family: np.ndarray) -> np.ndarray:
        """Undo :meth:`_family`."""
        return family[: np.prod(self.shape)].reshape(self.shape)

    def _corrected(self, family: np.ndarray) -> np.ndarray:
        return self._shown(adjust_p(family, self.correction))

    def _rethreshold(
        self, alpha: float | None, correction: str | None, narrow: bool, *extra: str
    ) -> Self:
        """Copy with new thresholds; ``extra`` are further valid corrections."""
        result = self.copy()
        if alpha is not None:
            result.settings = replace(result.settings, alpha=check_alpha(alpha))
        if correction != "keep":
            check_option("correction", correction, [*extra, *CORRECTIONS, None])
            result.settings = replace(result.settings, correction=correction or "none")
        if narrow:
            result.dropped = {}
        return result

    def _describe_threshold(self, method: str | None = None) -> str:
        text = f"alpha {self.alpha:g}, {method or CORRECTIONS[self.correction]}"
        n_dropped = max(map(len, self.dropped.values()), default=0)
        if n_dropped and self.correction != "none":
            text += f", counting {n_dropped:,} more tests that are not shown"
        return text


class GrangerResult(ThresholdedResult):
    """Granger causality in the time domain, with its test. See :class:`Result`."""

    _tested: tuple[str, ...] = ("p_gc",)

    @property
    def measure_names(self) -> list[str]:
        """The measures that :meth:`get_data` accepts."""
        return [*self.measures, "p_gc_corrected"]

    @property
    def significant(self) -> np.ndarray:
        """A boolean array that is True where the corrected GC test passes."""
        return self._p_gc_corrected <= self.alpha

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The boolean array "significant", by name."""
        return {"significant": self.significant}

    def rethreshold(
        self,
        *,
        alpha: float | None = None,
        correction: str | None = "keep",
        narrow: bool = False,
    ) -> Self:
        """Decide again which links are significant, without refitting.

        Parameters
        ----------
        alpha : float | None
            The significance level. None keeps it.
        correction : "keep" | "fdr" | "holm" | "bonferroni" | "none" | None
            The correction over links and windows. None is "none".
        narrow : bool
            Whether to correct over only the tests left after :meth:`pick` and
            :meth:`crop`. That is valid if you chose them before seeing the result.

        Returns
        -------
        GrangerResult
            A new result.
        """
        return self._rethreshold(alpha, correction, narrow)

    @cached_property
    def _p_gc_corrected(self) -> np.ndarray:
        return self._corrected(self._family("p_gc"))

    def _derive(self, measure: str) -> np.ndarray:
        return self._p_gc_corrected

    def _findings(self) -> dict[str, str]:
        return {
            "Significant": count_links(self, self.significant)
            + ", not checked for volume conduction",
            "Threshold": self._describe_threshold(),
        }


class ReversalCheck(ThresholdedResult):
    """Granger causality with a verdict from time reversal. See :class:`Result`.

    A link is *significant* if its GC test passes, *confirmed* if reversing time also
    weakens it significantly, and *spurious* if it is significant but not confirmed.
    """

    _tested = ("p_gc", "p_mtrgc", "p_trgc", "mtrgc")

    @property
    def rule(self) -> str:
        """The rule that confirms a link: "mtrgc", "trgc" or "sign"."""
        return self.settings.rule or "mtrgc"

    @property
    def measure_names(self) -> list[str]:
        """The measures that :meth:`get_data` accepts."""
        return [*self.measures, "p_link", "p_gc_corrected", "p_link_corrected"]

    @property
    def significant(self) -> np.ndarray:
        """A boolean array that is True where the corrected GC test passes."""
        return self._p_gc_corrected <= self.alpha

    @property
    def confirmed(self) -> np.ndarray:
        """A boolean array that is True where time reversal confirms a link."""
        return self.significant & (self._p_link_corrected <= self.alpha)

    @property
    def spurious(self) -> np.ndarray:
        """A boolean array that is True where a significant link is not confirmed."""
        return self.significant & ~self.confirmed

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The boolean arrays "significant", "confirmed" and "spurious", by name."""
        return {m: getattr(self, m) for m in ("significant", "confirmed", "spurious")}

    @property
    def verdict_codes(self) -> np.ndarray:
        """Each link's verdict, as its position in ``mne_grev.results.VERDICTS``."""
        opposed = self._p_opposed_corrected <= self.alpha
        cases = [~self.computed, ~self.significant, self.confirmed, ~opposed]
        return np.select(cases, [0, 1, 2, 3], 4).astype(np.int8)

    @property
    def verdict(self) -> np.ndarray:
        """Each link's verdict in words, which tell the two kinds of spurious apart."""
        return np.array(VERDICTS, dtype=object)[self.verdict_codes]

    def confidence_interval(
        self, measure: str = "mtrgc", level: float = 0.95
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give a two-sided Student's t interval for each link on its own.

        Parameters
        ----------
        measure : "mtrgc" | "trgc" | "gc" | "net_gc"
            The measure. The interval of "gc" is centred on ``gc - gc_bias``, and is
            rough for links near zero: test those with ``p_gc``.
        level : float
            The coverage, between 0 and 1.

        Returns
        -------
        low, high : ndarray
            The limits, not corrected for multiple comparisons.
        """
        from scipy.special import stdtrit

        valid = [name for name in self.measures if f"se_{name}" in self.measures]
        check_option("measure", measure, valid)
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, got {level!r}.")
        centre = self.measures[measure]
        if measure == "gc":
            centre = centre - self.measures["gc_bias"]
        dofs, which = np.unique(self.measures["dof"], return_inverse=True)
        quantile = stdtrit(dofs, (1 + level) / 2)[which].reshape(self.shape)
        margin = quantile * self.measures[f"se_{measure}"]
        return centre - margin, centre + margin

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
            The correction over links, bands and windows. None is "none".
        rule : "mtrgc" | "trgc" | "sign" | None
            The rule that confirms a link. None keeps it.
        narrow : bool
            Whether to correct over only the tests left after :meth:`pick` and
            :meth:`crop`. That is valid if you chose them before seeing the result.

        Returns
        -------
        ReversalCheck
            A new result.
        """
        result = self._rethreshold(alpha, correction, narrow)
        if rule is not None:
            check_option("rule", rule, RULES)
            result.settings = replace(result.settings, rule=rule)
        return result

    def _p_asymmetry(self) -> np.ndarray:
        return self._family("p_trgc" if self.rule == "trgc" else "p_mtrgc")

    def _p_link(self) -> np.ndarray:
        if self.rule == "sign":
            return np.maximum(self._family("p_gc"), ~(self._family("mtrgc") > 0))
        return np.maximum(self._family("p_gc"), self._p_asymmetry())

    @cached_property
    def _p_gc_corrected(self) -> np.ndarray:
        return self._corrected(self._family("p_gc"))

    @cached_property
    def _p_link_corrected(self) -> np.ndarray:
        if self.rule == "sign":  # the paper corrects nothing but the GC test
            return np.maximum(self._p_gc_corrected, ~(self.measures["mtrgc"] > 0))
        return self._corrected(self._p_link())

    @cached_property
    def _p_opposed_corrected(self) -> np.ndarray:
        """The mirror image of ``p_link``: GC passes and the asymmetry is negative."""
        p_negative = 1 - self._p_asymmetry()
        return self._corrected(np.maximum(self._family("p_gc"), p_negative))

    def _derive(self, measure: str) -> np.ndarray:
        if measure == "p_link":
            return self._shown(self._p_link())
        return getattr(self, f"_{measure}")

    def _columns(self) -> dict[str, Any]:
        columns = super()._columns() | {"verdict": self.verdict}
        for name in ("mtrgc", "trgc"):
            low, high = self.confidence_interval(name)
            columns |= {f"{name}_ci_low": low, f"{name}_ci_high": high}
        return columns

    def _findings(self) -> dict[str, str]:
        *_, symmetric, opposed = np.bincount(self.verdict_codes.ravel(), minlength=5)
        return {
            "Significant": count_links(self, self.significant),
            "Confirmed": count_links(self, self.confirmed),
            "Spurious": f"{symmetric + opposed:,} ({symmetric:,} with no time "
            f"asymmetry, {opposed:,} where the opposite direction dominates)",
            "Threshold": f"rule {self.rule!r}, {self._describe_threshold()}",
        }
