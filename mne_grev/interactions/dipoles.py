"""The dipole of a head model, or of MNE's sphere, that explains a pattern best."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import Any

import mne
import numpy as np

from ..io.atlas import SourceSpace
from ..io.head_models import forward_for, gain_of, is_sphere, pick_sensors
from ..results.interactions import DIPOLAR, VAGUE
from .components import Components
from .links import Source
from .stability import N_SPLITS

# The height of a cerebrum over its length. A sphere or a brainstem reaches lower.
_HEIGHT = 0.75
# The covariance gets this share of the mean channel's power added, since a head model
# is not exact where the data have no power.
_REGULARISATION = 0.05
# A pattern's likeliest error is a share of the other sources', so that counts less.
_CROSSTALK = 0.4
# On a surface, dipoles lean to the normal: the other directions have this variance.
_LOOSE = 0.1
# A dipole has three coordinates and three moments.
_PARAMETERS = 6
# Of Gaussian errors in three dimensions, 95% lie within this many times their RMS.
_RADIUS_95 = 1.61
# No half of the data shows the error of the head model itself, which is about this
# many metres for a template or a cap that is a few degrees off.
_HEAD_ERROR = 0.008
# What filters pass of a pattern is rounding if it is this share of what they might.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Place:
    """Where a source lies, 95% surely within ``radius``; ``region`` may be ""."""

    position: np.ndarray
    radius: float
    goodness_of_fit: float
    region: str

    @property
    def is_known(self) -> bool:
        """Whether the dipole explains enough, and moves little enough, for a name."""
        return self.goodness_of_fit >= DIPOLAR and not self.radius > VAGUE


def _in_a_sphere(info: mne.Info) -> np.ndarray:
    """Mark the channels that a sphere can model: MEG, and EEG that has a position."""
    places = np.array([channel["loc"][:3] for channel in info["chs"]])
    located = np.isfinite(places).all(axis=1) & places.any(axis=1)
    return located & np.isin(info.get_channel_types(), ("eeg", "mag", "grad"))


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
        The whole recording's.
    names : list of str
        The channels.
    """

    def __init__(
        self, forward: Any, labels: Any, info: mne.Info, names: list[str]
    ) -> None:
        sensors, modelled = pick_sensors(info, names), np.ones(len(names), bool)
        if is_sphere(forward):
            if labels is not None:
                raise ValueError(
                    "labels need the forward model of a brain, not a sphere."
                )
            modelled = _in_a_sphere(sensors)
        # If no channel is modelled, the error names them all.
        names = list(compress(names, modelled)) or names
        forward = forward_for(forward, info, names)
        space = SourceSpace.of_model(forward)
        regions = {} if labels is None else space.regions(labels)
        self.has_regions = labels is not None
        self.positions, self._names = space.positions, [*regions, ""]
        self._regions = np.full(len(space), -1)
        for number, region in enumerate(regions.values()):
            self._regions[region.rows] = number
        self._gain = gain_of(forward, names)
        self._normals, self._modelled = _normals(forward, space), modelled
        # A channel that the model lacks may hold anything.
        self._blind = np.c_[_blind_spots(sensors), np.eye(len(modelled))[:, ~modelled]]

    @property
    def box(self) -> np.ndarray:
        """The box around the dipoles, (2, 3), no deeper than a cerebrum is."""
        low, high = self.positions.min(axis=0), self.positions.max(axis=0)
        low[2] = max(low[2], high[2] - _HEIGHT * (high[1] - low[1]))
        return np.array([low, high])

    def places(
        self,
        sources: list[Source],
        in_halves: list[list[np.ndarray]],
        components: Components,
    ) -> list[Place]:
        """Fit a dipole to each source, given its patterns in halves of the data too."""
        filters = components.filters
        gain = np.tensordot(filters[:, self._modelled], self._gain, 1)
        blind = filters @ self._blind
        passed = np.abs(blind) > _ROUNDING * np.abs(filters) @ np.abs(self._blind)
        dipoles = Dipoles(
            gain, self.positions, self._normals, self._regions, blind * passed
        )
        patterns = np.array([source.pattern for source in sources]).T
        places = []
        for number, (source, again) in enumerate(zip(sources, in_halves, strict=True)):
            whitener = metric(source.covariance, components.loadings)
            others = np.delete(patterns, number, axis=1)
            own = np.array([source.pattern, *again])
            place, radius, fit = locate(own, others, whitener, dipoles)
            region = self._names[self._regions[place]]
            places.append(Place(self.positions[place], radius, fit, region))
        return places


def _normals(forward: mne.Forward, space: SourceSpace) -> np.ndarray:
    """Return the cortical normals along the gain's own axes, and zeros in volumes."""
    axes = forward["source_nn"].reshape(len(space), -1, 3)
    normals = [
        part["nn"][part["vertno"]] * (part["type"] == "surf") for part in forward["src"]
    ]
    return np.vecdot(axes, np.concatenate(normals)[:, None])


