"""Spherical heads in which a source on the left drives one on the right."""

from functools import cache

import mne
import numpy as np
from few_sources import SFREQ, sources

PLAIN = {"order": 4, "line_freq": None, "remove_transients": False, "align": None}
PLACES = np.array([[-0.04, 0, 0.08], [0.04, 0, 0.08]])


def simulate(info):
    """Return 30 s of these sensors, and their forward model."""
    sphere = mne.make_sphere_model((0, 0, 0.04), 0.09)
    grid = mne.setup_volume_source_space(pos=20.0, sphere=sphere, exclude=10)
    forward = mne.make_forward_solution(info, None, grid, sphere)
    rng, gain = np.random.default_rng(0), forward["sol"]["data"]
    ends = np.linalg.norm(forward["source_rr"] - PLACES[:, None], axis=2).argmin(1)
    fields = gain[:, 3 * ends + 1] @ sources(rng, [(0, 1, 3)], 30, (10, 22))
    fields += 0.05 * gain @ rng.standard_normal((gain.shape[1], fields.shape[1]))
    x = np.zeros((info["nchan"], fields.shape[1]))
    x[[info.ch_names.index(name) for name in forward["sol"]["row_names"]]] = fields
    x += 0.03 * x.std(axis=1, keepdims=True) * rng.standard_normal(x.shape)
    raw = mne.io.RawArray(1e-8 * x, info)
    return raw.set_eeg_reference(projection=True) if "eeg" in raw else raw, forward


@cache
def eeg_head():
    montage = mne.channels.make_standard_montage("biosemi32")
    return simulate(
        mne.create_info(montage.ch_names, SFREQ, "eeg").set_montage(montage)
    )


def _info_of(raw):
    raw.info["bads"] = []
    return raw.del_proj().crop(0, 0.1).load_data().resample(SFREQ).info


@cache
def mixed_head(shared):
    """EEG, listed before the magnetometers."""
    raw = mne.io.read_raw_fif(shared / "data/meg/sample_audvis_5s_raw.fif")
    names = sorted(raw.pick(["mag", "eeg"]).ch_names)
    return simulate(_info_of(raw.pick(names[::2])))


@cache
def ctf_head(shared):
    """Third-order gradiometers, with their reference coils and a head's shape."""
    raw = mne.io.read_raw_ctf(shared / "data/formats/somMDYO-18av.ds")
    info = _info_of(raw.pick(["mag", "ref_meg"]))
    points = np.random.default_rng(0).standard_normal((80, 3))
    points[:, 2] = np.abs(points[:, 2])
    points = 0.09 * points / np.linalg.norm(points, axis=1)[:, None] + [0, 0, 0.04]
    shape = mne.channels.make_dig_montage(hsp=points, coord_frame="head")
    info["dig"].extend(shape.dig)
    return simulate(info)


def restate(raw, rng):
    """Give the same data another order of channels, unit and EEG reference."""
    eeg = np.flatnonzero(np.array(raw.get_channel_types()) == "eeg")
    reference = rng.choice(eeg, rng.choice([1, 1, 2, len(eeg)]), replace=False)
    x = raw.get_data()
    x[eeg] -= x[reference].mean(axis=0)
    other = mne.io.RawArray(x * 10.0 ** rng.integers(-3, 10), raw.info).del_proj()
    return other.reorder_channels(rng.permutation(raw.ch_names).tolist())


def save_atlas(path, rng=None):
    """Mark the two places as 1 and 2, with FreeSurfer's axes or with random ones."""
    import nibabel

    to_surface = np.array([[-4, 0, 0, 128], [0, 0, 4, -128], [0, -4, 0, 128]])
    xyz = np.moveaxis(np.indices((64,) * 3), 0, -1) @ to_surface[:, :3].T
    voxels = np.zeros((64,) * 3, np.int16)
    for number, place in enumerate(1000 * PLACES, 1):
        voxels[np.linalg.norm(xyz + to_surface[:, 3] - place, axis=-1) < 25] = number
    affine = np.r_[to_surface, [[0, 0, 0, 1]]].astype(float)
    affine[:3, 3] += [5, 20, -30]  # The scanner's origin is not the MRI's centre.
    image = nibabel.Nifti1Image(voxels, affine)
    if rng is not None:
        image = image.as_reoriented(np.c_[rng.permutation(3), rng.choice([-1, 1], 3)])
    nibabel.save(image, path)
    return path
