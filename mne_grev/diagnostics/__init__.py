"""Checks of the assumptions behind an analysis, each with what to do about it."""

from .diagnosis import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
