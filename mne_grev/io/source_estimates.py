"""Source estimates, whose vertices are the channels, and seeds beside them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import mne
import numpy as np

from ..core.linalg import RANK_TOLERANCE
from ..utils.checks import check_memory
from ..utils.messages import listing
from .arrays import ArrayInput, as_signals
from .atlas import Region, SourceSpace
from .base import find_distinct

# Estimates are gathered until they hold this many values (16 MB), and then reduced.
_BATCH = 2**21
# A region keeps this many components more than twice those asked for, since hum, drift
# and evoked responses, which are removed later, may be its strongest.
_SPARE_COMPONENTS = 10
# No inverse solution has more independent signals than an MEG system has sensors.
_HIGHEST_RANK = 400
# Up to this many signals an exact decomposition costs no more than an iterative one.
_FEW_SIGNALS = 128
_POWER_STEPS = 3


def _is_estimate(item: Any) -> bool:
    return hasattr(item, "vertices") and hasattr(item, "sfreq")


def is_seed_and_estimate(item: Any) -> bool:
    """Tell whether this is one estimate with arrays beside it."""
    is_few = isinstance(item, tuple | list) and len(item) > 1
    return is_few and sum(map(_is_estimate, item)) == 1


def has_estimate(item: Any) -> bool:
    """Tell whether this is a source estimate, alone or with seed signals."""
    return _is_estimate(item) or is_seed_and_estimate(item)


def _split(item: Any) -> tuple[np.ndarray, Any]:
    """Return an item's seed signals, (n_seeds, n_times), and its estimate."""
    if not has_estimate(item):
        raise TypeError(f"A list of source estimates holds a {type(item).__name__}.")
    parts = [item] if _is_estimate(item) else item
    stc, n_times = next((each, len(each.times)) for each in parts if _is_estimate(each))
    seeds = [as_signals(np.atleast_2d(each)) for each in parts if each is not stc]
    if any(len(seed) > 1 or seed.shape[-1] != n_times for seed in seeds):
        raise ValueError(
            f"A seed must have the {n_times} samples of its estimate, with the shape "
            f"(n_times,) or (n_seeds, n_times), got {[s.shape[1:] for s in seeds]}. "
            "For epochs, pass zip(seeds, stcs)."
        )
    return np.vstack([np.empty((0, n_times)), *(seed[0] for seed in seeds)]), stc


def _vertex_names(space: SourceSpace) -> list[str]:
    surfaces = ["lh", "rh"] if space.has_surfaces else []
    parts = surfaces + [f"vol{i}" for i in range(len(space.vertices) - len(surfaces))]
    pairs = zip(parts, space.vertices, strict=True)
    return [
        f"{part}-{vertex}" for part, vertices in pairs for vertex in vertices.tolist()
    ]


