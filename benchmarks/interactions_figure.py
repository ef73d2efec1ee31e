"""Draw the sensor links beside the few interactions behind them.

    python benchmarks/interactions_figure.py DATA

writes docs/figures/interactions.png. DATA is the folder that interactions.py describes.
"""

import sys
from pathlib import Path

import heads
import interactions
import matplotlib.pyplot as plt
import mne

import mne_grev as grev
from mne_grev.viz.figure import BLUE, ORANGE
from mne_grev.viz.interactions import arrow_style, draw_pattern, draw_places
from mne_grev.viz.layout import project_on_brain

MOST_SHOWN = 3


def draw(figure, raw, forward, title, truth=None):
    """Fill a row with the confirmed sensor links, the patterns and their places."""
    check = grev.check_time_reversal(raw)
    found = grev.find_interactions(raw, forward=forward, rng=0)
    shown = [
        i
        for i in range(len(found))
        if found.stable[i] and found.directed[i] and not any(found.artefacts[i])
    ]
    shown = shown[:MOST_SHOWN]
    figure.suptitle(title, fontweight="bold")
    left, middle, right = figure.subfigures(1, 3, width_ratios=[1.15, 0.9, 0.9])
    sensors = left.subplots()
    check.plot_graph(
        links="confirmed", n_links=len(raw.ch_names) ** 2, axes=sensors, show=False
    )
    left.suptitle(f"{check.confirmed.sum():,} confirmed sensor links", fontsize=11)

    n_stable = found.stable.sum()
    some = f"{len(shown)} of " * int(len(shown) < n_stable)
    middle.suptitle(f"{some}{n_stable} stable interactions", fontsize=11)
    rows = middle.subplots(len(shown), 3, width_ratios=[1, 0.6, 1], squeeze=False)
    for number, (sender, between, receiver) in zip(shown, rows, strict=True):
        draw_pattern(sender, found, found.patterns[number, 0])
        draw_pattern(receiver, found, found.patterns[number, 1])
        between.annotate("", (1, 0.5), (0, 0.5), arrowprops=arrow_style(found, number))
        label = (
            f"{found.peak_freqs[number]:.0f} Hz\n{1000 * found.delays[number]:.0f} ms"
        )
        between.text(
            0.5, 0.5, label, ha="center", va="center", linespacing=2.2, fontsize=9
        )
        between.set_axis_off()

    brain = right.subplots()
    draw_places(brain, found, shown, "top")
    right.suptitle("Their places", fontsize=11)
    brain.plot([], [], "o", color=BLUE, label="Sender")
    brain.plot([], [], "o", color=ORANGE, label="Receiver")
    if truth is not None:
        xy = project_on_brain(truth.reshape(-1, 3), "top", found.brain_box)
        brain.plot(*xy.T, "k+", label="True", zorder=4)
    if not found.placed[shown].all():
        brain.plot([], [], "o", color="0.4", fillstyle="none", label="Place not known")
    right.legend(
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=8,
        columnspacing=0.6,
    )


def main(folder):
    """Draw one simulation and one real recording."""
    mne.set_log_level("error")
    bench = interactions.Bench(folder)
    figure = plt.figure(figsize=(10, 8.6), layout="constrained")
    top, bottom = figure.subfigures(2)
    simulated = heads.benchmark_b(bench.other, 0, "three links")
    draw(
        top,
        simulated.raw,
        bench.forward,
        "Simulated: three true links",
        simulated.positions,
    )
    raw = mne.io.read_raw(bench.folder / "rest/lowpassed.edf", preload=True)
    raw.set_montage("easycap-M1", match_case=False)
    draw(bottom, raw, "sphere", "Real: resting EEG")
    figure.savefig(Path(__file__).parents[1] / "docs/figures/interactions.png", dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
