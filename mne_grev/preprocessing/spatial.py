"""Steps that combine channels: projectors, and the components of nodes."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import mne
import numpy as np

from ..core.blocks import chunk_length, chunks, count_windows
from ..core.linalg import RANK_TOLERANCE
from ..io.atlas import Region
from ..io.base import Projection
from ..io.head_models import (
    LAMBDA2,
    LCMV_REG,
    channels_of,
    inverse_kernel,
    inverse_name,
    lcmv_kernel,
    pick_sensors,
)
from ..io.recording import FLAT, Recording
from ..io.timeline import NO_SPANS, union
from ..utils.checks import check_memory
from ..utils.messages import MOST_NAMED, listing
from .pipeline import Step
from .spectrum import Spectrum

# The components of a region in the recipe of Pellegrini et al. (2023).
_REGION_COMPONENTS = 3
# A flat electrode is the reference if the signal that the others predict at its place
# has less than this share of their median power. On real EEG no dead electrode came
# below 0.2. Re-referencing gives dead ones a signal, so after it there is less doubt.
_AT_REFERENCE, _AT_NEW_REFERENCE = 0.15, 0.5


@dataclass(frozen=True)
class Projectors(Step):
    """Apply the inactive projectors, and keep just the channels ``names``.

    A flat channel gains a signal from a projector. With ``keep_silences`` it stays
    marked as flat, so that a head model can still leave it out.
    """

    projection: Projection
    names: list[str]
    keep_silences: bool = False

    def inputs(self, names: list[str]) -> list[str]:
        """Return all channels that enter the projectors."""
        return self.projection.channels

    def apply(self, recording: Recording) -> Recording:
        """Mix the channels."""
        projection, names = self.projection, self.names
        if not projection.matrices and recording.names == names:
            return recording
        places = {name: place for place, name in enumerate(recording.names)}
        taken = np.eye(recording.n_channels)[
            [places[name] for name in projection.channels]
        ]
        matrices = [matrix @ taken for matrix in projection.matrices] or [taken]
        # A flat channel has no scale, and gains a signal from a reference projector.
        silent = recording.silent_channels()
        sizes = recording.scale * [name not in silent for name in recording.names]
        scale = np.abs(matrices[0]) @ sizes
        mixed = [
            n
            for n, row in zip(names, matrices[0], strict=True)
            if np.count_nonzero(row) > 1 and not self.keep_silences
        ]
        silences = {
            k: spans for k, spans in recording.silences.items() if k not in mixed
        }
        projected = recording.mix(matrices, names, np.where(scale > 0, scale, 1))
        status = {k: why for k, why in recording.status.items() if k in names}
        return replace(projected, silences=silences, status=status)

    def describe(self) -> str | None:
        """Name the projectors."""
        names = self.projection.names
        return f"Applied the inactive projectors {listing(names)}." if names else None

    def facts(self) -> dict[str, Any]:
        """Record them."""
        return {"projectors": self.projection.names}


@dataclass(frozen=True, kw_only=True)
class NodeSignals(Step):
    """Replace channels by a few signals for each node, each named after its node.

    Attributes
    ----------
    counts : dict
        The most signals that each node may have, or None for the default.
    given : list of str
        The last channels, which are conditioned on and pass unchanged.
    weights : ndarray, shape (n_signals, n_channels)
        The weights of the channels, in their own units, that give each signal.
    signals : list of str
        The node that each signal belongs to.
    """

    counts: dict[str, int | None]
    given: list[str]
    weights: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    signals: list[str] = field(default_factory=list)

    @abstractmethod
    def node_weights(self, recording: Recording, n_channels: int) -> list[np.ndarray]:
        """Return each node's weights of the first channels, (n_signals, n_channels)."""

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find the weights."""
        n_own = recording.n_channels - len(self.given)
        by_node = self.node_weights(recording, n_own)
        signals = np.repeat(list(self.counts), [len(each) for each in by_node]).tolist()
        own = np.pad(np.vstack(by_node), ((0, 0), (0, len(self.given))))
        passed = np.diag(1 / recording.scale)[n_own:]
        return replace(self, weights=np.r_[own, passed], signals=signals + self.given)

    def apply(self, recording: Recording) -> Recording:
        """Mix the channels. The signals have a variance of about 1."""
        return recording.mix([self.weights], self.signals, np.ones(len(self.signals)))


@dataclass(frozen=True, kw_only=True)
class Components(NodeSignals):
    """Give each node the principal components of its channels.

    GC does not depend on the basis within a node, so without a count this only drops
    what is redundant.

    Attributes
    ----------
    sizes : list of int
        The number of channels in each node. They lie together, in the nodes' order.
    types : list of str
        The type of each channel.
    """

    sizes: list[int]
    types: list[str]

    def node_weights(self, recording: Recording, n_channels: int) -> list[np.ndarray]:
        """Decompose each node's covariance."""
        check_memory(
            5 * sum(n**2 for n in self.sizes),
            "the nodes' covariances",
            "Use smaller nodes",
        )
        groups = np.split(np.arange(n_channels), np.cumsum(self.sizes)[:-1])
        found, types = [], np.array(self.types)
        for most, rows, covariance in zip(
            self.counts.values(), groups, covariances(recording, groups), strict=True
        ):
            scale = recording.scale[rows]
            weights = _components(covariance, scale, types[rows], most) / scale
            found.append(
                np.pad(weights, ((0, 0), (rows[0], n_channels - rows[-1] - 1)))
            )
        return found

    def apply(self, recording: Recording) -> Recording:
        """Mix the channels. A node is silent wherever a channel of it is."""
        silences: dict[str, np.ndarray] = {}
        for channel, weights in zip(recording.names, self.weights.T, strict=True):
            if channel in recording.silences and weights.any():
                node = self.signals[np.flatnonzero(weights)[0]]
                both = np.r_[silences.get(node, NO_SPANS), recording.silences[channel]]
                silences[node] = union(both)
        return replace(super().apply(recording), silences=silences)

    def describe(self) -> str | None:
        """Say so if components were dropped."""
        reduced = any(self.counts.values())
        return "Reduced nodes to their principal components." if reduced else None


