"""The links among the sources of a group, and their measures."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.fit import Fit, Reduction
from ..core.models import Links, joint_model
from ..core.order import criterion_curves, residual_logdets
from ..core.spectral import spectral_gc
from ..core.stats import t_test

# Imperfect filters leak a strong link into other pairs, at up to this share of it.
_LEAK = 0.2
# Noise in the sender's signal lets the receiver predict it. In simulations that
# backflow stayed below half of a weak link's GC, and below 0.02 or a fifth of a strong
# link's.
_BACKFLOW_OF_WEAK, _BACKFLOW, _BACKFLOW_OF_STRONG = 0.5, 0.02, 0.2
# The direction was chosen as the best of all rotations, which makes a chance finding
# about this many times likelier than a one-sided test says.
_ROTATIONS = 5


def _all_links(k: int) -> Links:
    nodes = list(np.arange(k)[:, None])
    return joint_model(nodes, np.arange(k), np.empty(0, int)).links[0]


def shorten(grams: np.ndarray, n_windows: int, least: int) -> np.ndarray:
    """Cut the blocks' Gram matrices to the order that AIC chooses, or to ``least``."""
    logdets = residual_logdets(grams.sum(axis=0), n_windows)[None]
    curve = criterion_curves(logdets, np.array(grams.shape[-1:]), n_windows, "aic")
    width = max(int(curve.argmin()) + 1, least) + 1
    return grams[:, :width, :, :width, :]


class Flows:
    """GC among ``k`` signals, each link conditional on the other signals.

    Standard errors come from leaving out one block at a time.

    Attributes
    ----------
    gc, mtrgc : ndarray, shape (k, k)
        From the row's signal to the column's.
    net : ndarray, shape (k, k)
        ``mtrgc - mtrgc.T``, the net time-reversed GC.
    p_net : ndarray, shape (k, k)
        The one-sided test that it is above zero.
    """

    def __init__(self, grams: np.ndarray) -> None:
        n_blocks, k = len(grams), grams.shape[-1]
        self._total, self._links = grams.sum(axis=0), _all_links(k)
        sets = np.concatenate([self._total[None], self._total - grams])
        forward, backward = np.zeros((2, n_blocks + 1, k, k))
        sources, targets = self._links.ends
        forward[:, sources, targets] = Reduction(Fit(sets), self._links).gc
        backward[:, sources, targets] = Reduction(Fit(sets, True), self._links).gc
        mtrgc = forward - backward
        net = mtrgc - mtrgc.mT
        self.gc, self.mtrgc, self.net = forward[0], mtrgc[0], net[0]
        error = np.sqrt((n_blocks - 1) * net[1:].var(axis=0))
        self.p_net = t_test(self.net, error, n_blocks - 1)

    def spectra(self, omega: np.ndarray) -> np.ndarray:
        """Return the GC of a pair by frequency, there and back, shape (2, F)."""
        fit = Fit(self._total)
        return spectral_gc(fit.coefs, fit.ssr, self._links, omega)[0][:, 0]


def direct_links(flows: Flows, alpha: float) -> np.ndarray:
    """Return sender and receiver, (n_links, 2), of the pairs that are linked directly.

    The strongest pair always is. The weakest side of a triangle is not, since noise in
    a relay or a common sender leaves a trace of the indirect path.
    """
    k, net = len(flows.net), flows.net
    linked = (flows.p_net < alpha / (k * (k - 1))) & (net > _LEAK * net.max())
    strength = np.abs(net) * (linked | linked.T)
    detour = np.minimum(strength[:, :, None], strength).max(axis=1)
    linked &= detour <= strength
    linked.flat[net.argmax()] = True
    return np.argwhere(linked)


@dataclass(frozen=True)
class LinkMeasures:
    """The measures of one link; pairs of values are there and back.

    Attributes
    ----------
    gc : ndarray, shape (2,)
        The GC of the two signals alone.
    mtrgc : float
        That from the sender, less the same in reversed time.
    spectra : ndarray, shape (2, n_freqs)
        The GC by frequency.
    p_direction : float
        The test that the net time-reversed GC is above zero.
    feedback : bool
        Whether both directions are strong.
    """

    gc: np.ndarray
    mtrgc: float
    spectra: np.ndarray
    p_direction: float
    feedback: bool


def measure_link(grams: np.ndarray, n_windows: int, omega: np.ndarray) -> LinkMeasures:
    """Measure the link from the first to the second signal of the blocks' grams."""
    flows = Flows(grams)
    gc, order = np.array([flows.gc[0, 1], flows.gc[1, 0]]), grams.shape[1] - 1
    # With no link, n_windows times the GC is a chi-square with ``order`` degrees.
    weaker, stronger = np.sort(gc) - order / n_windows
    from_noise = np.clip(
        _BACKFLOW, _BACKFLOW_OF_STRONG * stronger, _BACKFLOW_OF_WEAK * stronger
    )
    feedback = weaker > max(from_noise, 10 * np.sqrt(2 * order) / n_windows)
    p_direction = min(_ROTATIONS * flows.p_net[0, 1], 1.0)
    return LinkMeasures(
        gc, flows.mtrgc[0, 1], flows.spectra(omega), p_direction, bool(feedback)
    )


def delay(cross: np.ndarray, omega: np.ndarray, longest: int) -> float:
    """Return by how many samples the second signal of ``cross``, (F, 2, 2), lags.

    This is the peak of the generalised cross-correlation (Knapp and Carter 1976), in
    which a frequency with the coherence c has the weight c^2 / (1 - c^2).
    """
    coherency = cross[:, 0, 1] / np.sqrt(cross[:, 0, 0].real * cross[:, 1, 1].real)
    weighted = coherency * np.abs(coherency) / (1 + 1e-9 - np.abs(coherency) ** 2)
    lags = np.arange(0.5, longest, 0.05)
    correlation = np.real(np.exp(-1j * np.outer(lags, omega)) @ weighted)
    return float(lags[np.abs(correlation).argmax()])
