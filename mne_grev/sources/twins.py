"""The signal that tells twins apart: two sources that look like one in ``Im S(f)``.

Two receivers with the same sender and delay add a single term, whose pattern is the sum
of theirs. Unless their spectra are alike, the difference of their signals is coherent
with that sum, with a sign that changes over frequency. That shows in ``Re S(f)``.
"""

from __future__ import annotations

import numpy as np

from .groups import Group
from .spectra import CrossSpectra

# The alternating fit starts close to its answer.
_STEPS = 6


def twin_filter(group: Group, spectra: CrossSpectra) -> np.ndarray:
    """Return the filter, (m, 1), of what is most coherent with a group from outside it.

    Its pattern d is the best fit ``d c(f)'`` to the covariance of the group's whitened
    signals with all else, in the metric ``inv(Re S(f))``. A group that fills the whole
    space gets no column.
    """
    basis, power, filters = group.basis, spectra.power, group.filters(spectra)
    m, k = basis.shape
    if k == m:
        return np.empty((m, 0))
    dual = spectra.precision @ basis
    outside = spectra.precision - dual @ np.linalg.solve(basis.T @ dual, dual.mT)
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
