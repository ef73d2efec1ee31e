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
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..analysis.building import build_result
from ..analysis.checking import withheld_links
from ..analysis.measuring import Measured, Quantities, measure_recording
from ..analysis.preparing import Prepared
from ..analysis.summing import TooLittleDataError
from ..analysis.windows import cut_window, joint_notes
from ..core.resampling import workspace
from ..core.workers import thread_count
from ..group.bias import least_variance, unbiased
from ..results import ReversalCheck
from ..utils.limits import check_memory
from ..utils.progress import progress
from .sides import Side
from .spans import Span, Spans

# Beside the blocks' values, a contrast holds this many arrays of one value a test.
# Measuring one span holds its blocks' values about this many times over.
_ARRAYS_A_TEST, _SPANS_AT_WORK = 32, 24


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
    """

    value: np.ndarray
    deviations: np.ndarray
    least: np.ndarray
    unsteady: np.ndarray

    def minus(self, other: Effect) -> Effect:
        """Subtract another effect, block by block."""
        return Effect(
            self.value - other.value,
            self.deviations - other.deviations,
            self.least + other.least,
            self.unsteady + other.unsteady,
        )


class Contrasted(NamedTuple):
    """The effect of a design, with the spans on a last axis.

    Attributes
    ----------
    effect : Effect
        The difference between two terms.
    means : dict of ndarray
        Those terms, unless there is a covariate.
    notes : Measured
        What the fits rested on, without arrays.
    distance : float
        The difference in the covariate, by which the effect is still to be divided.
    """

    effect: Effect
    means: dict[str, np.ndarray]
    notes: Measured
    distance: float = 1.0


@dataclass(frozen=True)
class Meter:
    """Measures the sides of a contrast, and notes in ``fits`` what each fit used."""

    prepared: Prepared
    sides: list[Side]
    measure: str
    fits: list[Measured] = field(default_factory=list)

    def contrast(self, spans: Spans) -> Contrasted:
        """Measure the effect in each span. One with too little clean data is NaN."""
        shape = *self.prepared.shape, len(spans.shown)
        n_blocks = int(self.sides[0].blocks[-1]) + 1
        self._check_size(shape, n_blocks, len(spans.baseline))
        known = {span: self._sides(span) for span in spans.baseline}
        baselines = [_mean(each) for each in zip(*known.values(), strict=True)]
        deviations = np.zeros((n_blocks, *shape), np.float32)
        value, least, unsteady, mean_a, mean_b = np.full((5, *shape), np.nan)
        stacked, refusals = Effect(value, deviations, least, unsteady), []
        for time, span in enumerate(progress(spans.shown, shape[-1], "Windows")):
            try:
                sides = known.get(span) or self._sides(span)
            except TooLittleDataError as error:
                refusals.append(error)
                continue
            first, second = _two_terms(sides, baselines)
            for whole, part in zip(stacked, first.minus(second), strict=True):
                whole[..., time] = part
            mean_a[..., time], mean_b[..., time] = first.value, second.value
        if len(refusals) == len(spans.shown):
            raise refusals[0]
        notes = joint_notes(self.fits, len(refusals))
        if self.prepared.settings.covariate is None:
            return Contrasted(stacked, {"mean_a": mean_a, "mean_b": mean_b}, notes)
        return Contrasted(stacked, {}, notes, self.sides[0].level - self.sides[1].level)

    @cached_property
    def _quantities(self) -> Quantities:
        return Quantities.of(self.prepared, reverse=True, keep_terms=True)

    def _check_size(
        self, shape: tuple[int, ...], n_blocks: int, n_baselines: int
    ) -> None:
        """Refuse what would not fit in memory. The blocks' values are of half size."""
        n_tests = math.prod(shape)
        kept = n_tests * (1.5 * n_blocks + _ARRAYS_A_TEST)
        n_spans_held = _SPANS_AT_WORK + n_baselines * len(self.sides)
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
        prepared = self.prepared
        part = cut_window(side.signals, *span, prepared.decim)
        measured = measure_recording(part, prepared, self._quantities, side.blocks)
        if measured.shares is None:
            raise TooLittleDataError("No link can be measured: the channels are flat.")
        self.fits.append(replace(measured, measures={}, terms={}))
        if prepared.axis is not None:  # this bias takes all samples to weigh the same
            measured.measures["gc_bias"] *= side.unevenness
        measured.measures.update(withheld_links(prepared, measured))
        check = build_result(ReversalCheck, prepared, measured)
        influence, unsteady = measured.terms[self.measure]
        shares = measured.shares.astype(np.float32)
        centred = influence - influence.sum(axis=-1, keepdims=True) * shares
        return Effect(
            unbiased(check, self.measure),
            np.moveaxis(centred, -1, 0) * len(shares),
            least_variance(check, self.measure),
            np.square(unsteady),
        )


def _two_terms(sides: list[Effect], baselines: list[Effect]) -> list[Effect]:
    """Return the two terms whose difference is the effect in a span."""
    if len(sides) == 1 or not baselines:
        return sides + baselines
    return [side.minus(own) for side, own in zip(sides, baselines, strict=True)]


def _mean(effects: Sequence[Effect]) -> Effect:
    """Average the windows of a baseline, whose errors may be all alike."""
    return Effect._make(np.mean(parts, axis=0) for parts in zip(*effects, strict=True))
