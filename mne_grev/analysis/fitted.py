"""All that preparing estimates from the data."""

from __future__ import annotations

from dataclasses import dataclass

from ..inputs.cleaning import Cleaning
from ..inputs.spatial import SpatialFilter
from .projection import NodeSpace
from .rate import Rate


@dataclass(frozen=True)
class Fitted:
    """What was estimated from one recording, and can be applied to another.

    Attributes
    ----------
    cleaning : Cleaning
        The equipment delays, hum, drift and evoked responses.
    unplugged : list of str
        The flat channels that were left out, because they were the majority.
    rate : Rate
        The rate of the models.
    space : NodeSpace
        The filter from channels to nodes.
    leakage : SpatialFilter | None
        The correction of leakage between those.
    """

    cleaning: Cleaning
    unplugged: list[str]
    rate: Rate
    space: NodeSpace
    leakage: SpatialFilter | None
