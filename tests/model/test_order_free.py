"""Multitaper and wavelet GC through the public functions."""

import tracemalloc

import numpy as np
import order_free
import pytest
import scenarios
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PLAIN, simulate

import mne_grev as grev
from mne_grev.core import wilson
from mne_grev.report import methods_text
from mne_grev.viz import standard_figures

TAPERS = {"method": "multitaper"}
WAVELETS = {"method": "morlet", "freqs": [20, 40], "n_cycles": 4, "step": 0.2}
POLE, WEIGHT = 0.5, 0.6
ONE_WAY = np.array([[[POLE, 0], [WEIGHT, 0.3]]])


def one_way_gc(freqs, sfreq=250):
    source_power = np.abs(1 - POLE * np.exp(-2j * np.pi * freqs / sfreq)) ** -2
    return np.log1p(WEIGHT**2 * source_power)


def linked(hardship=order_free.as_recorded, seed=0):
    return order_free.linked(hardship)(np.random.default_rng(seed))


@pytest.fixture(scope="module")
def switching():
    return scenarios.switching(np.random.default_rng(0))


@pytest.mark.parametrize("length", [None, 250])
def test_multitaper_gc_approaches_the_closed_form(length):
    x = simulate(ONE_WAY, 100_000)
    data = scenarios.as_epochs(x, length) if length else scenarios.as_raw(x)
    result = grev.spectral_granger(data, bandwidth=8, fmin=5, **TAPERS, **PLAIN)
    errors = result[0, 1] - one_way_gc(result.freqs)
    # 2,800 estimates leave a standard error of about 0.02 at each frequency.
    assert np.sqrt(np.mean(errors**2)) < 0.03 and abs(errors.mean()) < 0.01
    assert result[1, 0].max() < 0.005


def test_wavelet_gc_approaches_the_closed_form():
    epochs = scenarios.as_epochs(simulate(ONE_WAY, 200_000), 250)
    freqs = np.array([20, 50, 90])
    result = grev.spectral_granger(
        epochs, method="morlet", freqs=freqs, n_cycles=[5, 8, 8], step=0.05, **PLAIN
    )
    assert result.shape == (2, 2, 3, len(result.times))
    assert_allclose(result[0, 1].mean(axis=-1), one_way_gc(freqs), atol=0.05)


def test_bands_and_the_broadband_value_are_means_of_the_spectrum():
    epochs = linked()
    spectrum = grev.spectral_granger(epochs, **TAPERS)
    check = grev.check_time_reversal(epochs, bands=order_free.BANDS, **TAPERS)
    means = spectrum.average_bands(check.bands).get_data()
    assert_allclose(check.get_data(), means, atol=1e-6)
    broadband = grev.check_time_reversal(epochs, **TAPERS).get_data()
    assert_allclose(broadband, spectrum.get_data().mean(axis=-1), rtol=0.03)


@pytest.mark.parametrize("keywords", [TAPERS, WAVELETS])
def test_the_bias_is_the_mean_gc_without_a_link(keywords):
    x = np.random.default_rng(0).standard_normal((16, 10_000))
    result = grev.spectral_granger(scenarios.as_epochs(x, 250), **keywords)
    gc, bias = (np.nanmean(result.get_data(name)) for name in ("gc", "gc_bias"))
    assert gc == pytest.approx(bias, rel=0.1)


def test_conditioning_removes_a_chain_and_nodes_keep_it():
    x = scenarios.network(np.random.default_rng(0), 4, 30_000, [(0, 1), (1, 2)])
    raw = scenarios.as_raw(x)
    pairs = grev.check_time_reversal(raw, **TAPERS).confirmed
    assert np.argwhere(pairs).tolist() == [[0, 1], [0, 2], [1, 2]]
    for conditional in True, ["E1"]:
        given = grev.check_time_reversal(raw, conditional=conditional, **TAPERS)
        assert np.argwhere(given.confirmed).tolist() == [[0, 1], [1, 2]]
    nodes = {"A": [0, 3], "B": [1, 2]}
    grouped = grev.check_time_reversal(raw, nodes=nodes, **TAPERS)
    assert np.argwhere(grouped.confirmed).tolist() == [[0, 1]]


