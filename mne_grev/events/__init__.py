"""Tests within one subject's epochs: conditions, a baseline, or a covariate."""

from .api import contrast

__all__ = ["contrast"]
