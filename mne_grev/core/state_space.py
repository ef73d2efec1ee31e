"""Reduced models derived from the full one (Barnett and Seth 2015).

Without a source, its past is a hidden state that the other variables observe. The
Kalman filter's error in that state is what their prediction loses.
"""

from __future__ import annotations

import numpy as np

from .fit import lag_columns
from .linalg import inverse, log_ratio, logdet, product, submatrix, trace_product
from .models import Links

# The horizon then passes any recording's length, and the change is at rounding level.
_MOST_DOUBLINGS, _CONVERGED = 40, 1e-12


def _solve_riccati(a: np.ndarray, g: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Solve ``P = a P (1 + g P)^-1 a' + h``; each step doubles the filter's horizon."""
    size, a = a.shape[-1], a.mT
    for _ in range(_MOST_DOUBLINGS):
        both = np.linalg.solve(np.eye(size) + g @ h, np.concatenate([a, g], axis=-1))
        change = a.mT @ h @ both[..., :size]
        g, h = g + a @ both[..., size:] @ a.mT, h + change
        g, h, a = (g + g.mT) / 2, (h + h.mT) / 2, a @ both[..., :size]
        if (
            np.abs(change).max(axis=(-1, -2)) <= _CONVERGED * h.max(axis=(-1, -2))
        ).all():
            break
    return h


def _solve_lyapunov(a: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Solve ``P = a P a' + h`` for stable ``a``, by doubling as above."""
    for _ in range(_MOST_DOUBLINGS):
        h, a = h + a @ h @ a.mT, a @ a
        if np.square(a).max() < _CONVERGED:
            break
    return h


class HiddenSource:
    """Models in which each source in turn is unobserved.

    Let z be the source's past, and B its weights in the target's equations. The error
    covariance P of the Kalman filter for z solves a Riccati equation, and the target's
    innovation covariance grows from Sigma to ``Sigma + B P B'``. So (Barnett and Seth
    2015, Physical Review E 91)

        gc = ln det(Sigma + B P B') - ln det(Sigma).

    Parameters
    ----------
    coefs : ndarray, shape (..., m, order * m)
        The full models' weights, oldest first.
    noise : ndarray, shape (..., m, m)
        Their innovation covariance, in any scale.
    links : Links
        The links.
    """

    def __init__(self, coefs: np.ndarray, noise: np.ndarray, links: Links) -> None:
        m, (n_sources, d) = coefs.shape[-2], links.sources.shape
        columns = lag_columns(links.sources, coefs.shape[-1] // m, m)
        q = columns.shape[-1]
        precision = np.linalg.inv(noise)
        weighted = precision @ coefs
        own = submatrix(weighted, links.sources, columns)
        drive = inverse(submatrix(precision, links.sources, links.sources))

        # The part of the source's innovation that the others share is known.
        dynamics = np.zeros((*own.shape[:-2], q, q)) + np.eye(q, k=d)
        dynamics[..., -d:, :] = product(drive, own)
        seen = coefs.mT[..., columns, :] @ weighted.mT[..., columns, :].mT
        seen -= own.mT @ dynamics[..., -d:, :]
        unseen = np.zeros(dynamics.shape)
        unseen[..., -d:, -d:] = drive
        self._error = _solve_riccati(dynamics, seen, unseen)
        self._decay = np.linalg.solve(np.eye(q) + seen @ self._error, dynamics.mT).mT
        self._seen, self._targets = seen, links.targets
        # The filter that gives the rest of that innovation, and the others' weights
        # over their covariance.
        self._private = product(drive, precision[..., links.sources, :])
        self._gain = weighted.mT[..., columns, :].mT - product(self._private.mT, own)

        weights = submatrix(coefs, links.targets.reshape(n_sources, -1), columns)
        self._weights = weights.reshape(
            *weights.shape[:-2], *links.targets.shape[1:], q
        )
        self._noise = submatrix(noise, links.targets, links.targets)
        lost = (weights @ self._error).reshape(self._weights.shape)
        self._increase = np.einsum("...iq,...jq->...ij", lost, self._weights)
        # The real numbers that are worked on at each frequency, and for each gradient.
        self.size_per_frequency = 2 * (self._error.size + self._weights.size)
        self.size_of_gradients = self.size_per_frequency + 2 * self._weights.size * q

    def temporal(self) -> np.ndarray:
        """Return the GC, shape (..., S, T)."""
        return log_ratio(self._noise, self._increase)

    def spectral(
        self, omega: np.ndarray, uncertainty: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return Geweke's conditional GC, (..., S, T, F), and what noise adds to it.

        ``omega`` is in radians per sample, and ``uncertainty``, (..., S, q, q), is the
        covariance of the source's weights over the target's innovation variance.
        """
        *lead, n_targets, t, q = self._weights.shape
        shift = np.exp(1j * omega)[:, None, None] * np.eye(q)
        decay, error = self._decay[..., None, :, :], self._error[..., None, :, :]
        response = np.linalg.solve(shift - decay, decay @ error + 0j)
        rows = self._weights.reshape(*lead, 1, -1, q)
        lost = (rows @ response).reshape(*lead, len(omega), n_targets, t, q)
        lost = np.einsum("...fniq,...njq->...nfij", lost, self._weights)
        intrinsic = 2 * logdet(self._noise[..., None, :, :] - lost)
        total = logdet(self._noise + self._increase) + logdet(self._noise)
        gc = np.maximum(total[..., None] - intrinsic, 0)
        if uncertainty is None:
            return gc, None
        power = trace_product(uncertainty[..., None, :, :], error + 2 * response.real)
        return gc, t * power[..., None, :]

    def tangents(self, weights: np.ndarray, noise: np.ndarray) -> list[np.ndarray]:
        """Follow K small changes of the model, to first order.

        Parameters
        ----------
        weights : ndarray, shape (..., S, K, m, q)
            The changes in the weights of each source's past.
        noise : ndarray, shape (..., K, m, m)
            Those in the innovation covariance.

        Returns
        -------
        list of ndarray, shapes (..., S, T or 1, K, rows, columns)
            The changes in the matrices that :meth:`spectral` reads: the filter's decay,
            its error P, the target's weights B and its innovation covariance.
        """
        decay, error, seen, private, gain = (
            each[..., None, :, :]
            for each in (
                self._decay,
                self._error,
                self._seen,
                self._private,
                self._gain,
            )
        )
        (d, q), targets = (private.shape[-2], gain.shape[-1]), self._targets
        own_noise = np.moveaxis(submatrix(noise, targets, targets), -5, -3)
        sources = np.arange(len(targets))[:, None, None]
        own_weights = weights.swapaxes(-2, -3)[..., sources, targets, :, :]

        noise = noise[..., None, :, :, :]
        shared = noise @ gain
        new_dynamics = private @ (weights - shared)
        new_seen = gain.mT @ (weights - shared / 2)
        new_seen = new_seen + new_seen.mT
        # The filter is optimal, so the change in its gain leaves its error as it is.
        ahead = decay @ error
        half = ahead @ new_seen @ ahead.mT / -2
        half[..., -d:, :] += new_dynamics @ ahead.mT
        half[..., -d:, -d:] += private @ noise @ private.mT / 2
        new_error = _solve_lyapunov(decay, half + half.mT)
        new_decay = -decay @ new_error @ seen - ahead @ new_seen
        new_decay[..., -d:, :] += new_dynamics
        new_decay = new_decay @ np.linalg.inv(np.eye(q) + error @ seen)
        return [
            new_decay[..., None, :, :, :],
            new_error[..., None, :, :, :],
            own_weights.swapaxes(-2, -3),
            own_noise,
        ]

    def gradients(self, omega: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
        """Return the gradients of mean GC by each matrix of :meth:`tangents`.

        Each of the n rows of ``omega`` gives a sum of GC, weighted by ``shares``. The
        shapes are (..., S, T, n, rows, columns).
        """
        *lead, n_targets, t, q = self._weights.shape
        shift = np.exp(1j * omega.reshape(-1, 1, 1)) * np.eye(q)
        decay, error = self._decay[..., None, :, :], self._error[..., None, :, :]
        resolvent = np.linalg.inv(shift - decay)

        def weighted(matrices: np.ndarray) -> np.ndarray:
            rows = self._weights.reshape(*lead, 1, -1, q) @ matrices
            return np.moveaxis(
                rows.reshape(*lead, *omega.shape, n_targets, t, q), -3, -5
            )

        left, right = weighted(resolvent), weighted((resolvent @ (decay @ error)).mT)
        weights, noise = self._weights[..., None, :, :], self._noise[..., None, :, :]
        lost = np.einsum("...iq,...fjq->...fij", weights, right)
        intrinsic = 2 * shares[:, None, None] * inverse(noise[..., None, :, :] - lost)
        left = product(intrinsic, left)

        decay, error = decay[..., None, :, :], error[..., None, :, :]
        by_weights = product(intrinsic.mT, right).sum(axis=-3).real
        right = right + (weights @ error)[..., None, :, :]
        stacked = *left.shape[:-3], -1, q
        total = shares.sum() * inverse(noise + self._increase[..., None, :, :])
        direct = product(total, weights)
        both = direct + left.sum(axis=-3).real @ decay
        return [
            (left.reshape(stacked).mT @ right.reshape(stacked)).real,
            product(both.mT, weights),
            by_weights + (both + direct) @ error,
            total + shares.sum() * inverse(noise) - intrinsic.sum(axis=-3).real,
        ]
