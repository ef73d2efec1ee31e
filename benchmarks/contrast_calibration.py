"""Error rates and power of ``contrast`` and of clusters in a check.

They stand in docs/validation-events.md.

python benchmarks/contrast_calibration.py --studies 400
"""

import argparse
import sys

import mne
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter

import mne_grev as grev

SFREQ, N_CHANNELS, N_TRIALS, RUN_IN = 100.0, 4, 80, 50
TIMES = np.arange(-45, 75) / SFREQ
OPTIONS = {"order": 4, "window": 0.3, "n_permutations": 200, "verbose": "ERROR"}
FREQS = np.arange(4.0, 41, 4)
NULLS = {
    "mixing": {},
    "steady link": {"steady": 0.3},
    "evoked response": {"evoked": 10.0},
    "power": {"power": 1.0},
}
BRIEF_LINK = 0.5  # the weight of a link that is on for 0.4 s
# The weights of a link that is on from time 0, at which each design begins to find it.
WEAK_LINKS = {"conditions": (0.2, 0.3), "baseline": (0.12, 0.16), "check": (0.1, 0.12)}
DESIGNS = ("conditions", "baseline", "covariate")


def simulate(
    rng,
    amount,
    *,
    steady=0,
    link=0,
    evoked=0,
    power=0,
    mixing=0.4,
    span=(0.1, 0.5),
    n_times=TIMES.size,
):
    """Make mixed rhythms, with events that are as strong as ``amount`` in each trial.

    Source 0 drives source 1 with the weight ``steady``. During ``span``, that rises by
    ``link`` and the drive of sources 0 and 2 by the share ``power``. A wave of height
    ``evoked`` passes from channel to channel.
    """
    times = TIMES[0] + np.arange(-RUN_IN, n_times) / SFREQ
    event = amount[:, None] * ((times >= span[0]) & (times < span[1]))
    sources = rng.standard_normal((N_CHANNELS, *event.shape))
    sources[[0, 2]] *= 1 + power * event
    for index, peak in enumerate(rng.uniform(8, 25, N_CHANNELS)):
        if index == 1:
            sources[1, :, 3:] += (steady + link * event[:, 3:]) * sources[0, :, :-3]
        poles = [1, -1.4 * np.cos(2 * np.pi * peak / SFREQ), 0.49]
        sources[index] = lfilter([1], poles, sources[index])
    leakage = np.eye(N_CHANNELS) + mixing * rng.uniform(size=(N_CHANNELS,) * 2)
    x = np.einsum("cs,set->ect", leakage, sources[..., RUN_IN:])
    wave = np.exp(
        -(((times[RUN_IN:] - 0.25 - 0.02 * np.arange(N_CHANNELS)[:, None]) / 0.04) ** 2)
    )
    return 1e-5 * (x + evoked * amount[:, None, None] * wave)


def make_epochs(design, rng, **events):
    """Make one subject's trials, in which the events go with what a design tests.

    A quarter are of condition "a". Reaction times are skewed, and one is far out.
    """
    codes = rng.permutation(np.repeat([1, 2], [N_TRIALS // 4, 3 * N_TRIALS // 4]))
    rt = rng.lognormal(-1, 0.3, N_TRIALS)
    rt[rng.integers(N_TRIALS)] = 1.2
    amounts = {
        "conditions": 1.0 * (codes == 1),
        "covariate": (rt - 0.15) / 0.3,
    }
    x = simulate(rng, amounts.get(design, np.ones(N_TRIALS)), **events)
    return mne.EpochsArray(
        x,
        mne.create_info(N_CHANNELS, SFREQ, "eeg"),
        np.c_[1000 * np.arange(N_TRIALS), 0 * codes, codes],
        TIMES[0],
        {"a": 1, "b": 2},
        metadata=pd.DataFrame({"rt": rt}),
        verbose="ERROR",
    )


def run_contrast(design, epochs, **options):
    """Test the design."""
    if design == "conditions":
        return grev.contrast(epochs, "a", "b", **OPTIONS | options)
    asked = {"baseline": (None, 0)} if design == "baseline" else {"covariate": "rt"}
    return grev.contrast(epochs, **asked, **OPTIONS | options)


def run_check(data, **options):
    """Check the data with the cluster correction."""
    return grev.check_time_reversal(data, correction="cluster", **OPTIONS | options)


def null_study(design, null, rng, freqs):
    """Tell whether a study in which no link changes, or none exists, finds one."""
    options = {"freqs": freqs, "rng": rng}
    if design == "continuous check":
        x = simulate(rng, np.zeros(1), n_times=2000)[0]
        return run_check(x, sfreq=SFREQ, window=5, step=1.3, **options).confirmed.any()
    epochs = make_epochs(design, rng, **NULLS[null])
    if design == "check":
        return run_check(epochs, **options).confirmed.any()
    return run_contrast(design, epochs, **options).significant.any()


def power_study(design, events, rng, freqs):
    """Tell whether the link from 0 to 1 is found with clusters, and with FDR."""
    epochs = make_epochs(design, rng, **events)
    if design == "check":
        result = run_check(epochs, freqs=freqs, rng=rng)
        return [
            r.confirmed[0, 1].any()
            for r in (result, result.rethreshold(correction="fdr"))
        ]
    result = run_contrast(design, epochs, freqs=freqs, rng=rng)
    rising = result.get_data()[0, 1] > 0
    return [
        r.significant[0, 1][rising].any()
        for r in (result, result.rethreshold(correction="fdr"))
    ]


def percent(study, design, case, n_studies, n_jobs, spectra=(None, FREQS)):
    """Return the percentage of studies with a finding. They take turns at spectra."""
    seed = list(f"{design} {case}".encode())
    found = Parallel(n_jobs)(
        delayed(study)(
            design, case, np.random.default_rng([*seed, i]), spectra[i % len(spectra)]
        )
        for i in range(n_studies)
    )
    print(design, case, np.mean(found, axis=0), file=sys.stderr)
    return 100 * np.mean(found, axis=0)


def main():
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studies", type=int, default=400, help="null studies a design"
    )
    parser.add_argument("--n-jobs", type=int, default=1)
    args = parser.parse_args()
    nulls = {design: list(NULLS) for design in DESIGNS}
    nulls["check"] = [null for null in NULLS if null != "steady link"]
    nulls["continuous check"] = ["mixing"]
    errors = {
        design: {
            null: percent(
                null_study, design, null, -(-args.studies // len(cases)), args.n_jobs
            )
            for null in cases
        }
        for design, cases in nulls.items()
    }
    table = pd.DataFrame(errors).T
    table["all"] = table.mean(axis=1)
    print("Null studies with any finding (%)")
    print(table.to_string(float_format="{:.1f}".format, na_rep="-"), flush=True)

    n_studies, power = max(1, args.studies // 10), {}
    for design in (*DESIGNS, "check"):
        cases = {("0.4 s", BRIEF_LINK): ({"link": BRIEF_LINK}, None)}
        for link in WEAK_LINKS.get(design, ()):
            cases["from 0 s", link] = {"link": link, "span": (0, 1)}, FREQS
        for name, (events, freqs) in cases.items():
            power[design, *name] = percent(
                power_study, design, events, n_studies, args.n_jobs, [freqs]
            )
    print("\nStudies that find the link (%)")
    print(
        pd.DataFrame(power, ["clusters", "FDR"]).T.to_string(
            float_format="{:.0f}".format
        )
    )


if __name__ == "__main__":
    main()
