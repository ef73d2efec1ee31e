"""The phase slope index and the imaginary coherency."""

import mne
import numpy as np
import order_free
import pytest
import scenarios
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PLAIN
from scipy.signal.windows import dpss

import mne_grev as grev
from mne_grev.report import methods_text
from mne_grev.viz import standard_figures

BETA = {"beta": (13, 30)}


def delayed(seed=0, n_times=15_000, n=3, lag=2):
    """White signals, of which the second is half the first one's past."""
    x = np.random.default_rng(seed).standard_normal((n, n_times))
    return scenarios.add_link(x, 0, 1, lag, 1.0)


def test_values_approach_the_closed_form():
    result = grev.phase_slope_index(delayed(n_times=200_000), BETA, sfreq=250)
    phase = 2 * np.pi * np.arange(13, 30.1, 0.5) * 2 / 250
    expected = {
        "psi": np.sin(np.diff(phase)).sum() / 2,
        "imcoh": np.sin(phase).mean() / np.sqrt(2),
    }
    for name, value in expected.items():
        found, error = result.get_data(name), result.get_data(f"se_{name}")[0, 1, 0]
        assert abs(found[0, 1, 0] - value) < 3 * error < 0.15 * value
        assert_array_equal(found, -found.swapaxes(0, 1))
    assert np.argwhere(result.significant).tolist() == [[0, 1, 0]]


def test_values_and_errors_are_those_of_a_direct_jackknife():
    x = delayed(n=2).reshape(2, 30, 500).swapaxes(0, 1)
    x = x - x.mean(axis=-1, keepdims=True)
    coefs = np.fft.rfft(x[:, :, None] * dpss(500, 4, 7))[..., 26:61]

    def direct(epochs):
        s = np.einsum("eikf,ejkf->ijf", coefs[epochs], coefs[epochs].conj())
        coherency = s[0, 1] / np.sqrt(s[0, 0] * s[1, 1])
        return np.vdot(coherency[:-1], coherency[1:]).imag, coherency.imag.mean()

    result = grev.phase_slope_index(x, BETA, sfreq=250, **PLAIN)
    without = np.array([direct(np.arange(30) != epoch) for epoch in range(30)]).T
    for name, value, values in zip(
        ("psi", "imcoh"), direct(slice(None)), without, strict=True
    ):
        assert result.get_data(name)[0, 1, 0] == pytest.approx(value)
        terms = values - values.mean()
        variance = 29 / 30 * terms @ terms
        variance += 2 * (29 / 30) ** 2 * max(0, terms[1:] @ terms[:-1])
        assert result.get_data(f"se_{name}")[0, 1, 0] == pytest.approx(variance**0.5)


def test_mixing_within_a_node_changes_nothing():
    x, nodes = delayed(n=5), {"A": [0, 2, 4], "B": [1, 3]}
    mixed = x.copy()
    for rows in nodes.values():
        mixing = np.random.default_rng(1).standard_normal((len(rows),) * 2)
        mixed[rows] = mixing @ x[rows]
    keywords = {"sfreq": 250, "nodes": nodes, **PLAIN}
    first, second = (grev.phase_slope_index(y, BETA, **keywords) for y in (x, mixed))
    assert_allclose(first.get_data(), second.get_data())
    assert first.significant[0, 1, 0]


def test_mixtures_are_seldom_significant():
    rngs = map(np.random.default_rng, range(40))
    mixtures = (scenarios.mix(r, scenarios.rhythms(r, 10, 5000), 6) for r in rngs)
    found = [grev.phase_slope_index(x, order_free.BANDS, sfreq=250) for x in mixtures]
    assert sum(result.significant.any() for result in found) <= 4
    for name in "p_psi", "p_imcoh":
        p = np.array([result.get_data(name)[result.computed] for result in found])
        assert 0.005 < np.mean(p < 0.05) < 0.08


@pytest.mark.parametrize("hardship", order_free.HARDSHIPS[:-1])
def test_hard_data_give_the_link(hardship):
    data = order_free.linked(hardship)(np.random.default_rng(0))
    found = grev.phase_slope_index(data, BETA).significant
    assert found[0, 1, 0] and not found[1, 0, 0]


