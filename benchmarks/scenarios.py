"""Data with a known answer, for the calibration table and the tests.

The signals are made here with SciPy, apart from the package that they test. Each
scenario takes a random generator and returns the data, or the data and keywords.
"""

from functools import cache

import mne
import numpy as np
from scipy import signal

SFREQ = 250.0


def rhythms(rng, n, n_times, sfreq=SFREQ):
    """Return independent signals of unit variance, each with its own rhythm."""
    warm = int(2 * sfreq)
    out = rng.standard_normal((n, n_times + warm))
    for row in out:
        radius = rng.uniform(0.75, 0.95) ** (SFREQ / sfreq)
        angle = 2 * np.pi * rng.uniform(4, 30) / sfreq
        row[:] = signal.lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], row)
    out = out[:, warm:]
    return out / out.std(axis=1, keepdims=True)


def as_raw(x, sfreq=SFREQ, first_samp=0):
    """Wrap signals as EEG."""
    info = mne.create_info([f"E{i}" for i in range(len(x))], sfreq, "eeg")
    return mne.io.RawArray(1e-5 * x, info, first_samp, verbose="error")


def as_epochs(x, length, sfreq=SFREQ, codes=None):
    """Cut signals into epochs of ``length`` samples."""
    count = x.shape[1] // length
    data = x[:, : count * length].reshape(len(x), count, length).swapaxes(0, 1)
    codes = np.ones(count, int) if codes is None else codes
    events = np.c_[length * np.arange(count), np.zeros(count, int), codes]
    info = as_raw(x[:, :2], sfreq).info
    return mne.EpochsArray(1e-5 * data, info, events, verbose="error")


def mix(rng, x, n):
    """Mix signals instantaneously into ``n`` channels, with a little sensor noise."""
    mixed = rng.standard_normal((n, len(x))) @ x / np.sqrt(len(x))
    return mixed + 0.05 * rng.standard_normal(mixed.shape)


def leak(rng, x, most=0.3, symmetric=False):
    """Let each channel pick up some of the others."""
    leakage = rng.uniform(0, most, (len(x),) * 2)
    if symmetric:
        leakage = np.triu(leakage) + np.triu(leakage).T
    np.fill_diagonal(leakage, 1)
    return leakage @ x


def add_link(x, source, target, lag, weight):
    """Add a delayed copy of one signal to another, in place."""
    x[target, lag:] += weight * x[source, :-lag]
    return x


def network(rng, n, n_times, links, poles=(0.3, 0.8)):
    """Return first-order processes with links at lag 2, from lower to higher nodes."""
    x = rng.standard_normal((n, n_times + 200))
    for node in range(n):
        for source in (s for s, t in links if t == node):
            add_link(x, source, node, 2, 0.4)
        x[node] = signal.lfilter([1], [1, -rng.uniform(*poles)], x[node])
    return x[:, 200:]


# Traps: the channels are independent, so every significant GC is false.


def plain(rng):
    """Autoregressive, 40 s."""
    return as_raw(rhythms(rng, 6, 10_000))


def envelope(rng):
    """A shared amplitude envelope."""
    slow = signal.resample(rng.standard_normal(80), 10_000)
    noise = rng.standard_normal((6, 10_000)) * np.exp(0.8 * slow)
    return as_raw(signal.lfilter([1], [1, -0.9, 0.4], noise))


def bad_spans(rng):
    """BAD spans with large artefacts, and first_samp."""
    x = rhythms(rng, 6, 10_000)
    onsets = np.array([5.0, 14.2, 30.1])
    for start in (onsets * SFREQ).astype(int):
        burst = 50 * rhythms(rng, 1, 260)[0]
        for channel, row in enumerate(x):
            row[start : start + 250] += burst[channel : channel + 250]
    raw = as_raw(x, first_samp=12_345)
    return raw.set_annotations(mne.Annotations(onsets, 1.0, "bad_muscle"))


