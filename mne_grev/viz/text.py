"""Titles, labels and legends that fit the room of their panel."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .figure import PLAIN, legend, points, shorten, text_size

CHARACTER = 0.6  # the usual width of one character, in font sizes
_LINE = 1.35  # the height of a legend's row, in font sizes
_SYMBOL = 3  # the width of a legend's symbol with the gaps around it, in font sizes


def label_axes(ax: Axes, xlabel: str = "", ylabel: str = "") -> None:
    """Label the axes and size their ticks."""
    size, height = text_size(ax), points(ax)[1]
    ax.set_xlabel(xlabel, fontsize=size + 1, labelpad=2, **PLAIN)
    ax.set_ylabel(wrap(ylabel, height, size), fontsize=size + 1, labelpad=2, **PLAIN)
    ax.tick_params(labelsize=size, length=2.5, width=0.6, pad=2)
    ax.yaxis.get_offset_text().set_fontsize(size)


def caption(
    ax: Axes, title: str, key: dict[str, Artist] | None = None, below: bool = False
) -> None:
    """Put a legend above or below an axes, clear of the data, and a title on top."""
    size, width, key = text_size(ax), points(ax)[0], key or {}
    key = {wrap(text, width - size, size): symbol for text, symbol in key.items()}
    columns = _split(list(key), width / size)
    n_lines = max(sum(1 + text.count("\n") for text in column) for column in columns)
    pad = 3 + (0 if below else _LINE * size * n_lines)
    ax.set_title(wrap(title, width, size + 1), fontsize=size + 1, pad=pad, **PLAIN)
    legend(
        ax,
        key,
        fontsize=size,
        loc="upper center" if below else "lower center",
        bbox_to_anchor=(0.5, 0 if below else 1),
        ncols=len(columns),
        borderaxespad=0,
        borderpad=0.2,
        columnspacing=0.9,
        handlelength=1.6,
        handletextpad=0.4,
        labelspacing=0.25,
    )


def wrap(text: str, room: float, size: float) -> str:
    """Break the lines of a text that are longer than ``room`` points."""
    most = max(int(1.15 * room / (CHARACTER * size)), 12)  # a little may overhang
    return "\n".join(textwrap.fill(line, most) for line in text.split("\n"))


def fit_names(ax: Axes, names: list[str], size: float) -> list[str]:
    """Shorten names until they take at most a third of the width of a panel."""
    most = int(np.clip(points(ax)[0] / (3 * CHARACTER * size), 11, 32))
    return [shorten(name, most) for name in names]


def _split(texts: list[str], room: float) -> list[list[str]]:
    """Deal a legend's texts into as many columns as fit into ``room`` font sizes."""
    for n_columns in range(len(texts), 1, -1):
        columns = [list(x) for x in np.array_split(np.array(texts, object), n_columns)]
        longest = sum(max(map(len, column)) for column in columns)
        if 0.9 * CHARACTER * longest + _SYMBOL * n_columns <= 1.1 * room:
            return columns
    return [texts]


class Refit(Artist):
    """Calls a function now, and again whenever an axes is about to be drawn.

    Only then is the size of the axes final, so only then is it known what fits.
    """

    zorder = -100  # before the artists that it adjusts

    def __init__(self, ax: Axes, adjust: Callable[[], None]) -> None:
        super().__init__()
        self._adjust = adjust
        self.set_in_layout(False)
        ax.add_artist(self)
        adjust()

    def draw(self, renderer: Any) -> None:
        """Adjust the other artists."""
        self._adjust()
