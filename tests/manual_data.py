"""The small simulated data that the manual's code takes for granted."""

from functools import cache

import mne
import numpy as np
import pandas as pd
from mne.io.constants import FIFF

import mne_grev as grev
from mne_grev import simulation
from mne_grev.model.analysis import build_result
from mne_grev.model.measure import measure
from mne_grev.model.options import Options
from mne_grev.model.plan import plan
from mne_grev.model.request import Request

CHANNELS = ["F3", "Fz", "F4", "T4", "Cz", "P3", "Pz", "P4", "O1", "Oz", "O2"]
SFREQ, N_SUBJECTS = 100, 6  # six is the fewest that a group test accepts


@cache
def _head():
    """Return a head in which a source under Oz drives one under Fz."""
    positions = mne.channels.make_standard_montage("colin27_1020").get_positions()
    positions["ch_pos"] = {name: positions["ch_pos"][name] for name in CHANNELS}
    montage = mne.channels.make_dig_montage(**positions)
    sources = simulation.oscillators([10, 20], [(0, 1, 3, 0.4)], radius=0.8)
    return simulation.HeadModel(sources, ["Oz", "Fz"], montage=montage, rng=0)


def raw(seed=0):
    return _head().simulate(20 * SFREQ, rng=seed).to_raw()


def epochs():
    made = _head().simulate(2 * SFREQ, n_epochs=20, rng=1)
    events = np.c_[np.arange(1, 21) * 3 * SFREQ, np.zeros(20, int), [1, 2] * 10]
    return mne.EpochsArray(made.data, made.info, events, -1, {"go": 1, "stop": 2})


def raws(first_seed=10):
    return [raw(first_seed + number) for number in range(N_SUBJECTS)]


def raws_by_subject(first_seed=10):
    return {f"sub-0{n}": each for n, each in enumerate(raws(first_seed), 1)}


@cache
def checks(first_seed=10):
    return [grev.check_time_reversal(each) for each in raws(first_seed)]


@cache
def forward():
    """Return a head model whose two "hemispheres" are each eight dipoles."""
    corners = 0.015 * np.indices((2, 2, 2)).reshape(3, -1).T + [0.025, 0, 0.065]
    left, right = (
        mne.setup_volume_source_space(
            pos={"rr": corners * [side, 1, 1], "nn": np.tile([0.0, 0, 1], (8, 1))}
        )
        for side in (-1, 1)
    )
    model = mne.make_forward_solution(raw().info, None, left + right, _head().sphere)
    sides = FIFF.FIFFV_MNE_SURF_LEFT_HEMI, FIFF.FIFFV_MNE_SURF_RIGHT_HEMI
    for part, side in zip(model["src"], sides, strict=True):
        part.update(type="surf", id=side)
    return model


def labels():
    return [mne.Label(np.arange(8), hemi=x, name=f"motor-{x}") for x in ("lh", "rh")]


def stcs():
    data = np.random.default_rng(2).standard_normal((10, 16, SFREQ))
    return [mne.SourceEstimate(x, [np.arange(8)] * 2, 0, 1 / SFREQ) for x in data]


def save_atlas(path):
    """Write a volume atlas with one region on each side of the head."""
    import nibabel

    voxels = np.full((8, 8, 8), 1024, np.int32)
    voxels[:4] = 2024
    to_surface = [[-32, 0, 0, 128], [0, 0, 32, -128], [0, -32, 0, 128], [0, 0, 0, 1]]
    nibabel.save(nibabel.MGHImage(voxels, np.array(to_surface, float)), path)


# What a page may use without defining it. Each is made when the page first asks for it.
NAMES = {
    "grev": lambda: grev,
    "mne": lambda: mne,
    "np": lambda: np,
    "raw": raw,
    "run_1": lambda: raw(1),
    "run_2": lambda: raw(2),
    "array": lambda: raw().get_data()[:3],
    "epochs": epochs,
    "check": lambda: checks()[0],
    "report": mne.Report,
    "forward": forward,
    "labels": labels,
    "stcs": stcs,
    "seeds": lambda: np.random.default_rng(3).standard_normal((10, SFREQ)),
    "raws": raws,
    "table": lambda: pd.DataFrame({"group": ["patient", "control"] * 3}),
    "checks": checks,
    "checks_closed": checks,
    "checks_open": lambda: checks(20),
    "task": lambda: [
        grev.check_time_reversal(each.set_eeg_reference("average")) for each in raws(20)
    ],
    "one_for_each_subject": lambda: [
        grev.phase_slope_index(each, {"beta": (13, 30)}) for each in raws()
    ],
}
# Names that mean something else on one page.
NAMES_BY_PAGE = {
    "contributing.md": {
        "data": raw,
        "options": Options,
        "Request": lambda: Request,
        "plan": lambda: plan,
        "measure": lambda: measure,
        "build_result": lambda: build_result,
        "ReversalCheck": lambda: grev.ReversalCheck,
    },
    "sources.md": {
        "subjects": lambda: list(raws_by_subject()),
        "recordings": raws,
        "task": raws_by_subject,
        "rest": lambda: raws_by_subject(20),
    },
}
# The files that a page may read without writing them.
FILES = {
    "rest_raw.fif": lambda path: raw().save(path),
    "aparc+aseg.mgz": save_atlas,
}
