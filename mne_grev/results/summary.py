"""The reprs of results, and the phrases that they share with reports."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

import numpy as np

from ..utils.messages import listing
from .axes import Bands
from .records import Provenance, Settings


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


def count(number: int, noun: str) -> str:
    """Write "1 link" or "2,000 links"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def count_links(mask: np.ndarray, values: np.ndarray, n_node_axes: int = 2) -> str:
    """Say how many links or tests a mask holds, of those whose value is not NaN."""
    text = f"{mask.sum():,} of {np.count_nonzero(~np.isnan(values)):,}"
    unit = "link" if n_node_axes == 2 else "node"
    if mask.ndim == n_node_axes:
        return f"{text} {unit}s"
    n_found = mask.any(axis=tuple(range(n_node_axes, mask.ndim))).sum()
    return f"{text} tests, on {count(int(n_found), unit)}"


def describe_cell(coords: dict[str, np.ndarray], cell: tuple[int, ...]) -> str:
    """Name one entry of a measure, such as "Fz -> Pz in alpha at 0.3 s"."""
    forms = {
        "node": "{}",
        "source": "{}",
        "target": "-> {}",
        "freq": "at {:g} Hz",
        "band": "in {}",
        "time": "at {:.5g} s",
    }
    axes = zip(coords.items(), cell, strict=True)
    return " ".join(forms[dim].format(labels[index]) for (dim, labels), index in axes)


def describe_order(order: int | np.ndarray, sfreq: float) -> str:
    """Put one order, or the range of per-pair orders, in words."""
    if not isinstance(order, np.ndarray):
        return f"{order} ({1000 * order / sfreq:.4g} ms)"
    used = order[order > 0]
    return f"{used.min()} to {used.max()}, per pair" if used.size else "per pair"


def describe_rates(rates: Iterable[float]) -> str:
    """List the rates of time scales, as in "250, 62.5 and 15.62 Hz"."""
    *finer, last = (f"{rate:.4g}" for rate in rates)
    return f"{', '.join(finer)} and {last} Hz" if finer else f"{last} Hz"


def describe_bands(bands: Bands) -> str:
    """List bands with their limits."""
    return ", ".join(f"{k} ({low:g}-{high:g} Hz)" for k, (low, high) in bands.items())


def describe_axes(
    freqs: np.ndarray | None,
    bands: Bands | None,
    times: np.ndarray | None,
    bandwidth: float | None,
) -> dict[str, str]:
    """Give a summary's rows on the frequencies or bands, and the windows."""
    rows = {}
    if bands is not None:
        rows["Bands"] = describe_bands(bands)
    grids = (("Frequencies", freqs, "Hz"), ("Windows", times, "s"))
    for label, axis, unit in grids:
        if axis is not None:
            rows[label] = f"{len(axis)}, from {min(axis):.5g} to {max(axis):.5g} {unit}"
    if bandwidth and rows.keys() & {"Bands", "Frequencies"}:
        rows["Bandwidth"] = f"{bandwidth:.4g} Hz; higher frequencies hold no data"
    return rows


def describe_model(
    settings: Settings, provenance: Provenance, order: str, rates: Iterable[float] = ()
) -> str:
    """List the traits of the models, given their order in words and any ladder."""
    conditional = settings.conditional
    parts = ["conditional" if conditional else "pairwise"]
    if isinstance(conditional, list) and conditional:
        parts = [f"conditional on {listing(conditional, 4)}"]
    order = f"order {order}"
    if rates := list(rates):
        order = f"time scales of {describe_rates(rates)}, each pair's order"
    if isinstance(settings.order, str):
        order += f" by {settings.order.upper()}"
    if provenance.order_at_ceiling:
        order += ", at the ceiling of the search"
    parts.append(order if settings.method == "var" else describe_tapers(settings))
    if settings.estimator == "state_space":
        parts.append("state-space estimator")
    if settings.nodes:
        parts.append("multichannel nodes")
    if settings.orthogonalize:
        parts.append("orthogonalised")
    if settings.test:
        parts.append(f"test {settings.test!r}")
    return ", ".join(parts)


def describe_tapers(settings: Settings) -> str:
    """Name the tapers or wavelets of the cross-spectra."""
    if settings.method == "multitaper":
        return f"Slepian tapers of {settings.bandwidth:.4g} Hz bandwidth"
    cycles = np.unique(np.array(settings.n_cycles, float))
    others = f" to {cycles[-1]:.4g}" if len(cycles) > 1 else ""
    return f"Morlet wavelets of {cycles[0]:.4g}{others} cycles"


def describe_conditions(settings: Settings) -> str:
    """Return " (a minus b)" if the conditions have names, or else ""."""
    names = settings.conditions
    return " ({} minus {})".format(*names) if names else ""


def describe_sample(provenance: Provenance) -> tuple[str, str]:
    """Return the size of each condition and its unit, such as "9 and 8", "trials"."""
    counts = " and ".join(map(str, provenance.n_trials or provenance.n_results))
    return counts, "trials" if provenance.n_trials else "results"


def describe_data(record: Provenance, sfreq: float) -> dict[str, str]:
    """Say how much data was used, and what was done to it."""
    rate = f"{sfreq:g} Hz"
    if record.decim != 1:
        rate += f", analysed at {sfreq / record.decim:.4g} Hz"
    amounts = (
        record.duration and f"{record.duration:.1f} s",
        record.n_epochs and count(record.n_epochs, "epoch"),
        record.n_samples and f"{record.n_samples:,.0f} samples in a fit",
        rate,
    )
    event = f" ({record.event!r})" if record.event else ""
    alignment = record.alignment.summary if record.alignment else ""
    rows = {
        "Epoch": "" if record.epoch is None else f"{record.epoch}{event}",
        "Data": ", ".join(amount for amount in amounts if amount),
        "EEG reference": record.reference,
        "Equipment delays": alignment,
        "Preparation": " ".join(step for step in record.steps if step != alignment),
        **describe_gaps(record),
        "Edited": " ".join(record.edits),
    }
    return {label: text for label, text in rows.items() if text}


def describe_gaps(provenance: Provenance) -> dict[str, str]:
    """Say which channels have no values, by the reason."""
    rows = {
        "Flat, not computed": listing(provenance.flat),
        "Copies, not computed": listing(provenance.copies),
        "Perfectly predictable, not computed": listing(provenance.predictable),
        "Unstable, not computed": listing(provenance.unstable),
        "Not converged, not computed": listing(provenance.unconverged),
    }
    return {label: text for label, text in rows.items() if text}
