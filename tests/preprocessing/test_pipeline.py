"""What follows from composing one pipeline: nothing is decided twice, or lost."""

import equipment_scenarios
import mne
import numpy as np
import pytest
import scenarios
from numpy.testing import assert_allclose, assert_array_equal

import mne_grev as grev
from mne_grev.decoding import GrangerFeatures
from mne_grev.report import methods_text


def skewed(seed, n_channels=16):
    rng = np.random.default_rng(seed)
    x = scenarios.mix(rng, scenarios.rhythms(rng, 40, 9000), n_channels)
    return equipment_scenarios.one_converter(rng, x)


def unresolved(seed):
    """Delays that cannot be undone, since half of the components were removed."""
    x = skewed(seed)
    kept = np.linalg.eigh(np.cov(x))[1][:, -8:]
    return equipment_scenarios.as_raw(kept @ kept.T @ x)


@pytest.mark.parametrize(
    "analysis", [grev.check_time_reversal, grev.granger, grev.spectral_granger]
)
def test_withheld_links_stay_missing_in_an_average(analysis):
    doubtful = analysis(unresolved(0), order=4)
    sound = analysis(unresolved(1), order=4, align=None)
    withheld = doubtful.computed & ~doubtful.valid
    assert withheld.any()
    assert np.isnan(grev.average([doubtful]).get_data()[withheld]).all()
    both = grev.average([doubtful, sound])
    assert_allclose(both.get_data()[withheld], sound.get_data()[withheld])
    assert (both.get_data("n")[withheld] == 1).all()


def test_a_diagnosis_counts_the_links_that_the_check_confirms():
    for raw in unresolved(0), scenarios.one_link(np.random.default_rng(0)):
        n_confirmed = grev.check_time_reversal(raw).confirmed.sum()
        (row,) = (f for f in grev.diagnose(raw).findings if f.check == "split halves")
        assert row.finding.startswith(
            f"Of {n_confirmed} " if n_confirmed else "No link"
        )


@pytest.mark.parametrize(
    "scenario", [scenarios.hum_filtered_by_epoch, scenarios.drift_epochs]
)
def test_features_do_not_depend_on_the_other_epochs(scenario):
    epochs = scenario(np.random.default_rng(0))
    x = epochs.get_data()
    features = GrangerFeatures(epochs.info).fit(x)
    every = features.transform(x)
    for some in [3], [5, 2], range(12):
        assert_allclose(features.transform(x[some]), every[some], atol=1e-8)


@pytest.mark.parametrize("scenario", [scenarios.hum_filtered, scenarios.mixed_pop])
def test_nothing_is_a_transient_if_they_are_to_stay(scenario):
    raw = scenario(np.random.default_rng(0))
    on, off = (grev.granger(raw, order=3, remove_transients=k) for k in (True, False))
    assert on.provenance.excluded.transient > off.provenance.excluded.transient == 0


def test_an_aligned_copy_keeps_bad_channels_and_says_what_was_done(tmp_path):
    raw = equipment_scenarios.as_raw(skewed(0))
    epochs = mne.make_fixed_length_epochs(raw, 2, preload=True)
    epochs.info["bads"] = ["E0"]
    aligned = grev.align_channels(epochs)
    assert_array_equal(aligned.get_data([0]), epochs.get_data([0]))
    assert not np.allclose(aligned.get_data([15]), epochs.get_data([15]), atol=0)
    assert not epochs.info["description"]
    aligned.save(tmp_path / "a-epo.fif")
    check = grev.check_time_reversal(mne.read_epochs(tmp_path / "a-epo.fif"), order=3)
    assert "Before the analysis: Equipment delays of up to" in methods_text(check)


@pytest.mark.parametrize("picks", [[3, 2, 1, 0], [2, 3], [5, 1, 4]])
@pytest.mark.parametrize("scenario", [scenarios.mixed_raw, scenarios.mixed_epochs])
def test_shared_samples_are_seen_under_any_picks(scenario, picks):
    data = scenario(np.random.default_rng(0))
    checks = [grev.check_time_reversal(data, order=2, picks=p) for p in (None, picks)]
    with pytest.raises(ValueError, match="share data"):
        grev.compare(*checks)
