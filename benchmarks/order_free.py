"""Measure the error rates and the power of the order-free estimates.

    python benchmarks/order_free.py [--sets 40] [--eegmmidb FOLDER] [TABLE ...]

prints the tables of docs/without-an-order.md. The folder holds EDF files of the EEG
Motor Movement/Imagery Dataset. Without it, the rows on real EEG are left out.
"""

import argparse
from functools import partial
from pathlib import Path

import contrast_calibration
import mne
import numpy as np
import scenarios
from scipy import signal

import mne_grev as grev

BANDS, WIDE = {"alpha": (8, 13), "beta": (13, 30)}, {"wide": (4, 40)}


def wavelet_check(data):
    """Check with wavelets, on epochs of 1 s if the data are continuous."""
    if isinstance(data, mne.io.BaseRaw):
        data = mne.make_fixed_length_epochs(data, 1.0, preload=True)
    freqs = [20, 30] if data.tmax - data.tmin > 0.3 else [30, 40]
    keywords = {"freqs": freqs, "n_cycles": 4, "step": 0.2}
    return grev.check_time_reversal(data, method="morlet", **keywords)


TAPERED = partial(grev.check_time_reversal, method="multitaper")
ANALYSES = {
    "Multitaper": lambda data: TAPERED(data).confirmed,
    "In bands": lambda data: TAPERED(data, bands=BANDS).confirmed,
    "Wavelets": lambda data: wavelet_check(data).confirmed,
    "PSI in bands": lambda data: grev.phase_slope_index(data, BANDS).significant,
    "PSI, 4-40 Hz": lambda data: grev.phase_slope_index(data, WIDE).significant,
}


def as_recorded(x):
    """As recorded."""
    return scenarios.as_epochs(x, 500)


def low_passed(x):
    """Low-passed at 40 Hz."""
    return as_recorded(mne.filter.filter_data(x, scenarios.SFREQ, None, 40))


def notched(x):
    """A notch from 47 to 53 Hz."""
    return as_recorded(mne.filter.notch_filter(x, scenarios.SFREQ, 50, notch_widths=6))


def collinear(x):
    """Two channels that differ by a ten-thousandth."""
    return as_recorded(np.vstack([x[:-1], x[-2] + 1e-4 * x[-1]]))


def short_trials(x):
    """Trials of 200 ms."""
    return scenarios.as_epochs(x, 50)


def few_trials(x):
    """Eight trials of 2 s."""
    return as_recorded(x[:, :4000])


HARDSHIPS = [as_recorded, low_passed, notched, collinear, short_trials, few_trials]


def mixed(hardship):
    """Return a scenario of 20 sources in 8 channels, with a hardship."""

    def scenario(rng):
        return hardship(scenarios.mix(rng, scenarios.rhythms(rng, 20, 15_000), 8))

    scenario.__doc__ = hardship.__doc__
    return scenario


def linked(hardship):
    """Return a scenario with a 16 ms link under leakage, with a hardship."""

    def scenario(rng):
        x = signal.lfilter([1], [1, -0.6], rng.standard_normal((4, 15_000)))
        return hardship(scenarios.leak(rng, scenarios.add_link(x, 0, 1, 4, 0.7), 0.2))

    scenario.__doc__ = hardship.__doc__
    return scenario


def real_link(folder, band):
    """Return a scenario with such a link between channels of real recordings."""
    independent = scenarios.real(folder, band, "null")

    def scenario(rng):
        raw = independent(rng)
        x = scenarios.add_link(raw.get_data(), 0, 1, 3, 0.7)
        return scenarios.as_raw(1e5 * scenarios.leak(rng, x, 0.2), raw.info["sfreq"])

    scenario.__doc__ = independent.__doc__
    return scenario


def zigzag(gc):
    """Return the largest step against both neighbours, as a share of the peak of GC."""
    steps = np.diff(gc, axis=-1)
    turns = np.minimum(np.abs(steps[..., 1:]), np.abs(steps[..., :-1]))
    against = steps[..., 1:] * steps[..., :-1] < 0
    return np.nanmax(np.where(against, turns, 0)) / np.nanmax(gc)


def false_links(data):
    """Return whether each analysis finds anything."""
    return [analysis(data).any() for analysis in ANALYSES.values()]


def power(data):
    """Return whether each analysis finds the link, and whether any reverses it."""
    found = [analysis(data) for analysis in ANALYSES.values()]
    return [*(each[0, 1].any() for each in found), any(f[1, 0].any() for f in found)]


def smoothness(data):
    """Return the zigzag of spectral GC, and whether any link is NaN."""
    gc = grev.spectral_granger(data, method="multitaper").get_data()
    return zigzag(gc), np.isnan(gc).all(axis=-1).sum() > len(gc)


def unchanged(design, null):
    """Return a scenario for a contrast in which no link changes."""

    def scenario(rng):
        events = contrast_calibration.NULLS[null]
        return (contrast_calibration.make_epochs(design, rng, **events), design), {}

    scenario.__doc__ = f"{design.capitalize()}, {null}"
    return scenario


def false_changes(study):
    """Return whether a contrast finds anything, by multitapers and by wavelets."""
    epochs, design = study
    asked = {"a": "a", "b": "b"} if design == "conditions" else {"baseline": (None, 0)}
    asked |= {"freqs": [15, 25], "step": 0.1, "rng": 0}
    methods = {"multitaper": {"window": 0.3}, "morlet": {"n_cycles": 4}}
    return [
        grev.contrast(epochs, method=method, **asked, **own).significant.any()
        for method, own in methods.items()
    ]


def table(columns, measure, cases, n_sets):
    """Print the means over seeded data sets, in per cent."""
    print("\n| " + " | ".join(columns) + " |\n| --- |" + " ---: |" * (len(columns) - 1))
    for case in cases:
        found = [measure(scenarios.draw(case, seed)[0]) for seed in range(n_sets)]
        cells = " | ".join(f"{100 * rate:.0f}" for rate in np.mean(found, axis=0))
        print(f"| {case.__doc__.rstrip('.')} | {cells} |", flush=True)


def main():
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help="mixtures, links, zigzags, contrasts")
    parser.add_argument("--sets", type=int, default=40)
    parser.add_argument("--eegmmidb", type=Path)
    args = parser.parse_args()
    mne.set_log_level("error")

    filters = [(1, None), (1, 40)] if args.eegmmidb else []

    def real(kind):
        return [scenarios.real(args.eegmmidb, band, kind) for band in filters]

    mixtures = [*map(mixed, HARDSHIPS), scenarios.mixed_ramp, scenarios.mixed_pop]
    links = list(map(linked, HARDSHIPS))
    tables = {
        "mixtures": (
            ["Mixed sources: any link", *ANALYSES],
            false_links,
            mixtures + real("mixed"),
        ),
        "links": (
            ["One true link: found", *ANALYSES, "Reversed by any"],
            power,
            [*links, *(real_link(args.eegmmidb, f) for f in filters), *real("link")],
        ),
        "zigzags": (["Spectral GC", "Zigzag", "Any NaN link"], smoothness, links),
        "contrasts": (
            ["No link changes: any finding", "Multitaper", "Wavelets"],
            false_changes,
            [
                unchanged(design, null)
                for design in ("conditions", "baseline")
                for null in ("steady link", "power")
            ],
        ),
    }
    for name in args.tables or tables:
        table(*tables[name], args.sets)


if __name__ == "__main__":
    main()
