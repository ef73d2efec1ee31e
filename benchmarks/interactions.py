"""Measure how well interacting sources are found.

    python benchmarks/interactions.py DATA [--sets 20] [--tables a b null ...]

prints the tables of docs/sources.md. DATA holds the folder ``head`` that ``heads.py``
describes, and these real recordings: ``eegmmidb/*.edf`` (PhysioNet's EEG Motor
Movement/Imagery Dataset), ``arithmetic/sub-*_task-{rest,task}.edf`` (its EEG During
Mental Arithmetic Tasks), ``eeglab/eeglab_data.set``, ``rest/lowpassed.edf`` and
``meg/sample_audvis_5s_raw.fif``, of which only the helmet is used.
"""

import argparse
from functools import cache
from pathlib import Path

import heads
import mne
import numpy as np

import mne_grev as grev

NEAR = 0.025  # metres within which a source counts as found
SAME = 0.8  # the cosine above which two patterns count as the same
CAP_19 = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"
CAP_32 = CAP_19 + " AF3 AF4 FC5 FC1 FC2 FC6 CP5 CP1 CP2 CP6 PO3 PO4 Oz"


class Bench:
    """The head models and recordings of a data folder."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.forward = heads.read_forward(self.folder / "head")
        self.labels = heads.read_labels(self.folder / "head")
        self.same = heads.head_of(self.forward, self.labels)
        self.other = heads.other_head(self.folder / "head", self.same)

    def meg(self):
        """Return the forward model and the head of a 306-channel helmet."""
        info = mne.io.read_info(self.folder / "meg/sample_audvis_5s_raw.fif")
        info = mne.pick_info(info, mne.pick_types(info, meg=True, exclude=[]))
        forward = heads.meg_forward(self.folder / "head", info)
        return forward, heads.head_of(forward, self.labels)

    def recordings(self):
        """Yield the name and the scalp EEG of each real recording."""
        files = sorted(self.folder.glob("eegmmidb/*.edf"))
        files += [
            self.folder / "eeglab/eeglab_data.set",
            self.folder / "rest/lowpassed.edf",
        ]
        for file in files:
            yield file.stem, mne.io.read_raw(file, preload=True)

    def arithmetic(self, task):
        """Return each subject's 19 electrodes at "rest" or in the "task"."""
        raws = {}
        for file in sorted(self.folder.glob(f"arithmetic/*_task-{task}.edf")):
            raw = mne.io.read_raw(file, preload=True, infer_types=True)
            raw = raw.pick("eeg").drop_channels("A2-A1")
            raws[file.name.partition("_")[0]] = raw.set_montage("colin27_1005")
        return raws


def cosines(found, patterns):
    """Return the worse end's cosine with each pair of patterns, (k, n_pairs)."""

    def unit(x):
        x = x - x.mean(axis=-1, keepdims=True)
        return x / np.linalg.norm(x, axis=-1, keepdims=True)

    return np.abs(np.vecdot(unit(found.patterns)[:, None], unit(patterns))).min(axis=-1)


def found_again(found, other):
    """Mark the interactions whose two patterns another search has, in either order."""
    both = np.concatenate([other.patterns, other.patterns[:, ::-1]])
    return cosines(found, both).max(axis=1, initial=0) > SAME


def score(found, truth, labels):
    """Count true, reported, right, exact and backwards links, and feedback.

    A link is right if it is established in the true direction with both ends within
    25 mm, and exact if both regions are the true ones. A true link counts once.
    """

    def near(positions):
        distances = np.linalg.norm(positions[:, None] - truth.positions, axis=-1)
        return (distances.max(axis=-1) < NEAR) & found.directed[:, None]

    right, turned = near(found.positions), near(found.positions[:, ::-1])
    names = [[labels[region].name for region in pair] for pair in truth.regions]
    return np.array(
        [
            len(truth.positions),
            len(found),
            min(right.any(axis=0).sum(), right.any(axis=1).sum()),
            sum(pair in found.regions for pair in names),
            (turned.any(axis=1) & ~right.any(axis=1)).sum(),
            found.feedback.sum(),
        ]
    )


def score_stability(found, truth):
    """Count the true links that are found and stable, and the intervals that hold.

    Here a link is found if both patterns are the true ones, wherever they are placed.
    """
    cosine = cosines(found, truth.patterns)
    numbers, links = np.nonzero((cosine > SAME) & (cosine == cosine.max(0, initial=0)))
    stable = found.stable[numbers]
    n_false = found.stable.sum() - len(set(numbers[stable]))
    numbers, links = numbers[stable], links[stable]
    low, high = found.delay_intervals[numbers].T
    errors = np.linalg.norm(found.positions[numbers] - truth.positions[links], axis=-1)
    return np.array(
        [
            len(stable),
            stable.sum(),
            n_false,
            np.sum((low <= truth.delays[links]) & (truth.delays[links] <= high)),
            np.sum(errors <= found.position_radii[numbers]),
        ]
    )


