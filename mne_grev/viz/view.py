"""One measure of a result, cut down to the axes that a figure shows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..results import Result, ReversalCheck
from ..schema.axes import find_range, spacing_weights
from ..utils.validation import check_option

Span = float | tuple[float, float] | None
Band = str | Span

_SMALLEST_P = 1e-16


@dataclass(frozen=True)
class View:
    """Values and verdicts, all ``[source, target, frequency or band, time]``.

    An axis that the result lacks, or that was reduced, has length one.
    ``significant`` and ``confirmed`` are None where there is no such test.
    """

    values: np.ndarray
    label: str
    signed: bool
    significant: np.ndarray | None = None
    confirmed: np.ndarray | None = None
    interval: tuple[np.ndarray, ...] | None = None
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
        pooled = self.pooled and self.significant is not None
        return self.title + "\nA verdict anywhere in this range counts" * pooled

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The sets of links on offer, by the names that ``links`` takes."""
        masks = {"all": ~np.isnan(self.values)}
        if self.significant is not None:
            masks["significant"] = self.significant
            if self.confirmed is not None:
                masks["confirmed"] = self.confirmed
                masks["spurious"] = self.significant & ~self.confirmed
        return masks

    @property
    def verdicts(self) -> dict[str, np.ndarray]:
        """Masks that divide the computed links among them, the best first."""
        if self.significant is None:
            return {}
        masks = self.masks
        names = ["significant"] if self.confirmed is None else ["confirmed", "spurious"]
        passed = {name.capitalize(): masks[name] for name in names}
        return passed | {"Not significant": masks["all"] & ~self.significant}

    @property
    def found(self) -> dict[str, np.ndarray]:
        """The best verdict alone, if there are verdicts."""
        return dict(list(self.verdicts.items())[:1])

    def pick(self, axis: int, index: int, note: str) -> View:
        """Keep one entry of an axis."""

        def one(array: Any) -> Any:
            return array if array is None else array.take([index], axis)

        return replace(
            self,
            values=one(self.values),
            significant=one(self.significant),
            confirmed=one(self.confirmed),
            interval=self.interval and tuple(map(one, self.interval)),
            notes=(*self.notes, note),
        )

    def pool(self, axis: int, weights: np.ndarray, note: str) -> View:
        """Average along an axis. A verdict on any entry with a weight counts."""
        weights = weights.reshape(-1, *[1] * (3 - axis))
        used = ~np.isnan(self.values) & (weights > 0)
        over: dict[str, Any] = {"axis": axis, "where": used, "keepdims": True}
        if self.is_p:
            values = np.fmax.reduce(self.values, initial=np.nan, **over)
        else:
            total = np.broadcast_to(weights, used.shape).sum(**over)
            values = (self.values * weights).sum(**over) / np.where(
                total, total, np.nan
            )
        return replace(
            self,
            values=values,
            significant=None
            if self.significant is None
            else self.significant.any(**over),
            confirmed=None if self.confirmed is None else self.confirmed.any(**over),
            interval=None,
            notes=(
                *self.notes,
                f"{note} ({'smallest p' if self.is_p else 'mean'})",
            ),
            pooled=True,
        )


def four_axes(result: Result, array: np.ndarray) -> np.ndarray:
    """Give an array of a result a frequency and a time axis, if it lacks them."""
    n_times = 1 if result.times is None else len(result.times)
    return array.reshape(*array.shape[:2], -1, n_times)


def check_result(result: Any) -> None:
    """Refuse anything but one result with links."""
    if not isinstance(result, Result):
        raise TypeError(
            f"Expected one result with links, got {type(result).__name__}. Take the "
            "items of a list one by one, and draw an order selection with its plot()."
        )


def read_view(result: Result, measure: str | None, interval: bool = False) -> View:
    """Read a measure, the verdicts and, if asked, its 95% confidence interval."""
    check_result(result)
    measure = result.default_measure if measure is None else measure
    masks = {name: four_axes(result, mask) for name, mask in result.masks.items()}
    view = View(
        four_axes(result, result.get_data(measure)),
        result.get_label(measure),
        measure in result.signed_measures,
        masks.get("significant"),
        masks.get("confirmed"),
    )
    if measure == "p" or measure.startswith("p_"):
        values = -np.log10(np.clip(view.values, _SMALLEST_P, 1))
        label = f"\N{MINUS SIGN}log\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO} {measure}"
        return replace(view, values=values, label=label, is_p=True)
    if (
        interval
        and isinstance(result, ReversalCheck)
        and f"se_{measure}" in result.measures
    ):
        ends = result.confidence_interval(measure)
        return replace(view, interval=tuple(four_axes(result, end) for end in ends))
    return view


def band_label(result: Result, name: str) -> str:
    """Name a band with its limits."""
    low, high = (result.bands or {})[name]
    return f"{name} ({low:g}\N{EN DASH}{high:g} Hz)"


def at_band(view: View, result: Result, band: Band) -> View:
    """Reduce the frequency axis to a named band, a frequency or a range."""
    if result.bands is None:
        return _at_span(view, 2, result.freqs, band, "band", "Hz")
    check_option("band", band, result.bands)
    index = list(result.bands).index(str(band))
    return view.pick(2, index, band_label(result, str(band)))


def at_time(view: View, result: Result, time: Span) -> View:
    """Reduce the time axis to one window or a range."""
    return _at_span(view, 3, result.times, time, "time", "s")


def each_band(view: View, result: Result, band: Band) -> list[View]:
    """Give a view for the chosen band or, with no choice, for every named one."""
    chosen = list(result.bands) if band is None and result.bands else [band]
    return [at_band(view, result, one) for one in chosen]


def matrix_views(view: View, result: Result, band: Band, time: Span) -> list[View]:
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
    low, high = grid[keep].min().round(6) + 0, grid[keep].max().round(6) + 0
    if len(keep) == 1:
        return view.pick(axis, keep[0], f"{low:.5g} {unit}")
    weights = spacing_weights(grid, keep)
    return view.pool(axis, weights, f"{low:.4g} to {high:.4g} {unit}")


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
    if result.settings.get("indices") is None or not computed.any():
        return np.arange(len(computed)), np.arange(len(computed))
    return np.flatnonzero(computed.any(1)), np.flatnonzero(computed.any(0))