@dataclass(frozen=True, kw_only=True)
class Regions(NodeSignals):
    """Give each brain region the principal components of its sources.

    A region's sources are ``K x``, for the inverse solution's kernel K and sensor data
    x with the covariance ``R R'``. Their principal axes are the left singular vectors
    of ``K R``, so no source's time course is ever computed.

    Attributes
    ----------
    regions : dict of Region
        The sources of each region.
    info : mne.Info
        The sensors.
    forward, inverse
        The head model, and any inverse solution that replaces our beamformer.
    dead : list of str
        The sensors that are left out because they hold no signal.
    """

    regions: dict[str, Region]
    info: mne.Info
    forward: Any
    inverse: Any
    dead: list[str] = field(default_factory=list)

    def fit(self, recording: Recording, spectrum: Spectrum) -> Self:
        """Find the dead sensors, whose zeros would pass for a field, then weights."""
        sensors = recording.names[: recording.n_channels - len(self.given)]
        unusable = {*recording.silent_channels(), *recording.status}
        dead = [name for name in sensors if name in unusable]
        if dead:
            references = self._references(recording, sensors, dead)
            dead = [name for name in dead if name not in references]
        needed = [] if self.inverse is None else channels_of(self.inverse, self.info)
        if lost := [name for name in dead if name in needed]:
            raise ValueError(
                f"The inverse solution needs the channels {listing(lost)}, which are "
                "flat or unusable. Mark them as bad and make it again. If one is the "
                "EEG reference, call apply_proj() or set_eeg_reference() first."
            )
        return NodeSignals.fit(replace(self, dead=dead), recording, spectrum)

    def _references(
        self, recording: Recording, sensors: list[str], unusable: list[str]
    ) -> list[str]:
        """Name the electrodes that are flat because they are the reference."""
        info = pick_sensors(self.info, sensors)
        described = info if self.forward is None else self.forward["info"]
        places = {each["ch_name"]: each["loc"][:3] for each in described["chs"]}
        positions = np.array([places.get(name, [np.nan] * 3) for name in sensors])
        placed = np.nan_to_num(positions).any(axis=1)
        electrodes = placed & (np.array(info.get_channel_types()) == "eeg")
        flat = np.isin(sensors, unusable)
        live = np.flatnonzero(electrodes & ~flat)
        covariance, found = _in_own_units(recording, len(sensors)), []
        candidates = np.flatnonzero(electrodes & flat)
        is_new = info["custom_ref_applied"] and len(candidates) == 1
        for row in candidates if len(live) else ():
            rows = np.r_[row, live]
            share = _predicted_power(covariance[np.ix_(rows, rows)], positions[rows])
            if share < (_AT_NEW_REFERENCE if is_new else _AT_REFERENCE):
                found.append(sensors[row])
        return [name for name in found if name not in recording.status]

    def node_weights(self, recording: Recording, n_channels: int) -> list[np.ndarray]:
        """Make the inverse solution, and decompose each region."""
        live = np.flatnonzero(~np.isin(recording.names[:n_channels], self.dead))
        covariance = _in_own_units(recording, n_channels)[np.ix_(live, live)]
        info = pick_sensors(self.info, [recording.names[row] for row in live])
        if self.inverse is None:
            kernel = lcmv_kernel(self.forward, info, covariance)
        else:
            kernel = inverse_kernel(self.inverse, info)
        scale = np.sqrt(covariance.diagonal())
        scale[scale == 0] = 1
        values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
        root = scale[:, None] * vectors * np.sqrt(values.clip(0))
        found = []
        for name, most in self.counts.items():
            own = kernel[self.regions[name].rows].reshape(-1, len(live))
            axes, sizes, _ = np.linalg.svd(own @ root, full_matrices=False)
            real = np.flatnonzero(sizes**2 > RANK_TOLERANCE * sizes[0] ** 2)
            kept = real[: most or _REGION_COMPONENTS]
            found.append(np.zeros((len(kept), n_channels)))
            found[-1][:, live] = (axes[:, kept] / sizes[kept]).T @ own
        return found

    def describe(self) -> str:
        """Say how the sensors become regions."""
        method = {
            "LCMV": f"a vector LCMV beamformer ({LCMV_REG:.0%} regularisation)",
            "given LCMV": "the given LCMV beamformer",
            "dSPM": f"the given inverse operator (dSPM, lambda2 = {LAMBDA2:.3g})",
        }[inverse_name(self.inverse)]
        counts = {most or _REGION_COMPONENTS for most in self.counts.values()}
        number = counts.pop() if len(counts) == 1 else "the"
        text = (
            f"Projected the sensors through {method} onto {number} principal "
            "components of each region"
        )
        if self.dead:
            text += f", without the flat or unusable {listing(self.dead, MOST_NAMED)}"
        return f"{text}."