def test_indices_give_the_same_values():
    epochs = linked()
    every = grev.spectral_granger(epochs, **TAPERS).get_data()
    some = grev.spectral_granger(epochs, indices=([2], [0, 3]), **TAPERS)
    assert some.computed.any(axis=-1).sum() == 2
    assert_allclose(some.get_data()[2, [0, 3]], every[2, [0, 3]], atol=1e-6)


@pytest.mark.parametrize("hardship", order_free.HARDSHIPS)
def test_hard_data_give_the_link_and_nothing_else(hardship):
    check = grev.check_time_reversal(linked(hardship), **TAPERS)
    assert check.computed.sum() == 12
    assert check.confirmed[0, 1] and not check.confirmed[1, 0]


@pytest.mark.parametrize("length", [50, 500])
def test_a_low_pass_leaves_the_gc_of_mixed_signals_below_it(length):
    x = np.array([[1, 0.5], [0.7, 1]]) @ scenarios.add_link(
        scenarios.network(np.random.default_rng(0), 2, 100_000, []), 0, 1, 6, 0.7
    )
    raw = scenarios.as_raw(x)
    whole, passed = (
        grev.spectral_granger(
            scenarios.as_epochs(each.get_data(), length), fmax=30, **TAPERS, **PLAIN
        ).get_data()
        for each in (raw, raw.copy().filter(None, 40))
    )
    assert np.nanmax(np.abs(passed - whole)) < 0.2 * np.nanmax(whole)
    assert order_free.zigzag(passed) < 0.05


def test_a_low_pass_on_some_channels_leaves_the_others_alone():
    x = scenarios.network(np.random.default_rng(0), 4, 15_000, [(0, 1), (2, 3)])
    raw = scenarios.as_raw(x)
    whole, mixed = (
        grev.check_time_reversal(each, **TAPERS, **PLAIN)
        for each in (raw, raw.copy().filter(None, 40, picks=[0, 1]))
    )
    assert np.argwhere(mixed.confirmed).tolist() == [[0, 1], [2, 3]]
    assert_allclose(mixed.get_data()[2:, 2:], whole.get_data()[2:, 2:], atol=1e-6)


def test_nearly_collinear_channels_in_a_node_lose_nothing():
    x = scenarios.network(np.random.default_rng(0), 3, 10_000, [(0, 2)])
    close = np.array([x[1], x[1] + 1e-3 * x[0], x[2]])
    keywords = {"sfreq": 250, "nodes": {"A": [0, 1], "B": [2]}, **TAPERS, **PLAIN}
    expected, found = (grev.check_time_reversal(y, **keywords) for y in (x, close))
    for name in "gc", "mtrgc", "se_mtrgc":
        assert_allclose(found.get_data(name), expected.get_data(name), rtol=1e-3)


def test_mixtures_are_seldom_confirmed():
    rngs = map(np.random.default_rng, range(20))
    mixtures = (scenarios.mix(r, scenarios.rhythms(r, 10, 5000), 4) for r in rngs)
    checks = [grev.check_time_reversal(x, sfreq=250, **TAPERS) for x in mixtures]
    assert sum(check.significant.any() for check in checks) > 15
    assert sum(check.confirmed.any() for check in checks) <= 2


def test_a_pair_that_does_not_converge_is_nan_and_named(monkeypatch):
    monkeypatch.setattr(wilson, "_MOST_STEPS", 3)
    x = np.random.default_rng(0).standard_normal((3, 200_000))
    x[1] = np.roll(x[0], 9) + 0.1 * x[1]
    with pytest.warns(RuntimeWarning, match=r"did not converge.*\('0', '1'\)"):
        check = grev.check_time_reversal(x, sfreq=100, **TAPERS, **PLAIN)
    assert check.provenance.unconverged == [["0", "1"]]
    assert_array_equal(check.computed, [[0, 0, 1], [0, 0, 1], [1, 1, 0]])
    assert "'0', '1'" in check.summary()["Not converged, not computed"]


def test_flat_and_copied_channels_are_nan_and_named():
    x = np.random.default_rng(0).standard_normal((4, 3000))
    x[2], x[3] = 0, -2 * x[0]
    with pytest.warns(RuntimeWarning, match="Flat|copies"):
        result = grev.spectral_granger(x, sfreq=100, **TAPERS)
    assert (result.provenance.flat, result.provenance.copies) == (["2"], [["0", "3"]])
    assert np.argwhere(np.triu(result.computed.all(axis=-1))).tolist() == [
        [0, 1],
        [1, 3],
    ]


