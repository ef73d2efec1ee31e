"""Clusters of neighbouring tests, and the statistic that a correction ranks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

# The usual uncorrected level at which a test may join a cluster. Any level keeps the
# error rate; a lower one favours small, strong effects.
CLUSTER_ALPHA = 0.05

# The frequencies or times along each axis after source and target, in any order. None
# is an axis without neighbours, such as bands.
Coordinates = Sequence[np.ndarray | None]


def coordinates(
    freqs: np.ndarray | None, bands: object, times: np.ndarray | None
) -> Coordinates:
    """Describe the axes of a result, each of which is None if it is absent."""
    spectral = [] if freqs is None and bands is None else [freqs]
    return spectral if times is None else [*spectral, times]


def cluster_threshold(level: float, tail: int, dof: float) -> float:
    """Return the size of t at which a test passes an uncorrected level."""
    return float(special.stdtrit(dof, 1 - level / (2 - abs(tail))))


@dataclass(frozen=True)
class Neighbours:
    """Which tests touch. Tests are numbered as they lie in ``array[tested]``.

    Attributes
    ----------
    following : ndarray, shape (n_axes, n_tests)
        The next test of the same link along each ordered axis, or -1.
    ends : ndarray, shape (2, n_tests) or (0, n_tests)
        A number for the source and for the target at the test's frequency and time,
        if links touch where they share a node.
    """

    following: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(
        cls,
        tested: np.ndarray,
        axes: Coordinates,
        network: bool = False,
    ) -> Self:
        """Join the tests of an array ``[source, target, ...]``.

        Parameters
        ----------
        tested : ndarray of bool, shape (n_nodes, n_nodes, ...)
            Where there is a test.
        axes : Coordinates
            The labels along the further axes.
        network : bool
            Whether links that share a node touch, as in the network-based statistic
            (Zalesky, Fornito and Bullmore 2010, NeuroImage).
        """
        numbers = np.full(tested.shape, -1)
        numbers[tested] = np.arange(np.count_nonzero(tested))
        following = np.empty((0, np.count_nonzero(tested)), int)
        for axis, labels in enumerate(axes, start=2):
            if labels is not None:
                rising, shifted = np.argsort(labels), np.full(tested.shape, -1)
                along = np.moveaxis(numbers, axis, 0)
                np.moveaxis(shifted, axis, 0)[rising[:-1]] = along[rising[1:]]
                following = np.vstack([following, shifted[tested]])
        if not network:
            return cls(following, following[:0])
        by_link = tested.reshape(len(tested), len(tested), -1)
        source, target, cell = np.nonzero(by_link)
        return cls(following, np.array([source, target]) + cell * len(tested))

    def label(self, maps: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """Give marked tests the same label if a chain of them joins them in a map.

        ``maps`` and ``tests`` say where each mark lies, sorted by map and then by test.
        """
        from scipy.sparse import coo_array, csgraph

        n_marks, n_tests = len(tests), self.following.shape[1]
        places = maps * n_tests + tests
        edges = [np.empty((2, 0), int)]
        for following in self.following[:, tests]:
            wanted = maps * n_tests + following
            found = places.searchsorted(wanted).clip(max=n_marks - 1)
            joined = np.flatnonzero((places[found] == wanted) & (following >= 0))
            edges.append(np.array([joined, found[joined]]))
        if len(self.ends):
            # Each mark is joined to the first one that has an end at the same node.
            nodes = self.ends[:, tests] * (maps[-1] + 1) + maps
            _, first, which = np.unique(nodes.ravel(), True, True)
            edges.append(np.array([np.arange(2 * n_marks), first[which]]) % n_marks)
        rows, columns = np.hstack(edges)
        graph = coo_array((np.ones(rows.size), (rows, columns)), (n_marks,) * 2)
        return csgraph.connected_components(graph, directed=False)[1]


@dataclass(frozen=True)
class Scoring:
    """How strong a finding is: its own t, or the summed t of its cluster.

    Attributes
    ----------
    tail : {0, 1, -1}
        Whether effects of either sign count, positive ones or negative ones.
    neighbours : Neighbours | None
        Which tests can form a cluster. With None, each test stands alone.
    threshold : float
        The size of t from which a test joins a cluster of its own sign.
    """

    tail: int
    neighbours: Neighbours | None = None
    threshold: float = 0.0

    def scores(self, t: np.ndarray) -> np.ndarray:
        """Score each test of one map (n_tests,). Outside any cluster it is -inf."""
        if self.neighbours is None:
            return self._sizes(t)
        scores = np.full(t.shape, -np.inf)
        _, tests, masses = self._masses(t[None], self.neighbours)
        scores[tests] = masses
        return scores

    def largest(self, t: np.ndarray) -> np.ndarray:
        """Return the largest score in each of many maps, (n_maps, n_tests)."""
        if self.neighbours is None:
            return self._sizes(t).max(axis=1)
        largest = np.zeros(len(t))
        maps, _, masses = self._masses(t, self.neighbours)
        np.maximum.at(largest, maps, masses)
        return largest

    def _sizes(self, t: np.ndarray) -> np.ndarray:
        return t * self.tail if self.tail else np.abs(t)

    def _masses(
        self, t: np.ndarray, neighbours: Neighbours
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the map, the test and the cluster's sum of each t past the limit."""
        found = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        for sign in [self.tail] if self.tail else [1, -1]:
            past = t > self.threshold if sign > 0 else t < -self.threshold
            maps, tests = np.divmod(np.flatnonzero(past), t.shape[1])
            if len(tests):
                labels = neighbours.label(maps, tests)
                sums = np.bincount(labels, sign * t[maps, tests])
                found.append((maps, tests, sums[labels]))
        maps, tests, masses = map(np.concatenate, zip(*found, strict=True))
        return maps, tests, masses
