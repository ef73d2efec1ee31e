"""Dipoles in a spherical head, recorded by an EEG montage."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np

from ..utils.checks import check_integer, find_names
from ..utils.messages import listing
from .mixing import MixedModel, check_model, mixed_amplitude
from .model import Model, make_info, non_negative, real_array
from .networks import oscillators

# The amplitude of the sources at the sensors, in volts.
_AMPLITUDE = 1e-5
# Distances from the head's centre, as shares of the brain's radius. Sources under an
# electrode lie at the first, and background sources anywhere between the two.
_CORTEX, _DEEPEST = 0.85, 0.3
# A dipole must lie this many metres from the centre, where "radial" has no meaning.
_OFF_CENTRE = 1e-3


class HeadModel(MixedModel):
    """Sources as dipoles in MNE's layered sphere, seen by EEG electrodes.

    The potentials are in volts, against a reference at infinity. The sources reach the
    electrodes with a root mean square of 10 µV. Nothing is downloaded.

    Parameters
    ----------
    sources : Model
        The time course of each dipole.
    positions : list of str | array-like, shape (n_sources, 3) | None
        The electrode that each dipole lies under, or head coordinates in metres. By
        default, electrodes are drawn at random.
    orientations : array-like, shape (n_sources, 3) | None
        The direction of each dipole. By default radial.
    montage : str | mne.channels.DigMontage
        The electrodes: a montage, or the name of one that comes with MNE.
    n_background : int
        The number of further dipoles. They are independent, with random positions,
        orientations and broad spectral peaks.
    background_level, sensor_noise : float
        The root mean square of those dipoles and of white noise at the electrodes,
        relative to that of the sources.
    rng : int | numpy.random.Generator | None
        The seed or generator for what is drawn at random here.

    Attributes
    ----------
    positions, orientations : ndarray, shape (n_sources, 3)
        The dipoles, with orientations of unit length.
    matrix : ndarray, shape (n_channels, n_sources)
        Their potentials at the electrodes.
    sphere : mne.bem.ConductorModel
        The head.
    forward : mne.Forward
        The forward solution at the dipoles' positions, with free orientations.
    """

    def __init__(
        self,
        sources: Model,
        positions: Any = None,
        *,
        orientations: Any = None,
        montage: Any = "biosemi32",
        n_background: int = 30,
        background_level: float = 0.5,
        sensor_noise: float = 0.05,
        rng: Any = None,
    ) -> None:
        n, rng = len(check_model(sources).names), np.random.default_rng(rng)
        n_background = check_integer("n_background", n_background, 0)
        level = non_negative("background_level", background_level)[0]
        if not isinstance(montage, mne.channels.DigMontage):
            montage = mne.channels.make_standard_montage(montage)
        names = montage.ch_names
        info = make_info(names, len(names), sources.sfreq, "").set_montage(montage)
        self.info = info
        self.sphere = mne.make_sphere_model("auto", "auto", info, verbose="warning")

        self.positions = self._locate(positions, n, rng)
        radial = self.positions - self.sphere["r0"]
        directions = radial if orientations is None else orientations
        self.orientations = _unit(_vectors("orientations", directions, n))
        self.forward, gain = self._solve(self.positions, self.orientations)
        background = None
        if n_background and level:
            background = self._background(n_background, level, rng)
        matrix = gain * _AMPLITUDE / mixed_amplitude(sources, gain)
        super().__init__(
            sources, matrix, sensor_noise=sensor_noise, background=background
        )
        self.info = info

    @property
    def _brain_radius(self) -> float:
        return self.sphere["layers"][0]["rad"]

    def _locate(self, positions: Any, n: int, rng: np.random.Generator) -> np.ndarray:
        """Return the coordinates of ``n`` dipoles inside the brain."""
        centre, names = self.sphere["r0"], self.names
        if positions is None:
            if n > len(names):
                raise ValueError(
                    f"There are {n} sources but {len(names)} electrodes to put them "
                    "under. Pass positions, or a denser montage."
                )
            positions = rng.choice(names, n, replace=False)
        if np.asarray(positions).dtype.kind == "U":
            chosen = find_names(np.ravel(positions).tolist(), names, "positions")
            electrodes = np.array([self.info["chs"][i]["loc"][:3] for i in chosen])
            outward = _unit(electrodes - centre)
            positions = centre + _CORTEX * self._brain_radius * outward
        positions = _vectors("positions", positions, n)
        distance = np.linalg.norm(positions - centre, axis=1)
        inside = (distance >= _OFF_CENTRE) & (distance < self._brain_radius)
        outside = np.flatnonzero(~inside)
        if len(outside):
            raise ValueError(
                f"The positions at {listing(outside.tolist())} must lie between "
                f"{_OFF_CENTRE} and {self._brain_radius:.3f} m from the head's centre, "
                f"{centre.round(3).tolist()}. They are in metres."
            )
        return positions

    def _solve(
        self, positions: np.ndarray, orientations: np.ndarray
    ) -> tuple[mne.Forward, np.ndarray]:
        """Return the forward solution of some dipoles, and their gains."""
        with mne.use_log_level("warning"):
            dipoles = {"rr": positions.copy(), "nn": orientations.copy()}
            space = mne.setup_volume_source_space(pos=dipoles)
            forward = mne.make_forward_solution(self.info, None, space, self.sphere)
        free = forward["sol"]["data"].reshape(-1, *positions.shape)
        return forward, np.vecdot(free, orientations)

    def _background(self, n: int, level: float, rng: np.random.Generator) -> Model:
        """Draw independent dipoles in the upper half of the brain."""
        outward, orientations = _unit(rng.standard_normal((2, n, 3)))
        outward[:, 2] = np.abs(outward[:, 2])
        distance = self._brain_radius * rng.uniform(_DEEPEST, _CORTEX, (n, 1))
        _, gain = self._solve(self.sphere["r0"] + distance * outward, orientations)
        freqs = rng.uniform(0, min(30, self.sfreq / 4), n)
        radius = np.exp(-np.pi * rng.uniform(5, 25, n) / max(self.sfreq, 100))
        rhythms = oscillators(freqs, radius=radius, sfreq=self.sfreq)
        gain /= np.sqrt(rhythms.autocovariance(0)[0].diagonal())
        gain *= level * _AMPLITUDE / mixed_amplitude(rhythms, gain)
        return MixedModel(rhythms, gain)


def _vectors(name: str, values: Any, n: int) -> np.ndarray:
    array = real_array(name, values)
    if array.shape != (n, 3):
        raise ValueError(
            f"{name} must describe each of the {n} sources, with shape ({n}, 3), got "
            f"{array.shape}."
        )
    return array


def _unit(vectors: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not length.all():
        raise ValueError("An orientation must not be zero.")
    return vectors / length
