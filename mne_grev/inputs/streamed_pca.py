"""The strongest principal components of many signals that can be read only once."""

from __future__ import annotations

import numpy as np

from ..core.linalg import RANK_TOLERANCE

# Up to this many signals an exact decomposition costs no more than an iterative one.
_FEW_SIGNALS = 128
_POWER_STEPS = 3


def _leading_axes(x: np.ndarray, size: int) -> np.ndarray:
    """Return the first left singular vectors of x, at a cost linear in its rows."""
    if len(x) <= max(_FEW_SIGNALS, 2 * size):
        return np.linalg.eigh(x @ x.T)[1][:, ::-1][:, :size]
    start = np.random.default_rng(0).standard_normal((x.shape[1], 2 * size))
    span = np.linalg.qr(x @ start).Q
    for _ in range(_POWER_STEPS):
        span = np.linalg.qr(x @ (x.T @ span)).Q
    return span @ _leading_axes(span.T @ x, size)


class StreamedComponents:
    """Keeps at most ``size`` orthogonal combinations of the signals that it is given.

    With each batch, the axes are those of the new samples together with what was kept
    of the earlier ones. Nothing is lost if the signals' rank
    is at most ``size``. So few signals are kept as they are.
    """

    def __init__(self, size: int) -> None:
        self._most, self._axes = size, np.empty((0, 0))
        self._scatter = np.empty((0, 0))  # its outer product is that of all kept so far
        self._batches: list[np.ndarray] = []
        self._turns: list[np.ndarray] = []  # from each batch's axes to the next one's

    @property
    def size(self) -> int:
        """The number of values that are held."""
        return sum(batch.size for batch in self._batches)

    def add(self, pieces: list[np.ndarray]) -> None:
        """Take in some pieces, (n_signals, n_times)."""
        if len(pieces[0]) <= self._most:
            self._batches.append(np.hstack(pieces))
            return
        x = np.hstack([piece - piece.mean(axis=1, keepdims=True) for piece in pieces])
        if not np.isfinite(x).all():
            raise ValueError("A source estimate holds NaN or infinity. Leave it out.")
        both = np.hstack([self._scatter, x]) if self._batches else x
        axes = _leading_axes(both, self._most)
        if self._batches:
            self._turns.append(axes.T @ self._axes)
        within = axes.T @ both
        self._axes, self._scatter = axes, axes * np.linalg.norm(within, axis=1)
        self._batches.append(within[:, -x.shape[1] :].copy())

    def signals(self) -> np.ndarray:
        """Return the time courses of all pieces, end to end, along the final axes."""
        if not self._axes.size:
            return np.hstack(self._batches)
        power = np.square(self._scatter).sum(axis=0)
        turn = np.eye(len(power))[power >= RANK_TOLERANCE * power.max()]
        turned = [turn @ self._batches[-1]]
        for batch, step in zip(self._batches[-2::-1], self._turns[::-1], strict=True):
            turn = turn @ step
            turned.append(turn @ batch)
        return np.hstack(turned[::-1])
