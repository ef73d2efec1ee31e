"""Time the public calls against peers and the plain matrix products, in one run.

    python benchmarks/speed.py [--release FOLDER] [PART ...]

prints the tables of docs/performance.md. See peers.py for what to install. The folder
is a checkout of release 0.2.0 (commit 8fd0f42), against which the calls of study.py are
timed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import cache, partial
from pathlib import Path

import mne
import numpy as np
import peers
import scenarios
import study
from peers import seconds

import mne_grev as grev

HERE = Path(__file__).parent
USUAL, TINY = (64, 60_000), (4, 5000)
# The default check tries orders up to this at each of its scales.
LADDER_LAGS = 16
signals = cache(study.mixture)


def recording(n, n_times, epoch=None, hum=False):
    """Return those signals as Raw, or as Epochs of ``epoch`` samples."""
    x = signals(n, n_times)
    if hum:
        x = scenarios.add_hum(np.random.default_rng(0), x, 50.02, 1)
    return scenarios.as_epochs(x, epoch) if epoch else scenarios.as_raw(x)


@cache
def reference(name, n, n_times, *args):
    """Time a peer once for each size."""
    return getattr(peers, name)(signals(n, n_times), *args)


@cache
def plain_products(n, n_times, order):
    """Time the products in a new process, where they run fastest."""
    call = f"peers.products(speed.signals({n}, {n_times}), {order})"
    code = f"import peers, speed; print({call})"
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=HERE))


def header(*columns):
    """Start a table."""
    print("\n| " + " | ".join(columns) + " |\n|" + " --- |" * len(columns))


def row(*cells):
    """Print a row, with numbers to two or three digits."""
    text = (
        c if isinstance(c, str) else f"{c:,.0f}" if c >= 10 else f"{c:.2g}"
        for c in cells
    )
    print("| " + " | ".join(text) + " |", flush=True)


def cell(label, call, size, order, peer=None, *args, **kind):
    """Time one call on one kind of data, against a peer and the plain products."""
    plain = plain_products(*size, order)
    ours = seconds(partial(call, recording(*size, **kind)))
    n, n_times = size
    data = f"{n} x {n_times:,}" + ", hum" * kind.get("hum", False)
    if epoch := kind.get("epoch"):
        data += f", {n_times // epoch:,} epochs"
    name = peer.removesuffix("_order").replace("_", "-") if peer else ""
    ratio = reference(peer, *size, *(args or [order])) / ours if peer else ""
    row(label, data, str(order), ours, ours / plain, name, ratio)


def cells():
    """Print the times against peers."""
    header("Call", "Data", "Order", "Seconds", "x products", "Peer", "Times faster")

    def timed(label, function, size, order, peer, kind=None, **keywords):
        call = partial(function, order=order, **keywords)
        cell(label, call, size, order, peer, **(kind or {}))

    granger, check = grev.granger, grev.check_time_reversal
    for size, order in (TINY, 5), ((19, 5000), 10), (USUAL, 10), (USUAL, 40):
        timed("`granger`, F-test", granger, size, order, "widestats", test="f")
    timed("Conditional", granger, USUAL, 10, "pytorch_mvgc", test="f", conditional=True)
    for size, order in (TINY, 5), (USUAL, 10):
        timed("`spectral_granger`", grev.spectral_granger, size, order, "nitime")
    cell("`select_order`", grev.select_order, USUAL, 25, "statsmodels_order")
    for size in TINY, USUAL:
        timed("Check", check, size, 10, "mne_connectivity")
    timed("Check", check, USUAL, 10, "widestats", {"epoch": 50, "hum": True})
    timed("Check, three bands", check, USUAL, 10, "widestats", bands=study.BANDS)
    timed("Check, conditional", check, USUAL, 10, "widestats", conditional=True)
    for size, peer in (USUAL, "widestats"), ((306, 150_000), None):
        cell("Check, all defaults", check, size, LADDER_LAGS, peer, 10)


def studies(release):
    """Print the times of a study's calls, here and in an earlier release."""
    header("Call", "Seconds", "Earlier release", "Times faster")

    def times_of(tree):
        path = os.environ | {"PYTHONPATH": str(Path(tree).resolve())}
        command = [sys.executable, HERE / "study.py"]
        return json.loads(subprocess.check_output(command, env=path))

    earlier, ours = times_of(release), times_of(HERE.parent)
    for name, taken in ours.items():
        row(name, taken, earlier[name], earlier[name] / taken)
    peer = peers.mne_connectivity(study.mixture(204, 18_000), 20, node_size=3)
    row("Regions: mne-connectivity", peer, "", peer / ours[study.REGIONS_IN_A_BAND])


