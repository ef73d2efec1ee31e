"""Every example runs, draws its figures and shows what its text says."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
CLAIMS = {
    "plot_01_tutorial.py": lambda v: v["con"]["x3", "x2"] > 2 * v["con"]["x1", "x2"],
    "plot_02_order.py": lambda v: v["selection"].order == 8,
    "plot_03_time_reversal.py": lambda v: v["check"].confirmed.sum() == 1,
    "plot_04_volume_conduction.py": lambda v: (
        v["unlinked"].significant.mean() > 0.5
        and not v["unlinked"].confirmed.any()
        and v["linked"].summary()["Strongest"].startswith("P3 -> F4")
    ),
    "plot_05_sources.py": lambda v: (
        v["at_sensors"].confirmed.sum() > 20
        and sorted(v["found"].peak_channels) == [["C3", "C4"], ["Oz", "Fz"]]
        and v["again"].confirmed.sum() == 2
    ),
    "plot_06_regions.py": lambda v: (
        v["regions"].summary()["Strongest"].startswith("occipital-lh -> frontal-rh")
        and v["found"].regions == [["occipital-lh", "frontal-rh"]]
    ),
    "plot_07_event_related.py": lambda v: (
        (v["change"].significant & (v["change"].get_data() > 0))
        .any(axis=(2, 3))
        .tolist()
        == [[False, True], [False, False]]
    ),
    "mental_arithmetic.py": lambda v: (
        v["flow"].to_data_frame(nodes="significant").set_index("node")["t"]["Pz"] > 0
        and v["flow"].provenance.reference == "average"
        and not v["change"].significant.any()
        and v["agreement"] > 0.5
        and v["shared"].summary()["Found"].startswith("0 stable")
    ),
    "eyes_open_closed.py": lambda v: (
        v["check"].spurious.sum() > 2 * v["check"].confirmed.sum()
    ),
}


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.filterwarnings("ignore:The share of noise")
@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(name, request, monkeypatch):
    if not name.startswith("plot_"):
        folder = request.getfixturevalue("shared") / "data"
        monkeypatch.setenv("MNE_GREV_EEGBCI", str(folder / "eegmmidb"))
        monkeypatch.setenv("MNE_GREV_ARITHMETIC", str(folder / "arithmetic"))
    variables = runpy.run_path(str(EXAMPLES / name))
    assert CLAIMS[name](variables)
    assert plt.get_fignums()
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
