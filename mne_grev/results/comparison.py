"""The result of a contrast, a group test or a grand average."""

from __future__ import annotations

from ..schema.measures import traits_of
from .correction import PERMUTATIONS
from .kinds import ThresholdedResult
from .summary import count_links

_JACKKNIFE = "by a t-test on the jackknife values of blocks of trials ({counts} trials)"
# What follows "On each link, mTRGC" in a methods text, by the design.
_TESTS = {
    "one-sample": "was tested against zero by a one-sample t-test (n = {counts})",
    "paired": "was compared between two conditions{sides} by a paired t-test "
    "(n = {n_rows})",
    "independent": "was compared between two groups{sides} by Welch's t-test "
    "(n = {counts})",
    "contrast": "was compared between two recordings by Welch's t-test on their own "
    "standard errors",
    "regression": "was regressed on {formula} by least squares (n = {n_rows}), and the "
    "coefficient of {term} was tested by a t-test",
    "conditions": "was compared between two conditions{sides} " + _JACKKNIFE,
    "baseline": "was tested against zero " + _JACKKNIFE,
    "covariate": "was tested against zero " + _JACKKNIFE,
}
_TAILS = {
    0: "two-sided",
    1: "one-sided, for a positive effect",
    -1: "one-sided, for a negative effect",
}
_FAMILY_WISE = {
    "max_t": "the largest t-value",
    "cluster": "the largest sum of t over neighbouring frequencies and windows of a "
    "link, each at uncorrected p < {level:.3g} (Maris and Oostenveld, 2007)",
    "nbs": "the network-based statistic, the largest sum of t over connected links, "
    "each at uncorrected p < {level:.3g} (Zalesky et al., 2010)",
}


class GroupResult(ThresholdedResult):
    """What the tests over subjects or trials, and :func:`~mne_grev.average`, return.

    A test holds the "effect", its standard error "se", "t", "dof", "p" and
    "p_corrected". :func:`~mne_grev.compare` adds each condition's mean, and over
    subjects "effect_size" (Cohen's d) and the counts "n_a" and "n_b". A grand average
    holds the mean of each estimate, and no test. ``order`` is the median order. See
    :class:`Result`.
    """

    _tested = ("p",)

    @property
    def default_measure(self) -> str:
        """The measure used where none is named: "effect", or "gc" in an average."""
        return "effect" if "effect" in self.measures else "gc"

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

    def _quantity(self) -> str:
        """Name what each subject or block of trials contributed."""
        settings = self.settings
        text = traits_of(settings.measure or "effect").label
        if settings.baseline:
            text += " minus baseline"
        text += self._sides()
        if settings.covariate:
            text += f" per unit of {settings.covariate}"
        return text

    def _quantity_in_words(self) -> str:
        """Name what was tested, as the subject of a sentence."""
        settings = self.settings
        text = traits_of(settings.measure or "effect").label
        if settings.baseline:
            text = f"the change in {text} from baseline"
        if settings.covariate:
            text = f"the slope of {text} along {settings.covariate}"
        if self._of_contrasts() and settings.conditions:
            text = f"the difference in {text} between two conditions{self._sides()}"
        if settings.design == "regression" and len(self.provenance.n_results) == 2:
            sides = "" if self._of_contrasts() else self._sides()
            text = f"the paired difference in {text}{sides}"
        return text

    def _of_contrasts(self) -> bool:
        """Tell whether the inputs were contrasts, so any conditions are theirs."""
        return self.provenance.kind == GroupResult.__name__

    def _sides(self) -> str:
        """Return " (a minus b)" if the conditions have names, or else ""."""
        names = self.settings.conditions
        return " ({} minus {})".format(*names) if names else ""

    def _units(self) -> tuple[str, str]:
        """Return how many units each condition has, and what they are."""
        provenance = self.provenance
        counts = " and ".join(map(str, provenance.n_trials or provenance.n_results))
        return counts, "trials" if provenance.n_trials else "results"

    def describe_test(self) -> list[str]:
        """Describe the design and any permutations, for a methods text.

        Returns
        -------
        list of str
            The sentences.
        """
        settings, (counts, units) = self.settings, self._units()
        if "p" not in self.measures:
            is_effect = "effect" in self.measures
            what = self._quantity_in_words() if is_effect else "every estimate"
            return [
                f"On each link, {what} was averaged over {counts} {units}, with equal "
                "weights."
            ]
        test = _TESTS[str(settings.design)].format(
            counts=counts,
            n_rows=(self.provenance.n_trials or self.provenance.n_results)[0],
            sides="" if self._of_contrasts() else self._sides(),
            formula=settings.formula,
            term=settings.term,
        )
        sentences = [
            f"On each link, {self._quantity_in_words()} {test}.",
            f"Tests were {_TAILS[settings.tail or 0]}.",
        ]
        if self.provenance.n_trials:
            sentences.append("All trials had the same model order.")
        if settings.baseline:
            start, stop = settings.baseline
            sentences.append(f"The baseline was from {start:g} to {stop:g} s.")
        if traits_of(settings.measure or "effect").bias == "gc_bias":
            sentences.append(
                "The estimated bias of GC was subtracted, and standard errors were at "
                "least the sampling error of GC without a link."
            )
        if self.correction in PERMUTATIONS:
            sentences.append(self._describe_permutations())
        return sentences

    def _describe_permutations(self) -> str:
        settings = self.settings
        # Results in format 1 do not state their level, which was fixed.
        level = settings.cluster_alpha or 0.05
        draws = "sign flips"
        if (
            settings.design in ("independent", "regression")
            and settings.term != "Intercept"
        ):
            draws = (
                "shuffles and as many sign flips of the residuals (Freedman and Lane, "
                "1983), both of which an effect had to pass"
            )
        statistic = _FAMILY_WISE[self.correction].format(level=level)
        return (
            f"The family-wise error rate was held at {self.alpha:g} over "
            f"{self.n_tests:,} tests by {statistic}. Its null distribution came from "
            f"up to {settings.n_permutations:,} {draws}."
        )

    def _findings(self) -> dict[str, str]:
        rows = {"Design": "{}, of {} {}".format(self.settings.design, *self._units())}
        if "p" in self.measures:
            side = ("other than", "above", "below")[self.settings.tail or 0]
            rows["Test"] = f"{self.get_label('effect')} {side} zero"
            significant = self.significant
            above = (self.measures["effect"][significant] > 0).sum()
            rows["Significant"] = (
                f"{count_links(self, significant)} ({above:,} positive, "
                f"{significant.sum() - above:,} negative)"
            )
            rows["Threshold"] = self._describe_threshold()
        return rows
