"""Regions from a head model or from source estimates, against MNE's time courses."""

import tracemalloc

import mne
import numpy as np
import pytest
from mne.beamformer import apply_lcmv_raw, make_lcmv
from mne.minimum_norm import apply_inverse_raw, make_inverse_operator
from numpy.testing import assert_allclose

import mne_grev as grev
from mne_grev import simulation
from mne_grev.io.source_estimates import StreamedComponents

PLAIN = {
    "order": 4,
    "line_freq": None,
    "detrend": None,
    "remove_transients": False,
    "align": None,
}
VERTICES = [np.arange(30), np.arange(20)]
LABELS = [
    mne.Label(np.arange(25), hemi="lh", name="a", subject="x"),
    mne.Label(np.arange(3, 9), hemi="rh", name="b", subject="x"),
]


def gc(data, **keywords):
    return grev.granger(data, **PLAIN, **keywords).get_data()


def by_hand(regions, n_components):
    """Return the GC between the principal components of some (..., n_times) arrays."""
    parts = []
    for x in regions:
        x = x.reshape(-1, x.shape[-1])
        x = x - x.mean(axis=1, keepdims=True)
        parts.append(np.linalg.svd(x, full_matrices=False)[2][:n_components])
    nodes = {
        str(i): range(n_components * i, n_components * (i + 1))
        for i in range(len(parts))
    }
    return gc(np.vstack(parts), sfreq=100, nodes=nodes)


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    """A recording, a forward model, and an atlas with a left and a right region."""
    nibabel = pytest.importorskip("nibabel")
    sources = simulation.oscillators([10, 18], [(0, 1, 3, 0.2)], radius=0.85)
    head = simulation.HeadModel(sources, [[-0.04, 0, 0.08], [0.04, 0, 0.08]], rng=0)
    raw = head.simulate(3000, rng=1).to_raw().set_eeg_reference(projection=True)
    grid = mne.setup_volume_source_space(pos=20.0, sphere=head.sphere, exclude=10)
    forward = mne.make_forward_solution(raw.info, None, grid, head.sphere)
    voxels = np.zeros((64, 64, 64), np.int32)
    # FreeSurfer's axes run to the left, down and to the front.
    voxels[40:, :20, 25:40], voxels[:25, :20, 25:40] = 17, 53
    path = tmp_path_factory.mktemp("atlas") / "atlas.mgz"
    nibabel.save(nibabel.MGHImage(voxels, np.diag([4.0, 4, 4, 1])), path)
    x, y, z = forward["source_rr"].T
    near = (np.abs(y) < 0.03) & (z > 0.05)
    return raw, forward, path, [near & (x < -0.03), near & (x > 0.03)]


def lcmv(raw, forward, **keywords):
    covariance = mne.Covariance(np.cov(raw.get_data()), raw.ch_names, [], [], nfree=1)
    return make_lcmv(raw.info, forward, covariance, reg=0.05, **keywords)


def test_forward_is_three_components_of_a_vector_beamformer(volume):
    raw, forward, atlas, masks = volume
    stc = apply_lcmv_raw(raw, lcmv(raw, forward, pick_ori="vector"))
    expected = by_hand([stc.data[mask] for mask in masks], 3)
    result = grev.granger(raw, forward=forward, nodes=atlas, **PLAIN)
    assert result.names == ["Left-Hippocampus", "Right-Hippocampus"]
    assert_allclose(result.get_data(), expected, rtol=1e-4)
    assert expected[0, 1] > 3 * expected[1, 0]
    assert_allclose(result.positions[0], forward["source_rr"][masks[0]].mean(axis=0))
    assert result.ch_types == ["source", "source"]

    other = raw.copy().del_proj().set_eeg_reference(["Cz"]).pick(raw.ch_names[::-1])
    assert_allclose(gc(other, forward=forward, nodes=atlas), expected, rtol=1e-4)
    named = str(atlas), {"left": 17, "right": 53}
    as_estimate = grev.granger(
        stc, forward=forward, nodes=named, n_components=3, **PLAIN
    )
    assert as_estimate.names == ["left", "right"]
    assert_allclose(as_estimate.get_data(), expected, rtol=1e-4)


