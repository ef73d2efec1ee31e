"""The contrast of one subject's epochs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, overload

import numpy as np

from ..model.analysis import build_result, warn_of_nan
from ..model.options import (
    Align,
    BandLimits,
    ComponentCounts,
    Conditional,
    Options,
    Verbose,
)
from ..model.plan import plan
from ..model.request import Prepared, Request
from ..model.windows import Windows, cell_coordinates
from ..preprocessing.evoked import Evoked, EvokedWithSlope
from ..results import FlowResult, GroupResult
from ..results.scales import Arrays, describe_links
from ..results.significance import PERMUTATIONS
from ..utils.checks import check_option
from ..utils.context import running
from ..utils.docs import fill_doc
from .clusters import Coordinates, coordinates
from .effects import Contrasted, Meter, split_sides
from .inference import Inference, scatter
from .levels import as_flow, net_measure
from .linear_model import Estimate, Regressors
from .permutations import Family
from .trials import Spans, check_baseline, choose_spans, choose_trials

_MEASURES = ("mtrgc", "trgc", "gc", "net_gc")


@overload
def contrast(
    epochs: Any,
    a: Any = None,
    b: Any = None,
    *,
    level: Literal["nodes"],
    **keywords: Any,
) -> FlowResult: ...
@overload
def contrast(
    epochs: Any,
    a: Any = None,
    b: Any = None,
    *,
    level: Literal["links"] = ...,
    **keywords: Any,
) -> GroupResult: ...
@fill_doc  # type: ignore[misc]  # the overloads do not repeat the keywords
def contrast(
    epochs: Any,
    a: Any = None,
    b: Any = None,
    *,
    baseline: tuple[float | None, float | None] | None = None,
    covariate: str | None = None,
    level: str = "links",
    measure: str = "mtrgc",
    correction: str | None = "auto",
    alpha: float = 0.05,
    tail: int = 0,
    n_permutations: int = 1024,
    cluster_alpha: float | None = None,
    rng: Any = None,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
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
    align: Align = "auto",
    decim: int | str = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> GroupResult | FlowResult:
    """Test whether links change with a condition, from a baseline or with a covariate.

    All epochs get one cleaning, and each pair the time scale and order that all epochs
    together choose. Each condition loses its own evoked response.
    Trial counts may differ. Models are fitted once, and the permutations flip
    the signs of what each block of trials adds to the effect.

    Parameters
    ----------
    epochs : Epochs
        One subject's epochs. They are never modified.
    a, b : str | list | slice | ndarray | None
        Two conditions, as anything that indexes ``epochs``: event names, a query of the
        metadata, positions or a mask. The effect is ``a`` minus ``b``. ``a`` alone
        selects the epochs for ``baseline`` or ``covariate``.
    baseline : tuple of (float | None) | None
        The start and end of a baseline in seconds, where None is an end of the epochs.
        Each window is tested against it, paired over trials; without ``window``, all
        that follows it is. With conditions or a covariate, it is subtracted first.
    covariate : str | None
        A numeric column of ``epochs.metadata``. The effect is the slope along it.
    level : "links" | "nodes"
        Whether to test each link, or each node's net outflow. That is the sum over its
        links of "trgc" or, if the measure is plain GC, of "net_gc".
    measure : {"mtrgc", "trgc", "gc", "net_gc"}
        What to test. In a mixture, "gc" and "net_gc" change with power alone.
    correction, alpha, n_permutations, cluster_alpha, rng
        As in :func:`compare`. The default holds the family-wise error at ``alpha``.
    tail : 0 | 1 | -1
        Whether to look for any effect, a positive one or a negative one.
    picks : str | list | slice | None
        The channels, as in :func:`granger`.
    tmin, tmax : float | None
        The first and last time to use, in seconds. They must include any baseline.
    fmin, fmax, freq_step : float | None
        Test by frequency, on a grid as in :func:`spectral_granger`.
    freqs : array-like | None
        Test at each of these frequencies in Hz.
    bands : dict | None
        Test in each band, such as ``{"alpha": (8, 13)}``.
    %(method)s
    %(order)s
    %(models)s
    %(estimator)s
    %(windows)s
    %(cleaning)s
    %(running)s

    Returns
    -------
    GroupResult | FlowResult
        With ``.significant``, the "effect" and its ``confidence_interval()``. Give one
        for each subject to :func:`compare` or :func:`regress`.
    """
    options = Options.of(locals(), spectral=(fmin, fmax, freq_step) != (None,) * 3)
    inference = Inference(
        correction=correction,
        alpha=alpha,
        tail=tail,
        n_permutations=n_permutations,
        cluster_alpha=cluster_alpha,
        rng=rng,
        level=level,
    )
    check_option("measure", measure, _MEASURES)
    measure = net_measure(measure) if level == "nodes" else measure
    check_baseline(baseline)

    with running(n_jobs, verbose):
        epochs, trials = choose_trials(epochs, a, b, covariate)
        kind = _design(b, baseline, covariate)
        request = Request.of(epochs, options)
        pipeline = replace(request.pipeline(), apart=False)
        if trials.covariate is not None:
            pipeline = pipeline.swap(
                Evoked, EvokedWithSlope(covariate=trials.covariate)
            )
        prepared = trials.account(request.prepare(pipeline, groups=trials.side))
        design = plan(
            prepared, in_parts=True, test="robust", reverse=True, keep_terms=True
        )
        windows = Windows.of(prepared)
        axes = coordinates(*cell_coordinates(design, windows))
        spans = choose_spans(prepared.recording, windows, baseline)

        def run(prepared: Prepared) -> tuple[Contrasted, Arrays]:
            sides = split_sides(prepared.recording, trials)
            found = Meter(prepared, design, sides, measure).contrast(spans)
            tested = found.by_node() if level == "nodes" else found
            return found, _judge(tested, spans, axes, inference)

        found, measures = run(prepared)
        # Both sides share the equipment, so only evident delays are worth a second run.
        if realigned := prepared.realigned(only_evident=True):
            measures = _in_both(measures, run(realigned)[1])
    by_node: Arrays = {}
    if level == "nodes":
        by_node, measures = measures, {"effect": found.effect.value / found.distance}
    by_scale = {}
    if ladder := found.notes.ladder:
        by_scale = {"effect": found.effect.by_scale / found.distance}
        weights = design.weights(design.evidence)
        measures |= describe_links(ladder, weights, design.sfreq, measures["effect"])
    if windows is None:
        measures, by_scale, by_node = (
            {name: values[..., 0] for name, values in each.items()}
            for each in (measures, by_scale, by_node)
        )
    settings = inference.settings(axes, len(design.network.names)) | {
        "design": kind,
        "measure": measure,
        "conditions": trials.names,
        "baseline": spans.seconds,
        "covariate": covariate,
    }
    measured = replace(found.notes, measures=measures, by_scale=by_scale)
    result = build_result(GroupResult, prepared, design, measured, windows, settings)
    warn_of_nan([result.provenance], prepared.provenance)
    return as_flow(result, by_node, links=measures) if by_node else result


def _design(b: Any, baseline: Any, covariate: Any) -> str:
    if b is not None:
        return "conditions"
    if covariate is not None:
        return "covariate"
    if baseline is None:
        raise ValueError(
            "Say what to contrast: two conditions, as in contrast(epochs, 'go', "
            "'stop'), or baseline=(start, stop), or covariate='column'."
        )
    return "baseline"


def _in_both(measures: Arrays, other: Arrays) -> Arrays:
    """Take the larger p-values of two runs, and 1 where their effects disagree."""
    agree = measures["effect"] * other["effect"] > 0
    return measures | {
        name: np.maximum(p, np.where(agree, np.nan_to_num(other[name], nan=1), 1))
        for name, p in measures.items()
        if name.split("_")[0] == "p"
    }


def _judge(
    found: Contrasted,
    spans: Spans,
    axes: Coordinates,
    inference: Inference,
) -> dict[str, np.ndarray]:
    """Return a contrast's measures. The baseline's own spans get no p-values."""
    value, deviations, least, unsteady, _ = found.effect
    tested = ~np.isnan(value) & [span not in spans.baseline for span in spans.shown]
    n_blocks = len(deviations)
    squares = np.einsum("k...,k...->...", deviations, deviations)
    variance = np.maximum(squares / (n_blocks * (n_blocks - 1)), least) + unsteady
    dof = np.where(np.isnan(value), np.nan, n_blocks - 1)
    estimate = Estimate(value / found.distance, variance / found.distance**2, dof)
    measures = inference.describe(estimate)
    measures["p"][~tested] = np.nan
    if not tested.any():
        raise ValueError(
            "No link is left to test: the channels are flat, or equipment delays may "
            "explain every link. Leave out the channels that diagnose() names."
        )

    regressors = Regressors.mean(n_blocks)
    inference.warn_if_powerless(regressors, "blocks of epochs", "Add epochs.")
    if inference.method(axes) in PERMUTATIONS:
        # The null knows only the blocks' spread. So what else widens a standard error
        # can only make a test harder to pass.
        values = deviations[:, tested]
        values += value[tested]
        family = Family.fit(values, regressors)
        corrected = inference.correct(family, measures["t"][tested], tested, axes)
        measures |= scatter(corrected, tested)
    return measures | found.means
