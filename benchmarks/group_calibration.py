"""Error rates and power of ``compare`` and ``regress``, and of flow, for docs/group.md.

python benchmarks/group_calibration.py --studies 20 [links] [flow] [recording]
"""

import argparse
import sys

import mne
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter
from scipy.stats import zscore

import mne_grev as grev

SFREQ, N_CHANNELS, N_SUBJECTS, N_TIMES = 100.0, 6, 12, 2000
N_NODES = 8  # in the studies of flow
N_PERMUTATIONS = 100
N_SINGLE = 3  # the subjects of a study whose two checks are also contrasted alone
# The channels, how many times more data one condition has, and the order.
CONDITIONS = [
    ("independent", 1, "bic"),
    ("independent", 3, "bic"),
    ("mixed", 1, "bic"),
    ("mixed", 3, "bic"),
    ("mixed", 3, 3),
    ("coupled", 1, "bic"),
    ("coupled", 3, "bic"),
]
ANALYSES = {
    "temporal GC": grev.granger,
    "spectral GC": lambda x, **kw: grev.spectral_granger(
        x, fmin=2, fmax=40, freq_step=2, **kw
    ),
    "mTRGC": grev.check_time_reversal,
}


def draw_subject(network, rng):
    """Give a subject their own rhythms, link from 0 to 1, and leakage."""
    weight = rng.uniform(0.1, 0.2) if network == "coupled" else 0.0
    leakage = rng.uniform(0, 0.4, (N_CHANNELS, N_CHANNELS)) * (network == "mixed")
    return rng.uniform(6, 25, N_CHANNELS), weight, np.eye(N_CHANNELS) + leakage


def record(subject, n_times, rng, extra_weight=0.0):
    """Simulate one recording of a subject."""
    peaks, weight, mixing = subject
    signals = rng.standard_normal((N_CHANNELS, n_times + 100))
    for channel, peak in enumerate(peaks):
        if channel == 1:
            signals[1, 2:] += (weight + extra_weight) * signals[0, :-2]
        poles = [1, -1.4 * np.cos(2 * np.pi * peak / SFREQ), 0.49]
        signals[channel] = lfilter([1], poles, signals[channel])
    return mixing @ signals[:, 100:]


def run_study(analysis, network, ratio, order, seed, planted=0.0):
    """Return the significant links of each design's tests, in one simulated study.

    Condition b has ``ratio`` times the data of a, and ``planted`` more coupling.
    """
    rng = np.random.default_rng(seed)
    subjects = [draw_subject(network, rng) for _ in range(N_SUBJECTS + 8)]
    same, others = subjects[:N_SUBJECTS], subjects[N_SUBJECTS:]

    def analyse(group, n_times, extra=0.0):
        recordings = (record(subject, n_times, rng, extra) for subject in group)
        return [ANALYSES[analysis](x, sfreq=SFREQ, order=order) for x in recordings]

    options = {"n_permutations": N_PERMUTATIONS, "rng": rng}
    with mne.use_log_level("ERROR"):
        a = analyse(same, N_TIMES)
        b, c = (analyse(group, ratio * N_TIMES, planted) for group in (same, others))
        table = draw_table(subjects, rng)
        tests = {
            "paired": [grev.compare(a, b, **options)],
            "paired, NBS": [grev.compare(a, b, correction="nbs", **options)],
            "independent": [grev.compare(a, c, paired=False, **options)],
        }
        if planted:
            formula, term = "other + score", "other"
        else:
            formula, term = "age + score", "age"
        tests["regression"] = [
            grev.regress(a + c, table, formula, term=term, **options)
        ]
        # Against zero, mixed channels have real GC and coupled ones a real link.
        null = network == "independent" or (network, analysis) == ("mixed", "mTRGC")
        if null and not planted:
            tests["one-sample"] = [grev.compare(x, **options) for x in (a, b, c)]
        if analysis == "mTRGC":
            pairs = list(zip(a, b, strict=True))[:N_SINGLE]
            tests["two checks"] = [grev.compare(*pair) for pair in pairs]
            tests["two checks, GC"] = [grev.compare(*p, measure="gc") for p in pairs]
    found = {design: [t.significant for t in some] for design, some in tests.items()}
    if analysis != "mTRGC":
        found["paired, raw GC"] = [raw_paired_test(a, b, rng)]
    return {design: np.array(some) for design, some in found.items()}


