"""Data with known links at several rates and through filters, for the validation."""

import mne
import numpy as np
from scenarios import as_raw
from scipy import signal

FINEST = 2000


def _pink(rng, n, n_times):
    freqs = np.fft.rfftfreq(n_times, 1 / FINEST)
    x = np.fft.irfft(
        np.fft.rfft(rng.standard_normal((n, n_times))) / np.sqrt(freqs + 1)
    )
    return x / x.std(axis=1, keepdims=True)


def weak_links(rng, sfreq, band=None, seconds=60):
    """Six weak links of 10 to 40 ms among 12 leaky channels with rhythms.

    The sources are the same at every rate, and so is the density of the sensor noise.
    """
    n_times = seconds * FINEST
    x = rng.standard_normal((12, n_times))
    for row in x:
        radius = rng.uniform(0.85, 0.95) ** (250 / FINEST)
        angle = 2 * np.pi * rng.uniform(6, 25) / FINEST
        row[:] = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], row)
    x = x / x.std(axis=1, keepdims=True) + 0.5 * _pink(rng, 12, n_times)
    true = np.zeros((12, 12), bool)
    for source in range(0, 12, 2):
        lag = int(rng.uniform(0.01, 0.04) * FINEST)
        x[source + 1] += rng.uniform(0.1, 0.3) * np.roll(x[source], lag)
        true[source, source + 1] = True
    x = (np.eye(12) + 0.1 * rng.standard_normal((12, 12))) @ x
    x += 0.5 * rng.standard_normal(x.shape)
    raw = as_raw(signal.resample_poly(x, 1, FINEST // sfreq, axis=1), sfreq)
    return raw.filter(*band, verbose="error") if band else raw, true


def planted_in_epochs(rng, raw, band=None, weight=0.25):
    """A 31 ms link added to two of eight real channels, in epochs around events."""
    raw = raw.copy().pick(rng.choice(raw.ch_names, 8, replace=False).tolist())
    x = raw.get_data()
    x[1] += weight * x[1].std() / x[0].std() * np.roll(x[0], 4)
    planted = mne.io.RawArray(x, raw.info, verbose="error")
    if band:
        planted.filter(*band, verbose="error")
    events = mne.events_from_annotations(raw, {"square": 1}, verbose="error")[0]
    return mne.Epochs(planted, events, None, -0.5, 1, None, verbose="error")
