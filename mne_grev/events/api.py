"""The contrast of one subject's epochs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..analysis.building import build_result, warn_of_nan
from ..analysis.checking import cell_coordinates
from ..analysis.keywords import shared_keywords
from ..analysis.options import Options
from ..analysis.preparing import running
from ..analysis.windows import Windows
from ..group.inference import Inference
from ..results import GroupResult
from ..utils.validation import check_option
from .effects import Meter
from .sides import prepare_sides
from .significance import judge
from .spans import check_baseline, choose_spans
from .trials import choose_trials

_MEASURES = ("mtrgc", "trgc", "gc", "net_gc")


@shared_keywords
def contrast(
    epochs: Any,
    a: Any = None,
    b: Any = None,
    *,
    baseline: tuple[float | None, float | None] | None = None,
    covariate: str | None = None,
    measure: str = "mtrgc",
    correction: str | None = "auto",
    alpha: float = 0.05,
    tail: int = 0,
    n_permutations: int = 1024,
    cluster_alpha: float | None = None,
    rng: Any = None,
    **keywords: Any,
) -> GroupResult:
    """Test whether links change with a condition, from a baseline or with a covariate.

    All epochs get one cleaning and one order, and each condition loses its own evoked
    response. Trial counts may differ. Models are fitted once, and the permutations flip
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
    %(order)s
    %(models)s
    %(estimator)s
    %(windows)s
    %(cleaning)s
    %(running)s

    Returns
    -------
    GroupResult
        With ``.significant``, the "effect" and its ``confidence_interval()``. Give one
        for each subject to :func:`compare` or :func:`regress`.
    """
    grid = [keywords.get(name) for name in ("fmin", "fmax", "freq_step")]
    options = Options(**keywords, spectral=any(each is not None for each in grid))
    inference = Inference(
        correction=correction,
        alpha=alpha,
        tail=tail,
        n_permutations=n_permutations,
        cluster_alpha=cluster_alpha,
        rng=rng,
    )
    check_option("measure", measure, _MEASURES)
    check_baseline(baseline)
    if options.per_pair:
        raise ValueError("A contrast uses one order for all pairs. Leave out per_pair.")

    with running(options):
        epochs, trials = choose_trials(epochs, a, b, covariate)
        design = _design(b, baseline, covariate)
        prepared, sides = prepare_sides(epochs, trials, options)
        windows = Windows.of(prepared)
        spans = choose_spans(prepared.signals, windows, baseline)
        axes = cell_coordinates(prepared, windows)
        settings = replace(
            prepared.settings,
            design=design,
            measure=measure,
            conditions=trials.names,
            baseline=spans.seconds,
            covariate=covariate,
            **inference.settings(axes, len(prepared.network.names)),
        )
        counts = trials.counts if covariate is None else [sum(trials.counts)]
        provenance = replace(prepared.provenance, n_trials=counts)
        prepared = replace(prepared, settings=settings, provenance=provenance)
        found = Meter(prepared, sides, measure).contrast(spans)
        measures = judge(found, spans, axes, inference)
    if windows is None:
        measures = {name: values[..., 0] for name, values in measures.items()}
    result = build_result(
        GroupResult, prepared, replace(found.notes, measures=measures), windows
    )
    warn_of_nan([result.provenance], prepared.provenance)
    return result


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
