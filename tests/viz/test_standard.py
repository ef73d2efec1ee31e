import mne
import numpy as np
import pytest
from results.handmade import FREQS, TIMES, make_check, make_granger, make_spectral
from viz.drawn import HOSTILE, HOSTILE_BANDS, blank, meg_check, numbered, texts

import mne_grev as grev
from mne_grev import viz
from mne_grev.stats.comparison import compare
from mne_grev.stats.stacks import average

BASIC = {"matrix", "graph", "flow"}


def test_names_stay_text_and_inside_every_figure():
    check = make_check(names=HOSTILE[1:], bands=HOSTILE_BANDS, times=TIMES)
    figures = viz.standard_figures(check)
    assert set(figures) == BASIC | {
        "comparison",
        "spectra",
        "time_course",
        "time_frequency",
    }
    for name, figure in figures.items():
        shown = "\n".join(texts(figure))  # drawing fails if a name is parsed
        assert all(text in shown for text in [*HOSTILE[1:], *HOSTILE_BANDS]), name
        box = figure.get_tightbbox()
        assert (box.p0 > -0.02).all(), name
        assert (box.p1 < figure.get_size_inches() + 0.02).all(), name


def subjects():
    return [make_check(seed, numbered(2)) for seed in range(6)]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: blank(blank(make_granger(names=HOSTILE), 1), (slice(None), 1)), BASIC),
        (lambda: blank(make_granger(names=HOSTILE), slice(1, None)), BASIC),
        (lambda: blank(make_granger(names=HOSTILE), ...), {"matrix", "graph"}),
        (
            lambda: make_spectral(names=numbered(2), freqs=FREQS[:1]),
            BASIC | {"spectra"},
        ),
        (lambda: compare(subjects(), rng=0), BASIC),
        (lambda: average(subjects()), BASIC),
    ],
    ids=["flat channel", "one source", "no link", "one frequency", "test", "average"],
)
def test_every_kind_of_result_draws_and_stays_unchanged(make, expected):
    result = make()
    before = result.copy()
    figures = viz.standard_figures(result)
    assert set(figures) == expected
    assert all(texts(figure) for figure in figures.values())
    np.testing.assert_equal(result.measures, before.measures)


def test_a_list_is_refused():
    with pytest.raises(TypeError, match="one by one"):
        viz.standard_figures([make_check()])


@pytest.mark.parametrize("plot", [viz.plot_matrix, viz.plot_graph, viz.plot_flow])
def test_whole_head_meg_is_drawn_with_few_artists(plot):
    figure = plot(meg_check())
    figure.canvas.draw()
    assert sum(len(ax.get_children()) for ax in figure.axes) < 500


def test_real_eeg_is_compared_as_graphs_and_matrices(shared):
    raw = mne.io.read_raw(shared / "data/eegmmidb/S003R02.edf")
    check = grev.check_time_reversal(raw, order=5)
    shown = texts(viz.standard_figures(check)["comparison"])
    assert f"Significant: strongest 30 of {check.significant.sum():,}" in shown
    assert f"Confirmed links only: {check.confirmed.sum():,} of 4,032" in shown
    assert set(raw.ch_names) <= set(shown)
