"""The four public analyses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.links import Recipe
from ..core.order import CRITERIA
from ..results import GrangerResult, OrderSelection, ReversalCheck, SpectralResult
from ..utils.messages import warn
from ..utils.validation import check_option
from .docstrings import fill_doc
from .frequencies import make_spectrum
from .pipeline import open_analysis
from .record import note_unusable
from .request import TESTS, Request, verdict_settings


@fill_doc
def granger(
    data: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    test: str = "robust",
    order: int | str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: bool | Sequence[str | int] = False,
    nodes: Mapping[str, Any] | Sequence[Any] | None = None,
    n_components: int | Mapping[str, int] | None = None,
    orthogonalize: bool = False,
    estimator: str = "regression",
    window: float | None = None,
    step: float | None = None,
    pool: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> GrangerResult | list[GrangerResult]:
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
    %(cleaning)s
    %(running)s

    Returns
    -------
    GrangerResult | list of GrangerResult
        ``"gc"``, ``"net_gc"`` and ``"p_gc"``, as ``[source, target]``.

    See Also
    --------
    check_time_reversal : Tell which of these links volume conduction can explain.
    """
    request = Request.of(locals())
    check_option("test", test, TESTS)
    recipe = Recipe(test, state_space=estimator == "state_space")
    with open_analysis(data, request) as analysis:
        return analysis.run(GrangerResult, recipe, test=test)


@fill_doc
def spectral_granger(
    data: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    fmin: float | None = None,
    fmax: float | None = None,
    freq_step: float | None = None,
    freqs: ArrayLike | None = None,
    bands: Mapping[str, tuple[float, float]] | None = None,
    order: int | str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: bool | Sequence[str | int] = False,
    nodes: Mapping[str, Any] | Sequence[Any] | None = None,
    n_components: int | Mapping[str, int] | None = None,
    orthogonalize: bool = False,
    estimator: str = "regression",
    window: float | None = None,
    step: float | None = None,
    pool: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> SpectralResult | list[SpectralResult]:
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
    %(cleaning)s
    %(running)s

    Returns
    -------
    SpectralResult | list of SpectralResult
        ``"gc"`` and ``"net_gc"``, as ``[source, target, frequency]``. With
        ``conditional=True`` and no ``nodes``, also the magnitudes ``"pdc"``,
        ``"gpdc"`` and ``"dtf"`` of the full model.
    """
    request = Request.of(locals())
    recipe = Recipe(directed=request.conditional is True and nodes is None)
    with open_analysis(data, request) as analysis:
        spectrum = make_spectrum(analysis.sfreq, freqs, bands, fmin, fmax, freq_step)
        return analysis.run(SpectralResult, recipe, spectrum)


@fill_doc
def check_time_reversal(
    data: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    alpha: float = 0.05,
    correction: str | None = "fdr",
    rule: str = "mtrgc",
    test: str = "robust",
    freqs: ArrayLike | None = None,
    bands: Mapping[str, tuple[float, float]] | None = None,
    order: int | str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: bool | Sequence[str | int] = False,
    nodes: Mapping[str, Any] | Sequence[Any] | None = None,
    n_components: int | Mapping[str, int] | None = None,
    orthogonalize: bool = False,
    estimator: str = "regression",
    window: float | None = None,
    step: float | None = None,
    pool: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> ReversalCheck | list[ReversalCheck]:
    """Compute Granger causality, and tell which links survive time reversal.

    A delayed influence weakens when time is reversed, but volume conduction looks the
    same both ways. A link is *confirmed* if its GC is significant and significantly
    above the GC of the reversed data, and *spurious* if it is only significant.

    Parameters
    ----------
    %(data)s
    alpha : float
        The significance level.
    correction : {"fdr", "holm", "bonferroni", "none"} | None
        The correction over all links, bands and windows.
    rule : {"mtrgc", "trgc", "sign"}
        What confirms a significant link: a test of forward minus reversed GC, a test
        of the same for net GC, or just its sign. The sign, which is GC+mTRGC*, passes
        half of all links made by volume conduction.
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
    %(cleaning)s
    %(running)s

    Returns
    -------
    ReversalCheck | list of ReversalCheck
        The measures, their standard errors and p-values, and the verdicts.
    """
    request = Request.of(locals())
    verdict = verdict_settings(locals())
    recipe = Recipe(
        test, reverse=True, errors=True, state_space=estimator == "state_space"
    )
    with open_analysis(data, request) as analysis:
        spectral = freqs is not None or bands is not None
        spectrum = make_spectrum(analysis.sfreq, freqs, bands) if spectral else None
        return analysis.run(ReversalCheck, recipe, spectrum, **verdict)


@fill_doc
def select_order(
    data: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    criterion: str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: bool | Sequence[str | int] = False,
    nodes: Mapping[str, Any] | Sequence[Any] | None = None,
    n_components: int | Mapping[str, int] | None = None,
    orthogonalize: bool = False,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> OrderSelection:
    """Compare model orders by AIC, BIC and HQ on a common sample.

    One order for all pairs minimises the criterion summed over the pairs' models. It
    is raised if a pair has clear evidence of a delay more than twice as long.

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
    with open_analysis(data, Request.of(locals() | {"order": criterion})) as analysis:
        analysis.load()
        choice = analysis.choose_order()
    provenance = analysis.provenance | {"n_samples": choice.n_samples}
    for sentence in note_unusable([choice.plan], provenance):
        warn(sentence)
    return OrderSelection(
        order=choice.order,
        criterion=criterion,
        orders=np.arange(1, choice.ceiling + 1),
        curves=choice.curves,
        at_ceiling=choice.at_ceiling,
        names=analysis.design.names,
        sfreq=analysis.sfreq,
        settings=analysis.settings,
        provenance=provenance,
    )
