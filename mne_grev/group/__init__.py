"""Statistics over subjects, and the contrast of two recordings."""

from ..results import GroupResult
from .comparison import compare
from .grand_average import average
from .regression import regress

__all__ = ["GroupResult", "average", "compare", "regress"]
