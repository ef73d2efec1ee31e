import os
from pathlib import Path

import matplotlib
import mne
import pytest

matplotlib.use("Agg")
mne.set_log_level("WARNING")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and reference values beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real recordings are not beside this checkout")
    return SHARED


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the recordings are required, a test that needs them may not skip."""
    report = yield
    required = os.environ.get("MNE_GREV_REQUIRE_RECORDINGS")
    if required and report.skipped and "shared" in item.fixturenames:
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
