"""What is done to each recording, from its file to its results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import mne

from ..analysis.checking import check_prepared
from ..analysis.options import Options, Thresholds
from ..analysis.ordering import Choice
from ..analysis.preparing import Prepared, prepare, running, with_order
from ..core.workers import Workers
from ..diagnostics.api import diagnose_prepared
from ..results import ReversalCheck
from ..results.interactions import Interactions
from ..sources import interactions_of
from ..utils.messages import warn
from .anatomy import ATLAS, Anatomy, essence
from .epoching import cut_epochs
from .montage import place_electrodes, respell
from .outputs import Findings
from .readers import Reader
from .sources import Source

_CHANNEL_OPTIONS = ("picks", "indices", "conditional", "nodes", "align")
_SCALP = {"eeg", "mag", "grad"}
# With fewer sensors, the patterns of different sources can hardly be told apart.
_FEWEST_FOR_SEARCH = 16


class Lags(NamedTuple):
    """The models' decimation, and their order in samples of the input."""

    decim: int
    order: int


@dataclass(frozen=True)
class Recipe:
    """The settings that all recordings of a call share; see :func:`check_files`."""

    options: Options
    thresholds: Thresholds
    reader: Reader
    montage: Any
    events: Sequence[str]
    interactions: bool | str
    anatomy: Anatomy
    report: bool


class OpenRecording:
    """A recording whose header is read and whose electrodes are placed."""

    def __init__(self, source: Source, recipe: Recipe) -> None:
        self._source, self._recipe = source, recipe
        with mne.use_log_level("warning"):
            self._data = source.read(recipe.reader)
            self._forward, self._labels = recipe.anatomy.read(source.entities)
            modelled = getattr(self._forward, "ch_names", ())
            renamed, self._steps = place_electrodes(
                self._data, recipe.montage, modelled
            )
        respelt = {
            name: respell(getattr(recipe.options, name), renamed, keys=name == "align")
            for name in _CHANNEL_OPTIONS
        }
        self._options = replace(recipe.options, **respelt)
        event = source.entities.get("event")
        self._events = list(recipe.events) if event is None else [event]

    def ingredients(self) -> dict[str, Any]:
        """Return all that the results depend on."""
        channels = self._data.info["chs"]
        return {
            "files": self._source.fingerprint(self._data),
            "entities": self._source.entities,
            "sensors": [(each["ch_name"], each["loc"][:3]) for each in channels],
            "reader": vars(self._recipe.reader),
            "events": self._events,
            "options": vars(replace(self._options, n_jobs=None)),
            "interactions": self._recipe.interactions,
            "anatomy": essence(self._forward, self._labels),
            "thresholds": vars(self._recipe.thresholds),
        }

    def choose_lags(self, decim: int | None) -> Lags:
        """Return the lags that suit this recording, at this or its own decimation."""
        with running(self._options) as workers:
            prepared = with_order(
                self._prepare(self._of_check(decim), workers), workers
            )
        return Lags(prepared.decim, prepared.decim * int(prepared.order))

    def analyse(self, shared: Lags | None) -> Findings:
        """Prepare the recording, then check it, diagnose it and search it."""
        with running(self._options) as workers:
            prepared = self._prepare(
                self._of_check(shared.decim if shared else None), workers
            )
            if shared is None:
                ordered = with_order(prepared, workers)
            else:
                ordered = _at_order(prepared, shared.order)
            check = check_prepared(ordered, self._recipe.thresholds, workers)
            assert isinstance(check, ReversalCheck)  # as epochs are always pooled
            diagnosis = diagnose_prepared(ordered, workers)
            return Findings(check, diagnosis, self._search(prepared, workers))

    def _of_check(self, decim: int | None) -> Options:
        """Return the check's options. With nodes, a head model makes them regions."""
        nodes = self._options.nodes
        return replace(
            self._options,
            nodes=self._labels if isinstance(nodes, str) and nodes == ATLAS else nodes,
            forward=None if nodes is None else self._forward,
            shared_decim=decim,
        )

    def _search(self, prepared: Prepared, workers: Workers) -> Interactions | None:
        """Find the interactions, if they were asked for or the recording suits them."""
        asked = self._recipe.interactions is True or self._forward is not None
        names = self._data.ch_names
        if not self._recipe.interactions or not (asked or self._has_a_cap(names)):
            return None
        options = prepared.options
        try:
            if options.nodes is not None or options.indices or options.orthogonalize:
                prepared = self._prepare(_of_channels(self._options), workers)
            if not (asked or self._has_a_cap(prepared.signals.names)):
                return None
            return interactions_of(
                prepared,
                self._data.info,
                workers,
                forward=self._forward,
                labels=self._labels,
                rng=self._recipe.thresholds.rng,
            )
        except ValueError as error:
            if asked:
                raise
            warn(f"Interacting sources were not searched for. {error}")
            return None

    def _has_a_cap(self, names: list[str]) -> bool:
        """Tell whether enough of these channels are scalp sensors."""
        types = self._data.get_channel_types(names)
        return sum(kind in _SCALP for kind in types) >= _FEWEST_FOR_SEARCH

    def _prepare(self, options: Options, workers: Workers) -> Prepared:
        data, steps = self._data, self._steps
        if self._events:
            with mne.use_log_level("warning"):
                data, step = cut_epochs(data, self._events, options.tmin, options.tmax)
            steps = [*steps, step]
        prepared = prepare(data, options, workers)
        provenance = replace(
            prepared.provenance,
            steps=[*steps, *prepared.provenance.steps],
            subject=self._source.entities.get("subject", prepared.provenance.subject),
        )
        return replace(prepared, provenance=provenance)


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


def _of_channels(options: Options) -> Options:
    """Return the options that clean the same, but leave all picked channels as such."""
    return replace(
        options,
        nodes=None,
        n_components=None,
        inverse=None,
        indices=None,
        conditional=False,
        orthogonalize=False,
    )
