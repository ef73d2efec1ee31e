"""The search for the few sources that interact."""

from .api import UnsuitableDataError, find_interactions, interactions_of

__all__ = ["UnsuitableDataError", "find_interactions", "interactions_of"]
