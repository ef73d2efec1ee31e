"""Choose the model order."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import fft

from ..core.fit import CRITERIA, common_order, criterion_curves, residual_logdets
from ..core.linalg import WORKSPACE
from ..core.links import batch_size
from ..core.models import Models
from ..core.moments import total_gram
from ..core.workers import map_tasks
from ..io.recording import Recording
from ..preprocessing.bandwidth import CLEAR, lag_profile, phase_spectra
from ..utils.messages import warn
from .moments import fewest_windows, sum_moments
from .network import Network, Usable
from .options import Options

# The default ceiling spans this many seconds, within these numbers of lags.
_CEILING_SECONDS, _LOWEST_CEILING, _HIGHEST_CEILING = 0.05, 25, 128
# A criterion is unreliable with fewer samples for each weight in an equation.
_SAMPLES_PER_WEIGHT = 5
# Longer delays are looked for without a model, up to the slowest between brain areas.
_LONGEST_DELAY_SECONDS = 0.2
# One counts if it shows this much better than any lag within the order, or up to half
# as long. A rhythm echoes a short delay at longer lags, but no more strongly.
_BETTER = 1.5
# The order then reaches this many lags further, to model the sender's own spectrum.
_PAST_THE_DELAY = 3
# In frames this many times the longest lag, the window takes a fifth of it at most.
_LAGS_PER_FRAME = 6


@dataclass(frozen=True)
class Orders:
    """The order, in samples of the models, and how it came about.

    Attributes
    ----------
    order : int | ndarray, shape (n_nodes, n_nodes)
        The order of all pairs, or of each.
    ceiling : int | None
        The highest order that a criterion tried.
    curves : dict of ndarray
        Each criterion's mean over the models, from order 1 to the ceiling.
    usable : Usable | None
        The signals that they rest on.
    n_samples : int
        The number of predicted samples.
    """

    order: int | np.ndarray
    ceiling: int | None = None
    curves: dict[str, np.ndarray] = field(default_factory=dict)
    usable: Usable | None = None
    n_samples: int = 0

    @property
    def at_ceiling(self) -> bool:
        """Whether any order is the highest that was tried."""
        return bool(np.max(self.order) == self.ceiling)


def choose_order(
    recording: Recording,
    network: Network,
    options: Options,
) -> Orders:
    """Resolve ``order``, within what a window or a unit can support."""
    decim = recording.decim
    if not isinstance(options.order, str):
        return Orders(math.ceil(options.order / decim))
    recording = recording.decimated(decim)
    if options.max_order is not None:
        ceiling = reach = max(1, options.max_order // decim)
    else:
        usual = math.ceil(_CEILING_SECONDS * recording.sfreq - 1e-6)
        usual = min(max(usual, _LOWEST_CEILING), _HIGHEST_CEILING)
        longest = math.ceil(_LONGEST_DELAY_SECONDS * recording.sfreq) + _PAST_THE_DELAY
        reach = _supported_order(recording, network, options, max(usual, longest))
        ceiling = min(usual, reach)
    choice = _by_criterion(recording, network, options, ceiling)
    if options.max_order is not None:
        if choice.at_ceiling:
            warn(
                f"The order chosen by {options.order.upper()} is at its ceiling, "
                f"max_order={options.max_order}. Longer delays are not modelled: raise "
                "max_order, or leave it out."
            )
        return choice

    lowest = int(
        np.min(choice.order, initial=ceiling, where=np.greater(choice.order, 0))
    )
    needed = _orders_for_delays(recording, network, lowest, reach)
    if needed.max() > ceiling:
        choice = _by_criterion(
            recording, network, options, min(int(needed.max()) + 1, reach)
        )
    if options.per_pair:
        return replace(
            choice,
            order=np.maximum(choice.order, needed * (np.asarray(choice.order) > 0)),
        )
    return replace(choice, order=max(int(choice.order), int(needed.max())))


def _supported_order(
    recording: Recording, network: Network, options: Options, highest: int
) -> int:
    """Return the highest order that the data support, and each window or unit of them.

    It leaves half the samples to be predicted, and five for each weight.
    """
    orders, m = np.arange(highest + 1), network.model_size
    needed = np.maximum(_SAMPLES_PER_WEIGHT * m * orders, fewest_windows(orders, m))
    counts = [recording.count_windows(orders) - len(recording.segments)]
    if options.window or not options.pool:
        start, stop = recording.longest
        length = min(
            stop - start, round((options.window or 0) * recording.sfreq) or stop
        )
        n_segments = (
            min(len(recording.units), len(recording.segments)) if options.pool else 1
        )
        counts.append(n_segments * (length - 1 - orders))
    allowed = np.all(
        [count >= np.maximum(needed, count[0] / 2) for count in counts], axis=0
    )
    return int(orders.max(initial=1, where=allowed))


def _by_criterion(
    recording: Recording,
    network: Network,
    options: Options,
    ceiling: int,
) -> Orders:
    """Compare all orders up to the ceiling on a common sample."""
    moments = sum_moments(recording, network, ceiling)
    usable, n = (
        Usable.of(network, moments, recording.silent_channels()),
        moments.n_windows,
    )
    most = batch_size(ceiling, network.model_size)
    batches = usable.batches(network.pairs, most, distinct=not options.per_pair)
    if not batches:
        return Orders(
            1, ceiling, dict.fromkeys(CRITERIA, np.full(ceiling, np.nan)), usable, n
        )

    def fit(models: Models) -> np.ndarray:
        units = 2 * np.log(recording.scale[models.channels]).sum(axis=-1, keepdims=True)
        found = residual_logdets(total_gram(moments, models), n) + units
        return found.reshape(-1, ceiling)

    counts = [math.prod(models.batch) for models in batches]
    sizes = np.repeat([models.channels.shape[-1] for models in batches], counts)
    work = np.square(sizes * ceiling).sum()
    logdets = np.concatenate(list(map_tasks(fit, batches, work, "Comparing orders")))
    curves = {name: criterion_curves(logdets, sizes, n, name) for name in CRITERIA}
    means = {name: curve.mean(axis=0) for name, curve in curves.items()}
    criterion = str(options.order)
    if not options.per_pair:
        return Orders(
            common_order(logdets, sizes, n, criterion), ceiling, means, usable, n
        )
    orders = np.zeros(network.wanted.shape, int)
    own = np.split(curves[criterion].argmin(axis=1) + 1, np.cumsum(counts)[:-1])
    for models, some in zip(batches, own, strict=True):
        nodes = models.nodes.reshape(len(some), -1)
        orders[nodes[:, :, None], nodes[:, None]] = some[:, None, None]
    return Orders(orders * network.pairs, ceiling, means, usable, n)


def _orders_for_delays(
    recording: Recording, network: Network, order: int, reach: int
) -> np.ndarray:
    """Return for each pair of nodes the order that a clear delay past ``order`` needs.

    It is 0 where there is none, and ``reach`` at most.
    """
    needed = np.zeros(network.wanted.shape, int)
    start, stop = recording.longest
    n_lags = min(math.ceil(_LONGEST_DELAY_SECONDS * recording.sfreq) + 1, reach)
    length = min(fft.next_fast_len(_LAGS_PER_FRAME * n_lags, real=True), stop - start)
    n_lags = min(n_lags, length // 2 - 1)
    if n_lags <= order:
        return needed
    n, nodes = recording.n_channels, network.signal_nodes
    spectra = phase_spectra(recording.read, n, recording.segments, length)
    bins, step = np.arange(1, len(spectra) - 1), max(1, WORKSPACE // (n * n_lags))
    for first in range(0, len(network.hubs), step):
        rows = network.hubs[first : first + step]
        profile = lag_profile(spectra, length, bins, rows, n_lags)
        row, column = np.nonzero(profile[order:].max(axis=0) > CLEAR)
        clear, each = profile[:, row, column], np.arange(len(row))
        delays = order + 1 + clear[order:].argmax(axis=0)
        earlier = np.maximum.accumulate(clear)[np.maximum(order, delays // 2) - 1, each]
        delays *= clear[delays - 1, each] > _BETTER * earlier
        one, other = nodes[rows[row]], nodes[column]
        np.maximum.at(needed, (one, other), delays * (one >= 0) * (other >= 0))
    needed = np.maximum(needed, needed.T) * network.pairs
    return np.minimum(needed + _PAST_THE_DELAY, reach) * (needed > 0)
