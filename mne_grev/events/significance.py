"""Testing the jackknife values of an effect against zero."""

from __future__ import annotations

import numpy as np

from ..core.clusters import Coordinates
from ..core.linear_model import Estimate, Regressors
from ..core.resampling import Family
from ..core.workers import Workers
from ..group.inference import Inference, scatter
from ..results.significance import PERMUTATIONS
from .effects import Contrasted
from .spans import Spans


def judge(
    found: Contrasted,
    spans: Spans,
    axes: Coordinates,
    inference: Inference,
    workers: Workers,
) -> dict[str, np.ndarray]:
    """Return a contrast's measures. The baseline's own spans get no p-values."""
    value, deviations, least, unsteady = found.effect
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
        corrected = inference.correct(
            family, measures["t"][tested], tested, axes, workers
        )
        measures |= scatter(corrected, tested)
    return measures | found.means
