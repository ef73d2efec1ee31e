"""Keeping the order and the amount of data from passing for an effect."""

from __future__ import annotations

from numbers import Integral

import numpy as np

from ..results import Result
from ..schema.measures import traits_of
from ..utils.messages import warn
from .alignment import typical_order
from .student import Estimate, estimate_mean


def unbiased(result: Result, measure: str) -> np.ndarray:
    """Return a measure less the bias that fitting gave it."""
    values = result.get_data(measure)
    if traits_of(measure).bias == "gc_bias":
        values -= result.measures["gc_bias"]
    elif traits_of(measure).bias == "net":
        bias = result.measures["gc_bias"]
        values -= np.nan_to_num(bias - bias.swapaxes(0, 1))
    return values


def least_variance(result: Result, measure: str) -> np.ndarray:
    """Return the sampling variance that a result's GC has even where there is no link.

    Such a GC is a scaled chi-square with mean ``gc_bias``. A few draws from it often
    lie close together, below that mean, and a t-test takes them for an effect.
    """
    if traits_of(measure).bias != "gc_bias":
        return np.zeros(result.shape)
    return 2 * result.measures["gc_bias"] ** 2 / _chi_square_dof(result)


def _chi_square_dof(result: Result) -> np.ndarray:
    """Count the coefficients that a value of GC sums over."""
    n_nodes = len(result.names)
    order = np.maximum(np.broadcast_to(result.order, (n_nodes, n_nodes)), 1)
    sizes = _node_sizes(result)
    dof = order[..., None].astype(float)
    if result.freqs is not None:
        dof = np.minimum(dof, 2)  # the real and imaginary part at one frequency
    elif result.bands is not None:
        shares = np.ptp(list(result.bands.values()), axis=1) / (result.sfreq / 2)
        dof = np.minimum(dof, np.maximum(dof * shares, 2))
    dof = dof * np.outer(sizes, sizes)[..., None]
    dof = dof if result.freqs is not None or result.bands is not None else dof[..., 0]
    return dof if result.times is None else dof[..., None]


def _node_sizes(result: Result) -> np.ndarray:
    nodes = result.settings.get("nodes") or {}
    sizes = np.array([len(nodes.get(name, [name])) for name in result.names])
    most = result.settings.get("n_components")
    return np.minimum(sizes, int(most)) if isinstance(most, Integral) else sizes


def check_unknown_bias(groups: list[list[Result]], measure: str) -> None:
    """Refuse a test in which a bias that cannot be subtracted would not cancel."""
    if traits_of(measure).bias != "unknown":
        return
    amounts = [np.mean([1 / (r.n_samples or 1) for r in group]) for group in groups]
    if len(groups) == 1 or max(amounts) > 1.1 * min(amounts):
        raise ValueError(
            f"{measure!r} is biased upwards, more so with less data, and only 'gc' has "
            f"an estimate of its bias. Test 'gc', or compare {measure!r} between two "
            "conditions with amounts of data within 10% of each other."
        )


def warn_on_orders(a: list[Result], b: list[Result], paired: bool) -> None:
    """Warn if one condition was systematically fitted at higher orders."""
    one, other = (np.array([[typical_order(r)] for r in group]) for group in (a, b))
    if len(a) == 1:
        systematic = abs(one - other).item() >= 1
    else:
        samples = [one - other] if paired else [one, other]
        estimate = Estimate.contrast([estimate_mean(x) for x in samples])
        systematic = estimate.p(tail=0).item() < 0.05
    if systematic:
        warn(
            f"The model order differs between the conditions ({one.mean():.3g} "
            f"against {other.mean():.3g}). Bias is accounted for, but a higher order "
            "can also capture more of a true link. To rule that out, compute both "
            "with the same order=."
        )
