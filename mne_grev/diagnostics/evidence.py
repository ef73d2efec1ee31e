"""Measure everything that the findings rest on."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.blocks import count_windows
from ..core.frames import evenly
from ..core.linalg import RANK_TOLERANCE
from ..io.recording import Recording
from ..io.timeline import cut
from ..model.analysis import build_result, stated_order
from ..model.design import Design
from ..model.measure import measure
from ..model.moments import TooLittleDataError
from ..model.network import Usable
from ..model.options import Options
from ..model.order import Scale, descend
from ..model.plan import plan
from ..model.request import Prepared
from ..preprocessing.bandwidth import (
    LowPasses,
    Periodograms,
)
from ..preprocessing.spectrum import find_hum
from ..results.records import Provenance
from ..results.scales import main_scale
from ..results.verdicts import ReversalCheck
from .models import (
    NO_EQUATIONS,
    Equations,
    examine_models,
    lagged_moments,
    sample_pairs,
)
from .stationarity import amplitude_profiles, level_tests

# A confirmed link holds if it passes again at this level, uncorrected.
LEVEL = 0.05
# So many links tell the share that holds to within three points.
_MOST_LINKS = 300


@dataclass(frozen=True)
class Robustness:
    """The share of the confirmed links that pass again, uncorrected; NaN if untried.

    Attributes
    ----------
    n_confirmed : int
        The number of confirmed links among the pairs examined.
    both_halves : float
        In each half of the data.
    same_direction : float
        The share whose mTRGC is above zero in each half, significantly or not.
    half_order, double_order : float
        At those orders.
    """

    n_confirmed: int = 0
    both_halves: float = np.nan
    same_direction: float = np.nan
    half_order: float = np.nan
    double_order: float = np.nan


@dataclass(frozen=True)
class Examined:
    """The models of the analysis, or in ``refusal`` why there are none."""

    order: int | np.ndarray | None = None
    ceiling: int | None = None
    at_ceiling: bool = False
    rates: list[float] = field(default_factory=list)
    n_samples: int = 0
    n_weights: int = 0
    equations: Equations = NO_EQUATIONS
    robustness: Robustness = field(default_factory=Robustness)
    refusal: str = ""


@dataclass(frozen=True)
class Evidence:
    """Measurements on the cleaned signals, which are channels or node components."""

    names: list[str]
    sfreq: float
    options: Options
    provenance: Provenance
    flat: np.ndarray
    copies: np.ndarray
    rank: int
    level: dict[str, np.ndarray]
    amplitude: dict[str, tuple[np.ndarray, np.ndarray]]
    spectrum: np.ndarray
    edge: float | None
    lines_left: list[float]
    fitted: Examined

    def amplitude_ratio(self, axis: str) -> np.ndarray:
        """Return each signal's highest RMS over its lowest."""
        rms = self.amplitude[axis][0]
        return np.where(self.flat, np.nan, rms.max(axis=1) / rms.min(axis=1))


def gather(prepared: Prepared, design: Design | None) -> Evidence:
    """Measure the signals, and the models that the analysis would fit."""
    signals = prepared.recording
    if not len(signals.spans(1)):
        raise TooLittleDataError("Too little data: no two samples are contiguous.")
    n = len(prepared.network.names)
    whole = replace(prepared.network, wanted=~np.eye(n, dtype=bool))
    moments = lagged_moments(signals, whole, 1)
    usable = Usable.of(whole, moments, signals.silent_channels())
    periodograms = Periodograms.of(signals)
    freqs, shares = periodograms.freqs, periodograms.shares()
    edge = LowPasses.of(periodograms).bandwidth
    live = shares[shares.any(axis=1)] if shares.any() else np.nan * shares
    left = find_hum(signals, *Options().mains(signals.sfreq, None))
    # Beside a notch in a stop band, the little that the notch leaks looks like lines.
    leaked = edge is not None and bool(prepared.provenance.line_freqs)
    return Evidence(
        names=_numbered(whole.signals),
        sfreq=signals.sfreq,
        options=prepared.options,
        provenance=prepared.provenance,
        flat=usable.flat,
        copies=usable.copies,
        rank=int(np.sum(np.linalg.eigvalsh(usable.correlation) > RANK_TOLERANCE)),
        level=level_tests(signals),
        amplitude=amplitude_profiles(signals, (prepared.provenance.n_epochs or 0) > 1),
        spectrum=np.array([freqs, np.median(live, axis=0)]),
        edge=edge,
        lines_left=[] if leaked else left.lines,
        fitted=_examine(prepared, design),
    )


