"""What the analyses return, and how it is tabulated and stored."""

from .base import Result
from .comparison import GroupResult
from .files import atomic_write, escape_formula, write_csv
from .hdf5 import read_granger
from .interactions import Interactions
from .kinds import VERDICTS, GrangerResult, ReversalCheck, SpectralResult
from .order import OrderSelection
from .trials import TrialResults

__all__ = [
    "VERDICTS",
    "GrangerResult",
    "GroupResult",
    "Interactions",
    "OrderSelection",
    "Result",
    "ReversalCheck",
    "SpectralResult",
    "TrialResults",
    "atomic_write",
    "escape_formula",
    "read_granger",
    "write_csv",
]