class SourceEstimates(ArrayInput):
    """Source estimates one after another, which are epochs or runs.

    Seeds are the first channels. Of each estimate, only what is used is kept.
    """

    kind = "source"

    def __init__(
        self, first: Any, items: Iterable[Any], names: Any, events: Any
    ) -> None:
        seeds, stc = _split(first)
        self._items, self._events, self._first, self.info = items, events, stc, {}
        self._parts, self._kept, self._n_seeds = [], list[int](), len(seeds)
        as_signals(stc.data)  # refuses complex data
        self.is_vector = stc.data.ndim == 3
        if not self.is_vector and stc.data.min() >= 0 < stc.data.max():
            raise ValueError(
                "The source estimate is never negative, so it holds magnitudes, which "
                "have lost the signals' timing. Apply the inverse with "
                "pick_ori='vector' or 'normal' ('max-power' for a beamformer), or pass "
                "the sensor data with inverse= and nodes=."
            )
        self.sfreq = float(np.format_float_positional(stc.sfreq, 7, fractional=False))
        own = [f"seed {i}" for i in range(len(seeds))] if len(seeds) != 1 else ["seed"]
        own += _vertex_names(SourceSpace.of_estimate(stc))
        self._name(own if names is None else names, (len(own), len(stc.times)))

    def types(self, names: list[str]) -> list[str]:
        """Return "source" for a vertex, and "misc" for a seed."""
        seeds = self.names[: self._n_seeds]
        return ["misc" if name in seeds else "source" for name in names]

    def _each(self) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
        """Yield each item's seeds, the data of its estimate, and its first time."""
        first = self._first
        for seeds, stc in map(_split, self._items):
            same = type(stc) is type(first) and np.isclose(stc.sfreq, first.sfreq)
            same = same and all(map(np.array_equal, stc.vertices, first.vertices))
            if not same or len(seeds) != self._n_seeds:
                raise ValueError(
                    "All source estimates need the same kind, vertices, sampling rate "
                    "and number of seeds."
                )
            yield seeds, stc.data, stc.tmin

    def _take(
        self, seeds: np.ndarray, data: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """Copy the signals of some rising rows: three for a vector's vertex."""
        is_seed = rows < self._n_seeds
        vertices = data[rows[~is_seed] - self._n_seeds].reshape(-1, data.shape[-1])
        return np.vstack([seeds[rows[is_seed]], vertices])

    def _gather(
        self, rows: list[int]
    ) -> tuple[list[tuple[np.ndarray, float]], list[int]]:
        """Keep just these rows of each estimate; a later call may ask for fewer."""
        self._kept, size = self._kept or sorted(rows), 0
        for seeds, data, onset in self._each():
            size += len(self._kept) * data.shape[-1]
            check_memory(2 * size, "the source estimates", "Pick fewer, or pass nodes=")
            self._parts.append(
                (self._take(seeds, data, np.array(self._kept))[None], onset)
            )
        return self._parts, np.searchsorted(self._kept, rows).tolist()

    def regions(self, nodes: Any, picks: Any, model: Any) -> dict[str, Region]:
        """Return the rows of each node, and its centre. Seeds are nodes of their own.

        ``nodes`` are labels, a volume atlas, a mapping to labels or to channels, or
        None for a node at each vertex.
        """
        space = SourceSpace.of_estimate(self._first, model)
        picked = find_distinct(self.pick(picks), self.names, "picks")
        if nodes is None:
            found = {self.names[row]: self._of_rows([row], space) for row in picked}
        elif isinstance(nodes, Mapping):
            found = {
                str(name): self._of_node(node, space) for name, node in nodes.items()
            }
        else:
            found = {name: self._shifted(r) for name, r in space.regions(nodes).items()}
        used = Counter(row for region in found.values() for row in region.rows.tolist())
        if shared := [self.names[row] for row, count in used.items() if count > 1]:
            raise ValueError(
                f"The vertices {listing(shared)} are in more than one node. A shared "
                "vertex cannot send to itself: give each to one node."
            )
        seeds = [
            row for row in range(self._n_seeds) if row not in used and row in picked
        ]
        found = {self.names[row]: self._of_rows([row], space) for row in seeds} | found
        if picks is None:
            return found
        return {
            n: Region(np.intersect1d(r.rows, picked), r.centre)
            for n, r in found.items()
        }

    def _shifted(self, region: Region) -> Region:
        return Region(region.rows + self._n_seeds, region.centre)

    def _of_node(self, node: Any, space: SourceSpace) -> Region:
        if isinstance(node, mne.Label | mne.BiHemiLabel):
            return self._shifted(space.region(node))
        return self._of_rows(find_distinct(node, self.names, "A node"), space)

    def _of_rows(self, rows: list[int], space: SourceSpace) -> Region:
        vertices = np.array(
            [row - self._n_seeds for row in rows if row >= self._n_seeds]
        )
        return Region(np.sort(rows), space.centre(vertices))

    def reduced(
        self, regions: dict[str, Region], counts: Mapping[str, int | None]
    ) -> RegionSignals:
        """Read all estimates, and keep of a large region only its strongest components.

        ``counts`` holds how many of them each region will use, or None for all.
        """
        sizes = {
            name: 2 * count + _SPARE_COMPONENTS if count else _HIGHEST_RANK
            for name, count in counts.items()
        }
        kept = {name: StreamedComponents(sizes[name]) for name in regions}
        times: list[tuple[float, int]] = []
        for batch in self._batches():
            times += [(onset, data.shape[-1]) for _, data, onset in batch]
            for name, region in regions.items():
                kept[name].add(
                    [self._take(s, data, region.rows) for s, data, _ in batch]
                )
            size = sum(each.size for each in kept.values())
            check_memory(
                3 * size, "the regions' signals", "Pass fewer n_components or estimates"
            )
        signals = {name: kept.pop(name).signals() for name in regions}
        if full := [
            n for n, x in signals.items() if not counts[n] and len(x) == _HIGHEST_RANK
        ]:
            raise ValueError(
                f"The regions {listing(full)} have too many independent signals to use "
                "them all. Pass n_components=3, say."
            )
        channels = {
            n: self._channels(n, r.rows, len(signals[n])) for n, r in regions.items()
        }
        return RegionSignals(
            self, regions, channels, np.vstack(list(signals.values())), times
        )

    def _batches(self) -> Iterator[list[tuple[np.ndarray, np.ndarray, float]]]:
        batch, size = [], 0
        for item in self._each():
            batch.append(item)
            size += item[1].size
            if size >= _BATCH:
                yield batch
                batch.clear()  # so that no estimate outlives its turn
                size = 0
        if batch:
            yield batch

    def _channels(self, node: str, rows: np.ndarray, count: int) -> list[str]:
        """Name a region's signals after its vertices, unless they are components."""
        if count == len(rows) and (count == 1 or not self.is_vector):
            return [self.names[row] for row in rows]
        return [f"{node} ({number})" for number in range(count)]


class RegionSignals(ArrayInput):
    """What was kept of the regions of some source estimates.

    Attributes
    ----------
    nodes : dict
        The channels of each region.
    """

    kind = "source"

    def __init__(
        self,
        estimates: SourceEstimates,
        regions: dict[str, Region],
        nodes: dict[str, list[str]],
        signals: np.ndarray,
        times: list[tuple[float, int]],
    ) -> None:
        self.nodes, self.sfreq, self.info = nodes, estimates.sfreq, {}
        self.names = [channel for channels in nodes.values() for channel in channels]
        self._items, self._events = [], estimates._events
        onsets, lengths = zip(*times, strict=True)
        pieces = np.split(signals[None], np.cumsum(lengths)[:-1], axis=-1)
        self._parts = list(zip(pieces, onsets, strict=True))
        self._regions = {c: regions[node] for node, some in nodes.items() for c in some}
        self._estimates = estimates

    def types(self, names: list[str]) -> list[str]:
        """Return "source" for a region, and "misc" for a seed."""
        estimates = self._estimates
        return estimates.types(
            [estimates.names[self._regions[n].rows[-1]] for n in names]
        )

    def positions(self, names: list[str]) -> np.ndarray | None:
        """Return the centre of each signal's region."""
        centres = np.array([self._regions[name].centre for name in names])
        return None if np.isnan(centres).all() else centres


def _leading_axes(x: np.ndarray, size: int) -> np.ndarray:
    """Return the first left singular vectors of x, at a cost linear in its rows."""
    if len(x) <= max(_FEW_SIGNALS, 2 * size):
        return np.linalg.eigh(x @ x.T)[1][:, ::-1][:, :size]
    start = np.random.default_rng(0).standard_normal((x.shape[1], 2 * size))
    span = np.linalg.qr(x @ start).Q
    for _ in range(_POWER_STEPS):
        span = np.linalg.qr(x @ (x.T @ span)).Q
    return span @ _leading_axes(span.T @ x, size)


class StreamedComponents:
    """Keeps at most ``size`` orthogonal combinations of the signals that it is given.

    With each batch, the axes are those of the new samples together with what was kept
    of the earlier ones. Nothing is lost if the signals' rank
    is at most ``size``. So few signals are kept as they are.
    """

    def __init__(self, size: int) -> None:
        self._most, self._axes = size, np.empty((0, 0))
        self._scatter = np.empty((0, 0))  # its outer product is that of all kept so far
        self._batches: list[np.ndarray] = []
        self._turns: list[np.ndarray] = []  # from each batch's axes to the next one's

    @property
    def size(self) -> int:
        """The number of values that are held."""
        return sum(batch.size for batch in self._batches)

    def add(self, pieces: list[np.ndarray]) -> None:
        """Take in some pieces, (n_signals, n_times)."""
        if len(pieces[0]) <= self._most:
            self._batches.append(np.hstack(pieces))
            return
        x = np.hstack([piece - piece.mean(axis=1, keepdims=True) for piece in pieces])
        if not np.isfinite(x).all():
            raise ValueError("A source estimate holds NaN or infinity. Leave it out.")
        both = np.hstack([self._scatter, x]) if self._batches else x
        axes = _leading_axes(both, self._most)
        if self._batches:
            self._turns.append(axes.T @ self._axes)
        within = axes.T @ both
        self._axes, self._scatter = axes, axes * np.linalg.norm(within, axis=1)
        self._batches.append(within[:, -x.shape[1] :].copy())

    def signals(self) -> np.ndarray:
        """Return the time courses of all pieces, end to end, along the final axes."""
        if not self._axes.size:
            return np.hstack(self._batches)
        power = np.square(self._scatter).sum(axis=0)
        turn = np.eye(len(power))[power >= RANK_TOLERANCE * power.max()]
        turned = [turn @ self._batches[-1]]
        for batch, step in zip(self._batches[-2::-1], self._turns[::-1], strict=True):
            turn = turn @ step
            turned.append(turn @ batch)
        return np.hstack(turned[::-1])
