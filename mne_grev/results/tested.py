"""The results with one test per link: of plain GC, and over subjects or trials."""

from __future__ import annotations

from .links import Result
from .significance import Effects, Thresholded
from .summary import count_links


class GrangerResult(Thresholded, Result):
    """Granger causality in the time domain, with its test. See :class:`Result`."""

    _p = "p_gc"
    _tested = ("p_gc",)

    def _findings(self) -> dict[str, str]:
        return {
            "Significant": count_links(self.significant, self.measures["gc"])
            + ", not checked for volume conduction",
            "Threshold": self._describe_threshold(),
        }


class GroupResult(Effects, Result):
    """What the tests over subjects or trials, and :func:`~mne_grev.average`, return.

    A test holds the "effect", its standard error "se", "t", "dof", "p" and
    "p_corrected". :func:`~mne_grev.compare` adds each condition's mean, and over
    subjects "effect_size" (Cohen's d) and the counts "n_a" and "n_b". A grand average
    holds the mean of each estimate, and no test. ``order`` is the median order. See
    :class:`Result`.
    """

    _tested = ("p",)
