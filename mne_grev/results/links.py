"""Results with a value per link: their edits, tables, exports and figures."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from ..utils.checks import check_unique, find_names, import_extra
from ..utils.messages import listing
from .axes import Bands, band_means, check_bands, find_range
from .base import LazyMethod, LinkArrays, Nodes
from .files import FileName, write_csv
from .records import Provenance, rename_nodes
from .summary import count

if TYPE_CHECKING:
    import pandas as pd

    from .. import report, viz


class Result(LinkArrays):
    """Measures on the links between named nodes.

    Every array is ``[source, target]``, then frequency or band, then time. NaN means
    not computed. No method changes a result: each returns a new object.

    Attributes
    ----------
    measures : dict of ndarray
        The stored measures. Read them with :meth:`get_data`.
    names : list of str
        The nodes.
    sfreq : float
        The sampling rate in Hz.
    order : int | ndarray, shape (n_nodes, n_nodes)
        The model order in samples, for all pairs or for each. Where each pair has its
        own time scale, it is the highest order at the scale that suits all pairs best,
        and the measures "rate" and "order" give each link's. For tapers and wavelets,
        it is the order of a VAR model with as much bias.
    freqs : ndarray | None
        The frequencies in Hz.
    bands : dict | None
        Each band's (low, high) in Hz. A result has ``freqs`` or ``bands``, not both.
    times : ndarray | None
        The centres of the windows in seconds.
    positions : ndarray, shape (n_nodes, 3) | None
        Head coordinates in metres, NaN where unknown.
    ch_types : list of str | None
        The channel type of each node.
    settings : mapping
        The keywords as used.
    provenance : mapping
        What was done to the data, and how much of it was used.
    dropped : dict of ndarray
        The tests that :meth:`pick` and :meth:`crop` removed. They still count in the
        correction for multiple comparisons.
    ladder, by_scale : dict of ndarray
        With several time scales, the evidence for each and the estimates at each. A
        test over subjects reads every subject's link from the same scale.
    """

    # The measures from which the verdicts follow. Edits keep their values in `dropped`.
    _tested: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:
        plot_matrix = viz.plot_matrix
        plot_graph = viz.plot_graph
        plot_spectra = viz.plot_spectra
        plot_time_course = viz.plot_time_course
        plot_time_frequency = viz.plot_time_frequency
        plot_flow = viz.plot_flow
        add_to_report = report.add_to_report
    else:
        plot_matrix = LazyMethod("viz.plot_matrix")
        plot_graph = LazyMethod("viz.plot_graph")
        plot_spectra = LazyMethod("viz.plot_spectra")
        plot_time_course = LazyMethod("viz.plot_time_course")
        plot_time_frequency = LazyMethod("viz.plot_time_frequency")
        plot_flow = LazyMethod("viz.plot_flow")
        add_to_report = LazyMethod("report.add_to_report")

    def copy(self) -> Self:
        """Return an independent copy.

        Returns
        -------
        Result
            The copy.
        """
        return self._replace()

    def pick(self, nodes: Nodes | None = None, *, exclude: Nodes = ()) -> Self:
        """Keep some nodes, in the order given.

        Verdicts do not change: they stay corrected over all tests that were made.

        Parameters
        ----------
        nodes : list of str | list of int | None
            The nodes to keep, by name or position. None is all.
        exclude : str | list of str | list of int
            Nodes to leave out.

        Returns
        -------
        Result
            A new result.
        """
        unwanted = find_names(exclude, self.names, "exclude")
        asked = find_names(slice(None) if nodes is None else nodes, self.names, "nodes")
        keep = [node for node in asked if node not in unwanted]
        names = [self.names[node] for node in keep]
        check_unique(names)
        if len(names) < 2:
            raise ValueError(f"A result needs two nodes or more, got {names}.")
        links, order = np.ix_(keep, keep), self.order
        return self._subset(
            links,
            f"Kept {len(names)} of {len(self.names)} nodes.",
            names=names,
            order=order[links] if isinstance(order, np.ndarray) else order,
            positions=None if self.positions is None else self.positions[keep],
            ch_types=self.ch_types and [self.ch_types[node] for node in keep],
            ladder={
                name: values[:, keep][:, :, keep] if values.ndim > 1 else values.copy()
                for name, values in self.ladder.items()
            },
        )

    def rename(self, mapping: Mapping[str, str] | Callable[[str], str]) -> Self:
        """Rename nodes.

        Parameters
        ----------
        mapping : dict | callable
            The new name for each old one that changes, or a function of the old name.

        Returns
        -------
        Result
            A new result.
        """
        if callable(mapping):
            names = [mapping(name) for name in self.names]
        elif isinstance(mapping, Mapping):
            find_names(list(map(str, mapping)), self.names, "mapping")
            names = [mapping.get(name, name) for name in self.names]
        else:
            raise TypeError(f"mapping must be a dict or a function, got {mapping!r}.")
        if others := [name for name in names if not isinstance(name, str)]:
            raise TypeError(f"Node names must be strings, got {listing(others)}.")
        check_unique(names)
        new_names = dict(zip(self.names, names, strict=True))
        return self._replace(
            names=names,
            settings=rename_nodes(self.settings, new_names),
            provenance=rename_nodes(self.provenance, new_names),
        )

    def crop(
        self,
        *,
        fmin: float | None = None,
        fmax: float | None = None,
        tmin: float | None = None,
        tmax: float | None = None,
    ) -> Self:
        """Keep a range of frequencies or times, limits included.

        Verdicts do not change: they stay corrected over all tests that were made.

        Parameters
        ----------
        fmin, fmax : float | None
            Limits in Hz. A band is kept if all of it lies within them.
        tmin, tmax : float | None
            Limits in seconds on the centres of the windows.

        Returns
        -------
        Result
            A new result.
        """
        result = self.copy()
        if fmin is not None or fmax is not None:
            result = result._crop_freqs(fmin, fmax)
        if tmin is not None or tmax is not None:
            result = result._crop_times(tmin, tmax)
        return result

    def average_bands(self, bands: Mapping[str, tuple[float, float]]) -> Result:
        """Average the estimates over the frequencies in each band.

        P-values, standard errors and verdicts cannot be averaged, and are left out.
        To test bands, use ``check_time_reversal(bands=...)``, or average each
        subject's result before :func:`~mne_grev.compare`, which still tests the
        average of a check by its mTRGC.

        Parameters
        ----------
        bands : dict
            Each band's (low, high) in Hz, limits included.

        Returns
        -------
        SpectralResult | GroupResult
            A new result with a band axis.
        """
        if self.freqs is None:
            way_out = "Run the analysis with the bands that you want, or with freqs="
            if not (self.bands or self.from_check):
                way_out = "Use spectral_granger()"
            raise ValueError(f"This result has no frequencies to average. {way_out}.")
        bands, bandwidth = check_bands(bands, self.sfreq), self.provenance.bandwidth
        untested = dict.fromkeys(("alpha", "correction", "rule", "test"))
        averaged = self._fields(
            measures=band_means(self.measures, self.freqs, bands, bandwidth),
            by_scale=self._band_means_by_scale(bands),
            freqs=None,
            bands=bands,
            dropped={},
            settings=dict(self.settings) | untested,
            provenance=self._provenance_after("Averaged the frequencies into bands."),
        )
        kind = type(self) if self.settings.design else SpectralResult
        return kind(**averaged)

    def to_data_frame(self, *, links: str = "all") -> pd.DataFrame:
        """Make a table with a row for each computed link, frequency or band, and time.

        Parameters
        ----------
        links : "all" | "significant" | "confirmed" | "spurious" | "undecided"
            The rows to keep.

        Returns
        -------
        DataFrame
            The columns are "source" and "target"; "freq" or "band", and "time", where
            they apply; the measures; and the verdicts.
        """
        import pandas as pd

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

    def _columns(self) -> dict[str, np.ndarray]:
        """Return everything that tables and exports hold for each link."""
        return {name: self._values(name) for name in self.measure_names} | self.masks

    def _table(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """Return the table's columns for the cells where ``chosen`` is True."""
        cells = np.nonzero(chosen)
        axes = zip(self.coords.items(), cells, strict=True)
        rows = {dim: labels[index] for (dim, labels), index in axes}
        rows |= {name: values[chosen] for name, values in self._columns().items()}
        if isinstance(self.order, np.ndarray):
            rows.setdefault("order", self.order[cells[:2]])
        return rows

    def _band_means_by_scale(self, bands: Bands) -> dict[str, np.ndarray]:
        """Average each scale's spectra. The result's own fill in what one lacks."""
        assert self.freqs is not None
        filled = {
            name: np.where(np.isnan(values), self.measures[name], values)
            for name, values in self.by_scale.items()
        }
        return band_means(filled, self.freqs, bands, self.provenance.bandwidth, axis=3)

    def _crop_freqs(self, fmin: float | None, fmax: float | None) -> Self:
        """Keep the frequencies, or the whole bands, between two limits."""
        if self.freqs is not None:
            keep = find_range(self.freqs, fmin, fmax, "Hz")
            axis: dict[str, Any] = {"freqs": self.freqs[keep]}
        elif self.bands is not None:
            bands = list(self.bands.items())
            keep = find_range(np.array([edges for _, edges in bands]), fmin, fmax, "Hz")
            axis = {"bands": dict(bands[band] for band in keep)}
        else:
            raise ValueError(
                "fmin and fmax do not apply: this result has no frequencies."
            )
        return self._subset(np.s_[:, :, keep], "Cropped the frequencies.", **axis)

    def _crop_times(self, tmin: float | None, tmax: float | None) -> Self:
        """Keep the windows whose centres lie between two limits."""
        if self.times is None:
            raise ValueError("tmin and tmax do not apply: this result has no windows.")
        keep = find_range(self.times, tmin, tmax, "s")
        times = self.times[keep]
        return self._subset(np.s_[..., keep], "Cropped the times.", times=times)

    def _subset(self, index: Any, note: str, **axes: Any) -> Self:
        """Index every measure, and remember the tests that this removes."""
        removed = self.computed
        removed[index] = False
        dropped = {
            name: np.append(self.dropped.get(name, []), self.measures[name][removed])
            for name in self._tested
            if name in self.measures
        }
        measures = {name: values[index] for name, values in self.measures.items()}
        by_scale = {
            name: np.array([own[index] for own in values])
            for name, values in self.by_scale.items()
        }
        changes = {
            "measures": measures,
            "by_scale": by_scale,
            "dropped": dropped,
            **axes,
        }
        return self._replace(provenance=self._provenance_after(note), **changes)

    def _provenance_after(self, edit: str) -> Provenance:
        """Copy the provenance, with one more edit noted in it."""
        return deepcopy(replace(self.provenance, edits=[*self.provenance.edits, edit]))

    def _replace(self, **changes: Any) -> Self:
        """Return a result that shares nothing with this one."""
        return type(self)(**self._fields(**changes))

    def _fields(self, **changes: Any) -> dict[str, Any]:
        kept = (f.name for f in fields(self) if f.name not in changes)
        return {name: deepcopy(getattr(self, name)) for name in kept} | changes


