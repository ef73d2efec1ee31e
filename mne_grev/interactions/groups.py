"""Groups of interacting sources, grown from one significant pair after another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from .search import Candidate
from .spectra import CrossSpectra
from .terms import Term

# Past this many sources, half of the components, the split into sources is unreliable.
_MOST_SOURCES = 16
# Some searches add no source, but only join two groups.
_MOST_SEARCHES = 12
# A fit ends when a sweep over the groups adds less than this to the gain of each, which
# is about what one free parameter adds by chance.
_MOST_SWEEPS, _CONVERGED = 8, 1.0
# Groups share a source if they hold patterns whose cosine is above a limit. Chance
# gives higher cosines among fewer components, so it falls between these counts of them.
_COMPONENTS, _SAME_SOURCE = (20, 30), (0.8, 0.7)
# A group of more sources than this is close to any pattern, and would take in all.
_LARGEST_GROUP = 5
# The lagged part vanishes where a delay is half a period, and GC does not. So in GC,
# and in its filters, all frequencies get this share of the mean weight on top.
_EVEN_WEIGHT = 1.0
# The alternating fit starts close to its answer.
_STEPS = 6


@dataclass(frozen=True)
class Group:
    """Sources that interact among themselves.

    Attributes
    ----------
    basis : ndarray, shape (m, k)
        The span of their patterns.
    space : ndarray, shape (m, n_signals)
        The span within which they are fitted.
    weights : ndarray, shape (n_freqs,)
        How much of their interaction lies at each frequency.
    p_value : float
        The largest p-value of the searches that found them.
    """

    basis: np.ndarray
    space: np.ndarray
    weights: np.ndarray
    p_value: float

    @property
    def band(self) -> np.ndarray:
        """How much each frequency counts in GC."""
        return self.weights / self.weights.mean() + _EVEN_WEIGHT

    def filters(self, spectra: CrossSpectra) -> np.ndarray:
        """Return filters, (m, k), that pass each pattern and little else."""
        dual = np.linalg.solve(spectra.covariance(self.band), self.basis)
        return dual @ np.linalg.inv(self.basis.T @ dual)


def refit(
    groups: list[Group], spectra: CrossSpectra, lagged: np.ndarray
) -> tuple[list[Group], np.ndarray]:
    """Fit all groups to a lagged part (F, m, m), each in turn to what the others leave.

    Returns the groups, and what is left of ``lagged``.
    """
    precision = spectra.precision
    left = precision @ lagged @ precision
    terms = []
    for group in groups:
        terms.append(Term(left, precision, group.basis))
        left = left - terms[-1].fitted
    for _ in range(_MOST_SWEEPS):
        progress = 0.0
        for number, group in enumerate(groups):
            own = left + terms[number].fitted
            before = Term(own, precision, terms[number].basis)
            terms[number] = after = Term(own, precision, before.improved(group.space))
            left = own - after.fitted
            progress = max(progress, float(after.gain - before.gain))
        if progress < _CONVERGED:
            break
    # Without any excess, all frequencies count alike.
    groups = [
        replace(group, basis=term.basis, weights=term.excess + 1e-9)
        for group, term in zip(groups, terms, strict=True)
    ]
    return groups, spectra.noise @ left @ spectra.noise


def _remainder(
    groups: list[Group], spectra: CrossSpectra, left: np.ndarray
) -> np.ndarray:
    """Return blocks that sum to ``left``, and do not vary within any group."""
    blocks = spectra.lagged - spectra.lagged.mean(axis=0)
    for group in groups:
        dual = spectra.precision @ group.basis
        filters = dual @ np.linalg.inv(group.basis.T @ dual)
        blocks -= group.basis @ (filters.mT @ blocks @ filters) @ group.basis.T
    return blocks + left / len(blocks)


def _merge_once(groups: list[Group], spectra: CrossSpectra) -> list[Group] | None:
    """Merge the two groups that share a source most clearly, if any do."""
    best = limit = np.interp(spectra.power.shape[-1], _COMPONENTS, _SAME_SOURCE)
    merged = None
    for first, second in combinations(groups, 2):
        weights = np.sum([g.weights / g.weights.sum() for g in (first, second)], axis=0)
        root = np.linalg.cholesky(spectra.covariance(weights))
        spans = [
            np.linalg.qr(np.linalg.solve(root, g.basis)).Q for g in (first, second)
        ]
        axes, lengths, _ = np.linalg.svd(np.hstack(spans), full_matrices=False)
        # Two unit vectors at an angle t give the singular values sqrt(1 +- cos t).
        cosine, basis = lengths[0] ** 2 - 1, root @ axes[:, lengths**2 > 1 - limit]
        if cosine > best and basis.shape[1] <= _LARGEST_GROUP:
            p_value = max(first.p_value, second.p_value)
            both = Group(basis, np.eye(len(basis)), weights, p_value)
            others = [g for g in groups if g is not first and g is not second]
            best, merged = cosine, [*others, both]
    return merged


def n_sources(groups: list[Group]) -> int:
    """Count the sources of some groups."""
    return sum(group.basis.shape[1] for group in groups)


def find_groups(
    spectra: CrossSpectra,
    strongest: Callable[[np.ndarray], Candidate | None],
    most_sources: int = _MOST_SOURCES,
) -> list[Group]:
    """Search what the groups so far leave, until ``strongest`` finds nothing."""
    groups: list[Group] = []
    total = left = spectra.lagged.sum(axis=0)
    for _ in range(_MOST_SEARCHES):
        found = strongest(_remainder(groups, spectra, left))
        if found is None:
            break
        new = Group(found.plane, found.space, np.ones(len(total)), found.p_value)
        groups, left = refit([*groups, new], spectra, total)
        while merged := _merge_once(groups, spectra):
            groups, left = refit(merged, spectra, total)
        if n_sources(groups) >= min(total.shape[-1], most_sources):
            break
    return groups


def twin_filter(group: Group, spectra: CrossSpectra) -> np.ndarray:
    """Return the filter, (m, 1), of what is most coherent with a group from outside it.

    Two receivers with the same sender and delay look like one in ``Im S(f)``. Unless
    their spectra are alike, their difference is coherent with their sum, with a sign
    that changes over frequency. That shows in ``Re S(f)``.

    Its pattern d is the best fit ``d c(f)'`` to the covariance of the group's whitened
    signals with all else, in the metric ``inv(Re S(f))``. A group that fills the whole
    space gets no column.
    """
    basis, power, filters = group.basis, spectra.power, group.filters(spectra)
    m, k = basis.shape
    if k == m:
        return np.empty((m, 0))
    precision = np.linalg.inv(power)
    dual = precision @ basis
    outside = precision - dual @ np.linalg.solve(basis.T @ dual, dual.mT)
    whitener = np.linalg.inv(np.linalg.cholesky(filters.T @ power @ filters))
    seen = outside @ power @ filters @ whitener.mT

    root = np.linalg.cholesky(power.mean(axis=0))
    axes = np.linalg.svd(np.hstack(root.T @ seen), full_matrices=False).U
    pattern = root @ axes[:, 0]
    for _ in range(_STEPS):
        weights = pattern @ seen / (pattern @ outside @ pattern)[:, None]
        hessian = np.tensordot(np.vecdot(weights, weights), outside, 1)
        # Within the group's span the pattern is free, and the step leaves that out.
        gradient = np.einsum("fmk,fk->m", seen, weights)
        pattern = np.linalg.lstsq(hessian, gradient, rcond=1e-10)[0]
    both = Group(np.c_[basis, pattern], group.space, group.weights, group.p_value)
    twin = both.filters(spectra)[:, k:]
    return twin / np.linalg.norm(twin) * np.linalg.norm(filters[:, 0])
