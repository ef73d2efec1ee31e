"""Measures of a fitted model by frequency; ``omega`` is in radians per sample."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .fit import lag_columns
from .linalg import inverse, product, submatrix, trace_product, whitener
from .models import Links
from .state_space import HiddenSource


def _transform(weights: np.ndarray, lags: np.ndarray, omega: np.ndarray) -> np.ndarray:
    """Fourier transform matrices (..., a, n_lags, b) into (..., F, a, b)."""
    phases = np.exp(-1j * np.outer(lags, omega)).view(float)
    weights = weights.swapaxes(-1, -2)
    spectra = (weights.reshape(-1, len(lags)) @ phases).view(complex)
    return np.moveaxis(spectra.reshape(*weights.shape[:-1], -1), -1, -3)


def _response(coefs: np.ndarray, size: int, omega: np.ndarray) -> np.ndarray:
    """Transform weights (..., a, order * size), which are oldest first."""
    weights = coefs.reshape(*coefs.shape[:-1], -1, size)
    return _transform(weights, np.arange(weights.shape[-2], 0, -1), omega)


def _whitened_equations(
    coefs: np.ndarray, noise: np.ndarray, links: Links
) -> tuple[np.ndarray, np.ndarray]:
    """Return the filters by which a source enters its target's equations and its own.

    The innovations are whitened with the target's first. That takes it out of the
    source's equations, which is Geweke's correction. For t target and d source
    variables the filters are (..., S, t + d, order + 1, d), oldest first. The
    whitening matrices, (..., S, t + d, m), are returned too.
    """
    source, m = links.sources, coefs.shape[-2]
    rows = np.hstack([links.targets[:, 0], source])
    white = whitener(submatrix(noise, rows, rows))
    past = white @ submatrix(coefs, rows, lag_columns(source, coefs.shape[-1] // m, m))
    filters = np.concatenate([-past, white[..., -source.shape[1] :]], axis=-1)
    filters = filters.reshape(*past.shape[:-1], -1, source.shape[1])
    return filters, white @ np.eye(m)[rows]


def _logdet_slope(z: np.ndarray) -> np.ndarray:
    """Return g for which ``ln det(z.H @ z)`` changes by ``2 * real(sum(g * dz))``."""
    conjugate = z.conj()
    return product(conjugate, inverse(np.einsum("...ra,...rb->...ab", z, conjugate)))


def _inner_products(rows: np.ndarray) -> np.ndarray:
    """Return ``z.H @ z``, given real and imaginary parts as (n_rows, d, 2, ...)."""
    if rows.shape[1] == 1:
        return np.einsum("rap...,rap...->a...", rows, rows)[None]
    z = rows[:, :, 0] + 1j * rows[:, :, 1]
    return np.einsum("ra...,rb...->ab...", z.conj(), z)


def _determinant(hermitian: np.ndarray) -> np.ndarray:
    """Return determinants of positive definite matrices (d, d, ...) by elimination."""
    pivot = hermitian[0, 0].real
    if len(hermitian) == 1:
        return pivot
    rest = hermitian[1:, 1:] - hermitian[1:, :1] * (hermitian[:1, 1:] / pivot)
    return pivot * _determinant(rest)


class TwoNodes:
    """Geweke's spectral GC in closed form, for models of just a source and a target.

    With A and C the responses of the source's whitened filters in its own equations and
    in the target's (Geweke 1982, JASA 77),

        gc = ln det(A.H A + C.H C) - ln det(A.H A).

    The matrices are tiny and many, so here they lie on the first axes and the models on
    the last. The parameters are those of :class:`HiddenSource`.
    """

    def __init__(self, coefs: np.ndarray, noise: np.ndarray, links: Links) -> None:
        self._equations, self._white = _whitened_equations(coefs, noise, links)
        filters = self._equations
        *self._lead, m, width, d = filters.shape
        self._filters = filters.reshape(-1, m, width, d).transpose(1, 3, 2, 0).copy()
        self.size_per_frequency = 2 * filters.size // width
        self.size_of_gradients = 2 * filters.size

    def spectral(
        self, omega: np.ndarray, uncertainty: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the GC, and what noise adds; see :meth:`HiddenSource.spectral`."""
        m, d, width, _ = self._filters.shape
        phases = np.outer(omega, np.arange(width - 1, -1, -1))
        responses = np.vstack([np.cos(phases), -np.sin(phases)]) @ self._filters
        responses = responses.reshape(m, d, 2, len(omega), -1)
        own, both = _inner_products(responses[-d:]), _inner_products(responses[:-d])
        both += own
        ratio = _determinant(both)
        ratio /= _determinant(own)
        gc = np.log(ratio, out=ratio).T.reshape(*self._lead, 1, -1)
        if uncertainty is None:
            return gc, None

        order = width - 1
        by_lag = uncertainty.reshape(*uncertainty.shape[:-2], order, d, order, d)
        sums = np.zeros((*by_lag.shape[:-4], d, 2 * order - 1, d))
        for time in range(order):
            lags = slice(order - 1 - time, 2 * order - 1 - time)
            sums[..., lags, :] += by_lag[..., time, :, :, :]
        spread = _transform(sums, np.arange(order - 1, -order, -1), omega)
        power = inverse(own.transpose(3, 2, 0, 1)).reshape(spread.shape)
        return gc, (m - d) * trace_product(spread, power).real[..., None, :]

    def tangents(self, weights: np.ndarray, noise: np.ndarray) -> list[np.ndarray]:
        """Lay out small changes of the model; see :meth:`HiddenSource.tangents`."""
        return [weights[..., None, :, :, :], noise[..., None, None, :, :, :]]

    def gradients(self, omega: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
        """Return the gradients of mean GC; see :meth:`HiddenSource.gradients`."""
        *lead, m, width, d = self._equations.shape
        lags = np.arange(width - 1, -1, -1)
        responses = _transform(self._equations, lags, omega.ravel())
        slope = _logdet_slope(responses)
        slope[..., -d:, :] -= _logdet_slope(responses[..., -d:, :])
        slope = np.moveaxis(slope, -3, -1).reshape(-1, *omega.shape).swapaxes(0, 1)
        phases = 2 * shares[:, None] * np.exp(-1j * omega[..., None] * lags)
        slope = (slope @ phases).real.reshape(len(omega), *lead, m, d, width)
        slope = np.moveaxis(slope.mT, 0, -4).reshape(*lead, 1, len(omega), m, -1)
        # The whitening changes by minus the lower half of the whitened change in noise.
        filters = self._equations.reshape(*lead, 1, 1, m, -1)
        mixing = slope @ filters.mT * (np.tri(m) - np.eye(m) / 2)
        white = self._white[..., None, None, :, :]
        return [-white.mT @ slope[..., :-d], -white.mT @ mixing @ white]


def spectral_model(
    coefs: np.ndarray, noise: np.ndarray, links: Links
) -> TwoNodes | HiddenSource:
    """Return what gives spectral GC, conditional on any other variables."""
    alone = links.sources.shape[-1] + links.targets.shape[-1] == noise.shape[-1]
    return (TwoNodes if alone else HiddenSource)(coefs, noise, links)


class DirectedSpectra(NamedTuple):
    """Partial directed coherence, its generalised form, and the transfer function."""

    pdc: np.ndarray
    gpdc: np.ndarray
    dtf: np.ndarray


def directed_spectra(
    coefs: np.ndarray, noise: np.ndarray, scale: np.ndarray, omega: np.ndarray
) -> DirectedSpectra:
    """Return the magnitudes of PDC, generalised PDC and DTF, (..., source, target, F).

    The model was fitted to channels divided by ``scale``, (..., m), which is undone
    here because PDC and DTF depend on units.
    """
    m = noise.shape[-1]
    inflow = np.eye(m) - _response(coefs, m, omega)
    scale = scale[..., None, :, None]
    deviation = np.sqrt(np.diagonal(noise, axis1=-2, axis2=-1))[..., None, :, None]

    def normalise(matrix: np.ndarray, axis: int) -> np.ndarray:
        return (matrix / np.linalg.norm(matrix, axis=axis, keepdims=True)).swapaxes(
            -1, -3
        )

    return DirectedSpectra(
        pdc=normalise(np.abs(inflow) * scale, -2),
        gpdc=normalise(np.abs(inflow) / deviation, -2),
        dtf=normalise(np.abs(np.linalg.inv(inflow)) / scale.mT, -1),
    )
