"""The t statistic of one coefficient of a linear model, for many responses at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import special

if TYPE_CHECKING:
    from pandas import Series

_TINY = 1e-150  # keeps a value with no spread from dividing by zero
# Less than this share of a unit column, or of a degree of freedom, is rounding error.
_NEGLIGIBLE = 1e-8


class Estimate(NamedTuple):
    """A value, its sampling variance, and the degrees of freedom of that variance."""

    value: np.ndarray
    variance: np.ndarray
    dof: np.ndarray

    @property
    def t(self) -> np.ndarray:
        """The value in standard errors."""
        return standardize(self.value, self.variance)

    def p(self, tail: int) -> np.ndarray:
        """Return the p-value for a value other than (0), above (1) or below zero."""
        if tail == 0:
            return 2 * special.stdtr(self.dof, -np.abs(self.t))
        return special.stdtr(self.dof, -tail * self.t)


def standardize(value: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Divide by a standard deviation, and stay within a million where that is zero."""
    return value / np.sqrt(np.maximum(variance, 1e-12 * value**2 + _TINY))


def satterthwaite(variances: np.ndarray, dofs: np.ndarray) -> np.ndarray:
    """Return the degrees of freedom of the sum of independent variances on axis 0."""
    shares = (variances + _TINY) / (variances + _TINY).sum(axis=0)
    return 1 / (shares**2 / dofs).sum(axis=0)


def plain_column(column: Series) -> Series:
    """Return a column of any of pandas' types as NumPy's numbers, text or categories.

    Durations become seconds, and dates the seconds since the earliest. A gap becomes
    NaN, and a category that does not occur is dropped.
    """
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    column = column.astype(object).where(column.notna(), np.nan)
    known = column.dropna().infer_objects()
    if known.dtype.kind == "M":
        known = known - known.min()
    if known.dtype.kind == "m":
        known = known.dt.total_seconds()
    if known.dtype.kind not in "biuf":
        return column
    if len(known) == len(column):
        return known
    values = np.full(len(column), np.nan)
    values[column.notna().to_numpy()] = known.to_numpy(float)
    return pd.Series(values, column.index, name=column.name)


def column_space(columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of columns (n, k), whatever their units and rank."""
    norms = np.linalg.norm(columns, axis=0)
    basis, sizes, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], False)
    return basis[:, sizes > _NEGLIGIBLE]


def spans(basis: np.ndarray, column: np.ndarray) -> bool:
    """Tell whether a column is a combination of orthonormal ones."""
    rest = column - basis @ (basis.T @ column)
    return bool(np.linalg.norm(rest) <= _NEGLIGIBLE * np.linalg.norm(column))


@dataclass(frozen=True)
class Regressors:
    """The design ``y = tested * effect + nuisance @ others + error``.

    Attributes
    ----------
    tested : ndarray, shape (n,)
        The column whose coefficient is the effect.
    nuisance : ndarray, shape (n, k)
        The other columns.
    """

    tested: np.ndarray
    nuisance: np.ndarray

    @classmethod
    def mean(cls, n: int) -> Self:
        """Return the design whose effect is the mean of ``n`` values."""
        return cls(np.ones(n), np.empty((n, 0)))

    @property
    def is_difference(self) -> bool:
        """Whether the effect is a difference between rows, and not their level."""
        return spans(column_space(self.nuisance), np.ones(len(self.tested)))

    def groups(self) -> np.ndarray:
        """Mark, (n_groups, n), the rows of each of two tested values, or else all."""
        levels = np.unique(self.tested)
        if len(levels) == 2:
            return self.tested == levels[:, None]
        return np.ones((1, len(self.tested)), bool)

    def fit(self, rows: np.ndarray | slice = slice(None)) -> LinearModel | None:
        """Set up least squares on some rows, or return None if they do not suffice."""
        tested, nuisance = self.tested[rows], column_space(self.nuisance[rows])
        if spans(nuisance, tested):
            return None
        own = tested - nuisance @ (nuisance.T @ tested)
        basis = np.c_[nuisance, own / np.linalg.norm(own)]
        groups = self.groups()[:, rows].astype(float)
        dofs = groups @ (1 - np.vecdot(basis, basis))
        if dofs.min() < _NEGLIGIBLE:
            return None
        return LinearModel(own / (own @ own), basis, groups, dofs)


@dataclass(frozen=True)
class LinearModel:
    r"""Least squares for one coefficient.

    With weights :math:`w`, residuals :math:`e` and leverages :math:`h`,

    .. math:: \text{effect} = \sum_i w_i y_i, \qquad \text{variance} = \sum_g
       \Big(\sum_{i \in g} w_i^2\Big) \frac{\sum_{i \in g} e_i^2}
       {\sum_{i \in g} (1 - h_i)}.

    A tested column of two values makes two groups :math:`g`, and any other makes one.
    So this is Student's t for a mean or a slope, and Welch's for two groups.

    Attributes
    ----------
    weights : ndarray, shape (n,)
        The weights.
    basis : ndarray, shape (n, k + 1)
        Orthonormal columns: the nuisance, then what the tested column adds to it.
    groups : ndarray, shape (n_groups, n)
        1 where a row belongs to a group.
    dofs : ndarray, shape (n_groups,)
        The residual degrees of freedom of each group.
    """

    weights: np.ndarray
    basis: np.ndarray
    groups: np.ndarray
    dofs: np.ndarray

    @property
    def nuisance(self) -> np.ndarray:
        """An orthonormal basis of the nuisance columns."""
        return self.basis[:, :-1]

    @property
    def _scales(self) -> np.ndarray:
        """What turns each group's residual sum of squares into its variance term."""
        return self.groups @ self.weights**2 / self.dofs

    def _squares(self, values: np.ndarray) -> np.ndarray:
        return self.groups @ np.square(values - self.basis @ (self.basis.T @ values))

    def estimate(self, values: np.ndarray) -> Estimate:
        """Estimate the effect in each column of ``values``, (n, n_tests)."""
        terms = self._scales[:, None] * self._squares(values)
        dof = satterthwaite(terms, self.dofs[:, None])
        return Estimate(self.weights @ values, terms.sum(axis=0), dof)

    def residual_variance(self, values: np.ndarray) -> np.ndarray:
        """Return the variance of the errors, pooled over the groups."""
        return self._squares(values).sum(axis=0) / self.dofs.sum()

    @cached_property
    def variance_form(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The variance, written as ``a @ y**2 - gains @ (vectors @ y)**2``.

        With A = diag(a) and the hat matrix H it is y'(I - H)A(I - H)y, and the part
        beyond y'Ay has low rank. So permuted data need only a few weighted sums.
        """
        a = self._scales @ self.groups
        span = column_space(np.c_[self.basis, a[:, None] * self.basis])
        rest = span - self.basis @ (self.basis.T @ span)
        gains, rotation = np.linalg.eigh((span.T * a) @ span - (rest.T * a) @ rest)
        return a, gains, (span @ rotation).T
