"""What is measured in prepared data: which links, by which models, with which tests."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.estimators import Estimator, Regression, StateSpace
from ..core.reversal import ReversalTests
from ..core.spectral import DirectedSpectra
from .frequencies import FrequencyAxis
from .network import Network
from .order import Orders, choose_order
from .request import Prepared


@dataclass(frozen=True)
class Design:
    """What to measure.

    Attributes
    ----------
    network : Network
        The nodes and links.
    orders : Orders
        The order of the models, and how it was chosen.
    axis : FrequencyAxis | None
        The frequencies or bands, or None for temporal GC.
    estimator : Regression | StateSpace | Spectral
        The kind of GC.
    filled : ndarray | None
        The entries of the frequency axis that it gives; the rest hold no data.
    withheld : ndarray of bool, shape (n_nodes, n_nodes)
        The links that an equipment delay may explain.
    test : {"robust", "f", "pegc"} | None
        The test of the GC.
    reverse : bool
        Whether to check by time reversal, which gives standard errors too.
    directed : bool
        Whether to add PDC, generalised PDC and DTF.
    keep_terms : bool
        Whether a check keeps each block's terms, to be resampled.
    """

    network: Network
    orders: Orders
    axis: FrequencyAxis | None
    estimator: Estimator
    filled: np.ndarray | None
    withheld: np.ndarray
    test: str | None = None
    reverse: bool = False
    directed: bool = False
    keep_terms: bool = False

    @classmethod
    def of(
        cls, prepared: Prepared, orders: Orders | None = None, **wanted: Any
    ) -> Design:
        """Choose the order, unless it is given. ``wanted`` are the last four fields."""
        options, axis, recording = (
            prepared.options,
            prepared.request.axis,
            prepared.recording,
        )
        orders = orders or choose_order(recording, prepared.network, options)
        estimator: Estimator
        if axis is None:
            by_state = options.estimator == "state_space"
            estimator, filled = StateSpace() if by_state else Regression(), None
        else:
            estimator, filled = axis.estimator(
                recording.sfreq / recording.decim, prepared.provenance.bandwidth
            )
        withheld = _withheld(prepared)
        return cls(
            prepared.network, orders, axis, estimator, filled, withheld, **wanted
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a measure: source, target, and any frequency or band."""
        return self.network.wanted.shape + ((len(self.axis),) if self.axis else ())

    @property
    def n_outputs(self) -> int:
        """The number of frequencies or bands, or 1 for temporal GC."""
        return len(self.axis) if self.axis else 1

    @property
    def by_block(self) -> bool:
        """Whether the moments must be kept block by block."""
        return self.reverse or self.test == "robust"

    @property
    def names(self) -> list[str]:
        """The measures, in the order that a result keeps them."""
        names = ["gc", "net_gc", *(["p_gc"] if self.test else []), "gc_bias"]
        if self.reverse:
            names += [
                "gc_reversed",
                "mtrgc",
                "trgc",
                *list(ReversalTests.__annotations__)[1:],
            ]
        return names + list(DirectedSpectra._fields) if self.directed else names


def _withheld(prepared: Prepared) -> np.ndarray:
    """Mark the links that a delay which remains in some channel reaches."""
    options, network = prepared.options, prepared.network
    alignment = prepared.provenance.alignment
    doubtful = set(alignment.doubtful if alignment else ())
    if not doubtful:
        return np.zeros(network.wanted.shape, bool)
    nodes = prepared.settings.nodes or {name: [name] for name in network.names}
    marked = np.array([not doubtful.isdisjoint(nodes[name]) for name in network.names])
    given = doubtful.intersection(network.signals[i] for i in network.given)
    # These bring a doubtful channel into every link.
    spread = options.in_source_space or prepared.provenance.projectors or given
    if spread or (marked & (network.given_nodes | options.orthogonalize)).any():
        marked[:] = True
    return marked[:, None] | marked
