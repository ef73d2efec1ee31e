"""Find the few sources behind the many links between sensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import mne
import numpy as np

from ..core.frames import typical_length
from ..core.moments import NOISE_FLOOR
from ..io.head_models import check_forward
from ..io.recording import Recording
from ..model.options import Align, Options, Verbose
from ..model.request import Prepared, prepare
from ..results.interactions import Interactions
from ..utils.checks import check_alpha, check_memory, check_positive, seed_of
from ..utils.context import running
from ..utils.docs import fill_doc
from ..utils.messages import logger
from .description import describe
from .dipoles import Head
from .links import find_links
from .search import n_surrogates
from .spectra import N_BLOCKS, Frames, cross_spectra, principal_components

# The band in Hz that holds the rhythms of EEG and MEG, below mains and most muscle.
_FMIN, _FMAX = 1.0, 45.0
# Models need no higher rate than this, in Hz and as a multiple of the band's top.
_RATE, _OVERSAMPLING = 160.0, 3.5
# A frame lasts a second, or as long as the epochs, and has at least this many samples.
_SHORTEST_FRAME = 16
# Smaller levels would need thousands of searches on surrogates.
_SMALLEST_ALPHA = 1e-3


class UnsuitableDataError(ValueError):
    """The data are too short, or have too few signals, for the search."""


@fill_doc
def find_interactions(
    data: Any,
    *,
    forward: Any = None,
    labels: Any = None,
    fmin: float | None = None,
    fmax: float | None = None,
    alpha: float = 0.05,
    rng: Any = None,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    events: Any = None,
    align: Align = "auto",
    decim: int | str = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> Interactions:
    """Find the sources that interact, and tell who drives whom.

    One link between two sources shows in hundreds of sensor pairs. This searches for
    the pairs of spatial patterns behind them, in the part of the cross-spectrum that
    volume conduction cannot make. It needs neither a head model nor full rank.

    Parameters
    ----------
    %(data)s
    forward : Forward | "sphere" | None
        A head model, to give each source a position. ``"sphere"`` fits MNE's sphere
        model to the montage. It has no part in the search.
    labels : list of Label | path-like | tuple | None
        The regions of that model: labels, or a volume atlas as in
        :func:`mne.extract_label_time_course`.
    fmin, fmax : float | None
        The frequencies to search, by default 1 to 45 Hz or as far as the data reach.
    alpha : float
        The chance of finding any interaction where there is none, 0.001 or more.
    rng : None | int | numpy.random.Generator
        The seed or generator of the surrogates.
    %(cleaning)s
    %(running)s

    Returns
    -------
    Interactions
        The interactions, strongest first. There may be none.

    Examples
    --------
    >>> found = find_interactions(raw, forward="sphere", rng=0)  # doctest: +SKIP
    >>> found.plot()  # doctest: +SKIP
    """
    options = Options.of(locals(), forward=None, fmin=None, fmax=None)
    _check_arguments(forward, labels, fmin, fmax, alpha)
    with running(n_jobs, verbose):
        prepared = prepare(data, options)
        first = data[0] if isinstance(data, list | tuple) else data
        return interactions_of(
            prepared,
            getattr(first, "info", None),
            forward=forward,
            labels=labels,
            fmin=fmin,
            fmax=fmax,
            alpha=alpha,
            rng=rng,
        )


def interactions_of(
    prepared: Prepared,
    info: mne.Info | None,
    *,
    forward: Any = None,
    labels: Any = None,
    fmin: float | None = None,
    fmax: float | None = None,
    alpha: float = 0.05,
    rng: Any = None,
) -> Interactions:
    """Search channels that are already prepared; ``info`` is their recording's."""
    recording = _slowed(
        prepared.recording.decimated(prepared.options.plain_decim), fmax or _FMAX
    )
    head = None
    if forward is not None:
        head = Head(forward, labels, _info_of(info, recording.names))
    bandwidth = prepared.provenance.bandwidth or np.inf
    frames = _frames(recording, fmin, min(fmax or _FMAX, bandwidth))
    _check_size(recording, frames)
    components = principal_components(recording.read, recording.n_channels, frames)
    if len(components.signals) < 2:
        raise UnsuitableDataError(
            "An interaction needs two independent signals, but the channels are flat "
            "or copies of one. Check picks and info['bads']."
        )
    spectra = cross_spectra(components)
    generator = np.random.default_rng(rng)
    links = find_links(components, spectra, alpha, NOISE_FLOOR, generator)
    found = describe(links, components, spectra, recording, prepared, head, alpha)
    found.settings = replace(
        prepared.settings,
        order=None,
        estimator=None,
        alpha=float(alpha),
        n_permutations=n_surrogates(alpha),
        rng=seed_of(rng),
    )
    for sentence in found.conclusions():
        logger.info(sentence)
    return found


