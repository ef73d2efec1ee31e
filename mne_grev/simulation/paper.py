"""The systems and noise conditions of Chvosteková et al. (2021), "the paper"."""

from __future__ import annotations

import numpy as np

from ..utils.checks import check_option, check_positive
from .model import one_each
from .var import VARModel

# The values of a, c1 and c2 that the paper tries, in the order of its tables.
PARAMETERS = {
    "independent": np.arange(1, 20) / 20,
    "unidirectional": np.arange(1, 50) / 50,
    "bidirectional": np.arange(1, 20) / 40,
}
CONDITIONS = tuple("ABCDEFG")
# The weight of the previous shock in the noise.
_MOVING_AVERAGE = {"E": 0.5, "F": -1.0}


def multipliers(condition: str) -> np.ndarray:
    """Return the multipliers of the noise of y that the paper tries."""
    return np.arange(3 if condition == "D" else 1, 8) / 4


class PaperModel(VARModel):
    """A system of Chvosteková et al. (2021): two signals, "x" and "y", of order 1.

    Parameters
    ----------
    system : {"independent", "unidirectional", "bidirectional"}
        No link, x to y, or both directions.
    parameter : float
        The weight of y on its own past (a) if independent, and otherwise that of the
        link from x to y (c1, c2). Other weights are 0.5.
    condition : {"A", "B", "C", "D", "E", "F", "G"}
        The noise: normal, uniform, triangular, a mixture of normals, a moving average,
        a quadratic moving average, or normal with a covariance of 0.1.
    multiplier : float
        The noise of y relative to that of x. It multiplies the variance, except that
        in B and C it multiplies the limits, and in F the variance before squaring.
    sfreq : float
        The sampling rate in Hz.

    Attributes
    ----------
    noise_cov : ndarray, shape (2, 2)
        The covariance of the noise; in E and F, of the shocks that are averaged.
    """

    def __init__(
        self,
        system: str,
        parameter: float,
        *,
        condition: str = "A",
        multiplier: float = 1.0,
        sfreq: float = 100.0,
    ) -> None:
        check_option("system", system, PARAMETERS)
        check_option("condition", condition, CONDITIONS)
        least = {"D": 0.5, "G": 0.04}.get(condition, 0)
        if check_positive("multiplier", multiplier) <= least:
            raise ValueError(
                f"Condition {condition} needs a multiplier above {least}, got "
                f"{multiplier!r}."
            )
        c = one_each("parameter", parameter, 1)[0]
        coefs = {
            "independent": [[0.5, 0], [0, c]],
            "unidirectional": [[0.5, 0], [c, 0.5]],
            "bidirectional": [[0.5, 0.5], [c, 0.5]],
        }[system]
        ratio = multiplier**2 if condition in "BCF" else multiplier
        noise_cov = np.diag([1, ratio]) * {"E": 0.4, "F": 0.25}.get(condition, 0.5)
        noise_cov[0, 1] = noise_cov[1, 0] = 0.1 * (condition == "G")
        super().__init__(coefs, noise_cov=noise_cov, sfreq=sfreq, names=["x", "y"])
        self.condition = condition

    def autocovariance(self, n_lags: int) -> np.ndarray:  # noqa: D102 (inherited)
        weight = _MOVING_AVERAGE.get(self.condition, 0)
        plain = super().autocovariance(n_lags)
        beyond = self.coefs[0] @ plain[-1].T
        before = self.coefs[0] @ plain[0]
        wider = np.array([before, *plain, beyond.T])
        return (1 + weight**2) * plain + weight * (wider[:-2] + wider[2:])

    def _noise(self, rng: np.random.Generator, n_times: int, count: int) -> np.ndarray:
        if self.condition not in _MOVING_AVERAGE:
            return self._shocks(rng, n_times, count)
        shocks = self._shocks(rng, n_times + 1, count)
        return shocks[:, 1:] + _MOVING_AVERAGE[self.condition] * shocks[:, :-1]

    def _shocks(self, rng: np.random.Generator, n_times: int, count: int) -> np.ndarray:
        """Draw independent samples with mean zero and covariance ``noise_cov``."""
        shape, variance = (2, n_times, count), self.noise_cov.diagonal()[:, None, None]
        if self.condition == "B":
            return rng.uniform(-1, 1, shape) * np.sqrt(3 * variance)
        if self.condition == "C":
            return rng.triangular(-2, 1, 1, shape) * np.sqrt(2 * variance)
        if self.condition == "D":
            rare = rng.random(shape) < 1 / 5
            spread = np.sqrt((variance - 1 / 4) * 5 / 9 * (2 - rare))
            return rng.standard_normal(shape) * spread + (1.25 * rare - 0.25)
        if self.condition == "F":
            return (1 - rng.standard_normal(shape) ** 2) * np.sqrt(variance / 2)
        return super()._noise(rng, n_times, count)
