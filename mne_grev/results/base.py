"""What every matrix-valued result holds, and how to look values up."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from ..schema.measures import traits_of
from ..schema.provenance import Provenance
from ..schema.settings import Settings
from ..utils.validation import check_option
from .axes import Nodes, find_nodes
from .editing import EditMixin
from .export import ExportMixin
from .plotting import PlotMixin
from .summary import SummaryMixin


@dataclass(kw_only=True, eq=False, repr=False)
class Result(EditMixin, ExportMixin, PlotMixin, SummaryMixin):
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
    settings: Settings = field(default_factory=Settings)
    provenance: Provenance = field(default_factory=Provenance)
    dropped: dict[str, np.ndarray] = field(default_factory=dict)

    __iter__ = None  # indexing is by link, so a result is not a sequence

    def __post_init__(self) -> None:
        if not isinstance(self.settings, Settings):
            self.settings = Settings.from_mapping(self.settings)
        if not isinstance(self.provenance, Provenance):
            self.provenance = Provenance.from_mapping(self.provenance)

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
    def n_samples(self) -> int | None:
        """The number of predicted samples in a fit (in a window, if windowed)."""
        return self.provenance.n_samples

    @property
    def measure_names(self) -> list[str]:
        """The measures that :meth:`get_data` accepts."""
        return list(self.measures)

    @property
    def default_measure(self) -> str:
        """The measure used where none is named."""
        return "gc"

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
        """Those of "significant", "confirmed" and "spurious" that the result has."""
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
        measure: str = "gc",
        *,
        source: Nodes | None = None,
        target: Nodes | None = None,
    ) -> np.ndarray:
        """Return a copy of a measure.

        Parameters
        ----------
        measure : str
            One of :attr:`measure_names`.
        source, target : str | int | list | None
            Nodes by name or position; None is all. A single node drops its axis,
            and a list keeps it. ``result["A", "B"]`` is short for both.

        Returns
        -------
        ndarray
            ``[source, target]``, then frequency or band, then time.
        """
        values = self._values(measure)
        if target is not None:
            values = values[:, find_nodes(self.names, target)]
        if source is not None:
            values = values[find_nodes(self.names, source)]
        return values.copy()

    def __getitem__(self, link: tuple[Any, Any]) -> np.ndarray:
        if not isinstance(link, tuple) or len(link) != 2:
            raise TypeError(f"Look a link up as result[source, target], got {link!r}.")
        return self.get_data(self.default_measure, source=link[0], target=link[1])

    def outflow(
        self, measure: str | None = None, *, links: str = "all", combine: str = "sum"
    ) -> np.ndarray:
        """Add up what each node sends.

        Parameters
        ----------
        measure : str | None
            An estimate such as "gc" or "mtrgc". None is :attr:`default_measure`.
        links : "all" | "significant" | "confirmed" | "spurious"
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
