"""Many tests of one linear model, and their family-wise p-values by resampling.

The residuals of the nuisance are shuffled or have their signs flipped, and the whole
model is applied to them again (Freedman and Lane 1983; Winkler et al. 2014,
NeuroImage). Resampling the model's weights in place of the data makes that one matrix
product for a whole batch of draws.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..core.workers import map_tasks
from .clusters import Scoring
from .linear_model import Estimate, LinearModel, Regressors

# A batch of draws holds about this many t values, within the numbers of draws that make
# a matrix product efficient. It is worked through in tiles that fit in the cache.
_BATCH_VALUES, _TILE_VALUES = 2**21, 2**16
_FEWEST_DRAWS, _MOST_DRAWS = 16, 128


class Draws(NamedTuple):
    """Rearrangements of n rows, (n_draws, n): their new signs, or their new order."""

    table: np.ndarray
    shuffles: bool

    def apply(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Rearrange weights (k, n_rows) among the given rows, to (k, n_draws, n_rows).

        A row that is sent to a missing one moves on to where that one is sent. This is
        a uniform shuffle of the rows present, and stays close to that of all rows.
        """
        chosen = self.table[:, rows]
        if not self.shuffles:
            return weights[:, None] * chosen
        while not (present := rows[chosen]).all():
            onward = np.take_along_axis(self.table, chosen, axis=1)
            chosen = np.where(present, chosen, onward)
        return weights[:, (np.cumsum(rows) - 1)[chosen]]


def _sign_flips(n: int, tail: int, n_draws: int, rng: np.random.Generator) -> Draws:
    """Draw signs, or list all that differ from the data if there are few enough."""
    distinct = 2 ** (n - (tail == 0))  # flipping all rows leaves |t| as it is
    if distinct - 1 <= n_draws:
        flipped = np.arange(1, distinct)[:, None] >> np.arange(n) & 1
    else:
        flipped = rng.integers(2, size=(n_draws, n))
    return Draws((1 - 2 * flipped).astype(np.int8), shuffles=False)


