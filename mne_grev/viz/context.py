"""Shading behind curves for what happened there: hum removal and annotations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from ..results import Result
from .figure import shorten

Spans = dict[str, list[tuple[float, float]]]

# A notch reaches 1 Hz to each side, or 1.5 cycles per segment if that is more.
_NOTCH_HZ, _NOTCH_CYCLES = 1.0, 1.5
_MOST_SPANS = 25  # more would hide the curves, so they go into a strip along the top
_COLOURS = ("#808080", "#e6ab02", "#7570b3", "#66a61e", "#e7298a")


def removed_frequencies(result: Result) -> Spans:
    """Give the spans of the frequency or band axis in which hum was removed."""
    record = result.provenance
    lines, seconds = record.line_freqs, record.duration or np.inf
    half = max(_NOTCH_HZ, _NOTCH_CYCLES * (record.n_segments or 1) / seconds)
    if result.bands is not None:
        notched = [
            (place - 0.5, place + 0.5)
            for place, (low, high) in enumerate(result.bands.values())
            if any(low - half < line < high + half for line in lines)
        ]
        return {"Band with hum removed": notched}
    return {"Hum removed": [(line - half, line + half) for line in lines]}


def annotated_times(result: Result) -> Spans:
    """Give any baseline and the annotations by description. The rarest share one."""
    annotations = result.provenance.annotations
    if result.settings.baseline:
        start, stop = result.settings.baseline
        annotations = [[start, stop - start, "Baseline"], *annotations]
    counts = Counter(description for *_, description in annotations)
    most = len(_COLOURS) - (len(counts) > len(_COLOURS))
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
        for (name, limits), colour in zip(spans.items(), _COLOURS, strict=False):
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
