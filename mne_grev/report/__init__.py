"""Results in an :class:`mne.Report`, and the text for a paper's methods section."""

from .methods import methods_text
from .section import add_flow, add_to_report

__all__ = ["add_flow", "add_to_report", "methods_text"]
