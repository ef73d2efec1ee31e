"""Whatever takes a head model must not depend on how the same data are written down."""

import mne
import numpy as np
import pytest
from mne.beamformer import apply_lcmv_raw, make_lcmv
from mne.minimum_norm import make_inverse_operator
from numpy.testing import assert_allclose
from two_sides import (
    PLAIN,
    ctf_head,
    eeg_head,
    mixed_head,
    restate,
    save_atlas,
)

import mne_grev as grev
from mne_grev.io.atlas import SourceSpace
from mne_grev.io.head_models import forward_for, gain_of, inverse_kernel

pytest.importorskip("nibabel")
SIDES = {"left": 1, "right": 2}


@pytest.fixture(scope="module")
def head():
    return eeg_head()


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    return save_atlas(tmp_path_factory.mktemp("atlas") / "sides.mgz"), SIDES


def gc(data, **keywords):
    return grev.granger(data, **PLAIN, **keywords).get_data()


def covariance(raw):
    return mne.Covariance(np.cov(raw.get_data()), raw.ch_names, [], [], nfree=1)


def solution(kind, raw, forward):
    """Return the keywords that give this kind of inverse solution."""
    noise = mne.make_ad_hoc_cov(raw.info)
    if kind == "forward":
        return {"forward": forward}
    if kind == "dSPM":
        return {"inverse": make_inverse_operator(raw.info, forward, noise)}
    inverse = make_lcmv(raw.info, forward, covariance(raw), 0.05, noise, pick_ori=kind)
    return {"forward": forward, "inverse": inverse}


KINDS = ["forward", "dSPM", "max-power", "vector", None]


@pytest.mark.parametrize("kind", KINDS)
def test_order_unit_reference_and_storage_do_not_matter(head, nodes, kind, tmp_path):
    raw, forward = head
    keywords = solution(kind, raw, forward)
    expected = gc(raw, nodes=nodes, **keywords)
    assert expected[0, 1] > expected[1, 0]
    for seed in range(4):
        rng = np.random.default_rng(seed)
        atlas = save_atlas(tmp_path / f"{seed}.nii", rng), SIDES
        other = restate(raw, rng)
        picks = rng.permutation(raw.ch_names).tolist()
        got = gc(other, nodes=atlas, picks=picks, **keywords)
        assert_allclose(got, expected, rtol=1e-4)


@pytest.mark.parametrize("kind", ["forward", "dSPM", "max-power"])
def test_eeg_and_meg_in_any_order(shared, nodes, kind):
    raw, forward = mixed_head(shared)
    keywords = solution(kind, raw, forward) | {"nodes": nodes}
    other = restate(raw, np.random.default_rng(0))
    assert_allclose(gc(other, **keywords), gc(raw, **keywords), rtol=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 1e6, 1e12])
def test_the_rank_of_our_beamformer_has_no_unit(head, nodes, unit):
    raw, forward = head
    other = raw.copy().apply_function(lambda x: unit * x)
    assert_allclose(*(gc(x, forward=forward, nodes=nodes) for x in (other, raw)), 1e-4)


def test_contrasts_and_features_take_the_same_path(head, nodes):
    from mne_grev.decoding import GrangerFeatures

    def both(raw):
        epochs = mne.make_fixed_length_epochs(raw, 1, preload=True)
        model = {"forward": head[1], "nodes": nodes, "order": 4}
        change = grev.contrast(epochs, slice(15), slice(15, None), rng=0, **model)
        features = GrangerFeatures(epochs.info, **model).fit_transform(epochs)
        return np.r_[change.get_data("t").ravel(), features.ravel()]

    pytest.importorskip("sklearn")
    other = restate(head[0], np.random.default_rng(1))
    assert_allclose(both(other), both(head[0]), rtol=1e-3)


@pytest.mark.parametrize("with_noise", [False, True])
def test_a_free_beamformers_kernel_is_what_mne_applies(head, with_noise):
    raw, forward = head
    noise = mne.make_ad_hoc_cov(raw.info) if with_noise else None
    vector = make_lcmv(raw.info, forward, covariance(raw), 0.05, noise, None, "vector")
    short = raw.copy().crop(0, 0.1)
    expected = apply_lcmv_raw(short, vector).data
    got = inverse_kernel(vector, raw.info) @ short.get_data()
    assert_allclose(got, expected, atol=1e-9 * np.abs(expected).max())


@pytest.mark.parametrize("projector", [False, True])
@pytest.mark.parametrize("dead", [["C3"], ["Oz"], ["F4", "Cz"]])
def test_a_dead_electrode_counts_as_bad(head, nodes, dead, projector):
    raw, forward = head
    flat = raw.copy().del_proj().apply_function(lambda x: 0 * x, dead)
    bad = flat.copy()
    bad.info["bads"] = dead
    if projector:
        flat.set_eeg_reference(projection=True)
    got = grev.granger(flat, forward=forward, nodes=nodes, **PLAIN)
    assert_allclose(got.get_data(), gc(bad, forward=forward, nodes=nodes), rtol=1e-4)
    assert all(repr(name) in got.provenance.steps[-1] for name in dead)
    with pytest.raises(ValueError, match=f"{dead[0]}.*flat"):
        gc(flat, nodes=nodes, **solution("dSPM", raw, forward))


