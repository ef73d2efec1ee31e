"""Each node's net outflow: how links add up to it, and the result of its test.

The check of one recording keeps a dict ``flow`` of arrays ``[node, ...]``:

- "value", the sum of net TRGC over the node's valid links, and "n_links", their number;
- "realigned", the same sum without any delays that the equipment may have;
- "terms", with a first axis of blocks: what each block of data adds to that sum;
- "unsteady", what changing amplitudes may add to it, and "dof".

The links of a node are far from independent, so their own standard errors could not
give that of their sum. The terms can, and they add up over nodes and frequencies too.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..utils.checks import find_names, is_several
from .axes import Bands, band_means
from .base import Estimates, LazyMethod, Nodes
from .files import FileName, write_csv
from .measures import NET
from .scales import Arrays
from .significance import Effects

if TYPE_CHECKING:
    import pandas as pd

    from .. import report, viz

LEVELS = ("links", "nodes")


@dataclass(kw_only=True, eq=False, repr=False)
class FlowResult(Effects):
    """A test of each node's net outflow: what it sends, less what it receives.

    ``level="nodes"`` in :func:`~mne_grev.compare`, :func:`~mne_grev.regress` and
    :func:`~mne_grev.contrast` returns one, and so does a check's ``net_outflow()``.
    Every array is ``[node]``, then frequency or band, then time. The measures are those
    of a :class:`GroupResult`. A positive "effect" means that the node sends, or sends
    more. The other attributes are those of a :class:`~mne_grev.results.Result`.

    Attributes
    ----------
    links : dict of ndarray
        For a contrast, the "effect" on each link, which a test over subjects reads.
    """

    links: dict[str, np.ndarray] = field(default_factory=dict)

    _node_axes = ("node",)

    if TYPE_CHECKING:
        plot_flow = viz.plot_flow
        add_to_report = report.add_flow
    else:
        plot_flow = LazyMethod("viz.plot_flow")
        add_to_report = LazyMethod("report.add_flow")

    @classmethod
    def like(cls, result: Estimates, **changes: Any) -> Self:
        """Make one on the nodes and axes of another result, and with its records."""
        kept = (each.name for each in fields(Estimates) if each.name not in changes)
        return cls(**{x: deepcopy(getattr(result, x)) for x in kept}, **changes)

    def get_data(
        self, measure: str | None = None, *, node: Nodes | None = None
    ) -> np.ndarray:
        """Return a copy of a measure.

        Parameters
        ----------
        measure : str | None
            One of :attr:`measure_names`. None is "effect".
        node : str | int | list | None
            Nodes by name or position; None is all. A single node drops its axis.

        Returns
        -------
        ndarray
            ``[node]``, then frequency or band, then time.
        """
        values = self._values(measure or self.default_measure)
        if node is not None:
            found = find_names(node, self.names, "node")
            values = values.take(found if is_several(node) else found[0], 0)
        return values.copy()

    def to_data_frame(self, *, nodes: str = "all") -> pd.DataFrame:
        """Make a table with a row for each node, frequency or band, and time.

        Parameters
        ----------
        nodes : "all" | "significant"
            The rows to keep.

        Returns
        -------
        DataFrame
            The columns are "node"; "freq" or "band", and "time", where they apply; the
            measures; and "significant".
        """
        import pandas as pd

        return pd.DataFrame(self._table(self._links(nodes)))

    def to_csv(self, fname: FileName, overwrite: bool = False) -> None:
        """Write the table of :meth:`to_data_frame`, whole or not at all.

        Parameters
        ----------
        fname : path-like
            The destination.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        write_csv(self.to_data_frame(), fname, overwrite=overwrite)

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
        label = super().get_label(measure)
        return label[0].upper() + label[1:] if measure == "effect" else label

    def _measure_label(self) -> str:
        return "net outflow of " + (
            "GC" if self.settings.measure == "net_gc" else "TRGC"
        )


def both_ways(net: np.ndarray) -> np.ndarray:
    """Fill the gaps of a net measure from the opposite links."""
    return np.where(np.isnan(net), -net.swapaxes(0, 1), net)


def sum_links(values: np.ndarray) -> np.ndarray:
    """Add up each node's outgoing links. A node that has none gets NaN."""
    return np.where(np.isnan(values).all(axis=1), np.nan, np.nansum(values, axis=1))


