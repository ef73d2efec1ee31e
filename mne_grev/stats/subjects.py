"""One linear model over subjects, in which no bias can pass for an effect."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..core.workers import start_workers, thread_count
from ..results import Result
from ..results.flow import valid_values
from ..results.measures import traits_of
from ..results.significance import adjust_p
from ..utils.checks import check_memory
from ..utils.messages import listing, progress, warn
from .comparable import component_count
from .inference import Inference
from .levels import net_outflows
from .linear_model import Regressors
from .node_shuffles import shuffled_nodes_p
from .permutations import Family, workspace
from .stacks import (
    all_names,
    axes_of,
    check_coverage,
    stack,
    typical_order,
)

# Beside the subjects' values, a test holds this many arrays of one value per test:
# the result's measures, the same before they are put in place, and the neighbours.
_ARRAYS_PER_TEST = 32
# Amounts of data count as equal within this share.
_ABOUT_EQUAL = 0.1
# A difference between the conditions' models is systematic at this level.
_SYSTEMATIC = 0.05
# A node's share of noise must differ by this factor to be named. A link that gets
# stronger changes its target's share too, but seldom by as much.
_NOISIER = 1.3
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


class SubjectTest(NamedTuple):
    """The outcome of :func:`fit_subjects`.

    Attributes
    ----------
    names : list of str
        The nodes.
    tested : ndarray of bool, shape (n_nodes, n_nodes or 1, ...)
        Where there is a test.
    measures : dict of ndarray, shape (n_tests,)
        The effect, its t-test and any p-value from permutations.
    values : ndarray, shape (n_results, n_tests)
        Each result's value less its bias, NaN where it was not used.
    residual_variance : ndarray, shape (n_tests,)
        The variance that the model leaves.
    """

    names: list[str]
    tested: np.ndarray
    measures: dict[str, np.ndarray]
    values: np.ndarray
    residual_variance: np.ndarray


def fit_subjects(
    results: list[Result],
    minus: list[Result],
    regressors: Regressors,
    measure: str,
    inference: Inference,
) -> SubjectTest:
    """Test one coefficient on each link or node that enough of the subjects have.

    Each row of the model is a result, less its partner in ``minus`` if there are any.
    """
    check_unknown_bias(results, minus, regressors, measure)
    everyone, n_rows = results + minus, len(results)
    names = all_names(everyone)
    shape = len(names), len(names), *results[0].shape[2:]

    with start_workers(None, progress):
        _check_size(len(everyone), math.prod(shape), thread_count())
        values, least = gather(everyone, measure, names)
        if inference.level == "nodes":
            values = net_outflows(values, paired=bool(minus))
            shape, least = values.shape[1:], np.zeros(values.shape)
        values, least = (each.reshape(len(everyone), -1) for each in (values, least))
        rows = values[:n_rows] - values[n_rows:] if minus else values
        least = least[:n_rows] + least[n_rows:] if minus else least
        rows[:, ~_enough(~np.isnan(rows), regressors)] = np.nan
        family = Family.fit(rows, regressors, least)
        tested = family.testable.reshape(shape)
        check_coverage(tested, names, everyone)
        advice = "Add subjects, or contrast the conditions of one subject at a time."
        inference.warn_if_powerless(regressors, "subjects", advice)
        measures = inference.describe(family.estimate)
        axes = axes_of(results[0])
        corrected = inference.correct(family, measures["t"], tested, axes)
        for p in corrected.values() if inference.level == "nodes" else ():
            shuffled = shuffled_nodes_p(
                rows.reshape(n_rows, len(names), -1),
                family,
                inference.scoring(family, tested, axes),
                inference.n_permutations,
                np.random.default_rng(inference.rng),
            )
            np.maximum(p, shuffled, out=p)
        measures |= corrected
    warn_on_models(results, minus, regressors)
    warn_on_noise(results, minus, regressors)
    if minus:
        values[np.tile(np.isnan(rows), (2, 1))] = np.nan
    used = values[:, family.testable]
    return SubjectTest(names, tested, measures, used, family.residual_variance)


def gather(
    results: list[Result], measure: str, names: list[str], own_errors: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Stack the unbiased values, and the least variance that each has.

    With ``own_errors``, that is no less than a check's own standard error says.
    """
    values = stack(results, (unbiased(r, measure) for r in results), names)
    least = stack(results, (least_variance(r, measure) for r in results), names)
    if own_errors:
        errors = stack(results, (r.measures[f"se_{measure}"] for r in results), names)
        least = np.maximum(least, errors**2)
    return values, least