def _numbered(names: list[str]) -> list[str]:
    """Tell the components of a node apart."""
    counts, seen, found = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        found.append(f"{name} ({seen[name]})" if counts[name] > 1 else name)
    return found


def _examine(prepared: Prepared, design: Design | None) -> Examined:
    """Examine the models at the main scale. A refusal is a finding, not an error."""
    network, examined = prepared.network, Examined()
    try:
        if design is None or design.axis or design.lacks_evidence:
            temporal = replace(prepared, request=replace(prepared.request, axis=None))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The order chosen")  # a finding too
                design = plan(temporal, in_parts=True)
        ladder, coarsest = design.ladder(design.evidence), design.scales[-1]
        scale = design.scales[main_scale(ladder)]
        (recording,) = descend(prepared.recording, [scale.decim])
        highest = max(1, int(np.max(scale.order)))
        n_samples = count_windows(recording.spans(highest))
        if prepared.options.window:
            each = max(0, round(prepared.options.window * recording.sfreq) - highest)
            n_samples = min(n_samples, each * len(recording.units))
        examined = Examined(
            order=stated_order(design, ladder, prepared.options.per_pair),
            ceiling=coarsest.ceiling and coarsest.ceiling * coarsest.decim,
            at_ceiling=coarsest.at_ceiling,
            rates=[design.sfreq / decim for decim in design.decims],
            n_samples=n_samples,
            n_weights=network.model_size * highest,
        )
        equations = examine_models(recording, network, scale.order)
        robustness = examine_robustness(prepared, design)
    except ValueError as error:
        return replace(examined, refusal=str(error))
    return replace(examined, equations=equations, robustness=robustness)


def examine_robustness(prepared: Prepared, design: Design) -> Robustness:
    """Check the pooled data, broadband, and check its confirmed links again."""
    design = replace(
        design.at_chosen_scales(),
        test=prepared.options.test,
        reverse=True,
        keep_terms=False,
    )
    network = design.network

    def check(
        recording: Recording, wanted: np.ndarray, factor: float = 1
    ) -> ReversalCheck:
        scales = [
            Scale(np.ceil(factor * np.asarray(scale.order)).astype(int), scale.decim)
            for scale in design.scales
        ]
        own = replace(design, network=replace(network, wanted=wanted), scales=scales)
        return build_result(ReversalCheck, prepared, own, measure(recording, own))

    highest = max(1, *(int(np.max(scale.order)) for scale in design.scales))
    sampled = network.wanted & sample_pairs(network, highest)
    confirmed = np.flatnonzero(check(prepared.recording, sampled).confirmed)
    if not len(confirmed):
        return Robustness()
    links = np.zeros(sampled.shape, bool)
    links.flat[evenly(confirmed, _MOST_LINKS)] = True

    def again(recording: Recording, factor: float = 1) -> np.ndarray:
        try:
            found = check(recording, links, factor)
        except ValueError:  # too little data, or too much memory, for that order
            return np.full((2, links.sum()), np.nan)
        return np.array([found.get_data(name)[links] for name in ("p_link", "mtrgc")])

    def share(passed: np.ndarray, values: np.ndarray) -> float:
        return np.nan if np.isnan(values).all() else float(passed.mean())

    p, mtrgc = np.stack([again(half) for half in _halves(prepared.recording)], 1)
    lower, higher = (again(prepared.recording, factor)[0] for factor in (0.5, 2))
    return Robustness(
        n_confirmed=len(confirmed),
        both_halves=share((p <= LEVEL).all(axis=0), p.sum(axis=0)),
        same_direction=share((mtrgc > 0).all(axis=0), mtrgc.sum(axis=0)),
        half_order=share(lower <= LEVEL, lower),
        double_order=share(higher <= LEVEL, higher),
    )


def _halves(recording: Recording) -> list[Recording]:
    """Split the segments where half of their samples have passed."""
    segments = recording.segments
    passed = np.cumsum(segments[:, 1] - segments[:, 0]) - count_windows(segments) // 2
    number = passed.searchsorted(0)
    middle, end = segments[number, 1] - passed[number], segments[-1, 1]
    others = np.array([[middle, end]]), np.array([[0, middle]])
    return [replace(recording, segments=cut(segments, other)) for other in others]
