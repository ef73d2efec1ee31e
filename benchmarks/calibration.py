"""Measure error rates and power on data with a known answer.

    python benchmarks/calibration.py [--sets 100] [--eegmmidb FOLDER] [--eeglab FILE]

prints the tables of docs/validation.md. The folder holds EDF files of the EEG Motor
Movement/Imagery Dataset; the file is EEGLAB's tutorial data. Without them, the rows on
real EEG are left out.
"""

import argparse
from pathlib import Path

import mne
import numpy as np
import oversampling
import scenarios
from joblib import Parallel, delayed

import mne_grev as grev


def check(scenario, seed, **keywords):
    """Check one data set of a scenario."""
    data, needed = scenarios.draw(scenario, seed)
    return grev.check_time_reversal(data, verbose="error", **needed, **keywords)


def below(result, measure):
    """Return the share of computed links with a p-value below 0.05."""
    return np.mean(result.get_data(measure)[result.computed] < 0.05)


def _usual(scenario, seed, order):
    """Return the links of the F-test at 5%, and of GC+mTRGC* at the paper's 2.5%."""
    plain = {"line_freq": None, "remove_evoked": False, "detrend": None}
    plain |= {"align": None, "remove_transients": False}
    result = check(scenario, seed, order=order, test="f", **plain)
    paper = result.rethreshold(alpha=0.025, correction="none", rule="sign")
    return below(result, "p_gc"), paper


def trap(scenario, seed):
    """Return the false links of F-test, GC+mTRGC* and our test."""
    ours = check(scenario, seed)
    f_test, paper = _usual(scenario, seed, ours.order)
    return f_test, paper.confirmed[ours.computed].mean(), below(ours, "p_gc")


def mixture(scenario, seed):
    """Return the same for p_link, whether any is confirmed, and the spurious share."""
    ours = check(scenario, seed)
    f_test, paper = _usual(scenario, seed, ours.order)
    shares = f_test, paper.confirmed[ours.computed].mean(), below(ours, "p_link")
    return *shares, ours.confirmed.any(), ours.spurious[ours.computed].mean()


def link(scenario, seed):
    """Return whether GC+mTRGC* and our check confirm the link, and its reverse."""
    ours = check(scenario, seed)
    paper = _usual(scenario, seed, ours.order)[1]
    return [
        result.confirmed[ends] for result in (paper, ours) for ends in [(0, 1), (1, 0)]
    ]


def variant(keywords, seed):
    """Return a variant's false links under mixing, and its power."""
    null = check(scenarios.mixed_raw, seed, **keywords)
    power = check(scenarios.one_link, seed, **keywords).confirmed[0, 1].mean()
    return below(null, "p_link"), null.confirmed.any(), power


def ghosts(scenario, seed):
    """Return the ghosts and the true links kept, without and with orthogonalize."""
    true = np.zeros((8, 8), bool)
    true[0, 1] = true[2, 3] = True
    results = [check(scenario, seed, orthogonalize=on) for on in (False, True)]
    return [
        r.confirmed[links].mean()
        for r in results
        for links in (r.computed & ~true, true)
    ]


def feedback(scenario, seed):
    """Return whether both legs are confirmed, broadband and in their own bands."""
    broadband = check(scenario, seed).confirmed
    bands = check(scenario, seed, bands=scenarios.BANDS).confirmed
    return broadband[0, 1] & broadband[1, 0], bands[0, 1, 0] & bands[1, 0, 1]


def onset(scenario, seed):
    """Return whether the first confirmed window lies within 0.2 s of the onset."""
    result = check(scenario, seed, window=0.2, step=0.1)
    return [abs(result.times[result.confirmed[0, 1].argmax()] - 1) <= 0.2]


def weak_links(band, seed):
    """Return the share of weak links that are confirmed at 250, 1000 and 2000 Hz."""
    shares = []
    for sfreq in 250, 1000, 2000:
        raw, true = oversampling.weak_links(np.random.default_rng(seed), sfreq, band)
        shares.append(
            grev.check_time_reversal(raw, verbose="error").confirmed[true].mean()
        )
    return shares


def planted(case, seed):
    """Return whether a link that is added to real epochs is confirmed within 0.6 s."""
    epochs = oversampling.planted_in_epochs(np.random.default_rng(seed), *case)
    return [
        grev.check_time_reversal(epochs, tmin=0, tmax=0.6, verbose="error").confirmed[
            0, 1
        ]
    ]


def harmless(scenario, seed):
    """Return the share of the time that is cut, and of the verdicts that stay."""
    on, off = (check(scenario, seed, remove_transients=each) for each in (True, False))
    return on.provenance.excluded.transient / 60, np.mean(on.verdict == off.verdict)


def rates(measure, case, n_sets, n_jobs=1):
    """Average a measure over seeded data sets."""
    found = Parallel(n_jobs)(delayed(measure)(case, seed) for seed in range(n_sets))
    return np.mean(found, axis=0)


def table(columns, measure, cases, n_sets):
    """Print one table, in per cent."""
    if not isinstance(cases, dict):
        cases = {case.__doc__.rstrip("."): case for case in cases}
    print("\n| " + " | ".join(columns) + " |\n| --- |" + " ---: |" * (len(columns) - 1))
    for name, case in cases.items():
        cells = (f"{100 * rate:.1f}" for rate in rates(measure, case, n_sets, -1))
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def main():
    """Print all tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--eegmmidb", type=Path)
    parser.add_argument("--eeglab", type=Path)
    args = parser.parse_args()

    def real(kind):
        bands = [(1, None), (1, 40)] if args.eegmmidb else []
        return [scenarios.real(args.eegmmidb, band, kind) for band in bands]

    usual, n = ["F-test", "GC+mTRGC\\*"], args.sets
    table(
        ["Independent channels", *usual, "`p_gc`"],
        trap,
        scenarios.TRAPS + real("null"),
        n,
    )
    columns = ["Mixed sources", *usual, "`p_link`", "Any confirmed", "Spurious"]
    table(columns, mixture, scenarios.MIXTURES + real("mixed"), n)
    columns = ["One true link", usual[1], "backwards", "Confirmed", "backwards"]
    table(columns, link, scenarios.LINKS + real("link"), n)
    variants = {f"`{name}`": keywords for name, keywords in scenarios.VARIANTS.items()}
    table(["Variant", "`p_link`", "Any confirmed", "Power"], variant, variants, n)
    columns = [
        "Eight nodes, two links",
        "Ghosts",
        "Kept",
        "Ghosts, corrected",
        "Kept, corrected",
    ]
    table(columns, ghosts, scenarios.LEAKS, n)
    table(["Both legs", "Broadband", "In their bands"], feedback, scenarios.FEEDBACK, n)
    table(["Onset", "Within one window"], onset, [scenarios.switching], n)
    table(
        ["Beside a link", "Time cut", "Same verdict"], harmless, scenarios.HARMLESS, n
    )
    filters = {"Unfiltered": None, "Band-passed 1-40 Hz": (1, 40)}
    table(["Weak links", "250 Hz", "1000 Hz", "2000 Hz"], weak_links, filters, n // 4)
    if args.eeglab:
        raw = mne.io.read_raw(args.eeglab, preload=True, verbose="error").drop_channels(
            ["EOG1", "EOG2"]
        )
        cases = {name: (raw, band) for name, band in filters.items()}
        table(["A link added to real epochs", "Confirmed"], planted, cases, n)


if __name__ == "__main__":
    main()
