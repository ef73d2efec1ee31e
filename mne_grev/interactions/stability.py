"""How well each interaction recurs when halves of the data are searched alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from .links import Link, Source

# The blocks are halved in this many ways. Each costs two searches without surrogates.
N_SPLITS = 4
# A half shows an interaction again if both its patterns have this cosine with the
# whole's. A half is noisier than new data of the full length: in real EEG, most that
# passed this in nearly all halves had a cosine above 0.8 in new data.
_SAME_PATTERN = 0.75
# Two halves err by opposite amounts, so each split is one degree of freedom.
_T_95 = float(special.stdtrit(N_SPLITS, 0.975))
# Mixing that is left in the sources moves the delay in all halves alike, by up to about
# this many samples.
_DELAY_BIAS = 0.5


def halves(n_blocks: int) -> np.ndarray:
    """Return the masks of the halves' blocks, (2 * N_SPLITS, n_blocks).

    The first split is early against late, the second the ends against the middle, and
    so on. Long stretches keep the halves independent, and let a change of state show.
    """
    # Places off the blocks' centres leave no two blocks tied.
    places = (np.arange(n_blocks) + 0.4) / n_blocks
    waves = np.cos(np.pi * np.outer(np.arange(1, N_SPLITS + 1), places))
    first = waves > np.median(waves, axis=1, keepdims=True)
    return np.concatenate([first, ~first])


@dataclass(frozen=True)
class Match:
    """The link of one half that is most like a link of the whole.

    Attributes
    ----------
    ends : tuple of Source
        Its sources, in the order and with the signs of the whole's.
    cosine : float
        The cosine with the whole's pattern, at the end where it is smaller.
    delay : float
        By how many samples the second of these lags. It is negative if that one sends.
    """

    ends: tuple[Source, Source]
    cosine: float
    delay: float


def _match(link: Link, other: Link, turned: bool, loadings: np.ndarray) -> Match:
    ends, cosines = [], []
    for own, source in zip(link.ends, other.ends[:: -1 if turned else 1], strict=True):
        a, b = own.pattern @ loadings, source.pattern @ loadings
        cosines.append(a @ b / np.sqrt((a @ a) * (b @ b)))
        sign = np.copysign(1, cosines[-1])
        ends.append(
            replace(source, pattern=sign * source.pattern, filter=sign * source.filter)
        )
    delay = -other.delay if turned else other.delay
    return Match((ends[0], ends[1]), float(np.abs(cosines).min()), delay)


@dataclass(frozen=True)
class Recurrence:
    """A link of the whole, and its match in each of the :func:`halves`."""

    link: Link
    matches: list[Match]

    @classmethod
    def of(
        cls, link: Link, by_half: list[list[Link]], loadings: np.ndarray
    ) -> Recurrence:
        """Match by the patterns on the standardised channels, in either order."""
        candidates = (
            [
                _match(link, x, turned, loadings)
                for x in links
                for turned in (False, True)
            ]
            for links in by_half
        )
        return cls(link, [max(some, key=lambda m: m.cosine) for some in candidates])

    @property
    def again(self) -> list[Match]:
        """The matches that are the same two sources."""
        return [match for match in self.matches if match.cosine >= _SAME_PATTERN]

    def stability(self, directed: bool) -> float:
        """Return the share of halves with the same sources, and any same direction."""
        same = [match for match in self.again if match.delay > 0 or not directed]
        return len(same) / len(self.matches)

    def delay_interval(self) -> np.ndarray:
        """Return the 95% interval of the delay in samples, or NaN if few halves help.

        A half differs from the whole by about as much as the whole does from the truth
        (balanced repeated replication, McCarthy 1969).
        """
        errors = [abs(match.delay) - self.link.delay for match in self.again]
        if len(errors) < N_SPLITS:
            return np.full(2, np.nan)
        reach = _T_95 * np.sqrt(np.mean(np.square(errors))) + _DELAY_BIAS
        return np.array([max(self.link.delay - reach, 0), self.link.delay + reach])

    def held_out_filters(self, n_blocks: int) -> np.ndarray:
        """Average the filters of the halves that lack each block, (n_blocks, 2, m)."""
        filters = [[end.filter for end in match.ends] for match in self.matches]
        return np.tensordot(~halves(n_blocks).T / N_SPLITS, filters, 1)
