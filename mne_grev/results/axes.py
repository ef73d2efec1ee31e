"""Ranges, bands, means and peaks along the frequency and time axes."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .measures import traits_of

Bands = dict[str, tuple[float, float]]

SLACK = 1e-9  # lets 0.3 match a grid's 0.30000000000000004
MOSTLY = 0.5 + SLACK  # a band is NaN if more than this share of it holds no data


def check_bands(bands: Any, sfreq: float) -> Bands:
    """Check bands, and return them as a dict of name -> (low, high) in Hz."""
    if not isinstance(bands, Mapping) or not bands:
        raise ValueError(
            "bands must map names to (low, high) in Hz, in a dict such as "
            f"{{'alpha': (8, 13)}}, got {bands!r}."
        )
    checked = {}
    for name, band in bands.items():
        edges = np.asarray(band, dtype=object)
        is_pair = edges.shape == (2,) and all(isinstance(x, Real) for x in edges)
        if not is_pair or edges[0] >= edges[1]:
            raise ValueError(f"Band {name!r} must be (low, high) in Hz, got {band!r}.")
        if not (edges[0] >= 0 and edges[1] <= sfreq / 2 + SLACK):
            raise ValueError(
                f"Band {name!r} must lie between 0 and the Nyquist frequency, "
                f"{sfreq / 2:g} Hz, but {band!r} was asked for."
            )
        checked[str(name)] = (float(edges[0]), float(edges[1]))
    return checked


def find_range(
    spans: np.ndarray, low: float | None, high: float | None, unit: str
) -> np.ndarray:
    """Find the points (n,) or the whole spans (n, 2) between inclusive limits."""
    spans = spans.reshape(len(spans), -1)
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    inside = ((spans >= low - SLACK) & (spans <= high + SLACK)).all(axis=1)
    if not inside.any():
        raise ValueError(
            f"Nothing lies between {low:g} and {high:g} {unit}. The result covers "
            f"{spans.min():g} to {spans.max():g} {unit}."
        )
    return np.flatnonzero(inside)


def spacing_weights(grid: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Weight the points ``grid[used]`` for a mean, each by its spacing among them.

    Evenly spaced points count equally, a repeated point counts once, and the other
    points of the grid play no part. The weights have its shape, and sum to one.
    """
    points, first = np.unique(grid[used], return_index=True)
    weights = np.zeros(len(grid))
    weights[used[first]] = np.gradient(points) if len(points) > 1 else 1
    return weights / weights.sum()


def band_weights(freqs: np.ndarray, bands: Bands) -> np.ndarray:
    """Give the weights, (n_freqs, n_bands), that average frequencies into bands."""
    each = (spacing_weights(freqs, find_range(freqs, *b, "Hz")) for b in bands.values())
    return np.stack(list(each), axis=1)


def weighted_mean(values: np.ndarray, weights: np.ndarray, axis: int) -> np.ndarray:
    """Average along an axis, skipping NaN. The mean is NaN where no weight is left."""
    values = np.moveaxis(values, axis, -1)
    known = ~np.isnan(values)
    total = known @ weights
    return np.where(known, values, 0) @ weights / np.where(total > 0, total, np.nan)


def band_means(
    measures: dict[str, np.ndarray],
    freqs: np.ndarray,
    bands: Bands,
    bandwidth: float | None,
    axis: int = 2,
) -> dict[str, np.ndarray]:
    """Average the estimates within each band, and leave out the other measures.

    A notch is skipped, and above ``bandwidth`` there is no influence. A band that is
    mostly NaN for either reason is NaN.
    """
    _check_reach(freqs, bands)
    held = freqs <= (bandwidth or np.inf) + SLACK

    def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        missing = np.tensordot(np.isnan(values), weights, (axis, 0))
        found = weighted_mean(values, weights * held, axis) * (weights @ held)
        return np.where(missing > MOSTLY, np.nan, found)

    weights = band_weights(freqs, bands).T
    means = {
        name: np.stack([mean(values, band) for band in weights], axis)
        for name, values in measures.items()
        if traits_of(name).estimate or name == "withheld"
    }
    if "withheld" in means:  # a band is withheld if any of its frequencies is
        means["withheld"] = np.sign(means["withheld"])
    return means


def _check_reach(freqs: np.ndarray, bands: Bands) -> None:
    """Refuse a band that reaches more than one step beyond the frequencies."""
    grid = np.unique(freqs)
    steps = np.gradient(grid) if grid.size > 1 else np.ones(1)
    for low, high in bands.values():
        if low < grid[0] - steps[0] or high > grid[-1] + steps[-1]:
            raise ValueError(
                f"The band {low:g}-{high:g} Hz reaches past the result's "
                f"{grid[0]:g}-{grid[-1]:g} Hz. Narrow it, or compute more frequencies."
            )


def strongest_cells(
    size: np.ndarray, mask: np.ndarray, n_node_axes: int = 2
) -> tuple[np.ndarray, ...]:
    """Index the peak of ``size`` within ``mask`` on each link, the highest first.

    Both are ``[source, target, ...]``, or ``[node, ...]`` for the peak of each node.
    Links with no masked value are left out.
    """
    usable = mask & ~np.isnan(size)
    by_link = np.where(usable, size, -np.inf).reshape(len(size) ** n_node_axes, -1)
    peaks = by_link.max(axis=1)
    links = np.argsort(-peaks, kind="stable")[: (peaks > -np.inf).sum()]
    cells = links * by_link.shape[1] + by_link[links].argmax(axis=1)
    return np.unravel_index(cells, size.shape)
