"""Time the calls that a study makes, with whichever release is on the path.

``speed.py`` runs this once for the current tree and once for an earlier release. It
prints the seconds of each call as JSON.
"""

import json
import sys
import warnings

import mne
import numpy as np
import scenarios
from peers import seconds

import mne_grev as grev

BANDS = {"theta": (4, 8), "alpha": (8, 13), "beta": (13, 30)}
REGIONS_IN_A_BAND = "The same in one band"


def mixture(n, n_times, sfreq=250):
    """Return mixed rhythms."""
    rng = np.random.default_rng(0)
    return scenarios.mix(rng, scenarios.rhythms(rng, n + 8, n_times, sfreq), n)


def calls():
    """Return each call by its description."""
    trials = scenarios.as_epochs(mixture(64, 200 * 375), 375)
    regions = scenarios.as_raw(mixture(204, 18_000, 100), 100)
    nodes = {f"R{i}": range(3 * i, 3 * i + 3) for i in range(68)}
    fast = scenarios.as_raw(mixture(64, 300_000, 1000), 1000).filter(1, 40)
    usual = scenarios.as_raw(mixture(64, 60_000))
    few, given = (
        scenarios.as_raw(mixture(20, 30_000)),
        {"order": 10, "conditional": [0, 1, 2]},
    )
    check, windows = (
        grev.check_time_reversal,
        {"order": 10, "window": 0.25, "step": 0.05},
    )
    return {
        "The check in 250 ms windows, every 50 ms": lambda: check(trials, **windows),
        "The same in three bands": lambda: check(trials, bands=BANDS, **windows),
        "`granger(pool=False)`": lambda: grev.granger(trials, order=10, pool=False),
        "68 regions x 3 components, 3 minutes at 100 Hz, order 20": lambda: check(
            regions, order=20, nodes=nodes
        ),
        REGIONS_IN_A_BAND: lambda: check(
            regions, order=20, nodes=nodes, bands={"alpha": (8, 13)}
        ),
        "20 channels, conditional on three of them": lambda: check(few, **given),
        "The same conditional check in three bands": lambda: check(
            few, bands=BANDS, **given
        ),
        "The default check of 5 minutes at 1000 Hz, band-passed": lambda: check(fast),
        "The default check of 4 minutes at 250 Hz": lambda: check(usual),
        "The same default check in three bands": lambda: check(usual, bands=BANDS),
    }


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    warnings.simplefilter("ignore")
    json.dump({name: seconds(call) for name, call in calls().items()}, sys.stdout)
