"""Results as tables, files and other libraries' objects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils.validation import import_extra
from .files import FileName, write_csv

if TYPE_CHECKING:
    import pandas as pd

    from .base import Result

# mypy wants ``self`` to be a supertype of the mixin; here it is always a Result.
# mypy: disable-error-code="misc"


class SaveMixin:
    """Saving, for everything that :func:`~mne_grev.read_granger` reads."""

    def save(self, fname: FileName, *, overwrite: bool = False) -> None:
        """Write an HDF5 file for :func:`~mne_grev.read_granger`, whole or not at all.

        Parameters
        ----------
        fname : path-like
            The destination, by convention ending in ``-grev.h5``.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        from .hdf5 import write_result

        write_result(self, fname, overwrite)


class ExportMixin(SaveMixin):
    """The methods that convert a result."""

    def to_data_frame(self: Result, *, links: str = "all") -> pd.DataFrame:
        """Make a table with a row for each computed link, frequency or band, and time.

        Parameters
        ----------
        links : "all" | "significant" | "confirmed" | "spurious"
            The rows to keep.

        Returns
        -------
        DataFrame
            The columns are "source" and "target"; "freq" or "band", and "time", where
            they apply; the measures; and the verdicts.
        """
        import pandas as pd

        return pd.DataFrame(_rows(self, self._links(links)))

    def to_csv(self: Result, fname: FileName, overwrite: bool = False) -> None:
        """Write the table of :meth:`to_data_frame`, whole or not at all.

        A name that a spreadsheet would run as a formula gets a leading apostrophe.

        Parameters
        ----------
        fname : path-like
            The destination.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        write_csv(self.to_data_frame(), fname, overwrite=overwrite)

    def to_xarray(self: Result) -> Any:
        """Convert to labelled arrays. This needs the ``xarray`` extra.

        Returns
        -------
        xarray.Dataset
            A variable for each measure and verdict, on the axes of ``coords``.
        """
        xarray = import_extra("xarray")
        dims = tuple(self.coords)
        variables = {name: (dims, x.copy()) for name, x in self._columns().items()}
        variables["order"] = (dims[: np.ndim(self.order)], np.array(self.order))
        return xarray.Dataset(variables, self.coords, {"sfreq": self.sfreq})

    def to_networkx(
        self: Result, measure: str | None = None, *, links: str | None = None
    ) -> Any:
        """Convert to a directed graph. This needs the ``networkx`` extra.

        Parameters
        ----------
        measure : str | None
            The edges' "weight". None is :attr:`default_measure`.
        links : "all" | "significant" | "confirmed" | "spurious" | None
            The links that become edges. None is the confirmed links of a check,
            the significant links of another test, and otherwise all.

        Returns
        -------
        networkx.DiGraph | networkx.MultiDiGraph
            Edges carry the columns of :meth:`to_data_frame`, and nodes their
            "position" and "ch_type" where known. With several bands, frequencies or
            windows it is a MultiDiGraph, with an edge for each.
        """
        networkx = import_extra("networkx")
        chosen = self._links(links or self._findings_mask)
        weights = self._values(measure or self.default_measure)[chosen]
        several = np.prod(self.shape[2:]) > 1
        graph = networkx.MultiDiGraph() if several else networkx.DiGraph()
        graph.add_nodes_from(_nodes(self))
        rows = _rows(self, chosen) | {"weight": weights}
        for row in zip(*(column.tolist() for column in rows.values()), strict=True):
            edge = dict(zip(rows, row, strict=True))
            graph.add_edge(edge.pop("source"), edge.pop("target"), **edge)
        return graph

    def to_connectivity(self: Result, measure: str | None = None) -> Any:
        """Convert one measure for mne-connectivity (the ``connectivity`` extra).

        Parameters
        ----------
        measure : str | None
            The measure. None is :attr:`default_measure`.

        Returns
        -------
        mne_connectivity.Connectivity
            Or its spectral, temporal or spectro-temporal sibling. Its
            ``get_data("dense")`` is ``[source, target]``, like ours. Bands are
            placed at their centre frequencies.
        """
        package = import_extra("mne_connectivity")
        measure = measure or self.default_measure
        freqs = self.freqs
        if self.bands is not None:
            freqs = np.mean(list(self.bands.values()), axis=1)
        axes = {"freqs": freqs, "times": self.times}
        axes = {name: np.array(axis) for name, axis in axes.items() if axis is not None}
        kind = {
            (): package.Connectivity,
            ("freqs",): package.SpectralConnectivity,
            ("times",): package.TemporalConnectivity,
            ("freqs", "times"): package.SpectroTemporalConnectivity,
        }[tuple(axes)]
        return kind(
            self.get_data(measure).reshape(-1, *self.shape[2:]),
            n_nodes=len(self.names),
            names=list(self.names),
            indices="all",
            method=measure,
            n_epochs_used=self.provenance.get("n_epochs") or None,
            **axes,
        )


def _rows(result: Result, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """Return the table's columns for the cells where ``chosen`` is True."""
    cells = np.nonzero(chosen)
    axes = zip(result.coords.items(), cells, strict=True)
    rows = {dim: labels[index] for (dim, labels), index in axes}
    rows |= {name: values[chosen] for name, values in result._columns().items()}
    if isinstance(result.order, np.ndarray):
        rows["order"] = result.order[cells[:2]]
    return rows


def _nodes(result: Result) -> list[tuple[str, dict[str, Any]]]:
    nodes: list[tuple[str, dict[str, Any]]] = [(name, {}) for name in result.names]
    for node, (_, attributes) in enumerate(nodes):
        if result.ch_types is not None:
            attributes["ch_type"] = result.ch_types[node]
        if result.positions is not None and np.isfinite(result.positions[node]).all():
            attributes["position"] = tuple(result.positions[node].tolist())
    return nodes
