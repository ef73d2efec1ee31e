import csv
import inspect
import pydoc
import sys

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import (
    AXES,
    BANDS,
    FREQS,
    NAMES,
    TIMES,
    amend,
    assert_same,
    make_check,
    make_full_check,
    make_selection,
    make_spectral,
)

from mne_grev import viz
from mne_grev.results import (
    GroupResult,
    Interactions,
    OrderSelection,
    ReversalCheck,
    SpectralResult,
    TrialResults,
)


def test_pick_reorders_everything_and_leaves_the_original():
    check, keep = make_full_check(), [3, 0, 2]
    picked = check.pick([NAMES[node] for node in keep])
    assert_array_equal(picked.get_data(), check.get_data()[np.ix_(keep, keep)])
    assert picked.order[0, 2] == 7
    assert picked.ch_types == ["misc", "eeg", "mag"]
    assert_array_equal(picked.positions, check.positions[keep])
    assert check.pick(exclude="Fz").names == NAMES[1:]
    assert_same(check, make_full_check())


@pytest.mark.parametrize("rule", ["mtrgc", "trgc", "sign"])
@pytest.mark.parametrize("correction", ["fdr", "holm"])
def test_selecting_never_changes_a_verdict(rule, correction):
    check = make_check(freqs=FREQS, times=TIMES)
    part = check.pick([2, 0, 1]).crop(fmin=5, fmax=9).pick([1, 2]).crop(tmax=0.3)
    whole, part = (
        x.rethreshold(rule=rule, correction=correction) for x in (check, part)
    )
    cells = np.s_[:2, :2, 3:8, :3]
    assert_array_equal(part.verdict, whole.verdict[cells])
    for name in check.measure_names:
        assert_allclose(part.get_data(name), whole.get_data(name)[cells])


def test_narrowing_corrects_over_what_is_left():
    pair = make_check().pick([0, 1])
    assert "10 more tests" in repr(pair)
    pair = pair.rethreshold(correction="bonferroni", narrow=True)
    expected = np.minimum(2 * pair.get_data("p_gc"), 1)
    assert_allclose(pair.get_data("p_gc_corrected"), expected)


def test_crop_keeps_whole_bands():
    check = make_check(bands=BANDS)
    cropped = check.crop(fmin=5, fmax=30)
    assert list(cropped.bands) == ["alpha/μ", "-beta"]
    assert_array_equal(cropped.get_data(), check.get_data()[..., 1:])


def test_rename():
    check = make_full_check()
    renamed = check.rename({"Fz": "=1+1", "=1+1": "Fz"})
    assert_array_equal(renamed["=1+1", "Fz"], check["Fz", "=1+1"])
    assert renamed.provenance["copies"] == [["=1+1", "Fz"]]
    assert check.rename(str.upper).settings["indices"][0] == ["FZ"]
    assert_same(check, make_full_check())


def test_rename_reaches_every_entry_that_names_nodes():
    check = amend(
        make_check(),
        n_components={"Fz": 2},
        nodes={"Fz": ["Fz", "F1"]},
        node_sizes={"Fz": 2},
        unstable=["Fz"],
        align="auto",
        alignment={"delays": {"Fz": 0.001}, "doubtful": ["Fz"]},
    ).rename({"Fz": "front"})
    assert check.settings.n_components == check.provenance.node_sizes == {"front": 2}
    assert check.settings.nodes == {"front": ["Fz", "F1"]}  # the channels stay
    assert check.provenance.unstable == ["front"]
    assert check.provenance.alignment.delays == {"front": 0.001}
    assert check.provenance.alignment.doubtful == ["front"]


def test_bands_average_estimates_and_drop_tests():
    check = make_check(freqs=FREQS, times=TIMES)
    banded = check.average_bands({"alpha": (8, 13), "low": (2, 4.5)})
    assert type(banded) is SpectralResult
    assert banded.freqs is None and banded.from_check
    expected = check.get_data("mtrgc")[:, :, 6:12].mean(axis=2)
    assert_allclose(banded.get_data("mtrgc")[:, :, 0], expected)
    assert not [m for m in banded.measure_names if m.startswith(("p_", "se_", "dof"))]