@pytest.mark.parametrize("keywords", [TAPERS | {"window": 0.4}, WAVELETS])
@pytest.mark.parametrize("correction", ["fdr", "cluster"])
def test_a_link_is_confirmed_after_its_onset(switching, keywords, correction):
    check = grev.check_time_reversal(
        switching, correction=correction, rng=0, **keywords
    )
    found = check.confirmed[0, 1].reshape(-1, len(check.times)).any(axis=0)
    assert not found[check.times < 0.8].any() and found[check.times > 1.2].mean() > 0.7


@pytest.mark.parametrize("keywords", [TAPERS, WAVELETS])
def test_a_contrast_finds_the_onset(switching, keywords):
    change = grev.contrast(switching, baseline=(0, 0.9), tail=1, rng=0, **keywords)
    found = change.significant.reshape(3, 3, -1).any(axis=-1)
    # The third channel picks up both others, and so has ghosts of the link.
    assert found[0, 1] and not (found[1].any() or found[:, 0].any())
    assert "autoregressive" not in methods_text(change)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [(TAPERS, "Slepian tapers of 4 Hz"), (WAVELETS, "Morlet wavelets of 4 cycles")],
)
def test_results_save_plot_and_compare(keywords, words, tmp_path):
    checks = [
        grev.check_time_reversal(linked(seed=seed), picks=[0, 1], **keywords)
        for seed in range(6)
    ]
    checks[0].save(tmp_path / "a-grev.h5")
    read = grev.read_granger(tmp_path / "a-grev.h5")
    assert repr(read) == repr(checks[0]) and words in repr(read)
    assert_array_equal(read.verdict, checks[0].verdict)
    assert "matrix" in standard_figures(read)
    for measure in "mtrgc", "gc":
        group = grev.compare(checks, measure=measure, correction="fdr")
        assert group.significant[0, 1].all() and not group.significant[1, 0].any()
    assert words in methods_text(group) and "Dhamala M" in methods_text(group)


def test_results_of_other_methods_or_tapers_are_not_compared():
    results = [
        grev.spectral_granger(linked(), freqs=[10], **keywords)
        for keywords in (TAPERS, {}, TAPERS | {"bandwidth": 8})
    ]
    for other, trait in zip(results[1:], ("method", "bandwidth"), strict=True):
        with pytest.raises(ValueError, match=f"differ in {trait}"):
            grev.average([results[0], other])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "fourier"}, "method"),
        ({"bandwidth": 4}, "bandwidth.*method='multitaper'"),
        (TAPERS | {"n_cycles": 5}, "n_cycles.*method='morlet'"),
        (TAPERS | {"order": 5}, "order.*method='var'"),
        (TAPERS | {"test": "f"}, "test.*method='var'"),
        (TAPERS | {"bandwidth": -1}, "bandwidth"),
        (TAPERS | {"bandwidth": 0.5}, "at least 1 Hz"),
        (TAPERS | {"bandwidth": 200}, "wider than the spectrum"),
        (TAPERS | {"pool": False}, "Too little data"),
        ({"method": "morlet"}, "Pass freqs="),
        (WAVELETS | {"freqs": [0, 10]}, "0 Hz"),
        (WAVELETS | {"freqs": [1, 10]}, "longest wavelet lasts"),
        (WAVELETS | {"n_cycles": [3, 4, 5]}, "one for each of the 2"),
        (WAVELETS | {"window": 0.5}, "Leave out window"),
        (WAVELETS | {"decim": 2}, "Leave out window and decim"),
        (WAVELETS | {"pool": False}, "trials"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        grev.check_time_reversal(linked(), **keywords)


def test_wavelets_refuse_continuous_data():
    with pytest.raises(ValueError, match="Pass Epochs"):
        grev.spectral_granger(
            np.random.default_rng(0).random((2, 999)), sfreq=99, **WAVELETS
        )


def test_spectra_past_the_memory_limit_are_refused_before_they_are_made(monkeypatch):
    x = np.random.default_rng(0).standard_normal((100, 8000))
    monkeypatch.setenv("MNE_GREV_MAX_MEMORY_GB", "0.5")
    tracemalloc.start()
    with pytest.raises(ValueError, match="too large: the cross-spectra"):
        grev.check_time_reversal(x, sfreq=500, align=None, bandwidth=2, **TAPERS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8
