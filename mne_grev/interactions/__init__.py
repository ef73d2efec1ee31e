"""The search for the few sources that interact."""

from .api import find_interactions, interactions_of
from .inputs import UnsuitableDataError

__all__ = ["UnsuitableDataError", "find_interactions", "interactions_of"]
