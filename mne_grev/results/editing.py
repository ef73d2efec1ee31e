"""Deriving a smaller or renamed result from another."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..schema.axes import Bands, band_weights, check_bands, find_range, weighted_mean
from ..schema.measures import traits_of
from .axes import (
    Nodes,
    check_unique,
    find_nodes,
    new_names,
)

if TYPE_CHECKING:
    from .base import Result

R = TypeVar("R", bound="Result")

# mypy wants ``self`` to be a supertype of the mixin; here it is always a Result.
# mypy: disable-error-code="misc"


class EditMixin:
    """The methods of a result that return another result."""

    # The measures from which the verdicts follow.
    _tested: tuple[str, ...] = ()

    def copy(self: R) -> R:
        """Return an independent copy.

        Returns
        -------
        Result
            The copy.
        """
        return self._replace()

    def pick(self: R, nodes: Nodes | None = None, *, exclude: Nodes = ()) -> R:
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
        asked = find_nodes(self.names, slice(None) if nodes is None else nodes)
        unwanted = np.atleast_1d(find_nodes(self.names, exclude))
        keep = [node for node in np.atleast_1d(asked) if node not in unwanted]
        names = [self.names[node] for node in keep]
        check_unique(names)
        if len(names) < 2:
            raise ValueError(f"A result needs two nodes or more, got {names}.")
        links = np.ix_(keep, keep)
        return _subset(
            self,
            links,
            f"Kept {len(names)} of {len(self.names)} nodes.",
            names=names,
            order=self.order[links] if np.ndim(self.order) else self.order,  # type: ignore[index]
            positions=None if self.positions is None else self.positions[keep],
            ch_types=self.ch_types and [self.ch_types[node] for node in keep],
        )

    def rename(self: R, mapping: Mapping[str, str] | Callable[[str], str]) -> R:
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
        result = self._replace(names=new_names(self.names, mapping))
        table = dict(zip(self.names, result.names, strict=True))
        naming = {"indices", "conditional", "nodes", "flat", "copies"}
        settings, provenance = (
            {k: _renamed(v, table) if k in naming else v for k, v in record.items()}
            for record in (result.settings, result.provenance)
        )
        return result._replace(settings=settings, provenance=provenance)

    def crop(
        self: R,
        *,
        fmin: float | None = None,
        fmax: float | None = None,
        tmin: float | None = None,
        tmax: float | None = None,
    ) -> R:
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
            result = _crop_freqs(result, fmin, fmax)
        if tmin is not None or tmax is not None:
            result = _crop_times(result, tmin, tmax)
        return result

    def average_bands(self: Result, bands: Mapping[str, tuple[float, float]]) -> Result:
        """Average the estimates over the frequencies in each band.

        P-values, standard errors and verdicts cannot be averaged, and are left out.
        To test bands, use ``check_time_reversal(bands=...)``, or average each
        subject's result before :func:`~mne_grev.compare`.

        Parameters
        ----------
        bands : dict
            Each band's (low, high) in Hz, limits included.

        Returns
        -------
        SpectralResult | GroupResult
            A new result with a band axis.
        """
        from .comparison import GroupResult
        from .kinds import SpectralResult

        if self.freqs is None:
            raise ValueError(
                "This result has no frequencies to average. Use spectral_granger(), "
                "with or without bands=."
            )
        edges = check_bands(bands, self.sfreq)
        _check_reach(self.freqs, edges)
        weights = band_weights(self.freqs, edges, self.provenance.bandwidth).T
        measures = {
            name: np.stack([weighted_mean(x, band, 2) for band in weights], 2)
            for name, x in self.measures.items()
            if traits_of(name).estimate
        }
        kind = GroupResult if isinstance(self, GroupResult) else SpectralResult
        fields = self._fields(measures=measures, freqs=None, bands=edges, dropped={})
        fields["settings"] = replace(
            self.settings, alpha=None, correction=None, rule=None, test=None
        )
        return _noted(kind(**fields), "Averaged the frequencies into bands.")


def _check_reach(freqs: np.ndarray, bands: Bands) -> None:
    """Refuse a band that passes an end of the frequencies by more than their step."""
    grid = np.unique(freqs)
    steps = np.gradient(grid) if grid.size > 1 else np.ones(1)
    for low, high in bands.values():
        if low < grid[0] - steps[0] or high > grid[-1] + steps[-1]:
            raise ValueError(
                f"The band {low:g}-{high:g} Hz reaches past the result's "
                f"{grid[0]:g}-{grid[-1]:g} Hz. Narrow it, or compute more frequencies."
            )


def _crop_freqs(result: R, fmin: float | None, fmax: float | None) -> R:
    if result.freqs is not None:
        keep = find_range(result.freqs, fmin, fmax, "Hz")
        axis: dict[str, Any] = {"freqs": result.freqs[keep]}
    elif result.bands is not None:
        bands = list(result.bands.items())
        keep = find_range(np.array([edges for _, edges in bands]), fmin, fmax, "Hz")
        axis = {"bands": dict(bands[band] for band in keep)}
    else:
        raise ValueError("fmin and fmax do not apply: this result has no frequencies.")
    return _subset(result, np.s_[:, :, keep], "Cropped the frequencies.", **axis)


def _crop_times(result: R, tmin: float | None, tmax: float | None) -> R:
    if result.times is None:
        raise ValueError("tmin and tmax do not apply: this result has no windows.")
    keep = find_range(result.times, tmin, tmax, "s")
    times = result.times[keep]
    return _subset(result, np.s_[..., keep], "Cropped the times.", times=times)


def _subset(result: R, index: Any, note: str, **axes: Any) -> R:
    """Index every measure, and remember the tests that this removes."""
    removed = result.computed
    removed[index] = False
    dropped = {
        name: np.append(result.dropped.get(name, []), result.measures[name][removed])
        for name in result._tested
        if name in result.measures
    }
    measures = {name: values[index] for name, values in result.measures.items()}
    return _noted(result._replace(measures=measures, dropped=dropped, **axes), note)


def _noted(result: R, note: str) -> R:
    edits = [*result.provenance.edits, note]
    result.provenance = replace(result.provenance, edits=edits)
    return result


def _renamed(value: Any, table: dict[str, str]) -> Any:
    """Rename the nodes in nested lists, or in the keys of a dict."""
    if isinstance(value, dict):
        return {table.get(name, name): item for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_renamed(item, table) for item in value]
    return table.get(value, value)
