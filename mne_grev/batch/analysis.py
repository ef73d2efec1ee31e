"""From a recording's file to its check, its diagnosis and its interactions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import mne

from ..diagnostics.diagnosis import diagnose_prepared
from ..interactions.api import interactions_of
from ..model.design import best_single_scale
from ..model.options import Options, Thresholds
from ..model.request import Prepared, prepare
from ..results import ReversalCheck
from ..results.interactions import Interactions
from ..stats.check import check_design, run_check
from ..utils.context import running
from ..utils.messages import warn
from .anatomy import (
    ATLAS,
    Anatomy,
    anatomy_fingerprint,
    are_regions,
    place_electrodes,
    respell,
)
from .outputs import Findings
from .readers import Reader, cut_epochs, load_if_rates_differ
from .recordings import RecordingFile

_CHANNEL_OPTIONS = ("picks", "indices", "conditional", "nodes", "align")
_SCALP = {"eeg", "mag", "grad"}
# With fewer sensors, the patterns of different sources can hardly be told apart.
_FEWEST_FOR_SEARCH = 16


@dataclass(frozen=True)
class Recipe:
    """The keywords of :func:`check_files` that shape a recording's outputs."""

    options: Options
    thresholds: Thresholds
    reader: Reader
    montage: Any
    events: Sequence[str]
    interactions: bool | str
    anatomy: Anatomy
    report: bool


class OpenRecording:
    """A recording whose header is read and whose electrodes are placed.

    Attributes
    ----------
    data : Raw | Epochs
        The recording, unloaded where MNE allows.
    forward, labels
        Its head model and the regions of that, or None.
    """

    def __init__(self, file: RecordingFile, recipe: Recipe) -> None:
        self._file, self.recipe = file, recipe
        with mne.use_log_level("warning"):
            self.data = file.read(recipe.reader)
            self.forward, self.labels = recipe.anatomy.read(file.entities)
            modelled = getattr(self.forward, "ch_names", ())
            renamed, self._steps = place_electrodes(self.data, recipe.montage, modelled)
        respelt = {
            name: respell(getattr(recipe.options, name), renamed, keys=name == "align")
            for name in _CHANNEL_OPTIONS
        }
        self._options = replace(recipe.options, **respelt)
        event = file.entities.get("event")
        self._events = list(recipe.events) if event is None else [event]

    @property
    def options(self) -> Options:
        """The check's keywords, with this recording's channel names and head model."""
        nodes = self._options.nodes
        if isinstance(nodes, str) and nodes == ATLAS:
            nodes = self.labels
        forward = self.forward if are_regions(nodes) else None
        return replace(self._options, nodes=nodes, forward=forward)

    def ingredients(self) -> dict[str, Any]:
        """Return all that the results depend on."""
        channels = self.data.info["chs"]
        return {
            "files": self._file.fingerprint(self.data),
            "entities": self._file.entities,
            "sensors": [(each["ch_name"], each["loc"][:3]) for each in channels],
            "reader": vars(self.recipe.reader),
            "events": self._events,
            "options": vars(replace(self._options, n_jobs=None)),
            "interactions": self.recipe.interactions,
            "anatomy": anatomy_fingerprint(self.forward, self.labels),
            "thresholds": vars(self.recipe.thresholds),
        }

    def prepare(self, options: Options) -> Prepared:
        """Cut any epochs and clean the data, and record all steps and the subject."""
        data, steps = self.data, self._steps
        load_if_rates_differ(data)
        if self._events:
            with mne.use_log_level("warning"):
                data, step = cut_epochs(data, self._events, options.tmin, options.tmax)
            steps = [*steps, step]
        prepared = prepare(data, options)
        provenance = replace(
            prepared.provenance,
            steps=[*steps, *prepared.provenance.steps],
            subject=self._file.entities.get("subject", prepared.provenance.subject),
        )
        return replace(prepared, provenance=provenance)


class Lags(NamedTuple):
    """The models' decimation, and their order in samples of the input."""

    decim: int
    order: int


def choose_lags(recording: OpenRecording, decim: int | None) -> Lags:
    """Return the lags that suit a recording, at this or at its own decimation."""
    options = replace(recording.options, decim=decim or recording.options.decim)
    with running(options.n_jobs, options.verbose):
        scale = best_single_scale(recording.prepare(options))
    return Lags(scale.decim, scale.decim * int(scale.order))


def analyse(recording: OpenRecording, shared: Lags | None) -> Findings:
    """Analyse a recording, at its own lags or at those that a study shares."""
    options, thresholds = recording.options, recording.recipe.thresholds
    if shared is not None:
        options = replace(
            options, order=shared.order, decim=shared.decim, max_order=None
        )
    with running(options.n_jobs, options.verbose):
        prepared = recording.prepare(options)
        design = check_design(prepared, thresholds)
        check = run_check(prepared, design, thresholds)
        assert isinstance(check, ReversalCheck)  # as epochs are always pooled
        if shared is not None:
            _note_shared_order(check, str(recording.options.order))
        diagnosis = diagnose_prepared(prepared, design)
        return Findings(check, diagnosis, _interactions(recording, prepared))


def _note_shared_order(check: ReversalCheck, criterion: str) -> None:
    step = (
        f"Took the highest order that {criterion.upper()} chose in the study, "
        f"{check.order}."
    )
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
