"""
Volume conduction on a simulated head
=====================================

Every electrode records every source. That alone makes Granger causality (GC)
significant between most electrodes. Time reversal tells those links from lagged ones.
"""

# %%
# Two dipoles lie under P3 and F4, among 30 background dipoles. At first nothing is
# linked, so every link that plain GC finds is false.

import matplotlib.pyplot as plt

import mne_grev as grev
from mne_grev import simulation


def record_and_check(links, title):
    """Simulate a minute of EEG, and draw plain GC beside the checked result."""
    sources = simulation.oscillators([10, 20], links, radius=0.8)
    head = simulation.HeadModel(sources, ["P3", "F4"], background_level=1.0, rng=0)
    check = grev.check_time_reversal(head.simulate(6000, rng=1).to_raw())
    print(check)

    fig, axes = plt.subplots(1, 2, figsize=(11, 6), layout="constrained")
    for ax, kind in zip(axes, ["significant", "confirmed"], strict=True):
        check.plot_graph(links=kind, axes=ax, show=False)
    axes[0].set_title(f"Plain GC: {check.significant.sum()} links")
    axes[1].set_title(f"Confirmed by time reversal: {check.confirmed.sum()} links")
    fig.suptitle(title)
    plt.show()
    return check


unlinked = record_and_check([], "No link between any sources")

# %%
# Now the dipole under P3 drives the one under F4, 30 ms later. P3 to F4 is the
# strongest confirmed link, but not the only one. Any two electrodes that record both
# dipoles can show a copy of the link, in either direction, which we call a ghost link.
# Time reversal says that there is a lagged flow, and not where its sources lie.

linked = record_and_check(
    [(0, 1, 3, 0.2)], "The source under P3 drives the source under F4"
)
