"""How strong a link must be for a check to confirm it."""

from __future__ import annotations

import numpy as np

from ..schema.protocols import Check

# A check that confirms under this share of its significant links has confirmed little.
_LITTLE = 0.25


def describe_sensitivity(check: Check) -> str:
    """Give the smallest confirmable mTRGC in words, if little was confirmed."""
    masks = check.masks
    n_confirmed = masks["confirmed"].sum()
    little = n_confirmed <= max(
        masks["undecided"].sum(), _LITTLE * masks["significant"].sum()
    )
    smallest = smallest_confirmable(check) if little else 0
    if not smallest > 0:
        return ""
    return (
        f"the smallest mTRGC that these data could have confirmed on a typical link "
        f"is about {smallest:.2g}"
    )


def smallest_confirmable(check: Check) -> float:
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


def _level_of_next_link(check: Check) -> float:
    """Return the uncorrected p that one more link would have to reach."""
    if check.correction == "none":
        return check.alpha
    rank = check.masks["confirmed"].sum() + 1 if check.correction == "fdr" else 1
    return check.alpha * min(rank / check.n_tests, 1)
