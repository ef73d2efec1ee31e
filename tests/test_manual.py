"""Every block of Python in the README and the manual runs, page by page."""

import re
import shutil
from functools import partial
from pathlib import Path

import joblib
import manual_data
import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
from batch.recordings import skip_drawing

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    path.name: path
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if BLOCK.search(path.read_text("utf-8"))
}


class Namespace(dict):
    """The variables of a page, with simulated data for those that it never defines."""

    def __init__(self, page):
        super().__init__(__name__="__main__")
        self.makers = manual_data.NAMES | manual_data.NAMES_BY_PAGE.get(page, {})

    def __missing__(self, name):
        return self.setdefault(name, self.makers[name]())


def prepare_tutorial(request, monkeypatch):
    """Put the shared recordings in the place of the downloads."""
    data = request.getfixturevalue("shared") / "data"

    def load_data(subject, runs, **_):
        return [data / "eegmmidb" / f"S{subject:03}R{run:02}.edf" for run in runs]

    monkeypatch.setattr(mne.datasets.eegbci, "load_data", load_data, raising=False)
    for file in data.glob("eeglab/*"):
        shutil.copyfile(file, file.name)


def prepare_studies(request, monkeypatch):
    """Supply a study, and keep the Dask cluster within this process."""
    distributed = pytest.importorskip("dask.distributed")
    Path("eegmmidb").mkdir()
    for file in request.getfixturevalue("shared").glob("data/eegmmidb/S00[12]*.edf"):
        shutil.copyfile(file, Path("eegmmidb", file.name))
    skip_drawing(monkeypatch)
    cluster = partial(
        distributed.LocalCluster,
        processes=False,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    monkeypatch.setattr(distributed, "LocalCluster", cluster)


def prepare_file_format(request, monkeypatch):
    manual_data.checks()[0].save("rest-grev.h5")


def verify_tutorial(variables, text):
    """Hold the quoted output and the story to what the code gives today."""
    check, skewed, alpha = variables["check"], variables["skewed"], variables["alpha"]
    printed = "{check}\n{found}\n{methods}".format_map(variables)
    quoted = "".join(re.findall(r"```text\n(.*?)```", text, re.DOTALL)).splitlines()
    quoted.append(" ".join(re.findall(r"^> (.*)", text, re.MULTILINE)))
    for line in quoted:
        for part in line.split("[...]"):
            assert part.strip() in printed
    assert f"Only {check.confirmed.sum()} are" in text
    assert f"{skewed.confirmed.sum():,} links are confirmed" in text
    backwards = np.tril(skewed.confirmed).sum() / skewed.confirmed.sum()
    assert backwards == pytest.approx(4 / 5, abs=0.05)
    assert alpha.stable.sum() == 1
    assert alpha.conclusions()[0].count("near POz drives source 1 near FPz at 10") == 1
    assert f"a delay of about {1000 * alpha.delays[0]:.0f} ms" in text
    assert alpha.dipolar[0].tolist() == [True, False]
    assert not any(alpha.artefacts[0])


def verify_studies(variables, text):
    assert variables["contrast"].get_data("effect").shape == (8, 8, 3)
    assert Path("eyes.html").read_text("utf-8").count("<img") >= 9
    assert not variables["study"].failed


PREPARE = {
    "tutorial.md": prepare_tutorial,
    "studies.md": prepare_studies,
    "file-format.md": prepare_file_format,
}
VERIFY = {"tutorial.md": verify_tutorial, "studies.md": verify_studies}


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.filterwarnings("ignore:Nothing can be significant. with 2 subjects")
@pytest.mark.parametrize("page", PAGES)
def test_the_code_of_a_page_runs(page, request, monkeypatch, tmp_path):
    text = PAGES[page].read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(mne.datasets.eegbci, "load_data")  # No page may download.
    for name, write in manual_data.FILES.items():
        if f'"{name}"' in text:
            write(name)
    if page in PREPARE:
        PREPARE[page](request, monkeypatch)

    variables = Namespace(page)
    with joblib.parallel_config(backend="sequential"):
        for block in BLOCK.finditer(text):
            # Blank lines in front make a traceback point at the page's own line.
            code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
            exec(compile(code, PAGES[page], "exec"), variables)
            plt.close("all")
    if page in VERIFY:
        VERIFY[page](variables, text)
