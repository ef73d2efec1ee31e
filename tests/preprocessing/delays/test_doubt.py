"""A doubtful correction may withhold a link, and never create one."""

import equipment
import equipment_scenarios as scenarios
import mne
import numpy as np
import pytest
import scenarios as networks
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import mne_grev as grev
from mne_grev import check_time_reversal as check


@pytest.mark.parametrize("n", [2, 4, 7])
def test_a_few_channels_read_in_turn_confirm_nothing(gain, n):
    pairs = [equipment.few_channels(gain, n, seed) for seed in range(6)]
    plain, auto = np.sum([[c.confirmed.any() for c in pair] for pair in pairs], axis=0)
    assert plain >= 4 and auto <= 1
    for plain, auto in pairs:  # the values stay, and the verdict gives the reason
        assert_array_equal(auto.get_data("mtrgc"), plain.get_data("mtrgc"))
        assert not (auto.confirmed & ~plain.confirmed).any()
    assert any("equipment" in text for _, auto in pairs for text in auto.verdict.flat)


@pytest.mark.parametrize(("lag", "leak"), [(1, 0), (2, 0), (2, 0.3), (5, 0.3)])
@pytest.mark.parametrize("n", [2, 5, 12])
def test_links_on_sound_equipment_stay(n, lag, leak):
    rng = np.random.default_rng(n)
    x = networks.add_link(networks.rhythms(rng, n, 8000), 0, 1, lag, 0.6)
    assert check(networks.leak(rng, x, leak), sfreq=250).confirmed[0, 1]


@pytest.mark.parametrize("speed", [0.05, 0.3, 2])
@pytest.mark.parametrize("layout", ["Probe of 4 contacts", "Probe of 16 contacts"])
def test_a_travelling_wave_is_never_reversed(layout, speed):
    along, against = equipment.wave(layout, speed, 0)
    assert against == 0
    assert along > 0.9 or speed * len(scenarios.LAYOUTS[layout]) < 2


def test_a_signal_from_above_nyquist_makes_no_links(gain):
    rng, n = np.random.default_rng(0), len(gain)
    x = scenarios.one_converter(rng, scenarios.scalp(rng, gain))
    band = signal.butter(2, (30, 130), "bandpass", fs=160 * n, output="sos")
    muscle = signal.sosfilt(band, rng.standard_normal(x.size))
    found = check(scenarios.as_raw(x + (muscle / muscle.std()).reshape(-1, n).T / 2))
    assert found.provenance.alignment.alternative.patterns
    assert (found.get_data("p_mtrgc") < 1e-4).sum() > 10 and not found.confirmed.any()


def test_a_stimulus_is_not_shifted(shared):
    file = np.load(shared / "data/flicker/cap64.npz")
    x, sfreq = file["data"], float(file["sfreq"])
    assert_array_equal(grev.align_channels(x, sfreq=sfreq)[:, 0], x[:, 0])
    auto, plain = (check(x, sfreq=sfreq, align=align) for align in ("auto", None))
    assert auto.confirmed[0].sum() >= 0.9 * plain.confirmed[0].sum()
    assert not (auto.confirmed & ~plain.confirmed).any()


def test_an_applied_reference_withholds_and_allows_a_conditional_model(gain, tmp_path):
    rng = np.random.default_rng(0)
    x = scenarios.scalp(rng, gain, n_links=3)
    sound, skewed = (
        scenarios.as_raw(y).set_eeg_reference()
        for y in (x, scenarios.one_converter(rng, x))
    )
    found, truth = check(skewed), check(sound, align=None).get_data("p_mtrgc") < 0.2
    assert found.provenance.alignment.status == "unresolved"
    assert (found.confirmed & ~truth).sum() <= 0.05 * found.confirmed.sum() > 0
    given = check(skewed, picks=skewed.ch_names[:-1], conditional=True, order=2)
    assert given.computed.any() and not given.confirmed.any()
    found.save(tmp_path / "check.h5")
    read = grev.read_granger(tmp_path / "check.h5")
    assert_array_equal(read.pick(range(9)).verdict, found.verdict[:9, :9])
    assert_allclose(
        read.provenance.alignment.alternative.delays["E3"],
        found.provenance.alignment.alternative.delays["E3"],
    )


def test_filters_that_a_reference_has_spread_withhold_all(shared):
    raw = mne.io.read_raw(shared / "data/eegmmidb/S001R02.edf", preload=True)
    found = check(raw.set_eeg_reference(), order=6, picks=range(0, 64, 4))
    assert (
        not found.confirmed.any()
        and "align_channels" in found.provenance.alignment.summary
    )


def test_unrelated_channels_raise_no_doubt():
    noise = np.random.default_rng(0).standard_normal((40, 3, 2000))
    outcomes = [grev.granger(x, sfreq=100, order=1).provenance.alignment for x in noise]
    assert sum(each.status != "none found" for each in outcomes) <= 2
