"""Equipment delays through the public functions."""

import equipment_scenarios as scenarios
import mne
import numpy as np
import pytest
import scenarios as networks
from equipment import false_links, no_link, overlap, trace_of_file
from equipment_scenarios import SFREQ, as_raw, delayed

import mne_grev as grev

check = grev.check_time_reversal
RAMP = -np.arange(20) / 20


@pytest.fixture
def skewed(eeg):
    return as_raw(delayed(eeg, RAMP))


def assert_calibrated(checks):
    below, any_confirmed = np.transpose([false_links(each) for each in checks])
    # A rate of 15% gives more than a third of so few data sets less than once in 20.
    assert below.mean() <= 0.07 and any_confirmed.mean() <= 1 / 3


@pytest.mark.parametrize("prepare", scenarios.PREPARATIONS)
def test_no_fault_gives_links(gain, prepare):
    faults = enumerate(scenarios.FAULTS[1:])
    checks = [no_link(gain, fault, prepare, seed) for seed, fault in faults]
    assert_calibrated(checks)
    # One converter is never so hopeless that whole channels are given up.
    assert not checks[0].provenance.alignment.doubtful


@pytest.mark.parametrize("n", [14, 32, 64])
def test_no_fault_gives_links_on_a_real_head(shared, n):
    gain = scenarios.head_gain(shared / "data/head", n)
    assert_calibrated(
        no_link(gain, fault, scenarios.as_recorded, seed, picks=range(3, 11))
        for seed, fault in enumerate(scenarios.FAULTS[1:])
    )


def test_two_amplifiers_one_sample_apart():
    rng = np.random.default_rng(0)
    x = networks.rhythms(rng, 16, 15_001)
    x = (np.eye(16) + 0.5 * rng.standard_normal((16, 16))) @ x
    x += 0.1 * rng.standard_normal(x.shape)
    x = np.vstack([x[:8, 1:], x[8:, :-1]])
    assert check(x, sfreq=250, align=None).confirmed.sum() > 20
    assert check(x, sfreq=250).confirmed.sum() <= 1


def test_two_systems_of_different_types(eeg):
    raw = as_raw(delayed(eeg, 2 * (np.arange(20) % 2)))
    raw.set_channel_types(dict.fromkeys(raw.ch_names[1::2], "ecog"))
    delays = check(raw).provenance.alignment.delays
    assert (delays["E1"] - delays["E0"]) * SFREQ == pytest.approx(2, abs=0.01)


def test_true_links_keep_their_verdicts(gain):
    rng = np.random.default_rng(0)
    x = scenarios.scalp(rng, gain, n_links=5, seconds=100)
    truth, sound = check(as_raw(x), align=None), check(as_raw(x))
    assert truth.confirmed.sum() > 10
    assert sound.provenance.alignment.status == "none found"
    np.testing.assert_array_equal(sound.get_data("mtrgc"), truth.get_data("mtrgc"))
    checks = [check(as_raw(fault(rng, x))) for fault in scenarios.FAULTS[1:]]
    assert np.mean([overlap(truth, each) for each in checks]) >= 0.7


def test_what_cannot_be_removed_is_not_confirmed(eeg):
    x = delayed(eeg, RAMP)
    components = np.linalg.eigh(np.cov(x))[1][:, -10:]
    raw = as_raw(components @ components.T @ x)
    assert check(raw, align=None).confirmed.sum() > 20
    result = check(raw)
    assert result.provenance.alignment.status == "unresolved"
    assert not result.confirmed.any() and "could not be removed" in repr(result)
    with pytest.warns(RuntimeWarning, match="could not be removed"):
        grev.align_channels(raw)


@pytest.mark.parametrize("reference", [[], "average"])
def test_picks_and_streaming_change_nothing(skewed, reference, tmp_path, monkeypatch):
    skewed.set_eeg_reference(reference).save(tmp_path / "a_raw.fif", fmt="double")
    whole = check(skewed, order=4, detrend=None).get_data("mtrgc")
    monkeypatch.setattr("mne_grev.preprocessing.samples.LARGEST_COPY", 0)
    streamed = mne.io.read_raw(tmp_path / "a_raw.fif")
    few = check(streamed, order=4, detrend=None, picks=[2, 9, 17]).get_data("mtrgc")
    np.testing.assert_allclose(few, whole[np.ix_([2, 9, 17], [2, 9, 17])], atol=1e-5)


