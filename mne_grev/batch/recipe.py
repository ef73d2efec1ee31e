"""The settings that all recordings of a call share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..model.options import Options, Thresholds
from .reading.anatomy import Anatomy
from .reading.readers import Reader


@dataclass(frozen=True)
class Recipe:
    """The keywords of :func:`check_files` that shape a recording's outputs."""

    options: Options
    thresholds: Thresholds
    reader: Reader
    montage: Any
    events: Sequence[str]
    interactions: bool | str
    anatomy: Anatomy
    report: bool
