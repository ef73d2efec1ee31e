"""Whether the default check finds one clear link, whatever its time scale.

Each random recording has two channels, of which the first drives the second. The rate,
the band, the delay, the background, the leakage, an artefact, a filter and the channel
type are all drawn. Without the link, the same recordings give the error rate.

    python benchmarks/time_scales.py --recordings 400
"""

import argparse
from typing import NamedTuple

import mne
import numpy as np
from joblib import Parallel, delayed
from scipy import signal

import mne_grev as grev

RATES = (250, 500, 1000, 2000, 5000)
BANDS = ((1, 4), (4, 8), (8, 13), (15, 30), (30, 60), (60, 120), (120, 250))
ARTEFACTS = ("none", "sweat", "hum", "pop")
FILTERS = ("none", "FIR low-pass", "causal low-pass", "high-pass")
TYPES = ("eeg", "mag", "seeg", "ecog")


class Drawn(NamedTuple):
    """A recording, and how it was made."""

    raw: mne.io.BaseRaw
    band: tuple[float, float]
    delay: float
    artefact: str
    filter: str


def _band_pass(x, band, sfreq):
    return signal.sosfilt(signal.butter(2, band, "band", fs=sfreq, output="sos"), x)


def _spoil(rng, x, artefact, sfreq):
    """Add an artefact to signals of about unit size."""
    times = np.arange(x.shape[1]) / sfreq
    if artefact == "sweat":
        slow = _band_pass(rng.standard_normal(len(times)), (0.05, 0.4), sfreq)
        x[rng.integers(2)] += 5 * slow / slow.std()
    elif artefact == "hum":
        phases = 2 * np.pi * rng.choice([50, 60]) * times + rng.uniform(0, 6, (2, 1))
        x += rng.uniform(0.3, 2, (2, 1)) * np.sin(phases)
    elif artefact == "pop":
        since = times - rng.uniform(0.1, 0.9) * times[-1]
        x += rng.uniform(10, 40, (2, 1)) * (since > 0) * np.exp(-np.abs(since) / 0.2)


def draw(seed, linked=True):
    """Return a random recording of 60 to 120 s."""
    rng = np.random.default_rng(seed)
    sfreq = int(rng.choice(RATES))
    bands = [band for band in BANDS if band[1] <= sfreq / 4]
    band = bands[rng.integers(len(bands))]
    delay, n_times = rng.uniform(0.15, 1.2) / band[1], sfreq * int(rng.uniform(60, 120))
    freqs = np.fft.rfftfreq(n_times, 1 / sfreq)
    white = np.fft.rfft(rng.standard_normal((2, n_times)))
    x = np.fft.irfft(white / (2 + freqs) ** rng.uniform(0.5, 1), n_times)
    x /= x.std()
    rhythm = _band_pass(rng.standard_normal(n_times), band, sfreq)
    rhythm *= rng.uniform(1.5, 3) * _band_pass(x[0], band, sfreq).std() / rhythm.std()
    turn = np.exp(-2j * np.pi * freqs * delay)
    x += [rhythm, linked * 0.8 * np.fft.irfft(np.fft.rfft(rhythm) * turn, n_times)]
    x = (np.eye(2) + rng.uniform(0, 0.4, (2, 2)) * (1 - np.eye(2))) @ x
    x = x / x.std() + 0.003 * rng.standard_normal(x.shape)

    artefact, kind = rng.choice(ARTEFACTS), rng.choice(FILTERS)
    _spoil(rng, x, artefact, sfreq)
    edge = min(max(30, band[1] * rng.uniform(1.3, 4)), 0.35 * sfreq)
    if kind == "causal low-pass":
        order = rng.choice([2, 4])
        x = signal.sosfilt(signal.butter(order, edge, fs=sfreq, output="sos"), x)
    elif kind != "none":
        limits = (None, edge) if kind == "FIR low-pass" else (min(1, band[0] / 2), None)
        x = mne.filter.filter_data(x, sfreq, *limits, verbose="error")
    info = mne.create_info(2, sfreq, str(rng.choice(TYPES)))
    raw = mne.io.RawArray(1e-5 * x.astype(np.float32), info, verbose="error")
    return Drawn(raw, band, delay, str(artefact), str(kind))


def outcome(seed, linked=True, **keywords):
    """Return what the temporal and the band-wise check confirm: forward, backward."""
    drawn = draw(seed, linked)
    checks = (
        grev.check_time_reversal(drawn.raw, bands=bands, verbose="error", **keywords)
        for bands in (None, {"link": drawn.band})
    )
    return [[c.confirmed[0, 1].any(), c.confirmed[1, 0].any()] for c in checks]


def main():
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=400)
    seeds = range(parser.parse_args().recordings)
    linked, null = (
        np.array(Parallel(-1)(delayed(outcome)(seed, link) for seed in seeds))
        for link in (True, False)
    )
    print("| Check | Found | Opposite confirmed | Any link, without one |")
    print("| --- | --- | --- | --- |")
    for row, name in enumerate(("Temporal", "In the link's band")):
        shares = *linked[:, row].mean(axis=0), null[:, row].any(axis=1).mean()
        print(f"| {name} | " + " | ".join(f"{x:.1%}" for x in shares) + " |")


if __name__ == "__main__":
    main()
