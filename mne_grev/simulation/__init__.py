"""Simulated signals with known links, their exact GC, and the paper's study."""

from .figures import plot_correlations, plot_error_rates
from .head import HeadModel
from .mixing import MixedModel
from .model import Model, Simulation
from .networks import (
    common_driver,
    mixed_network,
    oscillators,
    random_network,
    tutorial_model,
)
from .paper import PaperModel
from .population import (
    population_granger,
    population_spectral_granger,
    population_time_reversal,
)
from .study import (
    average_grid,
    correlation_grid,
    published_tables,
    reversal_grid,
    reversal_study,
)
from .var import VARModel

__all__ = [
    "HeadModel",
    "MixedModel",
    "Model",
    "PaperModel",
    "Simulation",
    "VARModel",
    "average_grid",
    "common_driver",
    "correlation_grid",
    "mixed_network",
    "oscillators",
    "plot_correlations",
    "plot_error_rates",
    "population_granger",
    "population_spectral_granger",
    "population_time_reversal",
    "published_tables",
    "random_network",
    "reversal_grid",
    "reversal_study",
    "tutorial_model",
]