def valid_values(measures: Arrays, name: str) -> np.ndarray:
    """Return a measure of links, with NaN where an equipment delay may explain it.

    A net measure holds both links of a pair. It falls with the one that leads.
    """
    values, withheld = measures[name], measures.get("withheld", 0) == 1
    if name in NET.values() and np.any(withheld):
        withheld = withheld & ~(values.swapaxes(0, 1) > 0)
        withheld = withheld | withheld.swapaxes(0, 1)
    return np.where(withheld, np.nan, values)


def gather_flow(
    measures: Arrays, terms: np.ndarray, unsteady: Any, shift: Any
) -> Arrays:
    """Return the ``flow`` of a check, given its nodes' terms with the blocks last.

    ``shift`` is what each link would gain without possible equipment delays.
    """
    own = valid_values(measures, "trgc")
    net = both_ways(own)
    value, counted = sum_links(net), ~np.isnan(net)
    dofs = np.fmin(measures["dof"], measures["dof"].swapaxes(0, 1))
    flow = {
        "value": value,
        "realigned": sum_links(both_ways(own + shift)),
        "n_links": counted.sum(axis=1),
        "terms": np.moveaxis(terms, -1, 0),
        "unsteady": unsteady,
        "dof": dofs.min(axis=1, where=counted, initial=np.inf),
    }
    return {name: np.where(np.isnan(value), np.nan, x) for name, x in flow.items()}


def flow_error(flow: Arrays) -> np.ndarray:
    """Return the standard error, with any positive covariance of adjacent blocks."""
    terms = flow["terms"].astype(float)
    neighbours = np.maximum((terms[1:] * terms[:-1]).sum(axis=0), 0)
    return np.sqrt(
        np.square(terms).sum(axis=0) + 2 * neighbours + flow["unsteady"] ** 2
    )


def _test(result: Estimates, flow: Arrays) -> Arrays:
    """Test the net outflow on both sides.

    Each pair took the time scale at which its own net TRGC was clearest. That inflates
    a sum most if all its links rise and fall together, as the best of one test per
    scale does. So the p-values get Sidak's correction for the number of scales.

    Small equipment delays add up over a node's links, so the p-value is that of the
    weaker of the sums with and without them.
    """
    from scipy import special

    error = flow_error(flow)
    t = flow["value"] / np.maximum(error, 1e-100)
    realigned = np.sign(t) * flow["realigned"] / np.maximum(error, 1e-100)
    p = 2 * special.stdtr(flow["dof"], -np.clip(realigned, 0, np.abs(t)))
    if result.rates and result.freqs is None and result.bands is None:
        p = -special.expm1(len(result.rates) * special.log1p(-p))
    return {"effect": flow["value"], "se": error, "t": t, "dof": flow["dof"], "p": p}


def flow_of_recording(result: Estimates, flow: Arrays) -> FlowResult:
    """Test the ``flow`` that a check, or an average of its links, has kept."""
    counts = {"n_links": flow["n_links"]} if "n_links" in flow else {}
    return FlowResult.like(
        result,
        measures=deepcopy(_test(result, flow) | counts),
        dropped={"p": np.array(result.dropped.get("p_flow", []))},
        by_scale={},
        settings=replace(
            result.settings, measure="trgc", tail=0, correction="holm", rule=None
        ),
    )


def flow_subset(
    result: Estimates, flow: Arrays, axis: int, keep: Any
) -> tuple[Arrays, np.ndarray]:
    """Keep some entries along an axis, and return the p-values of all others too."""
    p = _test(result, flow)["p"]
    removed = np.append(result.dropped.get("p_flow", []), np.delete(p, keep, axis))
    from_end = axis % p.ndim - p.ndim
    return {name: x.take(keep, from_end) for name, x in flow.items()}, removed


def flow_in_bands(
    flow: Arrays, freqs: np.ndarray, bands: Bands, bandwidth: float | None
) -> Arrays:
    """Average a flow and the parts of its error over the frequencies of each band."""
    return {
        name: band_means(
            {"effect": x}, freqs, bands, bandwidth, axis=1 + (name == "terms")
        )["effect"]
        for name, x in flow.items()
    }
