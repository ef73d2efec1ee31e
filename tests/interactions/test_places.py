"""Places must not depend on how the same data are written down."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from two_sides import PLACES, ctf_head, eeg_head, mixed_head, restate, save_atlas

import mne_grev as grev


def assert_at_places(found, millimetres):
    assert np.linalg.norm(found.positions[0] - PLACES, axis=1).max() < millimetres / 1e3


@pytest.mark.parametrize("seed", range(3))
def test_order_unit_reference_and_storage_do_not_matter(seed, tmp_path):
    pytest.importorskip("nibabel")
    (raw, forward), rng = eeg_head(), np.random.default_rng(seed)
    labels = save_atlas(tmp_path / "sides.nii", rng), {"left": 1, "right": 2}
    other = restate(raw, rng)
    found = grev.find_interactions(other, forward=forward, labels=labels, rng=0)
    assert list(found.regions[0]) == ["left", "right"]
    assert_allclose(found.positions[0], PLACES, atol=1e-6)


def test_eeg_before_meg(shared):
    raw, forward = mixed_head(shared)
    assert_at_places(grev.find_interactions(raw, forward=forward, rng=0), 1)


def test_ctf_compensation(shared):
    raw, forward = ctf_head(shared)
    assert_at_places(grev.find_interactions(raw, forward="sphere", rng=0), 7)
    with pytest.raises(ValueError, match="compensation grade 0"):
        grev.find_interactions(
            raw.copy().apply_gradient_compensation(0), forward=forward
        )


def test_csd_is_refused():
    raw, forward = eeg_head()
    csd = mne.preprocessing.compute_current_source_density(raw.copy().del_proj())
    for model in forward, "sphere":
        with pytest.raises(ValueError, match="csd channel"):
            grev.find_interactions(csd, forward=model)
