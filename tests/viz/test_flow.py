import numpy as np
import pytest
from results.handmade import make_check, make_granger
from viz.drawn import blank, eeg_check, meg_check, numbered, texts

from mne_grev.results import FlowResult
from mne_grev.viz import plot_flow


@pytest.mark.parametrize("kind", ["outflow", "inflow", "net"])
def test_bars_sum_the_confirmed_links(kind):
    check = make_check(names=numbered(6))
    gc = np.where(check.confirmed, check.get_data(), 0)
    sums = {"outflow": gc.sum(1), "inflow": gc.sum(0), "net": gc.sum(1) - gc.sum(0)}
    heights = [bar.get_height() for bar in plot_flow(check, kind=kind).axes[0].patches]
    np.testing.assert_allclose(heights, sums[kind])


def test_the_map_peaks_at_the_sender():
    check = blank(eeg_check(), 0)
    check.measures["gc"][check.names.index("F4")] += 1
    drawn = plot_flow(check, kind="outflow", links="all").axes[0].images[0]
    values = drawn.get_array().filled(np.nan)
    row, column = np.unravel_index(np.nanargmax(values), values.shape)
    assert drawn.origin == "lower"
    assert 0.6 < row / len(values) < 0.85 and 0.6 < column / len(values) < 0.85


def test_meg_and_eeg_get_a_map_each():
    check = meg_check()
    check.ch_types[:60] = ["eeg"] * 60
    axes = plot_flow(check).axes
    assert [ax.get_title() for ax in axes if ax.images] == ["MEG", "EEG"]


def test_no_confirmed_link_is_said():
    assert "No confirmed link" in texts(
        plot_flow(eeg_check().rethreshold(alpha=1e-300))
    )


def test_net_flow_needs_both_directions():
    result = blank(make_granger(), slice(1, None))
    with pytest.raises(ValueError, match="kind='outflow' or 'inflow'"):
        plot_flow(result)


@pytest.mark.parametrize("place", ["scalp", "brain", "bars"])
def test_significant_nodes_are_marked(place):
    check = eeg_check()
    p, sender = np.ones(len(check.names)), check.names.index("F4")
    p[sender] = 1e-9
    measures = {"effect": 1.1 - p, "se": p, "dof": 9 + 0 * p, "p": p}
    flow = FlowResult.like(
        check, measures=measures, provenance={"reference": "average"}
    )
    if place == "brain":
        flow.ch_types = ["source"] * len(p)
    if place == "bars":
        flow.positions = None
    figure = flow.plot_flow()
    lines = {line.get_gid(): line for line in figure.axes[0].lines}
    ((x, y),) = lines["significant"].get_xydata()
    assert ("brain" in lines, "head" in lines) == (place == "brain", place == "scalp")
    if place == "bars":
        assert y == pytest.approx(1.1)
    else:
        assert x > 0.2 and y > 0.2  # right frontal
    assert f"Significant: 1 of {len(p)} nodes" in texts(figure)
    assert figure.axes[0].get_title() == "Reference: average"
