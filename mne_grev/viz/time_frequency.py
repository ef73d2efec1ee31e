"""A link's values over time and frequency."""

from __future__ import annotations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..results import Result
from .context import removed_frequencies, shade
from .curves import frequency_axis, time_axis
from .figure import PLAIN, AxesLike, Limits, colour_bar, colour_scale, finish, shorten
from .pairs import Pairs, pair_panels
from .view import read_view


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
    (freqs, ylabel), times = frequency_axis(result), time_axis(result)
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
    """Trace the cell borders that part the mask from the rest."""
    padded = np.pad(mask, 1)
    across = np.argwhere(np.diff(padded[:, 1:-1], axis=0))
    upright = np.argwhere(np.diff(padded[1:-1], axis=1))
    lines = [[(x[j], y[i]), (x[j + 1], y[i])] for i, j in across]
    lines += [[(x[j], y[i]), (x[j], y[i + 1])] for i, j in upright]
    for colour, width in (("w", 1.8), ("k", 0.8)):
        border = LineCollection(lines, colors=colour, lw=width, capstyle="projecting")
        ax.add_collection(border, autolim=False)
