"""The links among the sources of a group, and their measures."""

from __future__ import annotations

from dataclasses import astuple, dataclass

import numpy as np

from ..core.fit import Fit, Reduction
from ..core.models import Links, joint_model
from ..core.order import NestedFits, criterion_curves
from ..core.significance import t_test
from ..core.spectral import spectral_model
from .separation import inflow_of

# Imperfect filters leak a strong link into other pairs, at up to this share of it.
_LEAK = 0.1
# Noise in the sender's signal lets the receiver predict it. In simulations that
# backflow stayed below a fifth of the link's GC, or below a GC of 1.3 over 1 Hz.
_BACKFLOW_SHARE, _BACKFLOW_HZ = 0.2, 1.3
# The sources of hubs and chains stay more mixed, so feedback needs a larger share.
_FEEDBACK_SHARE = 1 / 3
# The direction was chosen as the best of all rotations, which makes a chance finding
# about this many times likelier than a one-sided test says.
_ROTATIONS = 5
# Backflow of half the GC means that the sources are still mixed. In real EEG such
# directions often fail in other data, even if they are significant.
_DOMINANCE = 2.0
# Delays are tried from half a sample, in steps far finer than their error.
_SHORTEST_DELAY, _DELAY_STEP = 0.5, 0.05


def _all_links(k: int) -> Links:
    nodes = list(np.arange(k)[:, None])
    return joint_model(nodes, np.arange(k), np.empty(0, int)).links[0]


def shorten(grams: np.ndarray, n_windows: int, least: int) -> np.ndarray:
    """Cut the blocks' Gram matrices to the order that AIC chooses, or to ``least``."""
    logdets = NestedFits(grams.sum(axis=0), n_windows).logdets
    curve = criterion_curves(logdets, np.array(grams.shape[-1:]), n_windows, "aic")
    width = max(int(curve.argmin()) + 1, least) + 1
    return grams[:, :width, :, :width, :]


@dataclass(frozen=True)
class BlockTest:
    """A test over blocks: a jackknife within a recording, or a t-test over subjects.

    Subjects are fitted alone, since their spectra differ. Their values are skewed, as
    GC is a square, so the t-test takes signed roots.
    """

    alpha: float
    of_subjects: bool

    def fits(self, grams: np.ndarray) -> tuple[Fit, Fit]:
        """Fit forward and reversed models to all blocks, and then one for each."""
        total = grams.sum(axis=0)
        sets = np.concatenate(
            [total[None], grams if self.of_subjects else total - grams]
        )
        return Fit(sets), Fit(sets, reverse=True)

    def above_zero(self, values: np.ndarray) -> np.ndarray:
        """Return the one-sided p-values of a measure of :meth:`fits`."""
        dof, each = len(values) - 2, values[1:]
        if not self.of_subjects:
            return t_test(values[0], np.sqrt(dof * each.var(axis=0)), dof)
        roots = np.sign(each) * np.sqrt(np.abs(each))
        return t_test(roots.mean(axis=0), np.sqrt(roots.var(axis=0) / dof), dof)


def are_one_way(gram: np.ndarray, pairs: np.ndarray) -> bool:
    """Tell whether in each pair, taken alone, little flows back to the first signal."""
    alone = np.array([gram[:, pair][..., pair] for pair in pairs])
    there, back = Reduction(Fit(alone), _all_links(2)).gc[..., 0].T
    return bool((back < _BACKFLOW_SHARE * there).all())


