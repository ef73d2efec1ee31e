import joblib
import pytest
from batch.recordings import skip_drawing


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """Work in an empty folder, in this process, and without drawing."""
    monkeypatch.chdir(tmp_path)
    skip_drawing(monkeypatch)
    with joblib.parallel_config(backend="sequential"):
        yield
