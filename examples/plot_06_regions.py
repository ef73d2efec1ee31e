"""
A matrix of brain regions in one call
=====================================

With ``forward=`` and ``nodes=``, every analysis runs on regions. Each region is three
components of a beamformer, which is applied to the sensors as a spatial filter.
"""

# %%
# The left occipital lobe drives the right frontal one.

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import nibabel
import numpy as np

import mne_grev as grev
from mne_grev import simulation

centres = {
    "frontal-lh": [-0.03, 0.045, 0.075],
    "frontal-rh": [0.03, 0.045, 0.075],
    "temporal-lh": [-0.06, 0, 0.045],
    "temporal-rh": [0.06, 0, 0.045],
    "occipital-lh": [-0.03, -0.06, 0.06],
    "occipital-rh": [0.03, -0.06, 0.06],
}
link = ("occipital-lh", "frontal-rh", 3, 0.2)
sources = simulation.oscillators(
    [20, 16, 7, 25, 10, 12], [link], radius=0.85, names=list(centres)
)
head = simulation.HeadModel(sources, list(centres.values()), sensor_noise=0.2, rng=0)
raw = head.simulate(12000, rng=1).to_raw()

# %%
# A real study has a forward model of each subject, and labels from
# ``mne.read_labels_from_annot``. To run offline, this fills a sphere with dipoles, and
# writes a volume atlas with a ball around each centre.

grid = mne.setup_volume_source_space(pos=15.0, sphere=head.sphere, exclude=10)
forward = mne.make_forward_solution(raw.info, None, grid, head.sphere)

image = nibabel.MGHImage(np.zeros((64, 64, 64), np.int32), np.diag([4.0, 4, 4, 1]))
voxels = np.moveaxis(np.indices(image.shape), 0, -1)
places = mne.transforms.apply_trans(image.header.get_vox2ras_tkr(), voxels) / 1000
numbers = {name: number for number, name in enumerate(centres, 1)}
for name, centre in centres.items():
    image.dataobj[np.linalg.norm(places - centre, axis=-1) < 0.02] = numbers[name]

with tempfile.TemporaryDirectory() as folder:
    nibabel.save(image, atlas := Path(folder) / "atlas.mgz")
    regions = grev.check_time_reversal(raw, forward=forward, nodes=(atlas, numbers))
    found = grev.find_interactions(raw, forward=forward, labels=(atlas, numbers), rng=0)
print(regions)

# %%
# The true link is the strongest. A beamformer leaks, so weaker copies of it between
# other regions (ghost links) may be confirmed too. The search for interacting sources
# reports the true link alone.

print(found)
fig, axes = plt.subplots(1, 2, figsize=(10, 5), layout="constrained")
regions.plot_graph(links="confirmed", axes=axes[0], show=False)
regions.plot_graph(links="confirmed", layout="circle", axes=axes[1], show=False)
plt.show()