def test_real_eeg_against_an_electrode_and_with_a_dead_one(shared):
    raw = mne.io.read_raw(shared / "data/eegmmidb/S003R01.edf", preload=True)
    mne.datasets.eegbci.standardize(raw.crop(0, 20))
    model = {"forward": mne.read_forward_solution(shared / "data/head/eeg64-fwd.fif")}
    labels = mne.read_labels_from_annot(
        "fsaverage5", "aparc", subjects_dir=shared / "data/head"
    )
    model["nodes"] = labels[:60:20]
    against_cz = raw.copy().set_eeg_reference(["Cz"])
    assert_allclose(gc(against_cz, **model), gc(raw, **model), rtol=1e-4)
    dead = raw.copy().apply_function(lambda x: 0 * x, ["CP4"])
    assert_allclose(gc(dead, **model), gc(raw.drop_channels("CP4"), **model), 1e-4)


@pytest.mark.parametrize("kind", ["forward", "dSPM", None])
def test_what_a_model_does_not_describe_is_refused(head, nodes, kind):
    raw, forward = head
    keywords, plain = solution(kind, raw, forward), raw.copy().del_proj()
    csd = mne.preprocessing.compute_current_source_density(plain)
    bipolar = mne.set_bipolar_reference(plain, "C3", "Cz", "new", drop_refs=False)
    bipolar.drop_channels("C3").rename_channels({"new": "C3"})
    for data, cause in (csd, "is a csd channel"), (bipolar, "'C3' is a bipolar"):
        with pytest.raises(ValueError, match=cause):
            gc(data, nodes=nodes, **keywords)


def test_a_beamformer_of_other_projectors_is_refused(head, nodes):
    raw, forward = head
    other = raw.copy().add_proj(mne.compute_proj_raw(raw, n_eeg=1))
    with pytest.raises(ValueError, match="other projectors"):
        gc(other, nodes=nodes, **solution(None, raw, forward))


def test_gain_follows_the_names(shared):
    raw, forward = mixed_head(shared)
    assert forward.ch_names != forward["sol"]["row_names"]
    names = raw.ch_names[::-7]
    expected = mne.pick_channels_forward(forward, names)["sol"]["data"]
    assert_allclose(gain_of(forward, names).reshape(len(names), -1), expected)


def test_ctf_compensation(shared, nodes, monkeypatch):
    monkeypatch.setattr("mne_grev.io.head_models._GRID", 25.0)
    raw, forward = ctf_head(shared)
    names = forward.ch_names[::-3]
    sphere = mne.make_sphere_model("auto", "auto", raw.info)
    ours = forward_for("sphere", raw.info, names)
    grid = mne.setup_volume_source_space(pos=25.0, sphere=sphere, exclude=25)
    expected = mne.make_forward_solution(raw.info, None, grid, sphere)
    assert_allclose(gain_of(ours, names), gain_of(expected, names), rtol=1e-6)
    values = gc(raw, forward=forward, nodes=nodes)
    assert values[0, 1] > values[1, 0]
    other = raw.copy().apply_gradient_compensation(0)
    with pytest.raises(ValueError, match="grade 0, but the head model has grade 3"):
        gc(other, forward=forward, nodes=nodes)
    with pytest.raises(ValueError, match="compensation grades 0, 3"):
        gc([raw, other])


def test_an_atlas_off_the_mris_grid_is_refused(head, nodes, tmp_path):
    import nibabel

    image = nibabel.load(nodes[0])
    nibabel.save(image.slicer[4:], tmp_path / "cropped.mgz")
    with pytest.raises(ValueError, match="grid of a FreeSurfer MRI"):
        SourceSpace.of_model(head[1]).regions(tmp_path / "cropped.mgz")


def test_labels_and_volumes_of_a_mixed_source_space(shared, head, nodes, tmp_path):
    raw, folder = head[0], shared / "data/head"
    deep = mne.setup_volume_source_space(
        pos=20.0,
        mri=nodes[0],
        volume_label=SIDES,
        sphere=(0, 0, 0, 0.1),
        add_interpolator=False,
    )
    for part in deep:
        part["subject_his_id"] = "fsaverage5"
    cortex = mne.setup_source_space(
        "fsaverage5", "oct3", subjects_dir=folder, add_dist=False
    )
    sphere = mne.make_sphere_model((0, 0, 0.02), 0.13)
    forward = mne.make_forward_solution(raw.info, None, cortex + deep, sphere)
    labels = [
        mne.Label(part["vertno"][:9], hemi=hemi, name=hemi, subject="fsaverage5")
        for part, hemi in zip(cortex, ["lh", "rh"], strict=True)
    ]
    beamformer = make_lcmv(raw.info, forward, covariance(raw), pick_ori="max-power")
    stc = apply_lcmv_raw(raw, beamformer)
    means = mne.extract_label_time_course(stc, labels, forward["src"], mode="mean")
    regions = SourceSpace.of_model(forward).regions(labels)
    assert_allclose([stc.data[r.rows].mean(axis=0) for r in regions.values()], means)
    model = {"forward": forward, "nodes": labels, "n_components": 2}
    result = grev.granger(raw, inverse=beamformer, **model, **PLAIN)
    assert result.names == ["lh", "rh", "left", "right"]
    assert_allclose(gc(stc, **model), result.get_data(), rtol=1e-4)

    # With the scanner's coordinates, too, an atlas may be stored in any order.
    turned = save_atlas(tmp_path / "turned.nii", np.random.default_rng(0)), SIDES
    found = SourceSpace.of_model(forward).regions(turned)
    assert all(np.isin(regions[s].rows, found[s].rows).all() for s in SIDES)

    surface = mne.make_forward_solution(raw.info, None, cortex, sphere)
    whole, some = (
        make_lcmv(raw.info, surface, covariance(raw), label=label, pick_ori="vector")
        for label in (None, labels[0] + labels[1])
    )
    assert_allclose(*(gc(raw, inverse=b, nodes=labels) for b in (some, whole)), 1e-4)
