"""The tables of a report, as plain data."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..schema.protocols import Check, LinkResult
from ..utils.messages import listing

_MOST_LINKS = 20
_AXES = {
    "source": "From",
    "target": "To",
    "freq": "Frequency (Hz)",
    "band": "Band",
    "time": "Time (s)",
}
_EXCLUDED = {
    "annotated": "in bad spans",
    "constant": "where all channels are constant",
    "overlap": "repeated by overlapping epochs",
}


def strongest_links(result: LinkResult) -> tuple[str, dict[str, Any]]:
    """Give a caption and the columns for the strongest links of the best verdict.

    A link with frequencies or times appears once, at its peak.
    """
    masks = result.masks
    found = [name for name in ("confirmed", "significant") if name in masks]
    kind = next((name for name in found if masks[name].any()), None)
    values = result.get_data(result.default_measure)
    size = np.where(masks[kind] if kind else result.computed, np.abs(values), -1)
    size = size.reshape(len(result.names) ** 2, -1)
    peaks = size.max(axis=1)
    total = (peaks >= 0).sum()
    links = np.argsort(-peaks, kind="stable")[: min(total, _MOST_LINKS)]
    flat = links * size.shape[1] + size[links].argmax(axis=1)
    cells = np.unravel_index(flat, values.shape)
    axes = zip(result.coords.items(), cells, strict=True)
    columns = {_AXES[dim]: labels[index] for (dim, labels), index in axes}
    for measure in _shown_measures(result):
        label = "Corrected p" if "corrected" in measure else result.get_label(measure)
        columns[label] = result.get_data(measure)[cells]
    if isinstance(result, Check):
        columns["Verdict"] = result.verdict[cells]
    caption = f"The {len(links)} strongest of {total:,} {kind or 'computed'} links"
    caption += ", each at its peak." if values.ndim > 2 else "."
    missing = [name for name in found if not masks[name].any()]
    return (f"No link is {missing[-1]}. " if missing else "") + caption, columns


def _shown_measures(result: LinkResult) -> list[str]:
    if isinstance(result, Check):
        asymmetry = "trgc" if result.rule == "trgc" else "mtrgc"
        return ["gc", "gc_reversed", asymmetry, "p_link_corrected"]
    wanted = ["effect", "effect_size", "t", "p_corrected", "gc", "net_gc"]
    wanted += ["p_gc_corrected", "share_confirmed"]
    return [name for name in wanted if name in result.measure_names]


def provenance_rows(result: LinkResult) -> dict[str, str]:
    """Say what the result records about its data, and what needs attention."""
    record = result.provenance
    excluded = record.get("excluded", {})
    forms: dict[str, tuple[str, Any]] = {
        "input": ("Input", str),
        "n_results": ("Results combined", lambda n: " and ".join(map(str, n))),
        "duration": ("Clean data", "{:,.1f} s".format),
        "n_segments": ("Unbroken segments", "{:,}".format),
        "n_samples": ("Samples in a fit", "{:,.0f}".format),
        "n_blocks": ("Blocks for tests and standard errors", str),
        "highpass": ("High-pass", "{:g} Hz".format),
        "lowpass": ("Low-pass", "{:g} Hz".format),
        "line_freqs": (
            "Mains hum removed",
            lambda f: ", ".join(map("{:.4g} Hz".format, f)),
        ),
        "drift_removed": ("Drift removed", lambda _: "yes"),
        "evoked_removed": ("Evoked response removed", "for {} event type(s)".format),
        "projectors": ("Projectors applied", listing),
        "flat": ("Flat channels, whose links are missing", listing),
        "copies": ("Copied channels, whose links are missing", listing),
        "order_at_ceiling": (
            "Order at its ceiling",
            lambda _: "yes: try a higher max_order, or a lower sampling rate",
        ),
    }
    rows = {
        label: form(record[key]) for key, (label, form) in forms.items() if record[key]
    }
    if excluded:
        spans = (f"{s:,.2f} s {_EXCLUDED.get(k, k)}" for k, s in excluded.items() if s)
        rows["Data left out"] = "; ".join(spans) or "no"
    return rows
