"""What every matrix-valued result holds, and how to look values up."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..schema.measures import error_name, traits_of
from ..utils.checks import check_option, find_names, is_several
from . import editing, export
from .editing import Nodes
from .files import FileName, write_csv
from .plotting import PlotMethods
from .stored import Stored
from .summary import best_links, summarize

if TYPE_CHECKING:
    import pandas as pd


@dataclass(kw_only=True, eq=False, repr=False)
class Result(Stored, PlotMethods):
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
        The model order in samples, for all pairs or for each.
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
    """

    measures: dict[str, np.ndarray]
    names: list[str]
    sfreq: float
    order: int | np.ndarray
    freqs: np.ndarray | None = None
    bands: dict[str, tuple[float, float]] | None = None
    times: np.ndarray | None = None
    positions: np.ndarray | None = None
    ch_types: list[str] | None = None
    dropped: dict[str, np.ndarray] = field(default_factory=dict)

    # The measures from which the verdicts follow.
    _tested: ClassVar[tuple[str, ...]] = ()
    __iter__ = None  # indexing is by link, so a result is not a sequence

    @property
    def coords(self) -> dict[str, np.ndarray]:
        """The labels along "source", "target", "freq" or "band", and "time"."""
        names = np.array(self.names, dtype=object)
        bands = None if self.bands is None else np.array(list(self.bands), dtype=object)
        axes = {"source": names, "target": names, "freq": self.freqs, "band": bands}
        axes["time"] = self.times
        return {dim: np.array(axis) for dim, axis in axes.items() if axis is not None}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of every measure."""
        return tuple(len(axis) for axis in self.coords.values())

    @property
    def measure_names(self) -> list[str]:
        """The measures that :meth:`get_data` accepts."""
        return list(self.measures)

    @property
    def default_measure(self) -> str:
        """The measure used where none is named."""
        return "gc"

    @property
    def from_check(self) -> bool:
        """Whether this is a time-reversal check, or an average of such."""
        return "mtrgc" in self.measures

    @property
    def signed_measures(self) -> list[str]:
        """The measures whose sign has a meaning, and that take a diverging scale."""
        return [name for name in self.measure_names if traits_of(name).signed]

    @property
    def computed(self) -> np.ndarray:
        """A boolean array that is True where a link has a value."""
        return ~np.isnan(self.measures[self.default_measure])

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The boolean arrays of the result's verdicts, by the names of ``links``."""
        return {}

    def get_label(self, measure: str) -> str:
        """Return a measure's name as it should read on an axis.

        Parameters
        ----------
        measure : str
            One of :attr:`measure_names`.

        Returns
        -------
        str
            The label.
        """
        return traits_of(measure).label

    def get_data(
        self,
        measure: str | None = None,
        *,
        source: Nodes | None = None,
        target: Nodes | None = None,
    ) -> np.ndarray:
        """Return a copy of a measure.

        Parameters
        ----------
        measure : str | None
            One of :attr:`measure_names`. None is :attr:`default_measure`.
        source, target : str | int | list | None
            Nodes by name or position; None is all. A single node drops its axis,
            and a list keeps it. ``result["A", "B"]`` is short for both.

        Returns
        -------
        ndarray
            ``[source, target]``, then frequency or band, then time.
        """
        values = self._values(measure or self.default_measure)
        for axis, what, wanted in ((1, "target", target), (0, "source", source)):
            if wanted is not None:
                nodes = find_names(wanted, self.names, what)
                values = values.take(nodes if is_several(wanted) else nodes[0], axis)
        return values.copy()

    def __getitem__(self, link: tuple[Any, Any]) -> np.ndarray:
        if not isinstance(link, tuple) or len(link) != 2:
            raise TypeError(f"Look a link up as result[source, target], got {link!r}.")
        return self.get_data(self.default_measure, source=link[0], target=link[1])

    def confidence_interval(
        self, measure: str | None = None, level: float = 0.95
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give a two-sided Student's t interval for each link on its own.

        Parameters
        ----------
        measure : "mtrgc" | "trgc" | "gc" | "net_gc" | "effect" | None
            A measure that has a standard error. None is a check's "mtrgc", or a
            comparison's "effect". The interval of "gc" is centred on
            ``gc - gc_bias``, and is rough near zero: test such links with ``p_gc``.
        level : float
            The coverage, between 0 and 1.

        Returns
        -------
        low, high : ndarray
            The limits, not corrected for multiple comparisons.
        """
        valid = [name for name in self.measures if error_name(name) in self.measures]
        if not valid:
            raise ValueError(
                "This result has no standard errors. Checks and comparisons have them."
            )
        measure = measure or ("mtrgc" if self.from_check else self.default_measure)
        check_option("measure", measure, valid)
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, got {level!r}.")
        centre = self.measures[measure]
        if measure == "gc":
            centre = centre - self.measures["gc_bias"]
        margin = self._t_quantile((1 + level) / 2) * self.measures[error_name(measure)]
        return centre - margin, centre + margin

    def _t_quantile(self, probability: float) -> np.ndarray:
        """Return a quantile of Student's t for each cell's degrees of freedom."""
        from scipy.special import stdtrit

        dofs, which = np.unique(self.measures["dof"], return_inverse=True)
        return stdtrit(dofs, probability)[which].reshape(self.shape)

    def outflow(
        self, measure: str | None = None, *, links: str = "all", combine: str = "sum"
    ) -> np.ndarray:
        """Add up what each node sends.

        Parameters
        ----------
        measure : str | None
            An estimate such as "gc" or "mtrgc". None is :attr:`default_measure`.
        links : "all" | "significant" | "confirmed" | "spurious" | "undecided"
            The links that count. Other computed links count as zero.
        combine : "sum" | "mean"
            "mean" divides by the node's number of computed links, which keeps
            recordings with different bad channels comparable.

        Returns
        -------
        ndarray, shape (n_nodes, ...)
            In the order of ``names``. NaN for a node with no computed link.
        """
        return self._flow(1, measure, links, combine)

    def inflow(
        self, measure: str | None = None, *, links: str = "all", combine: str = "sum"
    ) -> np.ndarray:
        """Add up what each node receives.

        Parameters
        ----------
        measure, links, combine
            As in :meth:`outflow`.

        Returns
        -------
        ndarray, shape (n_nodes, ...)
            In the order of ``names``. NaN for a node with no computed link.
        """
        return self._flow(0, measure, links, combine)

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
        return editing.pick(self, slice(None) if nodes is None else nodes, exclude)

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
        return editing.rename(self, mapping)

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
            result = editing.crop_freqs(result, fmin, fmax)
        if tmin is not None or tmax is not None:
            result = editing.crop_times(result, tmin, tmax)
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
        from .kinds import SpectralResult  # a subclass of this one

        kind = type(self) if self.settings.design else SpectralResult
        return kind(**self._fields(**editing.band_averages(self, bands)))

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

        return pd.DataFrame(export.table_columns(self, self._links(links)))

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
        return export.to_xarray(self)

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
        chosen = self._links(links or best_links(self))
        return export.to_networkx(self, measure or self.default_measure, chosen)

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
        return export.to_connectivity(self, measure or self.default_measure)

    def summary(self) -> dict[str, str]:
        """State the findings and what was done.

        Returns
        -------
        dict of str
            The rows of the repr, as plain text.
        """
        return summarize(self, self._findings())

    def _findings(self) -> dict[str, str]:
        """Return the rows of the summary that depend on the kind of result."""
        return {}

    def _flow(
        self, axis: int, measure: str | None, links: str, combine: str
    ) -> np.ndarray:
        check_option("combine", combine, ["sum", "mean"])
        measure = measure or self.default_measure
        values = self._values(measure)
        check_option(
            "measure", measure, [m for m in self.measures if traits_of(m).estimate]
        )
        total = np.nansum(values, axis=axis, where=self._links(links))
        count = (~np.isnan(values)).sum(axis=axis)
        divisor = count if combine == "mean" else 1
        return total / np.where(count > 0, divisor, np.nan)

    def _links(self, links: str) -> np.ndarray:
        masks = {"all": self.computed, **self.masks}
        check_option("links", links, masks)
        return masks[links]

    def _values(self, measure: str) -> np.ndarray:
        """Return a measure without copying it."""
        if measure not in self.measure_names:
            call = traits_of(str(measure)).call
            if self.from_check and call == traits_of("mtrgc").call:
                call = "a single check (with bands= for bands): averages keep no tests"
            valid = ", ".join(repr(name) for name in self.measure_names)
            raise ValueError(
                f"This result has no measure {measure!r}. Valid values are {valid}."
                + (call and f" For {measure!r}, use {call}.")
            )
        if measure in self.measures:
            return self.measures[measure]
        return self._derive(measure)

    def _derive(self, measure: str) -> np.ndarray:
        """Compute a measure that is listed but not stored."""
        raise KeyError(measure)

    def _columns(self) -> dict[str, np.ndarray]:
        """Return everything that tables and exports hold for each link."""
        return {name: self._values(name) for name in self.measure_names} | self.masks

    def _replace(self, **changes: Any) -> Self:
        """Return a result that shares nothing with this one."""
        return type(self)(**self._fields(**changes))

    def _fields(self, **changes: Any) -> dict[str, Any]:
        kept = (f.name for f in fields(self) if f.name not in changes)
        return {name: deepcopy(getattr(self, name)) for name in kept} | changes
