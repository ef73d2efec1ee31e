"""Three panels across a page of 180 mm."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from results.handmade import BANDS, FREQS, TIMES, make_check, make_selection
from viz.drawn import eeg_check, numbered


def networks(axes):
    check = eeg_check()
    for plot, ax in zip(("matrix", "graph", "flow"), axes, strict=True):
        getattr(check, f"plot_{plot}")(axes=ax)


def curves(axes):
    check = make_check(names=numbered(3), freqs=FREQS, times=TIMES)
    check.plot_spectra(pairs=[(0, 1), (1, 0)], time=0.2, axes=axes[0])
    check.plot_time_frequency(pairs=[(0, 1)], axes=axes[1])
    make_selection().plot(axes=axes[2])


def band_matrices(axes):
    make_check(names=numbered(20), bands=BANDS, times=TIMES).plot_matrix(axes=axes)


def band_circles(axes):
    make_check(names=numbered(40), bands=BANDS).plot_graph(axes=axes)


@pytest.mark.parametrize("draw", [networks, curves, band_matrices, band_circles])
def test_nothing_collides_or_leaves_the_page(draw):
    size = np.array([180, 60]) / 25.4
    figure, axes = plt.subplots(1, 3, figsize=size, layout="constrained")
    draw(axes)
    figure.canvas.draw()
    page = figure.get_tightbbox()
    assert (page.p0 > -0.01).all() and (page.p1 < size + 0.01).all()
    boxes = []
    for ax in axes:
        assert ax.bbox.width > 0.17 * figure.bbox.width
        texts = [ax.title, ax.xaxis.label, ax.yaxis.label]
        if ax.images and ax.axison:
            texts += ax.get_xticklabels() + ax.get_yticklabels()
        texts = [text for text in texts if text.get_text()]
        assert all(text.get_fontsize() >= 5 for text in texts)
        parts = [ax.patch, ax.get_legend(), *texts]
        boxes += [part.get_window_extent().padded(-1) for part in parts if part]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_names_on_the_head_make_way_when_the_figure_shrinks():
    figure, ax = plt.subplots(figsize=(3.5, 3.5), layout="constrained")
    eeg_check().rename(lambda name: f"EEG {name}").plot_graph(axes=ax)
    counts = []
    for side in (6, 2.4):
        figure.set_size_inches(side, side)
        figure.canvas.draw()
        boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        counts.append(len(boxes))
    assert counts[0] > counts[1] > 3
