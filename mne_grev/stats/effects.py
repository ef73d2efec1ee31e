r"""Effects as sums of checks, with each block's part in their errors.

To first order, a measure's error is the sum of what its K blocks add, :math:`u_k`. So
the jackknife values ``measure + K * u`` behave like K independent estimates. Sums of
them over sides and spans do too, and keep the dependence between spans of the same
epochs. Every design thereby becomes a test of K values against zero.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..core.blocks import MOST_BLOCKS
from ..core.significance import centred_terms
from ..core.workers import thread_count
from ..io.filters import Filter, Place
from ..io.recording import Recording
from ..model.analysis import build_result
from ..model.design import Design
from ..model.measure import measure
from ..model.measurement import Measurement
from ..model.moments import TooLittleDataError
from ..model.request import Prepared
from ..model.windows import each_part, in_window, joint_notes
from ..results import ReversalCheck
from ..results.flow import both_ways, sum_links
from ..utils.checks import check_memory
from .permutations import workspace
from .subjects import least_variance, less_bias, unbiased
from .trials import Span, Spans, Trials

# Beside the blocks' values, a contrast holds this many arrays of one value per test.
# Measuring one span holds its blocks' values about this many times over.
_ARRAYS_PER_TEST, _SPANS_AT_WORK = 32, 24


class Effect(NamedTuple):
    """A value for each link, ``[source, target, ...]``, and what its error is made of.

    Attributes
    ----------
    value : ndarray
        The value, less its bias.
    deviations : ndarray, shape (n_blocks, ...)
        Each block's jackknife value, less ``value``.
    least : ndarray
        The variance that it has at the least.
    unsteady : ndarray
        The square of what amplitudes that change within a span may add to it.
    by_scale : ndarray, shape (n_scales, ...)
        The value at each time scale, for tests over subjects.
    """

    value: np.ndarray
    deviations: np.ndarray
    least: np.ndarray
    unsteady: np.ndarray
    by_scale: np.ndarray

    def minus(self, other: Effect) -> Effect:
        """Subtract another effect, block by block."""
        return Effect(
            self.value - other.value,
            self.deviations - other.deviations,
            self.least + other.least,
            self.unsteady + other.unsteady,
            self.by_scale - other.by_scale,
        )


class Contrasted(NamedTuple):
    """The effect of a design, with the spans on a last axis.

    Attributes
    ----------
    effect : Effect
        The difference between two terms.
    means : dict of ndarray
        Those terms, unless there is a covariate.
    notes : Measurement
        What the fits rested on, without arrays.
    distance : float
        The difference in the covariate, by which the effect is still to be divided.
    """

    effect: Effect
    means: dict[str, np.ndarray]
    notes: Measurement
    distance: float = 1.0

    def by_node(self) -> Contrasted:
        """Add up a net measure over each node's links, to ``[node, 1, ...]``."""
        value, deviations, _, unsteady, by_scale = self.effect
        lacking = np.isnan(value)

        def summed(net: np.ndarray) -> np.ndarray:
            return sum_links(both_ways(np.where(lacking, np.nan, net)))[:, None]

        # Amplitudes that change do so for all of a node's links, so these add in full.
        unsteady = np.sqrt(np.where(lacking, np.nan, unsteady))
        unsteady = sum_links(np.fmax(unsteady, unsteady.swapaxes(0, 1)))[:, None] ** 2
        blocks = np.array([summed(block) for block in deviations])
        effect = Effect(summed(value), blocks, 0 * unsteady, unsteady, by_scale)
        means = {name: summed(mean) for name, mean in self.means.items()}
        return self._replace(effect=effect, means=means)


