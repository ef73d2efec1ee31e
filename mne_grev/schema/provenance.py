"""What a result rests on, and what was done to those data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .alignment import AlignmentRecord
from .record import Record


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
    flat, copies, predictable, unstable : list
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
