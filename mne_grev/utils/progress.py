"""Progress bars, under MNE's rule that they show at the log level INFO."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import TypeVar

from .messages import logger

Item = TypeVar("Item")


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Show a bar while the items are taken, once that has lasted a second."""
    if not logger.isEnabledFor(logging.INFO):
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, delay=1.0)
