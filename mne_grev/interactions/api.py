"""Find the few sources behind the many links between sensors."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import mne
import numpy as np

from ..io.head_models import check_forward
from ..model.options import Align, Options, Verbose
from ..model.request import Prepared, Request
from ..results.interactions import Interactions
from ..utils.checks import check_alpha, check_positive, seed_of
from ..utils.context import running
from ..utils.docs import fill_doc
from ..utils.messages import logger
from .components import principal_components
from .description import describe
from .dipoles import Head
from .groups import find_groups
from .inputs import FMAX, Searched, UnsuitableDataError, info_of, prepare_aligned
from .links import find_again, find_links
from .search import Search, n_surrogates
from .spectra import cross_spectra
from .stability import Recurrence, halves

# Smaller levels would need thousands of searches on surrogates.
_SMALLEST_ALPHA = 1e-3
# Each half of the subjects needs two or more for its own standard errors.
_FEWEST_SUBJECTS = 6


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
    Halves of the data are then searched alone, which tells how stable each find is.

    If ``data`` is a mapping from subjects' names to their recordings, it finds the
    interactions that the subjects share, and tests them over subjects. That needs six
    or more, with the same sampling rate and channel names.

    Parameters
    ----------
    %(data)s
    forward : Forward | "sphere" | None
        A head model, to give each source a position. ``"sphere"`` fits MNE's sphere
        model to the montage. It has no part in the search. For subjects, give that
        of a template head.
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
        The interactions, the stable ones first. There may be none.

    Examples
    --------
    >>> found = find_interactions(raw, forward="sphere", rng=0)  # doctest: +SKIP
    >>> found.plot()  # doctest: +SKIP
    >>> shared = find_interactions(dict(zip(subjects, raws)), rng=0)  # doctest: +SKIP
    """
    options = Options.of(locals(), forward=None, fmin=None, fmax=None)
    _check_arguments(forward, labels, fmin, fmax, alpha)
    with running(n_jobs, verbose):
        if isinstance(data, Mapping):
            _check_group_size(len(data), alpha)
            searched = Searched.of_subjects(data, options, fmax or FMAX)
        else:
            prepared = prepare_aligned(Request.of(data, options))
            searched = Searched.of_recording(prepared, info_of(data), fmax or FMAX)
        return _search(searched, forward, labels, fmin, alpha, rng)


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
    prepared = prepare_aligned(prepared.request, prepared)
    searched = Searched.of_recording(prepared, info, fmax or FMAX)
    return _search(searched, forward, labels, fmin, alpha, rng)


def _search(
    searched: Searched,
    forward: Any,
    labels: Any,
    fmin: float | None,
    alpha: float,
    rng: Any,
) -> Interactions:
    """Search all blocks, search their halves for the same links, and describe them."""
    recordings, sensors = searched.recordings, searched.sensors
    head = None
    if forward is not None:
        if searched.info is None:
            raise TypeError("forward= needs a Raw or Epochs, which know their sensors.")
        head = Head(forward, labels, searched.info, sensors.names)
    components = principal_components(recordings, searched.frames(fmin), sensors)
    if len(components.signals) < 2:
        raise UnsuitableDataError(
            "An interaction needs two independent signals, but the channels are flat "
            "or copies of one. Check picks and info['bads']."
        )
    spectra = cross_spectra(components)
    search = Search(spectra, alpha, np.random.default_rng(rng))
    n_blocks, floor = len(spectra.lagged), searched.floor
    groups = find_groups(spectra, search.strongest)
    links = find_links(groups, components, spectra, search, alpha, floor)
    by_half = [
        find_again(groups, components, spectra, search, alpha, floor, blocks)
        for blocks in halves(n_blocks)
        if links
    ]
    finds = [Recurrence.of(link, by_half, components.loadings) for link in links]
    found = describe(finds, components, spectra, searched, head, alpha)
    found.settings = replace(
        searched.settings,
        order=None,
        estimator=None,
        alpha=float(alpha),
        n_permutations=n_surrogates(alpha, n_blocks),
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


def _check_group_size(n_subjects: int, alpha: float) -> None:
    """Refuse a group whose sets of signs are too few for a p-value of ``alpha``."""
    fewest = max(_FEWEST_SUBJECTS, 1 + math.ceil(-math.log2(alpha)))
    if n_subjects < fewest:
        raise UnsuitableDataError(
            f"A test over subjects at alpha={alpha:g} needs {fewest} subjects or more, "
            f"got {n_subjects}. Search each subject alone. Runs of one subject go in a "
            "list, not a mapping."
        )
