"""One measure of a result, cut down to the axes that a figure shows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from ..results import Result
from ..results.arrays import shown_measure
from ..results.axes import find_range, spacing_weights, weighted_mean
from ..results.base import Estimates
from ..results.measures import error_name, traits_of
from ..utils.checks import check_option

Span = float | tuple[float, float] | None
Band = str | Span

_SMALLEST_P = 1e-16  # keeps the logarithm of a p-value of zero finite
_VERDICT_ORDER = ("confirmed", "undecided", "spurious")


@dataclass(frozen=True)
class View:
    """Values and verdicts, all ``[source, target, frequency or band, time]``.

    An axis that the result lacks, or that was reduced, has length one.
    ``tests`` holds the result's masks, and ``interval`` any lower and upper limits.
    """

    values: np.ndarray
    label: str
    signed: bool
    tests: dict[str, np.ndarray] = field(default_factory=dict)
    interval: tuple[np.ndarray, ...] = ()
    is_p: bool = False
    notes: tuple[str, ...] = ()
    pooled: bool = False

    @property
    def title(self) -> str:
        """Which frequencies and times are shown."""
        return "\n".join(self.notes)

    @property
    def heading(self) -> str:
        """The title and, if verdicts were pooled, how to read them."""
        pooled = self.pooled and bool(self.tests)
        return self.title + "\nBest verdict in the range" * pooled

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The masks that the argument ``links`` can choose, by name."""
        return {"all": ~np.isnan(self.values), **self.tests}

    @property
    def verdicts(self) -> dict[str, np.ndarray]:
        """One mask per verdict, the best first. Each computed link is in just one."""
        if not self.tests:
            return {}
        names = [name for name in _VERDICT_ORDER if name in self.tests]
        passed = {x.capitalize(): self.tests[x] for x in names or ["significant"]}
        failed = self.masks["all"] & ~self.tests["significant"]
        return passed | {"Not significant": failed}

    @property
    def found(self) -> dict[str, np.ndarray]:
        """The best verdict alone, if there are verdicts."""
        return dict(list(self.verdicts.items())[:1])

    def pick(self, axis: int, index: int, note: str) -> View:
        """Keep one entry of an axis."""
        return replace(
            self,
            values=self.values.take([index], axis),
            tests={name: x.take([index], axis) for name, x in self.tests.items()},
            interval=tuple(end.take([index], axis) for end in self.interval),
            notes=(*self.notes, note),
        )

    def pool(self, axis: int, weights: np.ndarray, note: str) -> View:
        """Average along an axis. A link gets the best verdict among its entries."""
        used = np.flatnonzero(weights)
        if self.is_p:
            values = np.fmax.reduce(self.values.take(used, axis), axis)
        else:
            values = weighted_mean(self.values, weights, axis)
        tests: dict[str, Any] = {
            name: mask.take(used, axis).any(axis, keepdims=True)
            for name, mask in self.tests.items()
        }
        for better, worse in combinations(_VERDICT_ORDER, 2):
            if worse in tests:
                tests[worse] = tests[worse] & ~tests[better]
        return replace(
            self,
            values=np.expand_dims(values, axis),
            tests=tests,
            interval=(),
            notes=(*self.notes, f"{note} ({'smallest p' if self.is_p else 'mean'})"),
            pooled=True,
        )


def four_axes(result: Estimates, array: np.ndarray) -> np.ndarray:
    """Give an array of a result a frequency and a time axis, if it lacks them."""
    n_times = 1 if result.times is None else len(result.times)
    return array.reshape(*array.shape[:2], -1, n_times)


