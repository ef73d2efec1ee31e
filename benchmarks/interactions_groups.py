"""Measure the search for the interactions that subjects share.

    python benchmarks/interactions_groups.py DATA [--studies 40] [--tables errors ...]

prints the group tables of docs/sources.md. ``interactions.py`` describes DATA.
"""

import argparse
import warnings

import heads
import mne
import numpy as np
from interactions import CAP_32, SAME, Bench, cosines, found_again, header, row

import mne_grev as grev

SFREQ, N_BACKGROUND, N_RHYTHMS = 100, 100, 12
N_PLACES = N_RHYTHMS + N_BACKGROUND


def subject(rng, gain, links, seconds):
    """Simulate rhythms in pink noise. A link is (sender, receiver, Hz, seconds)."""
    n_times = seconds * SFREQ
    sources = heads.draw_rhythms(rng, N_RHYTHMS, n_times, SFREQ)
    for sender, receiver, freq, delay in links:
        (sources[sender],) = heads.draw_rhythms(rng, 1, n_times, SFREQ, [freq])
        turn = np.exp(-2j * np.pi * np.fft.rfftfreq(n_times, 1 / SFREQ) * delay)
        sent = np.fft.irfft(np.fft.rfft(sources[sender]) * turn)
        sources[receiver] = 0.8 * sources[receiver] + 0.6 * sent
    own, others = gain[:, :N_RHYTHMS], gain[:, N_RHYTHMS:]
    rhythms = own / np.linalg.norm(own, axis=0) @ sources
    background = others @ heads.pink(rng, N_BACKGROUND, n_times)
    data = rhythms / rhythms.std() + background / background.std()
    return data + 0.1 * rng.standard_normal(data.shape)


def study(head, seed, shared, own, n_subjects=12, spread=0.3, seconds=40, runs=1):
    """Return each subject's runs, and the patterns of the first two sources.

    Those two lie at the same places in all subjects, and are linked in the first
    ``shared`` subjects, whose rhythms differ by up to 10% and delays by up to 20%. Each
    subject adds to their patterns another dipole's, of the size ``spread``, and has
    ``own`` links between sources at places of their own.
    """
    rng, cortex = np.random.default_rng(seed), np.flatnonzero(head.regions >= 0)

    def dipoles(count):
        gain = head.gain[:, rng.choice(cortex, count, replace=False)]
        return gain - gain.mean(axis=0)

    def unit(gain):
        return gain / np.linalg.norm(gain, axis=0)

    def link(sender):
        return sender, sender + 1, rng.choice([6, 10, 20]), rng.uniform(0.01, 0.04)

    common, (*of_all, delay), raws = unit(dipoles(2)), link(0), {}
    for number in range(n_subjects):
        gain = dipoles(N_PLACES)
        gain[:, :2] = common + spread * unit(gain[:, :2])
        links = [(*of_all, delay * rng.uniform(0.8, 1.2))] * (number < shared)
        links += [link(2 * i + 2) for i in range(own)]
        data = subject(rng, gain, links, runs * seconds)
        info, size = head.as_raw(data, SFREQ).info, 1e-5 * rng.uniform(0.5, 2)
        parts = np.split(size * data, runs, axis=1)
        raws[f"sub-{number}"] = [mne.io.RawArray(part, info) for part in parts]
    return raws, common.T[None]


def table_errors(bench, n):
    """Print how many studies with no shared link have any interaction."""
    head = bench.other.pick(CAP_32.split())
    header("No shared link", "Studies", "With any interaction", "With a stable one")
    rows = {
        "12 subjects, no link": (0, 0, 12),
        "12 subjects, two links of their own": (0, 2, 12),
        "6 subjects, two links of their own": (0, 2, 6),
    }
    for number, (title, design) in enumerate(rows.items()):
        counts = 0
        for seed in range(2 * n):
            raws, _ = study(head, [number, seed, 2], *design)
            found = grev.find_interactions(raws, rng=seed)
            counts += np.array([len(found) > 0, found.stable.any()], int)
        row(title, 2 * n, *counts)


