"""The tables of a report, as plain data."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..results import Result, ReversalCheck
from ..results.axes import strongest_cells
from ..results.base import shown_measure
from ..results.summary import count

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
    "transient": "in transients",
    "overlap": "repeated by overlapping epochs",
}


def strongest_links(result: Result) -> tuple[str, dict[str, Any]]:
    """Give a caption and the columns for the strongest links of the best verdict.

    A link with frequencies or times appears once, at its peak.
    """
    masks = result.masks
    found = [name for name in ("confirmed", "significant") if name in masks]
    kind = next((name for name in found if masks[name].any()), None)
    values = result.get_data(shown_measure(result))
    size = np.abs(values) if result.default_measure == "effect" else values
    ranked = strongest_cells(size, masks[kind] if kind else result.computed)
    cells, total = tuple(index[:_MOST_LINKS] for index in ranked), len(ranked[0])
    axes = zip(result.coords.items(), cells, strict=True)
    columns = {_AXES[dim]: labels[index] for (dim, labels), index in axes}
    for measure in _shown_measures(result):
        label = "Corrected p" if "corrected" in measure else result.get_label(measure)
        columns[label] = result.get_data(measure)[cells]
    if isinstance(result, ReversalCheck):
        columns["Verdict"] = result.verdict[cells]
    caption = count(total, f"{kind or 'computed'} link")
    if total > _MOST_LINKS:
        caption = f"The {_MOST_LINKS} strongest of {caption}"
    caption += ", each at its peak." if values.ndim > 2 else "."
    missing = [name for name in found if not masks[name].any()]
    return (f"No link is {missing[-1]}. " if missing else "") + caption, columns


def _shown_measures(result: Result) -> list[str]:
    if isinstance(result, ReversalCheck):
        asymmetry = "trgc" if result.rule == "trgc" else "mtrgc"
        return ["gc", "gc_reversed", asymmetry, "p_link_corrected"]
    wanted = ["effect", "effect_size", "t", "p_corrected", "gc", "net_gc"]
    wanted += ["mtrgc", "p_gc_corrected", "share_confirmed"]
    return [name for name in wanted if name in result.measure_names]


def provenance_rows(result: Result) -> dict[str, str]:
    """Say what the result records about its data, beyond its summary."""
    record = result.provenance
    seconds = {why: record.excluded[key] for key, why in _EXCLUDED.items()}
    rows = {
        "Input": record.input,
        "Subject": record.subject,
        "Unbroken segments": record.n_segments and f"{record.n_segments:,}",
        "Blocks for tests and standard errors": record.n_blocks,
        "High-pass": record.highpass and f"{record.highpass:g} Hz",
        "Low-pass": record.lowpass and f"{record.lowpass:g} Hz",
        "Bandwidth of the models": record.bandwidth and f"{record.bandwidth:.4g} Hz",
        "Mains hum removed": ", ".join(f"{line:.4g} Hz" for line in record.line_freqs),
        "Data left out": "; ".join(f"{s:,.2f} s {k}" for k, s in seconds.items() if s),
    }
    return {label: str(value) for label, value in rows.items() if value}
