import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import AXES, NAMES, make_check, make_granger, make_spectral


@pytest.mark.parametrize("axes", AXES)
def test_look_up_is_source_then_target(axes):
    check = make_check(**axes)
    gc = check.measures["gc"]
    assert check.shape == gc.shape
    assert_array_equal(check["Fz", "=1+1"], gc[0, 2])
    assert_array_equal(check["Fz", :], gc[0])
    assert_array_equal(check.get_data(target="Fz"), gc[:, 0])
    both = check.get_data(source=["=1+1", "Fz"], target=[3, 1, -2])
    assert_array_equal(both, gc[np.ix_([2, 0], [3, 1, 2])])


def test_returned_arrays_are_the_callers_own():
    check = make_check()
    for name in check.measure_names:
        check.get_data(name)[:] = 7
        assert not (check.get_data(name) == 7).any()
    check.confirmed[:] = True
    assert not check.confirmed.all()


def test_bad_look_ups_say_what_is_valid():
    result = make_granger()
    with pytest.raises(ValueError, match=r"'net_gc'.*granger\(conditional=True\)"):
        result.get_data("pdc")
    with pytest.raises(ValueError, match="check_time_reversal"):
        result.get_data("trgc")
    with pytest.raises(ValueError, match=r"'Cz'.*'Fz'"):
        result["Cz", "Fz"]
    with pytest.raises(ValueError, match="below 4"):
        result[4, 0]
    with pytest.raises(TypeError, match="source, target"):
        result["Fz"]


@pytest.mark.parametrize("axes", AXES)
def test_flows(axes):
    check = make_check(**axes)
    gc = check.get_data()
    assert_allclose(check.outflow()[0], gc[0, 1] + gc[0, 2] + gc[0, 3])
    assert_allclose(check.inflow(combine="mean")[0], gc[1:, 0].mean(axis=0))
    assert_allclose(check.outflow() - check.inflow(), check.outflow("net_gc"))
    kept = np.where(check.confirmed, gc, 0)
    assert_allclose(check.inflow(links="confirmed"), kept.sum(axis=0))


def test_flow_of_an_uncomputed_node_is_nan_and_p_values_have_none():
    result = make_granger()
    result.measures["gc"][1] = np.nan
    assert_array_equal(np.isnan(result.outflow()), [False, True, False, False])
    with pytest.raises(ValueError, match="Unknown measure 'p_gc'"):
        result.outflow("p_gc")
    with pytest.raises(ValueError, match="Unknown links 'confirmed'"):
        result.outflow(links="confirmed")


@pytest.mark.parametrize("make", [make_check, make_granger, make_spectral])
@pytest.mark.parametrize("axes", AXES)
def test_reprs_state_what_was_done_and_keep_names_as_text(make, axes):
    result = make(**axes)
    text, html = repr(result), result._repr_html_()
    for fact in ("order 5 (50 ms)", "2,500 samples", "Cut <x>.", NAMES[1]):
        assert fact in text
    assert "<b>" not in html
    assert "<x>" not in html
    assert "&lt;b&gt;$x_{" in html


def test_repr_states_the_findings():
    check = make_check()
    rows = check.summary()
    assert rows["Confirmed"] == f"{check.confirmed.sum()} of 12 links"
    gc = np.where(check.confirmed, check.get_data(), 0)
    source, target = np.unravel_index(gc.argmax(), gc.shape)
    assert rows["Strongest"].startswith(f"{NAMES[source]} -> {NAMES[target]}")
    assert "Strongest" not in check.rethreshold(alpha=1e-200).summary()


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, mne_grev.results, mne_grev.stats.comparison; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "h5py", "scipy.stats", "matplotlib.pyplot"} & set(loaded)


def test_results_import_only_the_packages_below_them():
    code = "import sys, mne_grev.results; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("mne_grev.")}
    assert ours <= {"results", "core", "utils"}
