"""Fill a result's arrays, window by window and order by order."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.links import Recipe
from ..core.workers import Workers
from ..inputs.recording import Recording
from ..utils.messages import warn
from ..utils.progress import progress
from .design import Design
from .fitting import Measured, TooLittleDataError, measure_links, measure_names
from .frequencies import Spectrum
from .record import note_unusable


class Runner:
    """Carries out one recipe on any number of recordings."""

    def __init__(
        self,
        design: Design,
        recipe: Recipe,
        order: int | np.ndarray,
        spectrum: Spectrum | None,
        provenance: dict[str, Any],
        workers: Workers,
    ) -> None:
        self._design, self._recipe, self._workers = design, recipe, workers
        self._axis, self._provenance = (spectrum.size,) if spectrum else (), provenance
        if isinstance(order, int):
            self._orders = {order: self._design.pairs}
        else:
            self._orders = {p: order == p for p in np.unique(order[order > 0]).tolist()}
        self._warnings: dict[str, None] = {}
        self._refusal: TooLittleDataError | None = None
        self._fitted = False

    def fill(
        self, recording: Recording, starts: np.ndarray, window: int | None
    ) -> dict[str, Any]:
        """Return the measures, times and provenance of one result."""
        wanted = self._design.wanted
        shape = *wanted.shape, *self._axis, len(starts)
        measures = {
            name: np.full(shape, np.nan) for name in measure_names(self._recipe)
        }
        plans, counts, skipped = [], [], 0
        times = enumerate(starts.tolist())
        for time, start in progress(times, len(starts), "Windows") if window else times:
            found = self._measure(recording, start, window)
            skipped += not found
            for some in found:
                keep = wanted[*some.ends]
                rows = slice(None) if keep.all() else keep
                for name in measures if keep.any() else ():
                    measures[name][*some.ends[:, rows], ..., time] = some.measures[
                        name
                    ][rows]
                counts.append((some.n_samples, some.n_blocks))
                if some.plan.flat.any() or len(some.plan.copies):
                    plans.append(some.plan)

        provenance = self._provenance | {"steps": list(self._provenance["steps"])}
        typical = sorted(counts)[len(counts) // 2] if counts else (0, 0)
        provenance["n_samples"], provenance["n_blocks"] = typical
        sentences = note_unusable(plans, provenance)
        if skipped:
            sentences.append(
                f"{skipped} window(s) or unit(s) with too little clean data are NaN."
            )
            provenance["steps"].append(sentences[-1])
        self._warnings |= dict.fromkeys(sentences)
        if window is None:
            return {
                "measures": {k: v[..., 0] for k, v in measures.items()},
                "provenance": provenance,
            }
        centres = recording.onsets[0] + (starts + (window - 1) / 2) / recording.sfreq
        return {"measures": measures, "provenance": provenance, "times": centres}

    def _measure(
        self, recording: Recording, start: int, window: int | None
    ) -> list[Measured]:
        if window and start >= np.diff(recording.bounds).max():
            return []
        part = recording.crop(start, start + window) if window else recording
        try:
            found = [
                measure_links(
                    part, self._design, pairs, order, self._recipe, self._workers
                )
                for order, pairs in self._orders.items()
            ]
        except TooLittleDataError as error:
            self._refusal = error
            return []
        self._fitted = True
        return found

    def finish(self) -> None:
        """Refuse if no part had enough data, and warn of any links left NaN."""
        if self._refusal is not None and not self._fitted:
            raise self._refusal
        for sentence in self._warnings:
            warn(sentence)