def _enough(present: np.ndarray, regressors: Regressors) -> np.ndarray:
    """Find the tests that two or more of each group have, and at least half."""
    groups = regressors.groups()
    counts = np.array([present[group].sum(axis=0) for group in groups])
    return (counts >= np.maximum(2, groups.sum(axis=1, keepdims=True) / 2)).all(axis=0)


def _check_size(n_results: int, n_tests: int, n_threads: int) -> None:
    # The values and their least variances, those of any differences, and the residuals.
    held = (5 * n_results + _ARRAYS_PER_TEST) * n_tests
    check_memory(
        held + n_threads * workspace(n_tests),
        f"{n_tests:,} tests over {n_results} results",
        "Use pick(), crop() or average_bands() on the results first",
    )


def less_bias(values: np.ndarray, gc_bias: np.ndarray, measure: str) -> np.ndarray:
    """Return a measure's values, ``[source, target, ...]``, less what fitting added."""
    if traits_of(measure).bias == "gc_bias":
        return values - gc_bias
    if traits_of(measure).bias == "net":
        return values - np.nan_to_num(gc_bias - gc_bias.swapaxes(0, 1))
    return values


def unbiased(result: Result, measure: str) -> np.ndarray:
    """Return a measure less its bias, with NaN where equipment may explain it."""
    values = valid_values(result.measures, measure)
    if "gc_bias" in result.measures:
        values = less_bias(values, result.measures["gc_bias"], measure)
    return np.where(result.computed, values, np.nan)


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
    n_axes = len(result.shape)
    order = np.reshape(result.order, np.shape(result.order) + (1,) * (n_axes - 2))
    rate = result.measures.get("rate", result.sfreq / result.provenance.decim)
    dof = np.maximum(result.measures.get("order", order) * rate / result.sfreq, 1)
    if result.freqs is not None:
        dof = np.minimum(dof, 2)  # the real and imaginary part at one frequency
    elif result.bands is not None:
        widths = np.ptp(list(result.bands.values()), axis=1)
        shares = widths.reshape(-1, *[1] * (n_axes - 3)) / (rate / 2)
        dof = np.minimum(dof, np.maximum(dof * shares, 2))
    sizes = np.array([_node_size(result, name) for name in result.names])
    return dof * np.outer(sizes, sizes).reshape(result.shape[:2] + (1,) * (n_axes - 2))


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
    everyone = results + minus
    # On the ladder each pair has the order that it needs, at a rate common to all.
    if not (minus or regressors.is_difference) or all(r.ladder for r in everyone):
        return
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


def warn_on_noise(
    results: list[Result], minus: list[Result], regressors: Regressors
) -> None:
    """Warn of the nodes whose share of noise goes with the tested effect."""
    everyone, n_rows = results + minus, len(results)
    noises = [result.provenance.noise for result in everyone]
    names = list(dict.fromkeys(name for r in everyone for name in _signals_of(r)))
    if not (minus or regressors.is_difference) or not any(noises):
        return
    logs = np.log([[noise.get(name) or np.nan for name in names] for noise in noises])
    family = Family.fit(logs[:n_rows] - logs[n_rows:] if minus else logs, regressors)
    # Two standard deviations of a term are the step between two groups of equal size.
    step = 1 if minus and not regressors.is_difference else 2 * regressors.tested.std()
    factors = np.exp(np.abs(family.estimate.value) * step)
    is_systematic = adjust_p(family.estimate.p(0), "fdr") < _SYSTEMATIC
    if (named := is_systematic & (factors > _NOISIER)).any():
        worst = np.flatnonzero(named)[np.argsort(-factors[named])]
        nodes = np.array(names, object)[family.testable][worst]
        warn(
            "The share of noise in the signal differs with the tested effect, by a "
            f"factor of up to {factors[named].max():.2g}, at {listing(nodes)}. Noise "
            "weakens a link, so the links of these nodes can differ where the coupling "
            "is the same. Report that with the finding, or add provenance['noise'] of "
            "these nodes as a term in regress()."
        )


def _signals_of(result: Result) -> list[str]:
    """List the nodes that were analysed and that a result still rests on."""
    sets = result.settings.node_sets or {}
    return [member for name in result.names for member in sets.get(name, [name])]


def _is_systematic(rows: np.ndarray, regressors: Regressors) -> bool:
    if len(rows) == 1:
        return True
    return Family.fit(rows[:, None], regressors).estimate.p(0).item() < _SYSTEMATIC
