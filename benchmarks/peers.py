"""The other tools, and the plain matrix products, each as a timed call.

None is a dependency of the package. Install them with

    pip install torch widestats pytorch-mvgc nitime mne-connectivity

Each function takes ``(n_channels, n_times)`` and returns seconds for all links. Tools
that work pair by pair are timed on a few pairs and scaled up.
"""

import time
import warnings

import numpy as np


def seconds(call, budget=1.0):
    """Return the best time of as many calls as fit in the budget, after a warm-up."""
    times = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if times[0] > 5 * budget:
            break
    time.sleep(0.1)  # let the threads of one library rest before the next starts
    return min(times)


def products(x, order):
    """Time the ``order + 1`` lagged matrix products."""
    end = x.shape[1]
    return seconds(
        lambda: [
            x[:, order:] @ x[:, order - lag : end - lag].T for lag in range(order + 1)
        ]
    )


def widestats(x, order):
    """Time all F-tests."""
    import widestats

    series = np.ascontiguousarray(x.T / x.std())
    with warnings.catch_warnings(action="ignore"):
        return seconds(lambda: widestats.granger(series, None, lag=order, device="cpu"))


def statsmodels_order(x, max_order):
    """Time the order selection of one pair, scaled up."""
    from statsmodels.tsa.api import VAR

    pair = x[:2].T / x.std()
    return (
        seconds(lambda: VAR(pair).select_order(max_order)) * len(x) * (len(x) - 1) / 2
    )


def nitime(x, order, n_freqs=251):
    """Time the spectral GC of up to 20 pairs, scaled up."""
    from nitime.analysis import GrangerAnalyzer
    from nitime.timeseries import TimeSeries

    series = TimeSeries(x / x.std(), sampling_rate=250)
    pairs = list(zip(*np.triu_indices(len(x), 1), strict=True))

    def call():
        return GrangerAnalyzer(
            series, pairs[:20], order, n_freqs=2 * n_freqs - 2
        ).causality_xy

    return seconds(call) * len(pairs) / len(pairs[:20])


def mne_connectivity(x, order, node_size=1):
    """Time forward and reversed GC of up to 24 links in 2 s epochs, scaled up."""
    from mne_connectivity import spectral_connectivity_epochs

    some, n = x[: 12 * node_size, : x.shape[1] // 500 * 500], len(x) // node_size
    nodes = np.arange(len(some)).reshape(-1, node_size)
    links = np.argwhere(~np.eye(len(nodes), dtype=bool))[:24]
    epochs = some.reshape(len(some), -1, 500).swapaxes(0, 1)
    indices = nodes[links[:, 0]], nodes[links[:, 1]]

    def call(count):
        chosen = tuple(side[:count] for side in indices)
        return spectral_connectivity_epochs(
            epochs,
            method=["gc", "gc_tr"],
            indices=chosen,
            sfreq=250,
            mode="fourier",
            gc_n_lags=order,
            verbose="error",
        )

    # The cost of each further link leaves out what all links share.
    half = len(links) // 2
    each = (seconds(lambda: call(2 * half)) - seconds(lambda: call(half))) / half
    return each * n * (n - 1)


def pytorch_mvgc(x, order):
    """Time conditional GC."""
    from pytorch_mvgc import compute_mvgc

    return seconds(lambda: compute_mvgc(x / x.std(), order, device="cpu"))
