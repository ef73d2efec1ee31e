"""From cross-spectra to the GC of the links of some models, without a model order.

The cross-spectrum of a model's signals is factorised, and so is that of all but the
source (Dhamala, Rangarajan and Ding 2008, NeuroImage 41). Each factor gives an
innovation of the target. With V and V' their covariances and u their cross-spectrum,

    temporal GC = ln det V' - ln det V
    spectral GC = ln det V' + ln det V - ln |det u|^2

which is Geweke's measure for pairs, nodes and conditioning alike (1984, JASA 79).

A small change dS of a spectrum changes its factor T by ``T [E]+``, where E is
``inv(T) dS inv(T).H`` and + takes the causal part. That gives what each block adds to
the GC with no further factorisation.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft, sparse

from .cross_spectra import CrossSpectra
from .links import LinkEstimates, OneWay
from .models import Models, link_ends
from .moments import NOISE_FLOOR
from .significance import centred_terms, robust_test
from .wilson import (
    adjoint,
    causal_part,
    cholesky,
    determinant,
    factorise,
    inverse,
    lag_zero,
    product,
    trace_product,
)
from .workers import map_tasks

# The complex numbers in the spectra of a batch, which then stays in the cache: 2 MB.
_BATCH = 2**17
# The noise in a stop band, as a share of the pass band's typical power. With a
# thirtieth of this, leakage shows through and the test of GC passes 15% of null links.
_FILL = 0.03


def batch_size(m: int, n_freqs: int) -> int:
    """Return how many models of ``m`` variables to factorise at once."""
    return max(1, _BATCH // (m**2 * n_freqs))


def factor_links(
    spectra: CrossSpectra,
    batches: list[Models],
    weights: sparse.csr_array | None,
    pass_bands: np.ndarray,
    reverse: bool = False,
) -> tuple[LinkEstimates, np.ndarray]:
    """Estimate the GC of the models' links from the cross-spectra.

    Parameters
    ----------
    spectra : CrossSpectra
        The spectra, from 0 to Nyquist.
    batches : list of Models
        The models.
    weights : sparse array, shape (n_outputs, F) | None
        What turns the spectra's frequencies into those wanted, or into bands. None
        asks for temporal GC.
    pass_bands : ndarray, shape (n_signals,)
        The share of each signal's frequencies that any low-pass left.
    reverse : bool
        Whether to add the reversed data, the tests and the blocks' terms.

    Returns
    -------
    links : LinkEstimates
        The links of all models, batch after batch.
    converged : ndarray of bool, shape (n_links,)
        Where all factorisations converged. The other values mean nothing.
    """

    def work(models: Models) -> list[_Found]:
        channels = models.channels.reshape(-1, models.channels.shape[-1])
        mean = _with_floor(spectra.mean(channels, channels), pass_bands[channels])
        ways = (_Full(spectra, channels, mean, way) for way in range(1 + reverse))
        return [_estimate_batch(full, models, weights, reverse) for full in ways]

    size = sum(models.channels.size for models in batches) * spectra.parts[0].size * 16
    answers = map_tasks(work, batches, size, "Factorising")
    found = [_concatenate(list(each), 0) for each in zip(*answers, strict=True)]
    # Each source's own spectrum is real however its amplitude changes within a frame.
    # So a mixture stays symmetric in time, and no allowance is made for that.
    steady = np.zeros(len(found[0].gc))
    ways = [OneWay(way.gc, way.bias, way.p, way.influence, steady) for way in found]
    converged = np.all([way.converged for way in found], axis=0)
    return LinkEstimates(link_ends(batches), ways), converged


def _with_floor(mean: np.ndarray, pass_bands: np.ndarray) -> np.ndarray:
    """Add white noise to spectra: a trace, and enough to fill a low-pass's stop band.

    That band holds only what the tapers leak, which a factor would fit with a zigzag.
    The noise is correlated as the innovations of the pass band are, in both directions
    of time alike. Independent noise would make mixed signals predict each other.
    ``pass_bands`` is (n_models, m), and a signal that has no low-pass gets no fill.
    """
    mean += NOISE_FLOOR * lag_zero(mean) * np.eye(len(mean))[..., None, None]
    n_freqs, filtered = mean.shape[-1], (pass_bands < 1).T[:, None, :, None]
    n_passed = 1 + (pass_bands.min(axis=1) * (n_freqs - 1)).astype(int).clip(2)
    for count in np.unique(n_passed[n_passed < n_freqs]).tolist():
        models = n_passed == count
        passed = mean[:, :, models, :count]
        passed.imag[..., -1] = 0
        for spectra in passed, passed.conj():
            root = factorise(spectra).immediate * filtered[:, :, models]
            mean[:, :, models] += _FILL / 2 * product(root, adjoint(root))
    return mean


@dataclass(frozen=True)
class _Found:
    """Some fields of :class:`OneWay`, and where they can be trusted."""

    gc: np.ndarray
    bias: np.ndarray
    converged: np.ndarray
    p: np.ndarray | None = None
    influence: np.ndarray | None = None


def _concatenate(parts: list[_Found], axis: int) -> _Found:
    """Join along an axis, and merge the axes up to it into one."""
    joined = {}
    for field in fields(_Found):
        arrays = [getattr(part, field.name) for part in parts]
        if arrays[0] is not None:
            whole = np.concatenate(arrays, axis)
            joined[field.name] = whole.reshape(-1, *whole.shape[axis + 1 :])
    return _Found(**joined)


def _rows(matrices: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Take each target's rows of (m, k, n_models, ...), as (t, k, n_models, T, ...)."""
    return np.moveaxis(matrices[targets], 0, 3)


