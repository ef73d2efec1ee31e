import equipment_scenarios as scenarios
import numpy as np
import pytest


@pytest.fixture(scope="session")
def gain():
    """A smooth lead field that needs no file: 20 sensors above 400 dipoles."""
    rng = np.random.default_rng(0)
    sensors, sources, moments = rng.standard_normal((3, 400, 3))
    sensors, sources = (
        np.c_[p[:, :2], np.abs(p[:, 2])] / np.linalg.norm(p, axis=1, keepdims=True)
        for p in (sensors[:20], sources)
    )
    apart = sensors[:, None] - 0.6 * sources
    return (apart * moments).sum(axis=-1) / np.linalg.norm(apart, axis=-1) ** 3


@pytest.fixture(scope="session")
def eeg(gain):
    """A minute of mixed signals without links."""
    x = scenarios.scalp(np.random.default_rng(0), gain, seconds=60)
    x.flags.writeable = False
    return x
