"""What the defaults say on real recordings whose direction of influence is known.

    python benchmarks/known_directions.py DATA

DATA holds the folders flicker, grip and rats, which docs/validation.md describes.
"""

import argparse
from pathlib import Path

import mne
import numpy as np
from scipy.io import loadmat

import mne_grev as grev


def counts(check, senders, receivers):
    """Count the confirmed expected links, the opposite ones, and all expected."""
    confirmed = check.confirmed.reshape(*check.shape[:2], -1).any(axis=-1)
    forward = confirmed[np.ix_(senders, receivers)]
    return np.array(
        [forward.sum(), confirmed[np.ix_(receivers, senders)].sum(), forward.size]
    )


def flicker(folder, **keywords):
    """The stimulus, which is the first channel, drives the EEG."""
    total = 0
    for path in sorted(folder.glob("flicker/*.npz")):
        file = np.load(path)
        x, sfreq = file["data"], float(file["sfreq"])
        check = grev.check_time_reversal(x, sfreq=sfreq, **keywords)
        total = total + counts(check, [0], range(1, x.shape[1]))
    return total


def grip(folder, **keywords):
    """The cortex drives the subthalamic nucleus in beta."""
    raw = mne.io.read_raw(next(folder.glob("grip/**/*.vhdr")), preload=True)
    raw.pick([name for name in raw.ch_names if name.startswith(("ECOG", "LFP"))])
    cortex = np.char.startswith(raw.ch_names, "ECOG")
    check = grev.check_time_reversal(raw, **keywords)
    return counts(check, np.flatnonzero(cortex), np.flatnonzero(~cortex))


def rats(folder, **keywords):
    """The sensory cortex opposite the whiskers, the 12th channel, drives the rest."""
    total = 0
    for path in sorted(folder.glob("rats/*.mat")):
        check = grev.check_time_reversal(
            loadmat(path)["data"].T, sfreq=2000, **keywords
        )
        total = total + counts(check, [11], np.delete(np.arange(15), 11))
    return total


ROWS = [
    ("Flicker to EEG", flicker, {}),
    ("Flicker to EEG, 12-25 Hz", flicker, {"bands": {"beta": (12, 25)}}),
    ("Cortex to subthalamic nucleus", grip, {}),
    ("Cortex to subthalamic nucleus, 13-30 Hz", grip, {"bands": {"beta": (13, 30)}}),
    ("Rats' sensory cortex to the rest", rats, {}),
    ("The same with `remove_evoked=False`", rats, {"remove_evoked": False}),
]


def main():
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    mne.set_log_level("error")
    print("| Expected links | Of | Confirmed | Confirmed backwards |")
    print("| --- | ---: | ---: | ---: |")
    for label, count, keywords in ROWS:
        forward, backward, total = count(folder, **keywords)
        print(f"| {label} | {total} | {forward} | {backward} |", flush=True)


if __name__ == "__main__":
    main()