def test_bands_weight_an_uneven_grid():
    freqs = np.geomspace(40, 2, 300)
    result = make_spectral(freqs=freqs)
    result.measures["gc"][0, 1] = freqs
    assert_allclose(result.average_bands({"all": (2, 40)})[0, 1], 21, rtol=0.01)


def test_a_band_ignores_frequencies_outside_it_and_without_data():
    result = make_spectral(freqs=np.array([8.0, 9, 10, 13, 30, 40, 45]))
    gc, bands = result.get_data(), {"alpha": (8, 13)}
    expected = np.average(gc[:, :, :4], axis=2, weights=[1, 1, 2, 3])
    for variant in (result, result.crop(fmax=13)):
        assert_allclose(variant.average_bands(bands).get_data()[..., 0], expected)
    result.measures["gc"][:, :, 6:] = np.nan
    banded = amend(result, bandwidth=42.0).average_bands({"a": (30, 45), "b": (42, 45)})
    held = (10 * gc[:, :, 4] + 7.5 * gc[:, :, 5]) / 22.5  # nothing at 45 Hz
    assert_allclose(banded.get_data(), held[..., None] * [1, np.nan])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda x: x.pick("Fz"), "two nodes"),
        (lambda x: x.pick(["Fz", 0]), "'Fz' repeat"),
        (lambda x: x.rename({"Cz": "a"}), "'Cz'"),
        (lambda x: x.rename({"=1+1": "Fz"}), "'Fz' repeat"),
        (lambda x: x.crop(fmin=30), "covers 2 to 20 Hz"),
        (lambda x: x.crop(tmin=0), "no windows"),
        (lambda x: x.average_bands({"beta": (14, 30)}), "reaches past"),
        (lambda x: x.average_bands({"thin": (8.2, 8.4)}), "Nothing lies"),
        (lambda x: x.average_bands([8, 13]), "must map names"),
        (lambda x: x.average_bands({"a": (4, 8)}).average_bands({}), "no frequencies"),
    ],
)
def test_bad_edits_are_refused(edit, message):
    with pytest.raises(ValueError, match=message):
        edit(make_spectral(freqs=FREQS))


def test_table_rows_match_the_arrays():
    check = make_full_check()
    table = check.to_data_frame()
    assert list(table)[:5] == ["source", "target", "band", "time", "gc"]
    assert len(table) == 12 * 3 * 5
    row = table.set_index(list(table)[:4]).loc["Öz 脑", "Fz", "alpha/μ", 0.4]
    cell = (3, 0, 1, 3)
    for name in check.measure_names:
        assert row[name] == check.get_data(name)[cell]
    assert (row["verdict"], row["order"]) == (check.verdict[cell], 4)
    assert row["mtrgc_ci_low"] == check.confidence_interval()[0][cell]
    assert_array_equal(table["spurious"], table["verdict"].str.startswith("spurious"))
    assert len(check.to_data_frame(links="confirmed")) == table["confirmed"].sum()


def test_csv_holds_no_formula_and_keeps_numbers(tmp_path):
    check, path = make_full_check(), tmp_path / "links.csv"
    check.to_csv(path)
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["source"] for row in rows} == {*NAMES, "'=1+1"} - {"=1+1"}
    assert "'-beta" in {row["band"] for row in rows}
    assert_allclose(pd.read_csv(path)["trgc"], check.to_data_frame()["trgc"])
    with pytest.raises(FileExistsError):
        check.to_csv(path)


@pytest.mark.parametrize("axes", AXES)
def test_to_connectivity(axes):
    pytest.importorskip("mne_connectivity")
    check = make_check(**axes)
    con = check.to_connectivity("trgc")
    assert con.names == NAMES
    assert_array_equal(con.get_data("dense"), check.get_data("trgc"))


