"""What a result records of equipment delays."""

from __future__ import annotations

from dataclasses import dataclass, field

from .record import Record


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AlignmentRecord(Record):
    """The equipment delays that were looked for and removed.

    Attributes
    ----------
    status : {"corrected", "none found", "unresolved", "not checked"}
        The outcome.
    summary : str
        The same in one or two sentences, with the reason.
    delays : dict
        The delay that was removed from each channel, in seconds.
    """

    status: str = "not checked"
    summary: str = ""
    delays: dict[str, float] = field(default_factory=dict)
