"""The cross-spectra of the principal components, block by block."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.linalg import RANK_TOLERANCE
from .components import N_BLOCKS, Components, burst_weights

# Flanks reach this many frequencies to each side, which is past a rhythm's width.
_FLANK = 7
# Each step towards the subjects' scatter halves a start that is too large.
_SCATTER_STEPS = 8


@dataclass(frozen=True)
class CrossSpectra:
    """The two parts of the cross-spectrum ``S(f)`` of ``m`` signals.

    Attributes
    ----------
    power : ndarray, shape (n_freqs, m, m)
        ``Re S(f)``, with a determinant of 1. Reversing time leaves it as it is.
    lagged : ndarray, shape (n_blocks, n_freqs, m, m)
        Each block's term of ``Im S(f)``, whose sign turns with time. Their sum,
        whitened by ``noise``, is in standard errors.
    noise : ndarray, shape (n_freqs, m, m)
        In one recording, ``power``. In a group it also holds how the subjects differ.
    level : ndarray, shape (n_freqs,)
        The factor that was taken out of all three.
    """

    power: np.ndarray
    lagged: np.ndarray
    noise: np.ndarray
    level: np.ndarray

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse of ``noise``."""
        return np.linalg.inv(self.noise)

    def part(self, blocks: np.ndarray) -> CrossSpectra:
        """Keep the lagged part of the blocks in this mask, summed into one block."""
        lagged = self.lagged[blocks].sum(axis=0, keepdims=True) / np.sqrt(blocks.mean())
        return replace(self, lagged=lagged)

    def covariance(self, weights: np.ndarray) -> np.ndarray:
        """Average ``power`` over the frequencies with these weights."""
        return np.tensordot(weights / weights.sum(), self.power, 1)

    def rhythms(self, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Find the signals whose power in a band stands out most from its flanks.

        This is the spatio-spectral decomposition of Nikulin et al. (2011), among the
        first ``size`` signals.

        Returns
        -------
        ratios : ndarray, shape (size,)
            Each signal's power in the band over that around it, falling.
        filters : ndarray, shape (m, size)
            A column for each signal, which gives it unit power in the band.
        """
        around = np.convolve(weights, np.ones(2 * _FLANK + 1))[_FLANK:-_FLANK]
        # Precisions are averaged, since that of a 1/f background is linear in f.
        power = self.power[:, :size, :size]
        flanks = np.average(np.linalg.inv(power), axis=0, weights=around)
        root = np.linalg.cholesky(np.average(power, axis=0, weights=weights))
        ratios, axes = np.linalg.eigh(root.T @ flanks @ root)
        filters = np.linalg.solve(root.T, axes[:, ::-1])
        return ratios[::-1], np.eye(self.power.shape[-1], size) @ filters

    def spectrum(self, weights: np.ndarray) -> np.ndarray:
        """Return the power of a filter's output, shape (n_freqs,)."""
        return self.level * (weights @ self.power @ weights)


def _summed(components: Components, starts: np.ndarray, n_blocks: int) -> np.ndarray:
    """Sum the cross-spectra of these frames in blocks, with bursts weighted down."""
    signals = components.signals
    spectra = components.frames.spectra(
        lambda a, b: signals[:, a:b], len(signals), starts
    )
    power = spectra.real**2 + spectra.imag**2
    relative = power / np.median(power, axis=-1, keepdims=True)
    spectra *= np.sqrt(burst_weights(relative.mean(axis=(0, 1))))
    parts = np.array_split(spectra, n_blocks, axis=-1)
    return np.array([part @ part.conj().mT for part in parts])


def _with_scatter(power: np.ndarray, lagged: np.ndarray) -> np.ndarray:
    """Return the noise of a sum over subjects, which their own links add to.

    Terms ``A`` that are noise with the covariance ``N`` in their rows and columns have
    ``sum(A inv(N) A') = (m - 1) N``. The answer solves that, with half of its weight on
    ``power`` since subjects are few. As in a t-test, a link of one subject then counts
    for little however strong it is. The terms' signs play no part, so the test by sign
    flips stays exact.
    """
    noise, m = power, power.shape[-1]
    for _ in range(_SCATTER_STEPS):
        scatter = np.sum(lagged @ np.linalg.inv(noise) @ lagged.mT, axis=0) / (m - 1)
        noise = (noise + (power + scatter) / 2) / 2
    return noise


def cross_spectra(components: Components) -> CrossSpectra:
    """Estimate the cross-spectra. At each frequency, subjects get the same power."""
    frames, m = components.frames, len(components.signals)
    if frames.per_subject:
        blocks = np.concatenate([_summed(components, s, 1) for s in frames.by_block])
        power = np.trace(blocks.real, axis1=2, axis2=3)[..., None, None]
        blocks *= power.mean(axis=0) / power
    else:
        blocks = _summed(components, frames.starts, N_BLOCKS)
    real = blocks.real.sum(axis=0)
    floor = RANK_TOLERANCE * np.trace(real, axis1=1, axis2=2)
    real += floor[:, None, None] * np.eye(m)
    level = np.exp(np.linalg.slogdet(real).logabsdet / m)[:, None, None]
    power, lagged = real / level, blocks.imag * np.sqrt(2 * len(frames.starts)) / level
    noise = _with_scatter(power, lagged) if frames.per_subject else power
    return CrossSpectra(power, lagged, noise, level.ravel())