def test_to_xarray():
    pytest.importorskip("xarray")
    check = make_full_check()
    dataset = check.to_xarray()
    link = dataset.sel(source="Fz", target="=1+1", band="theta")
    assert_array_equal(link["gc"], check.get_data()[0, 2, 0])
    assert_array_equal(dataset["confirmed"], check.confirmed)
    assert link["order"] == 3


def test_to_networkx():
    networkx = pytest.importorskip("networkx")
    check = make_check()
    weights = networkx.to_numpy_array(check.to_networkx(), NAMES)
    assert_array_equal(weights, np.where(check.confirmed, check.get_data(), 0))
    assert make_spectral(**AXES[1]).to_networkx().number_of_edges() == 12 * 3
    nodes = make_full_check().to_networkx().nodes
    assert nodes["Fz"] == {"ch_type": "eeg", "x": 0, "y": 0.01, "z": 0.02}
    assert nodes[NAMES[1]] == {"ch_type": "eeg"}


@pytest.mark.parametrize("make", [make_check, make_full_check])
def test_a_graph_survives_graphml(make, tmp_path):
    networkx = pytest.importorskip("networkx")
    graph = make().to_networkx(links="all")
    networkx.write_graphml(graph, tmp_path / "links.graphml")
    read = networkx.read_graphml(tmp_path / "links.graphml")
    assert dict(read.nodes) == dict(graph.nodes)
    assert list(read.edges(data=True)) == list(graph.edges(data=True))


def test_single_trials_make_one_table():
    trials = TrialResults(
        amend(make_check(seed), epoch=3 * seed, event=event, metadata=row)
        for seed, (event, row) in enumerate(
            [("go", {"rt": 0.4, "target": "left"}), ("stop", {"rt": 0.7})]
        )
    )
    table = trials.to_data_frame(links="significant")
    assert list(table)[:6] == [
        "epoch",
        "event",
        "rt",
        "metadata_target",
        "source",
        "target",
    ]
    own = trials[1].to_data_frame(links="significant")
    rows = table.query("epoch == 3 and event == 'stop' and rt == 0.7")
    pd.testing.assert_frame_equal(rows[list(own)].reset_index(drop=True), own)
    assert len(table) == sum(trial.significant.sum() for trial in trials)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match="pip install networkx"):
        make_check().to_networkx()


@pytest.mark.parametrize("name", [n for n in viz.__all__ if n.startswith("plot_")])
def test_methods_pass_everything_to_the_function_of_their_name(name, monkeypatch):
    monkeypatch.setattr(viz, name, lambda *args, **kwargs: (args, kwargs))
    if name == "plot_order":
        result = make_selection()
        assert result.plot(show=False) == ((result,), {"show": False})
    else:
        result = make_check()
        passed = getattr(result, name)("trgc", show=False)
        assert passed == ((result, "trgc"), {"show": False})


@pytest.mark.parametrize(
    "kind", [ReversalCheck, GroupResult, OrderSelection, Interactions]
)
def test_every_method_shows_its_own_parameters(kind):
    page = pydoc.plain(pydoc.render_doc(kind))
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if name.startswith("_"):
            continue
        assert f"{name}(" in page or f"{name} = " in page
        for parameter in list(inspect.signature(method).parameters.values())[1:]:
            assert parameter.kind is not parameter.VAR_KEYWORD, name
            assert parameter.name in method.__doc__, name


def test_a_plot_method_is_bound_to_its_result():
    method = make_check().plot_matrix
    assert list(inspect.signature(method).parameters)[:2] == ["measure", "links"]
    with pytest.raises(TypeError, match="colour"):
        method(colour="red")


def test_add_to_report():
    report = mne.Report()
    make_check(names=list("abcd")).add_to_report(report, title="Resting state")
    assert any("mTRGC" in html for html in report.html)
