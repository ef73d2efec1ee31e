import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from batch.recordings import RESULT, make_raw, run, save
from scipy import stats

import mne_grev as grev

bids = pytest.importorskip("mne_bids")
pytestmark = pytest.mark.filterwarnings("ignore")
AGES = [23, 61, 35, 47, 52, 29, 68, 40]
SUBJECTS = [f"0{number}" for number in range(1, 9)]
COMPLETE = [subject for subject in SUBJECTS if subject != "03"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Eight subjects and two tasks, less one recording, after the first command.

    C3 drives Cz with the eyes closed, and more so with age.
    """
    top = tmp_path_factory.mktemp("study")
    for number, (subject, age) in enumerate(zip(SUBJECTS, AGES, strict=True)):
        for task, link in ("closed", 0.3 + age / 150), ("open", 0.1):
            if (subject, task) != ("03", "open"):
                raw = make_raw([number, len(task)], link=link)
                path = bids.BIDSPath(subject, task=task, root=top / "bids")
                bids.write_raw_bids(
                    raw, path, format="BrainVision", allow_preload=True, verbose="error"
                )
    ids, groups = [f"sub-{each}" for each in SUBJECTS], ["ill", "well"] * 4
    people = pd.DataFrame({"participant_id": ids, "age": AGES, "group": groups})
    people.to_csv(top / "bids/participants.tsv", sep="\t", index=False)
    with joblib.parallel_config(backend="sequential"):
        assert not run(f"check '{top}/bids' --out '{top}/r' --same-order --no-report")
    return top / "r"


@pytest.fixture
def no_report(quick, monkeypatch):
    monkeypatch.setattr("mne_grev.batch.comparison._write_report", lambda *_: None)


def link(study, task, subjects):
    """Return each subject's mTRGC from C3 to Cz."""
    files = (study / f"sub-{each}_task-{task}_eeg" / RESULT for each in subjects)
    return np.array([grev.read_granger(f).get_data("mtrgc")[0, 1] for f in files])


def compare(study, flags):
    assert run(f"compare '{study}' --out out {flags}") == 0
    return pd.read_csv("out/links.csv").set_index(["source", "target"])


def test_from_a_bids_tree_to_a_group_report(study, quick, capsys):
    links = compare(study, "--a task=closed --b task=open")
    assert links.query("significant and effect > 0").index.tolist() == [("C3", "Cz")]
    closed, opened = (link(study, task, COMPLETE) for task in ("closed", "open"))
    assert links["t"]["C3", "Cz"] == pytest.approx(stats.ttest_rel(closed, opened)[0])
    absence = "sub-03: no recording with task=open"
    printed, said = capsys.readouterr()
    assert absence in said
    assert printed.startswith("Net outflow") and "EEG reference: as recorded" in printed
    nodes = pd.read_csv("out/nodes.csv").set_index("node").query("significant")
    assert np.sign(nodes["effect"]).to_dict() == {"C3": 1, "Cz": -1}
    assert grev.read_granger("out/flow-grev.h5").settings.conditions[0] == "closed"
    page = Path("out/report.html").read_text("utf-8")
    assert page.index("Clearest nodes") < page.index("Strongest links")
    assert absence in Path("out/report.html").read_text("utf-8")
    subjects = pd.read_csv("out/subjects.csv", dtype=str).set_index("subject")
    assert subjects.index[subjects["status"] == "used"].tolist() == COMPLETE
    result = grev.read_granger("out/compare-grev.h5")
    assert result.provenance.subjects[0] == COMPLETE
    assert result.settings.conditions == ["closed", "open"]
    assert result.describe_test()[0] == (
        "On each link, mTRGC was compared between two conditions (closed minus open) "
        "by a paired t-test (n = 7)."
    )
    assert run(f"compare '{study}' --out out --a task=open") == 1  # never unasked


def test_a_covariate_of_one_condition_or_of_a_difference(study, no_report):
    t = compare(study, "--a task=closed --covariate age")["t"]["C3", "Cz"]
    line = stats.linregress(AGES, link(study, "closed", SUBJECTS))
    effect = pd.read_csv("out/links.csv")["effect"][0]
    assert effect == pytest.approx(line.slope) and t > 5
    flags = "--a task=closed --b task=open --covariate age --overwrite"
    change = link(study, "closed", COMPLETE) - link(study, "open", COMPLETE)
    slope = stats.linregress(np.delete(AGES, 2), change).slope
    assert compare(study, flags)["effect"]["C3", "Cz"] == pytest.approx(slope)


def test_groups_from_the_participants_are_independent(study, no_report):
    flags = "--a task=closed group=ill --b task=closed group=well --overwrite"
    values, ill = link(study, "closed", SUBJECTS), np.arange(8) % 2 == 0
    difference = values[ill].mean() - values[~ill].mean()
    assert compare(study, flags)["effect"]["C3", "Cz"] == pytest.approx(difference)
    adjusted = np.linalg.lstsq(np.c_[ill, AGES, np.ones(8)], values)[0][0]
    effect = compare(study, f"{flags} --covariate age")["effect"]["C3", "Cz"]
    assert effect == pytest.approx(adjusted)
    compare(study, f"{flags} --covariate age --term age")
    over_both = grev.read_granger("out/compare-grev.h5")
    assert over_both.get_label("effect") == "Effect of age on mTRGC"


def test_a_covariate_is_not_mistaken_for_the_groups(study, no_report, capsys):
    people = {"subject": SUBJECTS, "group": ["ill", "well"] * 4, "condition": AGES}
    pd.DataFrame(people).to_csv("people.csv", index=False)
    flags = "--a task=closed group=ill --b task=closed group=well --covariate condition"
    assert run(f"compare '{study}' --out out {flags} --participants people.csv") == 1
    assert "Rename the column" in capsys.readouterr().err


def test_a_subject_without_the_covariate_is_left_out(study, no_report, capsys):
    rows = [f"{n};{age}" for n, age in enumerate(AGES[:7], 1)]
    Path("people.csv").write_text("\n".join(["subject;age", *rows, "9;30"]))
    compare(study, "--a task=closed --covariate age --participants people.csv")
    said = capsys.readouterr().err
    assert "sub-08: no value of 'age'" in said and "sub-9: no recording" in said


def test_runs_are_averaged_and_a_failed_recording_is_left_out(no_report, capsys):
    for seed, name in enumerate(["1x1", "1x2", "2x1", "3x1", "4x1"]):
        save(Path(f"{name}_raw.fif"), seed)
    check = "check *.fif --name-pattern {subject}x{run}_raw --order 2 --out r"
    assert run(check) == 0
    Path("4x1_raw.fif").write_bytes(b"junk")  # its earlier result must not count
    assert run(check) == 1
    assert run(f"{check} --subject 1") == 0  # nor must a later call forget the others
    effect = compare("r", "--a run=1,2")["effect"]["C3", "Cz"]
    assert "sub-4: 4x1_raw failed" in capsys.readouterr().err
    files = sorted(Path("r").glob(f"[1-3]*/{RESULT}"))
    values = [grev.read_granger(file).get_data("mtrgc")[0, 1] for file in files]
    assert effect == pytest.approx(np.dot(values, [1 / 6, 1 / 6, 1 / 3, 1 / 3]))
    shutil.copy(files[0], files[2])
    assert run("compare r --a run=1 --out other") == 1
    assert "not the result that the study lists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--a task=shut", "There are 'closed', 'open'"),
        ("--a tsk=open", "'task'"),
        ("--a open", "task=closed"),
        ("--a group=ill --b group=well", "Add task=open"),
        ("--a task=open --b task=open,closed", "in both conditions"),
        ("--a task=open sub=01", "two subjects"),
        ("--a task=open --covariate iq", "those of 'age', 'group'"),
        ("--a task=open --term age", "--covariate"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing(study, quick, capsys, flags, cause):
    assert run(f"compare '{study}' --out out {flags}") in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("out").exists()
