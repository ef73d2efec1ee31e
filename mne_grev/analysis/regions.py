"""Source regions as a spatial filter, from a forward model or an inverse solution."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..inputs.spatial import SpatialFilter
from .options import Options


def region_names(options: Options) -> list[str]:
    """Return the names of the regions in ``options.nodes``."""
    raise NotImplementedError


def region_filter(
    options: Options,
    info: Any,
    channels: list[str],
    covariance: np.ndarray,
    counts: dict[str, int | None],
) -> tuple[SpatialFilter, np.ndarray]:
    """Return the filter for the regions in ``counts``, and all regions' positions."""
    raise NotImplementedError