class SpectralResult(Result):
    """Granger causality by frequency or band. See :class:`Result`."""


R = TypeVar("R", bound=Result)


class TrialResults(list[R]):
    """What ``pool=False`` returns: a list with a result for each epoch or run."""

    def __repr__(self) -> str:
        kind = f" of {type(self[0]).__name__}" if self else ""
        return f"<TrialResults: a list{kind}, {count(len(self), 'item')}>"

    def to_data_frame(self, *, links: str = "all") -> pd.DataFrame:
        """Make one table of all results.

        Parameters
        ----------
        links : "all" | "significant" | "confirmed" | "spurious" | "undecided"
            The rows to keep.

        Returns
        -------
        DataFrame
            The columns are "epoch", "event", those of ``epochs.metadata``, and those
            of :meth:`Result.to_data_frame`. A metadata column whose name is taken
            gets the prefix ``metadata_``.
        """
        import pandas as pd

        tables = [result.to_data_frame(links=links) for result in self]
        if not tables:
            return pd.DataFrame()
        records = [result.provenance for result in self]
        epochs = pd.DataFrame([{"epoch": r.epoch, "event": r.event} for r in records])
        metadata = pd.DataFrame([record.metadata or {} for record in records])
        taken = {name: f"metadata_{name}" for name in (*epochs, *tables[0])}
        epochs = epochs.join(metadata.rename(columns=taken))
        repeated = epochs.loc[epochs.index.repeat([len(table) for table in tables])]
        return repeated.reset_index(drop=True).join(
            pd.concat(tables, ignore_index=True)
        )

    def to_csv(self, fname: FileName, overwrite: bool = False) -> None:
        """Write the table of :meth:`to_data_frame`, as :meth:`Result.to_csv` does.

        Parameters
        ----------
        fname : path-like
            The destination.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        write_csv(self.to_data_frame(), fname, overwrite=overwrite)
