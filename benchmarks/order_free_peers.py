"""Compare the order-free estimates with other tools, in value and in CPU time.

    pip install spectral_connectivity mne-connectivity
    OPENBLAS_NUM_THREADS=1 python benchmarks/order_free_peers.py

prints the tables on peers and speed in docs/without-an-order.md. Neither tool is a
dependency of the package.
"""

import time

import mne
import numpy as np
import scenarios

import mne_grev as grev

BETA = {"beta": (13, 30)}
PLAIN = {"align": None, "line_freq": None, "remove_evoked": False, "detrend": None}


def chain(n_channels, n_trials, seconds, sfreq):
    """Return epochs in which every other channel drives the next, under leakage."""
    rng, length = np.random.default_rng(0), round(seconds * sfreq)
    links = [(node, node + 1) for node in range(0, n_channels - 1, 2)]
    x = scenarios.network(rng, n_channels, n_trials * length, links)
    return scenarios.as_epochs(scenarios.leak(rng, x, 1 / n_channels), length, sfreq)


def cpu_seconds(call, budget=1.0):
    """Return the best CPU time of as many calls as fit in the budget."""
    times = []
    while sum(times) < budget:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def peer_granger(epochs, bandwidth):
    """Return spectral_connectivity's frequencies, and its GC in our order."""
    from spectral_connectivity import Connectivity, Multitaper

    x, sfreq = epochs.get_data().transpose(2, 0, 1), epochs.info["sfreq"]
    tapered = Multitaper(
        x / x.std(),
        sampling_frequency=sfreq,
        time_halfbandwidth_product=bandwidth * len(x) / sfreq / 2,
    )
    spectra = Connectivity.from_multitaper(tapered)
    return spectra.frequencies, spectra.pairwise_spectral_granger_prediction()[0].T


def peer_index(epochs, **keywords):
    """Return mne-connectivity's index of all pairs. It leaves out a band's edges."""
    import mne_connectivity

    (low, high), pairs = BETA["beta"], np.triu_indices(len(epochs.ch_names), 1)
    return mne_connectivity.phase_slope_index(
        epochs, indices=pairs, fmin=low - 0.1, fmax=high + 0.1, **keywords
    ).get_data()[:, 0]


def agreement():
    """Yield what is compared, with our values and the peer's."""
    from mne_connectivity import spectral_connectivity_epochs

    epochs, tapers = chain(4, 200, 2, 250), {"mt_bandwidth": 4}
    keywords = {"method": "multitaper", "bandwidth": 4, **PLAIN}
    freqs, theirs = peer_granger(epochs, 4)
    ours = grev.spectral_granger(epochs, freqs=freqs, **keywords).get_data()
    yield "GC, spectral_connectivity", ours, theirs

    # mne-connectivity takes the frequencies that it is given for the whole spectrum.
    whole = {"fmin": 0, "fmax": 125, "gc_n_lags": 60}
    nodes, links = {"A": [0, 2], "B": [1, 3]}, ([[0, 2], [1, 3]], [[1, 3], [0, 2]])
    forward, backward = spectral_connectivity_epochs(
        epochs, method=["gc", "gc_tr"], indices=links, **whole, **tapers
    )
    check = grev.check_time_reversal(
        epochs, nodes=nodes, freqs=forward.freqs, **keywords
    )
    for name, theirs in {"gc": forward, "gc_reversed": backward}.items():
        ours = check.get_data(name)[[0, 1], [1, 0]]
        title = f"{check.get_label(name)} between nodes, mne-connectivity"
        yield title, ours, theirs.get_data()

    pairs = np.triu_indices(4, 1)
    psi = grev.phase_slope_index(epochs, bands=BETA, bandwidth=4, **PLAIN)
    ours = psi.get_data("psi")[pairs][:, 0]
    yield "PSI, mne-connectivity", ours, peer_index(epochs, **tapers)
    theirs = spectral_connectivity_epochs(
        epochs, method="imcoh", indices=pairs, fmin=13, fmax=30, faverage=True, **tapers
    )
    ours = psi.get_data("imcoh")[pairs]
    yield "Imaginary coherency, mne-connectivity", ours, theirs.get_data()


def timings(epochs):
    """Return the CPU seconds of each call."""
    tapers = {"method": "multitaper", "bandwidth": 4}
    wavelets = {"method": "morlet", "freqs": [10, 20, 40], "n_cycles": 5, "step": 0.2}
    calls = {
        "Multitaper GC": lambda: grev.spectral_granger(epochs, **tapers),
        "spectral_connectivity": lambda: peer_granger(epochs, 4),
        "PSI with cleaning and tests": lambda: grev.phase_slope_index(epochs, BETA),
        "mne-connectivity, its default tapers": lambda: peer_index(epochs),
        "mne-connectivity, our tapers": lambda: peer_index(epochs, mt_bandwidth=4),
        "Multitaper check in a band": lambda: grev.check_time_reversal(
            epochs, bands=BETA, **tapers
        ),
        "Wavelet GC": lambda: grev.spectral_granger(epochs, **wavelets),
        "Wavelet check": lambda: grev.check_time_reversal(epochs, **wavelets),
    }
    return {name: cpu_seconds(call) for name, call in calls.items()}


def main():
    """Print both tables."""
    mne.set_log_level("error")
    print("| Measure and peer | Largest value | Largest difference |")
    print("| --- | ---: | ---: |")
    for name, ours, theirs in agreement():
        largest, difference = (np.nanmax(np.abs(x)) for x in (theirs, ours - theirs))
        print(f"| {name} | {largest:.2g} | {difference:.1g} |", flush=True)

    sizes = [(32, 200, 1, 500), (19, 60, 2, 250), (64, 100, 1, 160), (8, 400, 1, 1000)]
    columns = [timings(chain(*size)) for size in sizes]
    titles = ("{} channels, {} trials of {} s, {} Hz".format(*size) for size in sizes)
    print("\n| CPU seconds | " + " | ".join(titles) + " |")
    print("| --- |" + " ---: |" * len(sizes))
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(f"{c[name]:.3g}" for c in columns) + " |")


if __name__ == "__main__":
    main()
