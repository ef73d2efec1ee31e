"""Delays that follow from a channel's place in the file.

True links bend a free estimate by about a hundredth of a sample, which is enough to
change verdicts. Converters and systems give simple patterns, and those can be
estimated far better.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .asymmetry import chance
from .phase_fit import PhaseFit
from .response import Response
from .search import EVIDENT
from .spectra import CrossSpectra

# A layout has at most this many parts, and leaves at most this share of what free
# delays explain.
_MOST_PARTS, _MOST_LEFT = 3, 0.25
# What it leaves must also be clearly short of evident.
_QUIET = 0.75 * EVIDENT
# A part's size is taken for a whole sample if it is within this many standard errors.
_WHOLE = 4.0
# From coherence alone, a ramp must span this many channels and remove this share of
# the asymmetry. It spans at most about a sample, so it is no chain of links.
_FEWEST_IN_RAMP, _RAMP_SHARE, _RAMP_SPANS = 16, 0.7, np.linspace(-1.5, 1.5, 301)
# The spans are tried at this stride, and then all within this reach of the best.
_COARSE_STRIDE, _FINE_REACH = 25, 0.15


def simplified(fit: PhaseFit, places: np.ndarray) -> Response | None:
    """Return the simplest layout that leaves no evident delay, if there is one.

    Near the fit, chi-squared is quadratic in the terms. Channels with sine terms keep
    free delays, and follow the others.
    """
    term, channel = np.nonzero(fit.free)
    plain = ~fit.shaped[channel]
    if plain.sum() <= _MOST_PARTS:
        return None
    normal = fit.normal_matrix() / chance(fit.asymmetry.level)
    follow = np.linalg.solve(normal[~plain][:, ~plain], normal[~plain][:, plain])
    metric = normal[plain][:, plain] - normal[plain][:, ~plain] @ follow
    # A delay that all channels share costs nothing.
    pull = metric.sum(axis=1)
    metric -= np.outer(pull, pull) / pull.sum()
    delays = fit.response.terms[0, ~fit.shaped]
    parts = _parts(places, fit.response.terms[0])[~fit.shaped]
    layout = _simplest(delays, metric, parts, may_be_zero=bool(fit.shaped.any()))
    if layout is None:
        return None
    shared = pull @ (layout - delays) / pull.sum()
    step = np.zeros(fit.free.shape)
    step[0, ~fit.shaped] = layout - delays - shared
    step[term[~plain], channel[~plain]] = -follow @ step[0, ~fit.shaped]
    terms = fit.response.terms + step
    terms[0] += shared
    terms[0, ~fit.shaped] = layout
    return replace(fit.response, terms=terms)


def _parts(places: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """Return patterns of delays, (n, n_patterns), each of which spans one sample."""
    place, size = places[:, None], np.arange(2, places.max() + 2)
    in_turn = place % size / size
    bank_by_bank = place // size / np.ceil(size[-1] / size)
    later_in_file, later_in_time = place >= places, delays[:, None] >= delays
    single = np.eye(len(places))
    return np.hstack([in_turn, bank_by_bank, later_in_file, later_in_time, single])


def _simplest(
    delays: np.ndarray, metric: np.ndarray, parts: np.ndarray, may_be_zero: bool
) -> np.ndarray | None:
    """Add the best part until the rest of the delays is small, and not evident."""
    total, quiet = delays @ metric @ delays, _QUIET * (len(delays) - 1)
    if may_be_zero and total < quiet:
        return np.zeros(len(delays))
    chosen, rest, others = [], delays, parts
    for _ in range(_MOST_PARTS):
        pulls = metric @ others
        sizes = np.maximum((pulls * others).sum(axis=0), 1e-9 * np.trace(metric))
        best = int(np.argmax((rest @ pulls) ** 2 / sizes))
        chosen.append(best)
        direction, pull = others[:, best], pulls[:, best] / sizes[best]
        rest = rest - direction * (pull @ rest)
        others = others - np.outer(direction, pull @ others)
        if rest @ metric @ rest < min(quiet, _MOST_LEFT * total):
            return _combined(delays, metric, parts[:, chosen])
    return None


def _combined(delays: np.ndarray, metric: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Fit the parts' sizes, and round those that are whole samples but for noise."""
    covariance = np.linalg.pinv(parts.T @ metric @ parts)
    sizes = covariance @ parts.T @ metric @ delays
    rest = delays - parts @ sizes
    misfit = max(1, rest @ metric @ rest / len(delays))
    errors = np.sqrt(misfit * covariance.diagonal())
    whole = (np.abs(sizes - sizes.round()) < _WHOLE * errors) & (sizes.round() != 0)
    return parts @ np.where(whole, sizes.round(), sizes)


def ramp(spectra: CrossSpectra, places: np.ndarray) -> Response | None:
    """Return the delays of one converter, if they explain most of the asymmetry.

    This needs no inverse, so it works on a second of data, and where the channels share
    just one signal. After turning, the sum of ``Im(C)**2`` over the coherencies C is
    ``(sum |C|**2 - Re sum C**2) / 2``.
    """
    if len(places) < _FEWEST_IN_RAMP:
        return None
    n_places = places.max() + 1
    earlier, later = np.triu_indices(len(places), 1)
    squares = spectra.squared_coherencies()[:, earlier, later]
    distance = places[later] - places[earlier]
    ranked = np.argsort(distance)
    distances, first = np.unique(distance[ranked], return_index=True)
    sums = np.add.reduceat(squares[:, ranked], first, axis=1).ravel()
    turns = 2 * np.outer(spectra.freqs, distances / n_places).ravel()
    whole = np.abs(squares).sum()

    def left(span: float) -> float:
        return float(whole - (sums @ np.exp(-1j * span * turns)).real)

    coarse = min(_RAMP_SPANS[::_COARSE_STRIDE], key=left)
    if left(coarse) >= left(0):
        return None
    span = min(_RAMP_SPANS[np.abs(_RAMP_SPANS - coarse) < _FINE_REACH], key=left)
    gain = left(0) - left(span)
    noise = (squares.size - whole) / max(spectra.n_frames - 1, 1)
    # Where all channels share one signal, each bin is just one observation.
    by_chance = left(span) / len(spectra.freqs)
    if gain < max(_RAMP_SHARE * (left(0) - noise), 2 * EVIDENT * by_chance):
        return None
    return Response(span * places[None] / n_places, np.zeros(0))
