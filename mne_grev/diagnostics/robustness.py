"""How far the confirmed links hold in each half of the data, and at other orders."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..analysis.measuring import Quantities, measure_recording
from ..analysis.ordering import Choice
from ..analysis.preparing import Prepared
from ..core.blocks import count_windows
from ..core.frames import evenly
from ..core.workers import Workers
from ..inputs.recording import Recording
from ..inputs.segments import cut
from ..results.significance import adjust_p
from .models import sample_pairs

# Links are confirmed as by the default check, and hold if they pass at this level.
LEVEL = 0.05
# So many links tell the share that holds to within three points.
_MOST_LINKS = 300


@dataclass(frozen=True)
class Robustness:
    """The share of the confirmed links that pass again, uncorrected; NaN if untried.

    Attributes
    ----------
    n_confirmed : int
        The number of confirmed links among the pairs examined.
    both_halves : float
        In each half of the data.
    same_direction : float
        The share whose mTRGC is above zero in each half, significantly or not.
    half_order, double_order : float
        At those orders.
    """

    n_confirmed: int = 0
    both_halves: float = np.nan
    same_direction: float = np.nan
    half_order: float = np.nan
    double_order: float = np.nan


def examine_robustness(prepared: Prepared, workers: Workers) -> Robustness:
    """Check the pooled data, broadband, and check its confirmed links again."""
    order, network = np.asarray(prepared.order), prepared.network
    sampled = network.wanted & sample_pairs(network, max(1, int(order.max())))
    p_link, _ = _check(prepared, prepared.recording, sampled, order, workers)
    confirmed = np.flatnonzero(adjust_p(p_link, "fdr") <= LEVEL)
    if not len(confirmed):
        return Robustness()
    links = np.zeros(sampled.shape, bool)
    links.flat[evenly(confirmed, _MOST_LINKS)] = True

    def again(recording: Recording, order: np.ndarray) -> np.ndarray:
        try:
            return np.array(_check(prepared, recording, links, order, workers))[
                :, links
            ]
        except ValueError:  # too little data, or too much memory, for that order
            return np.full((2, links.sum()), np.nan)

    def share(passed: np.ndarray, values: np.ndarray) -> float:
        return np.nan if np.isnan(values).all() else float(passed.mean())

    p, mtrgc = np.stack([again(half, order) for half in _halves(prepared.recording)], 1)
    lower, higher = (
        again(prepared.recording, each)[0] for each in ((order + 1) // 2, 2 * order)
    )
    return Robustness(
        n_confirmed=len(confirmed),
        both_halves=share((p <= LEVEL).all(axis=0), p.sum(axis=0)),
        same_direction=share((mtrgc > 0).all(axis=0), mtrgc.sum(axis=0)),
        half_order=share(lower <= LEVEL, lower),
        double_order=share(higher <= LEVEL, higher),
    )


def _check(
    prepared: Prepared,
    recording: Recording,
    wanted: np.ndarray,
    order: np.ndarray,
    workers: Workers,
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``p_link`` and mTRGC of some links."""
    network = replace(prepared.network, wanted=wanted)
    choice = Choice(order * network.pairs if order.ndim else int(order))
    some = replace(prepared, network=network, choice=choice, axis=None)
    found = measure_recording(
        recording, some, Quantities.of(some, reverse=True), workers
    ).measures
    return np.maximum(found["p_gc"], found["p_mtrgc"]), found["mtrgc"]


def _halves(recording: Recording) -> list[Recording]:
    """Split the segments where half of their samples have passed."""
    segments = recording.segments
    passed = np.cumsum(segments[:, 1] - segments[:, 0]) - count_windows(segments) // 2
    number = passed.searchsorted(0)
    middle, end = segments[number, 1] - passed[number], segments[-1, 1]
    others = np.array([[middle, end]]), np.array([[0, middle]])
    return [replace(recording, segments=cut(segments, other)) for other in others]
