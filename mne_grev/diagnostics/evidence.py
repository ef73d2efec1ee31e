"""Measure everything that the findings rest on."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ..analysis.options import Options
from ..analysis.preparing import Prepared, with_order
from ..analysis.summing import TooLittleDataError
from ..analysis.usable import Usable
from ..core.blocks import count_windows
from ..core.linalg import RANK_TOLERANCE
from ..core.workers import Workers
from ..inputs.hum import find_hum
from ..inputs.options import CleaningOptions
from ..results.records import Provenance
from .models import NO_EQUATIONS, Equations, examine_models, lagged_moments
from .robustness import Robustness, examine_robustness
from .stationarity import amplitude_profiles, level_tests


@dataclass(frozen=True)
class Examined:
    """The models of the analysis, or in ``refusal`` why there are none."""

    order: int | np.ndarray | None = None
    ceiling: int | None = None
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


def gather(prepared: Prepared, workers: Workers) -> Evidence:
    """Measure the signals, and the models that the analysis would fit."""
    signals, cleaning = prepared.signals, prepared.fitted.cleaning
    if not len(signals.spans(1)):
        raise TooLittleDataError("Too little data: no two samples are contiguous.")
    n = len(prepared.network.names)
    whole = replace(prepared.network, wanted=~np.eye(n, dtype=bool))
    moments = lagged_moments(signals, whole, 1, workers)
    usable = Usable.of(whole, moments, signals.silent_channels())
    low_pass, shares = cleaning.content.low_pass, cleaning.content.shares
    live = shares[shares.any(axis=1)] if shares.any() else np.nan * shares
    left = find_hum(signals, CleaningOptions().mains(signals.sfreq, None))
    # Beside a notch in a stop band, the little that the notch leaks looks like lines.
    leaked = low_pass is not None and bool(cleaning.hum.lines)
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
        spectrum=np.array([cleaning.content.freqs, np.median(live, axis=0)]),
        edge=low_pass.edge if low_pass else None,
        lines_left=[] if leaked else left.lines,
        fitted=_examine(prepared, workers),
    )


def _numbered(names: list[str]) -> list[str]:
    """Tell the components of a node apart."""
    counts, seen, found = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        found.append(f"{name} ({seen[name]})" if counts[name] > 1 else name)
    return found


def _examine(prepared: Prepared, workers: Workers) -> Examined:
    """Choose the order and examine the models. A refusal is a finding, not an error."""
    recording, network, examined = prepared.recording, prepared.network, Examined()
    try:
        if prepared.choice is None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The order chosen")  # a finding too
                prepared = with_order(prepared, workers)
        highest = max(1, int(np.max(prepared.order)))
        n_samples = count_windows(recording.spans(highest))
        if prepared.options.window:
            each = max(0, round(prepared.options.window * recording.sfreq) - highest)
            n_samples = min(n_samples, each * len(recording.units))
        order, ceiling = prepared.order * prepared.decim, prepared.settings.max_order
        examined = Examined(order, ceiling, n_samples, network.model_size * highest)
        equations = examine_models(recording, network, prepared.order, workers)
        robustness = examine_robustness(prepared, workers)
    except ValueError as error:
        return replace(examined, refusal=str(error))
    return replace(examined, equations=equations, robustness=robustness)
