"""Measures of a fitted model by frequency; ``omega`` is in radians a sample."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .fit import lag_columns
from .linalg import inverse, log_ratio, product, submatrix, trace_product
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


def _unconditional(
    coefs: np.ndarray,
    noise: np.ndarray,
    links: Links,
    omega: np.ndarray,
    uncertainty: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return Geweke's GC in closed form, for a model of just source and target."""
    source, target = links.sources, links.targets[:, 0]
    m, d = coefs.shape[-2], source.shape[1]
    order = coefs.shape[-1] // m
    columns = lag_columns(source, order, m)
    coupling = submatrix(coefs, target, columns)
    own, shared = submatrix(noise, target, target), submatrix(noise, source, target)

    # Geweke's correction: take the target's innovation out of the source's equation.
    slope = product(shared, inverse(own))
    drive = submatrix(noise, source, source) - product(slope, shared.mT)
    feedback = submatrix(coefs, source, columns) - product(slope, coupling)
    transfer = inverse(np.eye(d) - _response(feedback, d, omega))
    power = _sandwich(transfer, drive[..., None, :, :])
    received = _sandwich(_response(coupling, d, omega), power)
    gc = log_ratio(own[..., None, :, :], received)[..., None, :]
    if uncertainty is None:
        return gc, None
    by_lag = uncertainty.reshape(*uncertainty.shape[:-2], order, d, order, d)
    sums = np.zeros((*by_lag.shape[:-4], d, 2 * order - 1, d))
    for time in range(order):
        sums[..., order - 1 - time : 2 * order - 1 - time, :] += by_lag[
            ..., time, :, :, :
        ]
    spread = _transform(sums, np.arange(order - 1, -order, -1), omega)
    return gc, target.shape[1] * trace_product(spread, power).real[..., None, :]


def _sandwich(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Return ``outer @ inner @ outer.H`` for a Hermitian ``inner``."""
    if outer.shape[-2:] == (1, 1):
        return (np.square(outer.real) + np.square(outer.imag)) * inner.real
    return product(product(outer, inner), outer.conj().mT)


def spectral_gc(
    coefs: np.ndarray,
    noise: np.ndarray,
    links: Links,
    omega: np.ndarray,
    uncertainty: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return Geweke's spectral GC, conditional on any other variables in the model.

    Parameters
    ----------
    coefs : ndarray, shape (..., m, order * m)
        The weights, oldest first.
    noise : ndarray, shape (..., m, m)
        The innovation covariance, in any scale.
    links : Links
        The links.
    omega : ndarray, shape (F,)
        The frequencies.
    uncertainty : ndarray, shape (..., S, q, q) | None
        The covariance of each source's weights over the innovation variance, both in
        the scale of ``noise``.

    Returns
    -------
    gc : ndarray, shape (..., S, T, F)
        The GC.
    bias : ndarray, shape (..., S, T, F) | None
        What that uncertainty adds to it on average.
    """
    if links.sources.shape[-1] + links.targets.shape[-1] == noise.shape[-1]:
        gc, added = _unconditional(coefs, noise, links, omega, uncertainty)
    else:
        gc, added = HiddenSource(coefs, noise, links).spectral(omega, uncertainty)
    return gc, None if added is None else np.log1p(np.abs(added) * np.exp(-gc))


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
