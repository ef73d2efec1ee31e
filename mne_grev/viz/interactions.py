"""The figure of interacting sources: scalp maps, spectra and places in the brain."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import mne
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from ..results import Interactions
from ..results.interactions import describe_delay
from ..utils.checks import find_names
from .figure import BLUE, GREY, ORANGE, PLAIN, RED, finish, shorten
from .layout import draw_brain, draw_head, frame, project, project_on_brain

_COLOURS = (BLUE, ORANGE)  # of sender and receiver
_ROW_HEIGHT = 1.75  # inches
# A map shows one type of channel: the first of these that has enough positions.
_MAP_TYPES = ("eeg", "csd", "mag", "grad")
_FADED = 0.3  # the opacity of an interaction that is not stable
_FEWEST_SENSORS = 4  # with fewer, a map would be little but interpolation


def _mapped_channels(found: Interactions) -> np.ndarray | None:
    """Choose the channels of the scalp maps, if any have positions."""
    if found.ch_positions is None:
        return None
    located = np.isfinite(found.ch_positions).all(axis=1)
    masks = (located & (np.array(found.ch_types) == kind) for kind in _MAP_TYPES)
    return next((mask for mask in masks if mask.sum() >= _FEWEST_SENSORS), None)


def draw_pattern(ax: Axes, found: Interactions, pattern: np.ndarray) -> None:
    """Draw a pattern on the scalp, or as bars if the channels have no place there."""
    channels = _mapped_channels(found)
    if channels is None:
        ax.bar(np.arange(len(pattern)), pattern, width=1, color=GREY)
        ax.set(xticks=[], yticks=[])
        ax.set_xlabel("Channels", fontsize=8)
        ax.spines[:].set_visible(False)
        return
    values, positions = pattern[channels], np.asarray(found.ch_positions)[channels]
    places, place = np.unique(positions, axis=0, return_inverse=True)
    if len(places) < len(values):  # paired gradiometers show their joint amplitude
        values = np.sqrt(np.bincount(place.ravel(), values**2))
    else:
        places = positions
    limit = np.abs(values).max()
    mne.viz.plot_topomap(
        values,
        project(places),
        axes=ax,
        sphere=1.0,
        outlines=None,
        extrapolate="head",
        cmap="RdBu_r",
        vlim=(-limit, limit),
        contours=0,
        sensors=False,
        show=False,
    )
    for image in ax.images:
        image.set_clip_path(plt.Circle((0, 0), 1, transform=ax.transData))
    draw_head(ax)
    ax.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
    ax.set_axis_off()


def _draw_source(ax: Axes, found: Interactions, number: int, end: int) -> None:
    draw_pattern(ax, found, found.patterns[number, end])
    misfit = found.dipolar is not None and not found.dipolar[number, end]
    place = shorten(found.source_names[number][end], 26)
    title = f"{found.sources[number, end]}: {place}"
    ax.set_title(title, color=_COLOURS[end], fontsize=9, pad=2, **PLAIN)
    artefact = found.artefacts[number][end]
    vague = found.placed is not None and not found.placed[number, end]
    doubt = "no dipole fits" if misfit else "place is vague" * vague
    doubt = f"{artefact}?" if artefact else doubt
    where: dict[str, Any] = {"ha": "center", "va": "top", "transform": ax.transAxes}
    ax.text(0.5, 0.03, doubt, color=RED, fontsize=8, **where)


def arrow_style(found: Interactions, number: int) -> dict[str, Any]:
    """Return an arrow with one head, two for feedback, or none if in doubt."""
    style = {"color": "0.15", "linewidth": 1.4, "shrinkA": 4, "shrinkB": 4}
    if found.stable[number] and (found.directed[number] or found.feedback[number]):
        return {"arrowstyle": "-|>" if found.directed[number] else "<|-|>", **style}
    return {"arrowstyle": "-", "linestyle": ":", **style}


def _draw_arrow(ax: Axes, found: Interactions, number: int) -> None:
    ax.annotate(
        "",
        (1.1, 0.5),
        (-0.1, 0.5),
        arrowprops=arrow_style(found, number),
        annotation_clip=False,
    )
    label = "feedback" if found.feedback[number] else "unclear"
    if found.directed[number]:
        label = describe_delay(found, number, "\n")
    if not found.stable[number]:
        label = "not\nstable"
    ax.text(0.5, 0.55, label, ha="center", va="bottom", fontsize=8)
    if found.stability is not None:
        label = f"stability\n{found.stability[number]:.2f}"
        ax.text(0.5, 0.44, label, ha="center", va="top", fontsize=7, color="0.35")
    ax.set_axis_off()


def _draw_spectrum(ax: Axes, found: Interactions, number: int) -> None:
    ends = found.sources[number]
    for end, spectrum in enumerate(found.spectra[number]):
        label = f"{ends[end]} → {ends[1 - end]}"
        ax.plot(found.freqs, spectrum, color=_COLOURS[end], label=label)
    ax.legend(frameon=False, fontsize=8, handlelength=1)
    ax.set_xlabel("Frequency (Hz)", fontsize=8, labelpad=1)
    ax.set_ylabel("GC", fontsize=8, labelpad=1)
    ax.set_ylim(bottom=0)
    ax.margins(x=0)
    ax.tick_params(labelsize=7, length=2)
    ax.spines[["top", "right"]].set_visible(False)


def _draw_radius(
    ax: Axes, found: Interactions, number: int, end: int, view: str
) -> None:
    if found.positions is None or found.position_radii is None:
        return
    # The view may scale its two axes differently, and drops the third.
    steps = found.position_radii[number, end] * np.eye(4, 3, -1)
    xy = project_on_brain(found.positions[number, end] + steps, view, found.brain_box)
    if np.isfinite(xy).all():
        width, height = 2 * np.linalg.norm(xy[1:] - xy[0], axis=0)
        style: dict[str, Any] = {"color": _COLOURS[end], "alpha": 0.2, "linewidth": 0}
        # As an artist, the disc leaves the limits of the axes alone.
        ax.add_artist(Ellipse(tuple(xy[0]), width, height, **style))


def _fade(ax: Axes) -> None:
    for artist in (*ax.images, *ax.lines, *ax.collections, *ax.patches):
        artist.set_alpha(_FADED * (artist.get_alpha() or 1))


def draw_places(ax: Axes, found: Interactions, numbers: list[int], view: str) -> None:
    """Draw interactions on a brain outline, each source within its 95% radius.

    A source that fits no dipole, or whose place is vague, is hollow and has no radius.
    """
    assert found.positions is not None and found.placed is not None
    draw_brain(ax, view, found.brain_box)
    for number in numbers:
        xy = project_on_brain(found.positions[number], view, found.brain_box)
        fill = np.where(found.placed[number], _COLOURS, "w")
        ax.scatter(xy[:, 0], xy[:, 1], 40, fill, edgecolors=_COLOURS, zorder=3)
        ax.annotate("", xy[1], xy[0], arrowprops=arrow_style(found, number))
        for end in np.flatnonzero(found.placed[number]):
            _draw_radius(ax, found, number, int(end), view)
    frame(ax, (-1.05, -1.05), (1.05, 1.05))


def plot_interactions(
    found: Interactions,
    picks: int | Iterable[int] | slice | None = None,
    *,
    show: bool = True,
) -> Figure:
    """Draw a row for each interaction: two scalp maps, the spectrum and the places.

    The stable interactions come first. The others are faded, and have no arrow.

    Parameters
    ----------
    picks : int | list of int | slice | None
        The interactions to draw, by default all.
    show : bool
        Whether to show the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    names = [str(number) for number in range(len(found))]
    numbers = find_names(slice(None) if picks is None else picks, names, "picks")
    if not numbers:
        ax = plt.figure(figsize=(4.2, 1)).add_subplot()
        ax.text(0.5, 0.5, "No interaction to show", ha="center", va="center")
        ax.set_axis_off()
        return finish(ax, show)
    views = () if found.positions is None else ("top", "side")
    widths = [1.6, 0.5, 1.6, 2.2, *[1.6] * len(views)]
    _, grid = plt.subplots(
        len(numbers),
        len(widths),
        figsize=(sum(widths) + 0.5, _ROW_HEIGHT * len(numbers)),
        width_ratios=widths,
        squeeze=False,
        layout="constrained",
    )
    for number, row in zip(numbers, grid, strict=True):
        _draw_source(row[0], found, number, 0)
        _draw_arrow(row[1], found, number)
        _draw_source(row[2], found, number, 1)
        _draw_spectrum(row[3], found, number)
        for ax, view in zip(row[4:], views, strict=True):
            draw_places(ax, found, [number], view)
        for ax in () if found.stable[number] else row:
            _fade(ax)
    return finish(grid[0, 0], show)
