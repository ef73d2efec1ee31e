"""The keywords that say how to clean the data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..utils.validation import check_integer, check_option, check_positive
from .alignment import check_align

_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}


@dataclass(frozen=True, kw_only=True)
class CleaningOptions:
    """What to do to the data; see :func:`mne_grev.granger` for their meaning."""

    tmin: float | None = None
    tmax: float | None = None
    align: Any = "auto"
    remove_transients: bool = True
    line_freq: str | float | None = "auto"
    remove_evoked: bool = True
    detrend: str | int | None = "auto"
    difference: int = 0
    pool: bool = True

    def __post_init__(self) -> None:
        check_align(self.align)
        if isinstance(self.line_freq, str | bool):
            check_option("line_freq", self.line_freq, ("auto", None, 50, 60))
        elif self.line_freq is not None:
            check_positive("line_freq", self.line_freq)
        if isinstance(self.detrend, str) or self.detrend is True:
            check_option("detrend", self.detrend, ("auto", "local", *_DEGREES, None))
        elif self.detrend:
            check_integer("detrend", self.detrend, 0)
        check_integer("difference", self.difference, 0)
        for name in "remove_transients", "remove_evoked", "pool":
            check_option(name, getattr(self, name), (True, False))

    @property
    def degree(self) -> int:
        """The degree of the polynomial to take out of each segment."""
        if isinstance(self.detrend, str):
            return _DEGREES.get(self.detrend, 0)
        return int(self.detrend or 0)

    def mains(self, sfreq: float, stated: float | None) -> list[float]:
        """Return the mains frequencies to try, given any that the recording states."""
        if isinstance(self.line_freq, str):
            return sorted({50.0, 60.0, stated or 50.0})
        if self.line_freq is not None and self.line_freq > sfreq / 2:
            raise ValueError(
                f"line_freq={self.line_freq:g} Hz lies past the Nyquist frequency, "
                f"{sfreq / 2:g} Hz. Pass 'auto' or None."
            )
        return [] if self.line_freq is None else [float(self.line_freq)]
