"""The package's log and warnings, and lists of names within them."""

from __future__ import annotations

import inspect
import logging
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

# A child of MNE's logger, so that ``verbose`` and ``mne.set_log_level`` apply.
logger = logging.getLogger("mne.grev")


def warn(message: str) -> None:
    """Issue a RuntimeWarning that points at the caller's own line."""
    package, level = str(Path(__file__).parents[1]), 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith((package, "<dec")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def listing(names: Collection[Any], most: int = 8) -> str:
    """Quote names for a message, and cut a long list short."""
    shown = ", ".join(repr(name) for name in list(names)[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
