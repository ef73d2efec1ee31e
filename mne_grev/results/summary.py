"""Text and HTML that state what a result found and how."""

from __future__ import annotations

from html import escape
from typing import Any

import numpy as np

from ..schema.protocols import LinkResult, shown_measure
from ..schema.provenance import Provenance
from ..schema.wording import (
    count,
    describe_bands,
    describe_gaps,
    describe_order,
    describe_rate,
    strongest_cells,
)
from ..utils.messages import listing


class ReprMixin:
    """Text and HTML reprs of the same labelled facts."""

    def summary(self) -> dict[str, str]:
        """Return the labelled facts, as plain text."""
        raise NotImplementedError

    def __repr__(self) -> str:
        rows = (f"\n  {label}: {text}" for label, text in self.summary().items())
        return f"<{type(self).__name__}{''.join(rows)}>"

    def _repr_html_(self) -> str:
        cell = 'style="text-align: left; vertical-align: top"'
        rows = "".join(
            f"<tr><th {cell}>{escape(label)}</th><td {cell}>{escape(text)}</td></tr>"
            for label, text in self.summary().items()
        )
        # The classes keep a notebook from typesetting a name such as "$x$".
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<caption>{type(self).__name__}</caption>{rows}</table>"
        )


def summarize(result: LinkResult, findings: dict[str, str]) -> dict[str, str]:
    """Put a result's findings between its axes and what was done to the data."""
    rows = {
        "Nodes": f"{len(result.names)} ({listing(result.names, 4)})",
        **_axes(result),
        **findings,
        "Strongest": _strongest(result),
        "Model": _model(result),
        **describe_data(result.provenance, result.sfreq),
    }
    return {label: text for label, text in rows.items() if text}


def best_links(result: LinkResult) -> str:
    """Name the most demanding set of links that a result offers."""
    masks = result.masks
    return next((name for name in ("confirmed", "significant") if name in masks), "all")


def describe_data(record: Provenance, sfreq: float) -> dict[str, str]:
    """Say how much data was used, and what was done to it."""
    amounts = (
        record.duration and f"{record.duration:.1f} s",
        record.n_epochs and count(record.n_epochs, "epoch"),
        record.n_samples and f"{record.n_samples:,.0f} samples in a fit",
        describe_rate(record, sfreq),
    )
    event = f" ({record.event!r})" if record.event else ""
    alignment = record.alignment.summary if record.alignment else ""
    rows = {
        "Epoch": "" if record.epoch is None else f"{record.epoch}{event}",
        "Data": ", ".join(amount for amount in amounts if amount),
        "Equipment delays": alignment,
        "Preparation": " ".join(step for step in record.steps if step != alignment),
        **describe_gaps(record),
        "Edited": " ".join(record.edits),
    }
    return {label: text for label, text in rows.items() if text}


def count_links(result: LinkResult, mask: np.ndarray) -> str:
    """Say how many of the tested links, or of their cells, a mask holds."""
    tested = ~np.isnan(
        result.measures.get("p", result.measures[result.default_measure])
    )
    text = f"{mask.sum():,} of {tested.sum():,}"
    if mask.ndim == 2:
        return f"{text} links"
    n_links = mask.any(axis=tuple(range(2, mask.ndim))).sum()
    return f"{text} tests, on {count(int(n_links), 'link')}"


def _axes(result: LinkResult) -> dict[str, str]:
    rows = {}
    if result.bands is not None:
        rows["Bands"] = describe_bands(result.bands)
    grids = (("Frequencies", result.freqs, "Hz"), ("Windows", result.times, "s"))
    for label, axis, unit in grids:
        if axis is not None:
            rows[label] = f"{len(axis)}, from {min(axis):.5g} to {max(axis):.5g} {unit}"
    bandwidth = result.provenance.bandwidth
    if bandwidth and rows.keys() & {"Bands", "Frequencies"}:
        rows["Bandwidth"] = f"{bandwidth:.4g} Hz; higher frequencies hold no data"
    return rows


def _model(result: LinkResult) -> str:
    settings = result.settings
    conditional = settings.conditional
    parts = ["conditional" if conditional else "pairwise"]
    if isinstance(conditional, list) and conditional:
        parts = [f"conditional on {listing(conditional, 4)}"]
    order = f"order {describe_order(result.order, result.sfreq)}"
    if isinstance(settings.order, str):
        order += f" by {settings.order.upper()}"
    if result.provenance.order_at_ceiling:
        order += ", at the ceiling of the search"
    parts.append(order)
    if settings.estimator == "state_space":
        parts.append("state-space estimator")
    if settings.nodes:
        parts.append("multichannel nodes")
    if settings.orthogonalize:
        parts.append("orthogonalised")
    if settings.test:
        parts.append(f"test {settings.test!r}")
    return ", ".join(parts)


def _strongest(result: LinkResult, most: int = 3) -> str:
    """List the strongest findings, each link once, at its peak."""
    links, measure = best_links(result), shown_measure(result)
    values = result.measures[measure]
    size = np.abs(values) if measure == "effect" else values
    cells = strongest_cells(size, result.masks.get(links, result.computed))
    found = [
        f"{_name_cell(result, cell)} ({values[cell]:.3g})"
        for cell in zip(*(index[:most] for index in cells), strict=True)
    ]
    which = "" if links == "all" else f", {links}"
    return f"{', '.join(found)} [{result.get_label(measure)}{which}]" if found else ""


def _name_cell(result: LinkResult, cell: tuple[Any, ...]) -> str:
    forms = {
        "source": "{}",
        "target": "-> {}",
        "freq": "at {:g} Hz",
        "band": "in {}",
        "time": "at {:.5g} s",
    }
    axes = zip(result.coords.items(), cell, strict=True)
    return " ".join(forms[dim].format(labels[index]) for (dim, labels), index in axes)
