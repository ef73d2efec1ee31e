"""Keeping the order, the rate and the amount of data from passing for an effect."""

from __future__ import annotations

import numpy as np

from ..core.linear_model import Regressors
from ..core.resampling import Family
from ..results import Result
from ..results.measures import traits_of
from ..utils.messages import warn
from .alignment import typical_order
from .comparable import component_count

# Amounts of data count as equal within this share.
_ABOUT_EQUAL = 0.1
# A difference between the conditions' models is systematic at this level.
_SYSTEMATIC = 0.05
_MODEL_TRAITS = {
    "order": (
        "model order",
        typical_order,
        "a higher order can also capture more of a true link",
    ),
    "decim": (
        "models' decimation",
        lambda result: result.provenance.decim,
        "a lower rate can also miss a link's fastest part",
    ),
}


def less_bias(values: np.ndarray, gc_bias: np.ndarray, measure: str) -> np.ndarray:
    """Return a measure's values, ``[source, target, ...]``, less what fitting added."""
    if traits_of(measure).bias == "gc_bias":
        return values - gc_bias
    if traits_of(measure).bias == "net":
        return values - np.nan_to_num(gc_bias - gc_bias.swapaxes(0, 1))
    return values


def unbiased(result: Result, measure: str) -> np.ndarray:
    """Return a measure less its bias, with NaN where equipment may explain it."""
    values = result.measures[measure]
    if "gc_bias" in result.measures:
        values = less_bias(values, result.measures["gc_bias"], measure)
    return np.where(result.measures.get("withheld", 0) == 1, np.nan, values)


def least_variance(result: Result, measure: str) -> np.ndarray:
    """Return the sampling variance that a result's GC has even where there is no link.

    Such a GC is a scaled chi-square with mean ``gc_bias``. A few draws from it often
    lie close together, below that mean, and a t-test takes them for an effect.
    """
    if traits_of(measure).bias != "gc_bias":
        return np.zeros(result.shape)
    dof = _chi_square_dof(result) * result.measures.get("n", 1)  # n runs, if an average
    return 2 * result.measures["gc_bias"] ** 2 / dof


def _chi_square_dof(result: Result) -> np.ndarray:
    """Count the coefficients that a value of GC sums over."""
    n_nodes, decim = len(result.names), result.provenance.decim
    lags = np.maximum(np.broadcast_to(result.order, (n_nodes, n_nodes)) / decim, 1)
    sizes = np.array([_node_size(result, name) for name in result.names])
    dof = lags[..., None]
    if result.freqs is not None:
        dof = np.minimum(dof, 2)  # the real and imaginary part at one frequency
    elif result.bands is not None:
        nyquist = result.sfreq / decim / 2
        shares = np.ptp(list(result.bands.values()), axis=1) / nyquist
        dof = np.minimum(dof, np.maximum(dof * shares, 2))
    dof = dof * np.outer(sizes, sizes)[..., None]
    dof = dof if result.freqs is not None or result.bands is not None else dof[..., 0]
    return dof if result.times is None else dof[..., None]


def _node_size(result: Result, node: str) -> int:
    """Count a node's signals. A file in format 1 has only the settings to go by."""
    n_channels = len((result.settings.nodes or {}).get(node, [node]))
    derived = min(n_channels, component_count(result, node) or n_channels)
    return result.provenance.node_sizes.get(node, derived)


def _scarcity(results: list[Result]) -> np.ndarray:
    """Return one over each result's amount of data, to which bias is proportional."""
    counts = [(r.provenance.sample_counts or [[r.n_samples]])[0] for r in results]
    return np.array([np.mean([1 / (n or 1) for n in runs]) for runs in counts])


def check_unknown_bias(
    results: list[Result], minus: list[Result], regressors: Regressors, measure: str
) -> None:
    """Refuse a test in which a bias that cannot be subtracted would not cancel."""
    if traits_of(measure).bias != "unknown":
        return
    bias = _scarcity(results) - (_scarcity(minus) if minus else 0)
    (slope,) = Family.fit(bias[:, None], regressors).estimate.value
    change = abs(slope) * (np.ptp(regressors.tested) or 1)
    if change > _ABOUT_EQUAL * _scarcity(results + minus).mean():
        raise ValueError(
            f"{measure!r} is biased upwards, more so with less data, and only 'gc' has "
            f"an estimate of its bias. Test 'gc', or compare {measure!r} between "
            "conditions with amounts of data within 10% of each other."
        )


def warn_on_models(
    results: list[Result], minus: list[Result], regressors: Regressors
) -> None:
    """Warn if the order or the rate of the models goes with the tested effect."""
    if not (minus or regressors.is_difference):
        return
    everyone = results + minus
    if minus:
        in_first = np.arange(len(everyone)) < len(results)
    else:
        in_first = regressors.tested > regressors.tested.mean()
    for keyword, (name, read, risk) in _MODEL_TRAITS.items():
        values = np.array([read(result) for result in everyone], float)
        rows = values[in_first] - values[~in_first] if minus else values
        if np.ptp(values) >= 1 and _is_systematic(rows, regressors):
            warn(
                f"The {name} differs between the conditions "
                f"({values[in_first].mean():.3g} against "
                f"{values[~in_first].mean():.3g}). Bias is accounted for, but {risk}. "
                f"To rule that out, compute all with the same {keyword}=."
            )


def _is_systematic(rows: np.ndarray, regressors: Regressors) -> bool:
    if len(rows) == 1:
        return True
    return Family.fit(rows[:, None], regressors).estimate.p(0).item() < _SYSTEMATIC
