"""Scalp EEG with known equipment faults, for the tables and the tests.

The signals are made with SciPy and MNE, apart from the package that they test. A
fault takes a random generator and signals, and returns what a file would hold.
"""

from functools import cache

import mne
import numpy as np
from scipy import signal

SFREQ = 160.0
# Samples that are cut from each end, where the faults' circular filters wrap around.
_WRAP = 400


@cache
def head_gain(folder, n_channels):
    """Return the gain, (n_channels, n_sources), of evenly spread electrodes."""
    gain = np.load(folder / "other-head.npz")["gain"].astype(float)
    return gain[np.linspace(0, len(gain) - 1, n_channels).round().astype(int)]


def _unit(x):
    return x / x.std(axis=-1, keepdims=True)


def _rhythm(rng, n_times, sfreq):
    radius = rng.uniform(0.93, 0.97) ** (SFREQ / sfreq)
    angle = 2 * np.pi * rng.choice([6, 10, 20]) * rng.uniform(0.9, 1.1) / sfreq
    poles = [1, -2 * radius * np.cos(angle), radius**2]
    return _unit(signal.lfilter([1], poles, rng.standard_normal(n_times)))


def _pink(rng, n, n_times):
    spectra = np.fft.rfft(rng.standard_normal((n, n_times)))
    floor = n_times / 400
    return _unit(np.fft.irfft(spectra / np.sqrt(np.arange(n_times // 2 + 1) + floor)))


def scalp(rng, gain, n_links=0, seconds=75, sfreq=SFREQ, lags=(0.01, 0.04), noise=0.1):
    """Return EEG of ten rhythms, a pink background and sensor noise.

    The first rhythms form ``n_links`` pairs of a sender and a receiver, which are
    between ``lags`` seconds apart. ``noise`` is the sensors' share of the amplitude.
    """
    n, n_times = len(gain), int(seconds * sfreq) + 2 * _WRAP
    sources = np.array([_rhythm(rng, n_times, sfreq) for _ in range(10)])
    sources = _unit(sources + 0.5 * _pink(rng, 10, n_times))
    for sender in range(0, 2 * n_links, 2):
        sent = np.roll(sources[sender], round(sfreq * rng.uniform(*lags)))
        sources[sender + 1] = 0.8 * sources[sender + 1] + 0.6 * sent
    patterns = rng.choice(gain, 10, replace=False, axis=1)
    rhythms = patterns / np.linalg.norm(patterns, axis=0) @ sources
    # Any number of sources with one spectrum act as n signals with their covariance.
    others = rng.choice(gain, 300, replace=False, axis=1)
    background = np.linalg.cholesky(others @ others.T) @ _pink(rng, n, n_times)
    x = rhythms / rhythms.std() + background / background.std()
    return x / x.std() + noise * rng.standard_normal(x.shape)


def delayed(x, delays):
    """Delay each channel by its number of samples."""
    freqs = 2 * np.pi * np.fft.rfftfreq(x.shape[1])
    turn = np.exp(-1j * np.outer(delays, freqs))
    return np.fft.irfft(np.fft.rfft(x) * turn, x.shape[1])


def reference(rng, x):
    """Return the signal of a reference electrode, as large as the EEG."""
    return _pink(rng, 1, x.shape[1])


LAYOUTS = {
    "Probe of 4 contacts": np.arange(4.0)[:, None],
    "Probe of 16 contacts": np.arange(16.0)[:, None],
    "Grid of 6 x 6": np.argwhere(np.ones((6, 6))) * 1.0,
}


def travelling_wave(rng, places, speed, n_times=30_000):
    """Return a wave along the first axis, over a background that neighbours share."""
    n_times += 2 * _WRAP
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    local = np.exp(-distances / 1.5) @ _pink(rng, len(places), n_times)
    x = delayed(_pink(rng, 1, n_times), speed * places[:, 0])
    return x + 0.5 * local / local.std() + 0.05 * rng.standard_normal(x.shape)


def sound(rng, x):
    """Sound equipment."""
    return x


def one_converter(rng, x):
    """One converter."""
    return delayed(x, -np.arange(len(x)) / len(x))


def banks(rng, x):
    """Four converters."""
    size = -(-len(x) // 4)
    return delayed(x, -(np.arange(len(x)) % size) / size)


def random_delays(rng, x):
    """Random delays of 0.01 to 0.3 samples."""
    return delayed(x, 0.01 * 30 ** rng.uniform() * rng.standard_normal(len(x)))


def low_passed(rng, x):
    """A few low-passed channels."""
    rows = rng.choice(len(x), rng.integers(1, 3 + len(x) // 20), replace=False)
    x = x.copy()
    x[rows] = signal.lfilter(*signal.butter(2, rng.uniform(0.45, 0.8)), x[rows])
    return x


def converter_and_low_pass(rng, x):
    """One converter and low-passed channels."""
    return one_converter(rng, low_passed(rng, x))


def two_systems(rng, x):
    """Two systems up to 3 samples apart."""
    apart = rng.choice([1, 2, 3, rng.uniform(0.2, 3)])
    return delayed(x, apart * (np.arange(len(x)) >= len(x) // rng.integers(2, 4)))


FAULTS = [
    *(sound, one_converter, banks, random_delays, low_passed),
    *(converter_and_low_pass, two_systems),
]


def as_raw(x, sfreq=SFREQ):
    """Wrap signals as EEG, without their ends."""
    info = mne.create_info([f"E{i}" for i in range(len(x))], sfreq, "eeg")
    return mne.io.RawArray(1e-5 * x[:, _WRAP:-_WRAP], info, verbose="error")


def as_recorded(rng, raw):
    """As recorded."""
    return raw


def band_passed(rng, raw):
    """1-40 Hz."""
    return raw.filter(1, 40)


def resampled(rng, raw):
    """Resampled."""
    return raw.resample(rng.choice([100, 128, 250]))


def average_reference(rng, raw):
    """Average reference."""
    return raw.set_eeg_reference("average")


def one_reference(rng, raw):
    """One electrode as reference."""
    name = str(rng.choice(raw.ch_names))
    return raw.set_eeg_reference([name]).drop_channels([name])


def ica_cleaned(rng, raw):
    """ICA.

    The components are those that are uncorrelated at lags 0 and 2 (AMUSE). The two
    slowest go, as those of the eyes would.
    """
    x = raw.get_data()
    values, vectors = np.linalg.eigh(np.cov(x))
    full = values > 1e-10 * values[-1]
    whiten = (vectors[:, full] / np.sqrt(values[full])).T
    lagged = whiten @ x[:, 2:] @ x[:, :-2].T @ whiten.T
    filters = np.linalg.eigh(lagged + lagged.T)[1][:, -2:].T @ whiten
    patterns = np.cov(x) @ filters.T
    return mne.io.RawArray(x - patterns @ (filters @ x), raw.info)


def epoched(rng, raw):
    """Epochs of 100 samples."""
    return mne.make_fixed_length_epochs(raw, 100 / raw.info["sfreq"], preload=True)


def usual_pipeline(rng, raw):
    """1-40 Hz, average reference and ICA."""
    return ica_cleaned(rng, average_reference(rng, band_passed(rng, raw)))


PREPARATIONS = [
    *(as_recorded, band_passed, resampled, average_reference, one_reference),
    *(ica_cleaned, epoched, usual_pipeline),
]
