"""The result of choosing a model order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..utils.messages import listing
from .base import LazyMethod, Stored
from .summary import describe_data, describe_order

if TYPE_CHECKING:
    import pandas as pd

    from .. import viz


class Order(int):
    """An order in samples of the input, which knows the decimation that it suits.

    Passed as ``order=``, it brings that ``decim`` with it. An order of 800 samples is
    then 12 or 13 lags at a low rate, and not 800 at the full one.
    """

    decim = 1

    @classmethod
    def at(cls, samples: int, decim: int) -> Order:
        """Make one."""
        order = cls(samples)
        order.decim = decim
        return order


@dataclass(kw_only=True, eq=False, repr=False)
class OrderSelection(Stored):
    """The model order that an information criterion chose.

    Attributes
    ----------
    order : int | ndarray, shape (n_nodes, n_nodes)
        The chosen order in samples, for all pairs or for each.
    criterion : str
        The criterion that chose it.
    orders : ndarray
        The orders that were tried.
    curves : dict of ndarray
        Each criterion's value at those orders.
    at_ceiling : bool
        Whether the choice is the highest order tried.
    names : list of str
        The nodes.
    sfreq : float
        The sampling rate in Hz.
    settings : mapping
        The keywords as used.
    provenance : mapping
        What was done to the data, and how much of it was used.
    """

    order: int | np.ndarray
    criterion: str
    orders: np.ndarray
    curves: dict[str, np.ndarray]
    at_ceiling: bool
    names: list[str]
    sfreq: float

    if TYPE_CHECKING:
        plot = viz.plot_order
    else:
        plot = LazyMethod("viz.plot_order")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.order, np.ndarray):
            self.order = Order.at(self.order, self.provenance.decim)

    def summary(self) -> dict[str, str]:
        """State the choice and what was done.

        Returns
        -------
        dict of str
            The rows of the repr, as plain text.
        """
        tried = f"{min(self.orders)} to {max(self.orders)}"
        if self.at_ceiling:
            tried += "; the choice is at the ceiling, so try a higher max_order"
        order = describe_order(self.order, self.sfreq)
        return {
            "Order": f"{order} by {self.criterion.upper()}",
            "Tried": tried,
            "Nodes": f"{len(self.names)} ({listing(self.names, 4)})",
            **describe_data(self.provenance, self.sfreq),
        }

    def to_data_frame(self) -> pd.DataFrame:
        """Make a table of the curves.

        Returns
        -------
        DataFrame
            A row for each order tried, and a column for each criterion.
        """
        import pandas as pd

        return pd.DataFrame({"order": self.orders, **self.curves})
