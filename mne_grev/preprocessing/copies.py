"""Copies of a Raw or Epochs: without equipment delays, or through spatial filters."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np

from ..core.blocks import chunk_length
from ..io import open_input
from ..io.base import Input
from ..io.instances import Instances
from ..io.timeline import between, stacks
from ..results.records import AlignmentRecord
from ..utils.checks import check_memory
from ..utils.context import running
from ..utils.messages import listing, logger, warn
from .delays.alignment import Alignment
from .delays.record import note_earlier_alignment
from .delays.step import Delays, check_align
from .overlap import fingerprints
from .pipeline import Pipeline
from .samples import read_samples
from .spectrum import Mains
from .transients import Transients


def align_channels(
    data: Any,
    *,
    align: Any = "auto",
    picks: Any = None,
    sfreq: float | None = None,
    names: list[str] | None = None,
    n_jobs: int | None = None,
    verbose: Any = None,
) -> Any:
    """Return a copy without the delays that the equipment adds between channels.

    Every analysis does this by itself. Call it at the start of your own pipeline:
    before a re-reference, ICA or an inverse solution the delays can be removed without
    loss, and afterwards they cannot.

    Parameters
    ----------
    data : mne.io.Raw | mne.Epochs | ndarray
        The recording. An array has the shape (n_channels, n_times) or (n_epochs,
        n_channels, n_times).
    align : "auto" | dict | None
        ``"auto"`` removes the delays that the data show. A dict gives each channel's
        delay in seconds, by name; a positive one makes a signal appear late.
    picks : str | list | slice | None
        With ``"auto"``, all good channels of these channels' types are corrected. The
        default is the data channels.
    sfreq : float | None
        The sampling rate of an array, in Hz.
    names : list of str | None
        The channel names of an array.
    n_jobs : int | None
        The number of threads.
    verbose : bool | str | int | None
        The log level. What was corrected is logged at ``"info"``.

    Returns
    -------
    aligned : mne.io.Raw | mne.Epochs | ndarray
        A loaded copy of the same shape. Where a shift reaches past the end of a run or
        an epoch, the samples are mirrored. ``info["description"]`` gains a line on what
        was removed, which later results repeat.

    Warns
    -----
    RuntimeWarning
        If delays are evident but cannot be removed in full.
    """
    check_align(align)
    is_instance = isinstance(data, (mne.io.BaseRaw, mne.BaseEpochs))
    if not (is_instance or isinstance(data, np.ndarray)):
        raise TypeError(
            f"The data must be one Raw, Epochs or array, got {type(data).__name__}."
        )
    with running(n_jobs, verbose):
        if is_instance:
            copy = data.copy().load_data()
            every = np.arange(copy.info["nchan"])  # "all" leaves out bads of Epochs
            x = copy.get_data(every)
            if done := _correct(x, open_input(copy, sfreq, names), picks, align):
                note_earlier_alignment(copy.info, done)
            return copy.apply_function(lambda _: x, every, channel_wise=False)
        x = np.array(data, float)
        _correct(x, open_input(data, sfreq, names), picks, align)
        return x


def _correct(x: np.ndarray, data: Input, picks: Any, align: Any) -> str:
    """Correct the input's samples in place, and say what was done, if anything."""
    if align is None:
        return ""
    record = Delays.of(data, data.pick(picks), align).best().record
    (warn if record.status == "unresolved" else logger.info)(record.summary)
    step = Alignment(record, list(record.delays), data.sfreq)
    if not step.changes_data:
        return ""
    x = x.reshape(-1, *x.shape[-2:])
    # Each stretch is filtered on its own, so that no join, artefact or stretch of
    # zeros rings into its neighbours.
    pipeline = Pipeline([Transients()], Mains([]))
    _, clean = pipeline.fit_apply(read_samples(data, step.names))
    pieces = between(np.union1d(clean.segments, clean.units.bounds))
    rows = [data.names.index(name) for name in step.names]
    line = np.hstack(list(x[:, rows]))
    for _, stack in stacks(line, pieces):
        finite = np.isfinite(stack).all(axis=(0, 2))
        if finite.any():
            stack[:, finite] = step.apply(stack[:, finite])
    x[:, rows] = line.reshape(len(rows), len(x), -1).swapaxes(0, 1)
    return record.summary


def shares_data(inst: Any, channels: list[str], digests: list[str]) -> bool:
    """Tell whether these channels of a Raw or Epochs have any of some fingerprints."""
    _check_channels(inst, channels)
    own = fingerprints(Instances([inst]).read(channels))
    return not set(digests).isdisjoint(digest for unit in own for digest in unit)


def _check_channels(inst: Any, channels: list[str]) -> None:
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
