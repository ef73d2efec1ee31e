"""Head models, matched to the data's channels by name, and their inverse solutions.

An inverse solution is linear, so applying it to the identity matrix gives its *kernel*,
(n_sources, n_orientations, n_channels).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from ..core.linalg import RANK_TOLERANCE
from ..utils.checks import check_memory, find_names
from ..utils.messages import listing

# The published recipe's regularisation, and MNE's default for a minimum norm.
LCMV_REG, LAMBDA2 = 0.05, 1 / 9
# The spacing in mm of the sphere's dipoles, which is finer than a sphere's own error.
_GRID = 7.0
_MODELLED_TYPES = ("eeg", "mag", "grad")
# Projectors agree to this much even if one of them was saved as 32-bit floats.
_SAME_PROJECTOR = 1e-5


def is_sphere(forward: Any) -> bool:
    """Tell whether MNE's sphere model is asked for."""
    return isinstance(forward, str) and forward == "sphere"


def check_forward(forward: Any, channels: Sequence[str] = ()) -> mne.Forward:
    """Return ``forward``, if it is a forward model that has all these channels."""
    if not isinstance(forward, mne.Forward):
        raise TypeError(
            "forward must be an mne.Forward, as from mne.read_forward_solution() or "
            f"mne.make_forward_solution(), got {type(forward).__name__}."
        )
    if missing := [name for name in channels if name not in forward.ch_names]:
        raise ValueError(
            f"The forward model lacks the channels {listing(missing)}. Give them the "
            "model's names, leave them out with picks=, or model this montage."
        )
    return forward


def pick_sensors(info: mne.Info, names: Sequence[str]) -> mne.Info:
    """Describe just these channels, in this order."""
    rows = find_names(names, info.ch_names, "picks")
    return mne.pick_info(info, rows, verbose="error")


def channels_of(model: Any, info: mne.Info) -> list[str]:
    """Name the channels of a forward model, an inverse solution or the sphere."""
    if is_sphere(model):
        channels = zip(info["chs"], info.get_channel_types(), strict=True)
        return [
            channel["ch_name"]
            for channel, kind in channels
            if kind in _MODELLED_TYPES and np.nan_to_num(channel["loc"][:3]).any()
        ]
    is_beamformer = isinstance(model, mne.beamformer.Beamformer)
    return list((model if is_beamformer else model["info"])["ch_names"])


def of_modelled_types(model: Any, info: mne.Info, names: list[str]) -> list[str]:
    """Return these channels less any type that the model has none of, or else all."""
    types = dict(zip(info.ch_names, info.get_channel_types(), strict=True))
    modelled = {types[name] for name in set(channels_of(model, info)) & set(names)}
    return [name for name in names if types[name] in modelled] or names


def check_sensors(model: Any, info: mne.Info, names: Sequence[str]) -> None:
    """Refuse channels that a model does not describe as they are in the data.

    A forward model or the sphere must have all of them. An inverse solution takes those
    that it was made for, and must find them all.
    """
    known = channels_of(model, info)
    if isinstance(model, mne.Forward):
        check_forward(model, names)
    elif not is_sphere(model):
        if missing := [name for name in known if name not in names]:
            raise ValueError(
                f"The inverse solution needs the channels {listing(missing)}, which "
                "are bad, not picked or absent. Make it without them, or pass "
                "forward= alone."
            )
        names = known
    sensors = pick_sensors(info, names)
    _check_types(sensors)
    if is_sphere(model):
        if unplaced := [name for name in names if name not in known]:
            raise ValueError(
                f"forward='sphere' needs the positions of {listing(unplaced)}. Set a "
                "montage, as in raw.set_montage('easycap-M1'), or leave them out with "
                "picks=."
            )
        if not info["dig"]:
            raise ValueError(
                "forward='sphere' needs the digitised electrodes or shape of the head. "
                "Set a montage, or pass a forward model."
            )
    elif not isinstance(model, mne.beamformer.Beamformer):  # which records no grade
        own = sensors.compensation_grade or 0
        other = pick_sensors(model["info"], names).compensation_grade or 0
        if own != other:
            raise ValueError(
                f"The data have CTF compensation grade {own}, but the head model has "
                f"grade {other}. Use apply_gradient_compensation({other}), or make the "
                "model for these data."
            )


def _check_types(sensors: mne.Info) -> None:
    """Refuse what is no magnetic field, and no potential against a common reference."""
    for channel, kind in zip(sensors["chs"], sensors.get_channel_types(), strict=True):
        if channel["coil_type"] == FIFF.FIFFV_COIL_EEG_BIPOLAR:
            kind = "bipolar"
        if kind not in _MODELLED_TYPES:
            raise ValueError(
                "A head model describes MEG, and EEG with a common reference, but "
                f"{channel['ch_name']!r} is a {kind} channel. Pass the data as they "
                "were before any CSD or bipolar reference, correct the type with "
                "set_channel_types(), or leave the channel out with picks=."
            )


