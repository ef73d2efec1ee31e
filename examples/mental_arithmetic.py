"""
From a study's files to flow and shared sources
===============================================

Which electrodes lead the others at rest, and does that change during mental
arithmetic? The data are `EEG During Mental Arithmetic Tasks
<https://physionet.org/content/eegmat/1.0.0/>`_ (Zyma et al. 2019, PhysioNet).

Download them, and set the environment variable ``MNE_GREV_ARITHMETIC`` to the folder of
the EDF files. Sorted by name, each subject's rest comes first and their task second.
"""

# %%
# Check each recording. The direction of a flow between electrodes depends on the
# reference, so give all recordings the average.

import os
from pathlib import Path

import mne
import numpy as np

import mne_grev as grev

raws = {}
for file in sorted(Path(os.environ["MNE_GREV_ARITHMETIC"]).glob("*.edf")):
    raw = mne.io.read_raw_edf(file, infer_types=True, exclude=["A2-A1"], preload=True)
    raws[file.stem] = raw.pick("eeg").set_montage("colin27_1020").set_eeg_reference()
checks = [grev.check_time_reversal(raw) for raw in raws.values()]
rest, task = checks[::2], checks[1::2]

# %%
# Test each electrode's net outflow over the subjects. In subjects 18 to 35, Pz sends
# more than it receives at rest.

flow = grev.compare(rest, level="nodes", rng=0)
flow.plot_flow()

# %%
# No electrode's outflow differs between the task and rest. The summary says how large a
# difference these subjects could have shown. A warning names the electrodes whose noise
# differs between the two, which could pass for a difference in flow.

change = grev.compare(task, rest, level="nodes", rng=0)
print(flow, change)

# %%
# Electrodes mix many sources. Search all subjects at rest for the pairs of interacting
# sources that they share. In these 18 subjects some candidates pass the search, but
# none recurs in halves of the subjects, so none is a finding.

shared = grev.find_interactions(dict(list(raws.items())[::2]), rng=0)
print(shared)
shared.plot()

# %%
# Does the flow repeat? In two halves of nine subjects the maps correlate at about 0.7,
# but neither half has a significant electrode of its own.

n = len(rest) // 2
halves = [grev.compare(half, level="nodes", rng=0) for half in (rest[:n], rest[n:])]
agreement = np.corrcoef([half.get_data() for half in halves])[0, 1]
print(f"r = {agreement:.2f}", [half.summary()["Significant"] for half in halves])
