"""Sum the moments of a recording, if it has enough data and they fit in memory."""

from __future__ import annotations

import numpy as np

from ..core.blocks import count_windows
from ..core.moments import Moments, accumulate
from ..core.workers import thread_count
from ..io.recording import Recording
from .memory import Job, check_job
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


def sum_moments(
    recording: Recording,
    network: Network,
    order: int,
    blocks: list[np.ndarray] | None = None,
) -> Moments:
    """Sum the moments: of each of these ``blocks`` of spans, or of all data as one."""
    spans = recording.spans(order)
    check_amount(recording, spans, order, network.model_size)
    blocks = blocks or [spans]
    job = Job(network, order, recording.size, len(blocks), len(spans))
    check_job(job, thread_count(), recording.held)
    return accumulate(
        recording.read,
        blocks,
        order,
        network.signal_pairs,
        intercept=len(spans) == 1,
        n_means=len(spans),
        floor=recording.floor,
    )
