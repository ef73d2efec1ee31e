"""What is read from a recording's cross-spectra: GC, or the phase slope index."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..core.estimators import Spectral
from ..core.factored_links import batch_size, factor_links
from ..core.links import LinkEstimates
from ..core.models import Models
from ..core.phase_slope import phase_terms
from ..core.significance import standard_error, t_test
from ..io.recording import Recording
from ..results.scales import Arrays
from .spectra import Tapered

PHASE_MEASURES = ("psi", "se_psi", "p_psi", "imcoh", "se_imcoh", "p_imcoh", "dof")


def model_batches(tapered: Tapered) -> list[Models]:
    """Return the models of all wanted links that have usable signals."""
    network = tapered.usable.network
    most = batch_size(network.model_size, tapered.spectra.parts[0].size)
    return tapered.usable.batches(network.pairs, most)


def factored_gc(
    recording: Recording, tapered: Tapered, batches: list[Models], reverse: bool
) -> tuple[LinkEstimates, np.ndarray]:
    """Return the GC, and mark the pairs of nodes whose factors did not converge."""
    spectra, wanted = tapered.spectra, tapered.wanted
    weights = None if wanted is None else _weights(wanted, spectra.parts.shape[-1])
    links, converged = factor_links(
        spectra, batches, weights, _pass_bands(recording), reverse
    )
    failed = np.zeros(tapered.usable.network.wanted.shape, bool)
    failed[*links.ends[:, ~converged]] = True
    return links, failed | failed.T


def _pass_bands(recording: Recording) -> np.ndarray:
    """Return the share of each signal's frequencies that lies below any low-pass."""
    nyquist = recording.sfreq / 2
    edges = [
        min([nyquist, *(low for low, high in gaps if high >= nyquist)])
        for gaps in (recording.gaps.get(name, []) for name in recording.names)
    ]
    return np.array(edges) / nyquist


def _weights(wanted: Spectral, n_freqs: int) -> sparse.csr_array:
    """Return what interpolates a spectrum at the wanted frequencies, and averages."""
    place = wanted.omega / np.pi * (n_freqs - 1)
    below = np.minimum(place.astype(int), n_freqs - 2)
    rows, beyond = np.tile(np.arange(len(place)), 2), place - below
    weights = sparse.csr_array(
        (np.r_[1 - beyond, beyond], (rows, np.r_[below, below + 1])),
        shape=(len(place), n_freqs),
    )
    if wanted.averages is None:
        return weights
    return sparse.csr_array(wanted.averages.T) @ weights


def phase_measures(
    tapered: Tapered, batches: list[Models]
) -> tuple[np.ndarray, Arrays]:
    """Return the ends of the links, (2, n_links), and their :data:`PHASE_MEASURES`."""
    assert tapered.wanted is not None and tapered.wanted.averages is not None
    spectra, bands = tapered.spectra, tapered.wanted.averages.T > 0
    found = [phase_terms(spectra, pairs, bands) for pairs in batches]
    values = np.concatenate([each.values for each in found], axis=1)
    influence = np.concatenate([each.influence for each in found], axis=1)
    ends = np.concatenate([pairs.nodes.reshape(-1, 2) for pairs in batches]).T
    psi, imcoh = np.concatenate([values, -values], axis=1)
    se_psi, se_imcoh = np.tile(standard_error(influence, spectra.shares), (1, 2, 1))
    dof = len(spectra.shares) - 1
    return np.c_[ends, ends[::-1]], {
        "psi": psi,
        "se_psi": se_psi,
        "p_psi": t_test(psi, se_psi, dof),
        "imcoh": imcoh,
        "se_imcoh": se_imcoh,
        "p_imcoh": 2 * t_test(np.abs(imcoh), se_imcoh, dof),
        "dof": np.full(psi.shape, float(dof)),
    }
