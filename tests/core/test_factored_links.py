"""GC from exact spectra against closed forms, and its blocks' terms against refits."""

import json
from dataclasses import replace

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import TUTORIAL, coupled
from scipy import sparse
from scipy.linalg import solve_discrete_are

from mne_grev.core.cross_spectra import (
    CrossSpectra,
    Envelope,
    Slepians,
    sum_cross_spectra,
)
from mne_grev.core.factored_links import factor_links
from mne_grev.core.models import joint_model, pair_models
from mne_grev.core.significance import centred_terms
from mne_grev.core.wilson import factorise

OMEGA = np.linspace(0, np.pi, 101)
EVERY = sparse.eye_array(len(OMEGA), format="csr")
NOBODY, UNFILTERED = np.array([], int), np.ones(5)


def random_model(seed, n=5):
    rng = np.random.default_rng(seed)
    root = np.eye(n) + 0.3 * rng.standard_normal((n, n))
    return rng.uniform(-0.5, 0.5, (2, n, n)) / np.sqrt(n), root @ root.T


def transfer(coefs):
    phases = np.exp(-1j * np.outer(OMEGA, 1 + np.arange(len(coefs))))
    return np.linalg.inv(np.eye(coefs.shape[1]) - np.tensordot(phases, coefs, 1))


def spectrum(coefs, noise):
    return transfer(coefs) @ noise @ transfer(coefs).conj().mT


def as_sums(matrices):
    n = matrices.shape[1]
    first, second = np.triu_indices(n)
    lookup = np.zeros((n, n), int)
    lookup[first, second] = lookup[second, first] = np.arange(len(first))
    parts = matrices[:, first, second].T[:, None]
    return CrossSpectra(parts, lookup, np.ones(1), 10**6, 10**8, 1e8)


def innovations(coefs, noise, kept):
    """Return some signals' innovations by Kalman's filter: response and covariance."""
    n, weights = len(noise), np.hstack(list(coefs))
    size = weights.shape[1]
    dynamics, inlet = np.vstack([weights, np.eye(size - n, size)]), np.eye(size, n)
    c, r, s = weights[kept], noise[np.ix_(kept, kept)], inlet @ noise[:, kept]
    error = solve_discrete_are(dynamics.T, c.T, inlet @ noise @ inlet.T, r, s=s)
    covariance = c @ error @ c.T + r
    gain = (dynamics @ error @ c.T + s) @ np.linalg.inv(covariance)
    z = np.exp(1j * OMEGA)[:, None, None] * np.eye(size)
    whitening = np.eye(len(kept)) - c @ np.linalg.inv(z - dynamics + gain @ c) @ gain
    return whitening @ transfer(coefs)[:, kept], covariance


def geweke(coefs, noise, source, target, given):
    """Return temporal and spectral GC by their definitions."""
    own = np.s_[..., : len(target), :]
    full, v = innovations(coefs, noise, [*target, *given, *source])
    reduced, v_reduced = innovations(coefs, noise, [*target, *given])
    v, v_reduced = (each[own].T[own] for each in (v, v_reduced))
    shared = reduced[own] @ noise @ full[own].conj().mT
    intrinsic = shared @ np.linalg.inv(v) @ shared.conj().mT
    total = np.linalg.det(v_reduced)
    return np.log(total / np.linalg.det(v)), np.log(total / np.linalg.det(intrinsic))


def layouts():
    single, uneven = [[i] for i in range(5)], [[0, 3], [1], [2, 4]]
    for nodes, given in (single, []), (uneven, []), (single[:3], [3, 4]):
        pairs = np.triu(np.ones((len(nodes),) * 2, bool), 1)
        members = list(map(np.array, nodes))
        yield nodes, given, pair_models(members, pairs, np.array(given, int), 4)
    for nodes in single, uneven:
        members, every = list(map(np.array, nodes)), np.arange(len(nodes))
        yield nodes, range(5), [joint_model(members, every, NOBODY)]


@pytest.mark.parametrize(("nodes", "given", "batches"), list(layouts()))
def test_gc_of_an_exact_spectrum_is_that_of_its_model(nodes, given, batches):
    coefs, noise = random_model(len(batches))
    sums = as_sums(spectrum(coefs, noise))
    temporal, converged = factor_links(sums, batches, None, UNFILTERED)
    spectral, _ = factor_links(sums, batches, EVERY, UNFILTERED)
    assert converged.all()
    for link, (source, target) in enumerate(temporal.ends.T):
        others = [i for i in given if i not in nodes[source] + nodes[target]]
        expected = geweke(coefs, noise, nodes[source], nodes[target], others)
        assert_allclose(temporal.ways[0].gc[link], expected[0], atol=1e-6)
        assert_allclose(spectral.ways[0].gc[link], expected[1].real, atol=1e-6)


