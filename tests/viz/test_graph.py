import numpy as np
import pytest
from results.handmade import make_check, make_granger, make_spectral
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from viz.drawn import (
    arrow_parts,
    arrows,
    cells,
    eeg_check,
    meg_check,
    node_places,
    numbered,
    texts,
)

from mne_grev.stats.stacks import average
from mne_grev.viz import plot_graph


@pytest.mark.parametrize("seed", range(4))
def test_arrows_run_from_source_to_target(seed):
    check = make_check(seed, numbered(4 + seed))
    ax = plot_graph(check, n_links=99).axes[0]
    assert set(arrows(ax, "Confirmed")) == cells(check.confirmed)
    assert set(arrows(ax, "Spurious")) == cells(check.spurious)
    assert set(arrows(ax, "Undecided")) == cells(check.undecided)
    plain = plot_graph(check, links="significant", n_links=99).axes[0]
    assert set(arrows(plain, "Significant")) == cells(check.significant)


def test_verdicts_differ_without_colour():
    ax = plot_graph(make_check(names=numbered(8))).axes[0]
    solid, dashed = (arrow_parts(ax, kind)[0] for kind in ("Confirmed", "Spurious"))
    assert solid.get_linestyle()[0][1] is None and dashed.get_linestyle()[0][1]
    dark, light = (c.get_color()[0, :3] @ (0.3, 0.59, 0.11) for c in (solid, dashed))
    assert light - dark > 0.3


def test_only_the_strongest_are_drawn_and_the_legend_says_so():
    check = eeg_check()
    figure = plot_graph(check, n_links=5)
    gc = check.get_data()
    drawn = [gc[link] for link in arrows(figure.axes[0], "Confirmed")]
    assert drawn == sorted(gc[check.confirmed], reverse=True)[:5]
    assert f"Confirmed: strongest 5 of {check.confirmed.sum()}" in texts(figure)


def test_widths_compare_between_plain_and_checked():
    check, widths = make_check(names=numbered(6)), []
    for kind in ("Confirmed", "Significant"):
        ax = plot_graph(check, links=kind.lower()).axes[0]
        lines = arrow_parts(ax, kind)[0].get_linewidths()
        widths.append(dict(zip(arrows(ax, kind), lines, strict=True)))
    assert widths[0] and widths[0].items() <= widths[1].items()


def test_signed_links_are_split_by_sign():
    result = make_spectral(names=numbered(4))
    ax = plot_graph(result, "net_gc").axes[0]
    assert set(arrows(ax, "Links, above zero")) == cells(result.get_data("net_gc") > 0)
    assert set(arrows(ax, "Links, below zero")) == cells(result.get_data("net_gc") < 0)


def test_the_head_is_seen_from_above_with_unlocated_nodes_below():
    check = eeg_check()
    check.positions[check.names.index("Pz")] = np.nan
    at = dict(zip(check.names, node_places(plot_graph(check).axes[0]), strict=True))
    assert at["T7"][0] < -0.8 and at["T8"][0] > 0.8
    assert at["Fp1"][1] > 0.7 and -1 < at["Oz"][1] < -0.7
    assert at["Pz"][1] < -1
    circle = node_places(plot_graph(check, layout="circle").axes[0])
    np.testing.assert_allclose(np.hypot(*circle.T), 1)


def test_coincident_sensors_are_parted():
    places = node_places(plot_graph(meg_check()).axes[0])
    assert pdist(places).min() > 0.012
    assert np.ptp(places.reshape(102, 3, 2), axis=1).max() < 0.05


def test_no_confirmed_link_is_said():
    check = make_check(names=numbered(3)).rethreshold(alpha=1e-300)
    assert "Confirmed: none" in texts(plot_graph(check))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"links": "confirmed"}, "'significant'"),
        ({"layout": "head"}, "Set a montage"),
        ({"n_links": 0}, "n_links"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        plot_graph(make_granger(), **options)


def test_an_average_of_checks_draws_what_half_of_them_confirm():
    checks = [make_check(seed, numbered(8)) for seed in range(4)]
    figure = plot_graph(average(checks))
    votes = np.sum([check.confirmed for check in checks], axis=0)
    assert set(arrows(figure.axes[0], "Confirmed")) == cells(votes >= 2) != set()
    assert any("mTRGC" in text for text in texts(figure))


def has_scalp(figure):
    return any(line.get_gid() == "head" for ax in figure.axes for line in ax.lines)


@pytest.mark.parametrize("ch_type", ["ecog", "seeg", "dbs", "source"])
def test_nodes_inside_the_head_are_never_on_a_scalp(ch_type):
    check = eeg_check(ch_types=[ch_type] * 32)
    assert has_scalp(eeg_check().plot_graph()) and has_scalp(eeg_check().plot_flow())
    assert not has_scalp(check.plot_graph()) and not has_scalp(check.plot_flow())
    with pytest.raises(ValueError, match="inside the head"):
        check.plot_graph(layout="head")


def test_a_grid_keeps_its_shape():
    flat = np.array([(i, j, 0) for i in range(5) for j in range(3)]) / 100
    turned = flat @ Rotation.from_rotvec([0.4, 1.1, 0.3]).as_matrix() + 0.03
    check = make_check(names=numbered(15), positions=turned, ch_types=["ecog"] * 15)
    ratios = pdist(node_places(plot_graph(check).axes[0])) / pdist(flat)
    np.testing.assert_allclose(ratios, ratios[0], rtol=0.01)


def test_regions_circle_by_hemisphere_and_lobe():
    front_to_back = ["parstriangularis", "insula", "fusiform", "precuneus", "cuneus"]
    names = sorted(f"{name}-{side}" for name in front_to_back for side in ("lh", "rh"))
    check = make_check(names=names, ch_types=["source"] * 10)
    at = dict(zip(names, node_places(plot_graph(check).axes[0]), strict=True))
    left, right = (
        np.array([at[f"{name}-{side}"] for name in front_to_back])
        for side in ("lh", "rh")
    )
    assert (left[:, 0] < 0).all() and (np.diff(left[:, 1]) < 0).all()
    np.testing.assert_allclose(right, left * (-1, 1), atol=1e-12)


def test_regions_lie_on_the_brain_seen_from_above():
    positions = np.array([[-0.04, 0.06, 0.06], [0.04, 0.06, 0.06], [0.01, -0.05, 0.06]])
    check = make_check(names=numbered(3), positions=positions, ch_types=["source"] * 3)
    ax = plot_graph(check).axes[0]
    assert any(artist.get_gid() == "brain" for artist in ax.get_children())
    left, right, back = node_places(ax)
    assert left[0] < 0 < right[0] and back[1] < 0 < left[1]
    assert np.hypot(*node_places(ax).T).max() < 1


def test_an_average_with_no_common_link_shows_its_strongest_means():
    checks = [make_check(seed).rethreshold(alpha=1e-300) for seed in range(3)]
    mean = average(checks)
    ax = mean.plot_graph().axes[0]
    shafts = next(x for x in ax.collections if x.get_gid() == "Links, above zero")
    assert len(shafts.get_segments()) == (mean.get_data("mtrgc") > 0).sum() > 0
    assert "not tested" in ax.get_title().replace("\n", " ")
