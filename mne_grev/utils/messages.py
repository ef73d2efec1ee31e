"""The package's log and warnings, and lists of names within them."""

from __future__ import annotations

import logging
from collections.abc import Collection
from typing import Any

# A child of MNE's logger, so that ``verbose`` and ``mne.set_log_level`` apply.
logger = logging.getLogger("mne.grev")


def warn(message: str) -> None:
    """Issue a RuntimeWarning at the caller's line, by MNE's log level and log file."""
    import mne

    mne.utils.warn(message, module="mne_grev", ignore_namespaces=("mne", "mne_grev"))


def listing(names: Collection[Any], most: int = 8) -> str:
    """Quote names for a message, and cut a long list short."""
    shown = ", ".join(repr(name) for name in list(names)[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
