"""Measure what equipment delays do to the check, and what is left after their removal.

    python benchmarks/equipment.py HEAD [--sets 5] [--eegmmidb FOLDER] [--eeglab FILE]

prints the tables of docs/equipment.md. HEAD is a folder with other-head.npz, whose
"gain" is the lead field of 64 electrodes, (64, n_sources).
"""

import argparse
from pathlib import Path

import equipment_scenarios as scenarios
import mne
import numpy as np

import mne_grev as grev

SIZES = 14, 32, 64


def overlap(first, second):
    """Return the intersection over the union of two checks' confirmed links."""
    either = (first.confirmed | second.confirmed).sum()
    return (first.confirmed & second.confirmed).sum() / either if either else 1.0


def false_links(check):
    """Return the share of p_link below 0.05, and whether any link is confirmed."""
    below = np.mean(check.get_data("p_link")[check.computed] < 0.05)
    return below, check.confirmed.any()


def no_link(gain, fault, prepare, seed, **keywords):
    """Check one data set without links."""
    rng = np.random.default_rng(seed)
    data = prepare(rng, scenarios.as_raw(fault(rng, scenarios.scalp(rng, gain))))
    return grev.check_time_reversal(data, **keywords)


def row(label, *cells):
    """Print a row of a table."""
    print(f"| {label} | " + " | ".join(cells) + " |", flush=True)


def header(label, *columns):
    """Start a table."""
    print()
    row(label, *columns)
    row("---", *["---:"] * len(columns))


def title(function):
    """Return the first line of a scenario's docstring."""
    return function.__doc__.splitlines()[0].rstrip(".")


def per_cent(values):
    """Format the means of some shares, one set of which is in each row."""
    return " / ".join(f"{mean:.1f}" for mean in 100 * np.mean(values, axis=0).ravel())


def by_fault(gains, seeds):
    """Print the false links of each fault, uncorrected and corrected."""
    header("No link", "`align=None`, 32", *(f"{n} channels" for n in SIZES))
    for fault in scenarios.FAULTS:
        cases = [(gains[1], None), *((gain, "auto") for gain in gains)]
        cells = [
            [
                false_links(no_link(gain, fault, scenarios.as_recorded, s, align=align))
                for s in seeds
            ]
            for gain, align in cases
        ]
        row(title(fault), *map(per_cent, cells))


def by_preparation(gains, seeds):
    """Print the false links after each preparation, over all faults."""
    header("No link, all faults", *(f"{n} channels" for n in SIZES), "Unresolved")
    cases = [(title(each), each, {}) for each in scenarios.PREPARATIONS[1:]]
    cases.append(("Eight picks", scenarios.as_recorded, {"picks": list(range(3, 11))}))
    for label, prepare, keywords in cases:
        checks = [
            [
                no_link(gain, fault, prepare, [number, seed], **keywords)
                for number, fault in enumerate(scenarios.FAULTS[1:])
                for seed in seeds
            ]
            for gain in gains
        ]
        statuses = [c.provenance.alignment.status for some in checks for c in some]
        cells = [per_cent([false_links(check) for check in some]) for some in checks]
        row(label, *cells, per_cent(np.equal(statuses, "unresolved")))


def with_links(gains, seeds):
    """Print how far each fault changes the verdicts on three true links."""
    header("Three links", "`align=None`, 32", *(f"{n} channels" for n in SIZES))
    table = np.zeros((len(seeds), len(scenarios.FAULTS), 1 + len(gains)))
    for column, gain in enumerate(gains, 1):
        for seed in seeds:
            rng = np.random.default_rng(seed)
            x = scenarios.scalp(rng, gain, n_links=3)
            truth = grev.check_time_reversal(scenarios.as_raw(x), align=None)
            for number, fault in enumerate(scenarios.FAULTS):
                raw = scenarios.as_raw(fault(rng, x))
                check = grev.check_time_reversal(raw)
                table[seed, number, column] = overlap(truth, check)
                if gain is gains[1]:
                    check = grev.check_time_reversal(raw, align=None)
                    table[seed, number, 0] = overlap(truth, check)
    for fault, values in zip(scenarios.FAULTS, table.transpose(1, 2, 0), strict=True):
        row(title(fault), *map(per_cent, values))


def trace_of_file(check):
    """Return the number of confirmed links, and the shares that follow the file."""
    confirmed = check.confirmed
    last_four = confirmed.sum() - confirmed[:-4, :-4].sum()
    shares = np.array([np.tril(confirmed).sum(), last_four]) / confirmed.sum()
    return confirmed.sum(), *shares


def motor_imagery(folder):
    """Print the trace of the converter in real files."""
    header("File", "Confirmed", "Late to early", "Last four", "Largest mTRGC")
    for path in sorted(folder.glob("*.edf")):
        raw = mne.io.read_raw(path, preload=True)
        checks = [grev.check_time_reversal(raw, align=a) for a in (None, "auto")]
        counts, backward, last_four = np.transpose([trace_of_file(c) for c in checks])
        largest = [np.nanmax(check.get_data("mtrgc")) for check in checks]
        columns = (counts, 0), (100 * backward, 0), (100 * last_four, 0), (largest, 2)
        row(path.stem, *(f"{a:.{d}f} to {b:.{d}f}" for (a, b), d in columns))


def skewed_recording(path):
    """Print how far each fault changes the verdicts on a sound recording."""
    header("Real EEG with a fault added", "`align=None`", "Default")
    raw = mne.io.read_raw(path, preload=True)
    truth = grev.check_time_reversal(raw, align=None)
    for fault in scenarios.FAULTS:
        x = fault(np.random.default_rng(0), raw.get_data())
        faulty = mne.io.RawArray(x, raw.info)
        checks = [grev.check_time_reversal(faulty, align=a) for a in (None, "auto")]
        row(title(fault), *(per_cent([overlap(truth, check)]) for check in checks))


def main():
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head", type=Path)
    parser.add_argument("--sets", type=int, default=5, help="data sets in a cell")
    parser.add_argument("--eegmmidb", type=Path, help="a folder of its EDF files")
    parser.add_argument("--eeglab", type=Path, help="EEGLAB's eeglab_data.set")
    arguments = parser.parse_args()
    mne.set_log_level("error")
    gains = [scenarios.head_gain(arguments.head, n) for n in SIZES]
    seeds = range(arguments.sets)
    by_fault(gains, seeds)
    by_preparation(gains, seeds[::3])
    with_links(gains, seeds)
    if arguments.eegmmidb:
        motor_imagery(arguments.eegmmidb)
    if arguments.eeglab:
        skewed_recording(arguments.eeglab)


if __name__ == "__main__":
    main()
