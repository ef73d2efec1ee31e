"""What is done to each recording, from its file to its results."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import mne

from ..analysis import check_time_reversal, select_order
from ..diagnostics import diagnose
from ..results import ReversalCheck
from .epoching import cut_epochs
from .montage import place_electrodes, respell
from .outputs import Findings
from .readers import Reader
from .sources import Source

_CHANNEL_OPTIONS = ("picks", "indices", "conditional", "nodes")


def _taken_by(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    known = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in known}


@dataclass(frozen=True)
class Recipe:
    """The settings that all recordings of a call share; see :func:`check_files`.

    Attributes
    ----------
    options : dict
        The keywords of :func:`check_time_reversal` that shape the result.
    """

    options: dict[str, Any]
    reader: Reader
    montage: Any
    events: Sequence[str]
    report: bool


class OpenRecording:
    """A recording whose header is read and whose electrodes are placed.

    Attributes
    ----------
    data : Raw | Epochs
        The recording.
    options : dict
        The keywords of its analysis, in its own spelling of the channels.
    """

    def __init__(self, source: Source, recipe: Recipe) -> None:
        self._source, self._recipe = source, recipe
        with mne.use_log_level("warning"):
            self.data = source.read(recipe.reader)
            renamed, self._steps = place_electrodes(self.data, recipe.montage)
        self.options = recipe.options | {
            name: respell(recipe.options[name], renamed) for name in _CHANNEL_OPTIONS
        }
        event = source.entities.get("event")
        self._events = list(recipe.events) if event is None else [event]

    def ingredients(self) -> dict[str, Any]:
        """Return all that the results depend on."""
        channels = self.data.info["chs"]
        return {
            "files": self._source.fingerprint(self.data),
            "entities": self._source.entities,
            "sensors": [(each["ch_name"], each["loc"][:3]) for each in channels],
            "reader": vars(self._recipe.reader),
            "events": self._events,
            "options": self.options,
        }

    def choose_order(self, n_jobs: int | None) -> dict[str, int]:
        """Return the order that suits this recording."""
        data, options, _ = self._epoched()
        keywords = _taken_by(select_order, options | {"n_jobs": n_jobs})
        chosen = select_order(data, criterion=options["order"], **keywords)
        return {"order": int(chosen.order)}

    def analyse(self, shared: dict[str, int], n_jobs: int | None) -> Findings:
        """Check and diagnose the recording, with ``shared`` keywords on top."""
        data, options, steps = self._epoched()
        options = options | shared | {"n_jobs": n_jobs}
        check = cast(ReversalCheck, check_time_reversal(data, **options))
        check.provenance = replace(
            check.provenance,
            steps=[*steps, *check.provenance.steps],
            subject=self._source.entities.get("subject", check.provenance.subject),
        )
        return Findings(check, diagnose(data, **_taken_by(diagnose, options)))

    def _epoched(self) -> tuple[Any, dict[str, Any], list[str]]:
        """Return the data to analyse, their keywords, and the steps taken so far."""
        if not self._events:
            return self.data, self.options, self._steps
        span = self.options["tmin"], self.options["tmax"]
        with mne.use_log_level("warning"):
            epochs, step = cut_epochs(self.data, self._events, *span)
        return epochs, self.options, [*self._steps, step]