def table_power(bench, n):
    """Print how often the shared link is found, with its direction."""
    cap = bench.other.pick(CAP_32.split())
    header("Subjects of 40 s", "Studies", "Right", "And stable", "Backwards", "Others")
    rows = {
        "12, with no other link": (cap, n, 12, 0),
        "12, with two links of their own": (cap, n, 12, 2),
        "The same, 64 channels": (bench.other, n // 2, 12, 2),
        "The same, patterns twice as varied": (cap, n // 2, 12, 2, 12, 0.6),
        "8 of the 12 have the link": (cap, n // 2, 8, 2),
        "6, with two links of their own": (cap, n // 2, 6, 2, 6),
    }
    for number, (title, (head, n_studies, *design)) in enumerate(rows.items()):
        counts = 0
        for seed in range(n_studies):
            raws, truth = study(head, [number, seed, 3], *design)
            found = grev.find_interactions(raws, rng=seed)
            same, turned = (
                cosines(found, x)[:, 0] > SAME for x in (truth, truth[:, ::-1])
            )
            right, backwards = same & found.directed, turned & ~same & found.directed
            others = found.stable & ~same & ~turned
            kinds = right, right & found.stable, backwards, others
            counts += np.array([kind.any() for kind in kinds], int)
        row(title, n_studies, *counts)


def _net(sources):
    """Return each subject's net time-reversed GC from the first sender."""
    pair = ["sender 0", "receiver 0"]
    checks = (grev.check_time_reversal(x, picks=pair, order=10) for x in sources)
    return np.array([check.get_data("trgc")[0, 1] for check in checks])


def table_bias(bench, n):
    """Print by how much a link is stronger in the searched run than in one like it."""
    head, ratios = bench.other.pick(CAP_32.split()), []
    for seed in range(n // 2):
        runs, _ = study(head, [seed, 4], 8, 2, 8, seconds=15, runs=2)
        both = [{name: own[i] for name, own in runs.items()} for i in (0, 1)]
        found = grev.find_interactions(both[0], rng=seed)
        if len(found):
            with warnings.catch_warnings(action="ignore"):
                of_all = [_net(found.get_sources(list(x.values()))) for x in both]
            of_others = [_net(found.get_sources(x).values()) for x in both]
            ratios.append(np.mean([of_all, of_others], axis=-1))
    header("Filters", "Studies", "Searched run", "Other run")
    titles = "Of all subjects", "Of the other subjects"
    for title, means in zip(titles, np.mean(ratios, axis=0), strict=True):
        row(title, len(ratios), *(f"{mean:.3f}" for mean in means))


def table_real(bench, n):
    """Print what two independent halves of the arithmetic study's subjects share."""
    header(
        "Data",
        "Searches",
        "Interactions",
        "Stable",
        "Found again",
        "Directions",
        "Significant in the other half",
    )
    for task in "rest", "task":
        raws, counts = bench.arithmetic(task), 0
        for seed in range(max(n // 10, 1)):
            names = np.random.default_rng(seed).permutation(list(raws))
            halves = [{name: raws[name] for name in x} for x in np.split(names, 2)]
            searches = [grev.find_interactions(half, rng=0) for half in halves]
            for one, other in (0, 1), (1, 0):
                found = searches[one]
                again = found_again(found, searches[other]) & found.stable
                directed = np.flatnonzero(found.stable & found.directed)
                held = sum(_holds(found, i, halves[other]) for i in directed)
                sizes = len(found), found.stable.sum(), again.sum(), len(directed)
                counts += np.array([1, *sizes, held])
        row(f"Nine subjects, {task}", *counts)
    whole = [
        grev.find_interactions(bench.arithmetic(t), rng=0) for t in ("rest", "task")
    ]
    for found, other in whole, whole[::-1]:
        print(f"\n{found}\nIn the other condition: {found_again(found, other)}")


def _holds(found, number, subjects):
    """Test an interaction's direction in subjects who were not searched."""
    pair = [f"sender {number}", f"receiver {number}"]
    sources = found.get_sources(subjects).values()
    checks = [grev.check_time_reversal(x, picks=pair, order=16) for x in sources]
    return grev.compare(checks, measure="trgc", rng=0).significant[0, 1]


TABLES = {
    "errors": table_errors,
    "power": table_power,
    "bias": table_bias,
    "real": table_real,
}


def main():
    """Print the tables that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder of heads and recordings")
    parser.add_argument("--studies", type=int, default=40, help="studies in a full row")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    mne.set_log_level("error")
    bench = Bench(arguments.data)
    for name in arguments.tables:
        TABLES[name](bench, arguments.studies)


if __name__ == "__main__":
    main()
