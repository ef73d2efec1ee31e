"""The keywords that the analyses share, checked before any data are read."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.order import CRITERIA
from ..inputs.cleaning import Cleaning
from ..results.correction import CORRECTIONS
from ..results.kinds import RULES
from ..utils.validation import check_alpha, check_integer, check_option, check_positive

TESTS = ("robust", "f", "pegc")
ESTIMATORS = ("regression", "state_space")


def _among(kind: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that are fields of ``kind``, with NumPy scalars as plain."""
    found = {f.name: arguments[f.name] for f in fields(kind) if f.name in arguments}
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in found.items()}


def verdict_settings(arguments: dict[str, Any]) -> dict[str, Any]:
    """Check and return the keywords that decide a time-reversal check's verdicts."""
    valid = {"test": TESTS, "correction": (*CORRECTIONS, None), "rule": RULES}
    for name, options in valid.items():
        check_option(name, arguments[name], options)
    settings = {name: arguments[name] or "none" for name in valid}
    return settings | {"alpha": check_alpha(arguments["alpha"])}


@dataclass(frozen=True)
class Request:
    """What the caller asked for; see :func:`mne_grev.granger` for the options."""

    picks: Any = None
    tmin: float | None = None
    tmax: float | None = None
    sfreq: float | None = None
    names: Any = None
    order: Any = "bic"
    max_order: int | None = None
    per_pair: bool = False
    indices: Any = None
    conditional: Any = False
    estimator: str = "regression"
    nodes: Any = None
    n_components: Any = None
    orthogonalize: bool = False
    window: float | None = None
    step: float | None = None
    n_jobs: int | None = None
    verbose: Any = None
    cleaning: Cleaning = field(default_factory=Cleaning)

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> Request:
        """Collect the shared keywords from a function's arguments."""
        cleaning = Cleaning(**_among(Cleaning, arguments))
        return cls(**_among(cls, arguments), cleaning=cleaning)

    def __post_init__(self) -> None:
        if isinstance(self.order, Integral):
            check_integer("order", self.order)
        elif not isinstance(self.order, str) or self.order not in CRITERIA:
            raise ValueError(
                f"Unknown order {self.order!r}. Valid values are an integer of at "
                "least 1, 'aic', 'bic', 'hq'."
            )
        if self.max_order is not None:
            check_integer("max_order", self.max_order)
        check_option("estimator", self.estimator, ESTIMATORS)
        check_option("per_pair", self.per_pair, (False, True))
        check_option("orthogonalize", self.orthogonalize, (False, True))
        for name in "window", "step":
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        if self.n_jobs is not None and not (
            isinstance(self.n_jobs, Integral) and self.n_jobs
        ):
            raise ValueError(
                f"n_jobs must be None or an integer other than 0, got {self.n_jobs!r}."
            )
        if isinstance(self.conditional, Real) and not isinstance(
            self.conditional, bool
        ):
            raise ValueError(
                "conditional must be True, False or a list of channels, got "
                f"{self.conditional!r}."
            )
        if self.step is not None and self.window is None:
            raise ValueError("step moves a window: pass window= too.")
        if self.n_components is not None and self.nodes is None:
            raise ValueError("n_components reduces nodes: pass nodes= too.")
        if self.per_pair and self.conditional is True:
            raise ValueError(
                "With conditional=True one model serves all pairs, so it has one "
                "order. Leave out per_pair."
            )
