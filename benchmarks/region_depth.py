"""Whether the outflow of brain regions follows their depth, and what makes it do so.

    python benchmarks/region_depth.py DATA

DATA holds the folders eegmmidb and head. Each cell is the correlation, over 68 regions,
of the distance to the nearest electrode with their flow in alpha, averaged over the
recordings with eyes closed.
"""

import argparse
from pathlib import Path

import mne
import numpy as np

import mne_grev as grev


def reversible(rng, raw):
    """Return data with the same power and mixing at each frequency, and no link.

    Each stretch of the spectrum is multiplied by a random orthogonal matrix that mixes
    its real and imaginary parts, which keeps just the real part of the cross-spectrum.
    """
    spectrum = np.fft.rfft(raw.get_data())
    for bins in np.array_split(np.arange(spectrum.shape[1]), spectrum.shape[1] // 60):
        turn = np.linalg.qr(rng.standard_normal((2 * len(bins),) * 2))[0]
        real, imag = np.split(
            np.c_[spectrum[:, bins].real, spectrum[:, bins].imag] @ turn, 2, 1
        )
        spectrum[:, bins] = real + 1j * imag
    return mne.io.RawArray(np.fft.irfft(spectrum, raw.n_times), raw.info)


def skewed(raw):
    """Read the channels in turn."""
    phases = np.outer(np.arange(64) / 64, np.fft.rfftfreq(raw.n_times))
    spectrum = np.fft.rfft(raw.get_data()) * np.exp(2j * np.pi * phases)
    return mne.io.RawArray(np.fft.irfft(spectrum, raw.n_times), raw.info)


def versions(rng, raw):
    """Return the recording and its controls, each with its ``align``."""
    aligned = grev.align_channels(raw)
    no_link = reversible(rng, aligned)
    return {
        "As recorded, `align=None`": (raw, None),
        "The default": (raw, "auto"),
        "After `align_channels`": (aligned, None),
        "No link: the same, made reversible": (no_link, None),
        "No link, read in turn, `align=None`": (skewed(no_link), None),
    }


def main():
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder, rng, flows = parser.parse_args().data, np.random.default_rng(0), {}
    mne.set_log_level("error")
    forward = mne.read_forward_solution(folder / "head/eeg64-fwd.fif")
    labels = mne.read_labels_from_annot(
        "fsaverage5", "aparc", subjects_dir=folder / "head"
    )
    labels = [label for label in labels if "unknown" not in label.name]
    for path in sorted(folder.glob("eegmmidb/*R02.edf")):
        raw = mne.io.read_raw(path, preload=True).crop(0, 59.99)
        mne.datasets.eegbci.standardize(raw)
        for name, (data, align) in versions(rng, raw).items():
            check = grev.check_time_reversal(
                data,
                forward=forward,
                nodes=labels,
                order=10,
                bands={"alpha": (8, 13)},
                align=align,
            )
            flows.setdefault(name, []).append(
                np.squeeze(
                    [
                        check.outflow("gc"),
                        check.outflow("mtrgc"),
                        check.inflow("mtrgc"),
                        check.outflow("trgc"),
                    ]
                )
            )
            flows.setdefault(f"{name} ", []).append(check.confirmed.sum())
    electrodes = np.array([channel["loc"][:3] for channel in forward["info"]["chs"]])
    depth = np.linalg.norm(check.positions[:, None] - electrodes, axis=-1).min(axis=1)
    print(
        "| Eyes closed | GC out | mTRGC out | mTRGC in | Net TRGC out | Confirmed |\n"
        "| --- |" + " ---: |" * 5
    )
    for name in list(flows)[::2]:
        r = [np.corrcoef(depth, flow)[0, 1] for flow in np.mean(flows[name], axis=0)]
        cells = [f"{x:.2f}" for x in r] + [f"{np.mean(flows[f'{name} ']):.0f}"]
        print(f"| {name} | " + " | ".join(cells) + " |")
        print(
            np.std(np.mean(flows[name], axis=0), axis=1).round(2),
            np.mean(flows[name], axis=(0, 2)).round(2),
        )


if __name__ == "__main__":
    main()
