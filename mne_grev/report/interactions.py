"""Interacting sources in words, and their section of a report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import mne
import numpy as np

from . import markup
from .conclusions import corrections
from .section import add_section


def _name(found: Any, number: int, end: int) -> str:
    """Name an end of an interaction by its region, or by its strongest channel."""
    region = found.regions[number][end] if found.regions else ""
    if region and found.dipolar[number, end]:
        return f"in {region}"
    return f"near {found.peak_channels[number][end]}"


def _doubts(found: Any, number: int) -> Iterator[str]:
    """Give the reasons to doubt that an interaction is one of two brain sources."""
    numbers, artefacts = found.sources[number], np.array(found.artefacts[number])
    misfits = [] if found.dipolar is None else numbers[~found.dipolar[number]]
    for kind in ("heart", "eye", "muscle"):
        if len(marked := numbers[artefacts == kind]):
            who = "Both look" if len(marked) == 2 else f"Source {marked[0]} looks"
            yield f"{who} like {kind}."
    if "equipment" in artefacts:
        yield "It is so fast that it may be left over from an equipment delay."
    if len(misfits):
        which = "either" if len(misfits) == 2 else f"source {misfits[0]}"
        yield f"No dipole fits {which}."


def _sentence(found: Any, number: int) -> str:
    numbers = found.sources[number]
    first, second = (f"{numbers[i]} {_name(found, number, i)}" for i in (0, 1))
    low, high = found.bands[number]
    band = f"at {low:.3g} Hz" if low == high else f"at {low:.3g}-{high:.3g} Hz"
    gc, back = found.gc[number], found.gc_back[number]
    if found.directed[number]:
        text = f"Source {first} drives source {second} {band}"
        text += f" (delay {1000 * found.delays[number]:.0f} ms, GC {gc:.2g})."
    elif found.feedback[number]:
        text = f"Sources {first} and {second} drive each other {band}"
        text += f" (GC {gc:.2g} and {back:.2g})."
    else:
        text = f"Sources {first} and {second} interact {band}, in no clear direction."
    return " ".join([text, *_doubts(found, number)])


def conclusions(found: Any) -> list[str]:
    """State each of the interactions in a sentence."""
    sentences = [_sentence(found, number) for number in range(len(found))]
    return sentences or ["No interaction between sources was found."]


def methods(found: Any) -> str:
    """Describe the search for interactions in a paragraph."""
    version = found.provenance.versions.get("mne-grev", "")
    text = (
        f"Interacting sources were sought with mne-grev {version} in the "
        f"{found.n_components} strongest principal components of {len(found.ch_names)} "
        "channels. Pairs of spatial patterns were fitted to the imaginary part of the "
        f"cross-spectrum from {found.freqs[0]:.3g} to {found.freqs[-1]:.3g} Hz, to "
        "which independent sources add nothing (Nolte et al., 2006). Each was tested "
        f"at alpha = {found.settings.alpha:g} against the same search on "
        f"{found.settings.n_permutations} surrogates, in which "
        f"{found.provenance.n_blocks} blocks of the data were reversed in time at "
        "random. Senders and receivers were separated so that "
        "their innovations were uncorrelated and their links as one-way as possible. "
        "Granger causality (Geweke, 1982) was computed on blocks to which the spatial "
        "filters had not been fitted, and directions were tested by net time-reversed "
        "Granger causality (Winkler et al., 2016)."
    )
    if found.positions is not None:
        text += " Each source was placed at the dipole that explained its pattern best."
    return text


def add_interactions(found: Any, report: mne.Report, title: str | None) -> None:
    """Add the section of :meth:`mne_grev.Interactions.add_to_report`."""
    import matplotlib.pyplot as plt

    if not isinstance(report, mne.Report):
        raise TypeError(f"report must be an mne.Report, got {type(report).__name__}.")
    steps = corrections(found.provenance)
    contents: dict[str, Any] = {
        "Conclusions": markup.box("Interacting sources", conclusions(found), "success")
        + markup.box("What was done to the data", steps, "info")
    }
    if len(found):
        figure, frame = found.plot(show=False), found.to_data_frame()
        plt.close(figure)
        contents["Interactions"] = figure, "Each row is one interaction."
        contents["Table of interactions"] = markup.frame(frame)
    contents["Methods"] = markup.methods([methods(found)])
    add_section(report, title or "Interacting sources", contents)
