"""From prepared data to a design: choose its scales, orders and gaps."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.frames import evenly
from ..results.scales import Arrays, main_scale
from ..utils.messages import warn
from .design import Design
from .measure import measure
from .moments import TooLittleDataError
from .options import Options
from .order import MOST_DIRECT_LAGS, Scale, choose_scales, plain_scale
from .request import Prepared
from .tapers import Tapers

# So many single epochs show the scale of a link that one epoch can show.
_EPOCHS_JUDGED = 8


def plan(
    prepared: Prepared,
    in_parts: bool = False,
    decims: Sequence[int] = (),
    **wanted: Any,
) -> Design:
    """Choose the scales and orders. ``wanted`` are the design's, from ``test`` on.

    Data that will be measured ``in_parts``, as windows and single epochs are too,
    have each pair's scale chosen here from all parts together. ``decims`` are the
    factors of a ladder that is already known.
    """
    options, axis = prepared.options, prepared.request.axis
    recording, network = prepared.recording, prepared.network
    in_parts = in_parts or bool(options.window) or not options.pool
    # If the next pass would be the same as the order search's, one serves both.
    keep = not (in_parts or decims or options.conditional)
    by_block = bool(wanted.get("reverse")) or wanted.get("test") == "robust"
    if options.method == "var":
        scales = choose_scales(
            recording, network, options, axis, decims, keep, by_block
        )
    else:
        wanted.setdefault("tapers", Tapers.of(recording, options, axis))
        scales = [Scale(wanted["tapers"].order, options.plain_decim)]
    _warn_at_ceiling(scales[-1], options)
    design = Design(
        network,
        scales,
        recording.sfreq,
        axis,
        options.estimator == "state_space",
        _withheld(prepared),
        _empty(prepared, scales[0].decim),
        prepared.provenance.bandwidth,
        **wanted,
    )
    if len(scales) == 1 or not (axis or in_parts or options.conditional):
        return design
    design = replace(design, evidence=_find_evidence(design, prepared))
    # A group may need a coarser scale than this recording does, but never a finer.
    return design.at_chosen_scales(and_coarser=True) if axis else design


def plan_alike(design: Design, prepared: Prepared) -> Design:
    """Return the same design for another version of the data, at its own orders."""
    wanted = ("test", "reverse", "directed", "keep_terms", "tapers", "phase")
    return plan(
        prepared,
        decims=design.decims,
        flow=None if design.flow is None else prepared.own_links,
        **{name: getattr(design, name) for name in wanted},
    )


def _find_evidence(design: Design, prepared: Prepared) -> Arrays:
    """Judge the scales by pairwise models of all data.

    Conditional models could not judge: at too coarse a scale a mediator hides
    less, and an indirect link would choose just that scale.
    """
    recording, scales = prepared.recording, design.scales
    network = design.network.pairwise()
    if prepared.options.conditional:
        scales = choose_scales(
            recording, network, prepared.options, design.axis, design.decims
        )
    if design.axis:
        return {"needed": np.array([scale.needed for scale in scales], int)}
    pairwise = Design(network, scales, design.sfreq, None, False, design.withheld)
    ladders = [measure(recording, pairwise).ladder]
    if not prepared.options.pool:  # a link may point another way in each epoch
        for unit in evenly(np.unique(recording.segment_units), _EPOCHS_JUDGED):
            with suppress(TooLittleDataError):
                ladders.append(measure(recording.select([unit]), pairwise).ladder)
    return {
        name: np.sum([ladder[name] for ladder in ladders], axis=0)
        for name in ("count", "asymmetry", "strength")
    }


def best_single_scale(prepared: Prepared) -> Scale:
    """Return the rate and order of the one plain model that suits the data best."""
    options = prepared.options
    if options.has_ladder and (options.max_order or np.inf) > MOST_DIRECT_LAGS:
        design = plan(prepared, in_parts=True)
        best = design.scales[main_scale(design.ladder(design.evidence))]
        most = options.max_order and min(options.max_order, best.lags * best.decim)
        options = replace(options, decim=best.decim, max_order=most)
    scale = plain_scale(prepared.recording, prepared.network, options)
    _warn_at_ceiling(scale, prepared.options)
    return scale


def _warn_at_ceiling(scale: Scale, options: Options) -> None:
    if (
        options.max_order
        and scale.at_ceiling
        and scale.lags >= options.max_order // scale.decim
    ):
        warn(
            f"The order chosen by {str(options.order).upper()} is at its ceiling, "
            f"max_order={options.max_order}. Longer delays are not modelled: raise "
            "max_order, or leave it out."
        )


def _empty(prepared: Prepared, decim: int) -> np.ndarray | None:
    """Mark the frequencies or bands of each link that either of its nodes lacks."""
    axis, recording = prepared.request.axis, prepared.recording
    if axis is None:
        return None
    nyquist = [(recording.sfreq / decim / 2, np.inf)]
    by_signal = np.array(
        [
            axis.lost_to(recording.gaps.get(name, []) + nyquist)
            for name in recording.names
        ]
    )
    lacks = np.array([by_signal[own].any(axis=0) for own in prepared.network.members])
    return lacks[:, None] | lacks


def _withheld(prepared: Prepared) -> np.ndarray:
    """Mark the links that a delay which remains in some channel reaches."""
    options, network = prepared.options, prepared.network
    alignment = prepared.provenance.alignment
    doubtful = set(alignment.doubtful if alignment else ())
    if not doubtful:
        return np.zeros(network.wanted.shape, bool)
    nodes = prepared.settings.nodes or {name: [name] for name in network.names}
    marked = np.array([not doubtful.isdisjoint(nodes[name]) for name in network.names])
    given = doubtful.intersection(network.signals[i] for i in network.given)
    # These bring a doubtful channel into every link.
    spread = options.in_source_space or prepared.provenance.projectors or given
    if spread or (marked & (network.given_nodes | options.orthogonalize)).any():
        marked[:] = True
    return marked[:, None] | marked