def forward_for(forward: Any, info: mne.Info, names: Sequence[str]) -> mne.Forward:
    """Return a forward model that suits these channels. "sphere" makes one.

    ``info`` is the whole recording's, since CTF compensation needs its reference coils.
    """
    check_sensors(forward, info, names)
    if not is_sphere(forward):
        return forward
    types = dict(zip(info.ch_names, info.get_channel_types(), strict=True))
    coils = [name for name, kind in types.items() if kind == "ref_meg"]
    has_meg = any(types[name] != "eeg" for name in names)
    sensors = pick_sensors(info, [*names, *coils] if has_meg else names)
    with mne.use_log_level("error"):
        sphere = mne.make_sphere_model("auto", "auto", sensors)
        grid = mne.setup_volume_source_space(pos=_GRID, sphere=sphere, exclude=_GRID)
        return mne.make_forward_solution(sensors, None, grid, sphere)


def gain_of(forward: mne.Forward, names: Sequence[str]) -> np.ndarray:
    """Return the gain of these channels, (n_channels, n_sources, n_orientations)."""
    # The rows have MEG first, whatever the order of forward.ch_names.
    rows = find_names(names, forward["sol"]["row_names"], "picks")
    return forward["sol"]["data"][rows].reshape(len(rows), forward["nsource"], -1)


def _identity(info: mne.Info) -> mne.Evoked:
    """Return the identity as data. EEG is averaged, so that any reference will do."""
    identity = mne.EvokedArray(np.eye(info["nchan"]), info)
    identity.info["bads"] = []
    if "eeg" in identity:
        identity.set_eeg_reference(projection=True)
    return identity


def _as_kernel(stc: Any) -> np.ndarray:
    return stc.data.reshape(len(stc.data), -1, stc.data.shape[-1])


def _white_noise(covariance: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the covariance of noise that is white wherever the data have any power.

    It puts all types of channel on one scale, and tells MNE what ICA or Maxwell
    filtering has removed.
    """
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    span = scale[:, None] * vectors[:, values > RANK_TOLERANCE * values[-1]]
    return span @ span.T


def lcmv_kernel(forward: Any, info: mne.Info, covariance: np.ndarray) -> np.ndarray:
    """Return the kernel of a vector LCMV beamformer for data with this covariance."""
    size = forward["sol"]["ncol"] * info["nchan"]
    check_memory(8 * size, "the beamformer", "Use a coarser source space")
    types = np.array(info.get_channel_types())
    with mne.use_log_level("error"):
        identity = _identity(info)
        projector = identity.copy().apply_proj().data
        covariance = projector @ covariance @ projector.T
        scale = np.sqrt([covariance.diagonal()[types == kind].mean() for kind in types])
        data, noise = (
            mne.Covariance(matrix, info.ch_names, [], identity.info["projs"], nfree=1)
            for matrix in (covariance, _white_noise(covariance, scale))
        )
        # For a covariance MNE's tolerance is absolute, so the data's unit must go.
        scalings = dict(zip(types.tolist(), 1 / scale, strict=True))
        rank = mne.compute_rank(noise, scalings=scalings, info=identity.info, tol=1e-6)
        is_free = not mne.forward.is_fixed_orient(forward)
        beamformer = mne.beamformer.make_lcmv(
            identity.info,
            forward,
            data,
            reg=LCMV_REG,
            noise_cov=noise,
            pick_ori="vector" if is_free else None,
            rank=rank,
            # MEG alone hardly sees the radial orientation.
            reduce_rank=is_free and "eeg" not in types,
        )
        return _as_kernel(mne.beamformer.apply_lcmv(identity, beamformer))


def inverse_kernel(inverse: Any, info: mne.Info) -> np.ndarray:
    """Return the kernel of an LCMV beamformer, or of an inverse operator by dSPM."""
    # apply_lcmv does not match by name, so the identity takes the solution's order.
    own = channels_of(inverse, info)
    with mne.use_log_level("error"):
        identity = _identity(pick_sensors(info, own))
        if isinstance(inverse, mne.beamformer.Beamformer):
            kernel = _beamformer_kernel(inverse, identity)
        else:
            is_free = inverse["source_ori"] == FIFF.FIFFV_MNE_FREE_ORI
            kernel = _as_kernel(
                mne.minimum_norm.apply_inverse(
                    identity, inverse, LAMBDA2, pick_ori="vector" if is_free else None
                )
            )
    whole = np.zeros((*kernel.shape[:2], info["nchan"]))
    whole[..., find_names(own, info.ch_names, "picks")] = kernel
    return whole


def _beamformer_kernel(beamformer: Any, identity: mne.Evoked) -> np.ndarray:
    """Let MNE apply a scalar beamformer, and take a free one's documented weights.

    Of a free one, apply_lcmv gives magnitudes, or fails if it was made for a label.
    """
    projector = identity.copy().apply_proj().data
    if not np.allclose(projector, beamformer["proj"], rtol=0, atol=_SAME_PROJECTOR):
        raise ValueError(
            "The beamformer was made with other projectors than the data have. Make "
            "it from the info of these data, after set_eeg_reference(projection=True) "
            "if they hold EEG."
        )
    if not beamformer["is_free_ori"]:
        return _as_kernel(mne.beamformer.apply_lcmv(identity, beamformer))
    whitener = projector if beamformer["whitener"] is None else beamformer["whitener"]
    return (beamformer["weights"] @ whitener).reshape(-1, 3, len(projector))


def inverse_name(inverse: Any) -> str:
    """Name an inverse solution. With None it is our own beamformer."""
    if isinstance(inverse, mne.minimum_norm.InverseOperator):
        return "dSPM"
    return "LCMV" if inverse is None else "given LCMV"