def _columns(matrices: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Take each target's columns, as (k, t, n_models, T, ...)."""
    return _rows(matrices.swapaxes(0, 1), targets).swapaxes(0, 1)


def _by_block(matrices: np.ndarray) -> np.ndarray:
    """Make room for an axis of blocks. Terms of errors need only single precision."""
    single = np.complex64 if np.iscomplexobj(matrices) else np.float32
    return matrices[..., None, :].astype(single)


class _Changes(NamedTuple):
    """What each block adds to a full model, (m, m, n_models, K, F).

    Attributes
    ----------
    white : ndarray
        To the spectrum of its white innovations: E.
    past : ndarray
        To the products of the signals' innovations with the present and past of those.
    """

    white: np.ndarray
    past: np.ndarray


class _Full:
    """The factors of a batch of models, in one direction of time."""

    def __init__(
        self, spectra: CrossSpectra, channels: np.ndarray, mean: np.ndarray, way: int
    ) -> None:
        self.spectra, self._channels, self._backward = spectra, channels, way == 1
        self.mean = self._in_time(mean)
        self.factor = factorise(self.mean)
        # Half of a factor's lags are fitted, which uses half an estimate per signal.
        self.shrinkage = 1 - len(self.mean) / (2 * spectra.n_estimates)

    def _in_time(self, spectra: np.ndarray) -> np.ndarray:
        return spectra.conj() if self._backward else spectra

    @cached_property
    def changes(self) -> _Changes:
        """What each block adds."""
        parts = self._in_time(self.spectra.by_block(self._channels, self._channels))
        whitening = self.factor.whitening[..., None, :]
        white = product(product(whitening, parts), adjoint(whitening))
        white = white.astype(np.complex64)
        shared = product(white, _by_block(adjoint(self.factor.immediate)))
        return _Changes(white, causal_part(shared, at_zero=1))


class _Reduced:
    """A batch of models without one source (d,), and its T targets (T, t).

    Attributes
    ----------
    rotation : ndarray, shape (r, m, n_models, F)
        What takes the full model's white innovations to those of the r other signals.
    response : ndarray, shape (t, m, n_models, T, F)
        What takes them to each target's reduced innovation.
    own : ndarray, shape (t, m, n_models, T, 1)
        What takes them to each target's full innovation.
    shared : ndarray, shape (t, t, n_models, T, F)
        The cross-spectrum of those two, u.
    noise, reduced_noise : ndarray, shape (t, t, n_models, T, 1)
        Their covariances, V and V'.
    """

    def __init__(self, full: _Full, source: np.ndarray, targets: np.ndarray) -> None:
        self.full, self.source, self.targets = full, source, targets
        rest = np.delete(np.arange(len(full.mean)), source)
        self._places = rest.searchsorted(targets)
        factor = factorise(full.mean[np.ix_(rest, rest)])
        self.converged = (factor.converged & full.factor.converged)[:, None]
        self.rotation = product(factor.whitening, full.factor.transfer[rest])
        self._responses = product(factor.immediate, self.rotation)
        self.response = _rows(self._responses, self._places)
        self.own = _rows(full.factor.immediate, targets)
        self.shared = product(self.response, adjoint(self.own))
        self.noise = product(self.own, adjoint(self.own))
        reduced = _rows(factor.immediate, self._places)
        self.reduced_noise = product(reduced, adjoint(reduced))

    def temporal(self) -> np.ndarray:
        """Return the temporal GC, (n_models, T)."""
        return np.log(determinant(self.reduced_noise) / determinant(self.noise))[..., 0]

    def spectral(self) -> np.ndarray:
        """Return the spectral GC, (n_models, T, F)."""
        both = determinant(self.reduced_noise) * determinant(self.noise)
        return np.log(both / np.square(np.abs(determinant(self.shared))))

    def null_bias(self) -> float:
        """Return the mean GC without a link, were all frames alike in amplitude.

        It is the variance of a coherency, less that at lag zero, of which half falls
        on the positive lags.
        """
        spectra, n_entries = self.full.spectra, self.source.size * len(self.shared)
        variance = 1 / spectra.n_estimates - 1 / spectra.n_effective
        return n_entries * variance / 2 / self.full.shrinkage

    @cached_property
    def _crossed(self) -> np.ndarray:
        """Each block's products of the reduced and the white innovations."""
        return product(_by_block(self._responses), self.full.changes.white)

    def scores(self) -> np.ndarray:
        """Return each block's scores for :func:`robust_test`, (n_models, T, K, size).

        They are the products of the target's reduced innovation with the past of what
        is the source's alone in its innovation. Without a link their mean is zero.
        """
        alone = inverse(self.full.factor.immediate)[:, self.source]
        alone = product(alone, adjoint(_whitener(product(adjoint(alone), alone))))
        crossed = _rows(product(self._crossed, _by_block(alone)), self._places)
        white = product(_by_block(_whitener(self.reduced_noise)), crossed)
        lags = fft.irfft(white)[..., 1 : white.shape[-1] - 1]
        lags = np.moveaxis(lags, (0, 1), (-3, -2))
        return lags.reshape(*lags.shape[:-3], -1).astype(float)

    def _noise_changes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the blocks' changes of ln det V' and ln det V, (n_models, T, K, 1)."""
        crossed = _rows(self._crossed, self._places)
        reduced = lag_zero(product(crossed, _by_block(adjoint(self.response))))
        present = _columns(lag_zero(self.full.changes.past), self.targets)
        full = product(_by_block(self.own), present)
        return (
            trace_product(_by_block(inverse(self.reduced_noise)), reduced),
            trace_product(_by_block(inverse(self.noise)), full),
        )

    def temporal_influence(self) -> np.ndarray:
        """Return what each block adds to the temporal GC, (n_models, T, K)."""
        reduced, full = self._noise_changes()
        return (reduced - full)[..., 0]

    def spectral_influence(self) -> np.ndarray:
        """Return what each block adds to the spectral GC, (n_models, T, K, F)."""
        past = _columns(self.full.changes.past, self.targets)
        change = product(_by_block(self.response), past)
        # The reduced model's filter moves too, and takes out what it now can predict.
        predicted = product(self._crossed, _by_block(adjoint(self.rotation)))
        predicted = _rows(causal_part(predicted, at_zero=0), self._places)
        passed = product(self.rotation, adjoint(self.full.factor.immediate))
        change -= product(predicted, _by_block(_columns(passed, self.targets)))
        reduced, full = self._noise_changes()
        shared = trace_product(_by_block(inverse(self.shared)), change)
        return reduced + full - 2 * shared


def _whitener(covariance: np.ndarray) -> np.ndarray:
    return inverse(cholesky(covariance))


def _weigh(spectra: np.ndarray, weights: sparse.csr_array) -> np.ndarray:
    """Turn the last axis into the frequencies or bands that are wanted."""
    flat = spectra.reshape(-1, spectra.shape[-1])
    return (weights @ flat.T).T.reshape(*spectra.shape[:-1], -1)


def _estimate_batch(
    full: _Full, models: Models, weights: sparse.csr_array | None, with_blocks: bool
) -> _Found:
    """Return the links of a batch, in the order of :meth:`Models.ends`."""
    by_shape = []
    for links in models.links:
        by_source = [
            _estimate(_Reduced(full, source, targets), weights, with_blocks)
            for source, targets in zip(links.sources, links.targets, strict=True)
        ]
        by_shape.append(_concatenate(by_source, 1))
    return _concatenate(by_shape, 0)


def _estimate(
    reduced: _Reduced, weights: sparse.csr_array | None, with_blocks: bool
) -> _Found:
    """Return the links from one source, on the axes (n_models, T, ...)."""
    if weights is None:
        gc = reduced.temporal()
        bias = np.full(gc.shape, reduced.null_bias())
    else:
        spectrum = reduced.spectral()
        gc = _weigh(spectrum, weights)
        bias = _weigh(np.log1p(reduced.null_bias() * np.exp(-spectrum)), weights)
    converged = np.broadcast_to(reduced.converged, gc.shape[:2])
    if not with_blocks:
        return _Found(gc, bias, converged)

    shares, shrinkage = reduced.full.spectra.shares, reduced.full.shrinkage
    scores = reduced.scores()
    p = robust_test(scores, shrinkage, np.zeros(converged.shape, bool))
    if weights is None:
        influence = reduced.temporal_influence()
        scores -= shares[:, None] * scores.sum(axis=-2, keepdims=True)
        bias = np.vecdot(scores, scores) @ (1 / (1 - shares)) / shrinkage
    else:
        influence = _weigh(reduced.spectral_influence(), weights).mT
    # The terms add up to minus the bias, as those of a jackknife do.
    influence = centred_terms(influence, shares) - bias[..., None] * shares
    return _Found(gc, bias, converged, p, influence)
