"""The limit on memory, checked before anything large is allocated."""

from __future__ import annotations

import os

_VARIABLE = "MNE_GREV_MAX_MEMORY_GB"
_DEFAULT_GB = 8.0


def _limit_gb() -> float:
    return float(os.environ.get(_VARIABLE, _DEFAULT_GB))


def fits_in_memory(n_values: float) -> bool:
    """Tell whether so many 8-byte values are within the limit."""
    return 8e-9 * n_values <= _limit_gb()


def check_memory(n_values: float, what: str, way_out: str) -> None:
    """Refuse a request that would hold more 8-byte values than the limit allows."""
    if not fits_in_memory(n_values):
        needed, limit = 8e-9 * n_values, _limit_gb()
        raise ValueError(
            f"The request is too large: {what} would need about {needed:,.3g} GB of "
            f"memory, and the limit is {limit:g} GB. {way_out}, or raise the limit "
            f"with the environment variable {_VARIABLE}."
        )
