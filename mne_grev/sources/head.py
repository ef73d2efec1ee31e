"""A user's head model, or MNE's sphere, as the candidates of a dipole fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np

from ..inputs.atlas import SourceSpace
from ..inputs.forward import check_forward
from .dipoles import Dipoles, locate, metric
from .method import Source
from .spectra import Components

# The spacing in mm of the sphere's dipoles, which is finer than a sphere's own error.
_GRID = 7.0
# The height of a cerebrum over its length. A sphere or a brainstem reaches lower.
_HEIGHT = 0.75


@dataclass(frozen=True)
class Place:
    """Where a source lies; ``region`` is "" outside all regions."""

    position: np.ndarray
    goodness_of_fit: float
    region: str


def _sphere_forward(info: mne.Info) -> mne.Forward:
    """Fit MNE's layered sphere to the head's digitised points, and fill it."""
    if not info["dig"]:
        raise ValueError(
            "forward='sphere' needs the positions of the electrodes or of the head's "
            "shape. Set a montage, as in raw.set_montage('easycap-M1')."
        )
    with mne.use_log_level("error"):
        sphere = mne.make_sphere_model("auto", "auto", info)
        grid = mne.setup_volume_source_space(pos=_GRID, sphere=sphere, exclude=_GRID)
        return mne.make_forward_solution(info, None, grid, sphere)


def _blind_spots(info: mne.Info) -> np.ndarray:
    """Return the patterns, (n_channels, n), that the data may lack or have anyway.

    They are the EEG reference, whatever it was, and what the projectors remove.
    """
    vectors = [np.array(info.get_channel_types()) == "eeg"]
    for projector in info["projs"]:
        for row in projector["data"]["data"]:
            by_name = dict(zip(projector["data"]["col_names"], row, strict=True))
            vectors.append(np.array([by_name.get(name, 0) for name in info.ch_names]))
    return np.array(vectors, float).T


class Head:
    """The dipoles that some channels see, and their regions.

    Parameters
    ----------
    forward : mne.Forward | "sphere"
        The head model.
    labels : list of mne.Label | path-like | tuple | None
        Its regions.
    info : mne.Info
        The channels.
    """

    def __init__(self, forward: Any, labels: Any, info: mne.Info) -> None:
        if isinstance(forward, str) and forward == "sphere":
            if labels is not None:
                raise ValueError(
                    "labels need the forward model of a brain, not a sphere."
                )
            forward = _sphere_forward(info)
        check_forward(forward, info.ch_names)
        space = SourceSpace.of_model(forward)
        regions = {} if labels is None else space.regions(labels)
        self.has_regions = labels is not None
        self.positions, self._names = space.positions, [*regions, ""]
        self._regions = np.full(len(space), -1)
        for number, region in enumerate(regions.values()):
            self._regions[region.rows] = number
        rows = [forward.ch_names.index(name) for name in info.ch_names]
        self._gain = forward["sol"]["data"][rows].reshape(len(rows), len(space), -1)
        self._normals, self._blind = _normals(forward, space), _blind_spots(info)

    @property
    def box(self) -> np.ndarray:
        """The box around the dipoles, (2, 3), no deeper than a cerebrum is."""
        low, high = self.positions.min(axis=0), self.positions.max(axis=0)
        low[2] = max(low[2], high[2] - _HEIGHT * (high[1] - low[1]))
        return np.array([low, high])

    def places(
        self, sources: list[Source], components: Components, scale: np.ndarray
    ) -> list[Place]:
        """Fit a dipole to each source; the channels were divided by ``scale``."""
        filters = components.filters / scale
        gain = np.tensordot(filters, self._gain, 1)
        dipoles = Dipoles(gain, self._normals, self._regions, filters @ self._blind)
        patterns = np.array([source.pattern for source in sources]).T
        places = []
        for number, source in enumerate(sources):
            whitener = metric(source.covariance, components.loadings)
            others = np.delete(patterns, number, axis=1)
            place, fit = locate(source.pattern, others, whitener, dipoles)
            region = self._names[self._regions[place]]
            places.append(Place(self.positions[place], fit, region))
        return places


def _normals(forward: mne.Forward, space: SourceSpace) -> np.ndarray:
    """Return the cortical normals along the gain's own axes, and zeros in volumes."""
    axes = forward["source_nn"].reshape(len(space), -1, 3)
    normals = [
        part["nn"][part["vertno"]] * (part["type"] == "surf") for part in forward["src"]
    ]
    return np.vecdot(axes, np.concatenate(normals)[:, None])
