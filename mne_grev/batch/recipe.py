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
from .epoching import cut_epochs
from .montage import place_electrodes, respell
from .outputs import Findings
from .readers import Reader
from .sources import Source

_CHANNEL_OPTIONS = ("picks", "indices", "conditional", "nodes", "align")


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
    report: bool


class OpenRecording:
    """A recording whose header is read and whose electrodes are placed."""

    def __init__(self, source: Source, recipe: Recipe) -> None:
        self._source, self._recipe = source, recipe
        with mne.use_log_level("warning"):
            self._data = source.read(recipe.reader)
            renamed, self._steps = place_electrodes(self._data, recipe.montage)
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
            "thresholds": vars(self._recipe.thresholds),
        }

    def choose_lags(self, decim: int | None) -> Lags:
        """Return the lags that suit this recording, at this or its own decimation."""
        with running(self._options) as workers:
            prepared = with_order(self._prepare(decim, workers), workers)
        return Lags(prepared.decim, prepared.decim * int(prepared.order))

    def analyse(self, shared: Lags | None) -> Findings:
        """Prepare the recording once, then check and diagnose it."""
        with running(self._options) as workers:
            if shared is None:
                prepared = with_order(self._prepare(None, workers), workers)
            else:
                prepared = _at_order(self._prepare(shared.decim, workers), shared.order)
            check = check_prepared(prepared, self._recipe.thresholds, workers)
            assert isinstance(check, ReversalCheck)  # as epochs are always pooled
            return Findings(check, diagnose_prepared(prepared, workers))

    def _prepare(self, decim: int | None, workers: Workers) -> Prepared:
        data, steps, options = self._data, self._steps, self._options
        if self._events:
            with mne.use_log_level("warning"):
                data, step = cut_epochs(data, self._events, options.tmin, options.tmax)
            steps = [*steps, step]
        prepared = prepare(data, replace(options, shared_decim=decim), workers)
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
