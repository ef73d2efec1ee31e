"""Small recordings with known sources, for the tests of the search."""

import mne
import numpy as np
from scipy.signal import lfilter

SFREQ = 100


def rhythm(rng, freq, n_times):
    poles = [1, -1.8 * np.cos(2 * np.pi * freq / SFREQ), 0.81]
    x = lfilter([1], poles, rng.standard_normal(n_times))
    return x / x.std() + 0.4 * rng.standard_normal(n_times)


def sources(rng, links, seconds=60, freqs=(10, 22, 6, 16, 10, 28)):
    """Rhythms, to which each (sender, receiver, lag) adds the sender's own signal."""
    own = np.array([rhythm(rng, freq, seconds * SFREQ) for freq in freqs])
    mixed = own.copy()
    for sender, receiver, lag in links:
        mixed[receiver] += 0.8 * np.roll(own[sender], lag)
    return mixed


def as_raw(x):
    info = mne.create_info([f"E{i}" for i in range(len(x))], SFREQ, "eeg")
    return mne.io.RawArray(1e-5 * x, info, verbose="error")


def mix(rng, signals, n_channels=12):
    """Return a recording of the signals, and their patterns."""
    patterns = rng.standard_normal((len(signals), n_channels))
    noise = rng.standard_normal((n_channels, signals.shape[1]))
    return as_raw(patterns.T @ signals + 0.3 * noise), patterns


def recording(seed, links, seconds=60):
    rng = np.random.default_rng(seed)
    return mix(rng, sources(rng, links, seconds))


def identify(found, patterns):
    """Return the true source that each end is most like, and the worst cosine."""
    if patterns.shape[1] >= 8:  # so many electrodes get the average reference
        patterns = patterns - patterns.mean(axis=1, keepdims=True)
    ends = found.patterns / np.linalg.norm(found.patterns, axis=-1, keepdims=True)
    cosines = np.abs(ends @ patterns.T) / np.linalg.norm(patterns, axis=-1)
    return list(map(tuple, cosines.argmax(-1).tolist())), cosines.max(-1).min()
