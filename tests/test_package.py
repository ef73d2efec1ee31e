import inspect
import subprocess
import sys

import mne
import numpy as np
import pytest

import mne_grev as grev
from mne_grev.model.options import Options

ANALYSES = "granger", "spectral_granger", "check_time_reversal", "select_order"
ANALYSES += "contrast", "diagnose", "find_interactions"


def test_an_analysis_imports_no_heavy_library():
    code = (
        "import sys, numpy, mne_grev;"
        "x = numpy.random.default_rng(0).normal(size=(3, 500));"
        "repr(mne_grev.check_time_reversal(x, sfreq=100));"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mne_grev.core" in loaded
    assert not {"matplotlib", "pandas", "h5py", "statsmodels", "scipy.stats"} & set(
        loaded
    )


@pytest.mark.parametrize("name", grev.__all__)
def test_public_names_are_documented(name):
    public = getattr(grev, name)
    assert public.__doc__
    if inspect.isfunction(public):
        for parameter in inspect.signature(public).parameters:
            assert parameter in public.__doc__


def test_shared_keywords_show_in_signatures_and_others_are_refused():
    parameters = inspect.signature(grev.check_time_reversal).parameters
    assert parameters["align"].default == parameters["decim"].default == "auto"
    with pytest.raises(TypeError, match=r"granger\(\) got an unexpected .*'bands'"):
        grev.granger(np.zeros((2, 9)), bands={})


def test_warnings_follow_mnes_log_level_and_file(tmp_path, recwarn):
    x = np.random.default_rng(0).normal(size=(3, 500)) * np.c_[[1, 1, 0]]
    grev.granger(x, sfreq=100, verbose="error")
    assert not recwarn.list
    mne.set_log_file(tmp_path / "log.txt")
    try:
        grev.granger(x, sfreq=100)
    finally:
        mne.set_log_file(None)
    assert recwarn.pop(RuntimeWarning).filename == __file__
    assert "Flat channels" in (tmp_path / "log.txt").read_text()


def test_keywords_work_without_docstrings():
    code = "import numpy, mne_grev; mne_grev.granger(numpy.random.rand(2, 99), sfreq=9)"
    subprocess.run([sys.executable, "-B", "-OO", "-c", code], check=True)


@pytest.mark.parametrize("name", ANALYSES)
def test_all_analyses_have_the_same_defaults(name):
    defaults = vars(Options())
    parameters = inspect.signature(getattr(grev, name)).parameters
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for keyword in parameters.keys() & defaults.keys():
        assert parameters[keyword].default == defaults[keyword], keyword