def lowest_p(regressors: Regressors, tail: int, n_permutations: int) -> float:
    """Return the lowest corrected p-value that any data can give in this design."""
    n = len(regressors.tested)
    distinct = min(2 ** (n - (tail == 0)), n_permutations)
    if regressors.is_difference:
        design = np.c_[regressors.tested, regressors.nuisance]
        alike = np.unique(design, axis=0, return_counts=True)[1].tolist()
        orders = math.factorial(n) // math.prod(map(math.factorial, alike))
        mirrored = tail == 0 and alike == [n / 2, n / 2]
        distinct = min(distinct, orders // (1 + mirrored))
    return 1 / distinct


@dataclass(frozen=True)
class _Part:
    """A tile of tests that have values in the same rows, and so share a model.

    ``residuals``, (n_rows, n_tests), are the values less their fit to the nuisance.
    """

    rows: np.ndarray
    tests: np.ndarray
    model: LinearModel
    residuals: np.ndarray
    least_variance: np.ndarray

    @cached_property
    def _terms(self) -> tuple[np.ndarray, ...]:
        """The variance form, with the effect as a sum of its projections.

        All is scaled as for weights of norm 1, so that single precision can hold it.
        """
        weights, dtype = self.model.weights, self.residuals.dtype
        a, gains, vectors = self.model.variance_form
        unit = weights @ weights
        squares = (a / unit) @ np.square(self.residuals)
        # Below this share of the sum of squares, a variance is rounding error.
        floor = np.maximum(
            self.least_variance / unit, 8 * np.finfo(dtype).eps * squares
        )
        floor = np.maximum(floor, np.finfo(dtype).tiny)
        effects = vectors @ weights / np.sqrt(unit)
        terms = vectors, effects, gains / unit, a[None] / unit, squares, floor
        return tuple(term.astype(dtype) for term in terms)

    def resample(self, draws: Draws, out: np.ndarray) -> None:
        """Write this part's t for each draw into ``out``, (n_draws, all tests)."""
        vectors, effects, gains, a, squares, floor = self._terms
        if draws.shuffles:
            squares = draws.apply(a, self.rows)[0] @ np.square(self.residuals)
        projections = draws.apply(vectors, self.rows) @ self.residuals
        effect = np.einsum("k,kij->ij", effects, projections)
        np.square(projections, out=projections)
        variance = squares - np.einsum("k,kij->ij", gains, projections)
        effect /= np.sqrt(np.maximum(variance, floor, out=variance), out=variance)
        out[:, _as_slice(self.tests)] = effect


def _as_slice(rising: np.ndarray) -> np.ndarray | slice:
    """Turn consecutive positions into a slice, which is much faster to assign to."""
    first, last = int(rising[0]), int(rising[-1])
    return slice(first, last + 1) if last - first + 1 == len(rising) else rising


@dataclass(frozen=True)
class Family:
    """One linear model, fitted to each column of values on the rows that it has.

    Attributes
    ----------
    regressors : Regressors
        The design.
    testable : ndarray of bool, shape (n_columns,)
        The columns whose rows suffice. Only these are tests.
    estimate : Estimate
        The effect in each test, (n_tests,).
    residual_variance : ndarray, shape (n_tests,)
        The variance of the errors.
    """

    regressors: Regressors
    testable: np.ndarray
    estimate: Estimate
    residual_variance: np.ndarray
    _parts: list[_Part]

    @classmethod
    def fit(
        cls, values: np.ndarray, regressors: Regressors, least: np.ndarray | None = None
    ) -> Self:
        """Fit values (n, n_columns), which are NaN where missing.

        ``least``, of the same shape, is a variance that each value is known to have.
        The variance of an effect is never taken to be less than follows from it.
        """
        width = _TILE_VALUES // _batch_size(values.shape[1])
        models = [
            (rows, columns[start : start + width], model)
            for rows, columns in _patterns(~np.isnan(values))
            if (model := regressors.fit(rows)) is not None
            for start in range(0, len(columns), width)
        ]
        testable = np.zeros(values.shape[1], bool)
        for _, columns, _ in models:
            testable[columns] = True
        numbers, parts = np.cumsum(testable) - 1, []
        found = np.empty((4, np.count_nonzero(testable)))
        for rows, columns, model in models:
            tile, tests = _as_slice(columns), numbers[columns]
            y = np.ascontiguousarray(values[:, tile][rows])
            floor = np.zeros(len(columns))
            if least is not None:
                floor = model.weights**2 @ least[:, tile][rows]
            effect, variance, dof = model.estimate(y)
            variance = np.maximum(variance, floor)
            found[:, tests] = effect, variance, dof, model.residual_variance(y)
            y -= model.nuisance @ (model.nuisance.T @ y)
            parts.append(_Part(rows, tests, model, y, floor))
        return cls(regressors, testable, Estimate(*found[:3]), found[3], parts)

    @property
    def dof(self) -> float:
        """The residual degrees of freedom of the tests that have the most rows."""
        return max(float(part.model.dofs.sum()) for part in self._parts)

    def null(
        self,
        scoring: Scoring,
        n_permutations: int,
        rng: np.random.Generator,
    ) -> Null:
        """Find the largest score of each of ``n_permutations - 1`` rearrangements.

        Shuffling rows is exact for skewed errors but fails if their spreads differ,
        and flipping signs is the reverse. So both are made where both apply.
        """
        n, n_draws = len(self.regressors.tested), n_permutations - 1
        schemes = [_sign_flips(n, scoring.tail, n_draws, rng)]
        if self.regressors.is_difference:
            orders = rng.permuted(np.tile(np.arange(n), (n_draws, 1)), axis=1)
            schemes.append(Draws(orders, shuffles=True))
        maxima = [self._largest(draws, scoring) for draws in schemes]
        precision = np.finfo(self._parts[0].residuals.dtype).eps
        return Null(maxima, tolerance=float(np.sqrt(precision)))

    def _largest(self, draws: Draws, scoring: Scoring) -> np.ndarray:
        n_draws, n_tests = len(draws.table), len(self.residual_variance)

        def work(table: np.ndarray) -> np.ndarray:
            t = np.empty((len(table), n_tests), self._parts[0].residuals.dtype)
            for part in self._parts:
                part.resample(Draws(table, draws.shuffles), t)
            return scoring.largest(t)

        size = _batch_size(n_tests)
        batches = [draws.table[i : i + size] for i in range(0, n_draws, size)]
        answers = map_tasks(work, batches, n_draws * n_tests, "Permuting")
        return np.sort(np.concatenate([[], *answers]))


def _batch_size(n_tests: int) -> int:
    """Return how many draws a thread works on at once."""
    return min(max(_BATCH_VALUES // n_tests, _FEWEST_DRAWS), _MOST_DRAWS)


def workspace(n_tests: int) -> int:
    """Count the values that a thread holds: a batch of t, and as many to score it."""
    return 2 * _batch_size(n_tests) * n_tests


def _patterns(present: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """List each distinct column of a boolean array, with the places where it stands."""
    packed = np.packbits(present, axis=0)
    order = np.lexsort(packed)
    changes = np.flatnonzero(np.diff(packed[:, order]).any(axis=0)) + 1
    return [
        (present[:, same[0]], same) for same in np.split(order, changes) if len(same)
    ]


class Null(NamedTuple):
    """The sorted largest scores of each way of resampling.

    A draw within the share ``tolerance`` of a score ties with it.
    """

    maxima: list[np.ndarray]
    tolerance: float

    def p(self, scores: np.ndarray) -> np.ndarray:
        """Return the share of draws, the data among them, that reach each score."""
        lowered = scores - self.tolerance * (1 + np.abs(scores))
        shares = [1 - m.searchsorted(lowered) / (len(m) + 1) for m in self.maxima]
        return np.round(np.max(shares, axis=0), 12)  # so that 1 - 19 / 20 is 0.05
