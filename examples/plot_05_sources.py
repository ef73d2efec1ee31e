"""
The few sources behind many sensor links
========================================

One link between two sources shows between many sensors, and time reversal confirms all
those copies, which we call ghost links. ``find_interactions`` tells which source drives
which.
"""

# %%
# Five dipoles, with two links: occipital to frontal, and left to right.

import matplotlib.pyplot as plt
import mne

import mne_grev as grev
from mne_grev import simulation

names = ["frontal", "right", "occipital", "left", "parietal"]
links = [("occipital", "frontal", 4, 0.15), ("left", "right", 2, 0.2)]
sources = simulation.oscillators([18, 14, 10, 22, 8], links, radius=0.85, names=names)
head = simulation.HeadModel(sources, ["Fz", "C4", "Oz", "C3", "Pz"], rng=0)
raw = head.simulate(12000, rng=1).to_raw()

at_sensors = grev.check_time_reversal(raw)
at_sensors.plot_graph(links="confirmed", show=False)

# %%
# The search needs no head model. With one, here a sphere that is fitted to the montage,
# each source also gets a position. The stability is the share of halves of the data
# that show the interaction again, and brackets and discs are 95% intervals.

found = grev.find_interactions(raw, forward="sphere", rng=0)
print(found)
found.plot(show=False)

# %%
# The filters give the sources' time courses in any recording with this montage. New
# data test the links without the bias of the search, and every analysis applies.

later = head.simulate(6000, rng=2).to_raw()
epochs = mne.make_fixed_length_epochs(later, 2, preload=True)
again = grev.check_time_reversal(found.get_sources(epochs))
again.plot_matrix(measure="mtrgc", show=False)
plt.show()
