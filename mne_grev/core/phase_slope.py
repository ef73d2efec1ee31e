"""The phase slope index and the imaginary coherency, with each block's terms.

With C the coherency of a source and a target at the frequencies of a band,

    PSI = Im sum(conj(C[f]) C[f + 1])

which is positive if the source leads (Nolte et al. 2008, Phys. Rev. Lett. 100). The
cross-spectra of mixed independent signals are real, so both measures are zero for them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .cross_spectra import CrossSpectra
from .models import Models
from .wilson import determinant, inverse, product


class PhaseTerms(NamedTuple):
    """The index and the imaginary coherency from each pair's first node to its second.

    Attributes
    ----------
    values : ndarray, shape (2, n_pairs, n_bands)
        Both measures. They have the opposite sign in the opposite direction.
    influence : ndarray, shape (2, n_pairs, n_bands, n_blocks)
        What each block adds to them, by a jackknife.
    """

    values: np.ndarray
    influence: np.ndarray


def phase_terms(spectra: CrossSpectra, pairs: Models, bands: np.ndarray) -> PhaseTerms:
    """Measure a batch of pairs of nodes. ``bands`` marks their frequencies, (n, F)."""
    channels = pairs.channels.reshape(-1, pairs.channels.shape[-1])
    first, second = np.split(channels, pairs.sizes[:1], axis=1)

    def without_each(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Leave out each block in turn, and lastly none."""
        total = spectra.mean(rows, columns)[..., None, :]
        return np.concatenate([total - spectra.by_block(rows, columns), total], -2)

    cross = without_each(first, second)
    own = without_each(first, first).real, without_each(second, second).real
    # The strongest component of a node comes first, and stands for it here.
    imaginary = cross[0, 0].imag / np.sqrt(own[0][0, 0] * own[1][0, 0])
    by_band = [
        [
            _index(*(each.compress(band, axis=-1) for each in (cross, *own))),
            imaginary[..., band].mean(axis=-1),
        ]
        for band in bands
    ]
    found = np.moveaxis(np.array(by_band), 0, 2)
    values = found[..., -1:]
    return PhaseTerms(values[..., 0], (values - found[..., :-1]) * (1 - spectra.shares))


def _index(cross: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the index over all frequencies of the last axis.

    Nodes of several signals are whitened by the real part of their own spectra at both
    frequencies, so that no mixing within a node changes the index. Each spectrum is
    first scaled to a determinant of 1, which makes that the coherency of two channels.
    """
    weights = []
    for own in first, second:
        power = determinant(own) ** (1 / len(own))
        cross, own = cross / np.sqrt(power), own / power
        weights.append(inverse((own[..., :-1] + own[..., 1:]) / 2))
    turned = product(product(weights[0], cross[..., 1:]), weights[1])
    return (cross[..., :-1].conj() * turned).imag.sum(axis=(0, 1, -1))
