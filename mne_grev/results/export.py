"""Results as tables and as other libraries' objects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils.checks import import_extra

if TYPE_CHECKING:
    from .base import Result


def table_columns(result: Result, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """Return the table's columns for the cells where ``chosen`` is True."""
    cells = np.nonzero(chosen)
    axes = zip(result.coords.items(), cells, strict=True)
    rows = {dim: labels[index] for (dim, labels), index in axes}
    rows |= {name: values[chosen] for name, values in result._columns().items()}
    if isinstance(result.order, np.ndarray):
        rows["order"] = result.order[cells[:2]]
    return rows


def to_xarray(result: Result) -> Any:
    """Make a Dataset of all measures and verdicts."""
    xarray = import_extra("xarray")
    dims = tuple(result.coords)
    variables = {name: (dims, x.copy()) for name, x in result._columns().items()}
    variables["order"] = (dims[: np.ndim(result.order)], np.array(result.order))
    return xarray.Dataset(variables, result.coords, {"sfreq": result.sfreq})


def to_networkx(result: Result, measure: str, chosen: np.ndarray) -> Any:
    """Make a graph of the chosen cells, with only such attributes as GraphML holds."""
    networkx = import_extra("networkx")
    several = np.prod(result.shape[2:]) > 1
    graph = networkx.MultiDiGraph() if several else networkx.DiGraph()
    for node, name in enumerate(result.names):
        graph.add_node(name)
        if result.ch_types is not None:
            graph.add_node(name, ch_type=result.ch_types[node])
        if result.positions is not None and np.isfinite(result.positions[node]).all():
            x, y, z = result.positions[node].tolist()
            graph.add_node(name, x=x, y=y, z=z)
    columns = table_columns(result, chosen) | {
        "weight": result._values(measure)[chosen]
    }
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        edge = dict(zip(columns, row, strict=True))
        graph.add_edge(edge.pop("source"), edge.pop("target"), **edge)
    return graph


def to_connectivity(result: Result, measure: str) -> Any:
    """Make the mne-connectivity object that has the result's axes."""
    package = import_extra("mne_connectivity")
    freqs = result.freqs
    if result.bands is not None:
        freqs = np.mean(list(result.bands.values()), axis=1)
    axes = {"freqs": freqs, "times": result.times}
    axes = {name: np.array(axis) for name, axis in axes.items() if axis is not None}
    kind = {
        (): package.Connectivity,
        ("freqs",): package.SpectralConnectivity,
        ("times",): package.TemporalConnectivity,
        ("freqs", "times"): package.SpectroTemporalConnectivity,
    }[tuple(axes)]
    return kind(
        result.get_data(measure).reshape(-1, *result.shape[2:]),
        n_nodes=len(result.names),
        names=list(result.names),
        indices="all",
        method=measure,
        n_epochs_used=result.provenance.n_epochs or None,
        **axes,
    )
