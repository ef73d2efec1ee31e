"""Figures with a panel for each link: which links, and their axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..results import Result
from ..utils.names import find_names
from .figure import PLAIN, AxesLike, legend, panels, shorten
from .text import caption, label_axes
from .view import View, strongest, used_nodes

Pairs = Sequence[tuple[str | int, str | int]] | str | None

_GRID_NODES = 6  # the most rows or columns for which the grid is the default
_STRONGEST = 9
_MOST_PANELS = 256


@dataclass(frozen=True)
class PairPanels:
    """The links of a figure, and the axes of each."""

    links: list[tuple[int, int]]
    titles: list[str]
    axes: list[Axes]
    note: str
    own_figure: bool

    @property
    def overlaid(self) -> bool:
        """Whether several links share one axes."""
        return len(set(self.axes)) < len(self.axes)

    def annotate(
        self, xlabel: str, ylabel: str, title: str, key: dict[str, Artist]
    ) -> None:
        """Label the axes: once in a figure of our own, else each of the caller's."""
        if not self.own_figure:
            for ax, link in zip(self.axes, self.titles, strict=True):
                label_axes(ax, xlabel, ylabel)
                text = title if self.overlaid else f"{link}\n{title}".strip()
                caption(ax, text, key if ax is self.axes[0] else None)
            return
        for ax, link in zip(self.axes, self.titles, strict=True):
            ax.tick_params(labelsize=8)
            ax.set_title(link, fontsize=9, pad=3, **PLAIN)
        figure = self.axes[0].figure
        figure.supxlabel(xlabel, fontsize=10)
        figure.supylabel(ylabel, fontsize=10, **PLAIN)
        heading = ", ".join(filter(None, (self.note, title)))
        if key:
            columns = max(2, int(figure.bbox.width / figure.dpi / 1.7))
            legend(
                figure, key, loc="outside upper center", ncols=columns, title=heading
            )
        elif heading:
            figure.suptitle(heading, fontsize=10, **PLAIN)


def pair_panels(
    result: Result, view: View, pairs: Pairs, axes: AxesLike, overlay: bool
) -> PairPanels:
    """Choose the links and find each an axes. With ``overlay``, one may serve all."""
    rows, columns = used_nodes(result, view)
    small = max(len(rows), len(columns)) <= _GRID_NODES
    grid = pairs == "all" if isinstance(pairs, str) else pairs is None and small
    note, width = "", 3
    if grid:
        cells, width = [(i, j) for i in rows for j in columns], len(columns)
    elif pairs is None:
        cells, note = _strongest_pairs(view)
    else:
        cells = _named_pairs(result, view, pairs)
    if len(cells) > _MOST_PANELS:
        raise ValueError(
            f"{len(cells)} panels cannot be read; the most is {_MOST_PANELS}. Name "
            "fewer pairs, or use plot_matrix."
        )
    links = [(i, j) for i, j in cells if i != j]
    if not links:
        raise ValueError("A single node has no links to draw.")
    if overlay and isinstance(axes, Axes):
        axs = [axes] * len(links)
    elif axes is not None and np.size(np.asarray(axes, dtype=object)) == len(links):
        axs = panels(axes, len(links), (0, 0))
    else:
        size = (2.5, 1.9) if width <= 3 else (1.8, 1.4)
        axs = panels(axes, len(cells), size, columns=width)
        for ax, (i, j) in zip(axs, cells, strict=True):
            if i == j:
                ax.set_axis_off()
                _write(ax, result.names[i])
        axs = [ax for ax, (i, j) in zip(axs, cells, strict=True) if i != j]
    for ax, link in zip(axs, links, strict=True):
        if np.isnan(view.values[link]).all() and axs.count(ax) == 1:
            _write(ax, "not computed")
    titles = [_title(result.names[i], result.names[j]) for i, j in links]
    return PairPanels(links, titles, axs, note, axes is None)


def _title(source: str, target: str) -> str:
    gap = "\n" if len(source + target) > 16 else " "
    return f"{shorten(source, 26)}{gap}\N{RIGHTWARDS ARROW} {shorten(target, 26)}"


def _write(ax: Axes, name: str) -> None:
    style = {"ha": "center", "va": "center", "color": "0.4", **PLAIN}
    ax.text(0.5, 0.5, shorten(name, 20), transform=ax.transAxes, **style)


def _strongest_pairs(view: View) -> tuple[list[tuple[int, int]], str]:
    """Take the links that peak highest, among those with the best verdict found."""
    contrast = view.signed and "confirmed" not in view.tests
    size = np.abs(view.values) if contrast else view.values
    kind, cells = "", ~np.isnan(size)
    for name, verdict in view.verdicts.items():
        if name != "Not significant" and verdict.any():
            kind, cells = f"{name.lower()} ", verdict
            break
    peak = size.max(axis=(2, 3), where=cells, initial=-np.inf)
    mask = cells.any(axis=(2, 3))
    if not mask.any():
        raise ValueError("No link of this result was computed, so none can be drawn.")
    links = [(i, j) for i, j in strongest(peak, mask, _STRONGEST)]
    if len(links) == mask.sum():
        return links, f"All {kind}links"
    return links, f"The {len(links)} strongest of {mask.sum():,} {kind}links"


def _named_pairs(result: Result, view: View, pairs: Any) -> list[tuple[int, int]]:
    asked = np.atleast_2d(np.asarray(pairs, dtype=object))
    if asked.ndim != 2 or asked.shape[1] != 2 or not asked.size:
        raise ValueError(
            f"pairs must be 'all' or a list of (source, target), got {pairs!r}."
        )
    links = [(i, j) for i, j in (find_names(x, result.names, "pairs") for x in asked)]
    for i, j in links:
        if np.isnan(view.values[i, j]).all():
            raise ValueError(
                f"The link from {result.names[i]!r} to {result.names[j]!r} was not "
                "computed: it joins a node to itself, lies outside indices, or has a "
                "flat or copied channel. Choose another pair."
            )
    return links
