"""One pass over a recording, and the measures of its links at one order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.blocks import MOST_BLOCKS, count_windows, split_blocks
from ..core.links import Recipe, Values, analyse_links
from ..core.moments import Moments, accumulate
from ..core.stats import standard_error, t_test
from ..core.workers import Workers
from ..inputs.recording import Recording
from ..utils.limits import check_memory
from .design import Design
from .planning import Plan


class TooLittleDataError(ValueError):
    """The data cannot support a model of the order asked for."""


def fewest_windows(order: int | np.ndarray, m: int) -> int | np.ndarray:
    """Return how many predicted samples a model of ``m`` variables needs."""
    return 2 * m * order + m + 8


def check_workspace(
    design: Design, order: int, n_blocks: int, n_spans: int = 1
) -> None:
    """Refuse moments and models that would not fit in memory."""
    n, m, width = len(design.variables), design.model_size, order + 1
    products = design.layout.size * width * (n_blocks + 12)
    edges = 4 * n * width * (n_spans + n_blocks)
    model = (m * width) ** 2 * 10 + 3 * m**2 * width * n_blocks
    check_memory(
        products + edges + model,
        f"{n:,} signals at order {order}",
        "Lower order or max_order, pick fewer channels, or give nodes n_components=",
    )


def sum_moments(
    recording: Recording, design: Design, order: int, workers: Workers, by_block: bool
) -> Moments:
    """Sum the moments of a recording, if it is long enough."""
    spans, m = recording.spans(order), design.model_size
    needed, given = fewest_windows(order, m) + 1, count_windows(spans) - len(spans[1:])
    if given < needed:
        samples, longest = needed + order, np.diff(recording.segments).max(initial=0)
        raise TooLittleDataError(
            f"Too little data for order {order}: a model of {m} signals needs at least "
            f"{samples} contiguous samples ({samples / recording.sfreq:.3g} s), or "
            f"{needed} predicted ones in all, but the data give {given}. "
            f"The longest segment has {longest} samples; each further one loses "
            f"{order + 1}, and samples that epochs share count once. Lower the order, "
            "use more data or longer windows, or fit fewer signals together."
        )
    check_workspace(design, order, MOST_BLOCKS if by_block else 1, len(spans))
    return accumulate(
        recording.read,
        split_blocks(spans, order) if by_block else [spans],
        order,
        design.layout,
        workers,
        intercept=len(spans) == 1,
        n_means=len(spans),
    )


@dataclass(frozen=True)
class Measured:
    """The links found at one order, and what they rest on."""

    ends: np.ndarray
    measures: Values
    plan: Plan
    n_samples: int
    n_blocks: int


def measure_links(
    recording: Recording,
    design: Design,
    pairs: np.ndarray,
    order: int,
    recipe: Recipe,
    workers: Workers,
) -> Measured:
    """Measure and test both directions of these pairs of nodes."""
    moments = sum_moments(recording, design, order, workers, recipe.by_block)
    plan, n_blocks = Plan.of(design, moments), len(moments.counts)
    ends, measures = np.zeros((2, 0), int), {}
    if batches := plan.batches(pairs, lambda m: recipe.batch_size(order, m, n_blocks)):
        ends, values = analyse_links(moments, batches, recipe, workers, recording.read)
        place = np.zeros(pairs.shape, int)
        place[*ends] = np.arange(ends.shape[1])
        opposite = place[*ends[::-1]]
        measures = values | {"net_gc": values["gc"] - values["gc"][opposite]}
        if recipe.reverse:
            measures |= _reversal(values, opposite, moments.shares)
    return Measured(ends, measures, plan, moments.n_windows, n_blocks)


def _reversal(values: Values, opposite: np.ndarray, shares: np.ndarray) -> Values:
    """Compare forward with reversed GC, given each link's opposite."""
    dof, gc, influence = len(shares) - 1, values["gc"], values["influence"]
    difference = gc - values["gc_reversed"]
    change = influence - values["influence_reversed"]
    # Amplitudes that grow within epochs make even a mixture asymmetric in time. How
    # much shows in the dependence between the pasts, which reversal otherwise keeps.
    unsteady = (values["dependence"] - values["dependence_reversed"]) / 2
    unsteady = unsteady.reshape(-1, *[1] * (gc.ndim - 1))
    both = (np.abs(unsteady) + np.abs(unsteady[opposite])) / 2
    found = {
        "mtrgc": difference,
        "trgc": difference - difference[opposite],
        "se_gc": standard_error(influence, shares),
        "se_net_gc": standard_error(influence - influence[opposite], shares),
        "se_mtrgc": np.hypot(standard_error(change, shares), unsteady),
        "se_trgc": np.hypot(standard_error(change - change[opposite], shares), both),
        "dof": np.full(gc.shape, float(dof)),
    }
    for name in "mtrgc", "trgc":
        found[f"p_{name}"] = t_test(found[name], found[f"se_{name}"], dof)
    if gc.ndim == 2:
        # A band needs the broadband test, and its own GC above the jackknife's bias.
        for way in "", "_reversed":
            terms = values[f"influence{way}"]
            unbiased = values[f"gc{way}"] + terms.sum(axis=-1)
            own = t_test(unbiased, standard_error(terms, shares), dof)
            found[f"p_gc{way}"] = np.maximum(own, values[f"p_gc{way}"][:, None])
    return found


def measure_names(recipe: Recipe) -> list[str]:
    """List the measures that a result of this recipe keeps."""
    names = ["gc", "net_gc", *["p_gc"] * (recipe.test is not None), "gc_bias"]
    if recipe.reverse:
        names += ["gc_reversed", "p_gc_reversed", "mtrgc", "trgc", "p_mtrgc", "p_trgc"]
        names += ["se_gc", "se_net_gc", "se_mtrgc", "se_trgc", "dof"]
    return names + ["pdc", "gpdc", "dtf"] * recipe.directed
