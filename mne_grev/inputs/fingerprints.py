"""Short digests of the data, which tell whether two results share samples."""

from __future__ import annotations

import math

import numpy as np

from .recording import Recording

# A digest is of this many samples of the first channel, whose differences are rounded
# to this share of their range. So units and baseline correction do not change it.
_LENGTH, _LEVELS = 17, 10**4
# A run has digests at the multiples of a power of two, and at least this many. Two
# spans of it then share one if they overlap by a fair part of the longer.
_FEWEST_ANCHORS = 8
_WEIGHTS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, _LENGTH, dtype=np.uint64)


def fingerprints(recording: Recording) -> list[list[str]]:
    """Return the digests of each unit: an epoch's middle, or places all over a run."""
    units, anchors = recording.units, []
    for unit, length in enumerate((units.lengths - _LENGTH).tolist()):
        if units.events is not None or units.origins is None:
            within = [length // 2] if length >= 0 else []
        else:
            step = 2 ** int(math.log2(max(length / _FEWEST_ANCHORS, 1)))
            within = list(range(-int(units.origins[unit]) % step, length, step))
        anchors += [(unit, int(units.bounds[unit]) + at) for at in within]
    found: list[list[str]] = [[] for _ in range(len(units))]
    if not anchors:
        return found
    pieces = np.array([recording.read(at, at + _LENGTH)[0].copy() for _, at in anchors])
    steps = np.diff(np.where(np.isfinite(pieces), pieces, 0))
    sizes = np.abs(steps).max(axis=1, keepdims=True)
    levels = np.rint(steps / np.where(sizes > 0, sizes, 1) * _LEVELS).astype(np.int64)
    digests = (levels.view(np.uint64) @ _WEIGHTS).tolist()
    varied = (np.count_nonzero(levels, axis=1) > _LENGTH // 2).tolist()
    for (unit, _), digest, keep in zip(anchors, digests, varied, strict=True):
        if keep:
            found[unit].append(f"{digest:016x}")
    return found
