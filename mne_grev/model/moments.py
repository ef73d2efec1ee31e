"""Sum the moments of a recording, if it has enough data and they fit in memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.blocks import count_windows
from ..core.moments import Moments
from ..core.sums import Sums
from ..core.workers import thread_count
from ..io.recording import Recording
from .memory import PAIRS_AT_ONCE, Job, check_job
from .network import Network


class TooLittleDataError(ValueError):
    """The data cannot support a model of the order asked for."""


def fewest_windows(order: int | np.ndarray, m: int) -> int | np.ndarray:
    """Return how many predicted samples a model of ``m`` signals needs.

    That is two for each weight in an equation, and a few degrees of freedom to test on.
    """
    return 2 * m * order + m + 8


def check_amount(recording: Recording, spans: np.ndarray, order: int, m: int) -> None:
    """Refuse a model of ``m`` signals that these spans cannot support."""
    needed, given = fewest_windows(order, m) + 1, count_windows(spans) - len(spans[1:])
    if given < needed:
        samples, longest = needed + order, np.diff(recording.segments).max(initial=0)
        raise TooLittleDataError(
            f"Too little data for order {order}: a model of {m} signals needs at least "
            f"{samples} contiguous samples ({samples / recording.sfreq:.3g} s), or "
            f"{needed} predicted ones in all, but the data give {given}. "
            f"The longest segment has {longest} samples; each further one loses "
            f"{order + 1}, and samples that epochs share count once. Lower the order, "
            "use more data or longer windows, or fit fewer signals together."
        )


@dataclass(frozen=True)
class Pass:
    """One pass over a recording, which later fits of the same samples can use again."""

    recording: Recording
    blocks: list[np.ndarray]
    sums: Sums

    @classmethod
    def over(
        cls,
        recording: Recording,
        network: Network,
        order: int,
        blocks: list[np.ndarray],
        held: int = 0,
        compares: bool = False,
    ) -> Pass:
        """Read the data, if that fits in memory beside ``held`` other values.

        With ``compares``, all lower orders will be compared or fitted too.
        """
        job = Job(
            network,
            order,
            recording.size,
            len(blocks),
            len(recording.segments),
            compares=compares,
        )
        check_job(job, thread_count(), recording.held + held)
        return cls(
            recording,
            blocks,
            Sums.of(recording.read, blocks, order, network.signal_pairs),
        )

    @property
    def size(self) -> int:
        """The number of values in its sums."""
        return self.sums.plain.products.size + self.sums.plain.edges.size

    def covers(
        self, recording: Recording, order: int, blocks: list[np.ndarray]
    ) -> bool:
        """Tell whether it went over just these blocks, with this many lags."""
        return (
            recording is self.recording
            and (order, len(blocks)) == (self.sums.plain.order, len(self.blocks))
            and all(map(np.array_equal, blocks, self.blocks))
        )

    def moments(self, sums: Sums | None = None) -> Moments:
        """Centre its sums, or those of a lower order that were taken from them."""
        n_spans = len(self.sums.plain.spans)
        return (sums or self.sums).moments(n_spans == 1, n_spans, self.recording.floor)


def sum_moments(recording: Recording, network: Network, order: int) -> Moments:
    """Sum the moments of all data as one block."""
    spans = recording.spans(order)
    check_amount(recording, spans, order, network.model_size)
    return Pass.over(recording, network, order, [spans]).moments()


def each_order(
    recording: Recording,
    network: Network,
    orders: np.ndarray,
    lags: int,
    blocks: list[np.ndarray],
    earlier: Pass | None = None,
) -> Iterator[tuple[np.ndarray, Moments]]:
    """Yield the pairs of nodes of each order with their moments, from one pass.

    Very many pairs come in several groups. The first moments have all ``lags`` and all
    signals, whether or not a pair has that order. An ``earlier`` pass over the same
    blocks is not repeated.
    """
    if earlier is None or not earlier.covers(recording, lags, blocks):
        compares = bool((orders[orders > 0] < lags).any())
        earlier = Pass.over(recording, network, lags, blocks, compares=compares)
    sums = earlier.sums
    # Where epochs overlap, the next one predicts the samples at the end of this one.
    extend = bool(recording.units.shifts.min() == np.inf)
    for order in sorted({lags, *np.unique(orders).tolist()} - {0}, reverse=True):
        if order == lags:
            whole = earlier.moments()
            yield from ((pairs, whole) for pairs in _groups(orders == order, network))
            continue
        for pairs in _groups(orders == order, network):
            needed = network.fitted_together(pairs) & (sums.plain.lookup >= 0)
            yield pairs, earlier.moments(sums.lowered(order, needed, extend))


def _groups(pairs: np.ndarray, network: Network) -> Iterator[np.ndarray]:
    """Split the marked pairs so that few are in memory, unless they share one model."""
    if np.count_nonzero(pairs) <= 2 * PAIRS_AT_ONCE:
        yield pairs
        return
    joint = pairs & network.given_nodes & network.given_nodes[:, None]
    if joint.any():
        yield joint
    upper = np.triu(pairs & ~joint)
    numbers = upper.sum(axis=1).cumsum() // PAIRS_AT_ONCE
    for number in np.unique(numbers):
        strip = upper & (numbers == number)[:, None]
        yield strip | strip.T
