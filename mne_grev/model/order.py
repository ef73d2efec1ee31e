"""The time scales of an analysis, and the order of the models at each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.blocks import MOST_BLOCKS, count_windows, split_blocks
from ..core.frames import typical_length
from ..core.links import batch_size
from ..core.models import Models
from ..core.moments import total_gram
from ..core.order import (
    CRITERIA,
    NestedFits,
    common_order,
    criterion_curves,
    misfit,
    own_orders,
)
from ..core.workers import map_tasks
from ..io.recording import LARGEST_COPY, Recording
from ..results.scales import HIGHEST_SHARE
from .frequencies import FrequencyAxis
from .moments import Pass, check_amount, fewest_windows
from .network import Network, Usable
from .options import Options

# Each scale has a quarter of the last one's rate. Halves find no more links.
STEP = 4
# So a delay that is too long for one scale lies at lag 4 or later of the next. A
# frequency cannot choose its scale, and needs the lags to span four of its periods.
_TEMPORAL_LAGS, _SPECTRAL_LAGS = 16, 48
# One model alone tries lags up to 50 ms, within these numbers.
_PLAIN_SECONDS, _PLAIN_LAGS = 0.05, (25, 128)
# A max_order up to this is tried at the rate of the data, with no ladder.
MOST_DIRECT_LAGS = 64
# A scale needs this many samples in all, in one fit, and in an epoch or window.
_FEWEST_IN_ALL, _FEWEST_IN_A_FIT, _FEWEST_IN_A_ROW = 400, 100, 24
# The ladder ends at this rate in Hz, which holds delta and delays of 2 s; below it lie
# blinks and sweat. Slow recordings still get this many scales.
_LOWEST_RATE, _FEWEST_SCALES = 8.0, 3
# A criterion is unreliable with fewer samples for each weight in an equation.
_SAMPLES_PER_WEIGHT = 5
# A finer model misses something from this z-score on, which chance seldom reaches.
_CLEAR_MISFIT = 4.0


@dataclass(frozen=True)
class Scale:
    """The rate and the order of some models.

    Attributes
    ----------
    order : int | ndarray, shape (n_nodes, n_nodes)
        The order of all pairs or of each, in samples of the models.
    decim : int
        The factor by which their rate is below that of the input.
    ceiling : int | None
        The highest order that a criterion tried.
    curves : dict of ndarray
        Each criterion's mean over the models, from order 1 to the ceiling.
    usable : Usable | None
        The signals that they rest on.
    n_samples : int
        The number of predicted samples.
    needed : ndarray of bool, shape (n_nodes, n_nodes) | None
        For spectra, whether the next finer scale's model misses something here.
    searched : Pass | None
        The pass that the order was chosen from, if it was kept for measuring.
    source : Recording | None
        What that pass's recording was decimated from.
    """

    order: int | np.ndarray
    decim: int = 1
    ceiling: int | None = None
    curves: dict[str, np.ndarray] = field(default_factory=dict)
    usable: Usable | None = None
    n_samples: int = 0
    needed: np.ndarray | None = None
    searched: Pass | None = None
    source: Recording | None = None

    @property
    def at_ceiling(self) -> bool:
        """Whether any order is the highest that was tried."""
        return bool(np.max(self.order) == self.ceiling)

    @property
    def lags(self) -> int:
        """The lags that a pass over the data needs, whichever pairs are present."""
        highest = int(np.max(self.order))
        return max(highest, self.ceiling or 0) if np.ndim(self.order) else highest


def descend(recording: Recording, decims: Sequence[int]) -> Iterator[Recording]:
    """Yield the recording at each of these rates, filtering each from the last."""
    current = 1
    for decim in decims:
        while decim % (STEP * current) == 0:
            recording, current = recording.decimated(STEP), STEP * current
        recording, current = recording.decimated(decim // current), decim
        yield recording


def at_scales(recording: Recording, scales: Sequence[Scale]) -> Iterator[Recording]:
    """Yield the recording at each scale's rate, unless the search has kept it."""
    kept = [
        s.searched.recording for s in scales if s.searched and s.source is recording
    ]
    if len(kept) == len(scales):
        return iter(kept)
    return descend(recording, [scale.decim for scale in scales])


