"""The sampling rate at which the models are fitted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.moments import NOISE_FLOOR
from ..io.recording import Recording
from ..preprocessing.bandwidth import choose_decim
from ..preprocessing.pipeline import Step
from ..preprocessing.spectrum import Spectrum
from .frequencies import FrequencyAxis
from .options import Options

# An epoch or a window keeps this many samples, so that a model has lags to choose from.
_FEWEST_SAMPLES = 24
# Frequencies that were asked for by name stay below this share of the new Nyquist,
# above which what folds back is as strong as what is there.
_CLEAR_OF_ALIASES = 0.8
# A spectrum this fine, in Hz, would show hum that lies in a filter's stop band.
_RESOLVES_HUM = 0.6


@dataclass(frozen=True)
class Rate(Step):
    """Choose the rate of the models, and fill a low-pass's stop band with noise.

    Attributes
    ----------
    options, axis
        What was asked for.
    aligned : bool
        Whether equipment delays were removed.
    decim : int
        The factor by which the rate is lowered.
    bandwidth : float | None
        The frequency above which the models then hold nothing, in Hz.
    floor : float
        The white noise that is added, as a share of each signal's power.
    sfreq : float
        The rate of the models.
    """

    options: Options
    axis: FrequencyAxis | None
    aligned: bool
    decim: int = 1
    bandwidth: float | None = None
    floor: float = NOISE_FLOOR
    sfreq: float = 0.0

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Resolve ``decim``."""
        options, axis, content = self.options, self.axis, spectrum.content(recording)
        low_pass, hum, sfreq = content.low_pass, spectrum.hum, recording.sfreq
        automatic = options.decim == "auto" and isinstance(options.order, str)
        decim = 1 if isinstance(options.decim, str) else options.decim
        if automatic:
            most = _most_decim(recording, options, None if low_pass else axis)
            decim = options.shared_decim or choose_decim(
                recording, content.shares, low_pass, most
            )
        limits = [sfreq / decim / 2] if decim > 1 else []
        floor = NOISE_FLOOR
        if low_pass is not None:
            # What a filter leaves of hum stands out in the stop band, seen or not.
            may_have_hum = bool(hum.lines) or hum.resolution > _RESOLVES_HUM
            # So does the error of a correction of delays, largest near Nyquist.
            if (
                automatic
                or self.aligned
                or (may_have_hum and options.line_freq is not None)
            ):
                floor = low_pass.floor
            limits += [low_pass.bandwidth] if automatic else []
        return replace(
            self,
            decim=decim,
            bandwidth=min(limits, default=None),
            floor=floor,
            sfreq=sfreq / decim,
        )

    def apply(self, recording: Recording) -> Recording:
        """Note both for the models. The samples stay."""
        return replace(recording, decim=self.decim, floor=self.floor)

    def describe(self) -> str:
        """Give the rate and the floor."""
        sentences = []
        if self.decim > 1:
            sentences.append(
                f"Averaged every {self.decim} samples, to fit the models at "
                f"{self.sfreq:.4g} Hz."
            )
        if self.floor > NOISE_FLOOR:
            sentences.append(
                "Filled the stop band of a low-pass with a white noise floor at "
                f"{10 * np.log10(self.floor):.0f} dB."
            )
        return " ".join(sentences)

    def facts(self) -> dict[str, Any]:
        """Record the rate."""
        return {"decim": self.decim, "bandwidth": self.bandwidth}


def _most_decim(
    recording: Recording, options: Options, axis: FrequencyAxis | None
) -> int:
    """Return the highest factor that leaves what the other keywords ask for."""
    start, stop = recording.longest
    length = stop - start
    if options.window is not None:
        length = min(length, round(options.window * recording.sfreq))
    limits = [length // _FEWEST_SAMPLES, options.max_order or length]
    if axis is not None and (options.freqs is not None or axis.bands):
        highest = (
            max(high for _, high in axis.bands.values())
            if axis.bands
            else axis.freqs.max()
        )
        limits += (
            [int(_CLEAR_OF_ALIASES * recording.sfreq / 2 / highest)] if highest else []
        )
    return max(1, min(limits))
