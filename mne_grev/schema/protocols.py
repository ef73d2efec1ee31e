"""What plots and reports need of a result, so that they need not import its class."""

from __future__ import annotations

from typing import Any, Protocol, runtime_checkable

import numpy as np

from .axes import Bands
from .provenance import Provenance
from .settings import Settings


@runtime_checkable
class LinkResult(Protocol):
    """Measures on links. :class:`~mne_grev.results.Result` documents each member."""

    measures: dict[str, np.ndarray]
    names: list[str]
    sfreq: float
    order: int | np.ndarray
    freqs: np.ndarray | None
    bands: Bands | None
    times: np.ndarray | None
    positions: np.ndarray | None
    ch_types: list[str] | None
    settings: Settings
    provenance: Provenance

    @property
    def coords(self) -> dict[str, np.ndarray]:
        """The labels along each axis."""

    @property
    def measure_names(self) -> list[str]:
        """The measures on offer."""

    @property
    def default_measure(self) -> str:
        """The measure used where none is named."""

    @property
    def from_check(self) -> bool:
        """Whether the values come from time-reversal checks."""

    @property
    def computed(self) -> np.ndarray:
        """True where a link has a value."""

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """The links with each verdict."""

    def get_label(self, measure: str) -> str:
        """Name a measure for an axis."""

    def get_data(self, measure: str) -> np.ndarray:
        """Copy a measure."""

    def confidence_interval(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """Give the 95% limits of a measure."""

    def outflow(self, measure: str, *, links: str) -> np.ndarray:
        """Add up what each node sends."""

    def inflow(self, measure: str, *, links: str) -> np.ndarray:
        """Add up what each node receives."""

    def summary(self) -> dict[str, str]:
        """State the findings and what was done."""


@runtime_checkable
class Tested(LinkResult, Protocol):
    """A result whose p-values are held against a level."""

    @property
    def alpha(self) -> float:
        """The significance level."""

    @property
    def correction(self) -> str:
        """The correction for multiple comparisons."""

    @property
    def n_tests(self) -> int:
        """The number of tests in the correction."""


@runtime_checkable
class Check(Tested, Protocol):
    """A result with verdicts from time reversal."""

    @property
    def rule(self) -> str:
        """The rule that confirms a link."""

    @property
    def verdict(self) -> np.ndarray:
        """Each link's verdict in words."""


@runtime_checkable
class Combined(LinkResult, Protocol):
    """A test or an average over subjects or trials."""

    def describe_test(self) -> list[str]:
        """Describe the design and any permutations, in sentences."""


@runtime_checkable
class OrderCurves(Protocol):
    """Criteria by model order, as in :class:`~mne_grev.OrderSelection`."""

    order: int | np.ndarray
    criterion: str
    orders: np.ndarray
    curves: dict[str, np.ndarray]
    at_ceiling: bool
    sfreq: float


@runtime_checkable
class Findings(Protocol):
    """What a report shows of :class:`~mne_grev.Interactions`."""

    def __len__(self) -> int: ...

    def conclusions(self) -> list[str]:
        """State what was found, in sentences."""

    def methods(self) -> str:
        """Write a methods paragraph."""

    def to_data_frame(self) -> Any:
        """Make a table."""

    def plot(self, *, show: bool) -> Any:
        """Draw a figure."""


def check_result(result: Any) -> None:
    """Refuse anything but one result with links."""
    if not isinstance(result, LinkResult):
        raise TypeError(
            f"Expected one result with links, got {type(result).__name__}. Take the "
            "items of a list one by one, and draw an order selection with its plot()."
        )


def shown_measure(result: LinkResult, measure: str | None = None) -> str:
    """Choose the measure to show. For an average of checks that is mTRGC, not GC."""
    check_result(result)
    if measure is not None:
        return measure
    is_average = result.from_check and not result.masks
    return "mtrgc" if is_average else result.default_measure