def test_the_record_is_saved_and_told(skewed, tmp_path):
    result = check(skewed.set_eeg_reference("average"), order=4)
    result.save(tmp_path / "a-grev.h5")
    record = grev.read_granger(tmp_path / "a-grev.h5").provenance.alignment
    assert dict(record) == dict(result.provenance.alignment)
    assert (
        record.summary in result.provenance.steps and "re-reference" in record.summary
    )


def test_given_delays(eeg, skewed):
    delays = dict(zip(skewed.ch_names, RAMP / SFREQ, strict=True))
    assert not check(skewed, align=delays, picks=[0, 10, 19]).confirmed.any()
    assert check(skewed, align=None, picks=[0, 10, 19]).confirmed.any()


@pytest.mark.parametrize(
    "align, words",
    [
        (True, "must be 'auto'"),
        ({"E0": 5}, "in seconds"),
        ({"E0": np.nan}, "'E0'"),
        ({0: 0.001}, "channel names"),
        ({"Cz": 0.001}, "'Cz'"),
        ({"E0": 0.9}, "too long"),
    ],
)
def test_bad_delays_are_refused(skewed, align, words):
    with pytest.raises(ValueError, match=words):
        check(skewed.crop(0, 1.5), align=align)


@pytest.mark.parametrize("kind", ["raw", "epochs", "array"])
def test_align_channels_restores_the_signals(eeg, skewed, kind):
    def convert(raw):
        if kind == "epochs":
            return mne.make_fixed_length_epochs(raw, 4)
        return raw if kind == "raw" else raw.get_data()

    def samples(data):
        return np.array(data) if kind == "array" else data.get_data()

    data, truth = convert(skewed), samples(convert(as_raw(eeg)))
    before = samples(data)
    aligned = grev.align_channels(data, sfreq=SFREQ)
    assert type(aligned) is type(data)
    np.testing.assert_array_equal(samples(data), before)
    assert np.std(samples(aligned) - truth) < 0.1 * np.std(before - truth)


def test_align_channels_keeps_sound_data_zeros_and_other_channels(eeg, skewed):
    np.testing.assert_array_equal(grev.align_channels(eeg, sfreq=SFREQ), eeg)
    skewed[:, -300:] = 0
    skewed.set_channel_types({"E19": "eog"})
    x = grev.align_channels(skewed).get_data()
    assert not x[:, -300:].any() and (x[10] != skewed.get_data()[10]).any()
    np.testing.assert_array_equal(x[19], skewed.get_data()[19])
    with pytest.raises(TypeError, match="one Raw"):
        grev.align_channels([skewed, skewed])


@pytest.mark.parametrize(
    "rows, delays, status",
    [(20, RAMP, "note"), (20, 0 * RAMP, "ok"), (5, RAMP, "warning")],
)
def test_diagnose_reports_and_draws(eeg, rows, delays, status):
    diagnosis = grev.diagnose(as_raw(delayed(eeg, delays)[:rows, :4000]), order=2)
    findings = diagnosis.to_data_frame().set_index("check")
    assert findings.status["equipment delays"] == status
    (ax,) = [a for a in diagnosis.plot(show=False).axes if "delay" in a.get_title()]
    dots = [dot for some in ax.collections for dot in some.get_offsets()]
    error = np.std(np.array(dots)[:, 1] * SFREQ / 1e3 - delays[:rows])
    assert error < (0.02 if rows > 8 else 0.05)  # pairs tell less than a whole cap


def test_motor_imagery_shows_no_converter(shared):
    result = check(mne.io.read_raw(shared / "data/eegmmidb/S003R02.edf"))
    count, backward, last_four = trace_of_file(result)
    # The last four channels have 12% of all links.
    assert count > 50 and 0.25 < backward < 0.75 and last_four < 0.2
    record = result.provenance.alignment
    step = np.polyfit(np.arange(60), list(record.measured.values())[:60], 1)[0]
    assert step * 160 == pytest.approx(-1 / 64, rel=0.1)
    assert {"O1..", "Oz..", "O2..", "Iz.."} <= record.alternative.sines.keys()


def test_real_eeg_keeps_its_verdicts_under_a_skew(shared):
    raw = mne.io.read_raw(shared / "data/eeglab/eeglab_data.set", preload=True)
    raw.set_channel_types({"EOG1": "eog", "EOG2": "eog"})
    own = check(raw)
    assert own.provenance.alignment.status == "none found"
    raw[:] = scenarios.one_converter(None, raw.get_data())
    assert overlap(own, check(raw)) > 0.8


def test_one_second_from_one_converter(shared):
    raw = mne.io.read_raw(shared / "data/formats/test_raw_chanloc_fids.set")
    assert check(raw).confirmed.sum() <= 5
