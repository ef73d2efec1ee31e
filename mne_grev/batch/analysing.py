"""The check, the diagnosis and the search for interactions, on one preparation."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..analysis.checking import check_prepared
from ..analysis.ordering import Choice
from ..analysis.preparing import Prepared, running, with_order
from ..diagnostics.api import diagnose_prepared
from ..results import ReversalCheck
from ..results.interactions import Interactions
from ..sources import interactions_of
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
    with running(options):
        prepared = with_order(recording.prepare(options))
    return Lags(prepared.decim, prepared.decim * int(prepared.order))


def analyse(recording: OpenRecording, shared: Lags | None) -> Findings:
    """Analyse a recording, at its own lags or at those that a study shares."""
    options = replace(recording.options, shared_decim=shared.decim if shared else None)
    with running(options):
        prepared = recording.prepare(options)
        if shared is None:
            ordered = with_order(prepared)
        else:
            ordered = _at_order(prepared, shared.order)
        check = check_prepared(ordered, recording.recipe.thresholds)
        assert isinstance(check, ReversalCheck)  # as epochs are always pooled
        diagnosis = diagnose_prepared(ordered)
        return Findings(check, diagnosis, _interactions(recording, prepared))


def _at_order(prepared: Prepared, order: int) -> Prepared:
    """Impose a study's order. As a keyword, it would change the preparation too."""
    criterion = str(prepared.options.order).upper()
    step = f"Took the highest order that {criterion} chose in the study, {order}."
    steps = [*prepared.provenance.steps, step]
    return replace(
        prepared,
        choice=Choice(order // prepared.decim),
        settings=replace(prepared.settings, order=order),
        provenance=replace(prepared.provenance, steps=steps),
    )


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
        if _is_cap(recording, channels.signals.names):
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
