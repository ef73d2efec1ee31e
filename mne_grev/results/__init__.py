"""What the analyses return, and how it is tabulated and stored."""

from .files import atomic_write, escape_formula, write_csv
from .interactions import Interactions
from .links import Result, SpectralResult, TrialResults
from .order import OrderSelection
from .phase_slope import PhaseSlopeResult
from .reader import read_granger
from .significance import GrangerResult, GroupResult
from .verdicts import VERDICTS, ReversalCheck

__all__ = [
    "VERDICTS",
    "GrangerResult",
    "GroupResult",
    "Interactions",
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
