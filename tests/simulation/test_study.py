import matplotlib.pyplot as plt
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose

from mne_grev import simulation as sim
from mne_grev.simulation.study import KEYS


@pytest.fixture(scope="module")
def grid():
    return sim.reversal_grid(["G"], [300], n_repeats=100, rng=0)


def test_the_published_figures(shared):
    expected = pd.read_csv(shared / "reference" / "paper-tables.csv")
    pd.testing.assert_frame_equal(sim.published_tables(), expected)


def test_a_slice_reproduces_the_paper(grid):
    ours = sim.average_grid(grid)
    paper = sim.published_tables().query("condition == 'G' and n_samples == 300")
    pd.testing.assert_frame_equal(ours[KEYS], paper[KEYS].reset_index(drop=True))
    miss = (ours["percent"] - paper["percent"].to_numpy()).abs()
    # These columns make one decision at each grid point, so they are noisier.
    coarse = ours["method"].isin(["mtrgc", "inv_mtrgc"])
    assert miss[~coarse].max() <= 0.8
    assert miss[coarse].max() <= 4


def test_results_depend_on_neither_jobs_nor_other_points(monkeypatch):
    monkeypatch.setattr(sim.study, "_SAMPLES_PER_TASK", 10_000)
    options = {"n_repeats": 4, "rng": 1}
    whole = sim.reversal_study(["D"], [60], **options)
    with parallel_config(backend="threading"):
        part = sim.reversal_grid("D", 60, systems="bidirectional", n_jobs=2, **options)
    expected = whole[whole["table"] == 3].reset_index(drop=True)
    pd.testing.assert_frame_equal(sim.average_grid(part), expected)


def test_figure_1(grid):
    axes = sim.plot_error_rates(grid).axes[:4]
    maps = [ax.collections[0].get_array() for ax in axes]
    assert maps[0].shape == (7, 49)
    rows = grid.query("table == 2 and method == 'inv_gc' and rate == 'FPR'")
    corner = rows.query("parameter == 0.98 and multiplier == 0.25")["percent"].item()
    assert maps[2][0, -1] == corner
    assert maps[0].mean() < 4 < maps[2].mean()
    assert maps[1][:, 0].min() > 50 > maps[1][:, -1].max()
    figure, ax = plt.subplots()
    drawn = sim.plot_error_rates(
        grid, system="independent", method="mtrgc_star", axes=ax
    )
    assert drawn is figure


def test_figure_2():
    table = sim.correlation_grid(["A"], [2000], n_repeats=2, rng=0)
    axes = sim.plot_correlations(table).axes[:3]
    series, forward, backward = (ax.collections[0].get_array() for ax in axes)
    assert_allclose(forward, 0, atol=0.08)
    assert series[0, -1] > 0.3 > abs(series[-1, 0])
    assert backward[0, -1] < -0.5 < backward[-1, -1]


def test_figures_refuse_the_wrong_table(grid):
    with pytest.raises(ValueError, match="reversal_grid"):
        sim.plot_error_rates(sim.published_tables())
    with pytest.raises(ValueError, match="correlation_grid"):
        sim.plot_correlations(grid)
    with pytest.raises(ValueError, match="Valid values are 'G'"):
        sim.plot_error_rates(grid, condition="A")


@pytest.mark.parametrize(
    "options, message",
    [
        ({"conditions": ["A", "Z"]}, "Valid values"),
        ({"conditions": []}, "empty"),
        ({"n_samples": [20]}, "at least 50"),
        ({"n_repeats": 1}, "n_repeats"),
        ({"n_samples": [10**9]}, "too large"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        sim.reversal_study(**options)