def read_view(result: Result, measure: str | None, interval: bool = False) -> View:
    """Read a measure, the verdicts and, if asked, its 95% confidence interval."""
    measure = shown_measure(result, measure)
    view = View(
        four_axes(result, result.get_data(measure)),
        result.get_label(measure),
        traits_of(measure).signed,
        {name: four_axes(result, mask) for name, mask in result.masks.items()},
    )
    if measure == "p" or measure.startswith("p_"):
        values = -np.log10(np.clip(view.values, _SMALLEST_P, 1))
        label = f"\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} {measure}"
        return replace(view, values=values, label=label, is_p=True)
    if interval and error_name(measure) in result.measures:
        ends = result.confidence_interval(measure)
        return replace(view, interval=tuple(four_axes(result, end) for end in ends))
    return view


def _band_label(result: Estimates, name: str) -> str:
    """Name a band with its limits."""
    low, high = (result.bands or {})[name]
    return f"{name} ({low:g}\N{EN DASH}{high:g} Hz)"


def _at_band(view: View, result: Estimates, band: Band) -> View:
    """Reduce the frequency axis to a named band, a frequency or a range."""
    if result.bands is None:
        return _at_span(view, 2, result.freqs, band, "band", "Hz")
    check_option("band", band, result.bands)
    index = list(result.bands).index(str(band))
    return view.pick(2, index, _band_label(result, str(band)))


def at_time(view: View, result: Estimates, time: Span) -> View:
    """Reduce the time axis to one window or a range."""
    return _at_span(view, 3, result.times, time, "time", "s")


def each_band(view: View, result: Estimates, band: Band) -> list[View]:
    """Give a view for the chosen band or, with no choice, for every named one."""
    chosen = list(result.bands) if band is None and result.bands else [band]
    return [_at_band(view, result, one) for one in chosen]


def matrix_views(view: View, result: Estimates, band: Band, time: Span) -> list[View]:
    """Reduce both frequency and time, giving a view for each panel of a figure."""
    return [at_time(one, result, time) for one in each_band(view, result, band)]


def _at_span(
    view: View, axis: int, grid: np.ndarray | None, span: Any, name: str, unit: str
) -> View:
    if grid is None:
        if span is not None:
            raise ValueError(f"This result has no such axis: leave out {name}.")
        return view
    keep = np.arange(len(grid)) if span is None else _find(grid, span, name, unit)
    step = np.diff(np.unique(grid)).min() if np.ptp(grid) else 0.01
    digits = 1 - int(np.floor(np.log10(step) + 1e-6))  # one more than the step needs
    low, high = np.round([grid[keep].min(), grid[keep].max()], digits) + 0
    if len(keep) == 1:
        return view.pick(axis, keep[0], f"{low:g} {unit}")
    weights = spacing_weights(grid, keep)
    return view.pool(axis, weights, f"{low:g} to {high:g} {unit}")


def _find(grid: np.ndarray, span: Any, name: str, unit: str) -> np.ndarray:
    """Index the grid point nearest a number, or those inside a range."""
    asked = np.asarray(span)
    if asked.dtype.kind not in "iuf" or asked.shape not in ((), (2,)):
        raise ValueError(
            f"{name} must be a number or a pair (low, high) in {unit}, got {span!r}."
        )
    if asked.ndim:
        return find_range(grid, asked[0], asked[1], unit)
    reach = np.diff(np.sort(grid)).max(initial=0)
    near = find_range(grid, float(asked) - reach, float(asked) + reach, unit)
    return near[[np.abs(grid[near] - asked).argmin()]]


def strongest(strength: np.ndarray, mask: np.ndarray, most: int) -> np.ndarray:
    """Give ``(source, target)`` rows of the largest masked entries, largest first."""
    links = np.argwhere(mask & ~np.isnan(strength))
    return links[np.argsort(-strength[tuple(links.T)], kind="stable")[:most]]


def used_nodes(result: Result, view: View) -> tuple[np.ndarray, np.ndarray]:
    """Index the sources and the targets that were asked for."""
    computed = ~np.isnan(view.values).all(axis=(2, 3))
    if result.settings.indices is None or not computed.any():
        return np.arange(len(computed)), np.arange(len(computed))
    return np.flatnonzero(computed.any(1)), np.flatnonzero(computed.any(0))
