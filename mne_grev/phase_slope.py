"""The phase slope index, a second opinion on the direction of a link."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .model.options import Align, ComponentCounts, Options, Thresholds, Verbose
from .model.request import prepare
from .results.significance import CORRECTIONS
from .stats.opinions import run_phase_slope
from .utils.checks import check_option
from .utils.context import running
from .utils.docs import fill_doc


@fill_doc
def phase_slope_index(
    data: Any,
    bands: Mapping[str, tuple[float, float]],
    *,
    bandwidth: float | None = None,
    alpha: float = 0.05,
    correction: str | None = "fdr",
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    events: Any = None,
    indices: tuple[Any, Any] | None = None,
    nodes: Any = None,
    n_components: ComponentCounts = None,
    forward: Any = None,
    inverse: Any = None,
    window: float | None = None,
    step: float | None = None,
    pool: bool = True,
    align: Align = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> Any:
    """Compute and test the phase slope index (PSI) and the imaginary coherency.

    A delay makes the phase between two signals grow with frequency, and the index is
    that slope within a band, weighted by the coherence (Nolte et al. 2008). Volume
    conduction adds nothing to either measure. The data are cleaned and aligned as in
    :func:`check_time_reversal`.

    Parameters
    ----------
    %(data)s
    bands : dict
        The bands, such as ``{"alpha": (8, 13)}``, edges included. A band should be
        wider than ``bandwidth``.
    %(method)s
    alpha : float
        The significance level.
    correction : {"fdr", "holm", "bonferroni", "none"} | None
        The correction over all links, bands and windows, for each measure.
    %(models)s
    %(windows)s
    %(pool)s
    %(cleaning)s
    %(running)s

    Returns
    -------
    PhaseSlopeResult | TrialResults
        ``"psi"`` and ``"imcoh"`` as ``[source, target, band]``, with their standard
        errors and p-values. The index is positive where the source leads. Between
        nodes it takes all components, and ``"imcoh"`` the strongest of each.
    """
    options = Options.of(locals(), method="multitaper")
    check_option("correction", correction, [*CORRECTIONS, None])
    thresholds = Thresholds(alpha, correction)
    with running(n_jobs, verbose):
        return run_phase_slope(prepare(data, options), thresholds)