def test_inverse_takes_an_operator_or_a_beamformer(volume):
    raw, forward, atlas, masks = volume
    operator = make_inverse_operator(raw.info, forward, mne.make_ad_hoc_cov(raw.info))
    stc = apply_inverse_raw(raw, operator, 1 / 9, pick_ori="vector")
    expected = by_hand([stc.data[mask] for mask in masks], 2)
    assert_allclose(
        gc(raw, inverse=operator, nodes=atlas, n_components=2), expected, rtol=1e-4
    )
    scalar = lcmv(raw, forward, pick_ori="max-power")
    expected = by_hand([apply_lcmv_raw(raw, scalar).data[mask] for mask in masks], 3)
    assert_allclose(
        gc(raw, inverse=scalar, forward=forward, nodes=atlas), expected, rtol=1e-4
    )
    # One that would give magnitudes is applied as a vector.
    free = gc(raw, inverse=lcmv(raw, forward), forward=forward, nodes=atlas)
    assert_allclose(free, gc(raw, forward=forward, nodes=atlas), rtol=1e-4)


def test_types_that_the_model_lacks_are_left_out(volume):
    raw, forward, atlas, _ = volume
    info = mne.create_info(["depth"], raw.info["sfreq"], "seeg")
    depth = mne.io.RawArray(np.random.default_rng(0).standard_normal((1, 3000)), info)
    more = raw.copy().add_channels([depth], force_update_info=True)
    assert_allclose(*(gc(x, forward=forward, nodes=atlas) for x in (more, raw)))


def test_bad_spans_and_lost_rank_carry_over(volume):
    raw, forward, atlas, _ = volume
    x = raw.copy().apply_proj().get_data()
    removed = np.linalg.svd(x, full_matrices=False).U[:, 4:7]
    x -= removed @ removed.T @ x
    x[:, 1000:1100] *= 1e3
    spoilt = mne.io.RawArray(x, raw.info).set_annotations(
        mne.Annotations(9.9, 1.2, "BAD")
    )
    check = grev.check_time_reversal(spoilt, forward=forward, nodes=atlas)
    assert (
        check.confirmed.tolist() == [[0, 1], [0, 0]] and check.provenance.duration < 29
    )


