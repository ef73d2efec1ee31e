"""The package's log, warnings and progress bars, and lists of names within them."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

# A child of MNE's logger, so that ``verbose`` and ``mne.set_log_level`` apply.
logger = logging.getLogger("mne.grev")
# A sentence that says which channels were lost names this many of them.
MOST_NAMED = 32
Item = TypeVar("Item")


def warn(message: str) -> None:
    """Issue a RuntimeWarning at the caller's line, by MNE's log level and log file."""
    import mne

    mne.utils.warn(message, module="mne_grev", ignore_namespaces=("mne", "mne_grev"))


def listing(names: Collection[Any], most: int = 8) -> str:
    """Quote names for a message, and cut a long list short."""
    shown = ", ".join(repr(name) for name in list(names)[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Show a bar while the items are taken, once that has lasted a second."""
    if not logger.isEnabledFor(logging.INFO):
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, delay=1.0)