def test_a_stated_equipment_delay_is_removed():
    x = np.random.default_rng(0).standard_normal((3, 15_000))
    raw = scenarios.as_raw(np.array([x[0] + 0.5 * x[1], np.roll(x[0], 2) + 0.5 * x[2]]))
    assert grev.phase_slope_index(raw, BETA, align=None).significant[0, 1, 0]
    assert not grev.phase_slope_index(raw, BETA, align={"E1": 0.008}).significant.any()


@pytest.mark.parametrize("n_channels", [3, 6])
def test_delays_that_few_channels_cannot_prove_give_no_link(n_channels):
    rng = np.random.default_rng(0)
    x = scenarios.mix(rng, rng.standard_normal((n_channels, 30_000)), n_channels)
    # A converter reads the channels in turn, within one sample.
    turns = np.outer(np.arange(n_channels) / n_channels, np.fft.rfftfreq(30_000))
    raw = scenarios.as_raw(np.fft.irfft(np.fft.rfft(x) * np.exp(2j * np.pi * turns)))
    wide = {"wide": (10, 80)}
    assert grev.phase_slope_index(raw, wide, align=None).significant.any()
    result = grev.phase_slope_index(raw, wide)
    assert not result.significant.any()
    assert np.nanmin(result.get_data("p_imcoh_corrected")) > 0.05
    assert not grev.check_time_reversal(raw, method="multitaper").confirmed.any()


def test_a_withheld_link_is_not_significant():
    result = grev.phase_slope_index(delayed(), BETA, sfreq=250).copy()
    result.measures["withheld"] = np.where(result.computed, 1.0, np.nan)
    assert not result.significant.any()
    assert np.nanmin(result.get_data("p_imcoh_corrected")) == 1
    assert "equipment delay" in result.summary()["Significant"]


def test_windows_follow_an_onset():
    epochs = scenarios.switching(np.random.default_rng(0))
    result = grev.phase_slope_index(epochs, {"wide": (10, 80)}, window=0.5, step=0.5)
    assert result.significant[0, 1, 0].tolist() == [False, False, True, True]


def test_results_save_plot_report_and_compare(tmp_path):
    def results(lag):
        data = (delayed(seed + lag * 10, lag=lag) for seed in range(8))
        return [grev.phase_slope_index(x, BETA, sfreq=250) for x in data]

    short, long = results(2), results(4)
    short[0].save(tmp_path / "psi-grev.h5")
    read = grev.read_granger(tmp_path / "psi-grev.h5")
    assert repr(read) == repr(short[0])
    assert read.to_data_frame().equals(short[0].to_data_frame())
    picked = read.pick(["0", "1"])
    for name in "p_psi_corrected", "p_imcoh_corrected":
        assert_array_equal(picked.get_data(name), read.get_data(name)[:2, :2])
    groups = [
        grev.compare(short, rng=0),
        grev.compare(long, short, tail=1, rng=0),
        grev.compare(short, measure="imcoh", rng=0),
    ]
    for group in groups:
        assert np.argwhere(group.significant).tolist() == [[0, 1, 0]]
    mean = grev.average(short)
    assert_allclose(mean.get_data(), np.mean([r.get_data() for r in short], axis=0))
    for result in read, groups[0], mean:
        text = methods_text(result)
        assert "Nolte G, Ziehe A" in text and "Granger" not in text
    assert "spectra" in standard_figures(mean)
    report = mne.Report()
    read.add_to_report(report)
    assert "not checked for volume conduction" not in "".join(report.html)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"bands": None}, "bands must map"),
        ({"bands": {"thin": (10, 10.3)}}, "'thin'.*slope"),
        ({"bands": {"high": (100, 200)}}, "Nyquist"),
        ({"bands": BETA, "correction": "cluster"}, "correction"),
        ({"bands": BETA, "tmax": 3}, "Too little data"),
    ],
)
def test_bad_input_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        grev.phase_slope_index(delayed(), sfreq=250, **keywords)