def _steps(rng):
    offsets = np.repeat(30 * rng.standard_normal((6, 10)), 1000, axis=1)
    return rhythms(rng, 6, 10_000) + offsets


def joins(rng):
    """Concatenated runs with different offsets."""
    parts = [as_raw(part) for part in np.split(_steps(rng), 10, axis=1)]
    return mne.concatenate_raws(parts, verbose="error")


def new_segments(rng):
    """BrainVision segments and EEGLAB boundaries."""
    onsets = (1000 * np.arange(1, 10) - 0.5 * (np.arange(9) % 2)) / SFREQ
    texts = ["New Segment/", "boundary"] * 5
    marks = mne.Annotations(onsets, [0.004, 1.5] * 4 + [0.004], texts[:9])
    return as_raw(_steps(rng)).set_annotations(marks)


def straddling(rng):
    """Epochs that straddle those marks."""
    return mne.make_fixed_length_epochs(new_segments(rng), 1.5, verbose="error")


def zero_tail(rng):
    """Unmarked stretches of zeros."""
    x = rhythms(rng, 6, 10_000) + 20 * rng.standard_normal((6, 1))
    x[:, 4000:4300] = x[:, -200:] = 0
    return as_raw(x)


def add_hum(rng, x, mains, amplitude):
    """Add three harmonics, with other phases in each channel."""
    time = np.arange(x.shape[1]) / SFREQ
    for harmonic in 1, 2, 3:
        phase = rng.uniform(0, 2 * np.pi, (len(x), 1))
        x = x + amplitude / harmonic**2 * np.sin(
            2 * np.pi * harmonic * mains * time + phase
        )
    return x


def hum_50(rng):
    """Strong hum near 50 Hz, with harmonics."""
    return as_raw(add_hum(rng, rhythms(rng, 6, 10_000), rng.uniform(49.8, 50.2), 20))


def hum_60(rng):
    """Weak hum near 60 Hz."""
    amplitude = 10 ** rng.uniform(-2.3, -0.7)
    return as_raw(
        add_hum(rng, rhythms(rng, 6, 10_000), rng.uniform(59.9, 60.1), amplitude)
    )


def hum_epochs(rng):
    """Hum in 0.4 s epochs."""
    x = add_hum(
        rng,
        rhythms(rng, 6, 10_000),
        rng.uniform(49.8, 50.2),
        10 ** rng.uniform(-1.5, 1),
    )
    return as_epochs(x, 100)


def hum_filtered(rng):
    """Hum left by a 1-40 Hz band-pass."""
    return hum_50(rng).filter(1, 40, verbose="error")


def hum_filtered_epochs(rng):
    """Hum left by that band-pass in 0.8 s epochs."""
    x = add_hum(
        rng,
        rhythms(rng, 6, 11_000),
        rng.choice([49.95, 60.05]),
        10 ** rng.uniform(-1.5, 0.5),
    )
    return as_epochs(
        as_raw(x).filter(1, 40, verbose="error").get_data()[:, 500:-500], 200
    )


def hum_filtered_by_epoch(rng):
    """Hum in 2 s epochs that were then low-passed."""
    x = add_hum(rng, rhythms(rng, 6, 15_000), 50.03, 10 ** rng.uniform(-1, 0))
    return as_epochs(x, 500).filter(None, 40, verbose="error")


def hum_notched(rng):
    """Hum that a notch filter left at the ends."""
    x = add_hum(rng, rhythms(rng, 6, 10_000), 50, 10 ** rng.uniform(-0.5, 0.7))
    return as_raw(x).notch_filter([50, 100], verbose="error")


def _evoked(rng, codes):
    time = np.arange(200) / SFREQ
    latency = rng.uniform(0.2, 0.3, (codes.max() + 1, 6, 1))
    waves = 4 * np.exp(-(((time - latency) / 0.03) ** 2))
    x = rhythms(rng, 6, 200 * len(codes)) + np.hstack(list(waves[codes]))
    return as_epochs(x, 200, codes=codes + 1).apply_baseline((0, 0.1), verbose="error")


