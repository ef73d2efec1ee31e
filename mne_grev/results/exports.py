"""A result as a table, or as the object of another library."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils.checks import check_option, import_extra
from .arrays import LinkArrays
from .files import FileName, write_csv
from .flow import LEVELS

if TYPE_CHECKING:
    import pandas as pd


class Exportable(LinkArrays):
    """The methods of :class:`Result` that convert it."""

    def to_data_frame(
        self, *, links: str = "all", level: str = "links"
    ) -> pd.DataFrame:
        """Make a table with a row for each computed link, frequency or band, and time.

        Parameters
        ----------
        links : "all" | "significant" | "confirmed" | "spurious" | "undecided"
            The rows to keep.
        level : "links" | "nodes"
            "nodes" gives the table of :meth:`net_outflow`, with a row for each node.

        Returns
        -------
        DataFrame
            The columns are "source" and "target"; "freq" or "band", and "time", where
            they apply; the measures; and the verdicts.
        """
        import pandas as pd

        check_option("level", level, LEVELS)
        if level == "nodes":
            return self.net_outflow().to_data_frame(nodes=links)
        return pd.DataFrame(self._table(self._links(links)))

    def to_csv(self, fname: FileName, overwrite: bool = False) -> None:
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

    def to_xarray(self) -> Any:
        """Convert to labelled arrays. This needs the ``xarray`` extra.

        Returns
        -------
        xarray.Dataset
            A variable for each measure and verdict, on the axes of ``coords``.
        """
        xarray, dims = import_extra("xarray"), tuple(self.coords)
        variables = {name: (dims, x.copy()) for name, x in self._columns().items()}
        order = dims[: np.ndim(self.order)], np.array(self.order)
        variables.setdefault("order", order)
        return xarray.Dataset(variables, self.coords, {"sfreq": self.sfreq})

    def to_networkx(
        self, measure: str | None = None, *, links: str | None = None
    ) -> Any:
        """Convert to a directed graph. This needs the ``networkx`` extra.

        Parameters
        ----------
        measure : str | None
            The edges' "weight". None is :attr:`default_measure`.
        links : "all" | "significant" | "confirmed" | "spurious" | "undecided" | None
            The links that become edges. None is the confirmed links of a check,
            the significant links of another test, and otherwise all.

        Returns
        -------
        networkx.DiGraph | networkx.MultiDiGraph
            Edges carry the columns of :meth:`to_data_frame`, and nodes their
            "ch_type" and position "x", "y", "z" where known. With several bands,
            frequencies or windows it is a MultiDiGraph, with an edge for each.
        """
        chosen = self._links(links or self._best_links())
        networkx, several = import_extra("networkx"), np.prod(self.shape[2:]) > 1
        graph = networkx.MultiDiGraph() if several else networkx.DiGraph()
        # All attributes are Python's own numbers and text, which GraphML can hold.
        for node, name in enumerate(self.names):
            graph.add_node(name)
            if self.ch_types is not None:
                graph.add_node(name, ch_type=self.ch_types[node])
            if self.positions is not None and np.isfinite(self.positions[node]).all():
                x, y, z = self.positions[node].tolist()
                graph.add_node(name, x=x, y=y, z=z)
        columns = self._table(chosen)
        columns["weight"] = self._values(measure or self.default_measure)[chosen]
        for row in zip(*(column.tolist() for column in columns.values()), strict=True):
            edge = dict(zip(columns, row, strict=True))
            graph.add_edge(edge.pop("source"), edge.pop("target"), **edge)
        return graph

    def to_connectivity(self, measure: str | None = None) -> Any:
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
            placed at their centre frequencies. Its ``plot_circle()`` reads only the
            lower triangle, and so hides half of the links: use :meth:`plot_graph`.
        """
        measure = measure or self.default_measure
        package = import_extra("mne_connectivity")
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
            n_epochs_used=self.provenance.n_epochs or None,
            **axes,
        )
