"""
Real EEG with eyes open and closed
==================================

A minute of rest with eyes open and one with eyes closed, from the EEG Motor
Movement/Imagery Dataset (Schalk et al. 2004, PhysioNet, doi:10.13026/C28G6P).

MNE downloads the two files, 2.6 MB in all. If you have them, set the environment
variable ``MNE_GREV_EEGBCI`` to the folder that holds ``S001R01.edf`` and
``S001R02.edf``.
"""

# %%
# Read the recordings. The analysis removes the line noise, and the sampling skew of
# this amplifier, which read its 64 channels in turn. The skew is measured on all
# channels, so choose the electrodes of the 10-20 system with ``picks``, and leave the
# others in the data.

import os
from pathlib import Path

import matplotlib.pyplot as plt
import mne
from mne.datasets import eegbci

import mne_grev as grev

if folder := os.environ.get("MNE_GREV_EEGBCI"):
    files = [Path(folder).expanduser() / f"S001R0{run}.edf" for run in (1, 2)]
else:
    files = eegbci.load_data(1, [1, 2], update_path=False)

electrodes = ["Fp1", "Fp2", "F7", "F3", "Fz", "F4", "F8", "T7", "C3", "Cz", "C4", "T8"]
electrodes += ["P7", "P3", "Pz", "P4", "P8", "O1", "O2"]
raws = {}
for name, file in zip(["Eyes open", "Eyes closed"], files, strict=True):
    raw = mne.io.read_raw_edf(file, preload=True)
    eegbci.standardize(raw)
    raws[name] = raw.set_montage("colin27_1005")

# %%
# Check every link in the alpha band. Most links whose Granger causality (GC) is
# significant are not confirmed by time reversal. The two graphs only describe the
# recordings. To test whether they differ, pass both checks to ``grev.compare``.

fig, axes = plt.subplots(1, 2, figsize=(11, 6), layout="constrained")
for ax, (name, raw) in zip(axes, raws.items(), strict=True):
    check = grev.check_time_reversal(raw, picks=electrodes, bands={"alpha": (8, 13)})
    print(name, check)
    check.plot_graph(axes=ax, show=False)
    ax.set_title(f"{name}, 8-13 Hz")

# %%
# Spectral GC between a frontal and an occipital electrode. These are sensors of one
# person, so the direction says little about where the sources lie.

fig, axes = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True, layout="constrained")
for ax, (name, raw) in zip(axes, raws.items(), strict=True):
    spectra = grev.spectral_granger(raw, picks=["Fz", "O1"], fmin=2, fmax=40)
    spectra.plot_spectra(pairs=[("O1", "Fz"), ("Fz", "O1")], axes=ax, show=False)
    ax.set_title(name, pad=22)  # leaves room for the legend
plt.show()
