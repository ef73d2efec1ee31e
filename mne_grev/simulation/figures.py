"""The paper's Figures 1 and 2: maps over the grid of its study."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..utils.checks import check_option

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PARAMETERS = {
    "independent": "Weight $a$ of y on its past",
    "unidirectional": "Coupling $c_1$",
    "bidirectional": "Coupling $c_2$",
}
_METHODS = {
    "gc": "GC",
    "pegc": "PEGC",
    "mtrgc": "mTRGC",
    "mtrgc_star": "mTRGC*",
    "gc_mtrgc_star": "GC+mTRGC*",
}
_RATES = {"FPR": "false positives", "FNR": "false negatives"}
_CORRELATIONS = {
    "series": "x and y",
    "forward": "Forward residuals",
    "backward": "Backward residuals",
}


def plot_error_rates(
    grid: pd.DataFrame,
    *,
    method: str = "gc",
    system: str | None = None,
    condition: str | None = None,
    n_samples: int | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw the paper's Figure 1: error rates over coupling and noise ratio.

    Parameters
    ----------
    grid : pandas.DataFrame
        What :func:`reversal_grid` returned.
    method : {"gc", "pegc", "mtrgc", "mtrgc_star", "gc_mtrgc_star"}
        The procedure. The first three are drawn forward and time-reversed.
    system : str | None
        The system. None is "unidirectional", or else the grid's first.
    condition : str | None
        The noise condition. None is the grid's first.
    n_samples : int | None
        The length of the series. None is the grid's longest.
    axes : array-like of Axes | None
        One for each panel: forward before reversed, and within each, false positives
        before false negatives. Only the unidirectional system has both rates.
    show : bool
        Whether to show the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    rows = _select(grid, "percent", "reversal_grid", system, condition, n_samples)
    check_option("method", method, _METHODS)
    maps = {
        f"{way}, {words}": rows[(rows["method"] == name) & (rows["rate"] == rate)]
        for way, name in (("Forward", method), ("Reversed", f"inv_{method}"))
        for rate, words in _RATES.items()
    }
    maps = {title: _map(some, "percent") for title, some in maps.items() if len(some)}
    label = f"Error rate of {_METHODS[method]} (%)"
    return _draw(maps, rows, label, (0, 100), 2, axes, show)


def plot_correlations(
    grid: pd.DataFrame,
    *,
    system: str | None = None,
    condition: str | None = None,
    n_samples: int | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw the paper's Figure 2: the correlation of the series and of their residuals.

    Parameters
    ----------
    grid : pandas.DataFrame
        What :func:`correlation_grid` returned.
    system, condition, n_samples, show
        As in :func:`plot_error_rates`.
    axes : array-like of Axes | None
        Three: for the series, the forward residuals and the backward residuals.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    rows = _select(grid, "backward", "correlation_grid", system, condition, n_samples)
    maps = {title: _map(rows, name) for name, title in _CORRELATIONS.items()}
    return _draw(maps, rows, "Correlation", (-1, 1), 3, axes, show)


def _select(
    grid: Any,
    column: str,
    maker: str,
    system: str | None,
    condition: str | None,
    n_samples: int | None,
) -> pd.DataFrame:
    """Keep one system, condition and length."""
    if not {"parameter", column} <= set(getattr(grid, "columns", ())) or not len(grid):
        raise ValueError(f"grid must be the table that {maker}() returns.")
    if system is None and (grid["system"] == "unidirectional").any():
        system = "unidirectional"
    wanted = {"system": system, "condition": condition, "n_samples": n_samples}
    for name, value in wanted.items():
        present = grid[name].unique().tolist()
        if value is None:
            value = max(present) if name == "n_samples" else present[0]
        check_option(name, value, present)
        grid = grid[grid[name] == value]
    return grid


def _map(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.pivot_table(column, index="multiplier", columns="parameter")


def _draw(
    maps: dict[str, pd.DataFrame],
    rows: pd.DataFrame,
    label: str,
    limits: tuple[float, float],
    columns: int,
    axes: Any,
    show: bool,
) -> Figure:
    """Draw a lettered panel for each map, on one colour scale."""
    from ..viz.figure import colour_bar, colour_scale, finish, panels

    system, condition, length = rows.iloc[0][["system", "condition", "n_samples"]]
    values = next(iter(maps.values())).to_numpy()
    scale = colour_scale(values, limits[0] < 0, limits)
    drawn = panels(axes, len(maps), (3.9, 3.0), columns)
    for ax, letter, (title, table) in zip(drawn, "abcd", maps.items(), strict=False):
        ax.pcolormesh(table.columns, table.index, table, cmap=scale.cmap, clim=limits)
        ax.set_title(f"({letter}) {title}", loc="left", fontsize=10)
        ax.set(xlabel=_PARAMETERS[system], yticks=table.index)
        ax.set_ylabel(
            "Noise multiplier of y"
            if condition in "BC"
            else r"Variance ratio $\sigma_y^2 / \sigma_x^2$"
        )
    colour_bar(scale, values, drawn, label)
    if axes is None:
        heading = f"{system.capitalize()}, condition {condition}, T = {length}"
        drawn[0].figure.suptitle(heading, fontsize=11)
    return finish(drawn[0], show)
