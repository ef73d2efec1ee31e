"""The signals of each side of a contrast, in blocks of whole epochs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..analysis.options import Options
from ..analysis.preparing import Prepared, prepare, with_order
from ..core.blocks import MOST_BLOCKS
from ..inputs.evoked import contrast_epochs
from ..inputs.recording import Recording
from ..inputs.steps import Place, Step
from .trials import Trials

# A covariate that spreads by less than this share of its size is constant.
_ROUNDING = 1e-10


class Side(NamedTuple):
    """The epochs that one model is fitted to.

    Attributes
    ----------
    signals : Recording
        Their signals, at the rate of the input.
    blocks : ndarray, shape (n_epochs,)
        The block of each epoch. All sides have the same number of blocks.
    level : float
        Their weighted mean of any covariate.
    unevenness : float
        The factor by which unequal weights raise sampling variances (Kish's).
    """

    signals: Recording
    blocks: np.ndarray
    level: float = 0.0
    unevenness: float = 1.0


@dataclass(frozen=True)
class _Weigh(Step):
    """Give each epoch a weight in all sums of squares."""

    weights: np.ndarray

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Multiply by the roots of the weights."""
        x *= np.sqrt(self.weights[place.units, None])
        return x


def prepare_sides(
    epochs: object, trials: Trials, options: Options
) -> tuple[Prepared, list[Side]]:
    """Clean all epochs together, choose one order, and part them into the sides."""
    covariate = trials.covariate
    if covariate is None or not options.remove_evoked:
        prepared = prepare(epochs, options, groups=trials.side)
    else:
        # Unpooled epochs just lose their average, and each still has its own covariate.
        unpooled = replace(options, pool=False)
        prepared = prepare(epochs, unpooled, groups=trials.side)
        signals, _ = contrast_epochs(_without_slope(prepared.signals, covariate))
        sentence = "Removed the evoked response's slope along the covariate."
        steps = [*prepared.provenance.steps, sentence]
        prepared = replace(
            prepared,
            signals=signals,
            recording=signals.decimated(prepared.decim),
            options=options,
            settings=replace(prepared.settings, pool=True),
            provenance=replace(prepared.provenance, steps=steps),
        )
    prepared = with_order(prepared)
    return prepared, _part(prepared.signals, trials)


def _without_slope(signals: Recording, covariate: np.ndarray) -> Recording:
    """Remove from each side, in place, the response that grows with the covariate.

    Like the average, it is the same wave in every epoch, and its latencies look causal.
    Subtracting it would make the epochs depend on each other. So they are mixed by the
    reflection that moves it into one epoch (Householder's), which is then left out.
    """
    units, used_up = signals.units, []
    x = signals.samples.reshape(signals.n_channels, len(units), -1)
    present = np.zeros(units.bounds[-1])
    for start, stop in signals.segments.tolist():
        present[start:stop] = 1
    for side in np.unique(units.groups):
        own = np.flatnonzero(units.groups == side)
        values = covariate[units.index[own]]
        events = _event_numbers(np.asarray(units.events, str)[own])
        slope = _less_means(values, events)
        if np.abs(slope).max() <= _ROUNDING * np.abs(values).max():
            continue
        extreme = np.abs(slope).argmax()
        target = _less_means(1.0 * (own == own[extreme]), events)
        target *= np.sign(slope[extreme]) / np.linalg.norm(target)
        normal = (slope / np.linalg.norm(slope) + target)[:, None]
        normal = normal * present.reshape(len(units), -1)[own]
        normal /= np.maximum(np.linalg.norm(normal, axis=0), _ROUNDING)
        x[:, own] -= 2 * normal * np.einsum("cet,et->ct", x[:, own], normal)[:, None]
        used_up.append(units.bounds[[own[extreme], own[extreme] + 1]])
    return signals.without(np.array(used_up))


def _event_numbers(events: np.ndarray) -> np.ndarray:
    """Number the event types. Those of a single epoch share an average."""
    _, numbers, counts = np.unique(events, return_inverse=True, return_counts=True)
    return np.where(counts[numbers] > 1, numbers + 1, 0)


def _less_means(values: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Subtract from each value the mean of its event type."""
    means = np.bincount(events, values) / np.maximum(np.bincount(events), 1)
    return values - means[events]


def _part(signals: Recording, trials: Trials) -> list[Side]:
    """Select each side's epochs that have data, and share them among blocks."""
    units, usable = signals.units, np.unique(signals.segment_units)
    members = [usable[units.groups[usable] == i] for i in range(len(trials.counts))]
    n_blocks = min(MOST_BLOCKS, *map(len, members))
    if n_blocks < 2:
        raise ValueError(
            "A side of the contrast has fewer than two epochs left, after marked spans "
            "and one epoch for the evoked response of each event type."
        )
    return [_side(signals.select(own), n_blocks, trials) for own in members]


def _side(signals: Recording, n_blocks: int, trials: Trials) -> Side:
    index = signals.units.index
    blocks = np.arange(len(index)) * n_blocks // len(index)
    if trials.covariate is None or trials.weights is None:
        return Side(signals, blocks)
    weights = trials.weights[index] / trials.weights[index].mean()
    level = float(np.average(trials.covariate[index], weights=weights))
    return Side(
        signals.apply(_Weigh(weights)), blocks, level, float(np.mean(weights**2))
    )
