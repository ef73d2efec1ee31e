"""The search for one interacting pair, and for what chance alone would find."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..core.workers import map_tasks
from .spectra import CrossSpectra
from .terms import Term

# The search starts at this many frequencies, each from a few power iterations, and
# refines the best start. More of any of these raise the surrogates' gains as well.
_STARTS, _POWER_STEPS, _STEPS = 8, 6, 4
# It is repeated in the few signals that carry each of the clearest rhythms, whose
# bands reach so many frequencies each way. Chance finds far less among so few signals.
_RHYTHMS, _RHYTHM_SIGNALS, _RHYTHM_REACH = 3, 6, 2
# Those come from the strongest components, since the others are mostly sensor noise.
_STRONG_COMPONENTS = 18
# A pair that was found among a rhythm's signals is refined among all strong components
# only if its gain is above what so many would fit by chance: this much per component.
_GAIN_PER_COMPONENT = 6
# A gain this many times that of the best surrogate is no borderline case.
_CLEAR = 1.2
# Surrogates are searched this many at a time.
_BATCH = 15
# Up to this many blocks, random signs would repeat, so they are drawn from a list.
_FEW_BLOCKS = 16


def _starts(whitened: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the most promising frequencies, and the top singular plane of each."""
    rows = np.vecdot(whitened, whitened)
    planes = np.take_along_axis(whitened, rows.argmax(-1)[..., None, None], axis=-2).mT
    for _ in range(_POWER_STEPS):
        first = planes[..., -1:] / np.linalg.norm(planes[..., -1:], axis=-2)[..., None]
        planes = np.concatenate([first, whitened @ first], axis=-1)
    best = np.argsort(-np.linalg.norm(planes[..., 1], axis=-1), axis=-1)[:, :_STARTS]
    return best, np.take_along_axis(planes, best[..., None, None], axis=1)


