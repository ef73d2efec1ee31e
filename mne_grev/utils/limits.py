"""The limit on memory, checked before anything large is allocated."""

from __future__ import annotations

import os

_VARIABLE = "MNE_GREV_MAX_MEMORY_GB"
_DEFAULT_GB = 8.0


def check_memory(n_values: float, what: str, way_out: str) -> None:
    """Refuse a request that would hold more 8-byte values than the limit allows."""
    limit = float(os.environ.get(_VARIABLE, _DEFAULT_GB))
    needed = 8e-9 * n_values
    if needed > limit:
        raise ValueError(
            f"The request is too large: {what} would need about {needed:,.1f} GB of "
            f"memory, and the limit is {limit:g} GB. {way_out}, or raise the limit "
            f"with the environment variable {_VARIABLE}."
        )
