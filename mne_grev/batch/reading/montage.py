"""Give electrodes positions, and their standard names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...utils.checks import check_option
from ...utils.messages import listing
from .positions import read_positions

_TEN_FIVE = "colin27_1005"
_RENAMED = ("standard_", "colin27_")


def load_montage(montage: Any) -> Any:
    """Turn a name or a file into a DigMontage. "auto" and None stay as they are."""
    if montage is None or isinstance(montage, mne.channels.DigMontage):
        return montage
    if isinstance(montage, Path) or Path(montage).suffix or Path(montage).is_file():
        return read_positions(Path(montage))
    return montage if montage == "auto" else _builtin(montage)


def _builtin(name: str) -> mne.channels.DigMontage:
    """Make one of MNE's montages. It renamed standard_* to colin27_* in 1.13."""
    offered = mne.channels.get_builtin_montages()
    spellings = [name.replace(*pair) for pair in (_RENAMED, _RENAMED[::-1])]
    name = next((each for each in spellings if each in offered), name)
    check_option("montage", name, ["auto", *offered])
    return mne.channels.make_standard_montage(name)


def _bare(name: str) -> str:
    return name.removeprefix("EEG ").strip(". ").lower()


def _matches(electrodes: list[str], every: list[str], montage: Any) -> dict[str, str]:
    """Map electrodes to the montage's names, where no other channel reads the same."""
    known = {_bare(name): name for name in montage.ch_names}
    counts = Counter(map(_bare, every))
    found = {
        name: known[_bare(name)]
        for name in electrodes
        if _bare(name) in known and counts[_bare(name)] == 1
    }
    return found | {name: name for name in electrodes if name in montage.ch_names}


def place_electrodes(
    data: Any, montage: Any, keep: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """Set a loaded montage in place. Return the new names, and what was done.

    The channels in ``keep`` get positions, but keep their spelling.
    """
    rows = mne.pick_types(data.info, eeg=True, seeg=True, ecog=True, exclude=[])
    electrodes = [data.ch_names[row] for row in rows]
    auto = isinstance(montage, str)
    located = any(np.nan_to_num(data.info["chs"][row]["loc"][:3]).any() for row in rows)
    if montage is None or (auto and (located or not electrodes)):
        return {}, []
    if auto:
        montage = _builtin(_TEN_FIVE)
        electrodes = [
            data.ch_names[row]
            for row in mne.pick_types(data.info, eeg=True, exclude=[])
        ]
    names = _matches(electrodes, data.ch_names, montage)
    if auto and 2 * len(names) <= len(electrodes):  # other caps have a C3 or an A1 too
        return {}, []
    if not names:
        raise ValueError(
            f"No electrode matches the montage's {listing(montage.ch_names, 4)}. "
            f"The channels are {listing(data.ch_names, 4)}."
        )
    renamed = {old: new for old, new in names.items() if old != new}
    data.rename_channels(renamed)
    data.set_montage(montage, on_missing="ignore", verbose="warning")
    data.rename_channels({new: old for old, new in renamed.items() if old in keep})
    renamed = {old: new for old, new in renamed.items() if old not in keep}
    origin = f"the 10-05 system ({_TEN_FIVE})" if auto else "the montage"
    text = f"Placed {len(names)} of {len(electrodes)} electrodes by {origin}"
    for old, new in list(renamed.items())[:1]:
        text += f", and took its spelling of {len(renamed)} names ({new!r} for {old!r})"
    if unplaced := [name for name in electrodes if name not in names]:
        text += f". It has no position for {listing(unplaced, 4)}"
    return renamed, [f"{text}."]


def respell(value: Any, renamed: dict[str, str], keys: bool = False) -> Any:
    """Give the channel names within an option, or its ``keys``, their new spelling."""
    if isinstance(value, Mapping) and keys:
        return {renamed.get(key, key): item for key, item in value.items()}
    if isinstance(value, Mapping):
        return {key: respell(item, renamed) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [respell(item, renamed) for item in value]
    return renamed.get(value, value) if isinstance(value, str) else value
