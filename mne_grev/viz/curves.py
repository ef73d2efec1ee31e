"""Figures of single links along frequency, time, or both."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..results import Result
from .figure import (
    BLUE,
    PLAIN,
    AxesLike,
    Limits,
    colour_bar,
    colour_scale,
    finish,
    shorten,
)
from .pairs import (
    PairPanels,
    Pairs,
    annotated_times,
    pair_panels,
    removed_frequencies,
    shade,
)
from .view import Band, Span, View, at_time, each_band, read_view

_COLOURS = (BLUE, "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#555555")
_DASHES = ("-", "--", ":", "-.")


def plot_spectra(
    result: Result,
    measure: str | None = None,
    *,
    pairs: Pairs = None,
    time: Span = None,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw links against frequency, or band by band.

    Frequencies give curves and bands give bars. Checks and comparisons add pointwise
    95% confidence intervals. Dots or filled bars show where a link is confirmed, or
    where a comparison is significant. Grey marks where mains hum was removed.

    Parameters
    ----------
    result : Result
        A result with frequencies or bands.
    measure : str | None
        A name that ``result.get_data`` takes. None is GC, or a contrast's
        difference.
    pairs : list of tuple | "all" | None
        Links as ``(source, target)``, by name or index. "all" is the grid with
        senders in rows and receivers in columns. None is that grid up to six nodes,
        and beyond that the nine links that peak highest (of the confirmed or
        significant ones, if there are any).
    time : float | tuple of float | None
        A time, or a range in seconds to average. None averages all windows.
    axes : Axes | list of Axes | None
        One axes for each panel, or a single one in which the links are overlaid.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.
    """
    view = at_time(read_view(result, measure, interval=True), result, time)
    x, xlabel = _frequency_axis(result)
    chosen = pair_panels(result, view, pairs, axes, overlay=True)
    key = _draw(chosen, [view], x, bars=result.bands is not None)
    if result.bands is not None:
        names = [shorten(name, 14) for name in result.bands]
        slant: dict[str, Any] = {"rotation": 35, "ha": "right"}
        slant = slant if len("".join(names)) > 18 else {}
        for ax in chosen.axes:
            ax.set_xticks(x, names, **slant, **PLAIN)
            ax.set_xlim(-0.6, len(x) - 0.4)
    key |= shade(set(chosen.axes), removed_frequencies(result))
    chosen.annotate(xlabel, view.label, view.heading, key)
    return finish(chosen.axes[0], show)