def features():
    """Print the times of the calls that have no peer."""
    header("Call", "Data", "Seconds")
    for n, minutes in (64, 3), (306, 10):
        rng = np.random.default_rng(0)
        sources = scenarios.rhythms(rng, n + 8, 15_000 * minutes)
        for source in 0, 2:
            sources = scenarios.add_link(sources, source, source + 1, 5, 0.6)
        raw = scenarios.as_raw(scenarios.mix(rng, sources, n))
        data = f"{n} channels, {minutes} minutes, two links"
        search = partial(grev.find_interactions, raw, rng=0)
        row("`find_interactions`", data, seconds(search))
    raw = recording(*USUAL)
    row("`diagnose`", "64 channels, 4 minutes", seconds(lambda: grev.diagnose(raw)))
    epochs = recording(64, 200 * 375, 375)
    a, b = epochs[:100], epochs[100:]
    both = mne.concatenate_epochs([a, b])
    both.events[100:, 2], both.event_id = 2, {"a": 1, "b": 2}
    for name, keywords in ("", {}), (", three bands", {"bands": study.BANDS}):
        data, keywords = "64 channels, 200 trials" + name, keywords | {"order": 10}
        contrast = partial(grev.contrast, both, "a", "b", rng=0, **keywords)
        check = partial(grev.check_time_reversal, **keywords)
        row("`contrast`", data, seconds(contrast))
        row("Its two checks", data, seconds(lambda c=check: (c(a), c(b))))


def peak_megabytes(call):
    """Return the most memory that a call allocates."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def memory():
    """Print the peaks of memory."""
    header("Check", "Peak beyond the data, MB")
    raw = recording(306, 150_000)
    row(
        "306 channels, 10 minutes, defaults",
        peak_megabytes(lambda: grev.check_time_reversal(raw)),
    )
    with tempfile.TemporaryDirectory() as folder:
        for minutes in 6, 60:
            path = Path(folder, f"{minutes}_raw.fif")
            recording(64, 900_000).crop(0, 60 * minutes - 0.004).save(path)
            call = partial(grev.check_time_reversal, mne.io.read_raw(path))
            row(f"64 channels, {minutes} minutes, from a file", peak_megabytes(call))


def python(*arguments):
    """Time a whole process."""
    return seconds(
        lambda: subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True
        ),
        3,
    )


def around():
    """Print the times of what surrounds an analysis."""
    import matplotlib.pyplot as plt

    header("Job", "Seconds")
    start = "from mne import Epochs; from mne.io import Raw; "
    base = python("-c", start)
    for code in "import mne_grev", "from mne_grev import check_time_reversal":
        row(
            f"`{code}`, beyond MNE's Raw and Epochs",
            max(0, python("-c", start + code) - base),
        )
    raw = recording(306, 15_000)
    points = np.random.default_rng(0).standard_normal((306, 3))
    points[:, 2] = abs(points[:, 2])
    points *= 0.09 / np.linalg.norm(points, axis=1, keepdims=True)
    raw.set_montage(
        mne.channels.make_dig_montage(
            dict(zip(raw.ch_names, points, strict=True)), coord_frame="head"
        )
    )
    check = grev.check_time_reversal(raw, order=5)
    for plot in "plot_matrix", "plot_graph", "plot_flow":
        row(
            f"`{plot}`, 306 channels, drawn",
            seconds(lambda p=plot: getattr(check, p)(show=False).canvas.draw()),
        )
        plt.close("all")
    row("`to_data_frame`, 306 channels", seconds(check.to_data_frame))
    subjects = [
        grev.granger(part, sfreq=250, order=5)
        for part in np.split(signals(64, 60_000), 24, axis=1)
    ]
    row(
        "`compare`, 12 pairs, 64 channels",
        seconds(lambda: grev.compare(subjects[:12], subjects[12:], rng=0)),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "check-grev.h5")
        row("`save`, 306 channels", seconds(lambda: check.save(path, overwrite=True)))
        row("`read_granger`, 306 channels", seconds(lambda: grev.read_granger(path)))
        recording(64, 60_000).save(path := Path(folder, "raw.fif"))
        command = (
            "-m",
            "mne_grev",
            "check",
            path,
            "--out",
            Path(folder, "out"),
            "--overwrite",
        )
        row("`mne-grev check`, 64 x 60,000, whole process", python(*command))


def main():
    """Run the parts asked for."""
    parts = {part.__name__: part for part in (cells, features, memory, around)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join([*parts, "studies"]))
    parser.add_argument("--release", type=Path)
    args = parser.parse_args()
    if args.release:
        parts["studies"] = partial(studies, args.release)
    mne.set_log_level("ERROR")
    warnings.filterwarnings("ignore", "The order chosen")
    for name in args.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
