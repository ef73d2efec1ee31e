"""From a recording's file to data that are prepared for the analyses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import mne

from ..model.options import Options
from ..model.request import Prepared, prepare
from .reading.anatomy import ATLAS, are_regions, essence
from .reading.epoching import cut_epochs
from .reading.montage import place_electrodes, respell
from .reading.readers import load_if_rates_differ
from .reading.sources import Source
from .recipe import Recipe

_CHANNEL_OPTIONS = ("picks", "indices", "conditional", "nodes", "align")


class OpenRecording:
    """A recording whose header is read and whose electrodes are placed.

    Attributes
    ----------
    data : Raw | Epochs
        The recording, unloaded where MNE allows.
    forward, labels
        Its head model and the regions of that, or None.
    """

    def __init__(self, source: Source, recipe: Recipe) -> None:
        self._source, self.recipe = source, recipe
        with mne.use_log_level("warning"):
            self.data = source.read(recipe.reader)
            self.forward, self.labels = recipe.anatomy.read(source.entities)
            modelled = getattr(self.forward, "ch_names", ())
            renamed, self._steps = place_electrodes(self.data, recipe.montage, modelled)
        respelt = {
            name: respell(getattr(recipe.options, name), renamed, keys=name == "align")
            for name in _CHANNEL_OPTIONS
        }
        self._options = replace(recipe.options, **respelt)
        event = source.entities.get("event")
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
            "files": self._source.fingerprint(self.data),
            "entities": self._source.entities,
            "sensors": [(each["ch_name"], each["loc"][:3]) for each in channels],
            "reader": vars(self.recipe.reader),
            "events": self._events,
            "options": vars(replace(self._options, n_jobs=None)),
            "interactions": self.recipe.interactions,
            "anatomy": essence(self.forward, self.labels),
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
            subject=self._source.entities.get("subject", prepared.provenance.subject),
        )
        return replace(prepared, provenance=provenance)
