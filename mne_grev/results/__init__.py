"""What the analyses return, and how it is tabulated and stored."""

from .files import atomic_write, escape_formula, write_csv
from .flow import FlowResult
from .interactions import Interactions
from .links import NodeAverage, Result, SpectralResult, TrialResults
from .order import OrderSelection
from .phase_slope import PhaseSlopeResult
from .reader import read_granger
from .tested import GrangerResult, GroupResult
from .verdicts import VERDICTS, ReversalCheck

__all__ = [
    "VERDICTS",
    "FlowResult",
    "GrangerResult",
    "GroupResult",
    "Interactions",
    "NodeAverage",
    "OrderSelection",
    "PhaseSlopeResult",
    "Result",
    "ReversalCheck",
    "SpectralResult",
    "TrialResults",
    "atomic_write",
    "escape_formula",
    "read_granger",
    "write_csv",
]
