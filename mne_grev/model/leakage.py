"""The step that corrects leakage between nodes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..core.fit import Fit
from ..core.leakage import unmixing
from ..core.moments import total_gram
from ..io.recording import Recording
from ..preprocessing.pipeline import Step
from ..preprocessing.spectrum import Spectrum
from .moments import sum_moments
from .network import Network, Usable
from .options import Options
from .order import descend, plain_scale
from .selection import Selection


@dataclass(frozen=True)
class Orthogonalize(Step):
    """Make the innovations of the model of all nodes uncorrelated.

    Attributes
    ----------
    selection, options
        The nodes, and the keywords that choose the order.
    unmixing : ndarray, shape (n_signals, n_signals)
        The new signals in terms of the old ones, in their own units.
    """

    selection: Selection
    options: Options
    unmixing: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Fit that model, and find the matrix."""
        n = len(self.selection.nodes)
        joint = replace(
            Network.lay_out(self.selection, recording.names),
            wanted=~np.eye(n, dtype=bool),
            given_nodes=np.ones(n, bool),
        )
        whole = replace(self.options, per_pair=False, window=None, step=None, pool=True)
        own = plain_scale(recording, joint, whole)
        (recording,) = descend(recording, [own.decim])
        moments = sum_moments(recording, joint, int(own.order))
        usable = Usable.of(joint, moments, recording.silent_channels())
        matrix = np.eye(recording.n_channels)
        for models in usable.batches(joint.pairs, 1):
            rows = models.channels[0]
            node = np.arange(len(rows)) + n
            node[: sum(models.sizes)] = np.repeat(models.nodes[0], models.sizes)
            fit = Fit(total_gram(moments, models)[0])
            matrix[np.ix_(rows, rows)] = unmixing(fit, moments.n_windows, node)
        for original, copy in usable.copies:  # they stay copies, and are reported so
            matrix[copy] = matrix[original]
        scale = recording.scale
        return replace(self, unmixing=matrix * scale[:, None] / scale)

    def apply(self, recording: Recording) -> Recording:
        """Unmix the signals."""
        return recording.mix([self.unmixing], recording.names, recording.scale)

    def describe(self) -> str:
        """Say so."""
        return "Corrected leakage by orthogonalising the innovations."
