import csv
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from results.handmade import (
    AXES,
    NAMES,
    amend,
    make_check,
    make_full_check,
    make_spectral,
)

from mne_grev.results import TrialResults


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
