"""The dipole that explains a pattern best, on arrays alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# The covariance gets this share of the mean channel's power added, since a head model
# is not exact where the data have no power.
_REGULARISATION = 0.05
# A pattern's likeliest error is a share of the other sources', so that counts less.
_CROSSTALK = 0.4
# On a surface, dipoles lean to the normal: the other directions have this variance.
_LOOSE = 0.1
# A dipole has three coordinates and three moments.
_PARAMETERS = 6


@dataclass(frozen=True)
class Dipoles:
    """The candidate dipoles of a head model.

    Attributes
    ----------
    gain : ndarray, shape (m, n_places, n_orientations)
        What the signals see of each.
    normals : ndarray, shape (n_places, n_orientations)
        The likeliest orientation, or zeros if there is none.
    regions : ndarray of int, shape (n_places,)
        The number of each place's region, or -1.
    ignored : ndarray, shape (m, n_ignored)
        Patterns that say nothing of a place, such as that of the EEG reference.
    """

    gain: np.ndarray
    normals: np.ndarray
    regions: np.ndarray
    ignored: np.ndarray


def metric(covariance: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Return a whitener for components with these loadings, (m, n_channels)."""
    power = np.vecdot(loadings, loadings)
    mean_power = covariance.diagonal() @ power / loadings.shape[1]
    regularised = covariance + np.diag(_REGULARISATION * mean_power / power)
    return np.linalg.inv(np.linalg.cholesky(regularised))


def _damp(whitener: np.ndarray, patterns: np.ndarray, factor: float) -> np.ndarray:
    """Make what lies in the span of some patterns, (m, n), count this much."""
    axes, lengths, _ = np.linalg.svd(whitener @ patterns, full_matrices=False)
    axes = axes[:, lengths > 1e-6 * lengths.max(initial=0)]
    return whitener - (1 - factor) * axes @ (axes.T @ whitener)


def _products(
    pattern: np.ndarray, gain: np.ndarray, whitener: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``L'p``, ``L'L`` and the share of ``p`` explained, for each gain L."""
    pattern, gain = whitener @ pattern, np.tensordot(whitener, gain, 1).swapaxes(0, 1)
    seen, overlap = pattern @ gain / np.linalg.norm(pattern), gain.mT @ gain
    # MEG is blind to radial dipoles, which must not be made to explain anything.
    floor = 1e-6 * np.trace(overlap, axis1=1, axis2=2)[:, None, None] + 1e-300
    return seen, overlap, _quadratic(overlap + floor * np.eye(seen.shape[1]), seen)


def _quadratic(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return ``v' inv(M) v``."""
    return np.vecdot(vectors, np.linalg.solve(matrices, vectors[..., None])[..., 0])


def _posterior(
    pattern: np.ndarray, dipoles: Dipoles, whitener: np.ndarray
) -> np.ndarray:
    """Return how likely each place is, up to a factor.

    The pattern is ``L q`` plus white noise, as strong as what the best dipole leaves.
    The moment ``q`` is Gaussian, with a size that gives the pattern's.
    """
    seen, overlap, explained = _products(pattern, dipoles.gain, whitener)
    noise = max(1 - explained.max(), 1e-6) / max(len(pattern) - _PARAMETERS, 1)
    identity, normals = np.eye(seen.shape[1]), dipoles.normals
    prior = _LOOSE * identity + (1 - _LOOSE) * normals[:, :, None] * normals[:, None]
    size = np.einsum("vij,vij->v", prior, overlap)[:, None, None] + 1e-300
    precision = np.linalg.inv(prior) * size * noise
    evidence = _quadratic(overlap + precision, seen) / noise
    evidence -= np.linalg.slogdet(identity + overlap @ prior / (size * noise)).logabsdet
    return np.exp((evidence - evidence.max()) / 2)


def locate(
    pattern: np.ndarray, others: np.ndarray, whitener: np.ndarray, dipoles: Dipoles
) -> tuple[int, float]:
    """Return the place of a pattern, and the share of it that a dipole there explains.

    The place is the likeliest one in the likeliest region. ``others``, (m, n), are the
    patterns of the other sources, and ``whitener`` is from :func:`metric`.
    """
    whitener = _damp(whitener, dipoles.ignored, 0)
    likelihood = _posterior(pattern, dipoles, _damp(whitener, others, _CROSSTALK))
    region = np.bincount(dipoles.regions + 1, likelihood).argmax() - 1
    place = int(np.argmax(likelihood * (dipoles.regions == region)))
    return place, float(_products(pattern, dipoles.gain[:, [place]], whitener)[2][0])
