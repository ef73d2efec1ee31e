from pathlib import Path

import numpy as np
import pytest
from batch.recordings import RESULT, run, save

import mne_grev as grev
from mne_grev.batch.tables import read_participants, read_positions, read_regions

pytestmark = pytest.mark.usefixtures("quick")


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_regions_saved_by_notepad(encoding):
    save(Path("a_raw.fif"))
    write("regions.JSON", '{"Łódź": ["C3", "C4"],\r\n"b": ["Cz"]}', encoding)
    assert run("check a_raw.fif --nodes regions.JSON --out out") == 0
    nodes = grev.read_granger(Path("out", RESULT)).settings.nodes
    assert nodes == {"Łódź": ["C3", "C4"], "b": ["Cz"]}


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y,z\nC3,-0.065,0,0.07\nCz,0,0.0015,0.095\n",
        "C3,-0.065,0,0.07\nCz,0,0.0015,0.095",
        "\ufeffC3;-65;0;70\r\nCz;0;1,5;95\r\n;;;\r\n\r\n",
        'z (cm),X (cm),Y (cm),Label\n7, -6.5, 0, "C3"\n9.5,0,0.15,Cz\n',
        "name\tx\ty\tz\tsize\nC3\t-65\t0\t70\t1\nEOG\tn/a\tn/a\tn/a\t1\nCz\t0\t1.5\t95\t1",
        "C3  -65 0 70\nCz 0 1.5 9.5E+01\n",
    ],
)
def test_positions_in_any_layout_and_unit(text):
    found = read_positions(write("cap.CSV", text))
    assert list(found) == ["C3", "Cz"]
    np.testing.assert_allclose(
        [*found.values()], [[-0.065, 0, 0.07], [0, 0.0015, 0.095]]
    )


def test_millimetres_are_stored_as_metres():
    save(Path("a_raw.fif"))
    write("cap.csv", "C3;-65;0;70\nCz;0;0;95\nC4;65;0;70\n\n")
    assert run("check a_raw.fif --montage cap.csv --out out") == 0
    positions = grev.read_granger(Path("out", RESULT)).positions
    np.testing.assert_allclose(positions[:, 0], [-0.065, 0, 0.065])


def test_participants_from_a_spreadsheet():
    text = "\ufeffparticipant_id;age;sex\r\nsub-01;23,5;f\r\n2;n/a;m\r\n;;\r\n"
    table = read_participants(write("people.csv", text))
    assert table.column("age") == {"1": 23.5}
    assert table.of("02") == {"sex": "m"}


def test_three_decimals_are_no_thousands_in_a_table_without_decimal_commas():
    table = read_participants(write("people.csv", "subject;height\n1;1.725\n2;1.803"))
    assert table.column("height") == {"1": 1.725, "2": 1.803}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_excels_unicode_text(encoding):
    text = "\ufeffsubject\tx\ty\tz\r\nŁ\t0\t0\t95\r\n"
    path = write("side.txt", text, encoding)
    assert read_participants(path).column("z") == {"Ł": 95}
    np.testing.assert_allclose(read_positions(path)["Ł"], [0, 0, 0.095])


def test_a_montage_with_its_extension_in_capitals():
    save(Path("a_raw.fif"))
    write("cap.SFP", "C3 -6.5 0 7\nCz 0 0 9.5\nC4 6.5 0 7\n")
    assert run("check a_raw.fif --montage cap.SFP --out out") == 0
    left, _, right = grev.read_granger(Path("out", RESULT)).positions[:, 0]
    assert left == -right < 0


def test_levels_and_missing_values_follow_bids():
    rows = ["1\t1\tNA\tNA\t20\t1", "2\t2\tEU\t3\t89\t2", "3\tn/a\tn/a\tNaN\t30\t3"]
    text = "\n".join(["participant_id\tsite\tregion\tdose\tage\tscore", *rows])
    write(
        "participants.json",
        '{"site": {"Levels": {"1": "Oslo", "2": "Rome"}}, "Name": "a study",'
        '"age": {"Units": "year", "Levels": {"89": "or older"}},'
        '"score": {"Levels": {"n/a": "not asked"}}}',
    )
    table = read_participants(write("participants.tsv", text))
    assert table.column("site") == {"1": "1", "2": "2"}
    assert table.column("region") == {"1": "NA", "2": "EU"}
    assert table.column("dose") == {"2": 3}
    assert table.column("age") == {"1": 20, "2": 89, "3": 30}
    assert table.column("score") == {"1": 1, "2": 2, "3": 3}
    write("participants.json", '{"site": ')
    with pytest.raises(ValueError, match=r"participants\.json must be"):
        read_participants(table.path)


def ages(path):
    return read_participants(path).column("age")


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_regions, '{"a": ["C3"], "a": ["Cz"]}', "'a' twice"),
        (read_regions, '{"a": ["C3"],}', "line 1"),
        (read_regions, '[["C3"]]', "must be JSON like"),
        (read_regions, '{"a": []}', "'a' has"),
        (read_positions, "C3,1,2,3\nC3,4,5,6", "'C3' twice"),
        (read_positions, "C3,1,2,3\nCz,4,5", "line 2"),
        (read_positions, "C3,l0,2,3\nCz,4,5,6", "line 1"),
        (read_positions, "C3,1000,2000,3000", "fits no head"),
        (read_positions, "\n", "empty"),
        (read_positions, "é,1,2,3", "UTF-8"),
        (ages, "participant_id,age\n1,20\n2,89+", "sub-2 has '89+'"),
        (ages, "participant_id,age\n1,20\nsub-01,30", "twice"),
        (ages, "participant_id,age\n1,20,5", "line 2"),
        (ages, "participant_id,Age\n1,20", "those of 'Age'"),
        (ages, "participant_id;age\n1;980\n2;1,030", "thousands"),
        (ages, "participant_id;age;kg\n1;980;3,5\n2;1.030;4", "thousands"),
        (ages, "participant_id,age,iq\n1,110", "line 2"),
        (ages, "participant_id,age\n1,old\n2,Old", "'old' and 'Old'"),
        (read_positions, "x,y,z\n1,2,3", "line 2"),
        (ages, "who,age\n1,20", "participant_id"),
    ],
)
def test_an_error_names_the_file_and_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=r"side\.csv") as error:
        read(write("side.csv", text, "cp1252"))
    assert cause in str(error.value)