def test_what_does_not_fit_a_head_model_is_refused(volume):
    raw, forward, atlas, _ = volume
    beamformer = lcmv(raw, forward)
    for data, keywords, message in [
        (raw, {"forward": forward, "nodes": LABELS}, "volume atlas"),
        (raw, {"forward": forward, "nodes": {"a": ["Cz"]}}, "MNE labels"),
        (
            raw,
            {"forward": forward, "nodes": (atlas, ["Nowhere"])},
            "no regions 'Nowhere'",
        ),
        (
            raw,
            {"forward": forward, "nodes": (atlas, {"a": 17, "b": 1})},
            "regions 'b' have no",
        ),
        (raw, {"inverse": beamformer, "nodes": atlas}, "also pass forward="),
        (raw, {"inverse": "dSPM", "nodes": atlas}, "InverseOperator"),
        (
            raw.get_data(),
            {"forward": forward, "nodes": atlas, "sfreq": 100},
            "Raw or Epochs",
        ),
        (
            raw,
            {
                "inverse": beamformer,
                "forward": forward,
                "nodes": atlas,
                "picks": range(9),
            },
            "needs the channels",
        ),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            gc(data, **keywords)


def vertex_data(seed, shape, n_times=2000):
    """Return signals of rank 8, in which a delayed copy of the first is the second."""
    rng = np.random.default_rng(seed)
    signals = rng.standard_normal((8, n_times)) * np.arange(8, 0, -1)[:, None]
    signals[1, 2:] += signals[0, :-2]
    return rng.standard_normal((*shape, 8)) @ signals


@pytest.mark.parametrize(
    "kind, shape", [(mne.SourceEstimate, (50,)), (mne.VectorSourceEstimate, (50, 3))]
)
def test_labels_of_an_estimate_are_principal_components(kind, shape):
    data = vertex_data(0, shape)
    stc = kind(data, VERTICES, 0, 0.01, "x")
    expected = by_hand([data[:25], data[33:39]], 2)
    assert_allclose(gc(stc, nodes=LABELS, n_components=2), expected, rtol=1e-5)


def test_a_vertex_of_a_vector_estimate_is_one_node():
    data = np.random.default_rng(0).standard_normal((50, 3, 500))
    stc = mne.VectorSourceEstimate(data, VERTICES, 0, 0.01)
    result = grev.granger(stc, picks=["lh-2", "rh-0"], **PLAIN)
    assert result.names == ["lh-2", "rh-0"]
    assert_allclose(result.get_data(), by_hand(data[[2, 30]], 3), rtol=1e-5)


def test_a_seed_beside_estimates():
    rng = np.random.default_rng(0)
    seeds, data = rng.standard_normal((10, 200)), rng.standard_normal((10, 50, 200))
    data[:, :25, 2:] += seeds[:, None, :-2]
    stcs = [mne.SourceEstimate(x, VERTICES, 0, 0.01, "x") for x in data]
    check = grev.check_time_reversal(
        zip(seeds, stcs, strict=True), nodes=LABELS, n_components=1
    )
    assert check.names == ["seed", "a", "b"] and np.argwhere(
        check.confirmed
    ).tolist() == [[0, 1]]
    as_array = np.concatenate([seeds[:, None], data], axis=1)
    links = {"indices": ([0], range(1, 51))}
    expected = gc(as_array, sfreq=100, **links)
    assert_allclose(gc(zip(seeds, stcs, strict=True), **links), expected, rtol=1e-6)
    assert_allclose(
        gc((seeds[0], stcs[0]), **links), gc(as_array[0], sfreq=100, **links), rtol=1e-6
    )
    with pytest.raises(ValueError, match="200 samples"):
        gc((seeds[0, :100], stcs[0]))


def test_magnitudes_and_foreign_labels_are_refused():
    stc = mne.VectorSourceEstimate(vertex_data(0, (50, 3)), VERTICES, 0, 0.01, "y")
    with pytest.raises(ValueError, match=r"magnitudes.*pick_ori='vector'"):
        gc(stc.magnitude(), picks=[0, 1])
    with pytest.raises(ValueError, match=r"subject 'x'.*morph_labels"):
        gc(stc, nodes=LABELS)


def test_a_generator_streams():
    vertices, gain = (
        [np.arange(2000)] * 2,
        np.random.default_rng(0).standard_normal((4000, 8)),
    )
    labels = [mne.Label(vertices[0], hemi=hemi, name=hemi) for hemi in ("lh", "rh")]
    stcs = (
        mne.SourceEstimate(gain @ vertex_data(seed, (8,), 100), vertices, 0, 0.01)
        for seed in range(80)
    )
    tracemalloc.start()
    result = grev.granger(stcs, nodes=labels, n_components=2, **PLAIN)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.provenance.n_epochs == 80 and peak < 80 * 4000 * 100 * 8 / 3


def test_streamed_components_follow_axes_that_change():
    rng = np.random.default_rng(0)
    gain = rng.standard_normal((300, 6))
    pieces = [gain[:, : 2 + i] @ rng.standard_normal((2 + i, 50)) for i in range(5)]
    pieces = [piece - piece.mean(axis=1, keepdims=True) for piece in pieces]
    streamed = StreamedComponents(10)
    for piece in pieces:
        streamed.add([piece])
    kept, whole = streamed.signals(), np.hstack(pieces)
    assert len(kept) == 6
    assert_allclose(kept.T @ kept, whole.T @ whole, atol=1e-6)
