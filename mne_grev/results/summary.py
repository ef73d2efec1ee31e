"""Text and HTML that state what a result found and how."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from ..schema.provenance import Provenance
from ..utils.messages import listing

if TYPE_CHECKING:
    from .base import Result

# mypy wants ``self`` to be a supertype of the mixin; here it is always a Result.
# mypy: disable-error-code="misc"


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


class SummaryMixin(ReprMixin):
    """The description of a matrix-valued result."""

    def summary(self: Result) -> dict[str, str]:
        """State the findings and what was done.

        Returns
        -------
        dict of str
            The rows of the repr, as plain text.
        """
        rows = {
            "Nodes": f"{len(self.names)} ({listing(self.names, 4)})",
            **_axes(self),
            **self._findings(),
            "Strongest": _strongest(self),
            "Model": _model(self),
            **describe_data(self.provenance, self.sfreq),
        }
        return {label: text for label, text in rows.items() if text}

    def _findings(self) -> dict[str, str]:
        return {}

    @property
    def _findings_mask(self: Result) -> str:
        """The most demanding set of links that the result offers."""
        masks = self.masks
        return next((m for m in ("confirmed", "significant") if m in masks), "all")


def describe_order(order: int | np.ndarray, sfreq: float) -> str:
    """Put one order, or the range of per-pair orders, in words."""
    if not isinstance(order, np.ndarray):
        return f"{order} ({1000 * order / sfreq:.4g} ms)"
    used = order[order > 0]
    return f"{used.min()} to {used.max()}, per pair" if used.size else "per pair"


def describe_data(provenance: Provenance, sfreq: float) -> dict[str, str]:
    """Say how much data was used, and what was done to it."""
    amounts = {
        "duration": "{:.1f} s",
        "n_epochs": "{:,} epochs",
        "n_samples": "{:,.0f} samples in a fit",
    }
    used = [t.format(provenance[k]) for k, t in amounts.items() if provenance.get(k)]
    rows = {
        "Data": ", ".join([*used, f"{sfreq:g} Hz"]),
        "Preparation": " ".join(provenance.get("steps", [])),
        "Flat, not computed": listing(provenance.get("flat", [])),
        "Copies, not computed": listing(provenance.get("copies", [])),
        "Edited": " ".join(provenance.get("edits", [])),
    }
    return {label: text for label, text in rows.items() if text}


def count_links(result: Result, mask: np.ndarray) -> str:
    """Say how many of the computed links, or of their cells, a mask holds."""
    text = f"{mask.sum():,} of {result.computed.sum():,}"
    if mask.ndim == 2:
        return f"{text} links"
    n_links = mask.any(axis=tuple(range(2, mask.ndim))).sum()
    return f"{text} tests, on {n_links:,} link{'' if n_links == 1 else 's'}"


def _axes(result: Result) -> dict[str, str]:
    rows = {}
    if result.bands is not None:
        bands = (
            f"{k} ({low:g}-{high:g} Hz)" for k, (low, high) in result.bands.items()
        )
        rows["Bands"] = ", ".join(bands)
    grids = (("Frequencies", result.freqs, "Hz"), ("Windows", result.times, "s"))
    for label, axis, unit in grids:
        if axis is not None:
            rows[label] = f"{len(axis)}, from {min(axis):g} to {max(axis):g} {unit}"
    return rows


def _model(result: Result) -> str:
    settings = result.settings
    conditional = settings.get("conditional")
    parts = ["conditional" if conditional else "pairwise"]
    if isinstance(conditional, list) and conditional:
        parts = [f"conditional on {listing(conditional, 4)}"]
    order = f"order {describe_order(result.order, result.sfreq)}"
    if isinstance(settings.get("order"), str):
        order += f" by {settings['order'].upper()}"
    if result.provenance.get("order_at_ceiling"):
        order += ", at the ceiling of the search"
    parts.append(order)
    if settings.get("estimator") == "state_space":
        parts.append("state-space estimator")
    if settings.get("nodes"):
        parts.append("multichannel nodes")
    if settings.get("orthogonalize"):
        parts.append("orthogonalised")
    if settings.get("test"):
        parts.append(f"test {settings['test']!r}")
    return ", ".join(parts)


def _strongest(result: Result, most: int = 3) -> str:
    """List the strongest findings, each link once, at its peak."""
    links, measure = result._findings_mask, result.default_measure
    values = result.measures[measure]
    size = np.abs(values) if measure in result.signed_measures else values
    size = np.where(result._links(links), size, -np.inf)
    size = size.reshape(len(result.names) ** 2, -1)
    peaks = size.max(axis=1)
    found = []
    for link in np.argsort(-peaks, kind="stable")[:most]:
        if peaks[link] > -np.inf:
            flat = link * size.shape[1] + size[link].argmax()
            cell = np.unravel_index(flat, values.shape)
            found.append(f"{_name_cell(result, cell)} ({values[cell]:.3g})")
    which = "" if links == "all" else f", {links}"
    label = result.get_label(measure)
    return f"{', '.join(found)} [{label}{which}]" if found else ""


def _name_cell(result: Result, cell: tuple[Any, ...]) -> str:
    forms = {
        "source": "{}",
        "target": "-> {}",
        "freq": "at {:g} Hz",
        "band": "in {}",
        "time": "at {:g} s",
    }
    axes = zip(result.coords.items(), cell, strict=True)
    return " ".join(forms[dim].format(labels[index]) for (dim, labels), index in axes)
