"""
An event-related study, tested against a baseline
=================================================

Does the influence between the back and the front of the head change after a stimulus?
Set ``MNE_GREV_EEGLAB`` to the path of ``eeglab_data.set``, the tutorial recording of
EEGLAB (Swartz Center for Computational Neuroscience). Without it, the data are noise in
which Oz drives Fz for half a second after each stimulus.
"""

# %%

import os

import mne
import numpy as np

import mne_grev as grev

if path := os.environ.get("MNE_GREV_EEGLAB"):
    raw = mne.io.read_raw(path).pick(["Oz", "Fz"])
else:
    x = np.random.default_rng(0).normal(0, 1e-5, (2, 240 * 128))
    x[1] += 0.5 * np.roll(x[0], 4) * (np.arange(240 * 128) / 128 % 3 // 0.5 == 2)
    raw = mne.io.RawArray(x, mne.create_info(["Oz", "Fz"], 128, "eeg"))
    raw.set_annotations(mne.Annotations(np.arange(1, 238, 3), 0, "square"))

# %%
# Each window is compared with the baseline of the same trials. An outline encloses any
# cluster that holds at a family-wise error of 5%. Colour outside an outline may be
# chance: in the tutorial recording, that goes for all of it.

epochs = mne.Epochs(raw, event_id="square", tmin=-1, tmax=1.5, baseline=None)
change = grev.contrast(epochs, baseline=(-1, 0), window=0.5, step=0.1, fmax=30, rng=0)
change.plot_time_frequency()
