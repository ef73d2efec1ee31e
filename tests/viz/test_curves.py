import matplotlib.pyplot as plt
import numpy as np
import pytest
from results.handmade import BANDS, FREQS, TIMES, make_check, make_spectral
from scipy import stats
from viz.drawn import marks, numbered, texts

from mne_grev.stats.comparison import compare
from mne_grev.viz import plot_spectra, plot_time_course, plot_time_frequency


def test_the_grid_has_senders_in_rows():
    result = make_spectral(names=numbered(3), freqs=FREQS)
    grid = np.reshape(plot_spectra(result).axes, (3, 3))
    for i, j in np.argwhere(~np.eye(3, dtype=bool)):
        assert grid[i, j].get_title() == f"n{i} → n{j}"
        expected = np.c_[FREQS, result.get_data()[i, j]]
        np.testing.assert_array_equal(grid[i, j].lines[0].get_xydata(), expected)


def test_many_nodes_give_the_links_that_peak_highest():
    result = make_spectral(names=numbered(10), freqs=FREQS)
    figure = plot_spectra(result)
    peaks = [ax.lines[0].get_ydata().max() for ax in figure.axes]
    assert peaks == list(-np.sort(-result.get_data().max(axis=2).ravel())[:9])
    assert "The 9 strongest of 90 links" in texts(figure)


def test_a_check_has_intervals_and_dots():
    check = make_check(names=numbered(3), freqs=FREQS)
    (ax,) = plot_spectra(check, "mtrgc", pairs=[("n2", 0)]).axes
    values, found = check.get_data("mtrgc")[2, 0], check.confirmed[2, 0]
    outline = ax.collections[0].get_paths()[0].vertices
    ends = np.unique(outline[outline[:, 0] == FREQS[3], 1])
    np.testing.assert_allclose(ends, stats.t.interval(0.95, 19, values[3], 0.01))
    assert found.any()
    assert marks(ax, "Confirmed") == set(zip(values[found], FREQS[found], strict=True))


def test_a_mean_over_windows_has_no_interval():
    check = make_check(names=numbered(3), freqs=FREQS, times=TIMES)
    assert not plot_spectra(check, pairs=(0, 1)).axes[0].collections
    assert plot_spectra(check, pairs=(0, 1), time=0.2).axes[0].collections


def test_bands_are_bars_filled_where_confirmed():
    check = make_check(names=numbered(4), bands=BANDS)
    link = tuple(np.argwhere(check.confirmed)[0, :2])
    bars = plot_spectra(check, pairs=[link]).axes[0].patches
    assert [bar.get_height() for bar in bars] == list(check.get_data()[link])
    assert [bar.get_facecolor()[3] > 0 for bar in bars] == list(check.confirmed[link])


def test_one_axes_overlays_the_links():
    figure, ax = plt.subplots()
    result = make_spectral(names=numbered(3), freqs=FREQS)
    assert plot_spectra(result, pairs=[(0, 1), (1, 0)], axes=ax) is figure
    assert [t.get_text() for t in ax.get_legend().get_texts()] == ["n0 → n1", "n1 → n0"]


def test_time_course_has_a_curve_for_each_band():
    result = make_spectral(names=numbered(3), bands=BANDS, times=TIMES)
    (ax,) = plot_time_course(result, pairs=[(1, 2)]).axes
    curves = [line.get_ydata() for line in ax.lines[:3]]
    np.testing.assert_array_equal(curves, result.get_data()[1, 2])


def test_time_frequency_outlines_a_confirmed_cell():
    check = make_check(names=numbered(2), freqs=FREQS, times=TIMES)
    check.measures["p_mtrgc"][0, 1] = 1
    for name in ("p_gc", "p_mtrgc"):
        check.measures[name][0, 1, 8, 1] = 1e-9
    mesh, _, outline = plot_time_frequency(check, pairs=[(0, 1)]).axes[0].collections
    np.testing.assert_array_equal(mesh.get_array(), check.get_data()[0, 1])
    corners = np.unique(np.concatenate(outline.get_segments()), axis=0)
    np.testing.assert_allclose(
        corners, [(t, f) for t in (0.15, 0.25) for f in (9.5, 10.5)]
    )


@pytest.mark.parametrize(
    ("plot", "fields", "pairs", "message"),
    [
        (plot_spectra, {}, None, "no frequencies"),
        (plot_time_course, {}, None, "with a window"),
        (plot_time_frequency, {"freqs": FREQS}, None, "with a window"),
        (plot_spectra, {"freqs": FREQS}, [("n0", "nope")], "pairs holds 'nope'"),
        (plot_spectra, {"freqs": FREQS}, [(1, 1)], "not computed"),
        (plot_spectra, {"freqs": FREQS}, "some", "list of"),
        (plot_spectra, {"freqs": FREQS}, [], "list of"),
        (plot_spectra, {"freqs": FREQS}, "all", "400 panels"),
    ],
)
def test_bad_requests(plot, fields, pairs, message):
    with pytest.raises(ValueError, match=message):
        plot(make_check(names=numbered(20), **fields), pairs=pairs)


def shaded(ax, name, axis=0):
    (boxes,) = (c for c in ax.collections if c.get_gid() == name)
    ends = [path.vertices[:, axis] for path in boxes.get_paths()]
    return [(x.min(), x.max()) for x in ends]


def test_removed_hum_is_marked_where_it_is_in_view():
    hum = {"names": numbered(2), "provenance": {"line_freqs": [16.0, 32.0]}}
    result = make_spectral(freqs=FREQS, times=TIMES, **hum)
    ax = plot_spectra(result, pairs=(0, 1)).axes[0]
    assert shaded(ax, "Hum removed") == [(15, 17)] and ax.get_xlim()[1] < 21
    ax = plot_time_frequency(result, pairs=(0, 1)).axes[0]
    assert shaded(ax, "Hum removed", axis=1) == [(15, 17)]
    assert "Hum removed" not in texts(plot_spectra(result.crop(fmax=12)))
    ax = plot_spectra(make_spectral(bands=BANDS, **hum), pairs=(0, 1)).axes[0]
    assert shaded(ax, "Band with hum removed") == [(1.5, 2.5)]


def test_time_courses_show_annotations():
    events = [[0.15, 0.1, "$x_{"], [0.4, 0, "$x_{"], [9, 1, "later"]]
    result = make_check(
        names=numbered(2), times=TIMES, provenance={"annotations": events}
    )
    figure = plot_time_course(result, pairs=(0, 1))
    assert shaded(figure.axes[0], "$x_{") == [(0.15, 0.25), (0.4, 0.4)]
    assert "$x_{" in texts(figure) and "later" not in texts(figure)


def test_a_group_test_draws_its_interval():
    checks = [make_check(seed, numbered(2), freqs=FREQS) for seed in range(7)]
    (ax,) = plot_spectra(compare(checks, rng=0), pairs=(0, 1)).axes
    outline = ax.collections[0].get_paths()[0].vertices
    test = stats.ttest_1samp([check.get_data("mtrgc")[0, 1, 3] for check in checks], 0)
    ends = np.unique(outline[outline[:, 0] == FREQS[3], 1])
    np.testing.assert_allclose(ends, test.confidence_interval())
