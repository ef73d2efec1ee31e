"""Figures of results. Importing this module imports matplotlib."""

from .curves import plot_spectra, plot_time_course, plot_time_frequency
from .flow import plot_flow
from .graph import plot_graph
from .matrix import plot_matrix
from .order import plot_order
from .standard import standard_figures

__all__ = [
    "plot_flow",
    "plot_graph",
    "plot_matrix",
    "plot_order",
    "plot_spectra",
    "plot_time_course",
    "plot_time_frequency",
    "standard_figures",
]
