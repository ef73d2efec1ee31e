"""The keywords that the analyses share, checked before any data are read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.order import CRITERIA
from ..inputs.options import CleaningOptions
from ..results.significance import CORRECTIONS
from ..results.verdicts import RULES
from ..utils.validation import check_alpha, check_integer, check_option, check_positive

TESTS = ("robust", "f", "pegc")
ESTIMATORS = ("regression", "state_space")


@dataclass(frozen=True, kw_only=True)
class Options(CleaningOptions):
    """What the caller asked for; see :func:`mne_grev.granger` for their meaning.

    ``spectral`` asks for GC by frequency even without ``freqs`` or ``bands``.
    ``shared_decim`` is what ``decim="auto"`` resolves to in a study with one order.
    """

    picks: Any = None
    sfreq: float | None = None
    names: Sequence[Any] | None = None
    events: Any = None
    decim: int | str = "auto"
    shared_decim: int | None = None
    order: int | str = "bic"
    max_order: int | None = None
    per_pair: bool = False
    indices: tuple[Any, Any] | None = None
    conditional: bool | Sequence[str | int] = False
    nodes: Any = None
    n_components: int | Mapping[str, int] | None = None
    forward: Any = None
    inverse: Any = None
    orthogonalize: bool = False
    estimator: str = "regression"
    test: str = "robust"
    spectral: bool = False
    fmin: float | None = None
    fmax: float | None = None
    freq_step: float | None = None
    freqs: Any = None
    bands: Mapping[str, tuple[float, float]] | None = None
    window: float | None = None
    step: float | None = None
    n_jobs: int | None = None
    verbose: bool | str | int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())
        super().__post_init__()
        self._check_values()
        self._check_combinations()

    @property
    def in_source_space(self) -> bool:
        """Whether the nodes are regions that an inverse solution gives."""
        return self.forward is not None or self.inverse is not None

    def _check_values(self) -> None:
        if isinstance(self.order, Integral):
            check_integer("order", self.order)
        elif not isinstance(self.order, str) or self.order not in CRITERIA:
            raise ValueError(
                f"Unknown order {self.order!r}. Valid values are an integer of at "
                "least 1, 'aic', 'bic', 'hq'."
            )
        if not (isinstance(self.decim, str) and self.decim == "auto"):
            check_integer("decim, unless it is 'auto',", self.decim)
        if self.max_order is not None:
            check_integer("max_order", self.max_order)
        check_option("estimator", self.estimator, ESTIMATORS)
        check_option("test", self.test, TESTS)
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

    def _check_combinations(self) -> None:
        if self.step is not None and self.window is None:
            raise ValueError("step moves a window: pass window= too.")
        if self.n_components is not None and self.nodes is None:
            raise ValueError("n_components reduces nodes: pass nodes= too.")
        if self.per_pair and self.conditional is True:
            raise ValueError(
                "With conditional=True one model serves all pairs, so it has one "
                "order. Leave out per_pair."
            )
        if self.in_source_space and self.nodes is None:
            raise ValueError(
                "forward= and inverse= need regions: pass nodes=labels too, from "
                "mne.read_labels_from_annot."
            )


OPTION_FIELDS = {field.name: field for field in fields(Options)}


@dataclass(frozen=True)
class Thresholds:
    """What decides a check's verdicts; see :func:`mne_grev.check_time_reversal`."""

    alpha: float = 0.05
    correction: str | None = "fdr"
    rule: str = "mtrgc"
    n_permutations: int = 1024
    rng: Any = None

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        check_option("correction", self.correction, (*CORRECTIONS, "cluster", None))
        check_option("rule", self.rule, RULES)
        check_integer("n_permutations", self.n_permutations)