@dataclass(frozen=True)
class Dipoles:
    """The candidate dipoles of a head model.

    Attributes
    ----------
    gain : ndarray, shape (m, n_places, n_orientations)
        What the signals see of each.
    positions : ndarray, shape (n_places, 3)
        Where they lie.
    normals : ndarray, shape (n_places, n_orientations)
        The likeliest orientation, or zeros if there is none.
    regions : ndarray of int, shape (n_places,)
        The number of each place's region, or -1.
    ignored : ndarray, shape (m, n_ignored)
        Patterns that say nothing of a place, such as that of the EEG reference.
    """

    gain: np.ndarray
    positions: np.ndarray
    normals: np.ndarray
    regions: np.ndarray
    ignored: np.ndarray


def metric(covariance: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Return a whitener for components with these loadings, (m, n_channels)."""
    power = np.vecdot(loadings, loadings)
    mean_power = covariance.diagonal() @ power / loadings.shape[1]
    regularised = covariance + np.diag(_REGULARISATION * mean_power / power)
    return np.linalg.inv(np.linalg.cholesky(regularised))


def _damp(whitener: np.ndarray, patterns: np.ndarray, factor: float) -> np.ndarray:
    """Make what lies in the span of some patterns, (m, n), count this much."""
    axes, lengths, _ = np.linalg.svd(whitener @ patterns, full_matrices=False)
    axes = axes[:, lengths > 1e-6 * lengths.max(initial=0)]
    return whitener - (1 - factor) * axes @ (axes.T @ whitener)


def _products(
    patterns: np.ndarray, gain: np.ndarray, whitener: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``L'p``, ``L'L`` and the share of ``p`` explained, for each gain L.

    The first and the last have a final axis for the patterns, which are (n, m).
    """
    white, gain = whitener @ patterns.T, np.tensordot(whitener, gain, 1).swapaxes(0, 1)
    seen, overlap = gain.mT @ (white / np.linalg.norm(white, axis=0)), gain.mT @ gain
    # MEG is blind to radial dipoles, which must not be made to explain anything.
    floor = 1e-6 * np.trace(overlap, axis1=1, axis2=2)[:, None, None] + 1e-300
    moments = np.linalg.solve(overlap + floor * np.eye(seen.shape[1]), seen)
    return seen, overlap, np.sum(seen * moments, axis=1)


def _quadratic(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return ``v' inv(M) v``."""
    return np.vecdot(vectors, np.linalg.solve(matrices, vectors[..., None])[..., 0])


def _posterior(
    seen: np.ndarray, overlap: np.ndarray, noise: float, normals: np.ndarray
) -> np.ndarray:
    """Return how likely each place is, up to a factor.

    The pattern is ``L q`` plus white noise of this variance. The moment ``q`` is
    Gaussian, with a size that gives the pattern's.
    """
    identity = np.eye(seen.shape[1])
    prior = _LOOSE * identity + (1 - _LOOSE) * normals[:, :, None] * normals[:, None]
    size = np.einsum("vij,vij->v", prior, overlap)[:, None, None] + 1e-300
    precision = np.linalg.inv(prior) * size * noise
    evidence = _quadratic(overlap + precision, seen) / noise
    evidence -= np.linalg.slogdet(identity + overlap @ prior / (size * noise)).logabsdet
    return np.exp((evidence - evidence.max()) / 2)


def locate(
    patterns: np.ndarray, others: np.ndarray, whitener: np.ndarray, dipoles: Dipoles
) -> tuple[int, float, float]:
    """Return a source's place, its radius, and the share that a dipole there explains.

    ``patterns``, (n, m), are the source's in all data and then in halves of them.
    ``others``, (m, n_others), are those of the other sources, and ``whitener`` is from
    :func:`metric`. The place is the likeliest one in the likeliest region. Its error is
    how far the best dipole moves in the halves, plus what its misfit leaves open.
    """
    whitener = _damp(whitener, dipoles.ignored, 0)
    seen, overlap, explained = _products(
        patterns, dipoles.gain, _damp(whitener, others, _CROSSTALK)
    )
    misfit = max(1 - explained[:, 0].max(), 1e-6)
    noise = misfit / max(patterns.shape[1] - _PARAMETERS, 1)
    likelihood = _posterior(seen[..., 0], overlap, noise, dipoles.normals)
    region = np.bincount(dipoles.regions + 1, likelihood).argmax() - 1
    place = int(np.argmax(likelihood * (dipoles.regions == region)))
    fit = _products(patterns[:1], dipoles.gain[:, [place]], whitener)[2].item()

    squares = np.square(dipoles.positions - dipoles.positions[place]).sum(axis=1)
    moved = squares[explained[:, 1:].argmax(axis=0)]
    if len(moved) < N_SPLITS:
        return place, np.nan, fit
    variance = moved.mean() + np.average(squares, weights=likelihood) + _HEAD_ERROR**2
    return place, float(_RADIUS_95 * np.sqrt(variance)), fit
