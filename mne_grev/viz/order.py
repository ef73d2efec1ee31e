"""The information criteria behind a choice of model order."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..results import OrderSelection
from .figure import BLUE, RED, AxesLike, caption, finish, label_axes, panels

_STYLES = (("#d55e00", "--"), (BLUE, "-"), ("#009e73", "-."))


def plot_order(
    selection: OrderSelection, *, axes: AxesLike = None, show: bool = True
) -> Figure:
    """Draw AIC, BIC and HQ against model order, with the choice and the ceiling.

    Curves are means over pairs, and dots mark their minima. If each pair has its
    own order, bars behind the curves count the pairs that chose each.

    Parameters
    ----------
    selection : OrderSelection
        What ``select_order`` returned.
    axes : Axes | None
        Where to draw.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.
    """
    (ax,) = panels(axes, 1, (6, 4))
    orders, used = np.asarray(selection.orders), selection.criterion.upper()
    for index, (name, curve) in enumerate(selection.curves.items()):
        colour, dashes = _STYLES[index % len(_STYLES)]
        best = int(np.nanargmin(curve))
        ax.plot(
            orders,
            curve,
            color=colour,
            linestyle=dashes,
            linewidth=2 if name == selection.criterion else 1.2,
            marker="o",
            markersize=4,
            markevery=[best],
            label=f"{name.upper()}, lowest at {orders[best]}",
        )
    if np.ndim(selection.order):
        title = f"Orders by {used}, {_count_pairs(ax, np.asarray(selection.order))}"
    else:
        order = int(selection.order)
        ax.axvline(order, color="0.15", linewidth=0.8, label=f"Chosen: {order}")
        title = f"Order {order} by {used} ({1000 * order / selection.sfreq:.3g} ms)"
    colour = RED if selection.at_ceiling else "0.45"
    ax.axvline(orders[-1], color=colour, linestyle=":", label=f"Ceiling: {orders[-1]}")
    if selection.at_ceiling:
        title += "\nThe ceiling was reached: a higher max_order may fit better"
    _zoom(ax, np.array(list(selection.curves.values())))
    label_axes(ax, "Model order (lags)", "Criterion, mean over pairs")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    caption(ax, title, {str(line.get_label()): line for line in ax.lines})
    return finish(ax, show)


def _count_pairs(ax: Axes, order: np.ndarray) -> str:
    """Draw how many pairs chose each order, and describe their range."""
    chosen = np.maximum(order, order.T)[np.triu_indices(len(order), 1)]
    orders, counts = np.unique(chosen[chosen > 0], return_counts=True)
    twin = ax.twinx()
    twin.bar(orders, counts, color="0.85")
    label_axes(twin, ylabel="Pairs that chose this order (bars)")
    twin.yaxis.set_major_locator(MaxNLocator(integer=True))
    twin.spines["top"].set_visible(False)
    ax.set_zorder(twin.get_zorder() + 1)
    ax.patch.set_visible(False)
    return f"one for each pair: {orders.min()} to {orders.max()}"


def _zoom(ax: Axes, curves: np.ndarray) -> None:
    """Let the steep first orders run off the top, so that the minima show."""
    low = np.nanmin(curves)
    first = min(np.nanargmin(curves, axis=1).min(), curves.shape[1] // 4)
    span = np.nanmax(curves[:, first:]) - low
    if span > 0 and np.nanmax(curves) > low + 2.5 * span:
        ax.set_ylim(low - 0.1 * span, low + 2.5 * span)
