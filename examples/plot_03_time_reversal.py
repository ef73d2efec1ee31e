"""
Time reversal on the paper's systems
====================================

Chvosteková et al. (2021) ask what Granger causality (GC) finds when time runs backward,
in pairs of signals with no link, one link and feedback.
"""

# %%
# Reversal turns a one-way link around, so mTRGC (forward minus reversed GC) is positive
# for the true direction only. Of feedback, it confirms only the stronger leg, and
# calls the weaker one spurious.

import matplotlib.pyplot as plt
import numpy as np

import mne_grev as grev
from mne_grev import simulation

systems = {"independent": 0.5, "unidirectional": 0.5, "bidirectional": 0.25}
fig, axes = plt.subplots(1, 3, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, (system, parameter) in zip(axes, systems.items(), strict=True):
    raw = simulation.PaperModel(system, parameter).simulate(3000, rng=0).to_raw()
    check = grev.check_time_reversal(raw)
    links = [0, 1], [1, 0]
    for shift, measure in (-0.2, "gc"), (0.2, "gc_reversed"):
        heights, label = check.get_data(measure)[links], check.get_label(measure)
        ax.bar(np.arange(2) + shift, heights, 0.4, label=label)
    first, second = (verdict.split(":")[0] for verdict in check.verdict[links])
    ax.set_xticks([0, 1], [f"x → y\n{first}", f"y → x\n{second}"])
    ax.set_title(system.capitalize())
axes[0].set_ylabel("GC")
axes[0].legend(frameon=False)

# %%
# The paper's Figure 1, from a small part of its study. Forward in time, the F-test
# keeps its level. Backward, it finds links in both directions when the coupling is
# strong and y has little noise of its own.

grid = simulation.reversal_grid(
    ["A"], [1000], systems=["unidirectional"], n_repeats=20, rng=0
)
simulation.plot_error_rates(grid)

# %%
# The paper's Figure 2 shows why: in that same corner, the residuals of the backward
# model are correlated.

correlations = simulation.correlation_grid(["A"], [1000], n_repeats=5, rng=0)
simulation.plot_correlations(correlations)
