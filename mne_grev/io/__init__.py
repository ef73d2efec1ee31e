"""From MNE objects, arrays, source estimates and head models to a recording."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from os import PathLike
from typing import Any

import mne
import numpy as np

from .arrays import ArrayInput
from .base import Input
from .instances import Instances
from .source_estimates import SourceEstimates, has_estimate, is_seed_and_estimate


def open_input(
    data: Any, sfreq: Any = None, names: Any = None, events: Any = None
) -> Input:
    """Wrap the data. A generator is advanced by one item only."""
    if isinstance(data, np.ndarray):  # This spares the import of MNE's classes.
        return ArrayInput(data, iter([data]), sfreq, names, events)
    _refuse_known_mistakes(data)
    if is_seed_and_estimate(data):
        data = [data]
    several = isinstance(data, (list, tuple, Iterator))
    rest = iter(data if several and not isinstance(data, mne.BaseEpochs) else [data])
    first = next(rest, None)
    if first is None:
        raise ValueError(
            "There are no data: the input is None, empty, or a used generator."
        )
    items = chain([first], rest)

    opened: Input
    if isinstance(first, (mne.io.BaseRaw, mne.BaseEpochs)):
        opened = _open_runs(list(items), names, events)
    elif has_estimate(first):
        opened = SourceEstimates(first, items, names, events)
    elif several and np.ndim(first) == 1:
        channels = list(items)
        if len({len(channel) for channel in channels}) > 1:
            raise ValueError("The channels in the list differ in length.")
        return open_input(np.array(channels), sfreq, names, events)
    else:
        opened = ArrayInput(first, items, sfreq, names, events)
    if sfreq is not None and not np.isclose(sfreq, opened.sfreq):
        raise ValueError(
            f"sfreq={sfreq} contradicts the data's own {opened.sfreq:g} Hz. "
            "Leave it out: it is for arrays."
        )
    return opened


def _refuse_known_mistakes(data: Any) -> None:
    if isinstance(data, (str, PathLike)):
        raise TypeError(
            "The data must be a Raw, Epochs or array, not a file name. Read the file "
            "with mne.io.read_raw or mne.read_epochs."
        )
    if isinstance(data, mne.Evoked):
        raise TypeError(
            "An Evoked is an average, in which differences of latency look causal. "
            "Pass the Epochs that it came from."
        )


def _open_runs(runs: list[Any], names: Any, events: Any) -> Instances:
    """Wrap Raw or Epochs, and refuse the keywords that are for arrays."""
    kind = mne.io.BaseRaw if isinstance(runs[0], mne.io.BaseRaw) else mne.BaseEpochs
    if not all(isinstance(run, kind) for run in runs):
        raise TypeError("A list of runs must be all Raw or all Epochs.")
    if names is not None:
        raise ValueError("names= is for arrays. Use picks= or rename_channels().")
    if events is not None:
        raise ValueError(
            "events= is for arrays and source estimates. Epochs have their own, and "
            "mne.Epochs cuts them from a Raw."
        )
    return Instances(runs)
