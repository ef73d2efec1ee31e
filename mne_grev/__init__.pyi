from . import report, simulation, viz
from .api import check_time_reversal, granger, select_order, spectral_granger
from .batch import Study, check_files
from .diagnostics import Diagnosis, diagnose
from .interactions import find_interactions
from .phase_slope import phase_slope_index
from .preprocessing.copies import align_channels
from .results import (
    FlowResult,
    GrangerResult,
    GroupResult,
    Interactions,
    NodeAverage,
    OrderSelection,
    PhaseSlopeResult,
    ReversalCheck,
    SpectralResult,
    TrialResults,
    read_granger,
)
from .stats.comparison import compare
from .stats.contrast import contrast
from .stats.regression import regress
from .stats.stacks import average

__version__: str

__all__ = [
    "Diagnosis",
    "FlowResult",
    "GrangerResult",
    "GroupResult",
    "Interactions",
    "NodeAverage",
    "OrderSelection",
    "PhaseSlopeResult",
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
    "phase_slope_index",
    "read_granger",
    "regress",
    "report",
    "select_order",
    "simulation",
    "spectral_granger",
    "viz",
]
