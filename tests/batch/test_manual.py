import re
import shutil
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "studies.md"


@pytest.mark.filterwarnings("ignore")
def test_eyes_closed_against_eyes_open(shared, tmp_path, quick):
    scripts = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    (script,) = (script for script in scripts if "eegmmidb" in script)
    assert len(script.splitlines()) <= 15
    shutil.copytree(shared / "data" / "eegmmidb", tmp_path / "eegmmidb")
    found = {}
    exec(script, found)
    assert len({check.order for check in found["closed"] + found["opened"]}) == 1
    assert found["contrast"].get_data("effect").shape == (8, 8, 3)
    assert Path("eyes.html").read_text("utf-8").count("<img") >= 9
