"""Results with a value per link: their edits and figures."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from ..utils.checks import check_unique, find_names
from ..utils.messages import listing
from .axes import Bands, band_means, check_bands, find_range
from .base import LazyMethod, Nodes
from .exports import Exportable
from .files import FileName, write_csv
from .flow import flow_in_bands, flow_subset
from .node_sets import NodeSets
from .records import Provenance, rename_nodes
from .summary import count

if TYPE_CHECKING:
    import pandas as pd

    from .. import report, viz


class Result(Exportable):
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
    flow : dict of ndarray
        For a check, each node's net outflow and the parts of its standard error. Read
        them with :meth:`net_outflow`.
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
            (0, keep),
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
        return self._averaged(
            SpectralResult,
            "Averaged the frequencies into bands.",
            measures=band_means(self.measures, self.freqs, bands, bandwidth),
            by_scale=self._band_means_by_scale(bands),
            freqs=None,
            bands=bands,
            flow=flow_in_bands(self.flow, self.freqs, bands, bandwidth),
        )

    def average_nodes(self, sets: Mapping[str, Nodes]) -> Result:
        """Average the estimates over the links from each set of nodes to each other.

        As in :meth:`average_bands`, the links' tests are left out. Average each
        subject's check before :func:`~mne_grev.compare`, which then tests net TRGC.
        Links that an equipment delay may explain count as missing.

        Parameters
        ----------
        sets : dict
            The nodes of each set, such as ``{"front": ["F3", "F4"], "back": ["O1",
            "O2"]}``. No node may be in two. Channels that were marked as bad are
            skipped.

        Returns
        -------
        NodeAverage | GroupResult
            A new result whose nodes are the sets. Its :meth:`net_outflow` tests, for
            each set, what it sends to all other nodes of the recording.
        """
        found = NodeSets.of(self, sets)
        note = f"Averaged the links between {len(found.members)} sets of nodes."
        averaged = self._averaged(NodeAverage, note, **found.fields(self))
        averaged.settings = replace(averaged.settings, node_sets=found.asked)
        return averaged

    def _averaged(self, kind: type[Result], note: str, **changes: Any) -> Result:
        """Make a result of means, which has none of this one's tests of links."""
        untested = dict.fromkeys(("alpha", "correction", "rule", "test"))
        averaged = self._fields(
            dropped={},
            settings=dict(self.settings) | untested,
            provenance=self._provenance_after(note),
            **changes,
        )
        keeps_kind = self.settings.design or self.settings.node_sets
        return (type(self) if keeps_kind else kind)(**averaged)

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
        note = "Cropped the frequencies."
        return self._subset(np.s_[:, :, keep], (1, keep), note, **axis)

    def _crop_times(self, tmin: float | None, tmax: float | None) -> Self:
        """Keep the windows whose centres lie between two limits."""
        if self.times is None:
            raise ValueError("tmin and tmax do not apply: this result has no windows.")
        keep = find_range(self.times, tmin, tmax, "s")
        times, note = self.times[keep], "Cropped the times."
        return self._subset(np.s_[..., keep], (-1, keep), note, times=times)

    def _subset(
        self, index: Any, by_node: tuple[int, Any], note: str, **axes: Any
    ) -> Self:
        """Index every measure, and remember the tests that this removes.

        ``by_node`` is the same choice in an array of nodes: the axis, and what stays.
        """
        removed = self.computed
        removed[index] = False
        dropped = {
            name: np.append(self.dropped.get(name, []), self.measures[name][removed])
            for name in self._tested
            if name in self.measures
        }
        flow: dict[str, np.ndarray] = {}
        if self.flow:
            flow, dropped["p_flow"] = flow_subset(self, self.flow, *by_node)
        measures = {name: values[index] for name, values in self.measures.items()}
        by_scale = {
            name: np.array([own[index] for own in values])
            for name, values in self.by_scale.items()
        }
        changes = {
            "measures": measures,
            "by_scale": by_scale,
            "dropped": dropped,
            "flow": flow,
            **axes,
        }
        return self._replace(provenance=self._provenance_after(note), **changes)

    def _provenance_after(self, edit: str) -> Provenance:
        """Copy the provenance, with one more edit noted in it."""
        return deepcopy(replace(self.provenance, edits=[*self.provenance.edits, edit]))


class SpectralResult(Result):
    """Granger causality by frequency or band. See :class:`Result`."""


class NodeAverage(Result):
    """The mean links between sets of nodes. See :class:`Result`."""


R = TypeVar("R", bound=Result)


class TrialResults(list[R]):
    """What ``pool=False`` returns: a list with a result for each epoch or run."""

    def __repr__(self) -> str:
        kind = f" of {type(self[0]).__name__}" if self else ""
        return f"<TrialResults: a list{kind}, {count(len(self), 'item')}>"

    def to_data_frame(
        self, *, links: str = "all", level: str = "links"
    ) -> pd.DataFrame:
        """Make one table of all results.

        Parameters
        ----------
        links : "all" | "significant" | "confirmed" | "spurious" | "undecided"
            The rows to keep.
        level : "links" | "nodes"
            As in :meth:`Result.to_data_frame`.

        Returns
        -------
        DataFrame
            The columns are "epoch", "event", those of ``epochs.metadata``, and those
            of :meth:`Result.to_data_frame`. A metadata column whose name is taken
            gets the prefix ``metadata_``.
        """
        import pandas as pd

        tables = [result.to_data_frame(links=links, level=level) for result in self]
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
