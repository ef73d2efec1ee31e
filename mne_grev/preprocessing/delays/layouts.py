"""Delays that equipment can have: those that follow from the order of the file.

True links bend a free estimate by about a hundredth of a sample, which is enough to
change verdicts. Converters and systems give simple patterns, and those can be
estimated far better.
"""

from __future__ import annotations

import numpy as np

from .asymmetry import chance
from .phase_fit import PhaseFit
from .search import EVIDENT

# A layout has at most this many parts, and leaves at most this share of what free
# delays explain.
_MOST_PARTS, _MOST_LEFT = 3, 0.25
# What it leaves must also be clearly short of evident.
_QUIET = 0.75 * EVIDENT
# A part's size is taken for a whole sample if it is within this many standard errors.
_WHOLE = 4.0
# A converter's turn lasts a sample at most. Estimates may exceed that by this factor.
LONGEST_TURN = 1.1
# A system has at least this many channels. Fewer may be a stimulus, or a link's end.
_FEWEST_IN_A_SYSTEM = 3
# Delays rise with the file's order if their ranks have this correlation.
_IN_ORDER = 0.9


def equipment_layout(fit: PhaseFit, places: np.ndarray) -> np.ndarray | None:
    """Return the delays of converters and systems that explain a fit, if any do.

    Near the fit, chi-squared is quadratic in the terms. Channels with sine terms tell
    nothing, and take the delay of their place.
    """
    plain = ~fit.shaped[np.nonzero(fit.free)[1]]
    if plain.sum() <= _MOST_PARTS:
        return None
    normal = fit.normal_matrix() / chance(fit.asymmetry.level)
    follow = np.linalg.solve(normal[~plain][:, ~plain], normal[~plain][:, plain])
    metric = normal[plain][:, plain] - normal[plain][:, ~plain] @ follow
    # A delay that all channels share costs nothing.
    pull = metric.sum(axis=1)
    metric -= np.outer(pull, pull) / pull.sum()
    delays = fit.response.terms[0, ~fit.shaped]
    parts, is_turn = _parts(places)
    found = _simplest(delays, metric, parts[~fit.shaped])
    if found is not None:
        sizes = _sizes(delays, metric, parts[~fit.shaped][:, found])
        if np.ptp(parts[:, found] @ (sizes * is_turn[found])) <= LONGEST_TURN:
            return parts[:, found] @ sizes
    # A file that holds only some of a converter's channels has uneven steps.
    ranks = delays.argsort().argsort()
    in_order = abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) >= _IN_ORDER
    if in_order and np.ptp(delays) <= LONGEST_TURN:
        return np.interp(places, places[~fit.shaped], delays)
    return None


def _parts(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return patterns of delays, (n, n_patterns), and which are a converter's turns.

    Each spans one sample. The others are steps between two systems.
    """
    place, size = places[:, None], np.arange(2, places.max() + 2)
    in_turn = place % size / size
    n_banks = np.ceil(size[-1] / size)
    bank_by_bank = (place // size / n_banks)[:, n_banks > 2]  # two banks are a step
    steps = place >= places[_FEWEST_IN_A_SYSTEM : 1 - _FEWEST_IN_A_SYSTEM]
    parts = np.hstack([in_turn, bank_by_bank, steps])
    return parts, np.arange(parts.shape[1]) < parts.shape[1] - steps.shape[1]


def _simplest(
    delays: np.ndarray, metric: np.ndarray, parts: np.ndarray
) -> list[int] | None:
    """Choose the best parts until the rest of the delays is small, and not evident."""
    total, quiet = delays @ metric @ delays, _QUIET * (len(delays) - 1)
    chosen: list[int] = []
    if total < quiet:
        return chosen
    rest, others = delays, parts
    for _ in range(_MOST_PARTS):
        pulls = metric @ others
        sizes = np.maximum((pulls * others).sum(axis=0), 1e-9 * np.trace(metric))
        best = int(np.argmax((rest @ pulls) ** 2 / sizes))
        chosen.append(best)
        direction, pull = others[:, best], pulls[:, best] / sizes[best]
        rest = rest - direction * (pull @ rest)
        others = others - np.outer(direction, pull @ others)
        if rest @ metric @ rest < min(quiet, _MOST_LEFT * total):
            return chosen
    return None


def _sizes(delays: np.ndarray, metric: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Fit the parts' sizes, and round those that are whole samples but for noise."""
    covariance = np.linalg.pinv(parts.T @ metric @ parts)
    sizes = covariance @ parts.T @ metric @ delays
    rest = delays - parts @ sizes
    misfit = max(1, rest @ metric @ rest / len(delays))
    errors = np.sqrt(misfit * covariance.diagonal())
    whole = (np.abs(sizes - sizes.round()) < _WHOLE * errors) & (sizes.round() != 0)
    return np.where(whole, sizes.round(), sizes)
