"""Remove hum and drift from a segment by local regression.

Within each frame, a sinusoid whose amplitude and phase follow a polynomial is fitted
and subtracted, and neighbouring frames are blended. That is a narrow zero-phase notch
which needs no padding, so it works up to the edges and on short epochs. Drift is the
same fit at 0 Hz.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from ..core.frames import typical_length
from ..io.filters import Filter, Only, Place
from ..io.recording import Recording
from .pipeline import Step
from .spectrum import Hum, Spectrum

# A cubic in frames of 3 s makes a notch about 2 Hz wide, and follows drift up to about
# 0.5 Hz. Shorter segments get a lower degree, to keep the notch as narrow as they can.
FRAME_SECONDS, _SHORTEST_FRAME, _HIGHEST_DEGREE = 3.0, 64, 3
# The notch takes half of the power this far from a line, in Hz.
_HALF_WIDTH = 0.8
# Lines that a short frame cannot tell apart are fitted as one.
_SINGULAR = 1e-6
# A line within this share of a multiple of the mains is a harmonic, and no alias.
_OFF_HARMONIC = 0.01


@dataclass(frozen=True)
class LineNoise(Step):
    """Remove the mains hum that the survey found, from the ``marked`` channels."""

    hum: Hum = field(default_factory=lambda: Hum([]))
    marked: np.ndarray | None = None

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Take the lines from the survey."""
        hum = spectrum.hum
        if not hum.lines:
            return replace(self, hum=hum, marked=None)
        humming = np.isin(recording.names, hum.names or recording.names)
        if not humming.all():
            humming = spectrum.kin(recording) @ humming
        return replace(self, hum=hum, marked=humming)

    def apply(self, recording: Recording) -> Recording:
        """Notch them out."""
        if self.marked is None:
            return recording
        seconds = min(
            FRAME_SECONDS, typical_length(recording.segments) / recording.sfreq
        )
        reach = max(_HALF_WIDTH, 1 / seconds)
        gaps = [(line - reach, line + reach) for line in self.hum.lines]
        notch = Notch(tuple(self.hum.lines), recording.sfreq)
        notched = recording.filtered(Only.of(notch, self.marked))
        return notched.lacking(gaps if own else [] for own in self.marked)

    def describe(self) -> str | None:
        """Name them."""
        lines = self.facts()["line_freqs"]
        return _describe_hum(lines, list(self.hum.mains)) if lines else None

    def facts(self) -> dict[str, Any]:
        """Record them."""
        return {"line_freqs": [round(line, 2) for line in self.hum.lines]}


@lru_cache(maxsize=8)
def local_fit(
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
class Notch(Filter):
    """Remove these frequencies, in Hz, with 0 for drift, in frames of ``seconds``."""

    lines: tuple[float, ...]
    sfreq: float
    seconds: float = FRAME_SECONDS
    by_channel = True

    @property
    def margin(self) -> int:
        """The length of a frame."""
        return max(_SHORTEST_FRAME, round(self.seconds * self.sfreq))

    def apply(self, x: np.ndarray, place: Place) -> np.ndarray:
        """Subtract each frame's fit."""
        length, offset = place.length, place.offset
        size = min(length, self.margin)
        degree = max(1, round(_HIGHEST_DEGREE * size / self.margin))
        analyse, basis = local_fit(
            size, tuple(f / self.sfreq for f in self.lines), degree
        )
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


def _describe_hum(lines: list[float], mains: list[float]) -> str:
    """Name the mains, and tell its harmonics from those that sampling folded back."""
    ratios = np.divide.outer(lines, mains)
    harmonic = (np.abs(ratios - np.rint(ratios)) < _OFF_HARMONIC * ratios).any(axis=1)
    others = {
        "its harmonics": [
            line for line in np.compress(harmonic, lines) if line > 1.5 * max(mains)
        ],
        "their aliases": np.compress(~harmonic, lines).tolist(),
    }
    parts = [
        f"{name} at {_in_hz(some)}"
        for name, some in {"mains hum": mains, **others}.items()
        if some
    ]
    return f"Removed {', and '.join(parts)}."


def _in_hz(freqs: list[float]) -> str:
    return ", ".join(dict.fromkeys(f"{freq:.3g}" for freq in freqs)) + " Hz"
