"""The few sources that interact, with their patterns, measures and places."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from statistics import mode
from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils.messages import warn
from .base import LazyMethod, Stored
from .summary import count, describe_data

if TYPE_CHECKING:
    import pandas as pd

    from ..report.methods import describe_search
    from ..report.section import add_interactions
    from ..viz.interactions import plot_interactions

_ENDS = ("sender", "receiver")
# An interaction with this stability is stated as a finding.
STABLE = 0.8
# A dipole fits a source if it explains this share of the whitened pattern.
DIPOLAR = 0.5
# A place with a larger radius than this, in metres, is too vague to name a source.
VAGUE = 0.04


@dataclass(kw_only=True, eq=False, repr=False)
class Interactions(Stored):
    """What :func:`~mne_grev.find_interactions` found: stable first, then strongest.

    ``len()`` gives the number of interactions, ``k``. An axis of length 2 is sender,
    then receiver. Where the direction is not established, that order is a guess.

    Attributes
    ----------
    sources : ndarray of int, shape (k, 2)
        The number of the source at each end. A source with two links has one number.
    patterns : ndarray, shape (k, 2, n_channels)
        What each source adds to the channels at one standard deviation, in their units.
        Eight or more electrodes of a type have their average as the reference.
    filters : ndarray, shape (k, 2, n_channels)
        The weights of the channels that give its time course, with unit variance.
    stability : ndarray, shape (k,) | None
        The share of eight halves of the data, or of the subjects, in which a search of
        that half alone found the same two patterns, and any same direction. None in a
        file of release 0.2.0.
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
    delay_intervals : ndarray, shape (k, 2) | None
        Their 95% intervals, or NaN if most halves did not show the interaction.
    peak_channels : list of [str, str]
        The channel over each source's dipole, if one fits with a radius of up to 40 mm,
        or else the channel at its focal pole.
    artefacts : list of [str, str]
        "heart", "eye" or "muscle" for a source that looks like one, "equipment" for a
        link that is as fast as an equipment delay of this recording, or else "".
    positions : ndarray, shape (k, 2, 3) | None
        With a head model, the best dipoles in head coordinates, in metres.
    position_radii : ndarray, shape (k, 2) | None
        The radius in metres within which each lies with a chance of 95%, or NaN as for
        the delay. It holds only where a dipole fits.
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
    subjects : list of str
        The names of a group's subjects. It is empty for one recording.
    held_out_filters : ndarray, shape (n_subjects, k, 2, n_channels) | None
        For each subject, the mean of the filters from the halves without that subject.
    settings, provenance : mapping
        The keywords as used, and what was done to the data.
    """

    sources: np.ndarray
    patterns: np.ndarray
    filters: np.ndarray
    stability: np.ndarray | None = None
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
    delay_intervals: np.ndarray | None = None
    peak_channels: list[list[str]] = field(default_factory=list)
    artefacts: list[list[str]]
    positions: np.ndarray | None = None
    position_radii: np.ndarray | None = None
    goodness_of_fit: np.ndarray | None = None
    regions: list[list[str]] | None = None
    brain_box: np.ndarray | None = None
    ch_names: list[str]
    ch_types: list[str]
    ch_positions: np.ndarray | None
    sfreq: float
    n_components: int
    subjects: list[str] = field(default_factory=list)
    held_out_filters: np.ndarray | None = None

    if TYPE_CHECKING:
        plot = plot_interactions
        methods = describe_search
        add_to_report = add_interactions
    else:
        plot = LazyMethod("viz.interactions.plot_interactions")
        methods = LazyMethod("report.methods.describe_search")
        add_to_report = LazyMethod("report.section.add_interactions")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.peak_channels:  # release 0.2.0 saved none, and took the largest
            common = np.array(self.ch_types) == mode(self.ch_types)
            peaks = np.abs(self.patterns * common).argmax(axis=-1)
            self.peak_channels = np.array(self.ch_names)[peaks].tolist()

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def stable(self) -> np.ndarray:
        """Whether each has a stability of 0.8 or more, or was saved without any."""
        if self.stability is None:
            return np.ones(len(self), bool)
        return self.stability >= STABLE

    @property
    def dipolar(self) -> np.ndarray | None:
        """Whether a dipole explains at least half of each pattern, shape (k, 2)."""
        fit = self.goodness_of_fit
        return None if fit is None else fit >= DIPOLAR

    @property
    def placed(self) -> np.ndarray | None:
        """Whether each source is dipolar with a radius of up to 40 mm, shape (k, 2)."""
        if self.dipolar is None or self.position_radii is None:
            return self.dipolar
        return self.dipolar & ~(self.position_radii > VAGUE)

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
    def source_names(self) -> list[list[str]]:
        """Each source's region if it is ``placed``, or else its ``peak_channels``."""
        if self.regions is None or self.placed is None:
            return self.peak_channels
        regions = np.array(self.regions, str).reshape(-1, 2)
        channels = np.array(self.peak_channels, str).reshape(-1, 2)
        return np.where(self.placed & (regions != ""), regions, channels).tolist()

    def get_sources(self, inst: Any) -> Any:
        """Compute the sources' time courses in a recording with the same channels.

        Its inactive projectors are applied, and equipment delays are removed as in the
        search. With eight or more electrodes, any reference will do.

        Tests on the data that were searched are biased towards these links. After the
        search of a group, pass a mapping by the same names: each subject who was
        searched then gets filters that were fitted to the others.

        Parameters
        ----------
        inst : mne.io.Raw | mne.Epochs | list | dict
            The recording, a list of runs, or a mapping from subjects to either. They
            are not changed.

        Returns
        -------
        mne.io.Raw | mne.Epochs | list | dict
            The same, with the channels "sender 0", "receiver 0", "sender 1" and so on,
            and with the recording's times, annotations, events and metadata.
        """
        if not len(self):
            raise ValueError("No interaction was found, so there are no sources.")
        if isinstance(inst, Mapping):
            return {name: self._sources(own, str(name)) for name, own in inst.items()}
        return self._sources(inst, None)

    def _sources(self, inst: Any, subject: str | None) -> Any:
        from ..preprocessing.copies import align_channels, apply_filters, shares_data

        if isinstance(inst, list | tuple):
            return [self._sources(run, subject) for run in inst]
        names = [f"{end} {number}" for number in range(len(self)) for end in _ENDS]
        filters, channels, record = self.filters, self.ch_names, self.provenance
        is_searched = self.subjects and shares_data(inst, channels, record.fingerprints)
        if subject in self.subjects and self.held_out_filters is not None:
            filters = self.held_out_filters[self.subjects.index(subject)]
        elif is_searched:
            warn(
                "The filters were fitted to these data, so tests on them favour the "
                "interactions. Pass a mapping by the subjects' names, as to "
                "find_interactions, for filters that were fitted to the others."
            )
        if self.subjects:  # each subject's equipment has its own delays
            inst = align_channels(inst, align=self.settings.align, picks=channels)
        filters = filters.reshape(len(names), -1)
        return apply_filters(inst, filters, channels, names, record.alignment)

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
        if self.stability is not None and self.delay_intervals is not None:
            low, high = self.delay_intervals.T
            columns |= {"stability": self.stability, "stable": self.stable}
            columns |= {"delay_low": low, "delay_high": high}
        if self.positions is not None:
            for axis, letter in enumerate("xyz"):
                columns |= by_end(f"_{letter}", self.positions[..., axis])
            columns |= by_end("_fit", self.goodness_of_fit)
            columns |= by_end("_dipolar", self.dipolar)
        if self.position_radii is not None:
            columns |= by_end("_radius", self.position_radii)
        return pd.DataFrame(columns)

    def conclusions(self) -> list[str]:
        """State each stable interaction in a sentence, and count the others.

        Returns
        -------
        list of str
            The sentences.
        """
        sentences = [_sentence(self, number) for number in range(self.stable.sum())]
        if not sentences:
            which = "stable " * bool(len(self))
            shared = f" that the {len(self.subjects)} subjects share"
            where = shared if self.subjects else " between sources"
            sentences = [f"No {which}interaction{where} was found."]
        return sentences + [_others(self)] * (not self.stable.all())

    def summary(self) -> dict[str, str]:
        """Return what was found and how, as labelled lines of text."""
        stable = np.flatnonzero(self.stable).tolist()
        kind = "interaction" if self.stability is None else "stable interaction"
        found = count(len(stable), kind if len(self) else "interaction")
        if len(stable):
            found += f" among {self.sources[stable].max() + 1} sources"
            found += f", shared by {len(self.subjects)} subjects" * bool(self.subjects)
        lines = {str(number): _sentence(self, number) for number in stable}
        lines["Not stable"] = "" if self.stable.all() else _others(self)
        subjects = f"{len(self.subjects)} subjects, " * bool(self.subjects)
        searched = subjects + (
            f"{self.n_components} components of {len(self.ch_names)} channels, "
            f"{self.freqs[0]:.3g} to {self.freqs[-1]:.3g} Hz, "
            f"alpha {self.settings.alpha}"
        )
        rows = {"Found": found, **lines, "Searched": searched}
        rows |= describe_data(self.provenance, self.sfreq)
        return {label: text for label, text in rows.items() if text}