def draw_table(subjects, rng):
    """Give subjects a score that goes with their link, and an age that does not.

    Age correlates with the score (r = 0.7) and with being in the other group (0.5),
    whose amount of data may differ.
    """
    score = np.array([weight**2 + leakage.mean() for _, weight, leakage in subjects])
    if np.ptp(score) == 0:
        score = rng.standard_normal(len(score))
    other = np.arange(len(subjects)) >= N_SUBJECTS
    noise = rng.standard_normal(len(subjects))
    age = 0.7 * zscore(score) + 0.5 * zscore(other) + 0.5 * noise
    return {"age": age, "score": score, "other": other}


def raw_paired_test(a, b, rng):
    """Test GC as it comes, with MNE's max-t permutation test."""
    computed = a[0].computed
    pairs = zip(a, b, strict=True)
    differences = np.array([(x.get_data() - y.get_data())[computed] for x, y in pairs])
    p = mne.stats.permutation_t_test(
        differences, N_PERMUTATIONS, rng=rng, verbose="ERROR"
    )[1]
    significant = np.zeros(computed.shape, bool)
    significant[computed] = p <= 0.05
    return significant


def record_network(links, rng, leakage=0.3, n_nodes=N_NODES, n_times=N_TIMES):
    """Simulate mixed rhythms with links, each a (source, target, weight)."""
    signals = rng.standard_normal((n_nodes, n_times + 100))
    sent = signals.copy()
    for source, target, weight in links:
        signals[target, 2:] += weight * sent[source, :-2]
    for channel, peak in enumerate(rng.uniform(3, 25, n_nodes)):
        poles = [1, -1.4 * np.cos(2 * np.pi * peak / SFREQ), 0.49]
        signals[channel] = lfilter([1], poles, signals[channel])
    mixing = np.eye(n_nodes) + rng.uniform(0, leakage, (n_nodes, n_nodes))
    return mixing @ signals[:, 100:]


def _own_links(rng):
    return [(*rng.permutation(N_NODES)[:2], 0.4) for _ in range(3)]


def _own_sender(rng):
    sender, *targets = rng.permutation(N_NODES)[:5]
    return [(sender, target, 0.4) for target in targets]


def _shared_sender(rng):
    return [(0, 1 + target, 0.2) for target in rng.permutation(N_NODES - 1)[:4]]


# What each subject has. Only the last gives the group a flow: node 0 sends.
FLOWS = {
    "no link": lambda rng: [],
    "three links of their own": _own_links,
    "a sender of their own": _own_sender,
    "a shared sender": _shared_sender,
}


def run_flow_study(links, seed):
    """Return the tests of flow in a study whose subjects draw such ``links``.

    The second condition is drawn like the first or, for the shared sender, has no link.
    """
    rng, is_shared = np.random.default_rng(seed), links == "a shared sender"

    def analyse(draw):
        recordings = (record_network(draw(rng), rng) for _ in range(N_SUBJECTS))
        return [grev.check_time_reversal(x, sfreq=SFREQ) for x in recordings]

    options = {"n_permutations": 2 * N_PERMUTATIONS, "rng": rng}
    nodes, half = options | {"level": "nodes"}, N_NODES // 2
    halves = {"front": range(half), "back": range(half, N_NODES)}
    with mne.use_log_level("ERROR"):
        a, b = analyse(FLOWS[links]), analyse(FLOWS["no link" if is_shared else links])
        age = {"age": rng.normal(size=2 * N_SUBJECTS) + np.repeat([2, 0], N_SUBJECTS)}
        return {
            "nodes": grev.compare(a, **nodes),
            "nodes, paired": grev.compare(a, b, **nodes),
            "nodes, independent": grev.compare(a, b, paired=False, **nodes),
            "nodes, regression": grev.regress(a + b, age, "age", **nodes),
            "sets": grev.compare([x.average_nodes(halves) for x in a], **options),
            "links": grev.compare(a, **options),
        }


def flow_findings(links, seed):
    """Tell for each test whether it finds the shared sender, or else anything."""
    cells = 0 if links == "a shared sender" else ...
    tests = run_flow_study(links, seed)
    return {name: test.significant[cells].any() for name, test in tests.items()}


