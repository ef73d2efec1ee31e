"""What a result records of the settings and of the work done on the data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import mne
import numpy as np
import scipy

from .. import __version__
from ..core.moments import NOISE_FLOOR
from ..inputs.containers import Container
from ..results.records import Provenance, Settings, plain
from ..results.summary import count
from ..utils.messages import listing
from .fitted import Fitted
from .network import Network
from .options import Options
from .rate import Rate
from .regions import describe_regions, inverse_name
from .selection import Selection

# What files hold in place of a subject's name.
_NO_SUBJECT = {"", "x", "0", "unknown", "anonymous", "none", "n/a"}
_MOST_NAMED = 32
# A line within this share of a multiple of the mains is a harmonic, and no alias.
_OFF_HARMONIC = 0.01


def describe_settings(options: Options, selection: Selection) -> Settings:
    """Return the shared keywords as used, with names in place of numbers."""
    names = np.array(list(selection.nodes), object)
    given = [*names[selection.given_nodes], *selection.given]
    indices = [list(names[selection.wanted.any(axis=axis)]) for axis in (1, 0)]
    return Settings(
        tmin=options.tmin,
        tmax=options.tmax,
        align=plain(options.align),
        decim=options.decim,
        remove_transients=options.remove_transients,
        line_freq=options.line_freq,
        detrend=options.detrend,
        difference=options.difference,
        remove_evoked=options.remove_evoked,
        order=options.order,
        per_pair=options.per_pair,
        indices=None if options.indices is None else indices,
        conditional=options.conditional is True or given or False,
        nodes=selection.nodes if selection.grouped else None,
        n_components=plain(options.n_components),
        inverse=inverse_name(options),
        orthogonalize=options.orthogonalize,
        estimator=options.estimator,
        window=options.window,
        step=options.step or (options.window and options.window / 2),
        pool=options.pool,
    )


def describe_preparing(
    cleaning: Provenance,
    container: Container,
    selection: Selection,
    network: Network,
    options: Options,
    fitted: Fitted,
) -> Provenance:
    """Complete the record of the cleaning, and put it into sentences."""
    sizes = zip(network.names, map(len, network.members), strict=True)
    done = replace(
        _describe_input(cleaning, container, selection, options),
        decim=fitted.rate.decim,
        bandwidth=fitted.rate.bandwidth,
        node_sizes=dict(sizes) if selection.grouped else {},
    )
    steps = [
        *_selection(done, fitted.unplugged),
        *_filters(done, options, list(fitted.cleaning.hum.mains)),
        *_models(options, fitted.rate, container.sfreq),
    ]
    return replace(done, steps=steps)


def _describe_input(
    provenance: Provenance, container: Container, selection: Selection, options: Options
) -> Provenance:
    """Add what is known of the input without reading it."""
    info, used = container.info, {*selection.channels, *selection.nodes}
    subject = str((info.get("subject_info") or {}).get("his_id") or "").strip()
    by_type = options.nodes is None and not used.issuperset(container.names)
    by_channels = isinstance(options.nodes, Mapping) and container.kind != "source"
    versions = {package.__name__: package.__version__ for package in (mne, np, scipy)}
    return replace(
        provenance,
        input=container.kind,
        subject=None if subject.lower() in _NO_SUBJECT else subject,
        highpass=plain(info.get("highpass")),
        lowpass=plain(info.get("lowpass")),
        annotations=container.annotations() if options.window else [],
        body_channels=_left_out_by_name(container, options, used) if by_type else [],
        good_channels=container.good_channels() if by_channels else [],
        versions={"mne-grev": __version__, **versions},
    )


def _left_out_by_name(
    container: Container, options: Options, used: set[str]
) -> list[str]:
    """Return the body channels that ``picks`` would otherwise have taken."""
    kinds = [options.picks] if isinstance(options.picks, str) else options.picks
    if kinds is not None and not (
        isinstance(kinds, list | tuple) and {"eeg", "data"} & set(kinds)
    ):
        return []
    return [name for name in container.body_channels() if name not in used]


def _selection(done: Provenance, unplugged: list[str]) -> Iterator[str]:
    excluded = done.excluded
    if unplugged:
        yield (
            f"Left out {len(unplugged)} channels that are flat or railed: "
            f"{listing(unplugged, _MOST_NAMED)}."
        )
    if done.body_channels:
        names = listing(done.body_channels, _MOST_NAMED)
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


def _filters(done: Provenance, options: Options, mains: list[float]) -> Iterator[str]:
    if done.alignment is not None and done.alignment.status in (
        "corrected",
        "unresolved",
    ):
        yield done.alignment.summary
    if done.projectors:
        yield f"Applied the inactive projectors {listing(done.projectors)}."
    if options.degree:
        yield f"Removed a polynomial of degree {options.degree} from each segment."
    if done.line_freqs:
        yield _describe_hum(done.line_freqs, mains)
    if done.drift_removed:
        yield "Removed slow drift."
    if options.difference:
        yield f"Took differences of order {options.difference}."
    if done.evoked_removed:
        yield (
            "Removed the evoked response of "
            f"{count(done.evoked_removed, 'event type')}."
        )


def _describe_hum(lines: list[float], mains: list[float]) -> str:
    """Name the mains, and tell its harmonics from those that sampling folded back."""
    ratios = np.divide.outer(lines, mains)
    harmonic = (np.abs(ratios - np.rint(ratios)) < _OFF_HARMONIC * ratios).any(axis=1)
    others = {
        "its harmonics": [
            line for line in np.compress(harmonic, lines) if line > 1.5 * max(mains)
        ],
        "their aliases": np.compress(~harmonic, lines).tolist(),
    }
    parts = [
        f"{name} at {_in_hz(some)}"
        for name, some in {"mains hum": mains, **others}.items()
        if some
    ]
    return f"Removed {', and '.join(parts)}."


def _in_hz(freqs: list[float]) -> str:
    return ", ".join(dict.fromkeys(f"{freq:.3g}" for freq in freqs)) + " Hz"


def _models(options: Options, rate: Rate, sfreq: float) -> Iterator[str]:
    if options.in_source_space:
        yield describe_regions(options)
    elif options.n_components:
        yield "Reduced nodes to their principal components."
    if rate.decim > 1:
        yield (
            f"Averaged every {rate.decim} samples, to fit the models at "
            f"{sfreq / rate.decim:.4g} Hz."
        )
    if rate.floor > NOISE_FLOOR:
        yield (
            "Filled the stop band of a low-pass with a white noise floor at "
            f"{10 * np.log10(rate.floor):.0f} dB."
        )
    if options.orthogonalize:
        yield "Corrected leakage by orthogonalising the innovations."


def describe_unusable(provenance: Provenance) -> list[str]:
    """Return sentences that name the channels whose links are NaN, and why."""
    reasons: dict[str, list[Any]] = {
        "Flat channels": provenance.flat,
        "Channels that are copies up to scale": [
            tuple(pair) for pair in provenance.copies
        ],
        "Perfectly predictable channels, such as test signals and channels recorded "
        "at a lower rate,": provenance.predictable,
        "Unstable channels, which grow without bound,": provenance.unstable,
    }
    return [
        f"{reason} give NaN links: {listing(names, _MOST_NAMED)}."
        for reason, names in reasons.items()
        if names
    ]
