"""Calls that mypy must accept or reject. An ignore that is not needed is an error."""

import numpy as np

import mne_grev as grev


def usage(x: np.ndarray) -> None:
    grev.check_time_reversal(x, bands={"alpha": (8, 13)}).confirmed.any()
    grev.check_time_reversal(x).plot_graph(show=False)
    grev.granger(x, pool=False)[0].significant.any()
    grev.granger(x, ordre=5)  # type: ignore[call-overload]
    grev.granger(x).confirmed.any()  # type: ignore[attr-defined]
    grev.compare([grev.granger(x)]).plot_matrix(show=False)
    grev.compare([grev.check_time_reversal(x)], level="nodes").get_data(node="Cz")
    grev.diagnose(x, ordre=5)  # type: ignore[call-arg]