def test_conditional_gc_agrees_with_mvgc(shared):
    text = (shared / "reference/state-space-gc.json").read_text()
    expected = np.array(json.loads(text)["baccala"]["conditional_spectral"], float)
    joint = joint_model(list(np.arange(3)[:, None]), np.arange(3), NOBODY)
    links, _ = factor_links(
        as_sums(spectrum(TUTORIAL, np.eye(3))), [joint], EVERY, UNFILTERED
    )
    assert_allclose(links.ways[0].gc[:, ::2], expected[*links.ends], atol=1e-5)


def summed(x, n_blocks=10, hubs=None, tapering=None, grid=200):
    frames = 100 * np.arange(x.shape[1] // 100)[:, None] + np.array([0, 100])
    hubs = np.arange(len(x)) if hubs is None else hubs
    blocks, tapering = np.array_split(frames, n_blocks), tapering or Slepians(0.04)
    return sum_cross_spectra(
        lambda a, b: x[:, a:b], len(x), hubs, blocks, tapering, grid
    )


@pytest.mark.parametrize("weights", [None, EVERY])
@pytest.mark.parametrize("batches", [layout[2] for layout in layouts()])
def test_a_blocks_term_is_the_derivative_of_gc(batches, weights):
    sums, step = summed(coupled(5, 10_000)), 1e-4
    links, _ = factor_links(sums, batches, weights, UNFILTERED, reverse=True)
    parts = sums.parts.copy()
    parts[:, 3] += step * (parts[:, 3] - sums.shares[3] * parts.sum(axis=1))
    moved, _ = factor_links(
        replace(sums, parts=parts), batches, weights, UNFILTERED, reverse=True
    )
    for before, after in zip(links.ways, moved.ways, strict=True):
        expected = (after.gc - before.gc) / step
        found = centred_terms(before.influence, sums.shares)[..., 3]
        # The factor's longest lags wrap around the grid, which the terms ignore.
        assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


def test_reversed_gc_is_the_gc_of_the_reversed_data():
    x, (_, _, batches) = coupled(5, 4000), next(layouts())
    both, _ = factor_links(summed(x), batches, EVERY, UNFILTERED, reverse=True)
    backwards, _ = factor_links(summed(x[:, ::-1]), batches, EVERY, UNFILTERED)
    assert_allclose(both.ways[1].gc, backwards.ways[0].gc, atol=1e-9)


def test_a_singular_spectrum_fails_alone():
    good = spectrum(*random_model(0, 2))
    bad = good.copy()
    bad[40] = [[1, 2], [2, 1]]
    factor = factorise(np.array([bad, good]).transpose(2, 3, 0, 1))
    assert_array_equal(factor.converged, [False, True])
    root = np.moveaxis(factor.transfer[:, :, 1], -1, 0)
    assert_allclose(root @ root.conj().mT, good, atol=1e-6)


def test_seeds_and_chosen_frequencies_give_the_same_spectra():
    x, hubs = coupled(5, 2000), np.array([3, 1])
    rows, columns = hubs[None], np.arange(5)[None]
    whole, star = summed(x), summed(x, 4, hubs, grid=OMEGA[10:20])
    assert_allclose(star.mean(rows, columns), whole.mean(rows, columns)[..., 10:20])
    own = columns.T
    assert_allclose(star.mean(own, own), whole.mean(own, own)[..., 10:20])


def test_the_spectrum_under_an_envelope_is_that_of_mnes_wavelets():
    epochs = coupled(2, 20 * 101).reshape(2, 20, 101).swapaxes(0, 1)
    coefs = mne.time_frequency.tfr_array_morlet(epochs, 100, [20], 5, zero_mean=False)
    expected = np.einsum("ei,ej->ij", coefs[..., 0, 50], coefs[..., 0, 50].conj()) / 40
    envelope, x = Envelope(100 * 5 / (2 * np.pi * 20), 101), np.hstack(list(epochs))
    frames = envelope.frames(101 * np.arange(20)[:, None] + np.array([0, 101]))
    both, omega = np.arange(2), np.array([0.4 * np.pi])
    sums = sum_cross_spectra(lambda a, b: x[:, a:b], 2, both, [frames], envelope, omega)
    found = sums.mean(both[None], both[None])[..., 0, 0]
    # MNE's wavelet reaches further, where it is below 1% of its peak.
    assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())


@pytest.mark.parametrize("seed", range(5))
def test_frames_lie_within_spans_and_use_nearly_all_of_them(seed):
    rng = np.random.default_rng(seed)
    spans = np.cumsum(rng.integers(1, 4000, 2 * rng.integers(2, 30))).reshape(-1, 2)
    tapering = Slepians(0.016)
    frames = tapering.frames(spans)
    owner = spans[:, 0].searchsorted(frames[:, 0], side="right") - 1
    assert (frames[:, 1] <= spans[owner, 1]).all()
    assert (np.diff(frames.ravel()) >= 0).all()
    assert all(len(tapering.tapers(length)) for length in np.diff(frames).ravel())
    lengths = np.diff(spans)
    assert np.diff(frames).sum() > 0.99 * lengths[lengths >= 125].sum()
