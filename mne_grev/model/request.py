"""From the caller's data and keywords to clean signals, laid out as nodes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import mne
import numpy as np
import scipy

from .. import __version__
from ..core.blocks import count_windows
from ..io import open_input
from ..io.base import Input
from ..io.head_models import inverse_name
from ..io.recording import Recording, Status
from ..io.timeline import NO_SPANS, in_order
from ..preprocessing.channels import (
    FilteredBands,
    PredictableChannels,
    UnstableChannels,
    UnusedInputs,
)
from ..preprocessing.delays.step import Delays
from ..preprocessing.drift import Differences, Drift, Trend
from ..preprocessing.evoked import Evoked
from ..preprocessing.line_noise import LineNoise
from ..preprocessing.overlap import Overlap
from ..preprocessing.pipeline import Pipeline
from ..preprocessing.samples import Crop, read_samples
from ..preprocessing.spatial import Components, NodeSignals, Projectors, Regions
from ..preprocessing.transients import Transients
from ..results.records import Excluded, Provenance, Settings, plain
from ..utils.messages import MOST_NAMED, listing, logger, warn
from .frequencies import FrequencyAxis, make_axis
from .leakage import Orthogonalize
from .memory import Job, check_job, result_size
from .network import Network
from .noise import noise_shares
from .options import Options
from .order import MOST_DIRECT_LAGS
from .selection import Selection, component_counts, resolve_regions, select
from .tapers import with_wavelet_windows

# What files hold in place of a subject's name.
_NO_SUBJECT = {"", "x", "0", "unknown", "anonymous", "none", "n/a"}


@dataclass(frozen=True)
class Prepared:
    """Data that are ready to be measured.

    Attributes
    ----------
    request : Request
        What was asked for.
    pipeline : Pipeline
        The fitted steps.
    recording : Recording
        The clean signals of the nodes, at the rate of the input.
    network : Network
        The nodes and links.
    settings, provenance
        The keywords as used, and what was done.
    groups : ndarray | None
        The condition of each epoch; see :func:`read_samples`.
    """

    request: Request
    pipeline: Pipeline
    recording: Recording
    network: Network
    settings: Settings
    provenance: Provenance
    groups: np.ndarray | None = None

    @property
    def options(self) -> Options:
        """The keywords."""
        return self.request.options

    def through(self, pipeline: Pipeline, links: np.ndarray | None = None) -> Prepared:
        """Prepare the same data by another pipeline, for these links."""
        pipeline, recording = pipeline.fit_apply(
            self.request.read(pipeline, self.groups)
        )
        network = self.network if links is None else replace(self.network, wanted=links)
        return replace(self, pipeline=pipeline, recording=recording, network=network)

    def realigned(self, only_evident: bool = False) -> Prepared | None:
        """Return the data without any possible delays, for the links in doubt."""
        delays = self.pipeline.find(Delays)
        if delays is None or (other := delays.alternative()) is None:
            return None
        if only_evident and delays.best() is delays:
            return None
        links = self.own_links
        if self.pipeline.apart:
            links = links & delays.in_doubt(self.network.names)
        return (
            self.through(self.pipeline.swap(Delays, other), links)
            if links.any()
            else None
        )

    @property
    def own_links(self) -> np.ndarray:
        """The wanted links that are not read from any data of :meth:`spared`."""
        own = self.network.wanted
        for step in self.pipeline.steps if self.pipeline.apart else ():
            if (links := step.spares(self.network.names)) is not None:
                own = own & ~links
        return own

    def spared(self) -> Iterator[Prepared]:
        """Yield the data without each step that some links are spared, for those links.

        Where two of these have a link, the later one is right.
        """
        wanted = self.network.wanted
        for step in self.pipeline.steps if self.pipeline.apart else ():
            links = step.spares(self.network.names)
            if links is not None and (links := links & wanted).any():
                other = self.through(self.pipeline.without(step), links)
                yield other
                yield from other.spared()
                wanted = wanted & ~links


@dataclass(frozen=True)
class Request:
    """What the keywords ask of one input, before any of it is read.

    Attributes
    ----------
    data : Input
        The input.
    options : Options
        The keywords.
    selection : Selection
        The nodes and links.
    axis : FrequencyAxis | None
        The frequencies or bands, or None for temporal GC.
    """

    data: Input
    options: Options
    selection: Selection
    axis: FrequencyAxis | None

    @classmethod
    def of(cls, data: Any, options: Options) -> Request:
        """Resolve the keywords, and refuse what is known to be wrong or too large."""
        opened = open_input(data, options.sfreq, options.names, options.events)
        opened, options = resolve_regions(opened, options)
        selection = select(opened, options)
        axis = _frequency_axis(options, opened.sfreq)
        options = with_wavelet_windows(options, axis, opened.sfreq)
        _refuse_early(selection, options, axis)
        return cls(opened, options, selection, axis)

    def pipeline(self) -> Pipeline:
        """Return the steps that the keywords ask for, not yet fitted."""
        data, options, channels = self.data, self.options, self.selection.channels
        projection = data.projection(channels)
        delays = None
        if options.align is not None and (data.kind, options.align) != (
            "source",
            "auto",
        ):
            delays = Delays.of(data, projection.channels, options.align)
        drift = None
        if options.detrend == "local" or (
            options.detrend == "auto" and not options.difference
        ):
            slowest = self.axis.slowest if self.axis else np.inf
            drift = Drift(options.detrend == "local", options.remove_evoked, slowest)
        # A model of a given order gets no noise floor, unless delays were removed: the
        # small error of that would stand out in the stop band of a low-pass.
        plain = options.method == "var" and not options.has_ladder
        plain = plain and not (delays and delays.record.delays)
        steps = [
            Overlap() if options.pool else None,
            UnstableChannels(),
            Transients() if options.remove_transients else None,
            delays,
            Projectors(projection, channels, options.in_source_space),
            Trend(options.degree) if options.degree else None,
            LineNoise(),
            drift,
            Differences(options.difference) if options.difference else None,
            PredictableChannels(),
            Evoked(options.pool) if options.remove_evoked else None,
            Crop(options.tmin, options.tmax),
            UnusedInputs() if options.takes_all_channels else None,
            self._nodes() if self.selection.grouped else None,
            Orthogonalize(self.selection, options) if options.orthogonalize else None,
            FilteredBands(low_passes=not plain, notches=self.axis is not None),
        ]
        mains = options.mains(data.sfreq, data.info.get("line_freq"))
        joined = self.selection.grouped or options.conditional or options.orthogonalize
        return Pipeline(
            [step for step in steps if step is not None],
            mains,
            not (joined or projection.matrices),
        )

    def _nodes(self) -> NodeSignals:
        selection, options = self.selection, self.options
        counts = component_counts(options.n_components, list(selection.nodes))
        counts = {name: counts[name] for name in selection.needed}
        if options.in_source_space:
            return Regions(
                counts=counts,
                given=selection.given,
                regions=options.nodes,
                info=self.data.info,
                forward=options.forward,
                inverse=options.inverse,
            )
        return Components(
            counts=counts,
            given=selection.given,
            sizes=[len(selection.nodes[name]) for name in counts],
            types=self.data.types(selection.channels) or [""] * len(selection.channels),
        )

    def read(self, pipeline: Pipeline, groups: np.ndarray | None = None) -> Recording:
        """Read what a pipeline needs; see :func:`read_samples` for ``groups``."""
        names, options = pipeline.inputs(self.selection.channels), self.options
        return read_samples(self.data, names, options.tmin, options.tmax, groups)

    def prepare(
        self, pipeline: Pipeline | None = None, groups: np.ndarray | None = None
    ) -> Prepared:
        """Read the data, and fit and apply a pipeline, by default :meth:`pipeline`."""
        pipeline = pipeline or self.pipeline()
        pipeline, recording = pipeline.fit_apply(self.read(pipeline, groups))
        request = self
        if Status.UNUSED in recording.status.values():
            picked = replace(self.options, picks=recording.names)
            request = replace(self, selection=select(self.data, picked))
        network = Network.lay_out(request.selection, recording.names)
        provenance = _provenance(request, pipeline, recording, network)
        for sentence in provenance.steps:
            logger.info(sentence)
        if provenance.body_channels:
            warn(
                "Left out channels that are typed as EEG but named otherwise: "
                f"{listing(provenance.body_channels, MOST_NAMED)}. "
                "To keep such a channel, name it in picks=. If it records the eyes, "
                "heart, muscles or movement, set its channel type."
            )
        settings = _settings(request.options, request.selection)
        return Prepared(
            request, pipeline, recording, network, settings, provenance, groups
        )


def prepare(data: Any, options: Options) -> Prepared:
    """Select, clean and project the data as the keywords ask."""
    return Request.of(data, options).prepare()


def _frequency_axis(options: Options, sfreq: float) -> FrequencyAxis | None:
    if not options.spectral and options.freqs is None and options.bands is None:
        return None
    return make_axis(
        sfreq,
        options.freqs,
        options.bands,
        options.fmin,
        options.fmax,
        options.freq_step,
    )


def _refuse_early(
    selection: Selection, options: Options, axis: FrequencyAxis | None
) -> None:
    """Refuse what is known to be wrong or too large before the data are read."""
    result_size(
        len(selection.nodes), len(axis) if axis else 1, n_parts=1, n_measures=10
    )
    if selection.grouped:
        component_counts(options.n_components, list(selection.nodes))
    else:
        order = options.max_order if isinstance(options.order, str) else options.order
        lags = (order or 1) // options.plain_decim
        network = Network.lay_out(selection, selection.channels)
        check_job(
            Job(network, min(lags, MOST_DIRECT_LAGS) if options.has_ladder else lags)
        )


def _settings(options: Options, selection: Selection) -> Settings:
    """Return the keywords as used, with names in place of numbers."""
    names = np.array(list(selection.nodes), object)
    given = [*names[selection.given_nodes], *selection.given]
    indices = [list(names[selection.wanted.any(axis=axis)]) for axis in (1, 0)]
    resolved = {
        "indices": None if options.indices is None else indices,
        "conditional": options.conditional is True or given or False,
        "nodes": selection.nodes if selection.grouped else None,
        "inverse": inverse_name(options.inverse) if options.in_source_space else None,
        "step": options.step or (options.window and options.window / 2),
        "test": None,
        **({} if options.method == "var" else {"order": None, "estimator": None}),
        "decim": options.plain_decim if options.plain_decim > 1 else options.decim,
    }
    asked = {name: value for name, value in vars(options).items() if name in Settings()}
    return Settings.from_mapping(asked | resolved)


def _provenance(
    request: Request, pipeline: Pipeline, recording: Recording, network: Network
) -> Provenance:
    """Record what the input is, how much of it is used, and what was done to it."""
    data, options, selection = request.data, request.options, request.selection
    subject = str((data.info.get("subject_info") or {}).get("his_id") or "").strip()
    by_channels = isinstance(options.nodes, Mapping) and data.kind != "source"
    versions = {package.__name__: package.__version__ for package in (mne, np, scipy)}
    sizes = zip(network.names, map(len, network.members), strict=True)
    done = Provenance(
        input=data.kind,
        subject=None if subject.lower() in _NO_SUBJECT else subject,
        highpass=plain(data.info.get("highpass")),
        lowpass=plain(data.info.get("lowpass")),
        annotations=data.annotations() if options.window else [],
        body_channels=_left_out_by_name(request),
        good_channels=data.good_channels() if by_channels else [],
        bads=[] if data.kind == "source" else list(data.info.get("bads", [])),
        reference=None
        if options.in_source_space
        else data.reference(selection.channels),
        noise=noise_shares(recording, network),
        versions={"mne-grev": __version__, **versions},
        node_sizes=dict(sizes) if selection.grouped else {},
        decim=options.plain_decim,
        predictable=recording.having(Status.PREDICTABLE),
        unstable=recording.having(Status.UNSTABLE),
        **amounts(recording),
        **pipeline.facts(),
    )
    return replace(done, steps=[*_left_out(done), *pipeline.describe()])


def amounts(recording: Recording) -> dict[str, Any]:
    """Return the entries of the provenance that say which data are used."""
    # The epoch that the removal of an evoked response uses up has served its part.
    used_up = recording.cuts.get("evoked", NO_SPANS)
    whole = replace(recording, segments=in_order(np.r_[recording.segments, used_up]))
    sfreq, units, used = recording.sfreq, recording.units, count_windows(whole.spans(0))
    seconds = {why: count_windows(spans) / sfreq for why, spans in whole.cuts.items()}
    seconds["overlap"] = (count_windows(whole.segments) - used) / sfreq
    assert units.fingerprints is not None
    return {
        "n_runs": len(np.unique(units.runs)),
        "n_epochs": 0 if units.events is None else len(units),
        "n_segments": len(whole.segments),
        "duration": used / sfreq,
        "excluded": Excluded.from_mapping(
            {why: seconds.get(why, 0.0) for why in Excluded()}
        ),
        "fingerprints": [digest for unit in units.fingerprints for digest in unit],
    }


def _left_out_by_name(request: Request) -> list[str]:
    """Return the body channels that ``picks`` would otherwise have taken."""
    options, selection = request.options, request.selection
    kinds = [options.picks] if isinstance(options.picks, str) else options.picks
    by_type = kinds is None or (
        isinstance(kinds, list | tuple) and bool({"eeg", "data"} & set(kinds))
    )
    if options.nodes is not None or not by_type:
        return []
    used = {*selection.channels, *selection.nodes}
    return [name for name in request.data.body_channels() if name not in used]


def _left_out(done: Provenance) -> Iterator[str]:
    excluded = done.excluded
    if done.body_channels:
        names = listing(done.body_channels, MOST_NAMED)
        yield f"Left out channels that are typed as EEG but named otherwise: {names}."
    if excluded.annotated:
        yield f"Left out {excluded.annotated:.3g} s marked as bad."
    if excluded.constant:
        yield f"Left out {excluded.constant:.3g} s in which all channels were constant."
    if excluded.transient:
        yield (
            f"Left out {excluded.transient:.3g} s around pops, steps and other "
            "transients."
        )
    if excluded.overlap:
        yield f"Counted {excluded.overlap:.3g} s of overlap between epochs once."
    if (done.n_segments or 0) > 1:
        yield f"Kept lags within each of {done.n_segments} segments."
