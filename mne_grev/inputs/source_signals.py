"""Apply fixed spatial filters to a Raw or Epochs, and keep all else that it holds."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np

from ..core.blocks import chunk_length
from ..results.records import AlignmentRecord
from ..utils.limits import check_memory
from ..utils.messages import listing
from .alignment import Alignment
from .instances import Instances


def _check_channels(inst: Any, channels: list[str]) -> None:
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


def _filter_raw(raw: Any, weights: np.ndarray, step: Alignment) -> np.ndarray:
    """Align and filter piece by piece, so that the channels are never all copied."""
    signals = np.empty((len(weights), raw.n_times))
    length = chunk_length(len(step.names))
    for start in range(0, raw.n_times, length):
        first = max(start - step.margin, 0)
        x = raw.get_data(
            step.names, first, min(start + length + step.margin, raw.n_times)
        )
        aligned = step.apply(x[:, None])[:, 0, start - first :]
        signals[:, start : start + length] = weights @ aligned[:, :length]
    return signals


def apply_filters(
    inst: Any,
    filters: np.ndarray,
    channels: list[str],
    names: list[str],
    alignment: AlignmentRecord | None,
) -> Any:
    """Return a Raw or Epochs of ``filters @ channels``, as "misc" channels.

    The channels are first aligned as recorded, and get their inactive projectors.
    """
    if not isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs):
        raise TypeError(f"inst must be a Raw or Epochs, got {type(inst).__name__}.")
    _check_channels(inst, channels)
    projection = Instances([inst]).projection(channels)
    step = Alignment(alignment or AlignmentRecord(), channels, inst.info["sfreq"])
    step = step.on(step.needs(projection.channels))
    _check_channels(inst, step.names[len(projection.channels) :])
    weights = filters @ projection.matrices[0] if projection.matrices else filters
    weights = np.pad(weights, ((0, 0), (0, len(step.names) - weights.shape[1])))
    is_raw = isinstance(inst, mne.io.BaseRaw)
    n_times = inst.n_times if is_raw else len(inst.events) * len(inst.times)
    copied = inst.info["nchan"] * (inst.preload if is_raw else 4)
    check_memory((3 * len(names) + copied) * n_times, "the sources", "Crop the data")
    with mne.use_log_level("error"):
        info = mne.create_info(names, inst.info["sfreq"], "misc")
        if is_raw:
            new = mne.io.RawArray(_filter_raw(inst, weights, step), info)
            out = inst.copy().pick([0]).load_data()
        else:
            out = inst.copy().load_data()
            aligned = step.apply(out.get_data(step.names).swapaxes(0, 1))
            new = mne.EpochsArray(
                weights @ aligned.swapaxes(0, 1), info, tmin=inst.tmin
            )
            out.pick([0])
        # Adding to a copy keeps its times, annotations, events, metadata and filters.
        return out.add_channels([new], force_update_info=True).pick(names)
