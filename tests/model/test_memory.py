"""The memory limit is true: what it accepts stays within it."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scenarios import add_hum, as_epochs, as_raw, mix, rhythms

import mne_grev as grev
from mne_grev.core.sums import Sums

LIMIT = "MNE_GREV_MAX_MEMORY_GB"


def random_request(rng):
    n, n_times = (
        int(rng.choice([3, 10, 24, 48])),
        int(rng.choice([4000, 12_000, 40_000])),
    )
    x = mix(rng, rhythms(rng, n + 2, n_times), n)
    x = add_hum(rng, x, 50, 1) if rng.random() < 0.3 else x
    keywords = {
        "order": [2, 5, 12, "bic"][rng.integers(4)],
        "n_jobs": int(rng.integers(1, 3)),
    }
    epoched, spectral = rng.random(2) < 0.5
    models = [
        {},
        {},
        {"conditional": True},
        {"conditional": [0]},
        {"indices": ([0], range(n))},
    ]
    models += [{"nodes": {str(i): range(i, n, 3) for i in range(3)}, "n_components": 4}]
    keywords |= models[rng.integers(len(models))]
    if keywords.get("conditional") == [0] and n > 10:  # or its spectra take minutes
        keywords["order"] = 2
    if rng.random() < 0.3:
        keywords |= {"window": 2 if epoched else n_times / 500}
    elif epoched and n_times < 40_000 and rng.random() < 0.4:
        keywords |= {"pool": False}
    call = grev.check_time_reversal if rng.random() < 0.6 else grev.granger
    if spectral:
        call = call if call is grev.check_time_reversal else grev.spectral_granger
        keywords |= [{"bands": {"a": (8, 13)}}, {"freqs": np.arange(2, 14)}][
            rng.integers(2)
        ]
    elif rng.random() < 0.4:
        keywords |= [{"estimator": "state_space"}, {"test": "pegc"}][rng.integers(2)]
    return call, as_epochs(x, 1000) if epoched else as_raw(x), keywords


def peak_gb(call, *args, **keywords):
    """Return the most memory that a call allocates, and whether it was refused."""
    tracemalloc.start()
    try:
        call(*args, **keywords)
        refused = False
    except ValueError as error:
        assert "too large" in str(error) or "Too little" in str(error)
        refused = True
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9, refused


@pytest.mark.parametrize("seed", range(24))
def test_the_peak_stays_within_the_lowest_limit_that_accepts(seed, monkeypatch):
    call, data, keywords = random_request(np.random.default_rng(seed))
    grev.check_time_reversal(
        np.random.default_rng(0).random((3, 300)), sfreq=100
    )  # imports
    for limit in 0.01 * 1.5 ** np.arange(14):
        monkeypatch.setenv(LIMIT, str(limit))
        peak, refused = peak_gb(call, data, **keywords)
        assert peak <= limit
        if not refused:
            break


def test_a_conditional_check_in_a_wide_band_is_refused_or_fits(monkeypatch):
    monkeypatch.setenv(LIMIT, "0.1")
    rng = np.random.default_rng(0)
    raw = as_raw(mix(rng, rhythms(rng, 50, 5000), 48))
    keywords = {"order": 2, "conditional": True, "bands": {"all": (1, 100)}}
    assert peak_gb(grev.check_time_reversal, raw, **keywords)[0] <= 0.1


def test_850_channels_at_order_25_are_accepted(monkeypatch):
    class AcceptedError(Exception):
        pass

    def stop(*args):
        raise AcceptedError

    monkeypatch.delenv(LIMIT, raising=False)
    monkeypatch.setattr(Sums, "of", stop)
    x = np.random.default_rng(0).standard_normal((850, 7000))
    with pytest.raises(AcceptedError):
        grev.check_time_reversal(x, sfreq=250, order=25, align=None, n_jobs=2)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"order": 3},
        {"conditional": [0, 4, 7, 8]},
        {"conditional": True},
        {"bands": {"a": (8, 13)}},
    ],
)
def test_working_in_small_pieces_changes_no_value(keywords, monkeypatch):
    rng = np.random.default_rng(0)
    raw = as_raw(mix(rng, rhythms(rng, 12, 4000), 10))
    whole = grev.check_time_reversal(raw, **keywords)
    monkeypatch.setattr("mne_grev.model.moments.PAIRS_AT_ONCE", 6)
    monkeypatch.setattr("mne_grev.model.order.LARGEST_COPY", 0)
    monkeypatch.setattr("mne_grev.core.moments._AT_ONCE", 5000)
    monkeypatch.setattr("mne_grev.core.products.WORKSPACE", 500)
    pieces = grev.check_time_reversal(raw, **keywords)
    for name, values in whole.measures.items():
        assert_allclose(pieces.measures[name], values, rtol=1e-5, atol=1e-9)
    for name, values in whole.flow.items():
        assert_allclose(pieces.flow[name], values, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("call", [grev.check_time_reversal, grev.spectral_granger])
def test_each_scale_is_read_once(call, monkeypatch):
    passes, original = [], Sums.of
    monkeypatch.setattr(Sums, "of", lambda *args: passes.append(1) or original(*args))
    result = call(as_raw(rhythms(np.random.default_rng(0), 3, 8000)), align=None)
    assert len(passes) == len(result.ladder["decim"]) > 1


def test_a_generator_is_refused_before_it_fills_the_memory(monkeypatch):
    monkeypatch.setenv(LIMIT, "0.02")
    epochs = (np.random.default_rng(k).random((8, 5000)) for k in range(10_000))
    peak, refused = peak_gb(grev.granger, epochs, sfreq=250)
    assert refused and peak <= 0.02
