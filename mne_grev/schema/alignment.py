"""What a result records of equipment delays."""

from __future__ import annotations

from dataclasses import dataclass, field

from .record import Record


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AlignmentRecord(Record):
    """The equipment delays that were looked for, and the whole of their correction.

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
