"""What all kinds of input have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..utils.checks import find_names
from .recording import Recording


class Projection(NamedTuple):
    """The inactive projectors that act on some channels.

    Attributes
    ----------
    channels : list of str
        The channels that they need.
    matrices : list of ndarray
        For each run, the matrix from those to the channels. Empty without projectors.
    names : list of str
        The projectors' descriptions.
    """

    channels: list[str]
    matrices: list[np.ndarray]
    names: list[str]


class Input(ABC):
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
        What is known of the subject, filters and mains.
    in_memory : bool
        Whether the caller's data are loaded.
    """

    kind: str
    names: list[str]
    sfreq: float
    info: Any
    in_memory: bool = True

    @abstractmethod
    def pick(self, picks: Any) -> list[str]:
        """Return the names of the picked channels."""

    @abstractmethod
    def read(
        self, names: list[str], tmin: float | None = None, tmax: float | None = None
    ) -> Recording:
        """Lay out these channels as a streamed recording, without their bad stretches.

        Runs are cut to ``tmin`` and ``tmax``. Epochs stay whole, to be cleaned whole.
        """

    def members(self, node: Any) -> list[str]:
        """Return the channels that make up a node."""
        return self.pick(node)

    def good_channels(self) -> list[str]:
        """Return the channels that are not marked as bad."""
        return self.names

    def body_channels(self) -> list[str]:
        """Return the channels that are typed as EEG, but named as something else."""
        return []

    def of_same_types(self, names: list[str]) -> list[str]:
        """Return these channels and all good ones of their types, in their order."""
        types = dict(
            zip(
                self.names,
                self.types(self.names) or [""] * len(self.names),
                strict=True,
            )
        )
        wanted = {types[name] for name in names}
        good = set(self.good_channels()).difference(self.body_channels())
        used = {name for name in good if types[name] in wanted}.union(names)
        return [name for name in self.names if name in used]

    def types(self, names: list[str]) -> list[str] | None:
        """Return the channels' types."""
        return None

    def positions(self, names: list[str]) -> np.ndarray | None:
        """Return the channels' positions in head coordinates."""
        return None

    def reference(self, names: list[str]) -> str | None:
        """Name the reference of any EEG channels among these."""
        return None

    def projection(self, names: list[str]) -> Projection:
        """Return the projectors that have yet to be applied to these channels."""
        return Projection(names, [], [])

    def annotations(self) -> list[list[Any]]:
        """Return the onset, duration and description of a single Raw's annotations."""
        return []


def find_distinct(wanted: Any, names: Sequence[str], what: str) -> list[int]:
    """Return the positions of at least one name or number, each once."""
    found = list(dict.fromkeys(find_names(wanted, names, what)))
    if not found:
        raise ValueError(f"{what} is empty: give names or numbers.")
    return found
