"""Models of all orders from one factorisation, and the criteria that compare them."""

from __future__ import annotations

import numpy as np
from scipy import special

from .linalg import divide_by_lower, logdet, submatrix, whitener

CRITERIA = ("aic", "bic", "hq")
# Chance gives a gain this clear to some pair of 64 channels once in 50 searches.
_CLEAR_GAIN_P = 1e-5


class NestedFits:
    """The least-squares autoregressions of every order up to that of a Gram matrix.

    With the nearest lag first and the present last, each further lag takes one more
    block of the Cholesky factor's last rows out of the residuals.

    Parameters
    ----------
    gram : ndarray, shape (..., order + 1, m, order + 1, m)
        The Gram matrices of the windows.
    n_windows : int
        The number of windows.

    Attributes
    ----------
    noise : ndarray, shape (n_models, order, m, m)
        The residual covariance at orders 1 and up.
    """

    def __init__(self, gram: np.ndarray, n_windows: int) -> None:
        width, m = gram.shape[-2:]
        lags = np.r_[width - 2 : -1 : -1, width - 1]
        columns = (m * lags[:, None] + np.arange(m)).ravel()
        square = gram.reshape(-1, width * m, width * m)
        self._lower = np.linalg.cholesky(submatrix(square, columns, columns))
        rows = self._lower[:, -m:, m:].reshape(-1, m, width - 1, m).swapaxes(1, 2)
        self.noise = np.cumsum((rows @ rows.mT)[:, ::-1], axis=1)[:, ::-1] / n_windows

    @property
    def logdets(self) -> np.ndarray:
        """The ln det of the residual covariances, (n_models, order)."""
        return logdet(self.noise)

    def whitening_filters(self, orders: np.ndarray) -> np.ndarray:
        """Return the filters that give each model's innovations with unit covariance.

        ``orders`` is (..., n_models), and the answer (..., n_models, m, lags + 1, m),
        from lag 0 on. The weights past a model's order are zero.
        """
        n_models, highest, m, _ = self.noise.shape
        within = np.arange(highest * m) < m * orders[..., None, None]
        weights = divide_by_lower(
            self._lower[:, -m:, :-m] * within, self._lower[:, :-m, :-m]
        )
        present = np.broadcast_to(np.eye(m), (*weights.shape[:-1], m))
        white = whitener(self.noise[np.arange(n_models), orders - 1])
        filters = white @ np.concatenate([present, -weights], axis=-1)
        return filters.reshape(*filters.shape[:-1], highest + 1, m)


def misfit(
    fine: np.ndarray, coarse: np.ndarray, factor: int, omega: np.ndarray
) -> np.ndarray:
    """Return how badly models describe what those at a lower rate describe.

    With S the spectral matrix of the coarse model and T that of the fine one, it is
    Whittle's divergence ``tr(inv(T) S) - ln det(inv(T) S) - m``, averaged over
    frequencies. That is twice the log likelihood that a sample loses.

    Parameters
    ----------
    fine, coarse : ndarray, shapes (n_models, m, lags + 1, m)
        From :meth:`NestedFits.whitening_filters`.
    factor : int
        The ratio of their rates.
    omega : ndarray
        The frequencies, in radians per sample of the lower rate.

    Returns
    -------
    ndarray, shape (n_models,)
        The divergence.
    """

    def response(filters: np.ndarray, omega: np.ndarray) -> np.ndarray:
        phases = np.exp(-1j * np.outer(np.arange(filters.shape[2]), omega))
        return np.tensordot(filters, phases, (2, 0)).transpose(0, 3, 2, 1)

    ratio = np.linalg.solve(response(coarse, omega), response(fine, omega / factor))
    ratio *= np.sqrt(factor)
    squares = np.square(np.abs(ratio)).sum(axis=(-1, -2))
    return (squares - 2 * logdet(ratio)).mean(axis=1) - ratio.shape[-1]


def penalty(criterion: str, n_windows: int) -> float:
    """Return what one parameter adds to a criterion."""
    log = np.log(n_windows)
    return {"aic": 2, "bic": log, "hq": 2 * np.log(log)}[criterion] / n_windows


def criterion_curves(
    logdets: np.ndarray, sizes: np.ndarray, n_windows: int, criterion: str
) -> np.ndarray:
    """Add the penalty to ``logdets``, (n_models, order), for models of these sizes."""
    orders, m = np.arange(1, logdets.shape[-1] + 1), sizes[:, None]
    return logdets + penalty(criterion, n_windows) * (orders * m**2 + m)


def own_orders(
    logdets: np.ndarray, sizes: np.ndarray, n_windows: int, criterion: str, lift: bool
) -> np.ndarray:
    """Choose each model's order.

    BIC charges for all the lags before a long delay, and so hides a weak one. With
    ``lift``, a model takes AIC's order where that is more than twice as large, and
    the added lags gain clearly more than chance.
    """
    own, longer = (
        criterion_curves(logdets, sizes, n_windows, name).argmin(axis=1) + 1
        for name in (criterion, "aic")
    )
    models = np.arange(len(own))
    gain = n_windows * (logdets[models, own - 1] - logdets[models, longer - 1])
    is_clear = special.chdtrc(sizes**2 * (longer - own), gain) < _CLEAR_GAIN_P
    return np.where(lift & (longer > 2 * own) & is_clear, longer, own)


def common_order(
    logdets: np.ndarray,
    sizes: np.ndarray,
    n_windows: int,
    criterion: str,
    lift: bool = False,
) -> int:
    """Choose one order for all models: the minimum of the summed criterion.

    The sum drowns a long delay that few pairs have. So the order is raised to a
    pair's own BIC order where that is more than twice as large, and the added lags
    alone gain more than BIC asks for the pair's whole model, or ``lift`` added them.
    """
    summed = criterion_curves(logdets, sizes, n_windows, criterion).sum(axis=0)
    order = int(summed.argmin()) + 1
    plain, own = (
        own_orders(logdets, sizes, n_windows, "bic", x) for x in (False, lift)
    )
    gain = logdets[:, order - 1] - logdets[np.arange(len(own)), own - 1]
    price = penalty("bic", n_windows) * sizes**2 * (own + 2)
    is_clear = (gain > price) | (own > plain)
    return int(own.max(initial=order, where=(own > 2 * order) & is_clear))
