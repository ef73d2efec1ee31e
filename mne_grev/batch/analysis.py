"""From a recording's file to its check, its diagnosis and its interactions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import mne

from ..diagnostics.diagnosis import diagnose_prepared
from ..interactions.api import interactions_of
from ..io import open_input
from ..io.atlas import SourceSpace
from ..io.head_models import channels_of, check_sensors, of_modelled_types
from ..model.options import Options, Thresholds
from ..model.plan import best_single_scale
from ..model.request import Prepared, prepare
from ..results import ReversalCheck
from ..results.interactions import Interactions
from ..stats.check import check_design, run_check
from ..stats.opinions import second_opinions
from ..utils.context import running
from ..utils.messages import listing, warn
from .anatomy import (
    ATLAS,
    Anatomy,
    anatomy_fingerprint,
    are_regions,
    place_electrodes,
    respell,
)
from .errors import one_line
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
    unreadable : ValueError | None
        Why those could not be read, if the check itself can do without them.
    unfinished : bool
        Whether an optional part failed for a cause that may pass, as lack of memory.
    """

    def __init__(self, file: RecordingFile, recipe: Recipe) -> None:
        self._file, self.recipe, self.unfinished = file, recipe, False
        self.forward: Any = None
        self.labels: Any = None
        self.unreadable: ValueError | None = None
        with mne.use_log_level("warning"):
            self.data = file.read(recipe.reader)
            try:
                self.forward, self.labels = recipe.anatomy.read(file.entities)
            except ValueError as error:
                if are_regions(recipe.options.nodes):
                    raise
                self.unreadable = error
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

    def split_by_model(self) -> tuple[list[str], list[str]]:
        """Return the picked channels that the head model has, and the few it lacks.

        Raise what would keep that model from placing any source. No data are read.
        """
        if self.unreadable is not None:
            raise self.unreadable
        forward, info = self.forward, self.data.info
        picked = open_input(self.data).pick(self._options.picks)
        names, known = (
            of_modelled_types(forward, info, picked),
            channels_of(forward, info),
        )
        used = [name for name in names if name in known]
        # If half are unknown, the model is of another montage, and the error says so.
        check_sensors(forward, info, used if len(used) > len(names) / 2 else names)
        if self.labels is not None:
            SourceSpace.of_model(forward).regions(self.labels)
        return used, [name for name in picked if name not in known]

    @contextmanager
    def optional(
        self, failure: str, fatal: tuple[type[Exception], ...] = ()
    ) -> Iterator[None]:
        """Turn any error but the ``fatal`` ones into a warning that begins so."""
        try:
            yield
        except fatal:
            raise
        except Exception as error:
            self.unfinished |= not isinstance(error, ValueError)
            warn(f"{failure} {one_line(error)}")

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
        diagnosis = interactions = None
        with recording.optional("The model was not diagnosed."):
            diagnosis = diagnose_prepared(prepared, design.knowing(check.ladder))
        with recording.optional("Interacting sources were not searched for."):
            interactions = _interactions(recording, prepared)
        opinions = []
        if recording.recipe.report:
            with recording.optional("The report has no second opinions."):
                opinions = second_opinions(prepared, check)
        return Findings(check, diagnosis, interactions, opinions)


def _note_shared_order(check: ReversalCheck, criterion: str) -> None:
    step = (
        f"Took the highest order that {criterion.upper()} chose in the study, "
        f"{check.order}."
    )
    check.provenance = replace(check.provenance, steps=[*check.provenance.steps, step])


def _interactions(recording: OpenRecording, prepared: Prepared) -> Interactions | None:
    """Search if that was asked for, with any head model. Unasked, search a cap."""
    recipe = recording.recipe
    has_model = recipe.anatomy.forward is not None
    asked = recipe.interactions is True or has_model
    if not recipe.interactions:
        return None
    if not (asked or _is_cap(recording, recording.data.ch_names)):
        return None
    picks, head = None, {}
    if has_model:
        with recording.optional("Interacting sources were not located."):
            picks, unknown = recording.split_by_model()
            head = {"forward": recording.forward, "labels": recording.labels}
            if unknown:
                warn(
                    f"Interacting sources were searched for without {listing(unknown)},"
                    " for which the head model has no position."
                )
    channels = _as_channels(recording, prepared, picks)
    if not (asked or _is_cap(recording, channels.recording.names)):
        return None
    rng = recipe.thresholds.rng
    return interactions_of(channels, recording.data.info, **head, rng=rng)


def _is_cap(recording: OpenRecording, names: list[str]) -> bool:
    """Tell whether enough of these channels are scalp sensors."""
    types = recording.data.get_channel_types(names)
    return sum(kind in _SCALP for kind in types) >= _FEWEST_FOR_SEARCH


def _as_channels(
    recording: OpenRecording, prepared: Prepared, picks: list[str] | None
) -> Prepared:
    """Return these or all picked channels, preparing again if the check had others."""
    options = prepared.options
    plain = options.nodes is None and options.indices is None
    same = picks is None or picks == prepared.request.selection.channels
    if plain and same and not options.orthogonalize:
        return prepared
    of_channels = replace(
        options,
        picks=options.picks if picks is None else picks,
        nodes=None,
        n_components=None,
        forward=None,
        inverse=None,
        indices=None,
        conditional=False,
        orthogonalize=False,
    )
    return recording.prepare(of_channels)
