"""The records that a result carries: its settings, and what was done to the data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

# The fields of Settings and Provenance that name nodes, in lists or as keys of a dict.
_FIELDS_WITH_NODES = {
    "indices", "conditional", "nodes", "n_components", "align",
    "node_sets", "node_sizes", "noise", "bads",
    "flat", "copies", "predictable", "unstable", "unconverged",
}  # fmt: skip


def plain(value: Any) -> Any:
    """Copy a value into the numbers, lists and dicts that JSON can hold."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return (
        plain(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record(Mapping[str, Any]):
    """Named facts. The package reads them as attributes, and users as a mapping.

    A field's default says that something was not done or is not known. That is also
    its value in a file that was saved before the field existed.

    Attributes
    ----------
    extra : dict
        The entries of a saved record that have no field in this release.
    """

    extra: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_mapping(cls, entries: Mapping[str, Any]) -> Self:
        """Make a record from its plain form, as a file holds it."""
        known = {each.name: each for each in fields(cls) if each.name != "extra"}
        values = {}
        for name in known.keys() & entries.keys():
            inner, value = known[name].metadata.get("record"), plain(entries[name])
            values[name] = inner.from_mapping(value) if inner and value else value
        extra = {key: plain(item) for key, item in entries.items() if key not in known}
        return cls(**values, extra=extra)

    def __iter__(self) -> Iterator[str]:
        yield from (each.name for each in fields(self) if each.name != "extra")
        yield from self.extra

    def __len__(self) -> int:
        return len(fields(self)) - 1 + len(self.extra)

    def __getitem__(self, key: str) -> Any:
        is_field = key != "extra" and key in self.__dataclass_fields__
        return plain(getattr(self, key) if is_field else self.extra[key])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({dict(self)})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings(Record):
    """The keywords as used, with names in place of numbers.

    Each field has the name of its keyword, and is None where that does not apply.
    """

    # The data and their cleaning
    tmin: float | None = None
    tmax: float | None = None
    align: str | dict[str, float] | None = None
    decim: str | int = 1
    remove_transients: bool = False
    line_freq: str | float | None = None
    detrend: str | int | None = None
    difference: int = 0
    remove_evoked: bool | None = None

    # The models
    method: str = "var"
    bandwidth: float | None = None
    n_cycles: float | list[float] | None = None
    order: int | str | None = None
    max_order: int | None = None
    per_pair: bool = False
    indices: list[list[str]] | None = None
    conditional: bool | list[str] = False
    nodes: dict[str, list[str]] | None = None
    node_sets: dict[str, list[str]] | None = None
    n_components: int | dict[str, int] | None = None
    inverse: str | None = None
    orthogonalize: bool = False
    estimator: str | None = None
    window: float | None = None
    step: float | None = None
    pool: bool = True

    # The tests
    test: str | None = None
    alpha: float | None = None
    correction: str | None = None
    rule: str | None = None
    cluster_alpha: float | None = None

    # Contrasts and tests over subjects
    design: str | None = None
    measure: str | None = None
    tail: int | None = None
    n_permutations: int | None = None
    rng: int | None = None
    conditions: list[str] | None = None
    baseline: list[float] | None = None
    covariate: str | None = None
    formula: str | None = None
    term: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AlignmentRecord(Record):
    """The outcome of the search for equipment delays, and how to remove them.

    A channel's phase lag at f Hz is ``2 pi f delay + sum(a sin(2 pi f lag))``. All
    dicts are by channel name.

    Attributes
    ----------
    status : {"corrected", "none found", "unresolved", "not checked"}
        The outcome.
    summary : str
        The same in one or two sentences, with the reason.
    delays : dict
        The delay that was removed, in seconds. A positive one makes a signal appear
        late in the file.
    sines : dict
        For a channel with another analogue filter, its ``[lag, a]`` in seconds and
        radians.
    patterns, filters : dict
        After a re-reference or the like, the rows of U and F in the step ``x - U F' x``
        that follows the removal of the lags.
    doubtful : list of str
        The channels whose links are not confirmed, since a delay may remain.
    measured : dict
        The delay that fits best in seconds, removed or not: the slope of the phase lag
        up to ``fmax``.
    fmax : float | None
        The highest frequency at which phases were measured, in Hz.
    alternative : AlignmentRecord | None
        A correction that may be right but is not established. A link is confirmed only
        if it holds under both. Its status is "corrected" if many signals show it alike.
    """

    status: str = "not checked"
    summary: str = ""
    delays: dict[str, float] = field(default_factory=dict)
    sines: dict[str, list[list[float]]] = field(default_factory=dict)
    patterns: dict[str, list[float]] = field(default_factory=dict)
    filters: dict[str, list[float]] = field(default_factory=dict)
    doubtful: list[str] = field(default_factory=list)
    measured: dict[str, float] = field(default_factory=dict)
    fmax: float | None = None
    alternative: AlignmentRecord | None = None

    def __post_init__(self) -> None:
        if isinstance(self.alternative, dict):
            object.__setattr__(self, "alternative", self.from_mapping(self.alternative))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Excluded(Record):
    """The seconds of data that were left out, by reason.

    Attributes
    ----------
    annotated : float
        Marked as bad.
    constant : float
        All channels were constant.
    transient : float
        Pops, steps, joins, and the bursts that a filter leaves at the ends.
    overlap : float
        Repeated by epochs that overlap.
    """

    annotated: float = 0.0
    constant: float = 0.0
    transient: float = 0.0
    overlap: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Provenance(Record):
    """What was done to the data, and how much of them was used.

    Attributes
    ----------
    input : {"raw", "epochs", "array", "source", "model", "results"} | None
        What was handed over.
    subject : str | None
        Whose data these are, if the input says so.
    n_runs, n_epochs, n_segments : int | None
        How many runs, epochs and unbroken stretches they have.
    highpass, lowpass : float | None
        The filters that the input states, in Hz.
    annotations : list of [onset, duration, description]
        Those of a windowed Raw, on the time axis of the result.
    fingerprints : list of str
        Digests of pieces of the data. Results that share one share samples.
    epoch, event, metadata : int, str, dict | None
        With ``pool=False``: the position of the epoch or run among those handed over,
        the name of its event, and its row of ``epochs.metadata``.
    versions : dict
        The versions of the packages that did the work.
    steps : list of str
        What was done to the data, in sentences.
    duration : float | None
        The seconds of data that were used.
    excluded : Excluded
        The seconds that were not.
    good_channels : list of str
        With ``nodes`` of channels: the input's channels that are not marked as bad.
    bads : list of str
        The input's channels that are marked as bad.
    reference : str | None
        The reference of the EEG channels that are nodes, such as "average" or "as
        recorded". For a group, all that occur.
    noise : dict
        For each node, its spectrum's lower quartile over the upper one: 1 is white.
    body_channels : list of str
        The channels that were left out because of their names, such as "ECG".
    alignment : AlignmentRecord | None
        The equipment delays that were looked for and removed.
    projectors : list of str
        The inactive projectors that were applied.
    line_freqs : list of float
        The mains hum that was removed, in Hz.
    drift_removed : bool
        Whether slow drift was removed.
    decim : int
        The factor by which the models' sampling rate is below that of the input.
    bandwidth : float | None
        The frequency above which the models hold no data, in Hz.
    evoked_removed : int
        The number of event types whose average was removed.
    node_sizes : dict
        The number of signals in each node that ``nodes`` made.
    flat, copies, predictable, unstable, unconverged : list
        The channels, or pairs of channels, whose links are NaN for that reason.
    order_at_ceiling : bool
        Whether the criterion chose the highest order that it tried.
    n_samples, n_blocks : int | None
        The predicted samples in a fit, and the blocks behind its standard errors.
    kind : str | None
        For a group: the class of the results that were combined.
    n_results : list of int
        For a group: the number of results in each condition.
    subjects, orders, sample_counts : list of list
        For a group: each result's subject, order and ``n_samples``, by condition.
    n_trials : list of int
        For a contrast: the number of epochs in each condition.
    edits : list of str
        What was done to the result afterwards, in sentences.
    """

    input: str | None = None
    subject: str | None = None
    n_runs: int | None = None
    n_epochs: int | None = None
    n_segments: int | None = None
    highpass: float | None = None
    lowpass: float | None = None
    annotations: list[list[Any]] = field(default_factory=list)
    fingerprints: list[str] = field(default_factory=list)
    epoch: int | None = None
    event: str | None = None
    metadata: dict[str, Any] | None = None
    versions: dict[str, str] = field(default_factory=dict)

    steps: list[str] = field(default_factory=list)
    duration: float | None = None
    excluded: Excluded = field(default_factory=Excluded, metadata={"record": Excluded})
    good_channels: list[str] = field(default_factory=list)
    bads: list[str] = field(default_factory=list)
    reference: str | None = None
    noise: dict[str, float] = field(default_factory=dict)
    body_channels: list[str] = field(default_factory=list)
    alignment: AlignmentRecord | None = field(
        default=None, metadata={"record": AlignmentRecord}
    )
    projectors: list[str] = field(default_factory=list)
    line_freqs: list[float] = field(default_factory=list)
    drift_removed: bool = False
    decim: int = 1
    bandwidth: float | None = None
    evoked_removed: int = 0
    node_sizes: dict[str, int] = field(default_factory=dict)

    flat: list[str] = field(default_factory=list)
    copies: list[list[str]] = field(default_factory=list)
    predictable: list[str] = field(default_factory=list)
    unstable: list[str] = field(default_factory=list)
    unconverged: list[list[str]] = field(default_factory=list)
    order_at_ceiling: bool = False
    n_samples: int | None = None
    n_blocks: int | None = None

    kind: str | None = None
    n_results: list[int] = field(default_factory=list)
    subjects: list[list[str | None]] = field(default_factory=list)
    orders: list[list[float]] = field(default_factory=list)
    sample_counts: list[list[int | None]] = field(default_factory=list)
    n_trials: list[int] = field(default_factory=list)
    edits: list[str] = field(default_factory=list)


def rename_nodes(record: Record, new_names: dict[str, str]) -> dict[str, Any]:
    """Return a record's entries, with new names wherever they name nodes."""
    entries = dict(record)
    for key in _FIELDS_WITH_NODES & entries.keys():
        entries[key] = _renamed(entries[key], new_names)
    if alignment := entries.get("alignment"):  # all its lists and dicts name channels
        entries["alignment"] = _renamed_alignment(alignment, new_names)
    return entries


def _renamed_alignment(entries: dict[str, Any], new_names: dict[str, str]) -> Any:
    return {
        key: _renamed_alignment(value, new_names)
        if key == "alternative" and value
        else _renamed(value, new_names)
        for key, value in entries.items()
    }


def _renamed(value: Any, new_names: dict[str, str]) -> Any:
    """Rename the nodes in nested lists, or in the keys of a dict."""
    if isinstance(value, dict):
        return {new_names.get(name, name): item for name, item in value.items()}
    if not isinstance(value, list):
        return value
    return [
        new_names.get(x, x) if isinstance(x, str) else _renamed(x, new_names)
        for x in value
    ]