def choose_scales(
    recording: Recording,
    network: Network,
    options: Options,
    axis: FrequencyAxis | None = None,
    decims: Sequence[int] = (),
    keep: bool = False,
    by_block: bool = False,
) -> list[Scale]:
    """Resolve ``decim`` and ``order``: one scale, or the ladder from the finest on.

    ``decims`` are the factors of a ladder that is already known. With ``keep``, the
    scales hold on to their passes over the data unless those are large. They are made
    as measuring needs them: ``by_block`` if asked, or if it has to judge the scales.
    """
    if not options.has_ladder:
        return [plain_scale(recording, network, options)]
    most = options.max_order
    if most is not None and most <= MOST_DIRECT_LAGS:
        decims = [1]
    else:
        decims = decims or _ladder(recording, options, axis, network.model_size)
        most = _SPECTRAL_LAGS if axis else _TEMPORAL_LAGS
    by_block = by_block or (len(decims) > 1 and not axis)
    size = len(decims) * network.signal_pairs.size * (most + 1)
    keep = keep and size * (MOST_BLOCKS if by_block else 1) <= LARGEST_COPY
    held = 0
    scales: list[Scale] = []
    finer: dict[bytes, np.ndarray] = {}
    for decim, lowered in zip(decims, descend(recording, decims), strict=True):
        highest = min(most, (options.max_order or most * decim) // decim)
        ceiling = highest
        if highest != options.max_order:
            ceiling = _supported_order(lowered, network, options, highest)
        search = _Search(lowered, network, options, ceiling, keep and by_block, held)
        scale = search.scale(decim, per_pair=True, keep=bool(axis) and len(decims) > 1)
        if keep:
            scale = replace(scale, searched=search.passed, source=recording)
            held += search.passed.size + lowered.held
        scales.append(replace(scale, needed=search.adds_to(finer)) if axis else scale)
        finer = search.filters
        if options.max_order is not None and most * decim >= options.max_order:
            break
    return scales


def plain_scale(recording: Recording, network: Network, options: Options) -> Scale:
    """Return the one scale that ``decim`` names, or the input's own, with its order."""
    decim = options.plain_decim
    if not isinstance(options.order, str):
        return Scale(math.ceil(options.order / decim), decim)
    (recording,) = descend(recording, [decim])
    if options.max_order is None:
        usual = np.clip(
            math.ceil(_PLAIN_SECONDS * recording.sfreq - 1e-6), *_PLAIN_LAGS
        )
        ceiling = _supported_order(recording, network, options, int(usual))
    else:
        ceiling = max(1, options.max_order // decim)
    search = _Search(recording, network, options, ceiling)
    return search.scale(decim, options.per_pair)


def _ladder(
    recording: Recording, options: Options, axis: FrequencyAxis | None, m: int
) -> list[int]:
    """Return the factors of the scales that the data support and the axis can use."""
    total, length = (
        count_windows(recording.segments),
        typical_length(recording.segments),
    )
    in_a_row, n_rows = _one_fit(recording, options)
    lowest = min(_LOWEST_RATE, recording.sfreq / STEP ** (_FEWEST_SCALES - 1))
    if axis is not None:
        lowest = max(
            min(lowest, axis.slowest / HIGHEST_SHARE), axis.tops.min() / HIGHEST_SHARE
        )
    most = min(
        recording.sfreq / lowest,
        total / max(_FEWEST_IN_ALL, _SAMPLES_PER_WEIGHT * m * STEP),
        min(total, in_a_row * n_rows) / max(_FEWEST_IN_A_FIT, 2 * fewest_windows(2, m)),
        min(length, in_a_row) / _FEWEST_IN_A_ROW,
    )
    return [STEP**n for n in range(int(math.log(max(most, 1), STEP) + 1e-9) + 1)]


def _one_fit(recording: Recording, options: Options) -> tuple[int, int]:
    """Return the length and the number of the stretches that one fit sees at most."""
    start, stop = recording.longest
    if options.window:
        stop = min(stop, start + round(options.window * recording.sfreq))
    if not options.pool:
        return stop - start, 1
    n_segments = len(recording.segments)
    return stop - start, min(
        len(recording.units), n_segments
    ) if options.window else n_segments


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
        length, n_segments = _one_fit(recording, options)
        counts.append(n_segments * (length - 1 - orders))
    allowed = np.all(
        [count >= np.maximum(needed, count[0] / 2) for count in counts], axis=0
    )
    return int(orders.max(initial=1, where=allowed))


class _Search:
    """Compares all orders up to a ceiling on a common sample, at one rate.

    Attributes
    ----------
    passed : Pass
        Its pass over the data.
    filters : dict of ndarray
        If they were kept: for the channels of each batch of models, their whitening
        filters at the chosen order and at the ceiling.
    """

    def __init__(
        self,
        recording: Recording,
        network: Network,
        options: Options,
        ceiling: int,
        by_block: bool = False,
        held: int = 0,
    ) -> None:
        self._recording, self._network = recording, network
        self._criterion, self._ceiling = str(options.order), ceiling
        self._lift = options.max_order is None
        spans = recording.spans(ceiling)
        check_amount(recording, spans, ceiling, network.model_size)
        blocks = split_blocks(spans, ceiling) if by_block else [spans]
        self.passed = Pass.over(
            recording, network, ceiling, blocks, held, compares=True
        )
        self._moments = self.passed.moments().total
        self._usable = Usable.of(network, self._moments, recording.silent_channels())
        self._batches: list[Models] = []
        self.filters: dict[bytes, np.ndarray] = {}

    def scale(self, decim: int, per_pair: bool, keep: bool = False) -> Scale:
        """Choose one order, or one for each model. ``keep`` fills :attr:`filters`."""
        network, n, ceiling = self._network, self._moments.n_windows, self._ceiling
        # The batches must be the same at every scale, whatever its ceiling.
        most = batch_size(max(ceiling, _SPECTRAL_LAGS * keep), network.model_size)
        batches = self._usable.batches(network.pairs, most, distinct=not per_pair)
        self._batches = batches
        if not batches:
            unknown = dict.fromkeys(CRITERIA, np.full(ceiling, np.nan))
            return Scale(1, decim, ceiling, unknown, self._usable, n)
        counts = [math.prod(models.batch) for models in batches]
        sizes = np.repeat([models.channels.shape[-1] for models in batches], counts)
        work = np.square(sizes * ceiling).sum()
        fits = map_tasks(
            lambda m: self._fit(m, keep), batches, work, "Comparing orders"
        )
        logdets = np.concatenate(list(fits))
        curves = {name: criterion_curves(logdets, sizes, n, name) for name in CRITERIA}
        means = {name: curve.mean(axis=0) for name, curve in curves.items()}
        order: int | np.ndarray
        if per_pair:
            order = self._by_pair(
                own_orders(logdets, sizes, n, self._criterion, self._lift)
            )
        else:
            order = common_order(logdets, sizes, n, self._criterion, self._lift)
        return Scale(order, decim, ceiling, means, self._usable, n)

    def _fit(self, models: Models, keep: bool) -> np.ndarray:
        """Return the ln det of a batch's residuals in the data's units, by order."""
        n, channels = self._moments.n_windows, models.channels
        fits = NestedFits(total_gram(self._moments, models), n)
        logdets, sizes = fits.logdets, np.array([channels.shape[-1]])
        if keep:
            own = own_orders(logdets, sizes, n, self._criterion, self._lift)
            orders = np.array([own, np.full_like(own, self._ceiling)])
            self.filters[channels.tobytes()] = fits.whitening_filters(orders)
        units = 2 * np.log(self._recording.scale[channels]).sum(axis=-1)
        return logdets + units.reshape(-1, 1)

    def adds_to(self, finer: dict[bytes, np.ndarray]) -> np.ndarray:
        """Mark the pairs whose finer model, given by its :attr:`filters`, fits badly.

        The models at the ceiling stand in for the data. By chance, the log likelihood
        that the finer ones lose is a chi-square over the weights that the band holds.
        """
        if not finer or not self._batches:
            return np.zeros(self._network.wanted.shape, bool)
        share, n_points = 2 * HIGHEST_SHARE, max(4, self._ceiling // 2)
        omega = np.pi * share * (np.arange(n_points) + 0.5) / n_points
        scores = []
        for models in self._batches:
            key, m = models.channels.tobytes(), models.channels.shape[-1]
            # Other models mean that a signal became flat or a copy at this scale.
            lost = np.zeros(math.prod(models.batch))
            if key in finer:
                lost = misfit(finer[key][0], self.filters[key][1], STEP, omega)
            dof = share * m**2 * self._ceiling
            scores.append(
                (share * self._moments.n_windows * lost - dof) / np.sqrt(2 * dof)
            )
        return self._by_pair(np.concatenate(scores) > _CLEAR_MISFIT)

    def _by_pair(self, values: np.ndarray) -> np.ndarray:
        """Give each pair of nodes the value of its model, and the others 0."""
        dense, done = np.zeros(self._network.wanted.shape, values.dtype), 0
        for models in self._batches:
            nodes = models.nodes.reshape(math.prod(models.batch), -1)
            own = values[done : done + len(nodes), None, None]
            dense[nodes[:, :, None], nodes[:, None]] = own
            done += len(nodes)
        return dense * self._network.pairs
