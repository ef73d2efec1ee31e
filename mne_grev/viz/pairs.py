"""Figures with one panel per link: the choice of links, their axes and shading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from ..results import Result
from ..utils.checks import find_names
from .figure import PLAIN, AxesLike, caption, label_axes, legend, panels, shorten
from .view import View, strongest, used_nodes

Pairs = Sequence[tuple[str | int, str | int]] | str | None

_GRID_NODES = 6  # with more rows or columns, the panels of a grid get too small
_MOST_PANELS = 256  # a grid of 16 nodes, beyond which no panel can be read

Spans = dict[str, list[tuple[float, float]]]

_MOST_SPANS = 25  # more would hide the curves, so they go into a strip along the top
_SPAN_COLOURS = ("#808080", "#e6ab02", "#7570b3", "#66a61e", "#e7298a")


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
        """Label a figure that we made as a whole, or else each of the caller's axes."""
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
    """Choose the links and their axes. With ``overlay`` they may share one axes."""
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
                _write_in_middle(ax, result.names[i])
        axs = [ax for ax, (i, j) in zip(axs, cells, strict=True) if i != j]
    for ax, link in zip(axs, links, strict=True):
        if np.isnan(view.values[link]).all() and axs.count(ax) == 1:
            _write_in_middle(ax, "not computed")
    titles = [_title(result.names[i], result.names[j]) for i, j in links]
    return PairPanels(links, titles, axs, note, axes is None)


def _title(source: str, target: str) -> str:
    gap = "\n" if len(source + target) > 16 else " "
    return f"{shorten(source, 26)}{gap}\N{RIGHTWARDS ARROW} {shorten(target, 26)}"


def _write_in_middle(ax: Axes, name: str) -> None:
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
    links = [(i, j) for i, j in strongest(peak, mask, 9)]  # three rows of three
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


def removed_frequencies(result: Result) -> Spans:
    """Give the spans of the frequency or band axis in which hum was removed."""
    record = result.provenance
    lines, seconds = record.line_freqs, record.duration or np.inf
    # A notch reaches 1 Hz to each side, or 1.5 cycles per segment if that is more.
    half = max(1.0, 1.5 * (record.n_segments or 1) / seconds)
    if result.bands is not None:
        notched = [
            (place - 0.5, place + 0.5)
            for place, (low, high) in enumerate(result.bands.values())
            if any(low - half < line < high + half for line in lines)
        ]
        return {"Band with hum removed": notched}
    return {"Hum removed": [(line - half, line + half) for line in lines]}


def annotated_times(result: Result) -> Spans:
    """Give the spans of the baseline and the annotations, by their description.

    If there are more descriptions than colours, the rarest are grouped as "Other".
    """
    annotations = result.provenance.annotations
    if result.settings.baseline:
        start, stop = result.settings.baseline
        annotations = [[start, stop - start, "Baseline"], *annotations]
    counts = Counter(description for *_, description in annotations)
    most = len(_SPAN_COLOURS) - (len(counts) > len(_SPAN_COLOURS))
    names = {text: shorten(text, 20) for text, _ in counts.most_common(most)}
    spans: Spans = {}
    for onset, duration, description in annotations:
        name = names.get(description, "Other annotations")
        spans.setdefault(name, []).append((onset, onset + duration))
    return spans


def shade(
    axes: Iterable[Axes], spans: Spans, vertical: bool = False
) -> dict[str, Artist]:
    """Shade spans along x, or hatch them along y over an image, and give the key."""
    key: dict[str, Artist] = {}
    foot = 0.93 if sum(map(len, spans.values())) > _MOST_SPANS and not vertical else 0
    for ax in axes:
        low, high = ax.get_ylim() if vertical else ax.get_xlim()
        for (name, limits), colour in zip(spans.items(), _SPAN_COLOURS, strict=False):
            shown = [(a, b) for a, b in limits if b > low and a < high]
            if not shown:
                continue
            corners = np.array(
                [[(a, foot), (b, foot), (b, 1), (a, 1)] for a, b in shown]
            )
            # The edge keeps an event of no duration visible.
            style: dict[str, Any] = {
                "facecolor": f"{colour}30",
                "edgecolor": f"{colour}90",
                "lw": 0.5,
            }
            style |= {"hatch": "////"} if vertical else {}
            boxes = PolyCollection(
                list(corners[..., ::-1] if vertical else corners),
                transform=ax.get_yaxis_transform()
                if vertical
                else ax.get_xaxis_transform(),
                zorder=1.5 if vertical else 0,
                gid=name,
            )
            boxes.set(**style)
            ax.add_collection(boxes, autolim=False)
            key[name] = Patch(**style)
    return key