def _check_arguments(
    forward: Any, labels: Any, fmin: Any, fmax: Any, alpha: Any
) -> None:
    if check_alpha(alpha) < _SMALLEST_ALPHA:
        raise ValueError(f"alpha must be at least {_SMALLEST_ALPHA}, got {alpha!r}.")
    if labels is not None and forward is None:
        raise ValueError("labels are regions of a head model: pass forward= too.")
    if not (isinstance(forward, str) and forward == "sphere") and forward is not None:
        check_forward(forward)
    if fmin is not None and not (isinstance(fmin, Real) and fmin == 0):
        check_positive("fmin", fmin)
    if fmax is not None and check_positive("fmax", fmax) <= (fmin or 0):
        raise ValueError(f"fmin={fmin} must lie below fmax={fmax}.")


def _info_of(info: mne.Info | None, names: list[str]) -> mne.Info:
    """Return the description of just these channels."""
    if info is None:
        raise TypeError("forward= needs a Raw or Epochs, which know their sensors.")
    return mne.pick_info(
        info, [info.ch_names.index(name) for name in names], verbose="error"
    )


def _slowed(recording: Recording, fmax: float) -> Recording:
    """Lower the rate further, since models of a quarter second cost its cube."""
    factor = max(int(recording.sfreq / max(_RATE, _OVERSAMPLING * fmax)), 1)
    return recording.decimated(factor)


def _frames(recording: Recording, fmin: float | None, fmax: float) -> Frames:
    """Choose frames of a second, or as long as most of the segments allow."""
    segments, sfreq = recording.spans(0), recording.sfreq
    typical = typical_length(segments, share=0.25)
    length = int(min(max(round(sfreq), _SHORTEST_FRAME), typical))
    if length < _SHORTEST_FRAME:
        raise UnsuitableDataError(
            f"The search needs stretches of {_SHORTEST_FRAME} samples at {sfreq:.4g} "
            f"Hz, but most have {typical}. Use longer epochs."
        )
    # Zero and the Nyquist frequency have no lagged part.
    bins = np.arange(1, (length + 1) // 2)
    slack = 0.1 * sfreq / length
    lowest, freqs = _FMIN if fmin is None else fmin, bins * sfreq / length
    bins = bins[(freqs >= lowest - slack) & (freqs <= fmax + slack)]
    if not len(bins):
        raise UnsuitableDataError(
            f"No frequency lies between {lowest:g} and {fmax:g} Hz: the data hold "
            f"{freqs[0]:.3g} to {freqs[-1]:.3g} Hz, in steps of the first, less "
            "what a low-pass took. Change fmin and fmax."
        )
    return Frames(segments[segments[:, 1] - segments[:, 0] >= length], length, bins)


def _check_size(recording: Recording, frames: Frames) -> None:
    if len(frames.starts) < N_BLOCKS:
        raise UnsuitableDataError(
            f"The search needs at least {N_BLOCKS} frames, which are 11 s or as many "
            f"short epochs, but the data have {len(frames.starts)}. Use more data."
        )
    check_memory(
        frames.workspace(recording.n_channels),
        "the search for interactions",
        "Pass a shorter recording or a lower fmax",
    )
