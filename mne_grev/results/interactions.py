"""The few sources that interact, with their patterns, measures and places."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .base import LazyMethod, Stored
from .summary import count, describe_data

if TYPE_CHECKING:
    import pandas as pd

    from ..report.methods import describe_search
    from ..report.section import add_interactions
    from ..viz.interactions import plot_interactions

_ENDS = ("sender", "receiver")


@dataclass(kw_only=True, eq=False, repr=False)
class Interactions(Stored):
    """What :func:`~mne_grev.find_interactions` found, strongest first.

    ``len()`` gives the number of interactions, ``k``. An axis of length 2 is sender,
    then receiver. Where the direction is not established, that order is a guess.

    Attributes
    ----------
    sources : ndarray of int, shape (k, 2)
        The number of the source at each end. A source with two links has one number.
    patterns : ndarray, shape (k, 2, n_channels)
        What each source adds to the channels at one standard deviation, in their units.
    filters : ndarray, shape (k, 2, n_channels)
        The weights of the channels that give its time course, with unit variance.
    directed : ndarray of bool, shape (k,)
        Whether the direction is established: significant, with twice the GC of the
        other way, and no feedback.
    feedback : ndarray of bool, shape (k,)
        Whether each source drives the other.
    p_values : ndarray, shape (k,)
        How often the same search finds as much by chance. It is a rank among
        surrogates, so its floor is ``alpha / 3`` or 1/60.
    p_direction : ndarray, shape (k,)
        The test that more flows from the sender than back, against reversed time.
    gc, gc_back, mtrgc : ndarray, shape (k,)
        GC from sender to receiver, GC the other way, and the first minus its value in
        reversed time. All are from samples that the filters were not fitted to.
    spectra : ndarray, shape (k, 2, n_freqs)
        Those two GCs by frequency.
    freqs : ndarray, shape (n_freqs,)
        The frequencies that were searched, in Hz.
    delays : ndarray, shape (k,)
        By how many seconds the receiver lags. For a narrow rhythm it may be off by
        half a period.
    artefacts : list of [str, str]
        "heart", "eye" or "muscle" for a source that looks like one, "equipment" for a
        link that is as fast as an equipment delay of this recording, or else "".
    positions : ndarray, shape (k, 2, 3) | None
        With a head model, the best dipoles in head coordinates, in metres.
    goodness_of_fit : ndarray, shape (k, 2) | None
        The share of each whitened pattern that its dipole explains.
    regions : list of [str, str] | None
        With labels, the region of each dipole, or "" if it lies in none.
    brain_box : ndarray, shape (2, 3) | None
        The lowest and the highest coordinates of the head model's sources.
    ch_names, ch_types : list of str
        The channels.
    ch_positions : ndarray, shape (n_channels, 3) | None
        Their head coordinates, NaN where unknown.
    sfreq : float
        The sampling rate of the data.
    n_components : int
        The number of principal components that were searched.
    settings, provenance : mapping
        The keywords as used, and what was done to the data.
    """

    sources: np.ndarray
    patterns: np.ndarray
    filters: np.ndarray
    directed: np.ndarray
    feedback: np.ndarray
    p_values: np.ndarray
    p_direction: np.ndarray
    gc: np.ndarray
    gc_back: np.ndarray
    mtrgc: np.ndarray
    spectra: np.ndarray
    freqs: np.ndarray
    delays: np.ndarray
    artefacts: list[list[str]]
    positions: np.ndarray | None = None
    goodness_of_fit: np.ndarray | None = None
    regions: list[list[str]] | None = None
    brain_box: np.ndarray | None = None
    ch_names: list[str]
    ch_types: list[str]
    ch_positions: np.ndarray | None
    sfreq: float
    n_components: int

    if TYPE_CHECKING:
        plot = plot_interactions
        methods = describe_search
        add_to_report = add_interactions
    else:
        plot = LazyMethod("viz.interactions.plot_interactions")
        methods = LazyMethod("report.methods.describe_search")
        add_to_report = LazyMethod("report.section.add_interactions")

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def dipolar(self) -> np.ndarray | None:
        """Whether a dipole explains at least half of each pattern, shape (k, 2)."""
        fit = self.goodness_of_fit
        return None if fit is None else fit >= 0.5

    def _strength(self) -> np.ndarray:
        """Return the net GC by frequency, or the total where there is no direction."""
        there, back = self.spectra[:, 0], self.spectra[:, 1]
        return np.where(self.directed[:, None], (there - back).clip(0), there + back)

    @property
    def peak_freqs(self) -> np.ndarray:
        """The frequency at which each interaction is strongest, shape (k,)."""
        return self.freqs[self._strength().argmax(axis=1)]

    @property
    def bands(self) -> np.ndarray:
        """The lowest and highest frequency with half that strength, shape (k, 2)."""
        spectra = self._strength()
        strong = spectra >= spectra.max(axis=1, keepdims=True) / 2
        lowest, highest = strong.argmax(axis=1), -1 - strong[:, ::-1].argmax(axis=1)
        return np.column_stack([self.freqs[lowest], self.freqs[highest]])

    @property
    def peak_channels(self) -> list[list[str]]:
        """The channel of the most common type where each source shows most."""
        types = np.array(self.ch_types)
        common = types == max(self.ch_types, key=self.ch_types.count)
        peaks = np.abs(self.patterns * common).argmax(axis=-1)
        return [[self.ch_names[channel] for channel in pair] for pair in peaks]

    def get_sources(self, inst: Any) -> Any:
        """Compute the sources' time courses in a recording with the same channels.

        Its inactive projectors are applied, and the equipment delays that the search
        removed. Otherwise prepare it as the searched one, with the same reference.
        Tests on the data that were searched are biased towards these links.

        Parameters
        ----------
        inst : mne.io.Raw | mne.Epochs
            The recording. It is not changed.

        Returns
        -------
        mne.io.Raw | mne.Epochs
            The channels "sender 0", "receiver 0", "sender 1" and so on, with the
            recording's times, annotations, events and metadata.
        """
        from ..preprocessing.copies import apply_filters

        if not len(self):
            raise ValueError("No interaction was found, so there are no sources.")
        names = [f"{end} {number}" for number in range(len(self)) for end in _ENDS]
        filters = self.filters.reshape(len(names), -1)
        alignment = self.provenance.alignment
        return apply_filters(inst, filters, self.ch_names, names, alignment)

    def to_data_frame(self) -> pd.DataFrame:
        """Make a table with a row for each interaction.

        Returns
        -------
        pandas.DataFrame
            Frequencies are in Hz, delays in seconds and coordinates in metres.
        """
        import pandas as pd

        def by_end(name: str, values: Any) -> dict[str, Any]:
            values = np.reshape(values, (len(self), 2))
            return {f"{end}{name}": values[:, i] for i, end in enumerate(_ENDS)}

        columns = by_end("", self.sources) | by_end("_channel", self.peak_channels)
        if self.regions is not None:
            columns |= by_end("_region", self.regions)
        columns |= {
            "directed": self.directed,
            "feedback": self.feedback,
            "freq": self.peak_freqs,
            "fmin": self.bands[:, 0],
            "fmax": self.bands[:, 1],
            "delay": self.delays,
            "gc": self.gc,
            "gc_back": self.gc_back,
            "mtrgc": self.mtrgc,
            "p_value": self.p_values,
            "p_direction": self.p_direction,
            **by_end("_artefact", self.artefacts),
        }
        if self.positions is not None:
            for axis, letter in enumerate("xyz"):
                columns |= by_end(f"_{letter}", self.positions[..., axis])
            columns |= by_end("_fit", self.goodness_of_fit)
            columns |= by_end("_dipolar", self.dipolar)
        return pd.DataFrame(columns)

    def conclusions(self) -> list[str]:
        """State each interaction in a sentence.

        Returns
        -------
        list of str
            The sentences.
        """
        sentences = [_sentence(self, number) for number in range(len(self))]
        return sentences or ["No interaction between sources was found."]

    def summary(self) -> dict[str, str]:
        """Return what was found and how, as labelled lines of text."""
        found = count(len(self), "interaction")
        if len(self):
            found += f" among {self.sources.max() + 1} sources"
        lines = {str(i): line for i, line in enumerate(self.conclusions()[: len(self)])}
        searched = (
            f"{self.n_components} components of {len(self.ch_names)} channels, "
            f"{self.freqs[0]:.3g} to {self.freqs[-1]:.3g} Hz, "
            f"alpha {self.settings.alpha}"
        )
        rows = {"Found": found, **lines, "Searched": searched}
        rows |= describe_data(self.provenance, self.sfreq)
        return {label: text for label, text in rows.items() if text}


def _sentence(found: Interactions, number: int) -> str:
    numbers = found.sources[number]
    first, second = (f"{numbers[i]} {_place(found, number, i)}" for i in (0, 1))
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


def _place(found: Interactions, number: int, end: int) -> str:
    """Name an end of an interaction by its region, or by its strongest channel."""
    region = found.regions[number][end] if found.regions else ""
    if region and found.dipolar is not None and found.dipolar[number, end]:
        return f"in {region}"
    return f"near {found.peak_channels[number][end]}"


def _doubts(found: Interactions, number: int) -> Iterator[str]:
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
