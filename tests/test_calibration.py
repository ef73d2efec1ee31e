"""A quick subset of benchmarks/calibration.py.

A share from few data sets is noisy, so each is held to its target plus two standard
errors of that many independent links. The full tables are held to the targets.
"""

import mne
import numpy as np
import pytest
import scenarios
from calibration import (
    below,
    check,
    feedback,
    ghosts,
    harmless,
    onset,
    planted,
    rates,
    weak_links,
)


def at_most(results, measure, target):
    share = np.mean([below(result, measure) for result in results])
    n_links = sum(result.computed.sum() for result in results)
    assert share <= target + 2 * np.sqrt(target * (1 - target) / n_links)


def name(scenario):
    return scenario.__name__


@pytest.mark.parametrize("scenario", scenarios.TRAPS, ids=name)
def test_traps_make_no_links(scenario):
    at_most([check(scenario, seed) for seed in range(8)], "p_gc", 0.08)


def test_a_shared_envelope_fools_only_the_f_test():
    assert below(check(scenarios.envelope, 0, test="f"), "p_gc") > 0.3
    at_most([check(scenarios.envelope, seed) for seed in range(30)], "p_gc", 0.07)


@pytest.mark.parametrize("scenario", scenarios.MIXTURES, ids=name)
def test_mixing_is_significant_but_not_confirmed(scenario):
    results = [check(scenario, seed) for seed in range(10)]
    at_most(results, "p_link", 0.06)
    assert sum(result.significant.sum() for result in results) > 50
    assert sum(result.confirmed.any() for result in results) <= 2


@pytest.mark.parametrize("scenario", scenarios.LINKS, ids=name)
def test_a_link_is_confirmed_in_its_direction(scenario):
    for seed in range(2):
        confirmed = check(scenario, seed).confirmed
        assert confirmed[0, 1]
        assert not confirmed[1, 0]


@pytest.mark.parametrize("variant", scenarios.VARIANTS)
def test_variants_hold_their_level_and_find_a_link(variant):
    keywords = scenarios.VARIANTS[variant]
    at_most(
        [check(scenarios.mixed_raw, s, **keywords) for s in range(6)], "p_link", 0.07
    )
    assert check(scenarios.one_link, 0, **keywords).confirmed[0, 1].mean() >= 0.9


@pytest.mark.parametrize("band", [(1, None), (1, 40)], ids=str)
def test_real_eeg(shared, band):
    def results(kind):
        scenario = scenarios.real(shared / "data/eegmmidb", band, kind)
        return [check(scenario, seed) for seed in range(12)]

    at_most(results("null"), "p_gc", 0.08)
    at_most(results("mixed"), "p_link", 0.06)
    assert np.mean([result.confirmed[0, 1] for result in results("link")]) >= 0.9


@pytest.mark.parametrize("scenario", scenarios.LEAKS)
def test_orthogonalisation_removes_ghosts(scenario):
    before, _, after, kept = rates(ghosts, scenario, 5)
    assert after <= 0.05 < before
    assert kept >= 0.9


@pytest.mark.parametrize("scenario", scenarios.FEEDBACK, ids=name)
def test_bands_find_both_legs_of_feedback(scenario):
    assert rates(feedback, scenario, 10)[1] >= 0.9


def test_an_onset_is_placed_within_one_window():
    assert rates(onset, scenarios.switching, 3) == 1


@pytest.mark.parametrize("scenario", scenarios.HARMLESS, ids=name)
def test_ordinary_events_are_not_cut(scenario):
    cut, same = rates(harmless, scenario, 5)
    assert cut < 0.002
    assert same > 0.98


@pytest.mark.parametrize(("band", "share"), [(None, 0.6), ((1, 40), 0.8)], ids=str)
def test_the_rate_costs_few_links(band, share):
    at_250, *faster = rates(weak_links, band, 2)
    assert min(faster) >= share * at_250 > 0


def test_a_filter_costs_no_links_in_short_real_epochs(shared):
    raw = mne.io.read_raw(shared / "data/eeglab/eeglab_data.set", preload=True)
    assert rates(planted, (raw.drop_channels(["EOG1", "EOG2"]), (1, 40)), 20) >= 0.7
