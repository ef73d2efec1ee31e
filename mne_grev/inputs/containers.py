"""What all kinds of input have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..utils.messages import listing
from .timeline import Timeline


class Container(ABC):
    """Named channels that can be picked and read.

    Attributes
    ----------
    kind : {"raw", "epochs", "array", "source"}
        What was handed over.
    names : list of str
        All channels.
    sfreq : float
        The sampling rate in Hz.
    info : mne.Info | dict
        What is known of filters and mains.
    """

    kind: str
    names: list[str]
    sfreq: float
    info: Any
    n_runs: int = 1

    @abstractmethod
    def pick(self, picks: Any) -> list[str]:
        """Return the names of the picked channels."""

    @abstractmethod
    def read(
        self, names: list[str], tmin: float | None, tmax: float | None
    ) -> Timeline:
        """Lay out these channels between two times."""

    def members(self, node: Any) -> list[str]:
        """Return the channels that make up a node."""
        return self.pick(node)

    def sensors(self, names: list[str]) -> tuple[np.ndarray | None, list[str] | None]:
        """Return the channels' positions in head coordinates, and their types."""
        return None, None


def find_names(wanted: Any, names: Sequence[str], what: str) -> list[int]:
    """Return the positions of one or several names or numbers among ``names``."""
    if isinstance(wanted, slice):
        return list(range(len(names))[wanted])
    places = {name: place for place, name in enumerate(names)}
    found = []
    for item in (
        wanted if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]
    ):
        if isinstance(item, str) and item in places:
            found.append(places[item])
        elif np.issubdtype(type(item), np.integer) and -len(names) <= item < len(names):
            found.append(int(item) % len(names))
        else:
            raise ValueError(
                f"{what} holds {item!r}, which is neither a number below {len(names)} "
                f"nor one of the names {listing(names)}."
            )
    if not found:
        raise ValueError(f"{what} is empty: give names or numbers.")
    return list(dict.fromkeys(found))
