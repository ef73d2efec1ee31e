"""Remove hum and drift from a segment by local regression.

Within each frame, a sinusoid whose amplitude and phase follow a polynomial is fitted
and subtracted, and neighbouring frames are blended. That is a narrow zero-phase notch
which needs no padding, so it works up to the edges and on short epochs. Drift is the
same fit at 0 Hz.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .steps import Place, Step

# A cubic in frames of 3 s makes a notch about 2 Hz wide, and follows drift up to about
# 0.5 Hz. Shorter segments get a lower degree, to keep the notch as narrow as they can.
_FRAME_SECONDS, _SHORTEST_FRAME, _HIGHEST_DEGREE = 3.0, 64, 3
# Lines that a short frame cannot tell apart are fitted as one.
_SINGULAR = 1e-6


@lru_cache(maxsize=8)
def _fit(
    length: int, cycles: tuple[float, ...], degree: int, tapered: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrices from a frame to its weights, and from those to the fit."""
    time = np.arange(length) - (length - 1) / 2
    phase = 2 * np.pi * np.outer(time, cycles)
    waves = np.c_[np.cos(phase), np.sin(phase[:, np.array(cycles) > 0])]
    envelopes = np.polynomial.legendre.legvander(time / (length / 2), degree)
    basis = (waves[:, :, None] * envelopes[:, None]).reshape(length, -1)
    # The taper keeps strong slow signal from leaking into the fit.
    root = np.cos(np.pi * time / (length + 1))[:, None] ** tapered
    return np.linalg.pinv(basis * root, rcond=_SINGULAR).T * root, basis.T.copy()


@dataclass(frozen=True)
class Polynomial(Step):
    """Subtract the least-squares polynomial of this degree from whole segments."""

    degree: int
    by_channel = True

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Subtract it."""
        analyse, basis = _fit(x.shape[-1], (0.0,), self.degree, tapered=False)
        x -= x @ analyse @ basis
        return x


@dataclass(frozen=True)
class Notch(Step):
    """Remove these frequencies, in Hz, with 0 for drift."""

    lines: tuple[float, ...]
    sfreq: float
    by_channel = True

    @property
    def margin(self) -> int:
        """The length of a frame."""
        return max(_SHORTEST_FRAME, round(_FRAME_SECONDS * self.sfreq))

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Subtract each frame's fit."""
        length, offset = place.length, place.offset
        size = min(length, self.margin)
        degree = max(1, round(_HIGHEST_DEGREE * size / self.margin))
        analyse, basis = _fit(size, tuple(f / self.sfreq for f in self.lines), degree)
        if size == length:
            x -= x @ analyse @ basis
            return x
        count = math.ceil(2 * (length - size) / size) + 1  # frames overlap by half
        starts = np.rint(np.linspace(0, length - size, count)).astype(int) - offset
        frames = [
            slice(start, start + size)
            for start in starts[(starts >= 0) & (starts + size <= x.shape[-1])].tolist()
        ]
        taper, coverage = np.hanning(size + 2)[1:-1], np.zeros(x.shape[-1])
        for frame in frames:
            coverage[frame] += taper
        for segment in x.swapaxes(0, 1):
            weights = [segment[:, frame] @ analyse for frame in frames]
            for frame, some in zip(frames, weights, strict=True):
                segment[:, frame] -= some @ (basis * (taper / coverage[frame]))
        return x