def plot_time_course(
    result: Result,
    measure: str | None = None,
    *,
    pairs: Pairs = None,
    band: Band = None,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw links against the time at the centre of each window.

    The annotations of a Raw, or a contrast's baseline, are shaded.

    Parameters
    ----------
    result : Result
        A result computed with ``window``.
    measure, pairs
        As in :func:`plot_spectra`, like the intervals and dots.
    band : str | float | tuple of float | None
        A band's name, a frequency, or a range in Hz to average. None gives a curve
        for each named band, or the mean over all frequencies.
    axes : Axes | list of Axes | None
        One axes for each panel, or a single one in which the links are overlaid.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.
    """
    whole = read_view(result, measure, interval=True)
    times = _time_axis(result)
    views = each_band(whole, result, band)
    single = len(views) == 1
    chosen = pair_panels(result, views[0] if single else whole, pairs, axes, True)
    key = _draw(chosen, views, times, bars=False)
    key |= shade(set(chosen.axes), annotated_times(result))
    chosen.annotate("Time (s)", whole.label, views[0].heading if single else "", key)
    return finish(chosen.axes[0], show)


def _frequency_axis(result: Result) -> tuple[np.ndarray, str]:
    """Give the positions and the label of the frequency or band axis."""
    if result.bands is not None:
        return np.arange(len(result.bands)), "Band"
    if result.freqs is None:
        raise ValueError(
            "This result has no frequencies. Use spectral_granger, or give "
            "check_time_reversal bands or freqs."
        )
    return result.freqs, "Frequency (Hz)"


def _time_axis(result: Result) -> np.ndarray:
    """Give the centres of the windows."""
    if result.times is None:
        raise ValueError("This result has no times. Run the analysis with a window.")
    return result.times


def _draw(
    chosen: PairPanels, views: list[View], x: np.ndarray, bars: bool
) -> dict[str, Artist]:
    """Draw every view of every link on a common scale, and give the key."""
    key: dict[str, Artist] = {}
    for panel, (ax, link) in enumerate(zip(chosen.axes, chosen.links, strict=True)):
        for index, view in enumerate(views):
            number = index + panel * len(views) * chosen.overlaid
            colour = _COLOURS[number % len(_COLOURS)]
            if bars:
                count = len(chosen.links) if chosen.overlaid else 1
                shift = 0.75 * ((number + 0.5) / count - 0.5)
                line = _bars(ax, view, link, x + shift, 0.7 / count, colour)
            else:
                dashes = _DASHES[number // len(_COLOURS) % len(_DASHES)]
                line = _curve(ax, view, link, x, colour, dashes)
            parts = (
                chosen.titles[panel] * chosen.overlaid,
                view.title * (len(views) > 1),
            )
            if any(parts):
                key[", ".join(filter(None, parts))] = line
    _share_scale(set(chosen.axes), x)
    return key | _key(views[0], bars)


def _share_scale(axes: set[Axes], x: np.ndarray) -> None:
    low = min(0, *(ax.dataLim.y0 for ax in axes))
    high = max(0, *(ax.dataLim.y1 for ax in axes))
    margin, side = 0.05 * (high - low) or 1, 0.02 * np.ptp(x) or 1
    for ax in axes:
        ax.axhline(0, color="0.7", linewidth=0.6, zorder=0)
        ax.set(
            xlim=(x.min() - side, x.max() + side), ylim=(low - margin, high + margin)
        )
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.spines[["top", "right"]].set_visible(False)


def _key(view: View, bars: bool) -> dict[str, Artist]:
    key: dict[str, Artist] = {}
    for name in view.found:
        dot = Line2D([], [], color=BLUE, marker="o", markersize=4, linestyle="")
        key[f"{name} (filled)" if bars else name] = Patch(color=BLUE) if bars else dot
    if view.interval:
        name = "95% CI" + ("" if view.signed else ", less bias")
        band = Patch(color=BLUE, alpha=0.2, linewidth=0)
        key[name] = Line2D([], [], color="0.45") if bars else band
    return key


def _curve(
    ax: Axes, view: View, link: tuple[int, int], x: np.ndarray, colour: str, dashes: str
) -> Artist:
    order = np.argsort(x)
    x, y = x[order], view.values[link].ravel()[order]
    lone = "_" if np.isfinite(y).sum() == 1 else ""
    (line,) = ax.plot(x, y, color=colour, lw=1.3, linestyle=dashes, marker=lone)
    if view.interval:
        low, high = (end[link].ravel()[order] for end in view.interval)
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    for name, mask in view.found.items():
        found = mask[link].ravel()[order]
        size = 2.5 if len(x) > 30 else 4
        ax.plot(x[found], y[found], "o", color=colour, markersize=size, gid=name)
    return line


def _bars(
    ax: Axes,
    view: View,
    link: tuple[int, int],
    x: np.ndarray,
    width: float,
    colour: str,
) -> Artist:
    filled = np.ones(len(x), bool)
    for mask in view.found.values():
        filled = mask[link].ravel()
    fill = np.where(filled, colour, "none")
    ax.bar(x, view.values[link].ravel(), width, color=fill, edgecolor=colour)
    if view.interval:
        low, high = (end[link].ravel() for end in view.interval)
        ax.vlines(x, low, high, color="0.45", linewidth=1.3)
    return Patch(color=colour, fill=not view.found)


def plot_time_frequency(
    result: Result,
    measure: str | None = None,
    *,
    pairs: Pairs = None,
    vlim: Limits = (None, None),
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw an image over time and frequency (or band) for each link.

    An outline encloses what a check confirms, or what a group test finds.

    Parameters
    ----------
    result : Result
        A result with frequencies or bands, computed with ``window``.
    measure, pairs
        As in :func:`plot_spectra`.
    vlim : tuple of (float | None)
        The ends of the colour scale, which all panels share.
    axes : Axes | list of Axes | None
        Where to draw, one for each panel.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.
    """
    view = read_view(result, measure)
    (freqs, ylabel), times = _frequency_axis(result), _time_axis(result)
    chosen = pair_panels(result, view, pairs, axes, overlay=False)
    order = np.argsort(freqs)
    values = np.array([view.values[link][order] for link in chosen.links])
    scale = colour_scale(values, view.signed, vlim)
    x, y = _edges(times), _edges(freqs[order])
    for ax, link, image in zip(chosen.axes, chosen.links, values, strict=True):
        ax.pcolormesh(
            x, y, image, cmap=scale.cmap, clim=scale.get_clim(), rasterized=True
        )
        for mask in view.found.values():
            _outline(ax, x, y, mask[link][order])
        if result.bands is not None:
            ax.set_yticks(freqs, [shorten(name, 14) for name in result.bands], **PLAIN)
    key: dict[str, Artist] = {name: Patch(fill=False, color="k") for name in view.found}
    key |= shade(chosen.axes, removed_frequencies(result), vertical=True)
    chosen.annotate("Time (s)", ylabel, "", key)
    colour_bar(scale, values, chosen.axes, view.label)
    return finish(chosen.axes[0], show)


def _edges(centres: np.ndarray) -> np.ndarray:
    """Give the borders of cells around sorted centres."""
    half = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    inner = centres[:-1] + half[: len(centres) - 1]
    return np.concatenate([centres[:1] - half[0], inner, centres[-1:] + half[-1]])


def _outline(ax: Axes, x: np.ndarray, y: np.ndarray, mask: np.ndarray) -> None:
    """Draw a line along the borders of the masked cells."""
    padded = np.pad(mask, 1)
    across = np.argwhere(np.diff(padded[:, 1:-1], axis=0))
    upright = np.argwhere(np.diff(padded[1:-1], axis=1))
    lines = [[(x[j], y[i]), (x[j + 1], y[i])] for i, j in across]
    lines += [[(x[j], y[i]), (x[j], y[i + 1])] for i, j in upright]
    for colour, width in (("w", 1.8), ("k", 0.8)):
        border = LineCollection(lines, colors=colour, lw=width, capstyle="projecting")
        ax.add_collection(border, autolim=False)
