"""Apply fixed spatial filters to a Raw or Epochs, and keep all else that it holds."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np

from ..schema.alignment import AlignmentRecord
from ..utils.messages import listing
from .instances import Instances


def _check(inst: Any, channels: list[str]) -> None:
    if not isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs):
        raise TypeError(f"inst must be a Raw or Epochs, got {type(inst).__name__}.")
    if missing := [name for name in channels if name not in inst.ch_names]:
        raise ValueError(
            f"The recording lacks the channels {listing(missing)}, which the filters "
            "use. Rename its channels, or search again with picks= that both have."
        )
    if bad := [name for name in channels if name in inst.info["bads"]]:
        raise ValueError(
            f"The filters use the channels {listing(bad)}, which are bad here. Repair "
            "them with interpolate_bads(), or search again without them."
        )


def apply_filters(
    inst: Any,
    filters: np.ndarray,
    channels: list[str],
    names: list[str],
    alignment: AlignmentRecord | None,
) -> Any:
    """Return a Raw or Epochs of ``filters @ channels``, as "misc" channels."""
    _check(inst, channels)
    projection = Instances([inst]).projection(channels)
    weights = filters @ projection.matrices[0] if projection.matrices else filters
    with mne.use_log_level("error"):
        x = inst.copy().get_data(projection.channels)
        signals = weights @ x
        info = mne.create_info(names, inst.info["sfreq"], "misc")
        if isinstance(inst, mne.io.BaseRaw):
            out, new = inst.copy().pick([0]).load_data(), mne.io.RawArray(signals, info)
        else:
            out = inst.copy().load_data().pick([0])
            new = mne.EpochsArray(signals, info, tmin=inst.tmin)
        # Adding to a copy keeps its times, annotations, events, metadata and filters.
        return out.add_channels([new], force_update_info=True).pick(names)