def evoked(rng):
    """Evoked responses of two event types, baseline-corrected."""
    return _evoked(rng, rng.integers(0, 2, 60))


def evoked_few(rng):
    """Ten event types of three epochs each."""
    return _evoked(rng, rng.permutation(np.arange(30) % 10))


def overlapping(rng):
    """Epochs that overlap by 75%."""
    return mne.make_fixed_length_epochs(plain(rng), 2, overlap=1.5, verbose="error")


def overlapping_resampled(rng):
    """Overlapping epochs, resampled afterwards."""
    with mne.use_log_level("error"):
        return overlapping(rng).load_data().resample(100)


def units(rng):
    """Units from 1e-15 to 1e6, offsets of 1e6 standard deviations."""
    x = rhythms(rng, 6, 10_000) + 1e6 * rng.standard_normal((6, 1))
    return x * np.logspace(-15, 6, 6)[:, None], {"sfreq": 300.307}


def integers(rng):
    """16-bit integers."""
    return (200 * rhythms(rng, 6, 10_000)).astype(np.int16), {"sfreq": SFREQ}


def _drifting(rng):
    time = np.linspace(0, 1, 10_000)
    shapes = np.array([time, np.sin(2 * np.pi * 1.5 * time), np.exp(-3 * time)])
    size = 10 ** rng.uniform(0.5, 2)
    return rhythms(rng, 6, 10_000) + size * rng.standard_normal((6, 3)) @ shapes


def drift(rng):
    """Shared drift of 3 to 100 standard deviations."""
    return as_raw(_drifting(rng))


def drift_epochs(rng):
    """The same drift in 2 s epochs."""
    return as_epochs(_drifting(rng), 500)


def random_walk(rng):
    """Random walks."""
    walk = 0.1 * rng.standard_normal((6, 10_000)).cumsum(axis=1)
    return as_raw(rhythms(rng, 6, 10_000) + walk)


def fir(rng):
    """FIR band-pass, 1-40 Hz."""
    return plain(rng).filter(1, 40, verbose="error")


def iir(rng):
    """IIR band-pass, 1-40 Hz."""
    return plain(rng).filter(1, 40, method="iir", verbose="error")


def iir_1000(rng):
    """IIR band-pass at 1000 Hz."""
    raw = as_raw(rhythms(rng, 6, 30_000, 1000), 1000)
    return raw.filter(1, 40, method="iir", verbose="error")


def fir_1000(rng):
    """FIR band-pass at 1000 Hz."""
    return as_raw(rhythms(rng, 6, 30_000, 1000), 1000).filter(1, 40, verbose="error")


def upsampled(rng):
    """Upsampled to 1000 Hz."""
    return plain(rng).resample(1000, verbose="error")


def short_epochs(rng):
    """0.4 s epochs, band-passed."""
    return as_epochs(1e5 * fir(rng).get_data(), 100)


