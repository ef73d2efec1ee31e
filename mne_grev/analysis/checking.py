"""The check by time reversal, of data that are prepared."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..core.check_clusters import BlockFlips, flip_groups
from ..core.clusters import CLUSTER_ALPHA, Coordinates, coordinates
from ..results import ReversalCheck, TrialResults
from ..utils.validation import seed_of
from .building import analyse
from .measuring import Measured, Quantities
from .options import Thresholds
from .preparing import Prepared
from .windows import Windows


def check_prepared(
    prepared: Prepared, thresholds: Thresholds
) -> ReversalCheck | TrialResults[ReversalCheck]:
    """Measure GC in both directions of time, and record what decides the verdicts."""
    clustered = thresholds.correction == "cluster"
    if clustered and prepared.options.per_pair:
        raise ValueError("correction='cluster' needs one order. Leave out per_pair.")
    settings = replace(
        prepared.settings,
        test=prepared.options.test,
        alpha=float(thresholds.alpha),
        correction=thresholds.correction or "none",
        rule=thresholds.rule,
    )
    if clustered:
        settings = replace(
            settings,
            n_permutations=thresholds.n_permutations,
            rng=seed_of(thresholds.rng),
            cluster_alpha=CLUSTER_ALPHA,
        )
    quantities = Quantities.of(prepared, reverse=True, keep_terms=clustered)
    finish = partial(_finish, thresholds)
    return analyse(
        ReversalCheck, replace(prepared, settings=settings), quantities, finish
    )


def _finish(
    thresholds: Thresholds,
    prepared: Prepared,
    measured: Measured,
    windows: Windows | None,
) -> Measured:
    """Add the withheld links, and the p-values of clusters if they were asked for."""
    measures = measured.measures | withheld_links(prepared, measured)
    if measured.shares is not None:
        measures = measures | _cluster_p(prepared, measured, windows, thresholds)
    return replace(measured, measures=measures)


def withheld_links(prepared: Prepared, measured: Measured) -> dict[str, np.ndarray]:
    """Return the measure "withheld", if a delay that remains reaches any link."""
    alignment, options, network = (
        prepared.provenance.alignment,
        prepared.options,
        prepared.network,
    )
    doubtful = set(alignment.doubtful if alignment else ())
    if not doubtful:
        return {}
    nodes = prepared.settings.nodes or {name: [name] for name in network.names}
    marked = np.array([not doubtful.isdisjoint(nodes[name]) for name in network.names])
    given = doubtful.intersection(network.signals[i] for i in network.given)
    # These bring a doubtful channel into every link.
    spread = options.in_source_space or prepared.provenance.projectors or given
    if spread or (marked & (network.given_nodes | options.orthogonalize)).any():
        marked[:] = True
    gc = measured.measures["gc"]
    links = (marked[:, None] | marked).reshape(*gc.shape[:2], *[1] * (gc.ndim - 2))
    return {"withheld": np.where(np.isnan(gc), np.nan, links)} if links.any() else {}


def cell_coordinates(prepared: Prepared, windows: Windows | None) -> Coordinates:
    """Return the frequencies and times along which tests are neighbours."""
    axis = prepared.axis.fields if prepared.axis else {}
    times = windows.times if windows else None
    return coordinates(axis.get("freqs"), axis.get("bands"), times)


def _cluster_p(
    prepared: Prepared,
    measured: Measured,
    windows: Windows | None,
    thresholds: Thresholds,
) -> dict[str, np.ndarray]:
    """Rank each link's clusters among those that sign flips of the blocks give."""
    assert measured.shares is not None
    n_units = len(np.unique(prepared.signals.segment_units))
    groups = flip_groups(
        measured.shares, n_units, windows.starts / windows.length if windows else 0.0
    )
    places = cell_coordinates(prepared, windows)
    rng = np.random.default_rng(thresholds.rng)
    flips = BlockFlips(measured.shares, groups, places, thresholds.n_permutations, rng)
    name, measures, terms = (
        "trgc" if thresholds.rule == "trgc" else "mtrgc",
        measured.measures,
        measured.terms,
    )
    found = flips.correct(
        measures["p_gc"],
        terms["gc"].influence,
        measures[f"p_{name}"],
        terms[name].influence,
    )
    return found._asdict()
