from . import report, simulation, viz
from .analysis import check_time_reversal, granger, select_order, spectral_granger
from .analysis.aligning import align_channels
from .batch import Study, check_files
from .diagnostics import Diagnosis, diagnose
from .events import contrast
from .group import average, compare, regress
from .results import (
    GrangerResult,
    GroupResult,
    Interactions,
    OrderSelection,
    ReversalCheck,
    SpectralResult,
    TrialResults,
    read_granger,
)
from .sources import find_interactions

__version__: str

__all__ = [
    "Diagnosis",
    "GrangerResult",
    "GroupResult",
    "Interactions",
    "OrderSelection",
    "ReversalCheck",
    "SpectralResult",
    "Study",
    "TrialResults",
    "align_channels",
    "average",
    "check_files",
    "check_time_reversal",
    "compare",
    "contrast",
    "diagnose",
    "find_interactions",
    "granger",
    "read_granger",
    "regress",
    "report",
    "select_order",
    "simulation",
    "spectral_granger",
    "viz",
]
