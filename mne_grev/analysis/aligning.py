"""A copy of the data without equipment delays."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np

from ..inputs.cleaning import find_alignment
from ..inputs.containers import Container
from ..inputs.opening import open_input
from ..inputs.screening import screen
from ..inputs.segments import between, stacks
from ..utils.messages import logger, warn
from .options import Options
from .preparing import running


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
        an epoch, the samples are mirrored.

    Warns
    -----
    RuntimeWarning
        If delays are evident but cannot be removed in full.
    """
    options = Options(align=align, line_freq=None, n_jobs=n_jobs, verbose=verbose)
    is_instance = isinstance(data, (mne.io.BaseRaw, mne.BaseEpochs))
    if not (is_instance or isinstance(data, np.ndarray)):
        raise TypeError(
            f"The data must be one Raw, Epochs or array, got {type(data).__name__}."
        )
    with running(options):
        if is_instance:
            copy = data.copy().load_data()
            container = open_input(copy, sfreq, names)
            x = copy.get_data(picks="all")
        else:
            container = open_input(data, sfreq, names)
            x = np.array(data, float)
        _correct(x.reshape(-1, *x.shape[-2:]), container, picks, options)
        if is_instance:
            return copy.apply_function(lambda _: x, "all", channel_wise=False)
    return x


def _correct(x: np.ndarray, container: Container, picks: Any, options: Options) -> None:
    """Correct the container's samples, (n_epochs, n_channels, n_times), in place."""
    alignment = find_alignment(container, container.pick(picks), options.align)
    if alignment is None:
        return
    record = alignment.record
    (warn if record.doubtful else logger.info)(record.summary)
    if not alignment.changes_data:
        return
    step = alignment.on(list(record.delays))
    # Each stretch is filtered on its own, so that no join, artefact or stretch of
    # zeros rings into its neighbours.
    clean = screen(container, step.names, options, None).recording
    pieces = between(np.union1d(clean.segments, clean.units.bounds))
    rows = [container.names.index(name) for name in step.names]
    line = np.hstack(list(x[:, rows]))
    for _, stack in stacks(line, pieces):
        finite = np.isfinite(stack).all(axis=(0, 2))
        if finite.any():
            stack[:, finite] = step.apply(stack[:, finite])
    x[:, rows] = line.reshape(len(rows), len(x), -1).swapaxes(0, 1)
