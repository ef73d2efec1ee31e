import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from oracles import PLAIN, coupled
from scenarios import as_epochs, as_raw, mixed_raw

import mne_grev as grev

VARIANTS = [
    {},
    {"conditional": True},
    {"estimator": "state_space"},
    {"bands": {"low": (2, 20)}},
    {"freqs": [10, 30], "conditional": True},
    {"nodes": {"a": [0, 1], "b": [2], "c": [3]}},
]


@pytest.mark.parametrize("keywords", VARIANTS, ids=str)
def test_reversing_the_data_swaps_forward_and_reversed(keywords):
    x = coupled(n_times=2003)
    forward, backward = (
        grev.check_time_reversal(data, sfreq=100, order=3, **keywords)
        for data in (x, x[:, ::-1])
    )
    for a, b in ("gc", "gc_reversed"), ("p_gc_reversed", "p_gc"), ("se_mtrgc",) * 2:
        assert_allclose(forward.get_data(a), backward.get_data(b), rtol=1e-6)
    difference = forward.get_data("gc") - forward.get_data("gc_reversed")
    assert_allclose(forward.get_data("mtrgc"), difference)
    assert_allclose(forward.get_data("trgc"), difference - difference.swapaxes(0, 1))


@pytest.mark.parametrize("keywords", [*VARIANTS[:5], {"orthogonalize": True}], ids=str)
def test_units_and_channel_order_change_nothing(keywords):
    x, order = coupled(), np.array([2, 0, 3, 1])
    other = ((x + 1e6) * np.array([[1e-15], [-1e6], [1], [3e-7]]))[order]
    a, b = (grev.check_time_reversal(d, sfreq=100, **keywords) for d in (x, other))
    for name in "gc", "mtrgc", "se_trgc", "p_link":
        assert_allclose(
            a.get_data(name)[np.ix_(order, order)], b.get_data(name), rtol=1e-3
        )


@pytest.mark.parametrize("given", [[], [2, 3]])
def test_standard_errors_come_from_the_blocks_residuals(given):
    epochs = np.array(np.split(coupled(n_times=4000), 40, axis=1))
    check = grev.check_time_reversal(
        epochs, sfreq=100, order=3, conditional=given, **PLAIN
    )
    terms, z = np.zeros(40), oracles.windows(epochs, 3)
    for way, windows in (1, z), (-1, z[..., ::-1]):
        for sign, predictors in (1, [1, *given]), (-1, [0, 1, *given]):
            squares = oracles.residuals(windows, 1, predictors).reshape(40, -1) ** 2
            terms += way * sign * squares.sum(axis=1) / squares.sum()
    variance = terms @ terms * 40 / 39 + 2 * max(terms[1:] @ terms[:-1], 0)

    def shared(past):
        parts = (
            past[:, c].reshape(len(z), -1) for c in ([0], [1, *given], [0, 1, *given])
        )
        return np.dot([1, 1, -1], [np.linalg.slogdet(x.T @ x)[1] for x in parts])

    variance += (shared(z[..., 1:]) - shared(z[..., :-1])) ** 2 / 4
    assert_allclose(check.get_data("se_mtrgc")[0, 1], np.sqrt(variance), rtol=1e-6)


@pytest.mark.parametrize("keywords", VARIANTS, ids=str)
def test_standard_errors_match_the_spread_over_data_sets(keywords):
    coefs = np.array(
        [[[0.5, 0, 0, 0], [0.4, 0.3, 0, 0], [0.3, 0.2, 0.6, 0], [0, 0, 0.4, 0.2]]]
    )
    x = oracles.simulate(coefs, 100_000, mixing=np.eye(4) + 0.2)
    checks = [
        grev.check_time_reversal(part, sfreq=100, order=2, **keywords)
        for part in np.split(x, 100, axis=1)
    ]
    for name in "gc", "mtrgc", "trgc":
        spread = np.std([check.get_data(name)[0, 1] for check in checks], axis=0)
        error = np.mean(
            [check.get_data(f"se_{name}")[0, 1] for check in checks], axis=0
        )
        # A spread from 100 data sets is itself uncertain by 7%.
        assert_allclose(error, spread, rtol=0.25)


def test_the_robust_test_is_the_sign_flip_test():
    epochs = np.array(np.split(coupled(n_times=1200, seed=3), 40, axis=1))
    found = grev.granger(epochs, sfreq=100, order=2, **PLAIN).get_data("p_gc")
    z = oracles.windows(epochs, 2)
    signs = np.random.default_rng(0).choice([-1, 1], (20_000, 40))
    for i, j in np.argwhere(~np.eye(4, dtype=bool)):
        own, other = z[:, j, :-1], z[:, i, :-1]
        whitened = np.linalg.qr(other - own @ np.linalg.lstsq(own, other)[0])[0]
        scores = (
            (whitened * oracles.residuals(z, [j], [j])).reshape(40, -1, 2).sum(axis=1)
        )
        q = scores @ scores.T
        observed = q.sum() - np.trace(q) * 1120 / 1076 - 2 * max(np.trace(q, 1), 0)
        flipped = ((signs @ q) * signs).sum(axis=1) - np.trace(q)
        assert_allclose(found[i, j], (flipped > observed).mean(), atol=0.03)


def test_one_long_epoch_is_split_into_blocks():
    x = coupled(n_times=4000)
    epoch, raw = (
        grev.check_time_reversal(d, order=2) for d in (as_epochs(x, 4000), as_raw(x))
    )
    assert epoch.provenance["n_blocks"] == 40
    assert_allclose(epoch.get_data("p_link"), raw.get_data("p_link"), rtol=1e-8)


def test_results_do_not_depend_on_n_jobs():
    raw = as_raw(
        np.vstack([mixed_raw(np.random.default_rng(s)).get_data() for s in range(4)])
    )
    one, two = (grev.check_time_reversal(raw, order=6, n_jobs=n) for n in (1, 2))
    for name in one.measures:
        assert_allclose(one.get_data(name), two.get_data(name), rtol=0, atol=0)
