"""Ready-made models: the tutorial's, oscillators and random networks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.linalg import spectral_radius
from ..utils.checks import check_integer, check_positive, find_names
from .mixing import MixedModel
from .model import make_info, non_negative, one_each, real_array
from .var import VARModel, side_by_side


def tutorial_model() -> VARModel:
    """Return the three-signal model of Brainstorm's Granger causality tutorial.

    It is example 2 of Baccalá and Sameshima (2001), of order 1, at 100 Hz. Every signal
    drives every other, except that x1 does not drive x3.

    Returns
    -------
    VARModel
        The model. The tutorial simulates 1000 samples of it.
    """
    return VARModel([[0.5, 0.3, 0.4], [-0.5, 0.3, 1.0], [0.0, -0.3, -0.2]])


def common_driver(
    *, lags: tuple[int, int] = (3, 1), weight: float = 0.8, sfreq: float = 100.0
) -> VARModel:
    """Return a model in which z drives x and y, with different delays.

    The signal that z reaches first predicts the other, so pairwise GC finds a link
    between them. Time reversal confirms it; conditioning on z removes it.

    Parameters
    ----------
    lags : tuple of int
        The delays from z to x and from z to y, in samples.
    weight : float
        The weight of both links.
    sfreq : float
        The sampling rate in Hz.

    Returns
    -------
    VARModel
        The signals "x", "y" and "z", each with a weight of 0.5 on its own last sample.
    """
    if np.shape(lags) != (2,):
        raise ValueError(f"lags must be the delays to x and to y, got {lags!r}.")
    names = ["x", "y", "z"]
    links = [("z", "x", lags[0], weight), ("z", "y", lags[1], weight)]
    coefs = _weights(np.full((1, 3), 0.5), links, names)
    return VARModel(coefs, sfreq=sfreq, names=names)


def oscillators(
    freqs: ArrayLike,
    links: Iterable[tuple[Any, Any, int, float]] = (),
    *,
    radius: ArrayLike = 0.9,
    sfreq: float = 100.0,
    names: Sequence[str] | None = None,
) -> VARModel:
    """Return noise-driven oscillators, with links between them.

    Parameters
    ----------
    freqs : array-like, shape (n,)
        Where each oscillator's spectrum peaks without links, in Hz.
    links : list of (source, target, lag, weight)
        The links, with nodes by name or position and lags in samples.
    radius : float | array-like, shape (n,)
        The modulus of each oscillator's poles. Closer to 1 gives a sharper peak.
    sfreq : float
        The sampling rate in Hz.
    names : list of str | None
        The names of the signals. By default "x1", "x2", and so on.

    Returns
    -------
    VARModel
        The model, with noise of unit variance. Feedback that is too strong is refused
        as unstable.
    """
    peaks = real_array("freqs", freqs).ravel()
    names = make_info(names, len(peaks), sfreq, "x").ch_names
    if peaks.min() < 0 or peaks.max() > sfreq / 2:
        raise ValueError(
            f"freqs must lie between 0 and the Nyquist frequency, {sfreq / 2:g} Hz, "
            f"got {freqs!r}."
        )
    squared = non_negative("radius", radius, len(peaks)) ** 2
    # This puts the peak of the spectrum at the frequency, not the angle of the poles.
    first = 4 * squared / (1 + squared) * np.cos(2 * np.pi * peaks / sfreq)
    coefs = _weights(np.array([first, -squared]), links, list(names))
    return VARModel(coefs, sfreq=sfreq, names=names)


def random_network(
    n_nodes: int,
    *,
    n_links: int | None = None,
    order: int = 2,
    radius: float = 0.9,
    sfreq: float = 100.0,
    rng: Any = None,
) -> VARModel:
    """Draw a stable network.

    Each link has one lag and a weight of 0.3 to 0.6, of either sign. Each node weighs
    its last sample by 0.3 to 0.8. If the network is then less stable than ``radius``,
    the weights at lag k shrink by the k-th power of one factor until it is not.

    Parameters
    ----------
    n_nodes : int
        The number of signals.
    n_links : int | None
        The number of directed links, which may form loops. By default ``n_nodes - 1``.
    order : int
        The longest lag that a link may have.
    radius : float
        The largest spectral radius, below 1.
    sfreq : float
        The sampling rate in Hz.
    rng : int | numpy.random.Generator | None
        The seed or generator.

    Returns
    -------
    VARModel
        The model, with noise of unit variance.
    """
    n, order = check_integer("n_nodes", n_nodes), check_integer("order", order)
    n_links = n - 1 if n_links is None else check_integer("n_links", n_links, 0)
    if n_links > n * (n - 1):
        raise ValueError(f"{n} nodes have {n * (n - 1)} links at most, not {n_links}.")
    if check_positive("radius", radius) >= 1:
        raise ValueError(f"radius must be below 1 for a stable model, got {radius!r}.")
    rng = np.random.default_rng(rng)
    coefs = np.zeros((order, n, n))
    coefs[0] = np.diag(rng.uniform(0.3, 0.8, n))
    ends = rng.choice(np.argwhere(~np.eye(n, dtype=bool)), n_links, replace=False)
    weights = rng.uniform(0.3, 0.6, n_links) * rng.choice([-1, 1], n_links)
    coefs[rng.integers(order, size=n_links), *ends.T] = weights
    factor = min(1, radius / float(spectral_radius(side_by_side(coefs))))
    shrink = factor ** np.arange(1, order + 1)
    return VARModel(coefs * shrink[:, None, None], sfreq=sfreq)


def mixed_network() -> MixedModel:
    """Return six EEG channels with two true links and volume conduction everywhere.

    P3 drives F3 and F4 drives P4, and the two ends of each link leak into each other.
    Two further rhythms reach all channels at the same instant. The sampling rate is
    100 Hz, and a minute of data is enough to tell the links from the rest.

    Returns
    -------
    MixedModel
        The model, in volts and with sensor positions.
    """
    names = ["F3", "F4", "C3", "C4", "P3", "P4"]
    links = [("P3", "F3", 2, 0.35), ("F4", "P4", 3, 0.35)]
    sources = oscillators([14, 20, 6, 24, 10, 16], links, radius=0.75, names=names)
    leakage = np.eye(6) + 0.2 * (sources.graph | sources.graph.T)
    spread = [[0.9, 0.3], [0.4, 0.7], [1.0, 0.5], [0.5, 1.0], [0.6, 0.2], [0.3, 0.6]]
    shared = MixedModel(oscillators([8, 12], radius=0.92), 2e-6 * np.array(spread))
    model = MixedModel(sources, 4e-6 * leakage, background=shared)
    model.info.set_montage("biosemi32")
    return model


def _weights(own: np.ndarray, links: Iterable[Any], names: list[str]) -> np.ndarray:
    """Join each node's weights on its own past, (order, n), with the links."""
    entries = [(k, i, i, weight) for (k, i), weight in np.ndenumerate(own)]
    for link in links:
        if not isinstance(link, tuple | list) or len(link) != 4:
            raise ValueError(f"A link is (source, target, lag, weight), got {link!r}.")
        source, target = find_names(link[:2], names, "A link")
        lag, weight = check_integer("lag", link[2]), one_each("weight", link[3], 1)[0]
        entries.append((lag - 1, target, source, weight))
    coefs = np.zeros((1 + max(entry[0] for entry in entries), len(names), len(names)))
    for *place, weight in entries:
        coefs[*place] += weight
    return coefs
