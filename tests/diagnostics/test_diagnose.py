import tracemalloc

import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfiltfilt
from statsmodels.tsa.api import VAR
from statsmodels.tsa.stattools import adfuller, kpss

import mne_grev as grev

SFREQ, NAMES = 250.0, ["a", "b", "c", "d"]
UNTOUCHED = {"line_freq": None, "detrend": None}


def noise(seed=0, shape=(4, 5000), pole=0.6):
    white = np.random.default_rng(seed).normal(size=(*shape[:-1], shape[-1] + 200))
    return lfilter([1], [1, -pole], white)[..., 200:]


def diagnose(x, **options):
    return grev.diagnose(x, sfreq=SFREQ, names=NAMES[: x.shape[-2]], **options)


def row(diagnosis, check):
    return diagnosis.to_data_frame().set_index("check").loc[check]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((4, 5000), {}),
        ((4, 400), {}),
        ((40, 3, 100), {}),
        ((4, 3000), {"conditional": True}),
        ((4, 3000), {"per_pair": True, "indices": (["a"], ["b", "c"])}),
        ((4, 3000), {"nodes": {"x": ["a", "b"], "y": ["c", "d"]}}),
    ],
)
def test_clean_data_raise_no_alarm(seed, shape, options):
    table = diagnose(noise(seed, shape), **options).to_data_frame()
    unchecked = table["check"] == "equipment delays"  # too few channels to tell
    assert set(table["status"][~unchecked]) <= {"ok", "note"}, table.to_string()
    assert list(table) == ["check", "channel", "value", "status", "finding", "advice"]


RAMP = np.linspace(0, 1, 5000)
FAULTS = {
    "flat": lambda x: 0 * x[2] + 3,
    "ADF": lambda x: np.cumsum(x[2]),
    "KPSS": lambda x: x[2] + 4 * RAMP,
    "amplitude drift": lambda x: x[2] * np.where(RAMP > 0.5, 10, 1),
    "stability": lambda x: lfilter([1], [1, -1.002], x[2]),
}


@pytest.mark.parametrize("check", FAULTS)
def test_a_faulty_channel_is_named(check):
    x = noise()
    x[2] = FAULTS[check](x)
    found = row(diagnose(x, detrend=None), check)
    assert (found["status"], found["channel"]) == ("warning", "c")
    assert found["advice"] != "Nothing to do."


def test_amplitude_is_followed_within_epochs():
    x = noise(shape=(40, 3, 128))
    x[:, 1, 64:] *= 3
    diagnosis = diagnose(x, remove_evoked=False)
    found = row(diagnosis, "amplitude drift in epochs")
    assert found["channel"] == "b" and found["value"] == pytest.approx(3, rel=0.25)
    assert row(diagnosis, "amplitude drift")["status"] == "ok"


def test_random_walks_are_found_within_epochs():
    x = noise(shape=(30, 3, 200))
    x[:, 0] = x[:, 0].cumsum(axis=-1)
    assert row(diagnose(x), "KPSS")["channel"] == "a"


def test_copies_and_rank():
    x = noise()
    x[3] = -2 * x[0]
    diagnosis = diagnose(x)
    assert row(diagnosis, "copies")["channel"] == "a, d"
    assert row(diagnosis, "rank")["value"] == 3
    assert row(diagnosis, "stability")["status"] == "ok"


def test_an_average_reference_matters_only_to_a_full_model():
    x = noise()
    x = (x - x.mean(axis=0)).astype(np.float32)
    assert diagnose(x).warnings == []
    full = diagnose(x, conditional=True)
    assert full.warnings == ["rank", "model"]
    assert "Leave out 1" in row(full, "model")["advice"]
    assert row(full, "whiteness")["status"] == "not checked"


def test_hum_is_judged_after_cleaning():
    x = noise() + np.sin(2 * np.pi * 50 * np.arange(5000) / SFREQ + np.c_[:4])
    assert row(diagnose(x), "hum")["status"] == "note"
    left = row(diagnose(x, line_freq=None), "hum")
    assert left["status"] == "warning" and left["value"] == pytest.approx(50, abs=0.1)


def test_a_low_pass_shows_without_being_recorded():
    x = sosfiltfilt(butter(8, 30, fs=SFREQ, output="sos"), noise())
    diagnosis = diagnose(x, max_order=6, decim=1)
    assert {"low-pass", "order"} <= set(diagnosis.warnings)
    assert 30 < row(diagnosis, "low-pass")["value"] * SFREQ / 2 < 50
    assert row(diagnose(x), "low-pass")["status"] == "note"


def test_samples_per_parameter():
    check = "samples per parameter"
    found = row(diagnose(noise(shape=(4, 210)), order=10, conditional=True), check)
    assert (found["status"], found["value"]) == ("warning", 200 / 40)
    windowed = diagnose(noise(shape=(10, 2, 250)), order=5, window=0.1)
    assert row(windowed, check)["value"] == 10 * (25 - 5) / 10
    assert "model" in diagnose(noise(shape=(4, 30)), order=20).warnings


def test_a_missed_delay_leaves_its_share_in_the_residuals():
    x = noise(shape=(3, 20000), pole=0)
    x[1, 12:] += 0.5 * x[0, :-12]
    found = row(diagnose(x, order=2), "whiteness")
    assert (found["status"], found["channel"]) == ("warning", "b")
    assert found["value"] == pytest.approx(0.25 / 1.25, abs=0.02)
    assert diagnose(x, order=12).warnings == []


