"""The four public analyses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.order import CRITERIA
from ..results import (
    GrangerResult,
    OrderSelection,
    ReversalCheck,
    SpectralResult,
    TrialResults,
)
from ..utils.validation import check_option
from .building import analyse, record_measuring, warn_of_nan
from .checking import check_prepared
from .keywords import shared_keywords
from .measuring import Measured, Quantities
from .options import Options, Thresholds
from .preparing import prepare, running, with_order


@shared_keywords
def check_time_reversal(
    data: Any,
    *,
    alpha: float = 0.05,
    correction: str | None = "fdr",
    rule: str = "mtrgc",
    n_permutations: int = 1024,
    rng: Any = None,
    **keywords: Any,
) -> ReversalCheck | TrialResults[ReversalCheck]:
    """Compute Granger causality, and tell which links survive time reversal.

    A delayed influence weakens when time is reversed, but volume conduction looks the
    same both ways. A link is *confirmed* if its GC is significant and significantly
    above the GC of the reversed data. Any other significant link is *spurious* if the
    data show that mixing or the opposite link explains it, and otherwise *undecided*.

    Parameters
    ----------
    %(data)s
    alpha : float
        The significance level.
    correction : {"fdr", "holm", "bonferroni", "cluster", "none"} | None
        The correction over all links, bands and windows. "cluster" holds the
        family-wise error, and finds effects that extend over frequencies and windows.
    rule : {"mtrgc", "trgc", "sign"}
        What confirms a significant link: a test of forward minus reversed GC, a test
        of the same for net GC, or just its sign. The sign, which is GC+mTRGC*, passes
        half of all links made by volume conduction.
    n_permutations : int
        The number of sign flips behind ``correction="cluster"``.
    rng : None | int | numpy.random.Generator
        Their seed.
    %(test)s
    freqs : array-like | None
        Check spectral GC at each of these frequencies in Hz.
    bands : dict | None
        Check spectral GC in each band, such as ``{"alpha": (8, 13)}``. This finds
        feedback whose two legs use different rhythms.
    %(order)s
    %(models)s
    %(estimator)s
    %(windows)s
    %(pool)s
    %(cleaning)s
    %(running)s

    Returns
    -------
    ReversalCheck | TrialResults
        The measures, their standard errors and p-values, and the verdicts.
    """
    options = Options(**keywords)
    thresholds = Thresholds(alpha, correction, rule, n_permutations, rng)
    with running(options):
        prepared = with_order(prepare(data, options))
        return check_prepared(prepared, thresholds)


@shared_keywords
def granger(data: Any, **keywords: Any) -> GrangerResult | TrialResults[GrangerResult]:
    r"""Compute temporal Granger causality (GC) between all channels.

    The GC from x to y is :math:`\ln(\mathrm{SSR}_y / \mathrm{SSR}_{yx})`: the residual
    sum of squares of y predicted from its own past, over that with the past of x too.

    Parameters
    ----------
    %(data)s
    %(test)s
    %(order)s
    %(models)s
    %(estimator)s
    %(windows)s
    %(pool)s
    %(cleaning)s
    %(running)s

    Returns
    -------
    GrangerResult | TrialResults
        ``"gc"``, ``"net_gc"`` and ``"p_gc"``, as ``[source, target]``.

    See Also
    --------
    check_time_reversal : Tell which of these links volume conduction can explain.
    """
    options = Options(**keywords)
    with running(options):
        prepared = with_order(prepare(data, options))
        prepared = replace(
            prepared, settings=replace(prepared.settings, test=options.test)
        )
        return analyse(GrangerResult, prepared, Quantities.of(prepared))


@shared_keywords
def spectral_granger(
    data: Any, **keywords: Any
) -> SpectralResult | TrialResults[SpectralResult]:
    """Compute Geweke's spectral Granger causality between all channels.

    The model is fitted to the full band and corrected for correlated innovations. The
    frequency keywords only choose where it is evaluated.

    Parameters
    ----------
    %(data)s
    fmin, fmax : float | None
        The range of frequencies in Hz. By default from 0 to Nyquist.
    freq_step : float | None
        Their spacing from ``fmin`` on. By default they are multiples of 0.5 Hz.
    freqs : array-like | None
        Any frequencies up to Nyquist, in place of the three keywords above.
    bands : dict | None
        Average within bands such as ``{"alpha": (8, 13)}``, edges included.
    %(order)s
    %(models)s
    %(estimator)s
    %(windows)s
    %(pool)s
    %(cleaning)s
    %(running)s

    Returns
    -------
    SpectralResult | TrialResults
        ``"gc"`` and ``"net_gc"``, as ``[source, target, frequency]``. With
        ``conditional=True`` and no ``nodes``, also the magnitudes ``"pdc"``,
        ``"gpdc"`` and ``"dtf"`` of the full model.
    """
    options = Options(spectral=True, **keywords)
    with running(options):
        prepared = with_order(prepare(data, options))
        return analyse(SpectralResult, prepared, Quantities.of(prepared))


@shared_keywords
def select_order(
    data: Any, *, criterion: str = "bic", **keywords: Any
) -> OrderSelection:
    """Compare model orders by AIC, BIC and HQ on a common sample.

    One order for all pairs minimises the criterion summed over the pairs' models. It
    is raised if a pair has clear evidence of a longer delay.

    Parameters
    ----------
    %(data)s
    criterion : {"bic", "aic", "hq"}
        The criterion that chooses the order.
    %(models)s
    %(cleaning)s
    %(running)s

    Returns
    -------
    OrderSelection
        The order, and the curves of all three criteria.
    """
    check_option("criterion", criterion, CRITERIA)
    options = Options(order=criterion, **keywords)
    with running(options):
        prepared = with_order(prepare(data, options))
        choice = prepared.choice
        assert choice is not None and choice.usable is not None
        used = Measured(
            {}, choice.usable.flat_names, choice.usable.copy_names, choice.n_samples
        )
        provenance = record_measuring(prepared.provenance, used)
        warn_of_nan([provenance], prepared.provenance)
    return OrderSelection(
        order=choice.order * prepared.decim,
        criterion=criterion,
        orders=prepared.decim * np.arange(1, len(choice.curves[criterion]) + 1),
        curves=choice.curves,
        at_ceiling=choice.at_ceiling,
        names=prepared.network.names,
        sfreq=prepared.signals.sfreq,
        settings=prepared.settings,
        provenance=provenance,
    )