def _others(found: Interactions) -> str:
    """Count the interactions that are not stable."""
    n_others = int(np.sum(~found.stable))
    parts = "subjects" if found.subjects else "data"
    they = "it is not a finding" if n_others == 1 else "they are not findings"
    return (
        f"{count(n_others, 'candidate')} passed the search but did not recur in halves "
        f"of the {parts}, so {they}."
    )


def describe_band(found: Interactions, number: int) -> str:
    """Write an interaction's band, such as "9-11 Hz"."""
    low, high = found.bands[number]
    return f"{low:.3g} Hz" if low == high else f"{low:.3g}-{high:.3g} Hz"


def describe_delay(found: Interactions, number: int, between: str = " ") -> str:
    """Write an interaction's delay with any interval, such as "20 ms [17, 23]"."""
    text, intervals = f"{1000 * found.delays[number]:.0f} ms", found.delay_intervals
    if intervals is None or np.isnan(intervals[number, 0]):
        return text
    low, high = 1000 * intervals[number]
    return f"{text}{between}[{np.floor(low):.0f}, {np.ceil(high):.0f}]"


def _sentence(found: Interactions, number: int) -> str:
    numbers = found.sources[number]
    first, second = (f"{numbers[i]} {_place(found, number, i)}" for i in (0, 1))
    band = f"at {describe_band(found, number)}"
    gc, back = found.gc[number], found.gc_back[number]
    if found.directed[number]:
        text = f"Source {first} drives source {second} {band}"
        text += f" (delay {describe_delay(found, number)}, GC {gc:.2g})."
    elif found.feedback[number]:
        text = f"Sources {first} and {second} drive each other {band}"
        text += f" (GC {gc:.2g} and {back:.2g})."
    else:
        text = f"Sources {first} and {second} interact {band}, in no clear direction."
    return " ".join([text, *doubts(found, number)])


def _place(found: Interactions, number: int, end: int) -> str:
    """Say in which region an end of an interaction lies, or near which channel."""
    name = found.source_names[number][end]
    return f"{'near' if name == found.peak_channels[number][end] else 'in'} {name}"


def doubts(found: Interactions, number: int) -> Iterator[str]:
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
