"""From the caller's data to clean signals, laid out as nodes, with a model order."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import mne
import numpy as np

from ..core.workers import Workers, start_workers
from ..inputs.cleaning import clean
from ..inputs.containers import Container
from ..inputs.opening import open_input
from ..inputs.recording import Recording
from ..results.records import Provenance, Settings
from ..utils.messages import logger, warn
from ..utils.progress import progress
from .describing import describe_preparing, describe_settings
from .fitted import Fitted
from .frequencies import FrequencyAxis, make_axis
from .memory import Job, check_job, result_size
from .network import Network
from .options import Options
from .ordering import Choice, choose_order
from .projection import component_counts, find_node_space, leakage_filter, project
from .rate import choose_rate
from .regions import resolve_regions
from .selection import Selection, select


@dataclass(frozen=True)
class Prepared:
    """Data that are ready to be measured.

    Attributes
    ----------
    signals : Recording
        The clean signals of the nodes, at the rate of the input.
    recording : Recording
        The same at the rate of the models.
    network : Network
        The nodes and links.
    axis : FrequencyAxis | None
        The frequencies or bands, or None for temporal GC.
    options : Options
        What was asked for.
    fitted : Fitted
        What was estimated on the way.
    settings : Settings
        The keywords as used.
    provenance : Provenance
        What was done.
    fingerprints : list of list of str
        The digests of each run or epoch.
    choice : Choice | None
        The order, once :func:`with_order` has chosen it.
    """

    signals: Recording
    recording: Recording
    network: Network
    axis: FrequencyAxis | None
    options: Options
    fitted: Fitted
    settings: Settings
    provenance: Provenance
    fingerprints: list[list[str]]
    choice: Choice | None = None

    @property
    def decim(self) -> int:
        """The factor by which the models' rate is below that of the input."""
        return self.fitted.rate.decim

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a measure: source, target, and any frequency or band."""
        return self.network.wanted.shape + ((len(self.axis),) if self.axis else ())

    @property
    def n_outputs(self) -> int:
        """The number of frequencies or bands, or 1 for temporal GC."""
        return len(self.axis) if self.axis else 1

    @property
    def order(self) -> int | np.ndarray:
        """The order, in samples of the models."""
        assert self.choice is not None, "call with_order first"
        return self.choice.order


@contextmanager
def running(options: Options) -> Iterator[Workers]:
    """Set the log level, provide the threads, and explain a failed factorisation."""
    verbose = options.verbose
    level = nullcontext() if verbose is None else mne.use_log_level(verbose)
    with level, start_workers(options.n_jobs, progress) as workers:
        try:
            yield workers
        except np.linalg.LinAlgError as error:
            raise ValueError(
                "A model could not be fitted, because some signals are almost exact "
                "combinations of the others' past. Lower the order, or fit fewer "
                "signals together."
            ) from error


def prepare(
    data: Any,
    options: Options,
    workers: Workers,
    *,
    groups: np.ndarray | None = None,
    known: Fitted | None = None,
) -> Prepared:
    """Select, clean and project the data.

    Parameters
    ----------
    data : object
        What the caller handed over.
    options : Options
        The keywords.
    workers : Workers
        The threads.
    groups : ndarray, shape (n_epochs,) | None
        A condition for each epoch, with -1 to leave it out. Each condition has its own
        evoked responses.
    known : Fitted | None
        What was estimated on other data, to be applied in place of new estimates.

    Returns
    -------
    Prepared
        The signals, with no order yet.
    """
    container = open_input(data, options.sfreq, options.names, options.events)
    container, options = resolve_regions(container, options)
    selection = select(container, options)
    axis = _frequency_axis(options, container.sfreq)
    _refuse_early(selection, options, axis)

    cleaned = clean(
        container,
        selection.channels,
        options,
        workers,
        groups,
        known.cleaning if known else None,
    )
    unplugged = (
        known.unplugged if known else _find_unplugged(cleaned.recording, options)
    )
    channels, selection = _without(
        unplugged, cleaned.recording, container, selection, options
    )
    rate = (
        known.rate if known else choose_rate(channels, cleaned.cleaning, options, axis)
    )
    channels = replace(channels, floor=rate.floor)

    space = (
        known.space
        if known
        else find_node_space(container, selection, channels, options)
    )
    signals, network = project(channels, selection, space.spatial_filter)
    leakage = (
        known.leakage
        if known
        else leakage_filter(signals, network, options, rate.decim, workers)
    )
    signals = leakage.apply(signals) if leakage else signals

    fitted = Fitted(cleaned.cleaning, unplugged, rate, space, leakage)
    provenance = describe_preparing(
        cleaned.provenance, container, selection, network, options, fitted
    )
    for step in provenance.steps:
        logger.info(step)
    return Prepared(
        signals=signals,
        recording=signals.decimated(rate.decim),
        network=network,
        axis=axis,
        options=options,
        fitted=fitted,
        settings=describe_settings(options, selection),
        provenance=provenance,
        fingerprints=cleaned.fingerprints,
    )


def with_order(prepared: Prepared, workers: Workers) -> Prepared:
    """Choose the order on all data, within what a window or a unit can support."""
    options, decim = prepared.options, prepared.decim
    choice = choose_order(prepared.recording, prepared.network, options, decim, workers)
    if choice.at_ceiling and options.max_order is not None:
        warn(
            f"The order chosen by {str(options.order).upper()} is at its ceiling, "
            f"max_order={options.max_order}. Longer delays are not modelled: raise "
            "max_order, or leave it out."
        )
    return replace(
        prepared,
        choice=choice,
        settings=replace(
            prepared.settings, max_order=choice.ceiling and choice.ceiling * decim
        ),
        provenance=replace(prepared.provenance, order_at_ceiling=choice.at_ceiling),
    )


def _frequency_axis(options: Options, sfreq: float) -> FrequencyAxis | None:
    if not options.spectral and options.freqs is None and options.bands is None:
        return None
    return make_axis(
        sfreq,
        options.freqs,
        options.bands,
        options.fmin,
        options.fmax,
        options.freq_step,
    )


def _refuse_early(
    selection: Selection, options: Options, axis: FrequencyAxis | None
) -> None:
    """Refuse what is known to be wrong or too large before the data are read."""
    result_size(
        len(selection.nodes), len(axis) if axis else 1, n_parts=1, n_measures=10
    )
    if selection.grouped:
        component_counts(options.n_components, list(selection.nodes))
    else:
        order = options.max_order if isinstance(options.order, str) else options.order
        decim = 1 if isinstance(options.decim, str) else options.decim
        network = Network.lay_out(selection, selection.channels, {})
        check_job(Job(network, (order or 1) // decim))


def _find_unplugged(channels: Recording, options: Options) -> list[str]:
    """Name the flat channels, if they are most of those that were taken by default.

    Such a file holds all inputs of an amplifier, of which few were in use. A matrix
    of them all would be nearly all NaN.
    """
    chosen = options.picks, options.nodes, options.indices, options.names
    if any(each is not None for each in chosen) or not isinstance(
        options.conditional, bool
    ):
        return []
    flat = channels.silent_channels()
    return (
        flat if channels.n_channels / 2 < len(flat) <= channels.n_channels - 2 else []
    )


def _without(
    names: list[str],
    channels: Recording,
    container: Container,
    selection: Selection,
    options: Options,
) -> tuple[Recording, Selection]:
    """Take some channels out of the recording and of the nodes."""
    if not names:
        return channels, selection
    kept = ~np.isin(channels.names, names)
    picks = np.compress(kept, channels.names).tolist()
    picked = channels.mix([np.eye(len(kept))[kept]], picks, channels.scale[kept])
    return picked, select(container, replace(options, picks=picks))
