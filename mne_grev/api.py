"""The four public analyses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack, overload

import numpy as np

from .core.order import CRITERIA
from .model.analysis import analyse, record_measuring, warn_of_nan
from .model.measurement import Measurement
from .model.options import (
    Align,
    BandLimits,
    CheckKeywords,
    ComponentCounts,
    Conditional,
    GrangerKeywords,
    Options,
    SpectralKeywords,
    Thresholds,
    Verbose,
)
from .model.plan import best_single_scale, plan
from .model.request import prepare
from .results.links import SpectralResult, TrialResults
from .results.order import OrderSelection
from .results.tested import GrangerResult
from .results.verdicts import ReversalCheck
from .stats.check import check_design, run_check
from .utils.checks import check_option
from .utils.context import running
from .utils.docs import fill_doc


@overload
def check_time_reversal(
    data: Any, *, pool: Literal[True] = True, **keywords: Unpack[CheckKeywords]
) -> ReversalCheck: ...
@overload
def check_time_reversal(
    data: Any, *, pool: Literal[False], **keywords: Unpack[CheckKeywords]
) -> TrialResults[ReversalCheck]: ...
@overload
def check_time_reversal(
    data: Any, *, pool: bool, **keywords: Unpack[CheckKeywords]
) -> ReversalCheck | TrialResults[ReversalCheck]: ...
@fill_doc
def check_time_reversal(
    data: Any,
    *,
    alpha: float = 0.05,
    correction: str | None = "fdr",
    rule: str = "mtrgc",
    n_permutations: int = 1024,
    rng: Any = None,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    events: Any = None,
    test: str = "robust",
    freqs: Any = None,
    bands: BandLimits = None,
    method: str = "var",
    bandwidth: float | None = None,
    n_cycles: Any = None,
    order: int | str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: Conditional = False,
    nodes: Any = None,
    n_components: ComponentCounts = None,
    forward: Any = None,
    inverse: Any = None,
    orthogonalize: bool = False,
    estimator: str = "regression",
    window: float | None = None,
    step: float | None = None,
    pool: bool = True,
    align: Align = "auto",
    decim: int | str = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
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
    %(method)s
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
    options = Options.of(locals())
    thresholds = Thresholds(alpha, correction, rule, n_permutations, rng)
    with running(n_jobs, verbose):
        prepared = prepare(data, options)
        return run_check(prepared, check_design(prepared, thresholds), thresholds)


@overload
def granger(
    data: Any, *, pool: Literal[True] = True, **keywords: Unpack[GrangerKeywords]
) -> GrangerResult: ...
@overload
def granger(
    data: Any, *, pool: Literal[False], **keywords: Unpack[GrangerKeywords]
) -> TrialResults[GrangerResult]: ...
@overload
def granger(
    data: Any, *, pool: bool, **keywords: Unpack[GrangerKeywords]
) -> GrangerResult | TrialResults[GrangerResult]: ...
@fill_doc
def granger(
    data: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    events: Any = None,
    test: str = "robust",
    order: int | str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: Conditional = False,
    nodes: Any = None,
    n_components: ComponentCounts = None,
    forward: Any = None,
    inverse: Any = None,
    orthogonalize: bool = False,
    estimator: str = "regression",
    window: float | None = None,
    step: float | None = None,
    pool: bool = True,
    align: Align = "auto",
    decim: int | str = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> GrangerResult | TrialResults[GrangerResult]:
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
    options = Options.of(locals())
    with running(n_jobs, verbose):
        prepared = prepare(data, options)
        return analyse(GrangerResult, prepared, plan(prepared, test=test), test=test)


@overload
def spectral_granger(
    data: Any, *, pool: Literal[True] = True, **keywords: Unpack[SpectralKeywords]
) -> SpectralResult: ...
@overload
def spectral_granger(
    data: Any, *, pool: Literal[False], **keywords: Unpack[SpectralKeywords]
) -> TrialResults[SpectralResult]: ...
@overload
def spectral_granger(
    data: Any, *, pool: bool, **keywords: Unpack[SpectralKeywords]
) -> SpectralResult | TrialResults[SpectralResult]: ...
@fill_doc
def spectral_granger(
    data: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    events: Any = None,
    fmin: float | None = None,
    fmax: float | None = None,
    freq_step: float | None = None,
    freqs: Any = None,
    bands: BandLimits = None,
    method: str = "var",
    bandwidth: float | None = None,
    n_cycles: Any = None,
    order: int | str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: Conditional = False,
    nodes: Any = None,
    n_components: ComponentCounts = None,
    forward: Any = None,
    inverse: Any = None,
    orthogonalize: bool = False,
    estimator: str = "regression",
    window: float | None = None,
    step: float | None = None,
    pool: bool = True,
    align: Align = "auto",
    decim: int | str = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> SpectralResult | TrialResults[SpectralResult]:
    """Compute Geweke's spectral Granger causality between all channels.

    The data are not band-passed, and GC is corrected for correlated innovations. Each
    frequency or band is read from a model whose rate suits it.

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
    %(method)s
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
        ``"gpdc"`` and ``"dtf"`` of the full VAR model.
    """
    options = Options.of(locals(), spectral=True)
    with running(n_jobs, verbose):
        prepared = prepare(data, options)
        directed = conditional is True and nodes is None and method == "var"
        design = plan(prepared, directed=directed)
        return analyse(SpectralResult, prepared, design)


@fill_doc
def select_order(
    data: Any,
    *,
    criterion: str = "bic",
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    events: Any = None,
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: Conditional = False,
    nodes: Any = None,
    n_components: ComponentCounts = None,
    forward: Any = None,
    inverse: Any = None,
    orthogonalize: bool = False,
    align: Align = "auto",
    decim: int | str = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> OrderSelection:
    """Compare model orders by AIC, BIC and HQ on a common sample.

    This gives the one plain model that suits the data best. Its rate is that of the
    ladder where the pairs' evidence is, and its order minimises the criterion summed
    over the pairs. Passing the result's ``order`` to an analysis passes that rate too.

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
    options = Options.of(locals(), order=criterion)
    with running(n_jobs, verbose):
        prepared = prepare(data, options)
        scale = best_single_scale(prepared)
        assert scale.usable is not None and scale.ceiling is not None
        used = Measurement(
            {}, scale.usable.flat_names, scale.usable.copy_names, scale.n_samples
        )
        provenance = record_measuring(prepared.provenance, used)
        warn_of_nan([provenance], prepared.provenance)
    decim, at_ceiling = scale.decim, scale.at_ceiling
    return OrderSelection(
        order=scale.order * decim,
        criterion=criterion,
        orders=decim * np.arange(1, scale.ceiling + 1),
        curves=scale.curves,
        at_ceiling=at_ceiling,
        names=prepared.network.names,
        sfreq=prepared.recording.sfreq,
        settings=replace(prepared.settings, max_order=scale.ceiling * decim),
        provenance=replace(provenance, decim=decim, order_at_ceiling=at_ceiling),
    )