def _with_response(rng, x, length):
    """Add to every ``length`` samples a response that reaches each channel later."""
    time = np.arange(length) - length * rng.uniform(0.1, 0.4) - 4 * np.c_[: len(x)]
    return x + np.tile(6 * np.exp(-((time / 8) ** 2)), x.shape[1] // length)


def evoked_cut(rng):
    """Evoked responses in epochs that BAD spans cut."""
    raw = as_raw(_with_response(rng, rhythms(rng, 6, 15_000), 500))
    onsets = np.cumsum(rng.uniform(1, 2.5, 60))
    raw.set_annotations(mne.Annotations(onsets[onsets < 59], 0.2, "BAD_blink"))
    return mne.make_fixed_length_epochs(
        raw, 2, reject_by_annotation=False, verbose="error"
    )


def evoked_unequal(rng):
    """Evoked responses in trials of unequal length."""
    trials = np.split(_with_response(rng, rhythms(rng, 6, 15_000), 250), 60, axis=1)
    return [trial[:, : rng.integers(150, 250)] for trial in trials], {"sfreq": SFREQ}


def evoked_sources(rng):
    """Evoked responses of two conditions in source estimates, with `events=`."""
    epochs = evoked(rng)
    vertices = [np.arange(3), np.arange(3)]
    stcs = [mne.SourceEstimate(x, vertices, 0, 1 / SFREQ) for x in epochs.get_data()]
    return stcs, {"events": epochs.events}


def overlapping_grouped(rng):
    """Overlapping epochs, grouped by condition and concatenated."""
    onsets = np.cumsum(rng.integers(60, 120, 100))
    events = np.c_[onsets, 0 * onsets, rng.integers(1, 3, 100)]
    with mne.use_log_level("error"):
        epochs = mne.Epochs(plain(rng), events, tmin=0, tmax=1, baseline=(0, 0.2))
        return mne.concatenate_epochs([epochs["1"], epochs["2"]])


def unmarked_joins(rng):
    """Unmarked joins between runs with different offsets."""
    return as_raw(_steps(rng))


def shared_spikes(rng):
    """Unmarked spikes of 20 standard deviations, a sample later in each channel."""
    x = rhythms(rng, 6, 10_000)
    for at in rng.integers(0, 9990, 5):
        x[np.arange(6), at + np.arange(6)] += 20
    return as_raw(x)


def dying_channel(rng):
    """A channel that dies halfway."""
    x = rhythms(rng, 6, 10_000)
    x[4, 5200:] = 0
    return as_raw(x)


def oversampled(rng):
    """Rhythms and sensor noise at 2000 Hz."""
    x = rhythms(rng, 6, 60_000, 2000)
    return as_raw(x + 0.2 * rng.standard_normal(x.shape), 2000)


TRAPS = [
    *(plain, envelope, bad_spans, joins, new_segments, straddling, zero_tail),
    *(hum_50, hum_60, hum_epochs, hum_filtered, hum_filtered_epochs, hum_notched),
    hum_filtered_by_epoch,
    *(evoked, evoked_few, overlapping, overlapping_resampled, units, integers),
    *(drift, drift_epochs, random_walk),
    *(fir, iir, fir_1000, iir_1000, upsampled, oversampled, short_epochs),
    *(evoked_cut, evoked_unequal, evoked_sources, overlapping_grouped),
    *(unmarked_joins, shared_spikes, dying_channel),
]

# Mixtures: independent sources, so every confirmed link is false.


def _mixture(rng, n_times=15_000):
    return mix(rng, rhythms(rng, 20, n_times), 8)


def mixed_raw(rng):
    """20 sources in 8 channels, 60 s of Raw."""
    return as_raw(_mixture(rng))


def mixed_epochs(rng):
    """The same mixture in 2 s epochs."""
    return as_epochs(_mixture(rng), 500)


def mixed_short_epochs(rng):
    """0.4 s epochs."""
    return as_epochs(_mixture(rng), 100)


def mixed_ramp(rng):
    """Amplitude that ramps 1 to 4 within 1 s epochs."""
    return as_epochs(_mixture(rng) * np.tile(np.linspace(1, 4, 250), 60), 250)


def mixed_short_ramp(rng):
    """The same ramp within 0.4 s epochs."""
    return as_epochs(_mixture(rng) * np.tile(np.linspace(1, 4, 100), 150), 100)


def mixed_growing(rng):
    """Sources whose drive ramps 1 to 4 within 500 epochs of 40 samples."""
    drive = (
        rng.standard_normal((12, 500, 140)) * np.r_[np.ones(100), np.linspace(1, 4, 40)]
    )
    for source in drive:
        radius, angle = rng.uniform(0.7, 0.97), rng.uniform(0.2, 1.5)
        source[:] = signal.lfilter(
            [1], [1, -2 * radius * np.cos(angle), radius**2], source
        )
    x = drive[..., 100:].reshape(12, -1)
    return as_epochs(mix(rng, x / x.std(axis=1, keepdims=True), 6), 40, 100)


def mixed_20_s(rng):
    """20 s of data."""
    return as_raw(_mixture(rng, 5000))


def mixed_spikes(rng):
    """Unmarked spikes of 20 standard deviations in all channels at once."""
    x = _mixture(rng)
    x[:, rng.integers(0, x.shape[1], 5)] += 20 * rng.standard_normal((8, 5))
    return as_raw(x)


def mixed_pop(rng):
    """An electrode pop of 30 to 1,000 standard deviations."""
    x, at = _mixture(rng), rng.integers(0, 13_000)
    decay = np.exp(-np.arange(2000) / rng.uniform(5, 100))
    x[rng.integers(8), at : at + 2000] += 10 ** rng.uniform(1.5, 3) * decay
    return as_raw(x)


def mixed_filtered_pop(rng):
    """The same pop, band-passed 1-40 Hz."""
    return mixed_pop(rng).filter(1, 40, verbose="error")


def mixed_oversampled(rng):
    """The first mixture at 1000 Hz, 30 s."""
    return as_raw(mix(rng, rhythms(rng, 20, 30_000, 1000), 8), 1000)


def mixed_filtered(rng):
    """Band-passed 1-40 Hz."""
    return mixed_raw(rng).filter(1, 40, verbose="error")


@cache
def _leadfield():
    montage = mne.channels.make_standard_montage("biosemi16")
    info = mne.create_info(montage.ch_names, SFREQ, "eeg").set_montage(montage)
    with mne.use_log_level("error"):
        sphere = mne.make_sphere_model(
            "auto",
            "auto",
            info,
            relative_radii=(0.87, 0.92, 1),
            sigmas=(0.33, 0.0042, 0.33),
        )
        grid = mne.setup_volume_source_space(pos=20.0, sphere=sphere, exclude=20)
        return mne.make_forward_solution(info, None, grid, sphere)["sol"]["data"]


def mixed_head(rng):
    """Three-layer sphere head, 16 channels, average reference."""
    x = rng.choice(_leadfield(), 40, replace=False, axis=1) @ rhythms(rng, 40, 15_000)
    x = x / x.std() + 0.05 * rng.standard_normal(x.shape)
    return as_raw(x - x.mean(axis=0))


MIXTURES = [
    *(mixed_raw, mixed_epochs, mixed_short_epochs, mixed_ramp, mixed_short_ramp),
    *(mixed_growing, mixed_20_s, mixed_spikes, mixed_filtered, mixed_head),
    *(mixed_pop, mixed_filtered_pop, mixed_oversampled),
]

# Links: channel 0 drives channel 1.


def leaky_link(rng):
    """A link under leakage of up to 0.3, 60 s of Raw."""
    return as_raw(leak(rng, network(rng, 4, 15_000, [(0, 1)])))


def leaky_link_epochs(rng):
    """The same in 2 s epochs."""
    return as_epochs(leak(rng, network(rng, 4, 15_000, [(0, 1)])), 500)


def delayed_link(sfreq, band=None):
    """Return a scenario with a 30 ms link among four channels."""

    def scenario(rng):
        x = rng.standard_normal((4, int(30 * sfreq)))
        x = signal.lfilter([1], [1, -(0.9 ** (SFREQ / sfreq))], x)
        raw = as_raw(add_link(x, 0, 1, round(0.03 * sfreq), 0.4), sfreq)
        return raw.filter(1, 40, method=band, verbose="error") if band else raw

    filtered = f", {band.upper()} 1-40 Hz" if band else ""
    scenario.__doc__ = f"A 30 ms link at {sfreq} Hz{filtered}."
    scenario.__name__ = f"link_{sfreq}_{band}"
    return scenario


def link_at(seconds, sfreq):
    """Return a scenario with a link of this delay, among broadband channels."""

    def scenario(rng):
        x = signal.lfilter([1], [1, -0.6], rng.standard_normal((4, int(30 * sfreq))))
        return as_raw(
            leak(rng, add_link(x, 0, 1, round(seconds * sfreq), 0.4), 0.1), sfreq
        )

    scenario.__doc__ = (
        f"A {1000 * seconds:g} ms link at {sfreq} Hz, broadband, under leakage."
    )
    scenario.__name__ = f"link_of_{seconds}_at_{sfreq}"
    return scenario


LINKS = [
    *(link_at(0.002, 1000), link_at(0.08, 1000), link_at(0.15, 250), link_at(0.2, 500)),
    leaky_link,
    leaky_link_epochs,
    *(
        delayed_link(s, band)
        for s in (250, 1000, 2000)
        for band in (None, "fir", "iir")
    ),
]


def feedback(rng, n_times=15_000):
    """Channel 0 drives 1 at 10 Hz, and 1 drives 0 at 35 Hz, under mixing."""
    x = rng.standard_normal((2, n_times + 500))

    def resonance(freq):
        return np.array([1, -2 * 0.95 * np.cos(2 * np.pi * freq / SFREQ), 0.95**2, 0])

    own_0, own_1 = resonance(10), resonance(35)
    to_1, to_0 = np.array([0, 0, 0, 0.03]), np.array([0, 0, 0, 0.06])
    both = np.convolve(own_0, own_1) - np.convolve(to_0, to_1)
    first = signal.lfilter(own_1, both, x[0]) + signal.lfilter(to_0, both, x[1])
    second = signal.lfilter(to_1, both, x[0]) + signal.lfilter(own_0, both, x[1])
    return as_raw(leak(rng, np.array([first, second])[:, 500:], 0.2))


def exchange(rng):
    """Each channel receives the other's rhythm 20 ms later, under mixing."""
    x = rng.standard_normal((2, 15_500))
    for row, freq in zip(x, (10, 35), strict=True):
        poles = [1, -2 * 0.95 * np.cos(2 * np.pi * freq / SFREQ), 0.95**2]
        row[:] = signal.lfilter([1], poles, row)
    x /= x.std(axis=1, keepdims=True)
    x = x + 0.5 * np.roll(x[::-1], 5, axis=1) + 0.3 * rng.standard_normal(x.shape)
    return as_raw(leak(rng, x[:, 500:], 0.3))


FEEDBACK = [feedback, exchange]


def two_links(symmetric, alike=False):
    """Return a scenario of eight nodes, with links from 0 to 1 and from 2 to 3."""

    def scenario(rng):
        x = network(
            rng, 8, 15_000, [(0, 1), (2, 3)], poles=(0.5, 0.5) if alike else (0.3, 0.8)
        )
        return as_raw(leak(rng, x * rng.uniform(0.7, 1.4, (8, 1)), 0.2, symmetric))

    kind = "Symmetric" if symmetric else "Asymmetric"
    scenario.__doc__ = f"{kind} leakage up to 0.2{', nodes with one spectrum' * alike}."
    return scenario


LEAKS = [
    two_links(symmetric, alike)
    for symmetric in (True, False)
    for alike in (False, True)
]


def switching(rng):
    """100 epochs of 2 s in which a link from 0 to 1 switches on at 1 s."""
    x = rng.standard_normal((3, 50_000))
    x[1, 2:] += 0.5 * x[0, :-2] * (np.arange(2, 50_000) % 500 >= 250)
    return as_epochs(leak(rng, signal.lfilter([1], [1, -0.6], x), 0.2), 500)


BANDS = {"alpha": (8, 13), "gamma": (30, 40)}
NODES = {"A": [0, 2], "B": [1, 3], "C": [4, 5], "D": [6, 7]}
VARIANTS = {
    "default": {},
    "rule='trgc'": {"rule": "trgc"},
    "test='pegc'": {"test": "pegc"},
    "per_pair=True": {"per_pair": True},
    "conditional=True": {"conditional": True},
    "conditional=[two channels]": {"conditional": [6, 7]},
    "estimator='state_space'": {"estimator": "state_space"},
    "conditional, state space": {"conditional": True, "estimator": "state_space"},
    "nodes": {"nodes": NODES},
    "nodes, n_components=1": {"nodes": NODES, "n_components": 1},
    "nodes, conditional": {"nodes": NODES, "conditional": True},
    "bands": {"bands": BANDS},
    "freqs": {"freqs": [5, 10, 20, 40]},
    "bands, conditional": {"bands": BANDS, "conditional": True},
    "bands, nodes": {"bands": BANDS, "nodes": NODES},
    "window=15": {"window": 15, "step": 15},
    "window=15, bands": {"window": 15, "step": 15, "bands": BANDS},
    "orthogonalize=True": {"orthogonalize": True},
}


def one_link(rng):
    """Eight nodes, a link from 0 to 1, leakage of up to 0.2."""
    return as_raw(leak(rng, network(rng, 8, 15_000, [(0, 1)]), 0.2))


# Large events that are no transients, beside a link from 0 to 1. All last 60 s.


def _beside_a_link(rng, shape, onsets):
    x = leak(rng, network(rng, 6, 15_000, [(0, 1)]), 0.2)
    pattern = rng.uniform(0.2, 1, (6, 1))
    for onset in onsets:
        event = shape()
        x[:, onset : onset + len(event)] += pattern * event
    return x


def blinks(rng):
    """Ten blinks of 30 standard deviations."""
    blink = 30 * np.hanning(75)
    return as_raw(_beside_a_link(rng, lambda: blink, rng.integers(0, 14_900, 10)))


def bursts(rng):
    """Three bursts of muscle, of 0.5 s and 10 standard deviations."""
    onsets = rng.integers(0, 14_800, 3)
    return as_raw(_beside_a_link(rng, lambda: 10 * rng.standard_normal(125), onsets))


def heartbeats(rng):
    """Sharp heartbeats of 20 standard deviations."""
    beat = 20 * np.array([-0.2, 0.5, 1, 0.3, -0.3])
    onsets = np.cumsum(rng.integers(190, 230, 64))
    return as_raw(_beside_a_link(rng, lambda: beat, onsets))


def sharp_response(rng):
    """An evoked response of 12 ms and 30 standard deviations in 4 s epochs."""
    response = 30 * np.array([0.5, 1, 0.5])
    return as_epochs(
        _beside_a_link(rng, lambda: response, range(300, 15_000, 1000)), 1000
    )


HARMLESS = [blinks, bursts, heartbeats, sharp_response]

# Real EEG: channels of different recordings cannot influence each other.


@cache
def _recordings(folder, band):
    raws = [
        mne.io.read_raw(f, preload=True, verbose="error")
        for f in sorted(folder.glob("*.edf"))
    ]
    return np.array(
        [r.crop(0, 60).filter(*band, verbose="error").get_data() for r in raws]
    )


def real(folder, band, kind):
    """Return a scenario with one channel of each recording: null, mixed or link."""

    def scenario(rng):
        recordings = _recordings(folder, band)
        x = np.array([rng.choice(recording) for recording in recordings])
        # Shifts keep data sets apart, which would otherwise share one alignment.
        x = np.array(
            [
                row[i : i + 8000]
                for row, i in zip(x, rng.integers(0, 1600, len(x)), strict=True)
            ]
        )
        x = rng.permutation(x / x.std(axis=1, keepdims=True))
        if kind == "link":
            x = leak(rng, add_link(x, 0, 1, 4, 0.3), 0.1)
        return as_raw(
            rng.standard_normal((len(x),) * 2) @ x if kind == "mixed" else x, 160
        )

    filtered = "high-passed" if band[1] is None else "band-passed"
    what = {"null": "", "mixed": ", mixed", "link": ", a 25 ms link of weight 0.3"}[
        kind
    ]
    scenario.__doc__ = f"Real EEG, {filtered}{what}."
    scenario.__name__ = f"real_{filtered}_{kind}"
    return scenario


def draw(scenario, seed):
    """Return a scenario's data and the keywords that they need."""
    made = scenario(np.random.default_rng(seed))
    return made if isinstance(made, tuple) else (made, {})
