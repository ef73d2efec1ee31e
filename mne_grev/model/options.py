"""The keywords that the analyses share, checked before any data are read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypedDict

import numpy as np

from ..core.order import CRITERIA
from ..preprocessing.delays.step import check_align
from ..preprocessing.spectrum import Mains
from ..results.order import Order
from ..results.significance import CORRECTIONS
from ..results.verdicts import RULES
from ..utils.checks import check_alpha, check_integer, check_option, check_positive

TESTS = ("robust", "f", "pegc")
ESTIMATORS = ("regression", "state_space")
# The methods, each with the keywords that only it reads.
METHODS = {
    "var": ("order", "max_order", "per_pair", "estimator", "test"),
    "multitaper": ("bandwidth",),
    "morlet": ("n_cycles",),
}
_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}

Align = str | Mapping[str, float] | None
Conditional = bool | Sequence[str | int]
ComponentCounts = int | Mapping[str, int] | None
BandLimits = Mapping[str, tuple[float, float]] | None
Verbose = bool | str | int | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the caller asked for; see :func:`mne_grev.granger` for their meaning.

    ``spectral`` asks for GC by frequency even without ``freqs`` or ``bands``.
    """

    picks: Any = None
    tmin: float | None = None
    tmax: float | None = None
    align: Align = "auto"
    remove_transients: bool = True
    line_freq: str | float | None = "auto"
    remove_evoked: bool = True
    detrend: str | int | None = "auto"
    difference: int = 0
    pool: bool = True
    sfreq: float | None = None
    names: Sequence[Any] | None = None
    events: Any = None
    decim: int | str = "auto"
    order: int | str = "bic"
    max_order: int | None = None
    per_pair: bool = False
    indices: tuple[Any, Any] | None = None
    conditional: Conditional = False
    nodes: Any = None
    n_components: ComponentCounts = None
    forward: Any = None
    inverse: Any = None
    orthogonalize: bool = False
    method: str = "var"
    bandwidth: float | None = None
    n_cycles: Any = None
    estimator: str = "regression"
    test: str = "robust"
    spectral: bool = False
    fmin: float | None = None
    fmax: float | None = None
    freq_step: float | None = None
    freqs: Any = None
    bands: BandLimits = None
    window: float | None = None
    step: float | None = None
    n_jobs: int | None = None
    verbose: Verbose = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **more: Any) -> Options:
        """Take the options from among the arguments of a call, its ``locals()``."""
        names = arguments.keys() & cls.__dataclass_fields__.keys()
        return cls(**{name: arguments[name] for name in names} | more)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())
        self._check_cleaning()
        self._check_values()
        self._check_method()
        self._check_combinations()

    @property
    def has_ladder(self) -> bool:
        """Whether each pair chooses its own rate and order."""
        chosen = self.decim == "auto" and isinstance(self.order, str)
        return chosen and self.method == "var"

    @property
    def plain_decim(self) -> int:
        """The decimation of a plain model: as given, or that which its order is for."""
        if not isinstance(self.decim, str):
            return self.decim
        return self.order.decim if isinstance(self.order, Order) else 1

    @property
    def in_source_space(self) -> bool:
        """Whether the nodes are regions that an inverse solution gives."""
        return self.forward is not None or self.inverse is not None

    @property
    def takes_all_channels(self) -> bool:
        """Whether no keyword names channels."""
        chosen = self.picks, self.nodes, self.indices, self.names
        named = any(each is not None for each in chosen)
        return not named and isinstance(self.conditional, bool)

    @property
    def degree(self) -> int:
        """The degree of the polynomial to take out of each segment."""
        if isinstance(self.detrend, str):
            return _DEGREES.get(self.detrend, 0)
        return int(self.detrend or 0)

    def mains(self, sfreq: float, stated: float | None) -> Mains:
        """Return the mains frequencies to try, given any that the recording states."""
        if isinstance(self.line_freq, str):
            return Mains(sorted({50.0, 60.0, stated or 50.0}))
        if self.line_freq is not None and self.line_freq > sfreq / 2:
            raise ValueError(
                f"line_freq={self.line_freq:g} Hz lies past the Nyquist frequency, "
                f"{sfreq / 2:g} Hz. Pass 'auto' or None."
            )
        return Mains([] if self.line_freq is None else [float(self.line_freq)], True)

    def _check_cleaning(self) -> None:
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
        for name in "window", "step", "bandwidth":
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        if isinstance(self.conditional, Real) and not isinstance(
            self.conditional, bool
        ):
            raise ValueError(
                "conditional must be True, False or a list of channels, got "
                f"{self.conditional!r}."
            )

    def _check_method(self) -> None:
        check_option("method", self.method, METHODS)
        for method in METHODS.keys() - {self.method}:
            for name in METHODS[method]:
                if not np.array_equal(getattr(self, name), getattr(Options, name)):
                    raise ValueError(
                        f"{name} belongs to method={method!r}, and method is "
                        f"{self.method!r}. Leave out {name}, or change the method."
                    )

    def _check_combinations(self) -> None:
        if self.step is not None and self.window is None and self.method != "morlet":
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


# The types of the analyses' keywords. They let the type of a result follow from
# ``pool=`` without repeating each signature, and mypy holds the two together.
class Keywords(TypedDict, total=False):
    """The keywords of all three analyses."""

    picks: Any
    tmin: float | None
    tmax: float | None
    sfreq: float | None
    names: Sequence[Any] | None
    events: Any
    order: int | str
    max_order: int | None
    per_pair: bool
    indices: tuple[Any, Any] | None
    conditional: Conditional
    nodes: Any
    n_components: ComponentCounts
    forward: Any
    inverse: Any
    orthogonalize: bool
    estimator: str
    window: float | None
    step: float | None
    align: Align
    decim: int | str
    remove_transients: bool
    line_freq: str | float | None
    remove_evoked: bool
    detrend: str | int | None
    difference: int
    n_jobs: int | None
    verbose: Verbose


class GrangerKeywords(Keywords, total=False):
    """Those of :func:`mne_grev.granger`."""

    test: str


class SpectralKeywords(Keywords, total=False):
    """Those of :func:`mne_grev.spectral_granger`."""

    fmin: float | None
    fmax: float | None
    freq_step: float | None
    freqs: Any
    bands: BandLimits
    method: str
    bandwidth: float | None
    n_cycles: Any


class CheckKeywords(GrangerKeywords, total=False):
    """Those of :func:`mne_grev.check_time_reversal`."""

    freqs: Any
    bands: BandLimits
    method: str
    bandwidth: float | None
    n_cycles: Any
    alpha: float
    correction: str | None
    rule: str
    n_permutations: int
    rng: Any
