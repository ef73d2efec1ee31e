"""Words and rankings that summaries, plots and reports share."""

from __future__ import annotations

import numpy as np

from ..utils.messages import listing
from .provenance import Provenance


def count(number: int, noun: str) -> str:
    """Write "1 link" or "2,000 links"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_order(order: int | np.ndarray, sfreq: float) -> str:
    """Put one order, or the range of per-pair orders, in words."""
    if not isinstance(order, np.ndarray):
        return f"{order} ({1000 * order / sfreq:.4g} ms)"
    used = order[order > 0]
    return f"{used.min()} to {used.max()}, per pair" if used.size else "per pair"


def describe_bands(bands: dict[str, tuple[float, float]]) -> str:
    """List bands with their limits."""
    return ", ".join(f"{k} ({low:g}-{high:g} Hz)" for k, (low, high) in bands.items())


def describe_rate(provenance: Provenance, sfreq: float) -> str:
    """Give the sampling rate and, if it is lower, the rate of the models."""
    rate, decim = f"{sfreq:g} Hz", provenance.decim
    return rate if decim == 1 else f"{rate}, analysed at {sfreq / decim:.4g} Hz"


def describe_gaps(provenance: Provenance) -> dict[str, str]:
    """Say which channels have no values, by the reason."""
    rows = {
        "Flat, not computed": listing(provenance.flat),
        "Copies, not computed": listing(provenance.copies),
        "Perfectly predictable, not computed": listing(provenance.predictable),
        "Unstable, not computed": listing(provenance.unstable),
    }
    return {label: text for label, text in rows.items() if text}


def strongest_cells(size: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """Index the peak of ``size`` within ``mask`` on each link, the highest first.

    Both are ``[source, target, ...]``. Links with no masked value are left out.
    """
    usable = mask & ~np.isnan(size)
    by_link = np.where(usable, size, -np.inf).reshape(len(size) ** 2, -1)
    peaks = by_link.max(axis=1)
    links = np.argsort(-peaks, kind="stable")[: (peaks > -np.inf).sum()]
    cells = links * by_link.shape[1] + by_link[links].argmax(axis=1)
    return np.unravel_index(cells, size.shape)
