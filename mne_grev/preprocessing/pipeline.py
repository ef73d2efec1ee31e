"""Steps that are fitted to a recording, and the pipeline that runs them in turn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from ..io.recording import Recording
from .spectrum import Mains, Spectrum

Kind = TypeVar("Kind", bound="Step")


class Step(ABC):
    """One way of preparing a recording.

    A step is a frozen dataclass. Its fields are what was asked for, and what
    :meth:`fit` found.
    """

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Return the step with all that it has to know. Nothing else decides."""
        return self

    @abstractmethod
    def apply(self, recording: Recording) -> Recording:
        """Carry the step out. A loaded recording may be changed in place."""

    def describe(self) -> str | None:
        """Say in a sentence what the step does to the data, if anything."""
        return None

    def facts(self) -> dict[str, Any]:
        """Return the step's entries for a result's provenance."""
        return {}

    def spares(self, names: list[str]) -> np.ndarray | None:
        """Mark the links among these channels that must be measured without the step.

        That is for a step that cannot act on some channels alone, as a cut cannot.
        """
        return None

    def inputs(self, names: list[str]) -> list[str]:
        """Return the channels that the step needs in order to give these."""
        return names


@dataclass(frozen=True)
class Pipeline:
    """Steps that follow each other.

    Attributes
    ----------
    steps : list of Step
        The steps.
    mains : Mains
        Where the survey of the spectrum looks for line noise.
    apart : bool
        Whether each model will hold just two channels. A step then leaves alone the
        channels, or the links, that it has no evidence for.
    """

    steps: list[Step]
    mains: Mains
    apart: bool = False

    def inputs(self, names: list[str]) -> list[str]:
        """Return the channels that must be read in order to give these."""
        for step in reversed(self.steps):
            names = step.inputs(names)
        return names

    def fit_apply(self, recording: Recording) -> tuple[Pipeline, Recording]:
        """Fit each step to what the earlier ones leave, and apply it."""
        spectrum, fitted = Spectrum(recording, self.mains, self.apart), []
        for step in self.steps:
            fitted.append(step.fit(recording, spectrum))
            recording = fitted[-1].apply(recording)
        return replace(self, steps=fitted), recording

    def apply(self, recording: Recording) -> Recording:
        """Apply the fitted steps to other data."""
        for step in self.steps:
            recording = step.apply(recording)
        return recording

    def find(self, kind: type[Kind]) -> Kind | None:
        """Return the step of this class, if there is one."""
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def swap(self, kind: type[Step], other: Step) -> Pipeline:
        """Put another step in the place of any of this class."""
        steps = [other if isinstance(step, kind) else step for step in self.steps]
        return replace(self, steps=steps)

    def without(self, step: Step) -> Pipeline:
        """Leave out one of the steps."""
        return replace(self, steps=[each for each in self.steps if each is not step])

    def describe(self) -> list[str]:
        """Say what the steps do to the data."""
        return [text for step in self.steps if (text := step.describe())]

    def facts(self) -> dict[str, Any]:
        """Return all steps' entries for a result's provenance."""
        return {key: fact for step in self.steps for key, fact in step.facts().items()}
