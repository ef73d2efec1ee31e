"""Draw one link of a real recording by the VAR model, by multitapers and by the index.

    python benchmarks/order_free_figure.py FILE

writes docs/figures/without-an-order.png. FILE is EEGLAB's tutorial recording.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np

import mne_grev as grev
from mne_grev.viz.figure import BLUE, ORANGE

BAND = {"alpha": (7, 14)}
METHODS = {"var": ("VAR model", BLUE), "multitaper": ("Multitaper", ORANGE)}


def draw_spectra(axes, raw, link):
    """Draw a link's GC, and its mTRGC with 95% intervals."""
    freqs, ends = np.arange(2, 40.5, 0.5), ([link[0]], [link[1]])
    for method, (label, colour) in METHODS.items():
        check = grev.check_time_reversal(raw, method=method, freqs=freqs, indices=ends)
        low, high = check.confidence_interval("mtrgc")
        cell = tuple(map(check.names.index, link))
        axes[0].plot(freqs, check[link], color=colour, label=label)
        axes[1].plot(freqs, check.get_data("mtrgc")[cell], color=colour)
        axes[1].fill_between(freqs, low[cell], high[cell], fc=colour, alpha=0.2)
    for ax, label in zip(axes, ("GC", "mTRGC"), strict=True):
        ax.set(xlabel="Frequency (Hz)", ylabel=label, title="{} to {}".format(*link))
    axes[0].legend(frameon=False)


def main():
    """Write the figure, and print how far the three agree."""
    mne.set_log_level("error")
    raw = mne.io.read_raw(sys.argv[1], preload=True).drop_channels(["EOG1", "EOG2"])
    var, tapered = (
        grev.check_time_reversal(raw, method=m, bands=BAND) for m in METHODS
    )
    psi = grev.phase_slope_index(raw, BAND)
    links = var.computed
    x = var.get_data("trgc")
    strongest = np.argwhere(var.get_data("mtrgc") == np.nanmax(var.get_data("mtrgc")))[
        0
    ]

    figure, axes = plt.subplots(2, 2, figsize=(8, 6), layout="constrained")
    draw_spectra(axes[0], raw, tuple(var.names[node] for node in strongest[:2]))
    others = {"Multitaper TRGC": tapered.get_data("trgc"), "PSI": psi.get_data()}
    for ax, (label, y) in zip(axes[1], others.items(), strict=True):
        r = np.corrcoef(x[links], y[links])[0, 1]
        ax.plot(x[links], y[links], ".", color="0.3", markersize=2)
        title = f"All links at 7 to 14 Hz, r = {r:.2f}"
        ax.set(xlabel="VAR TRGC", ylabel=label, title=title)
    for ax in axes.flat:
        ax.axhline(0, color="0.7", linewidth=0.6, zorder=0)
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(
        Path(__file__).parents[1] / "docs/figures/without-an-order.png", dpi=110
    )
    found = var.confirmed, tapered.confirmed, psi.significant
    print("Links found, and those of them that the VAR check confirms:")
    print(*(f"{each.sum()} ({(each & found[0]).sum()})" for each in found))


if __name__ == "__main__":
    main()
