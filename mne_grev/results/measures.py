"""The table of measures: how each is labelled, drawn, averaged and computed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

_CHECK, _CONDITIONAL = "check_time_reversal()", "spectral_granger(conditional=True)"
_PHASE = "phase_slope_index()"


@dataclass(frozen=True)
class Measure:
    """The traits of a measure.

    Attributes
    ----------
    label : str
        Its name on an axis.
    signed : bool
        Whether zero is the middle of its range, so that it takes a diverging scale.
    estimate : bool
        Whether its mean over frequencies, links or subjects is the same kind of
        quantity. That is not so for p-values, standard errors, statistics and counts.
    bias : "none" | "gc_bias" | "net" | "unknown"
        Its bias in finite data. "gc_bias" means that the measure of that name
        estimates the bias, and that small values are skewed. "net" means that the bias
        is the difference of "gc_bias" between the two directions.
    call : str
        The call to suggest when a result lacks it. Empty for the common measures.
    """

    label: str
    signed: bool = False
    estimate: bool = False
    bias: Literal["none", "gc_bias", "net", "unknown"] = "none"
    call: str = ""


MEASURES = {
    "gc": Measure("GC", estimate=True, bias="gc_bias"),
    "net_gc": Measure("Net GC", signed=True, estimate=True, bias="net"),
    "gc_bias": Measure("Bias of GC", estimate=True),
    "gc_reversed": Measure(
        "Time-reversed GC", estimate=True, bias="gc_bias", call=_CHECK
    ),
    "mtrgc": Measure("mTRGC", signed=True, estimate=True, call=_CHECK),
    "trgc": Measure("TRGC", signed=True, estimate=True, call=_CHECK),
    "p_mtrgc": Measure("p_mtrgc", call=_CHECK),
    "p_trgc": Measure("p_trgc", call=_CHECK),
    "p_link": Measure("p_link", call=_CHECK),
    "pdc": Measure("PDC", estimate=True, bias="unknown", call=_CONDITIONAL),
    "gpdc": Measure(
        "Generalised PDC", estimate=True, bias="unknown", call=_CONDITIONAL
    ),
    "dtf": Measure("DTF", estimate=True, bias="unknown", call=_CONDITIONAL),
    "psi": Measure("PSI", signed=True, estimate=True, call=_PHASE),
    "imcoh": Measure("Imaginary coherency", signed=True, estimate=True, call=_PHASE),
    "rate": Measure("Rate of the model (Hz)"),
    "order": Measure("Model order (samples)"),
    "effect": Measure("Effect", signed=True, estimate=True),
    "mean_a": Measure("Mean of a", signed=True, estimate=True),
    "mean_b": Measure("Mean of b", signed=True, estimate=True),
    "effect_size": Measure("Cohen's d", signed=True),
    "partial_r": Measure("Partial correlation", signed=True),
    "t": Measure("t", signed=True),
    "share_significant": Measure("Share of results significant"),
    "share_confirmed": Measure("Share of results confirmed"),
}


# What a link's measure becomes when that of the opposite link is subtracted.
NET = {"mtrgc": "trgc", "trgc": "trgc", "gc": "net_gc", "net_gc": "net_gc"}


def traits_of(measure: str) -> Measure:
    """Look a measure up. One that is not listed is unsigned and is not averaged."""
    return MEASURES.get(measure, Measure(measure))


def error_name(measure: str) -> str:
    """Give the name under which a result would store a measure's standard error."""
    return "se" if measure == "effect" else f"se_{measure}"
