import base64
import io
import re
from html import escape, unescape
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from results.handmade import FREQS, amend, make_check, make_granger
from viz.drawn import HOSTILE, numbered

from mne_grev.report import add_to_report
from mne_grev.report.section import provenance_rows, strongest_links
from mne_grev.results.reader import read_granger
from mne_grev.stats.comparison import compare

RELEASED = Path(__file__).parents[1] / "results/data"


class Diagnosis:
    def to_data_frame(self):
        row = {
            "check": "ADF",
            "status": "warning",
            "finding": "<u>Fz</u>",
            "advice": None,
        }
        return pd.DataFrame([row])

    def plot(self, show):
        return plt.figure(figsize=(1, 1))


def test_a_saved_report_holds_everything_as_text(tmp_path):
    check = make_check(names=HOSTILE)
    check.provenance.flat.append("<s>flat</s>")
    report = mne.Report(image_format="png")
    check.add_to_report(report, title='<em>"rest"</em>', diagnosis=Diagnosis())
    assert not plt.get_fignums()
    page = tmp_path / "report.html"
    report.save(page, open_browser=False)
    html = page.read_text(encoding="utf-8")
    assert html.count('class="figure-img') == 5
    for text in (HOSTILE[1], "<s>flat</s>", "<u>Fz</u>", '<em>"rest"</em>', "Cut <x>."):
        assert text not in html and text in unescape(html)
    assert escape(HOSTILE[1]) in html and "10.3390/e23040409" in html
    assert not re.search("<td>(None|nan)</td>", html)


def test_conclusions_come_before_any_figure():
    alignment = {"status": "unresolved", "summary": "Two amplifiers disagree."}
    check = amend(make_check(names=numbered(2)), alignment=alignment, unstable=["n9"])
    report = mne.Report(image_format="png")
    found = read_granger(RELEASED / "format-2-interactions-grev.h5")
    found.peak_channels = [["<q>A</q>", "B"]]
    extras = {"interactions": found, "warnings": ["<i>sub-05</i> is out."]}
    check.add_to_report(report, diagnosis=Diagnosis(), **extras)
    html = "".join(report.html)
    opening = html[: html.index("<img")]
    boxes = dict(re.findall(r"alert-(\w+) .*?<ul>(.*?)</ul>", opening))
    assert escape("<q>A</q> drives source 1 near B") in boxes["success"]
    for text in ("Two amplifiers", "'n9'", "ADF: <u>Fz</u>", "<i>sub-05</i>"):
        assert escape(text) in boxes["warning"]
    assert f"Undecided: {check.undecided.sum()}" in boxes["primary"]
    assert escape("Cut <x>.") in boxes["info"]
    assert "<th>GC (back)</th>" in html and "<q>" not in html
    assert "Interacting sources were sought" in html and not plt.get_fignums()


def test_a_second_result_gets_its_own_section():
    report = mne.Report(image_format="png")
    add_to_report(make_granger(names=numbered(2)), report)
    add_to_report(compare(*(make_check(s, numbered(2)) for s in (0, 1))), report)
    assert report.get_contents()[0] == ["Granger causality", "Granger causality (2)"]


def test_bad_input_leaves_the_report_empty():
    report = mne.Report()
    with pytest.raises(TypeError, match="diagnose"):
        add_to_report(make_check(), report, diagnosis="fine")
    with pytest.raises(TypeError, match="one by one"):
        add_to_report([make_check()], report)
    with pytest.raises(TypeError, match=r"mne\.Report"):
        add_to_report(make_check(), "report.html")
    with pytest.raises(TypeError, match="find_interactions"):
        add_to_report(make_check(), report, interactions=make_check())
    assert len(report) == 0


@pytest.mark.parametrize("seed", range(3))
def test_strongest_links_agree_with_the_full_table(seed):
    check = make_check(seed, numbered(8), freqs=FREQS)
    frame = check.to_data_frame(links="confirmed").sort_values("gc", ascending=False)
    peaks = frame.drop_duplicates(["source", "target"])
    caption, columns = strongest_links(check)
    assert f"20 strongest of {len(peaks)} confirmed" in caption
    for ours, theirs in (
        ("From", "source"),
        ("To", "target"),
        ("Frequency (Hz)", "freq"),
    ):
        np.testing.assert_array_equal(columns[ours], peaks[theirs][:20])


def test_the_caption_says_when_nothing_is_confirmed():
    check = make_check()
    check.measures["p_mtrgc"] += 1
    assert strongest_links(check)[0].startswith("No link is confirmed.")


def test_provenance_is_put_in_words():
    record = {
        "line_freqs": [60.0],
        "flat": [],
        "excluded": {"constant": 0.8, "overlap": 0},
    }
    assert provenance_rows(make_check(provenance=record)) == {
        "Mains hum removed": "60 Hz",
        "Data left out": "0.80 s where all channels are constant",
    }


def test_embedded_figures_are_not_sheared(monkeypatch):
    figure = plt.figure(figsize=(4.1, 3), dpi=100)  # 409.99999999999994 pixels wide
    figure.add_subplot()
    monkeypatch.setattr("mne_grev.viz.standard_figures", lambda _: {"matrix": figure})
    result = make_granger()
    report = mne.Report(image_format="png")
    result.add_to_report(report)
    images = re.findall(r"base64,([^\"]+)", "".join(report.html))
    assert images
    for text in images:
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(text))).convert("L"))
        assert pixels[:, [0, -1]].min() == 255  # the margins stay blank
