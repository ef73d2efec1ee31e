import matplotlib.pyplot as plt
import numpy as np
import pytest
from results.handmade import BANDS, FREQS, TIMES, make_check, make_granger
from viz.drawn import blank, cells, marks, numbered, texts

from mne_grev.viz import plot_matrix


def image(figure, panel=0):
    return figure.axes[panel].images[0].get_array().filled(np.nan)


@pytest.mark.parametrize("seed", range(3))
def test_rows_are_sources_and_marks_are_verdicts(seed):
    check = make_check(seed, numbered(6))
    figure = plot_matrix(check)
    ax = figure.axes[0]
    np.testing.assert_array_equal(image(figure), check.get_data("gc"))
    assert "From" in ax.get_ylabel() and "To" in ax.get_xlabel()
    assert [label.get_text() for label in ax.get_yticklabels()] == check.names
    assert marks(ax, "Confirmed") == cells(check.confirmed)
    assert marks(ax, "Spurious") == cells(check.spurious) != set()
    assert marks(ax, "Undecided") == cells(check.undecided)


def test_a_crowded_matrix_leaves_the_commonest_verdict_unmarked():
    check = make_check(names=numbered(40))
    check.measures["p_gc"] *= 0.05
    figure = plot_matrix(check)
    assert marks(figure.axes[0], "Confirmed") == cells(check.confirmed)
    assert not marks(figure.axes[0], "Spurious")
    assert f"No mark: spurious ({check.spurious.sum():,})" in texts(figure)


def test_plain_gc_marks_significant_links():
    result = make_granger(names=numbered(5))
    assert marks(plot_matrix(result).axes[0], "Significant") == cells(
        result.significant
    )


@pytest.mark.parametrize("measure", ["gc", "gc_reversed", "net_gc", "mtrgc", "trgc"])
def test_only_signed_measures_diverge(measure):
    check = make_check(names=numbered(4))
    check.measures["gc"][0, 1] = -1e-4
    drawn = plot_matrix(check, measure).axes[0].images[0]
    low, high = drawn.get_clim()
    signed = not measure.startswith("gc")
    assert low == (-high if signed else 0)
    assert (drawn.get_cmap().name == "RdBu_r") == signed


def test_p_values_are_logarithmic_and_pool_by_their_minimum():
    check = make_check(names=numbered(3), times=TIMES)
    check.measures["p_gc"][0, 1, 0] = 0
    expected = -np.log10(np.maximum(check.get_data("p_gc").min(axis=2), 1e-16))
    np.testing.assert_allclose(image(plot_matrix(check, "p_gc")), expected)


def test_choosing_frequencies_and_times():
    check = blank(
        make_check(names=numbered(3), freqs=FREQS, times=TIMES), (0, 1, ..., 1)
    )
    gc = check.get_data()
    np.testing.assert_allclose(
        image(plot_matrix(check, band=9.8, time=0.3)), gc[..., 8, 2]
    )
    figure = plot_matrix(check, band=(8, 13), time=(0.1, 0.3))
    assert image(figure)[0, 1] == pytest.approx(np.nanmean(gc[0, 1, 6:12, :3]))
    anywhere = check.confirmed[..., 6:12, :3].any(axis=(2, 3))
    assert marks(figure.axes[0], "Confirmed") == cells(anywhere)


def test_each_band_has_a_panel_on_one_scale():
    check = make_check(names=numbered(3), bands=BANDS)
    figure = plot_matrix(check)
    for panel, name in enumerate(BANDS):
        np.testing.assert_array_equal(
            image(figure, panel), check.get_data()[..., panel]
        )
        assert figure.axes[panel].get_title().startswith(name)
    assert len({ax.images[0].get_clim() for ax in figure.axes[:3]}) == 1


def test_indices_crop_the_matrix():
    result = make_granger(
        names=numbered(5), settings={"indices": [["n1"], ["n3", "n4"]]}
    )
    outside = np.ones((5, 5), bool)
    outside[1, 3:] = False
    figure = plot_matrix(blank(result, outside))
    np.testing.assert_array_equal(image(figure), result.get_data()[1:2, 3:])
    assert [t.get_text() for t in figure.axes[0].get_xticklabels()] == ["n3", "n4"]


def test_axes_in_a_subfigure_give_the_whole_figure():
    figure = plt.figure()
    ax = figure.subfigures(1, 2)[1].subplots()
    assert plot_matrix(make_check(), axes=ax, vlim=(None, 2)) is figure
    assert ax.images[0].get_clim() == (0, 2)


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        ({}, {"measure": "nope"}, "Valid values"),
        ({}, {"band": 10}, "leave out band"),
        ({}, {"time": 1}, "leave out time"),
        ({}, {"vlim": (2, 1)}, "vlim must rise"),
        ({}, {"axes": [1]}, "matplotlib Axes"),
        ({"bands": BANDS}, {"band": "gamma"}, "'theta'"),
        ({"freqs": FREQS}, {"band": "alpha"}, "number or a pair"),
        ({"freqs": FREQS}, {"band": 90}, "2 to 20 Hz"),
    ],
)
def test_bad_options_leave_no_figure(fields, options, message):
    with pytest.raises(ValueError, match=message):
        plot_matrix(make_check(**fields), **options)
    assert not plt.get_fignums()


@pytest.mark.parametrize("links", ["significant", "confirmed", "spurious", "undecided"])
def test_other_links_can_be_blanked(links):
    check = make_check(names=numbered(6))
    cover = plot_matrix(check, links=links).axes[0].images[1].get_array()[..., 3]
    np.testing.assert_array_equal(cover, check.computed & ~check.masks[links])