def _in_own_units(recording: Recording, n_channels: int) -> np.ndarray:
    """Return the covariance of the first channels, as they were before scaling."""
    (covariance,) = covariances(recording, [np.arange(n_channels)])
    return covariance * np.outer(*[recording.scale[:n_channels]] * 2)


def _predicted_power(covariance: np.ndarray, positions: np.ndarray) -> float:
    """Return the power at the first electrode's place, over the others' median power.

    All signals are taken against that electrode. The one at its place is interpolated
    by ordinary kriging with a linear variogram, which has no parameter.
    """
    distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
    system = np.pad(distances[1:, 1:], (0, 1), constant_values=1.0)
    system[-1, -1] = 0
    weights = np.linalg.lstsq(system, np.r_[distances[0, 1:], 1])[0][:-1]
    against_first = np.c_[-np.ones(len(weights)), np.eye(len(weights))]
    others = against_first @ covariance @ against_first.T
    return float(weights @ others @ weights / np.median(others.diagonal()))


def _components(
    covariance: np.ndarray, scale: np.ndarray, types: np.ndarray, most: int | None
) -> np.ndarray:
    """Return the weights of one node's principal components, each of variance 1."""
    variance = covariance.diagonal()
    live = variance > FLAT
    if not live.any():  # one flat component stands for the node
        return np.zeros((1, len(scale)))
    # Channels of one type keep their sizes, and each type counts the same.
    gain = scale.copy() if most else 1 / np.sqrt(np.where(live, variance, 1))
    for kind in set(types[live]):
        same = live & (types == kind)
        gain[same] /= np.sqrt(np.mean(variance[same] * gain[same] ** 2))
    gain *= live
    values, vectors = np.linalg.eigh(covariance * gain * gain[:, None])
    kept = np.flatnonzero(values > RANK_TOLERANCE)[::-1][:most]
    return (vectors[:, kept] / np.sqrt(values[kept])).T * gain


def covariances(recording: Recording, groups: list[np.ndarray]) -> list[np.ndarray]:
    """Return the covariance within each group of signals, as they are scaled."""
    spans = recording.spans(0)
    sums = [np.zeros((len(rows), len(rows))) for rows in groups]
    for chunk in chunks([spans], chunk_length(recording.n_channels)):
        x = recording.read(chunk.start, chunk.stop) * chunk.used()
        for total, rows in zip(sums, groups, strict=True):
            some = x[rows]
            total += some @ some.T
    return [total / count_windows(spans) for total in sums]