def slow_mixture(rng, n_nodes, n_sources, n_times=20_000):
    """Mix independent sources with rhythms at every time scale, at 500 Hz."""
    freqs = np.fft.rfftfreq(n_times, 1 / 500)
    peaks = np.exp(rng.uniform(np.log(1), np.log(100), (n_sources, 1)))
    gain = (1 + 4 / (1 + (5 * (freqs / peaks - 1)) ** 2)) / np.sqrt(1 + freqs)
    sources = np.fft.irfft(np.fft.rfft(rng.normal(size=(n_sources, n_times))) * gain)
    x = rng.normal(size=(n_nodes, n_sources)) @ sources
    return x / x.std() + 0.1 * rng.normal(size=x.shape)


# The data of one recording, and the keywords of its check. Only the last has links.
RECORDINGS = {
    "3 sources in 12 channels": (lambda rng: slow_mixture(rng, 12, 3), {"sfreq": 500}),
    "40 sources in 12 channels": (lambda r: slow_mixture(r, 12, 40), {"sfreq": 500}),
    "leakage": (lambda rng: record_network([], rng), {}),
    "leakage, bands": (
        lambda rng: record_network([], rng),
        {"bands": {"theta": (4, 7), "beta": (15, 25)}},
    ),
    "leakage, windows": (lambda rng: record_network([], rng), {"window": 5}),
    "a sender": (
        lambda rng: record_network(_shared_sender(rng), rng, n_times=6000),
        {},
    ),
}


def recording_findings(kind, seed):
    """Score the test of net outflow within one recording, and between two."""
    rng, (simulate, keywords) = np.random.default_rng(seed), RECORDINGS[kind]
    with mne.use_log_level("ERROR"):
        halves = np.split(simulate(rng), 2, axis=1)
        whole, a, b = (
            grev.check_time_reversal(x, align=None, **{"sfreq": SFREQ} | keywords)
            for x in (np.hstack(halves), *halves)
        )
        flow, change = whole.net_outflow(), grev.compare(a, b, level="nodes")
    cells = 0 if kind == "a sender" else ...
    return {
        "finding": flow.significant[cells].any(),
        "p < 0.05": np.mean(flow.get_data("p")[cells] < 0.05),
        "halves differ": change.significant.any(),
    }


def tabulate_flow(findings, cases, n_studies, n_jobs):
    """Print the share of studies with a finding, for each case."""
    rows = {}
    for index, case in enumerate(cases):
        jobs = (delayed(findings)(case, [index, seed]) for seed in range(n_studies))
        rows[case] = 100 * pd.DataFrame(Parallel(n_jobs)(jobs)).mean()
        print(case, rows[case].round(1).to_dict(), file=sys.stderr)
    print(pd.DataFrame(rows).T.to_string(float_format="{:.1f}".format), flush=True)


def tabulate(cases, planted, n_studies, n_jobs):
    """Print the share of studies with any finding, or with the planted one."""
    rows = {}
    for index, case in enumerate(cases):
        studies = Parallel(n_jobs)(
            delayed(run_study)(*case, [index, seed], planted)
            for seed in range(n_studies)
        )
        cells = np.s_[:, 0, 1] if planted else ...
        found = {key: np.concatenate([s[key] for s in studies]) for key in studies[0]}
        rows[case] = {
            design: 100 * np.mean([test.any() for test in tests[cells]])
            for design, tests in found.items()
        }
        print(case, rows[case], file=sys.stderr)
    table = pd.DataFrame(rows).T.rename_axis(["measure", "channels", "data", "order"])
    table.loc["all", "", "", ""] = table.mean()
    print(table.to_string(float_format="{:.1f}".format, na_rep="-"), flush=True)


def main():
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["links", "flow", "recording"])
    parser.add_argument("--studies", type=int, default=20)
    parser.add_argument("--n-jobs", type=int, default=1)
    args = parser.parse_args()
    if "flow" in args.parts:
        print("Studies that find a flow (%), which only a shared sender has")
        tabulate_flow(flow_findings, FLOWS, args.studies, args.n_jobs)
    if "recording" in args.parts:
        print("\nRecordings in which a node's net outflow is significant (%)")
        tabulate_flow(recording_findings, RECORDINGS, args.studies, args.n_jobs)
    if "links" not in args.parts:
        return
    cases = [(x, *condition) for x in ANALYSES for condition in CONDITIONS]
    print("\nNull studies with any finding (%)")
    tabulate(cases, 0.0, args.studies, args.n_jobs)
    print("\nStudies that find a link's weight raised by 0.07 (%)")
    coupled = [case for case in cases if case[1] == "coupled"]
    tabulate(coupled, 0.07, max(1, args.studies // 4), args.n_jobs)


if __name__ == "__main__":
    main()