@dataclass(frozen=True)
class Meter:
    """Measures the sides of a contrast, and notes in ``fits`` what each fit used."""

    prepared: Prepared
    design: Design
    sides: list[Side]
    measure: str
    fits: list[Measurement] = field(default_factory=list)

    def contrast(self, spans: Spans) -> Contrasted:
        """Measure the effect in each span. One with too little clean data is NaN."""
        shape = *self.design.shape, len(spans.shown)
        n_blocks = int(self.sides[0].blocks[-1]) + 1
        self._check_size(shape, n_blocks, len(spans.baseline))
        known = {span: self._sides(span) for span in spans.baseline}
        baselines = [_mean(each) for each in zip(*known.values(), strict=True)]
        deviations = np.zeros((n_blocks, *shape), np.float32)
        value, least, unsteady, mean_a, mean_b = np.full((5, *shape), np.nan)
        by_scale = np.full((len(self.design.scales), *shape), np.nan)
        stacked, n_skipped = Effect(value, deviations, least, unsteady, by_scale), 0

        def two_terms(span: Span) -> list[Effect]:
            return _two_terms(known.get(span) or self._sides(span), baselines)

        for time, terms in enumerate(each_part(two_terms, spans.shown, "Windows")):
            if terms is None:
                n_skipped += 1
                continue
            first, second = terms
            for whole, part in zip(stacked, first.minus(second), strict=True):
                whole[..., time] = part
            mean_a[..., time], mean_b[..., time] = first.value, second.value
        notes = joint_notes(self.fits, n_skipped)
        if self.sides[0].level is None:
            return Contrasted(stacked, {"mean_a": mean_a, "mean_b": mean_b}, notes)
        high, low = (side.level or 0 for side in self.sides)
        return Contrasted(stacked, {}, notes, high - low)

    def _check_size(
        self, shape: tuple[int, ...], n_blocks: int, n_baselines: int
    ) -> None:
        """Refuse what would not fit in memory. The blocks' values are of half size."""
        n_tests = math.prod(shape)
        kept = n_tests * (1.5 * n_blocks + _ARRAYS_PER_TEST)
        n_spans_held = _SPANS_AT_WORK * thread_count() + n_baselines * len(self.sides)
        working = n_tests / shape[-1] * n_blocks * n_spans_held / 2
        check_memory(
            kept + working + thread_count() * workspace(n_tests) / 2,
            f"{n_tests:,} tests on {n_blocks} blocks of epochs",
            "Pick fewer channels, frequencies or windows, or use bands=",
        )

    def _sides(self, span: Span) -> list[Effect]:
        return [self._side(side, span) for side in self.sides]

    def _side(self, side: Side, span: Span) -> Effect:
        """Check one side in one span."""
        measured = measure(in_window(side.signals, *span), self.design, side.blocks)
        if measured.shares is None:
            raise TooLittleDataError("No link can be measured: the channels are flat.")
        self.fits.append(replace(measured, measures={}, terms={}, by_scale={}))
        each = measured.by_scale or {
            k: v[None].copy() for k, v in measured.measures.items()
        }
        if self.design.axis is not None:  # this bias weighs all samples the same
            measured.measures["gc_bias"] *= side.unevenness
            each["gc_bias"] *= side.unevenness
        by_scale = [
            less_bias(values, bias, self.measure)
            for values, bias in zip(each[self.measure], each["gc_bias"], strict=True)
        ]
        check = build_result(ReversalCheck, self.prepared, self.design, measured)
        influence, unsteady = measured.terms[self.measure]
        shares = measured.shares.astype(np.float32)
        centred = centred_terms(influence, shares)
        return Effect(
            unbiased(check, self.measure),
            np.moveaxis(centred, -1, 0) * len(shares),
            least_variance(check, self.measure),
            np.square(unsteady),
            np.array(by_scale),
        )


def _two_terms(sides: list[Effect], baselines: list[Effect]) -> list[Effect]:
    """Return the two terms whose difference is the effect in a span."""
    if len(sides) == 1 or not baselines:
        return sides + baselines
    return [side.minus(own) for side, own in zip(sides, baselines, strict=True)]


def _mean(effects: Sequence[Effect]) -> Effect:
    """Average the windows of a baseline, whose errors may be all alike."""
    return Effect._make(np.mean(parts, axis=0) for parts in zip(*effects, strict=True))


class Side(NamedTuple):
    """The epochs that one model is fitted to.

    Attributes
    ----------
    signals : Recording
        Their signals, at the rate of the input.
    blocks : ndarray, shape (n_epochs,)
        The block of each epoch. All sides have the same number of blocks.
    level : float | None
        Their weighted mean of any covariate.
    unevenness : float
        The factor by which unequal weights raise sampling variances (Kish's).
    """

    signals: Recording
    blocks: np.ndarray
    level: float | None = None
    unevenness: float = 1.0


@dataclass(frozen=True)
class _Weigh(Filter):
    """Give each epoch a weight in all sums of squares."""

    weights: np.ndarray

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Multiply by the roots of the weights."""
        x *= np.sqrt(self.weights[place.units, None])
        return x


def split_sides(signals: Recording, trials: Trials) -> list[Side]:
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
        signals.filtered(_Weigh(weights)), blocks, level, float(np.mean(weights**2))
    )
