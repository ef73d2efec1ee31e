"""Least-squares autoregressions: their weights, and what each source adds."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .linalg import invert_lower, log_ratio, submatrix
from .models import Links

# A model leaves this share of a signal's variance or more, unless it is low-passed.
_BAND_LIMITED = 1e-4


def lag_columns(variables: np.ndarray, order: int, m: int) -> np.ndarray:
    """Return where the past of some of ``m`` variables lies in a window."""
    columns = m * np.arange(order)[:, None] + variables[..., None, :]
    return columns.reshape(*variables.shape[:-1], -1)


class Fit:
    """Models that predict the last sample of a window from the others.

    With the Gram matrix factorised as ``L L'`` and split into past (1) and present
    (2), least squares gives (Lutkepohl 2005, section 3.2)

        coefs = L21 inv(L11),    ssr = L22 L22'.

    Parameters
    ----------
    gram : ndarray, shape (..., order + 1, m, order + 1, m)
        The Gram matrices of the windows.
    reverse : bool
        Whether to fit the time-reversed data, whose windows are the same, flipped.

    Attributes
    ----------
    coefs : ndarray, shape (..., m, order * m)
        The weights of each variable's past, oldest first.
    ssr : ndarray, shape (..., m, m)
        The cross-products of the residuals.
    gram : ndarray, shape (..., (order + 1) * m, (order + 1) * m)
        The Gram matrices in this fit's direction of time.
    root : ndarray, shape (..., order * m, order * m)
        The matrix that whitens the past.
    """

    def __init__(self, gram: np.ndarray, reverse: bool = False) -> None:
        *batch, width, m, _, _ = gram.shape
        self.batch, self.order, self.m, self.reverse = batch, width - 1, m, reverse
        if reverse:
            gram = gram[..., ::-1, :, ::-1, :]
        self.gram = gram.reshape(*batch, width * m, width * m)
        lower = np.linalg.cholesky(self.gram)
        self.root = invert_lower(lower[..., :-m, :-m])
        self.coefs = lower[..., -m:, :-m] @ self.root
        self.ssr = lower[..., -m:, -m:] @ lower[..., -m:, -m:].mT

    @cached_property
    def filters(self) -> np.ndarray:
        """The weights that turn a window into residuals, (..., m, (order + 1) * m)."""
        present = np.broadcast_to(np.eye(self.m), self.ssr.shape)
        return np.concatenate([-self.coefs, present], axis=-1)


class Reduction:
    """The same models without each source's past, from the full ones.

    Let B be the weights of the source's past in the target's equations, and P the
    source's block of the inverse Gram matrix of the past. Fitting again without that
    past would raise the target's residual cross-products by ``B inv(P) B'`` (the
    Frisch-Waugh-Lovell theorem), so that (Geweke 1982, JASA 77)

        gc = ln det(ssr + B inv(P) B') - ln det(ssr).

    In the shapes, S counts sources, T the targets of a source, t the variables of a
    target and q the lags of a source.

    Attributes
    ----------
    precision, spread : ndarray, shape (..., S, q, q)
        The source's block of the inverse Gram matrix of the past, and its Cholesky
        factor.
    gain : ndarray, shape (..., S, T, t, q)
        The weights of the source's whitened past, after all other pasts are
        projected out of it.
    ssr, increase : ndarray, shape (..., S, T, t, t)
        The target's residual cross-products, and what they grow by.
    gc : ndarray, shape (..., S, T)
        The Granger causality.
    """

    def __init__(self, fit: Fit, links: Links) -> None:
        self.fit, self.links = fit, links
        self._columns = columns = lag_columns(links.sources, fit.order, fit.m)
        self._root = np.moveaxis(fit.root.take(columns, axis=-1), -3, -1)
        self.precision = self._root @ self._root.mT
        self.spread = np.linalg.cholesky(self.precision)
        self._whitener = invert_lower(self.spread)
        targets = links.targets.reshape(len(columns), -1)
        gain = submatrix(fit.coefs, targets, columns) @ self._whitener.mT
        self.gain = gain.reshape(*fit.batch, *links.targets.shape, -1)
        self.ssr = submatrix(fit.ssr, links.targets, links.targets)
        self.increase = np.einsum("...iq,...jq->...ij", self.gain, self.gain)
        self.gc = log_ratio(self.ssr, self.increase)

    @property
    def band_limited(self) -> np.ndarray:
        """Where a target is as predictable as only low-passed signals are."""
        power = np.einsum("...ii->...i", self.fit.gram)[..., -self.fit.m :]
        unexplained = (
            np.einsum("...ii->...i", self.ssr) / power[..., self.links.targets]
        )
        return unexplained.min(axis=-1) < _BAND_LIMITED

    @property
    def dependence(self) -> np.ndarray:
        """Twice the information between a source's past and the others', (..., S).

        For stationary signals it is the same forward and backward in time.
        """
        own = np.linalg.cholesky(submatrix(self.fit.gram, self._columns, self._columns))
        ratio = np.einsum("...ii->...i", own) / np.einsum("...ii->...i", self._whitener)
        return 2 * np.log(ratio).sum(axis=-1)

    @cached_property
    def probes(self) -> np.ndarray:
        """The filters that give that whitened past, (..., S, q, (order + 1) * m)."""
        fit, whitened = self.fit, self._whitener @ self._root
        past = whitened.reshape(*fit.batch, -1, whitened.shape[-1]) @ fit.root
        probes = np.zeros((*whitened.shape[:-1], past.shape[-1] + fit.m))
        probes[..., : -fit.m] = past.reshape(whitened.shape)
        return probes

    @property
    def flat_gain(self) -> np.ndarray:
        """The gain with all of a source's targets on one axis, (..., S, T * t, q)."""
        return self.gain.reshape(*self.gain.shape[:-3], -1, self.gain.shape[-1])

    def changes(self) -> np.ndarray:
        """Return the reduced minus the full filters, (..., S, T * t, width * m)."""
        return self.flat_gain @ self.probes
