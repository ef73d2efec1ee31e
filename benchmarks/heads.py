"""Head models, and recordings with known interactions that are simulated on them.

The head folder is a FreeSurfer subjects directory with ``fsaverage5`` (surfaces, the
``aparc`` annotation and the inner skull), and beside it:

``eeg64-fwd.fif``
    A three-layer forward model with free dipoles, which the analysis uses.
``other-head.npz``
    ``gain``, ``pos`` and ``region`` of a head that this model does not fit exactly.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import mne
import numpy as np
from scipy import signal

# Who drives whom in benchmark B.
NETWORKS = {
    "none": [],
    "two links": [(0, 1), (2, 3)],
    "three links": [(0, 1), (2, 3), (4, 5)],
    "hub": [(0, 1), (0, 2)],
    "chain": [(0, 1), (1, 2)],
    "two senders": [(0, 2), (1, 2)],
    "feedback": [(0, 1), (1, 0)],
}


@dataclass(frozen=True)
class Head:
    """Sources along the cortical normals, and what the sensors see of them."""

    info: mne.Info
    gain: np.ndarray  # (n_channels, n_sources)
    positions: np.ndarray  # (n_sources, 3), in head coordinates
    regions: np.ndarray  # (n_sources,), an index into the labels, or -1

    def pick(self, names):
        """Keep some channels."""
        rows = [self.info.ch_names.index(name) for name in names]
        return replace(self, info=mne.pick_info(self.info, rows), gain=self.gain[rows])

    def as_raw(self, data, sfreq):
        """Wrap sensor data, scaled to an amplitude that is usual for their type."""
        types = self.info.get_channel_types()
        info = mne.create_info(self.info.ch_names, sfreq, types)
        for new, old in zip(info["chs"], self.info["chs"], strict=True):
            new.update(loc=old["loc"].copy(), coil_type=old["coil_type"])
        info["dev_head_t"] = self.info["dev_head_t"]
        amplitude = 1e-5 if "eeg" in types else 1e-12
        return mne.io.RawArray(data * amplitude / data.std(), info, verbose="error")


@dataclass(frozen=True)
class Simulated:
    """A recording and its true links; the axis of length 2 is sender, receiver."""

    raw: mne.io.RawArray
    positions: np.ndarray  # (n_links, 2, 3)
    regions: np.ndarray  # (n_links, 2)
    patterns: np.ndarray  # (n_links, 2, n_channels)
    delays: np.ndarray  # (n_links,), in seconds


def read_labels(folder):
    """Read the 68 regions."""
    labels = mne.read_labels_from_annot(
        "fsaverage5", "aparc", subjects_dir=folder, verbose="error"
    )
    return [label for label in labels if not label.name.startswith("unknown")]


def read_forward(folder):
    """Read the EEG forward model of the analysis."""
    return mne.read_forward_solution(Path(folder) / "eeg64-fwd.fif", verbose="error")


def meg_forward(folder, info):
    """Compute a one-layer forward model of the same brain for an MEG helmet."""
    eeg = read_forward(folder)
    surfaces = mne.make_bem_model(
        "fsaverage5", ico=3, conductivity=[0.3], subjects_dir=folder, verbose="error"
    )
    bem = mne.make_bem_solution(surfaces, verbose="error")
    return mne.make_forward_solution(
        info, eeg["mri_head_t"], eeg["src"], bem, eeg=False, verbose="error"
    )


def head_of(forward, labels):
    """Return the head that a forward model describes exactly."""
    left, right = (space["vertno"] for space in forward["src"])
    regions = np.full(forward["nsource"], -1)
    for number, label in enumerate(labels):
        vertices, offset = (left, 0) if label.hemi == "lh" else (right, len(left))
        regions[offset + np.flatnonzero(np.isin(vertices, label.vertices))] = number
    normals = np.concatenate([space["nn"][space["vertno"]] for space in forward["src"]])
    free = forward["sol"]["data"].reshape(forward["nchan"], -1, 3)
    types = forward["info"].get_channel_types()
    info = mne.create_info(forward.ch_names, 100.0, types)
    for new, old in zip(info["chs"], forward["info"]["chs"], strict=True):
        new.update(loc=old["loc"].copy(), coil_type=old["coil_type"])
    info["dev_head_t"] = forward["info"]["dev_head_t"]
    return Head(info, np.vecdot(free, normals), forward["source_rr"], regions)


def other_head(folder, head):
    """Return the head with another skull, a turned cap and other vertices."""
    other = np.load(Path(folder) / "other-head.npz")
    return Head(head.info, other["gain"].astype(float), other["pos"], other["region"])


def pink(rng, n_signals, n_times):
    """Draw noise of unit variance whose power falls as 1/f."""
    spectra = np.fft.rfft(rng.standard_normal((n_signals, n_times)))
    spectra[:, 0] = 0
    spectra[:, 1:] /= np.sqrt(np.arange(1, spectra.shape[1]))
    noise = np.fft.irfft(spectra, n_times)
    return noise / noise.std(axis=1, keepdims=True)


def _truth(head, data, sfreq, vertices, links, lags):
    ends = vertices[np.array(links, int).reshape(-1, 2)]
    return Simulated(
        head.as_raw(data, sfreq),
        head.positions[ends],
        head.regions[ends],
        head.gain.T[ends],
        np.asarray(lags) / sfreq,
    )


def benchmark_a(head, seed, weight=0.6, duration=180):
    """Simulate two delayed alpha links among 68 regions (Pellegrini et al. 2023)."""
    rng, sfreq = np.random.default_rng(seed), 100
    n_times = duration * sfreq
    alpha = signal.butter(2, [8, 12], "bandpass", fs=sfreq, output="sos")

    def unit(x):
        return x / np.linalg.norm(signal.sosfiltfilt(alpha, x))

    regions = rng.permutation(head.regions.max() + 1)
    vertices = np.array(
        [rng.choice(np.flatnonzero(head.regions == r)) for r in regions]
    )
    lags = rng.integers(6, 21, 2)
    senders = signal.sosfiltfilt(alpha, rng.standard_normal((2, n_times)))
    pairs = [(x, np.roll(x, lag)) for x, lag in zip(senders, lags, strict=True)]
    four = np.concatenate(pairs)
    four = 0.6 * four / np.linalg.norm(four) + 0.4 * unit(pink(rng, 4, n_times))
    brain = head.gain[:, vertices[4:]] @ pink(rng, len(vertices) - 4, n_times)
    noise = 0.5 * unit(brain) + 0.5 * unit(rng.standard_normal(brain.shape))
    data = weight * unit(head.gain[:, vertices[:4]] @ four) + (1 - weight) * unit(noise)
    highpass = signal.butter(2, 1, "highpass", fs=sfreq, output="sos")
    data = signal.sosfiltfilt(highpass, data)
    return _truth(head, data, sfreq, vertices, [(0, 1), (2, 3)], lags)


def draw_rhythms(rng, n_signals, n_times, sfreq, near=(6, 10, 20)):
    """Draw AR(2) rhythms near some frequencies, with half as much pink noise."""
    signals = rng.standard_normal((n_signals, n_times + sfreq))
    for x in signals:
        frequency = rng.choice(near) * rng.uniform(0.9, 1.1)
        radius = rng.uniform(0.93, 0.97)
        poles = [1, -2 * radius * np.cos(2 * np.pi * frequency / sfreq), radius**2]
        x[:] = signal.lfilter([1], poles, x)
    signals = signals[:, sfreq:] / signals[:, sfreq:].std(axis=1, keepdims=True)
    signals += 0.5 * pink(rng, n_signals, n_times)
    return signals / signals.std(axis=1, keepdims=True)


def benchmark_b(head, seed, network="three links", duration=180):
    """Simulate a network of rhythms, beside ten without a link, in pink noise."""
    rng, sfreq, links = np.random.default_rng(seed), 200, NETWORKS[network]
    n_times = duration * sfreq
    n_rhythms = 10 + len(np.unique(links))
    sources = draw_rhythms(rng, n_rhythms, n_times, sfreq)
    lags = rng.integers(2, 9, len(links))
    for (sender, receiver), lag in zip(links, lags, strict=True):
        sent = np.roll(sources[sender], lag)
        sources[receiver] = 0.8 * sources[receiver] + 0.6 * sent

    cortex = np.flatnonzero(head.regions >= 0)
    vertices = rng.choice(cortex, n_rhythms + 300, replace=False)
    # Magnetometers and gradiometers count alike, whatever their units.
    types = np.array(head.info.get_channel_types())
    units = np.array([head.gain[types == kind].std() for kind in types])[:, None]
    gain = head.gain[:, vertices] / units
    rhythms = (
        gain[:, :n_rhythms] / np.linalg.norm(gain[:, :n_rhythms], axis=0) @ sources
    )
    background = gain[:, n_rhythms:] @ pink(rng, 300, n_times)
    data = rhythms / rhythms.std() + background / background.std()
    data += 0.1 * rng.standard_normal(data.shape)
    return _truth(head, data * units, sfreq, vertices, links, lags)
