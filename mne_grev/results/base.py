"""The base classes of results: what is saved, and how values are looked up."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from ..utils.checks import check_option
from ..utils.messages import listing
from .axes import strongest_cells
from .files import FileName, write_hdf5
from .measures import error_name, traits_of
from .records import Provenance, Settings
from .summary import (
    ReprMixin,
    describe_axes,
    describe_cell,
    describe_data,
    describe_model,
    describe_order,
)

Nodes = str | int | Iterable[str] | Iterable[int]


class LazyMethod:
    """A method that is a function of ``viz`` or ``report``, imported on first use.

    Those packages import the results, and ``viz`` imports matplotlib, so a result
    cannot import them when it is defined. ``help`` and Sphinx get the function itself.
    Type checkers do not run this, so assign it under ``if TYPE_CHECKING:`` as well.
    """

    def __init__(self, path: str) -> None:
        self._module, self._name = f"mne_grev.{path}".rsplit(".", 1)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        function = getattr(import_module(self._module), self._name)
        return function.__get__(instance, owner)


@dataclass(kw_only=True, eq=False, repr=False)
class Stored(ReprMixin):
    """Anything that can be saved. A mapping may be passed for either record."""

    settings: Settings = field(default_factory=Settings)
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        if not isinstance(self.settings, Settings):
            self.settings = Settings.from_mapping(self.settings)
        if not isinstance(self.provenance, Provenance):
            self.provenance = Provenance.from_mapping(self.provenance)

    @property
    def n_samples(self) -> int | None:
        """The number of predicted samples in a fit (in a window, if windowed)."""
        return self.provenance.n_samples

    def save(self, fname: FileName, *, overwrite: bool = False) -> None:
        """Write an HDF5 file for :func:`~mne_grev.read_granger`, whole or not at all.

        Parameters
        ----------
        fname : path-like
            The destination, by convention ending in ``-grev.h5``.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        # A user's subclass is saved as the class of ours from which it derives.
        ours = (c for c in type(self).__mro__ if c.__module__.startswith("mne_grev."))
        write_hdf5(self, next(ours), fname, overwrite)


@dataclass(kw_only=True, eq=False, repr=False)
class Estimates(Stored):
    """The arrays of a result on links or on nodes, and the methods that read them.

    :class:`Result` documents the fields.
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
    ladder: dict[str, np.ndarray] = field(default_factory=dict)
    by_scale: dict[str, np.ndarray] = field(default_factory=dict)

    _node_axes: ClassVar[tuple[str, ...]] = ("source", "target")

    @property
    def coords(self) -> dict[str, np.ndarray]:
        """The labels along the nodes' axes, "freq" or "band", and "time"."""
        names = np.array(self.names, dtype=object)
        bands = None if self.bands is None else np.array(list(self.bands), dtype=object)
        axes: dict[str, Any] = dict.fromkeys(self._node_axes, names)
        axes |= {"freq": self.freqs, "band": bands, "time": self.times}
        return {dim: np.array(axis) for dim, axis in axes.items() if axis is not None}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of every measure."""
        return tuple(len(axis) for axis in self.coords.values())

    @property
    def rates(self) -> list[float]:
        """The rates of the time scales in Hz, or none if there was one plain model."""
        return [
            self.sfreq / decim
            for decim in self.ladder.get("decim", np.zeros(0)).tolist()
        ]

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
    def from_phase_slope(self) -> bool:
        """Whether this holds the phase slope index, or a test or average of that."""
        return "psi" in self.measures or self.settings.measure in ("psi", "imcoh")

    @property
    def signed_measures(self) -> list[str]:
        """The measures whose sign has a meaning, and that take a diverging scale."""
        return [name for name in self.measure_names if traits_of(name).signed]

    @property
    def computed(self) -> np.ndarray:
        """A boolean array that is True where a link has a value."""
        return ~np.isnan(self.measures[self.default_measure])

    @property
    def valid(self) -> np.ndarray:
        """True where a link has a value that no equipment delay may explain.

        Averages and tests over results use only these links.
        """
        return self.computed & (self.measures.get("withheld", 0) != 1)

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The boolean arrays of the result's verdicts, by the names of ``links``."""
        return {}

    def copy(self) -> Self:
        """Return an independent copy.

        Returns
        -------
        Result | FlowResult
            The copy.
        """
        return self._replace()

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

    def summary(self) -> dict[str, str]:
        """State the findings and what was done.

        Returns
        -------
        dict of str
            The rows of the repr, as plain text.
        """
        record, order = self.provenance, describe_order(self.order, self.sfreq)
        rows = {
            "Nodes": f"{len(self.names)} ({listing(self.names, 4)})",
            **describe_axes(self.freqs, self.bands, self.times, record.bandwidth),
            **self._findings(),
            "Strongest": self._describe_strongest(),
            "Model": describe_model(self.settings, record, order, self.rates),
            **describe_data(record, self.sfreq),
        }
        return {label: text for label, text in rows.items() if text}

    def _findings(self) -> dict[str, str]:
        """Return the rows of the summary that depend on the kind of result."""
        return {}

    def _describe_strongest(self) -> str:
        """List the three strongest findings, each link once, at its peak."""
        links, measure = self._best_links(), self._shown_measure()
        values = self.measures[measure]
        size = np.abs(values) if measure == "effect" else values
        cells = strongest_cells(size, self._links(links), len(self._node_axes))
        found = ", ".join(
            f"{describe_cell(self.coords, cell)} ({values[cell]:.3g})"
            for cell in zip(*(index[:3] for index in cells), strict=True)
        )
        which = "" if links == "all" else f", {links}"
        return found and f"{found} [{self.get_label(measure)}{which}]"

    def _shown_measure(self) -> str:
        """Name the measure that figures show: for averaged checks, not plain GC."""
        is_average = self.from_check and not self.masks
        return self._checked_measure() if is_average else self.default_measure

    def _checked_measure(self) -> str:
        """Name the measure of a check that is tested: between sets of nodes, TRGC."""
        return "trgc" if self.settings.node_sets else "mtrgc"

    def _best_links(self) -> str:
        """Name the set of links that passed the strictest test that was made."""
        masks = self.masks
        return next((x for x in ("confirmed", "significant") if x in masks), "all")

    def _t_quantile(self, probability: float) -> np.ndarray:
        """Return a quantile of Student's t for each cell's degrees of freedom."""
        from scipy.special import stdtrit

        dofs, which = np.unique(self.measures["dof"], return_inverse=True)
        return stdtrit(dofs, probability)[which].reshape(self.shape)

    def _columns(self) -> dict[str, np.ndarray]:
        """Return everything that tables and exports hold for each link."""
        return {name: self._values(name) for name in self.measure_names} | self.masks

    def _table(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """Return the table's columns for the cells where ``chosen`` is True."""
        cells = np.nonzero(chosen)
        axes = zip(self.coords.items(), cells, strict=True)
        rows = {dim: labels[index] for (dim, labels), index in axes}
        rows |= {name: values[chosen] for name, values in self._columns().items()}
        if isinstance(self.order, np.ndarray) and "target" in rows:
            rows.setdefault("order", self.order[cells[:2]])
        return rows

    def _replace(self, **changes: Any) -> Self:
        """Return a result that shares nothing with this one."""
        return type(self)(**self._fields(**changes))

    def _fields(self, **changes: Any) -> dict[str, Any]:
        kept = (f.name for f in fields(self) if f.name not in changes)
        return {name: deepcopy(getattr(self, name)) for name in kept} | changes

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