def row(*cells):
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    """Print the head of a Markdown table."""
    print()
    row(*cells)
    row(*["---"] * len(cells))


def scored_rows(bench, rows):
    """Print the counts for each (title, forward model, simulation, data sets)."""
    header(
        "Data",
        "Sets",
        "True",
        "Reported",
        "Right",
        "Regions exact",
        "Backwards",
        "Feedback",
    )
    stability = []
    for number, (title, forward, simulate, n_sets) in enumerate(rows):
        total = recurring = 0
        for seed in range(n_sets):
            truth = simulate([number, seed, 1])
            found = grev.find_interactions(
                truth.raw, forward=forward, labels=bench.labels, rng=0
            )
            total += score(found, truth, bench.labels)
            recurring += score_stability(found, truth)
        row(title, n_sets, *total)
        stability.append((title, total[0], *recurring))
    header(
        "Data",
        "True",
        "Found",
        "Stable",
        "Stable but not true",
        "Delay in its interval",
        "Ends in their radius",
    )
    for cells in stability:
        row(*cells)


def table_a(bench, n):
    """Print benchmark A."""

    def a(head, weight=0.6):
        return bench.forward, lambda seed: heads.benchmark_a(head, seed, weight)

    scored_rows(
        bench,
        [
            ("On the analysis head", *a(bench.same), n),
            ("On the other head", *a(bench.other), n),
            ("Signal weight 0.3", *a(bench.same, 0.3), n),
            ("Signal weight 0.9", *a(bench.same, 0.9), n // 4),
        ],
    )


def table_b(bench, n):
    """Print benchmark B."""

    def b(network, head=bench.other, duration=180, forward=bench.forward):
        return forward, lambda seed: heads.benchmark_b(head, seed, network, duration)

    meg_forward, meg_head = bench.meg()
    scored_rows(
        bench,
        [
            ("Three separate links", *b("three links"), n // 2),
            ("Hub", *b("hub"), n),
            ("Chain", *b("chain"), n // 2),
            ("Two senders", *b("two senders"), n // 2),
            ("Feedback", *b("feedback"), n // 2),
            ("Two links, 60 s", *b("two links", duration=60), n // 2),
            (
                "Two links, 32 channels",
                *b("two links", bench.other.pick(CAP_32.split())),
                n // 2,
            ),
            (
                "Two links, 19 channels",
                *b("two links", bench.other.pick(CAP_19.split())),
                n // 2,
            ),
            ("Two links, MEG", *b("two links", meg_head, forward=meg_forward), n // 4),
        ],
    )


def _changed(raw, change):
    return raw.copy().apply_function(change, channel_wise=False)


def with_bursts(raw, rng):
    """Let all channels swell together, up to tenfold, for a second now and then."""
    levels = np.where(rng.random(raw.n_times // 200 + 1) < 0.1, rng.uniform(3, 10), 1)
    envelope = np.convolve(np.repeat(levels, 200), np.hanning(41) / 20, "same")
    return _changed(raw, lambda x: x * envelope[: raw.n_times])


def filtered(raw, rng):
    """Band-pass the data from 1 to 30 Hz, and take the average reference."""
    return raw.copy().filter(1, 30).set_eeg_reference()


def with_delays(raw, rng):
    """Read the channels in turn, within one sample, as a single converter does."""
    lags = np.arange(len(raw.ch_names))[:, None] / len(raw.ch_names)
    turn = np.exp(2j * np.pi * np.fft.rfftfreq(raw.n_times) * lags)
    return _changed(raw, lambda x: np.fft.irfft(np.fft.rfft(x) * turn, raw.n_times))


def with_evoked(raw, rng):
    """Cut epochs of a second, and add a response that travels over the channels."""
    epochs = mne.make_fixed_length_epochs(raw, 1, preload=True)
    peaks = rng.uniform(0.2, 0.4, (len(raw.ch_names), 1))
    wave = 3e-5 * np.exp(-(((epochs.times - peaks) / 0.03) ** 2))
    return mne.EpochsArray(epochs.get_data() + wave, epochs.info)


def blocks_reversed(raw, rng):
    """Reverse a random half of the stretches of 2 s in time."""
    length = int(2 * raw.info["sfreq"])
    x = raw.get_data(stop=(raw.n_times // length - 1) * length)
    blocks = x.reshape(len(x), -1, length)
    turned = rng.random(blocks.shape[1]) < 0.5
    blocks[:, turned] = blocks[:, turned, ::-1]
    return mne.io.RawArray(x, raw.info)


def table_null(bench, n):
    """Print how many data sets without a link have any interaction."""
    header("No link", "Sets", "With any interaction")

    @cache
    def plain(seed):
        return heads.benchmark_b(bench.other, [99, seed], "none", 60).raw

    def count(title, data):
        found = [
            len(grev.find_interactions(x, rng=seed)) for seed, x in enumerate(data)
        ]
        row(title, len(found), np.count_nonzero(found))

    rng = np.random.default_rng(0)
    count("Benchmark B, 60 s", map(plain, range(2 * n)))
    for title, change in {
        "With bursts": with_bursts,
        "Filtered to 1-30 Hz, average reference": filtered,
        "Channels read in turn": with_delays,
        "Epochs with an evoked response": with_evoked,
    }.items():
        count(title, (change(plain(seed), rng) for seed in range(n)))
    real = (
        blocks_reversed(raw, rng)
        for _, raw in bench.recordings()
        for _ in range(n // 5)
    )
    count("Real EEG, blocks of 2 s reversed at random", real)


def table_recurrence(bench, n):
    """Print how many interactions of real EEG another search finds again."""
    header(
        "Other search",
        "Pairs",
        "Stable",
        "Found again",
        "Stable, unmarked",
        "Found again",
        "Not stable",
        "Found again",
    )

    def count(title, pairs):
        total, n_pairs = 0, 0
        for pair in pairs:
            searches = [grev.find_interactions(raw, rng=0) for raw in pair]
            for found, other in (searches, searches[::-1]):
                again = found_again(found, other)
                unmarked = np.array([not any(m) for m in found.artefacts], bool)
                kinds = found.stable, found.stable & unmarked, ~found.stable
                total += np.ravel([[k.sum(), (k & again).sum()] for k in kinds])
            n_pairs += 1
        row(title, n_pairs, *total)

    def halves(raw):
        middle = raw.times[-1] / 2
        return raw.copy().crop(0, middle), raw.copy().crop(middle)

    def referenced(raw):
        return raw, raw.copy().set_eeg_reference([raw.ch_names[10]])

    caps, rest = dict(bench.recordings()), bench.arithmetic("rest")
    task = bench.arithmetic("task").values()
    count("Other half, 30 to 64 channels", map(halves, caps.values()))
    count("Other half, 19 channels at rest", map(halves, rest.values()))
    count("Other half, 19 channels counting", map(halves, task))
    count("Rest and counting", zip(rest.values(), task, strict=True))
    eyes = ([caps[f"S00{i}R0{run}"] for run in (1, 2)] for i in (1, 2, 3))
    count("Eyes open and closed", eyes)
    sound = [caps[name] for name in ("eeglab_data", "lowpassed")]
    delayed = [caps[f"S00{i}R02"] for i in (1, 2, 3)]
    count("Other reference", map(referenced, sound))
    count("Other reference, with equipment delays", map(referenced, delayed))


def table_peers(bench, n):
    """Print what region and sensor matrices make of benchmark A's two links."""
    header(
        "Data sets",
        "Mean percentile rank",
        "True links in the top two",
        "Region links confirmed",
        "Sensor links confirmed",
    )
    ranks, top, regions, sensors = [], 0, [], []
    keywords = {"forward": bench.forward, "nodes": bench.labels}
    for seed in range(max(n // 4, 1)):
        truth = heads.benchmark_a(bench.same, [0, seed, 1])
        published = grev.check_time_reversal(
            truth.raw, order=30, bands={"alpha": (8, 12)}, **keywords
        )
        trgc = published.get_data("trgc")[..., 0]
        above = [np.sum(np.abs(trgc) > abs(trgc[*pair])) // 2 for pair in truth.regions]
        ranks += [1 - count / (len(trgc) * (len(trgc) - 1) / 2) for count in above]
        top += sum(count < 2 for count in above)
        regions.append(published.confirmed.sum())
        sensors.append(grev.check_time_reversal(truth.raw).confirmed.sum())
    spans = (f"{min(counts)}-{max(counts)}" for counts in (regions, sensors))
    row(len(regions), f"{np.mean(ranks):.3f}", f"{top} of {len(ranks)}", *spans)


TABLES = {
    "a": table_a,
    "b": table_b,
    "null": table_null,
    "recurrence": table_recurrence,
    "peers": table_peers,
}


def main():
    """Print the tables that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder of heads and recordings")
    parser.add_argument("--sets", type=int, default=20, help="data sets in a full row")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    mne.set_log_level("error")
    bench = Bench(arguments.data)
    for name in arguments.tables:
        TABLES[name](bench, arguments.sets)


if __name__ == "__main__":
    main()
