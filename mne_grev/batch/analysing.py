"""The check, the diagnosis and the search for interactions, on one preparation."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..diagnostics.diagnosis import diagnose_prepared
from ..interactions.api import interactions_of
from ..model.order import Orders, choose_order
from ..model.request import Prepared
from ..results import ReversalCheck
from ..results.interactions import Interactions
from ..stats.check import check_design, run_check
from ..utils.context import running
from ..utils.messages import warn
from .opening import OpenRecording
from .writing.outputs import Findings

_SCALP = {"eeg", "mag", "grad"}
# With fewer sensors, the patterns of different sources can hardly be told apart.
_FEWEST_FOR_SEARCH = 16


class Lags(NamedTuple):
    """The models' decimation, and their order in samples of the input."""

    decim: int
    order: int


def choose_lags(recording: OpenRecording, decim: int | None) -> Lags:
    """Return the lags that suit a recording, at this or at its own decimation."""
    options = replace(recording.options, shared_decim=decim)
    with running(options.n_jobs, options.verbose):
        prepared = recording.prepare(options)
        orders = choose_order(prepared.recording, prepared.network, options)
    return Lags(prepared.recording.decim, prepared.recording.decim * int(orders.order))


def analyse(recording: OpenRecording, shared: Lags | None) -> Findings:
    """Analyse a recording, at its own lags or at those that a study shares."""
    options = replace(recording.options, shared_decim=shared.decim if shared else None)
    thresholds = recording.recipe.thresholds
    with running(options.n_jobs, options.verbose):
        prepared = recording.prepare(options)
        design = check_design(
            prepared, thresholds, shared and Orders(shared.order // shared.decim)
        )
        check = run_check(prepared, design, thresholds)
        assert isinstance(check, ReversalCheck)  # as epochs are always pooled
        if shared is not None:
            _note_shared_order(check, shared.order)
        diagnosis = diagnose_prepared(prepared, design.orders)
        return Findings(check, diagnosis, _interactions(recording, prepared))


def _note_shared_order(check: ReversalCheck, order: int) -> None:
    criterion = str(check.settings.order).upper()
    step = f"Took the highest order that {criterion} chose in the study, {order}."
    check.settings = replace(check.settings, order=order)
    check.provenance = replace(check.provenance, steps=[*check.provenance.steps, step])


def _interactions(recording: OpenRecording, prepared: Prepared) -> Interactions | None:
    """Search if that was asked for. Unasked, search a cap, and only warn on failure."""
    wish = recording.recipe.interactions
    if not wish:
        return None
    if wish is True or recording.forward is not None:
        return _search(recording, _as_channels(recording, prepared))
    if not _is_cap(recording, recording.data.ch_names):
        return None
    try:
        channels = _as_channels(recording, prepared)
        if _is_cap(recording, channels.recording.names):
            return _search(recording, channels)
    except ValueError as error:
        warn(f"Interacting sources were not searched for. {error}")
    return None


def _is_cap(recording: OpenRecording, names: list[str]) -> bool:
    """Tell whether enough of these channels are scalp sensors."""
    types = recording.data.get_channel_types(names)
    return sum(kind in _SCALP for kind in types) >= _FEWEST_FOR_SEARCH


def _as_channels(recording: OpenRecording, prepared: Prepared) -> Prepared:
    """Return all picked channels, preparing again if the check mixed or left some."""
    options = prepared.options
    if options.nodes is None and options.indices is None and not options.orthogonalize:
        return prepared
    of_channels = replace(
        options,
        nodes=None,
        n_components=None,
        forward=None,
        inverse=None,
        indices=None,
        conditional=False,
        orthogonalize=False,
    )
    return recording.prepare(of_channels)


def _search(recording: OpenRecording, channels: Prepared) -> Interactions:
    return interactions_of(
        channels,
        recording.data.info,
        forward=recording.forward,
        labels=recording.labels,
        rng=recording.recipe.thresholds.rng,
    )
