"""The set of figures that suits a result."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..results import OrderSelection, Result, ReversalCheck
from .curves import plot_spectra, plot_time_course, plot_time_frequency
from .figure import PLAIN, panels
from .flow import plot_flow
from .graph import FEW_NODES, panel_size, plot_graph
from .layout import choose_layout
from .matrix import plot_matrix
from .order import plot_order
from .view import four_axes


def standard_figures(result: Result | OrderSelection) -> dict[str, Figure]:
    """Draw the figures that suit a result, without showing them.

    Parameters
    ----------
    result : Result | OrderSelection
        Anything that an analysis returns.

    Returns
    -------
    figures : dict of Figure
        By name, each fit for a file name: "matrix", "graph" and "flow";
        "comparison" (plain GC beside the checked links) for a check; and "spectra",
        "time_course" and "time_frequency" where the result has those axes. An order
        selection gives "order". The caller closes the figures.
    """
    if isinstance(result, OrderSelection):
        return {"order": plot_order(result, show=False)}
    # Among many nodes, marks on the values cannot be read.
    crowded = isinstance(result, ReversalCheck) and len(result.names) > FEW_NODES
    figures = {
        "matrix": plot_matrix(result, "verdict" if crowded else None, show=False),
        "graph": plot_graph(result, show=False),
    }
    computed = np.asarray(four_axes(result, result.computed).any(axis=(2, 3)))
    if not computed.any():
        return figures
    if isinstance(result, ReversalCheck):
        figures["comparison"] = _comparison(result)
    sends, receives = computed.any(1), computed.any(0)
    kind = "inflow" if receives.sum() > sends.sum() else "outflow"
    kind = "net" if (sends == receives).all() else kind
    figures["flow"] = plot_flow(result, kind=kind, show=False)
    spectral = result.freqs is not None or result.bands is not None
    if spectral:
        figures["spectra"] = plot_spectra(result, show=False)
    if result.times is not None:
        figures["time_course"] = plot_time_course(result, show=False)
    if spectral and result.times is not None:
        figures["time_frequency"] = plot_time_frequency(result, show=False)
    return figures


def _comparison(check: Result) -> Figure:
    """Draw plain GC's links beside the confirmed ones, with one row per band."""
    rows: list[tuple[Any, str | None]] = [
        (plot_graph, b) for b in check.bands or [None]
    ]
    if len(rows) == 1 and len(check.names) > FEW_NODES:
        # A graph shows only the strongest links, which may be the same on both sides.
        rows.append((plot_matrix, rows[0][1]))
    size = panel_size(check, choose_layout(check, "auto"), 6.2)
    axes = iter(panels(None, 2 * len(rows), size, columns=2, bare=True))
    titles = {"significant": "Plain GC", "confirmed": "Checked by time reversal"}
    for plot, band in rows:
        for links, title in titles.items():
            ax = next(axes)
            figure = plot(check, links=links, band=band, axes=ax, show=False)
            if plot is plot_graph:
                ax.set_title(f"{title}\n{ax.get_title()}".strip(), fontsize=11, **PLAIN)
    return figure
