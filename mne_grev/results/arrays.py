"""The values of a result by link, and their sums by node."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..utils.checks import check_option, find_names, is_several
from .base import Estimates, Nodes
from .flow import FlowResult, flow_of_recording
from .measures import traits_of


@dataclass(kw_only=True, eq=False, repr=False)
class LinkArrays(Estimates):
    """Arrays ``[source, target, ...]``. :class:`Result` adds edits and figures."""

    flow: dict[str, np.ndarray] = field(default_factory=dict)

    __iter__ = None  # indexing is by link, so a result is not a sequence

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

    def net_outflow(self) -> FlowResult:
        """Test each node's net outflow within the recording of a check.

        A node's net outflow is the sum of net TRGC over its links to all nodes that
        were analysed, also those that :meth:`pick` has since removed. Its standard
        error allows for the dependence between those links.

        Returns
        -------
        FlowResult
            Two-sided tests, with Holm's correction over nodes, frequencies and windows.
        """
        if not self.flow:
            raise ValueError(
                "This result holds no test of net outflow. For one recording, run "
                "check_time_reversal(). Over subjects or trials, pass level='nodes' to "
                "compare(), regress() or contrast()."
            )
        return flow_of_recording(self, self.flow)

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


def check_result(result: object) -> None:
    """Refuse anything but one result with links."""
    if not isinstance(result, LinkArrays):
        raise TypeError(
            f"Expected one result with links, got {type(result).__name__}. Take the "
            "items of a list one by one, and draw an order selection with its plot()."
        )


def shown_measure(result: LinkArrays, measure: str | None = None) -> str:
    """Choose the measure to show."""
    check_result(result)
    return result._shown_measure() if measure is None else measure