def test_values_agree_with_statsmodels():
    x = noise(shape=(3, 1500))
    x[1, 5:] += 0.4 * x[0, :-5]
    diagnosis = diagnose(x * 1e-13, order=2, conditional=True, **UNTOUCHED)
    table, fit = diagnosis.to_data_frame("channels"), VAR(x.T).fit(2)
    assert table["largest_root"][0] == pytest.approx(1 / np.abs(fit.roots).min())
    adf = adfuller(x[1], maxlag=7, autolag=None, result_object=True)
    assert table["adf_statistic"][1] == pytest.approx(adf.statistic)
    assert table["adf_p"][1] == pytest.approx(adf.pvalue, rel=1e-6, abs=0)
    with pytest.warns(Warning, match="look-up table"):
        level = kpss(x[0], result_object=True)
    assert table["kpss_statistic"][0] == pytest.approx(level.statistic)
    # The share, from a plain regression of a residual on 25 lags of all residuals.
    e = fit.resid
    past = np.hstack([e[25 - lag : -lag] for lag in range(1, 26)])
    left = np.linalg.lstsq(past, e[25:, 1])[1][0] / np.sum(e[25:, 1] ** 2)
    chance = 3 * (25 - 2) / len(past)
    assert table["residual_share"][1] == pytest.approx(1 - left - chance, abs=0.015)


def test_the_order_is_that_of_the_analysis():
    x = noise()
    x[1, 7:] += 0.5 * x[0, :-7]
    assert diagnose(x).order == grev.granger(x, sfreq=SFREQ).order >= 7


@pytest.mark.parametrize("x", [noise(shape=(60, 2, 12)), np.c_[[1.0, 0]] * noise()[:2]])
def test_little_to_check_still_gives_tables_and_a_figure(x):
    diagnosis = diagnose(x)
    assert "not checked" in set(diagnosis.to_data_frame()["status"])
    diagnosis.plot(show=False).canvas.draw()


def test_names_stay_text():
    x, name = noise(), "<b>$x_{</b>"
    x[0] = np.cumsum(x[0]) * (1 + 20 * RAMP)
    diagnosis = grev.diagnose(x, sfreq=SFREQ, names=[name, "b", "c", "d"], detrend=None)
    assert name in repr(diagnosis) and name not in diagnosis._repr_html_()
    figure, axes = plt.subplots(2, 2)
    assert diagnosis.plot(axes, show=False) is figure
    figure.canvas.draw()
    assert name in [text.get_text() for text in axes[0, 0].texts]


def test_a_long_file_streams_and_bad_spans_do_not_count(tmp_path):
    x = noise(shape=(16, 400_000))
    x[:, 10_000:20_000] *= 1000
    raw = mne.io.RawArray(x, mne.create_info(16, SFREQ, "eeg"))
    raw.set_annotations(mne.Annotations(39, 42, "BAD_move")).save(tmp_path / "raw.fif")
    raw = mne.io.read_raw(tmp_path / "raw.fif")
    tracemalloc.start()
    diagnosis = grev.diagnose(raw, order=2, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert diagnosis.warnings == [] and peak < x.nbytes


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "check", "value"),
    [
        ("eegmmidb/S003R02.edf", "hum", 60),
        ("brainvision/test_CA_208_start_stop.vhdr", "rank", 87),  # without "EOG"
        ("meg/sample_audvis_5s_raw.fif", "rank", 357),
    ],
)
def test_real_recordings(shared, name, check, value):
    diagnosis = grev.diagnose(mne.io.read_raw(shared / "data" / name), order=4)
    assert row(diagnosis, check)["value"] == pytest.approx(value, abs=0.1)
    assert diagnosis.to_data_frame("channels").notna().all(axis=None)


def test_short_filtered_epochs_without_hum_raise_no_hum_alarm():
    x = sosfiltfilt(butter(8, 30, fs=SFREQ, output="sos"), noise(0, (4, 10_000)))
    diagnosis = diagnose(x.reshape(4, 50, 200).swapaxes(0, 1))
    assert row(diagnosis, "hum")["status"] != "warning"


def test_steady_links_hold_in_halves_and_at_other_orders():
    x = noise()
    x[1, 2:] += 0.5 * x[0, :-2]
    diagnosis = diagnose(x, order=6)
    for check in "split halves", "other orders":
        assert tuple(row(diagnosis, check)[["status", "value"]]) == ("ok", 1)
    assert (
        "0% at half"
        in row(
            diagnose(np.vstack([x[0], np.roll(x[0], 9) + 2 * x[2]]), order=10),
            "other orders",
        )["finding"]
    )


def test_the_shares_are_those_of_separate_checks():
    rng, x = np.random.default_rng(0), noise(shape=(4, 6000))
    x[1, 2:] += 0.25 * x[0, :-2]
    x = (np.eye(4) + 0.4 * rng.normal(size=(4, 4))) @ x

    def check(part, order):
        return grev.check_time_reversal(part, sfreq=SFREQ, order=order)

    confirmed, diagnosis = check(x, 4).confirmed, diagnose(x, order=4)
    halves = [check(half, 4).get_data("p_link") for half in np.split(x, 2, axis=1)]
    expected = (np.maximum(*halves)[confirmed] <= 0.05).mean()
    assert 0 < expected < 1
    assert row(diagnosis, "split halves")["value"] == expected
    others = [
        (check(x, order).get_data("p_link")[confirmed] <= 0.05).mean()
        for order in (2, 8)
    ]
    assert row(diagnosis, "other orders")["value"] == min(others)