class _Space:
    """Signals and frequencies in which to search.

    ``filters``, (m, n_signals), make the signals, and ``band`` picks the frequencies.
    """

    def __init__(self, spectra: CrossSpectra, filters: np.ndarray, band: slice) -> None:
        covariance = spectra.noise[band].mean(axis=0)
        mean_root = np.linalg.cholesky(filters.T @ covariance @ filters)
        filters = filters @ np.linalg.inv(mean_root).T
        self._filters, self._band, self.patterns = filters, band, covariance @ filters
        root = np.linalg.cholesky(filters.T @ spectra.noise[band] @ filters)
        self._whitener = np.linalg.inv(root)
        # The search runs in single precision, on signals that are white on average.
        self._root = root.astype(np.float32)
        self._precision = (self._whitener.mT @ self._whitener).astype(np.float32)

    def best_planes(
        self, lagged: np.ndarray, signs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search each signed sum of the blocks; return gains and planes (n, m, 2)."""
        left = self._whitener @ self._filters.T
        whitened = left @ lagged[:, self._band] @ left.mT
        weighted = self._whitener.mT @ whitened @ self._whitener
        whitened, weighted, signs = (
            x.astype(np.float32) for x in (whitened, weighted, signs)
        )

        def search(some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return self._search(
                *(np.tensordot(some, x, 1) for x in (whitened, weighted))
            )

        batches = np.array_split(signs, math.ceil(len(signs) / _BATCH))
        size = len(signs) * whitened[0].size
        gains, planes = zip(*map_tasks(search, batches, size, "Search"), strict=True)
        return np.concatenate(gains), self.patterns @ np.concatenate(planes)

    def _search(
        self, whitened: np.ndarray, weighted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        frequencies, planes = _starts(whitened)
        planes = np.linalg.qr(self._root[frequencies] @ planes).Q
        best = Term(weighted[:, None], self._precision, planes).gain.argmax(axis=1)
        term = Term(weighted, self._precision, planes[np.arange(len(best)), best])
        for _ in range(_STEPS):
            term = Term(weighted, self._precision, term.improved())
        return term.gain, term.basis


def _rhythm_spaces(spectra: CrossSpectra) -> list[_Space]:
    """Choose bands and signals by their power alone, which costs the test nothing."""
    n_freqs, m, _ = spectra.power.shape
    if m <= _RHYTHM_SIGNALS:
        return []
    distances = np.abs(np.arange(n_freqs) - np.arange(n_freqs)[:, None])
    rhythms = [
        spectra.rhythms(1.0 * (row <= _RHYTHM_REACH), min(m, _STRONG_COMPONENTS))
        for row in distances
    ]
    # A pair needs two signals that stand out.
    clarity = np.array([ratios[1] / np.median(ratios) for ratios, _ in rhythms])
    # At the ends of the band there are no flanks to stand out from.
    clarity[: 2 * _RHYTHM_REACH] = clarity[-2 * _RHYTHM_REACH :] = 0
    spaces: list[_Space] = []
    while len(spaces) < _RHYTHMS and clarity.any():
        centre = int(clarity.argmax())
        band = slice(centre - _RHYTHM_REACH - 1, centre + _RHYTHM_REACH + 2)
        spaces.append(_Space(spectra, rhythms[centre][1][:, :_RHYTHM_SIGNALS], band))
        clarity[distances[centre] <= 2 * _RHYTHM_REACH] = 0
    return spaces


@dataclass(frozen=True)
class Candidate:
    """An interacting pair.

    Attributes
    ----------
    plane : ndarray, shape (m, 2)
        The span of its patterns.
    space : ndarray, shape (m, n_signals)
        The span of the patterns within which to refine it.
    p_value : float
        The p-value of the search.
    """

    plane: np.ndarray
    space: np.ndarray
    p_value: float


class Search:
    """Finds the strongest pair, and tests it against the same search on surrogates.

    A surrogate reverses a random half of the blocks in time, which turns the sign of
    their lagged part and changes nothing else. The statistic is the largest gain of
    all spaces, each standardised by its median and spread over the surrogates.
    """

    def __init__(
        self,
        spectra: CrossSpectra,
        alpha: float,
        rng: np.random.Generator,
    ) -> None:
        everything = _Space(spectra, np.eye(spectra.power.shape[-1]), slice(None))
        self._spaces = [everything, *_rhythm_spaces(spectra)]
        self._alpha, self._rng = alpha, rng
        self._chance: np.ndarray | None = None

    def strongest(self, lagged: np.ndarray) -> Candidate | None:
        """Return the strongest pair in the blocks' lagged parts, if it is significant.

        Surrogates of earlier calls still hold the terms that were since taken out, so
        they are stricter than new ones, which are drawn only if the pair fails them.
        """
        gains, planes = self._run(lagged, np.ones((1, len(lagged))))
        if self._chance is None or self._test(gains, self._chance)[1] > self._alpha:
            signs = _signs(len(lagged), self._alpha, self._rng)
            self._chance = self._run(lagged, signs)[0]
        found = self._candidate(gains, planes)
        return found if found.p_value <= self._alpha else None

    def untested(self, lagged: np.ndarray) -> Candidate:
        """Return the strongest pair, significant or not, after :meth:`strongest`."""
        return self._candidate(*self._run(lagged, np.ones((1, len(lagged)))))

    def _candidate(self, gains: np.ndarray, planes: np.ndarray) -> Candidate:
        assert self._chance is not None
        space, p_value = self._test(gains, self._chance)
        patterns = self._spaces[space].patterns
        if space and gains[space, 0] > _GAIN_PER_COMPONENT * _STRONG_COMPONENTS:
            patterns = np.eye(len(patterns))[:, :_STRONG_COMPONENTS]
        return Candidate(planes[space, 0], patterns, p_value)

    def is_clear(self, gain: float) -> bool:
        """Tell whether a gain is far beyond the latest surrogates of all signals."""
        return self._chance is not None and gain > _CLEAR * self._chance[0].max()

    def _run(
        self, lagged: np.ndarray, signs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        found = [s.best_planes(lagged, signs) for s in self._spaces]
        gains, planes = zip(*found, strict=True)
        return np.array(gains), np.array(planes)

    def _test(self, observed: np.ndarray, chance: np.ndarray) -> tuple[int, float]:
        """Return the space with the best pair, and the p-value of the search."""
        gains = np.sqrt(np.hstack([observed, chance]))
        lower, median, upper = np.percentile(gains, [10, 50, 90], axis=1, keepdims=True)
        scores = (gains - median) / (upper - lower + 1e-9)
        largest = scores.max(axis=0)
        p_values = np.mean(largest >= scores[:, :1], axis=1)
        # A pair that shows among all signals gets its patterns from all of them.
        space = 0 if p_values[0] <= self._alpha else int(scores[:, 0].argmax())
        return space, float(p_values.min())


def n_surrogates(alpha: float, n_blocks: int) -> int:
    """Return enough surrogates that two may beat a significant pair, or all there are.

    Reversing all blocks changes no gain, so there are half as many as sets of signs.
    """
    return min(max(math.ceil(3 / alpha), 60), 2 ** (n_blocks - 1)) - 1


def _signs(n_blocks: int, alpha: float, rng: np.random.Generator) -> np.ndarray:
    """Return the blocks' signs in each surrogate, (n_surrogates, n_blocks)."""
    count = n_surrogates(alpha, n_blocks)
    if n_blocks > _FEW_BLOCKS:
        return rng.choice([-1.0, 1.0], (count, n_blocks))
    numbers = 1 + rng.permutation(2 ** (n_blocks - 1) - 1)[:count]
    return 1.0 - 2 * (numbers[:, None] >> np.arange(n_blocks) & 1)
