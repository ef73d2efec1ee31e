"""Fit the phases that make cross-spectra as nearly real as they can be."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .asymmetry import Asymmetry, Lost
from .response import Response
from .spectra import CrossSpectra

# Sine terms in the response of a channel that has another analogue filter.
_MOST_SINES = 6
# The standard deviations that are expected of a delay in samples, and of the first
# sine term in radians. They only steady the terms that the data say nothing about.
_DELAY_SPREAD, _SINE_SPREAD = 2.0, 0.5
# A channel gets sine terms if they explain this many times what chance would.
_SHAPE_EVIDENCE = 5.0
# A fit takes at most this many steps, each of at most this many radians.
_MOST_STEPS, _LONGEST_STEP = 12, 0.5
# The shares of the bands at which a fit pauses as it widens, and its tolerance there.
_STAGES, _ROUGH = (0.25, 0.45, 0.65, 0.85), 10.0


@dataclass(frozen=True)
class PhaseFit:
    """A response and lost signals, on their way to explaining some cross-spectra.

    Attributes
    ----------
    spectra : CrossSpectra
        The data, from which ``removed`` has already been taken out.
    response : Response
        The whole response so far.
    removed : ndarray
        Terms of a response.
    lost : Lost
        The signals that were subtracted from the channels.
    shaped : ndarray of bool, shape (n,)
        The channels that have sine terms.
    """

    spectra: CrossSpectra
    response: Response
    removed: np.ndarray
    lost: Lost
    shaped: np.ndarray

    @classmethod
    def start(cls, spectra: CrossSpectra, lost: Lost) -> PhaseFit:
        """Begin with no delay."""
        n, n_sines = len(lost.patterns), min(_MOST_SINES, len(spectra.counts) // 2)
        terms = np.zeros((1 + n_sines, n))
        # The sines are stretched over the band that holds data.
        lags = int(np.pi / spectra.freqs[-1]) * np.arange(1, 1 + n_sines)
        response = Response(terms, lags)
        return cls(spectra, response, terms, lost, np.zeros(n, bool))

    def delayed(self, delays: np.ndarray) -> PhaseFit:
        """Add to the delays."""
        step = np.zeros(self.removed.shape)
        step[0] = delays
        return replace(self, response=self.response.plus(step))

    @cached_property
    def basis(self) -> np.ndarray:
        """The phase of each term in each band, (n_bands, n_terms)."""
        return self.spectra.pooling @ self.response.basis(self.spectra.freqs)

    @cached_property
    def phases(self) -> np.ndarray:
        """The lags in each band, (n_bands, n), about the channels' median."""
        phases = self.basis @ self.response.terms
        return phases - np.median(phases, axis=1, keepdims=True)

    @cached_property
    def corrected(self) -> CrossSpectra:
        """The cross-spectra without the response."""
        spectra, pending = self.spectra, self.response.plus(-self.removed)
        if pending.terms.any():
            return spectra.turned(pending.phases(spectra.freqs))
        return spectra

    @cached_property
    def asymmetry(self) -> Asymmetry:
        """What the response leaves unexplained."""
        return Asymmetry.measure(self.corrected, self.lost.turned(self.phases))

    @property
    def free(self) -> np.ndarray:
        """Which terms are fitted, (n_terms, n)."""
        free = np.tile(self.shaped, (len(self.removed), 1))
        free[0] = True
        return free

    @property
    def _precision(self) -> np.ndarray:
        """One over the variance that is expected of each term."""
        sines = np.arange(1, len(self.removed)) / _SINE_SPREAD
        return np.r_[1 / (_DELAY_SPREAD * self.response.lags[0]), sines] ** 2

    def normal_matrix(self, n_bands: int | None = None) -> np.ndarray:
        """Return half the curvature of chi-squared in the free terms."""
        hessian, basis = self.asymmetry.hessian[:n_bands], self.basis[:n_bands]
        term, channel = np.nonzero(self.free)
        if self.shaped.any():
            blocks = np.tensordot(basis[:, :, None] * basis[:, None], hessian, (0, 0))
            normal = blocks[term[:, None], term, channel[:, None], channel]
        else:
            normal = np.tensordot(basis[:, 0] ** 2, hessian, 1)
        return normal + np.diag(self._precision[term])

    def newton_step(self, n_bands: int | None = None) -> tuple[np.ndarray, float]:
        """Return a step in the terms, and the chi-squared that it should remove."""
        term, channel = np.nonzero(self.free)
        slopes = self.basis[:n_bands].T @ self.asymmetry.gradient[:n_bands]
        slope = (slopes + self._precision[:, None] * self.response.terms)[term, channel]
        normal = self.normal_matrix(n_bands)
        step = np.zeros(self.removed.shape)
        step[term, channel] = -np.linalg.solve(normal, slope)
        return step, float(-slope @ step[term, channel])

    def _bounded(self, step: np.ndarray) -> np.ndarray:
        """Shorten the step of any channel whose phase would jump too far."""
        jumps = np.abs(self.basis @ step).max(axis=0)
        return step / np.maximum(jumps / _LONGEST_STEP, 1)

    def converged(self, tolerance: float = 1.0) -> PhaseFit:
        """Step until the gain is under ``tolerance`` times that of noise."""
        fit = self
        for _ in range(_MOST_STEPS):
            noise, (step, gain) = 1 + fit.asymmetry.excess, fit.newton_step()
            fit = replace(fit, response=fit.response.plus(fit._bounded(step)))
            if fit.lost.n_unknown and len(fit.basis) > 2:
                before = fit.asymmetry
                fit = replace(fit, lost=fit.lost.refined(before, fit.phases))
                gain += (before.level - fit.asymmetry.level) @ before.n_pairs
            if gain < tolerance * len(self.shaped) * noise:
                break
        return fit

    def widened(self, from_lowest: bool = False) -> PhaseFit:
        """Fit from the low bands up, so that no phase wraps around.

        Starting ``from_lowest`` reaches longer delays, but rhythms can lead it astray.
        """
        fit, n_bands = self, len(self.spectra.counts)
        counts = {round(share * n_bands) for share in _STAGES}
        for count in sorted(counts | {1, 2} if from_lowest else counts):
            fit = replace(fit, spectra=self.spectra.only(slice(count)))
            fit = fit.converged(_ROUGH)
            if 2 * count >= n_bands:
                fit = fit.with_shapes(_ROUGH)
        return replace(fit, spectra=self.spectra).converged().with_shapes()

    def shape_evidence(self) -> np.ndarray:
        """Return what sine terms would explain in each channel, over chance."""
        found = self.asymmetry
        own = np.einsum("fii->if", found.hessian)
        normal = (self.basis.T * own[:, None]) @ self.basis + np.diag(self._precision)
        slope = found.gradient.T @ self.basis
        gain = (slope * np.linalg.solve(normal, slope[..., None])[..., 0]).sum(axis=1)
        return gain / self._shape_by_chance

    @property
    def _shape_by_chance(self) -> float:
        """The chi-squared that chance gives all terms of one channel."""
        return len(self.removed) + len(self.basis) * self.asymmetry.excess

    def pruned(self) -> PhaseFit:
        """Take the sine terms from channels that only needed them on the way."""
        if not self.shaped.any():
            return self
        term, channel = np.nonzero(self.free)
        own = np.array(
            [(channel == c) & (term > 0) for c in np.flatnonzero(self.shaped)]
        )
        places = np.nonzero(own)[1].reshape(len(own), -1)
        covariance = np.linalg.inv(self.normal_matrix())
        blocks = covariance[places[:, :, None], places[:, None]]
        sizes = self.response.terms[1:, self.shaped].T
        gain = (sizes * np.linalg.solve(blocks, sizes[..., None])[..., 0]).sum(axis=1)
        shaped = self.shaped.copy()
        shaped[self.shaped] = gain / self._shape_by_chance > _SHAPE_EVIDENCE
        if (shaped == self.shaped).all():
            return self
        terms = self.response.terms.copy()
        terms[1:, ~shaped] = 0
        response = replace(self.response, terms=terms)
        return replace(self, response=response, shaped=shaped).converged()

    def misfit(self) -> np.ndarray:
        """Return what a free phase would still explain in each channel, over chance.

        It is the upper quartile over the bands, which a link or hum does not reach.
        """
        found = self.asymmetry
        own = np.einsum("fii->fi", found.hessian).clip(1e-12)
        by_band = found.gradient**2 / own / found.level.clip(1)[:, None]
        return np.quantile(by_band, 0.75, axis=0)

    def with_shapes(self, tolerance: float = 1.0) -> PhaseFit:
        """Give sine terms to the channels that demand them, the clearest first."""
        fit = self
        for _ in range(_MOST_STEPS):
            evidence = np.where(fit.shaped, 0, fit.shape_evidence())
            # A channel's neighbours take some of the blame until it is corrected.
            new = evidence > max(tolerance**0.5 * _SHAPE_EVIDENCE, evidence.max() / 4)
            if not new.any():
                break
            fit = replace(fit, shaped=fit.shaped | new).converged(tolerance)
        return fit
