"""The steps that every analysis goes through."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar

import mne
import numpy as np

from ..core.blocks import MOST_BLOCKS
from ..core.links import Recipe
from ..core.workers import Workers, start_workers
from ..inputs.cleaning import clean
from ..inputs.opening import open_input
from ..inputs.recording import Recording
from ..results import Result
from ..utils.limits import check_memory
from ..utils.messages import logger, warn
from ..utils.progress import progress
from . import record, spatial
from .design import make_design, node_channels, node_sensors
from .fitting import check_workspace, measure_names
from .frequencies import Spectrum
from .ordering import Choice, choose_order
from .request import Request
from .runner import Runner

Kind = TypeVar("Kind", bound=Result)


@contextmanager
def open_analysis(data: Any, request: Request) -> Iterator[Analysis]:
    """Set the log level and the threads, and look at the data without reading them."""
    level = (
        nullcontext() if request.verbose is None else mne.use_log_level(request.verbose)
    )
    with level, start_workers(request.n_jobs, progress) as workers:
        try:
            yield Analysis(data, request, workers)
        except np.linalg.LinAlgError as error:
            raise ValueError(
                "A model could not be fitted, because some signals are almost exact "
                "combinations of the others' past. Lower the order, fit fewer signals "
                "together, or downsample heavily filtered data."
            ) from error


class Analysis:
    """One request on one input: :meth:`load`, :meth:`choose_order`, :meth:`run`."""

    recording: Recording

    def __init__(self, data: Any, request: Request, workers: Workers) -> None:
        self.request, self.workers = request, workers
        self.container = open_input(data, request.sfreq, request.names)
        self.sfreq = self.container.sfreq
        self.nodes = node_channels(self.container, request)
        self.design = make_design(self.container, request, self.nodes)
        self.settings = record.settings(request, self.design, self.nodes)
        self.provenance: dict[str, Any] = {}

    def load(self) -> None:
        """Read and clean the data."""
        request, container = self.request, self.container
        if request.nodes is None:
            order = (
                request.order
                if not isinstance(request.order, str)
                else request.max_order
            )
            check_workspace(self.design, int(order or 1), 1)
        else:
            counts = spatial.component_counts(request.n_components, self.design.names)
        timeline = container.read(self.design.variables, request.tmin, request.tmax)
        mains = container.info.get("line_freq")
        self.recording, done = clean(timeline, request.cleaning, mains, self.workers)
        self.provenance = record.source(container) | done
        self.provenance |= {
            "steps": record.steps(done, request),
            "order_at_ceiling": False,
        }
        for step in self.provenance["steps"]:
            logger.info(step)
        if request.nodes is not None:
            types = container.sensors(self.design.variables)[1]
            self.recording, self.design = spatial.reduce_nodes(
                self.recording, self.design, counts, types
            )
        if request.orthogonalize:
            self.recording = spatial.orthogonalize(
                self.recording, self.design, request, self.workers
            )

    def choose_order(self, window: int | None = None) -> Choice:
        """Choose the order on all data, within what a window or a unit can support."""
        recording, part = self.recording, None
        if window or not self.request.cleaning.pool:
            longest = int(np.diff(recording.segments).max())
            count = min(len(recording.onsets), len(recording.segments))
            part = (
                count if self.request.cleaning.pool else 1,
                min(longest, window or longest),
            )
        choice = choose_order(recording, self.design, self.request, self.workers, part)
        self.settings["max_order"] = choice.ceiling
        self.provenance["order_at_ceiling"] = choice.at_ceiling
        if choice.at_ceiling:
            warn(
                f"The order chosen by {self.request.order.upper()} is at its ceiling, "
                f"max_order={choice.ceiling}, as is usual for filtered or oversampled "
                "data. Longer delays are not modelled: raise max_order or downsample."
            )
        return choice

    def run(
        self,
        kind: type[Kind],
        recipe: Recipe,
        spectrum: Spectrum | None = None,
        **settings: Any,
    ) -> Kind | list[Kind]:
        """Carry out a recipe, and return one result or one for each unit."""
        request = self.request
        if spectrum is not None:
            omega = 2 * np.pi / self.sfreq * spectrum.freqs
            recipe = replace(recipe, omega=omega, averages=spectrum.averages)
        self._check_size(recipe, spectrum, 1)
        self.load()
        recipe = replace(recipe, scale=self.recording.scale)
        starts, window = self._windows()
        n_units = 1 if request.cleaning.pool else len(self.recording.onsets)
        self._check_size(recipe, spectrum, len(starts) * n_units)
        order = request.order
        order = (
            self.choose_order(window).order if isinstance(order, str) else int(order)
        )

        positions, types = node_sensors(self.container, self.nodes)
        fields: dict[str, Any] = {"positions": positions, "ch_types": types}
        fields |= {"names": self.design.names, "sfreq": self.sfreq, "order": order}
        fields |= spectrum.axis if spectrum else {}
        fields["settings"] = self.settings | settings
        runner = Runner(
            self.design, recipe, order, spectrum, self.provenance, self.workers
        )
        if request.cleaning.pool:
            results = [kind(**fields, **runner.fill(self.recording, starts, window))]
        else:
            units = progress(map(self.recording.unit, range(n_units)), n_units, "Units")
            results = [
                kind(**deepcopy(fields), **runner.fill(u, starts, window))
                for u in units
            ]
        runner.finish()
        return results[0] if request.cleaning.pool else results

    def _check_size(
        self, recipe: Recipe, spectrum: Spectrum | None, n_parts: int
    ) -> None:
        n, size = len(self.design.names), spectrum.size if spectrum else 1
        kept = n**2 * size * n_parts * len(measure_names(recipe))
        each = 5 * MOST_BLOCKS if recipe.errors else 6
        working = int(np.count_nonzero(self.design.pairs)) * size * each
        if spectrum and recipe.directed:
            working += 8 * n**2 * len(spectrum.freqs)
        check_memory(
            kept + working,
            f"{n} x {n} links at {size:,} frequencies in {n_parts:,} windows or units",
            "Pick fewer channels, frequencies or windows, or use bands=",
        )

    def _windows(self) -> tuple[np.ndarray, int | None]:
        """Return the first sample of each window within a unit, and their length."""
        request, longest = self.request, int(np.diff(self.recording.bounds).max())
        if request.window is None:
            return np.zeros(1, int), None
        window = max(1, round(request.window * self.sfreq))
        step = self.settings["step"] = float(request.step or request.window / 2)
        if window > longest:
            raise ValueError(
                f"window={request.window:g} s is longer than the data, which last "
                f"{longest / self.sfreq:g} s. It is in seconds."
            )
        if np.ptp(self.recording.onsets) > 0.5 / self.sfreq:
            raise ValueError(
                "With window=, all epochs must start at the same time. Pass tmin=."
            )
        hop = max(1.0, step * self.sfreq)
        return np.rint(np.arange(0, longest - window + 0.5, hop)).astype(int), window
