"""
Choosing the order
==================

The order is the number of past samples that a model uses. One that is too low misses
slow links. One that is too high adds bias and costs power. By default every analysis
chooses each pair's order and sampling rate for you. This example shows what is at stake
if you fix one order yourself.
"""

# %%
# Two rhythms at 200 Hz, with a link that takes 8 samples (40 ms). The criteria drop
# until the order reaches that delay. BIC is the strictest: with a weaker link or less
# data it may stop short of the delay, so look at all three curves.

import matplotlib.pyplot as plt
import numpy as np

import mne_grev as grev
from mne_grev import simulation

model = simulation.oscillators(
    [10, 25], links=[("x", "y", 8, 0.12)], sfreq=200, names=["x", "y"]
)
raw = model.simulate(2000, rng=0).to_raw()

selection = grev.select_order(raw, criterion="bic")
print(selection)
selection.plot()

# %%
# Now compare Granger causality (GC) at each order with the model's true values. It
# settles once the order covers the delay. Beyond that, further weights fit only noise
# and GC drifts upward, also where there is no link. ``gc_bias`` estimates that drift.

orders = np.arange(2, 51)
results = [grev.granger(raw, order=order) for order in orders]
gc = np.array([result.get_data("gc") for result in results])
bias = np.array([result.get_data("gc_bias") for result in results])
true = simulation.population_granger(model).get_data()

fig, axes = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True, layout="constrained")
for ax, link, title in zip(axes, [(0, 1), (1, 0)], ["x → y", "y → x"], strict=True):
    ax.plot(orders, gc[:, *link], label="GC")
    ax.plot(orders, (gc - bias)[:, *link], label="GC minus its bias")
    ax.axhline(true[link], color="k", linestyle="--", label="True value")
    ax.axvline(selection.order, color="0.6", linestyle=":", label="BIC's choice")
    ax.set(title=title, xlabel="Order")
axes[0].set_ylabel("GC")
axes[1].legend(frameon=False)
plt.show()
