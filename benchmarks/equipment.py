"""Measure what equipment delays do to the check, and what is left after their removal.

    python benchmarks/equipment.py HEAD [--sets 5] [--eegmmidb FOLDER] [--eeglab FILE]

prints the tables of docs/equipment.md. HEAD is a folder with other-head.npz, whose
"gain" is the lead field of 64 electrodes, (64, n_sources).
"""

import argparse
import itertools
from pathlib import Path

import equipment_scenarios as scenarios
import mne
import numpy as np

import mne_grev as grev

SIZES, FEW = (14, 32, 64), (2, 4, 7)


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
    table = np.zeros((len(seeds), len(scenarios.FAULTS) + 1, 1 + len(gains)))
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
            sound, skewed = (
                scenarios.as_raw(fault(rng, x)).set_eeg_reference()
                for fault in (scenarios.sound, scenarios.one_converter)
            )
            truth = grev.check_time_reversal(sound, align=None)
            table[seed, -1, column] = overlap(truth, grev.check_time_reversal(skewed))
            if gain is gains[1]:
                check = grev.check_time_reversal(skewed, align=None)
                table[seed, -1, 0] = overlap(truth, check)
    labels = [
        *map(title, scenarios.FAULTS),
        "One converter, then the average reference",
    ]
    for label, values in zip(labels, table.transpose(1, 2, 0), strict=True):
        row(label, *map(per_cent, values))


def few_channels(gain, n, seed, delays=True, **links):
    """Check n of a cap's electrodes, with a common reference, read in turn or not."""
    rng = np.random.default_rng([n, seed])
    x = scenarios.scalp(rng, gain, **links)
    x += scenarios.reference(rng, x)
    picks = np.sort(rng.choice(len(gain), n, replace=False))
    raw = scenarios.as_raw(scenarios.delayed(x[picks], -picks / len(gain) * delays))
    return [grev.check_time_reversal(raw, align=align) for align in (None, "auto")]


def by_few_channels(gain, seeds):
    """Print the false links of few skewed channels, and the true ones that stay."""
    header("Channels", "Any link, `align=None`", "Any link", "True links kept")
    for n in FEW:
        null = [[c.confirmed.any() for c in few_channels(gain, n, s)] for s in seeds]
        linked = [
            few_channels(gain, n, s, delays=False, n_links=3, lags=(0.0125, 0.04))
            for s in seeds
        ]
        kept = sum((plain.confirmed & auto.confirmed).sum() for plain, auto in linked)
        total = sum(plain.confirmed.sum() for plain, _ in linked)
        row(n, *per_cent(null).split(" / "), f"{kept} of {total}")


def wave(layout, speed, seed):
    """Check a wave that takes ``speed`` samples from one contact to the next."""
    rng = np.random.default_rng(seed)
    places = scenarios.LAYOUTS[layout]
    x = scenarios.travelling_wave(rng, places, speed)
    check = grev.check_time_reversal(scenarios.as_raw(x, 1000))
    along = places[:, :1] < places[:, 0]
    return check.confirmed[along].mean(), check.confirmed[along.T].mean()


def by_wave(seeds):
    """Print the per cent of links along and against travelling waves."""
    speeds = 0.02, 0.06, 0.3, 1, 4
    header("Samples per contact", *map(str, speeds))
    for layout in scenarios.LAYOUTS:
        row(layout, *(per_cent([wave(layout, v, s) for s in seeds]) for v in speeds))


def few_real_channels(folder, seeds):
    """Print how many links of a few real channels the fully corrected file supports."""
    header(
        "Channels",
        "Links",
        "Unsupported, `align=None`",
        "Unsupported",
        "Supported, `align=None`",
        "Supported",
    )
    counts = {n: np.zeros(5, int) for n in FEW}
    for path in sorted(folder.glob("*.edf")):
        raw = mne.io.read_raw(path, preload=True)
        aligned = grev.align_channels(raw)
        for n, seed in itertools.product(FEW, seeds):
            picks = np.sort(
                np.random.default_rng([n, seed]).choice(64, n, replace=False)
            )
            truth = grev.check_time_reversal(aligned, picks=picks, align=None)
            supported, few = truth.get_data("p_link") < 0.05, raw.copy().pick(picks)
            found = [
                grev.check_time_reversal(few, align=a).confirmed for a in (None, "auto")
            ]
            counts[n] += [
                n * (n - 1),
                *((f & s).sum() for s in (~supported, supported) for f in found),
            ]
    for n, values in counts.items():
        row(n, *map(str, values))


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
    parser.add_argument("--sets", type=int, default=3, help="data sets in a cell")
    parser.add_argument("--eegmmidb", type=Path, help="a folder of its EDF files")
    parser.add_argument("--eeglab", type=Path, help="EEGLAB's eeglab_data.set")
    arguments = parser.parse_args()
    mne.set_log_level("error")
    gains = [scenarios.head_gain(arguments.head, n) for n in SIZES]
    seeds = range(arguments.sets)
    by_fault(gains, seeds)
    by_preparation(gains, seeds[::3])
    by_few_channels(gains[-1], range(8 * arguments.sets))
    with_links(gains, seeds)
    by_wave(seeds[::2])
    if arguments.eegmmidb:
        motor_imagery(arguments.eegmmidb)
        few_real_channels(arguments.eegmmidb, seeds)
    if arguments.eeglab:
        skewed_recording(arguments.eeglab)


if __name__ == "__main__":
    main()