def direct_links(grams: np.ndarray, test: BlockTest) -> np.ndarray:
    """Return the pairs of signals, (n_links, 2), that are linked directly.

    Their net time-reversed GC, conditional on the other signals, is significant, or is
    the largest. The weakest side of a triangle does not count, since noise in a relay
    or in a common sender leaves a trace of the indirect path.
    """
    k = grams.shape[-1]
    if k == 2:
        return np.array([[0, 1]])
    links, mtrgc = _all_links(k), np.zeros((len(grams) + 1, k, k))
    forward, backward = (Reduction(fit, links).gc for fit in test.fits(grams))
    mtrgc[:, *links.ends] = forward - backward
    net = mtrgc - mtrgc.mT
    significant = test.above_zero(net) < test.alpha / (k * (k - 1))
    linked = significant & (net[0] > _LEAK * net[0].max())
    strength = np.abs(net[0]) * (linked | linked.T)
    by_a_relay = np.minimum(strength[:, :, None], strength).max(axis=1)
    linked &= by_a_relay <= strength
    linked.flat[net[0].argmax()] = True
    return np.argwhere(linked)


@dataclass(frozen=True)
class PairMeasures:
    """The measures of two signals alone; each axis of length 2 is there and back.

    Attributes
    ----------
    gc, mtrgc : ndarray, shape (2,)
        The GC, and the same less its value in reversed time.
    spectra : ndarray, shape (2, n_freqs)
        The GC by frequency.
    p_direction : ndarray, shape (2,)
        The test that the net time-reversed GC in the band is above zero.
    """

    gc: np.ndarray
    mtrgc: np.ndarray
    spectra: np.ndarray
    p_direction: np.ndarray

    @classmethod
    def of(
        cls, grams: np.ndarray, omega: np.ndarray, weights: np.ndarray, test: BlockTest
    ) -> PairMeasures:
        """Measure a pair by its blocks' Gram matrices; ``weights`` are the band."""
        links, fits = _all_links(2), test.fits(grams)
        gc, gc_reversed = (Reduction(fit, links).gc[0, :, 0] for fit in fits)
        forward, backward = (
            spectral_model(fit.coefs, fit.ssr, links).spectral(omega)[0][:, :, 0]
            for fit in fits
        )
        in_band = (forward - backward) @ weights
        p_values = test.above_zero(in_band - in_band[:, ::-1])
        return cls(gc, gc - gc_reversed, forward[0], p_values)

    def swapped(self) -> PairMeasures:
        """Return the measures with the other signal first."""
        return PairMeasures(*(values[::-1] for values in astuple(self)))

    @property
    def p_value(self) -> float:
        """The test of the direction there, allowing for the choice of the sources."""
        return min(_ROTATIONS * float(self.p_direction[0]), 1.0)

    def has_direction(self, alpha: float) -> bool:
        """Tell whether the flow there is significant, and clearly the larger one."""
        return self.p_value <= alpha and self.gc[0] > _DOMINANCE * self.gc[1]

    def is_feedback(self, step: float) -> bool:
        """Tell whether both ways are strong, given the frequencies' step in Hz."""
        weaker, stronger = np.sort(self.spectra.sum(axis=1)) * step
        return bool(weaker > max(_BACKFLOW_HZ, _FEEDBACK_SHARE * stronger))


def delay(gram: np.ndarray, omega: np.ndarray, longest: int) -> float:
    """Return by how many samples the second signal of a pair's Gram matrix lags.

    This is the peak of the generalised cross-correlation (Knapp and Carter 1976), in
    which a frequency with the coherence c has the weight c^2 / (1 - c^2). The spectra
    are the model's, since frames would shrink the correlation at long lags.
    """
    fit = Fit(gram)
    transfer = np.linalg.inv(np.moveaxis(inflow_of(fit, np.eye(2), omega), -1, 0))
    cross = transfer @ fit.ssr @ transfer.conj().mT
    coherency = cross[:, 0, 1] / np.sqrt(cross[:, 0, 0].real * cross[:, 1, 1].real)
    weighted = coherency * np.abs(coherency) / (1 + 1e-9 - np.abs(coherency) ** 2)
    lags = np.arange(_SHORTEST_DELAY, longest, _DELAY_STEP)
    correlation = np.real(np.exp(-1j * np.outer(lags, omega)) @ weighted)
    return float(lags[np.argmax(np.abs(correlation))])
