"""Forward models and inverse solutions as matrices, by MNE's own inverse code.

An inverse solution is linear, so applying it to the identity matrix gives its *kernel*,
(n_sources, n_orientations, n_channels).
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import mne
import numpy as np

from ..core.linalg import RANK_TOLERANCE
from ..utils.checks import check_memory
from ..utils.messages import listing

# The published recipe's regularisation, and MNE's default for a minimum norm.
LCMV_REG, LAMBDA2 = 0.05, 1 / 9


def check_forward(forward: Any, channels: Collection[str] = ()) -> mne.Forward:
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


def _identity(info: mne.Info) -> mne.Evoked:
    """Return the identity as data. EEG is averaged, so that any reference will do."""
    identity = mne.EvokedArray(np.eye(info["nchan"]), info)
    identity.info["bads"] = []
    if "eeg" in identity:
        identity.set_eeg_reference(projection=True)
    return identity


def _as_kernel(stc: Any) -> np.ndarray:
    return stc.data.reshape(len(stc.data), -1, stc.data.shape[-1])


def _white_noise(covariance: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Return the covariance of noise that is white wherever the data have any power.

    It puts all types of channel on one scale, and tells MNE what ICA or Maxwell
    filtering has removed.
    """
    variance = covariance.diagonal()
    scale = np.sqrt([variance[types == kind].mean() for kind in types])
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    span = scale[:, None] * vectors[:, values > RANK_TOLERANCE * values[-1]]
    return span @ span.T


def lcmv_kernel(forward: Any, info: mne.Info, covariance: np.ndarray) -> np.ndarray:
    """Return the kernel of a vector LCMV beamformer for data with this covariance."""
    check_forward(forward, info.ch_names)
    size = forward["sol"]["ncol"] * info["nchan"]
    check_memory(8 * size, "the beamformer", "Use a coarser source space")
    types = np.array(info.get_channel_types())
    with mne.use_log_level("error"):
        identity = _identity(info)
        projector = identity.copy().apply_proj().data
        covariance = projector @ covariance @ projector.T
        data, noise = (
            mne.Covariance(matrix, info.ch_names, [], identity.info["projs"], nfree=1)
            for matrix in (covariance, _white_noise(covariance, types))
        )
        rank = mne.compute_rank(
            noise, info=identity.info, tol=1e-6, tol_kind="relative"
        )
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
    is_beamformer = isinstance(inverse, mne.beamformer.Beamformer)
    if is_beamformer and inverse["kind"] != "LCMV":
        raise ValueError("A DICS beamformer holds no time courses. Use make_lcmv().")
    needed = inverse["ch_names"] if is_beamformer else inverse["info"]["ch_names"]
    if missing := [name for name in needed if name not in info.ch_names]:
        raise ValueError(
            f"The inverse solution needs the channels {listing(missing)}, which are "
            "bad, not picked or absent. Make it without them, or pass forward= alone."
        )
    with mne.use_log_level("error"):
        identity = _identity(info)
        if is_beamformer:
            if inverse["is_free_ori"]:  # which would otherwise give magnitudes
                inverse = mne.beamformer.Beamformer(inverse, pick_ori="vector")
            return _as_kernel(mne.beamformer.apply_lcmv(identity, inverse))
        is_free = inverse["source_ori"] == mne.io.constants.FIFF.FIFFV_MNE_FREE_ORI
        pick_ori = "vector" if is_free else None
        return _as_kernel(
            mne.minimum_norm.apply_inverse(
                identity, inverse, LAMBDA2, pick_ori=pick_ori
            )
        )


def inverse_name(inverse: Any) -> str:
    """Name an inverse solution. With None it is our own beamformer."""
    if isinstance(inverse, mne.minimum_norm.InverseOperator):
        return "dSPM"
    return "LCMV" if inverse is None else "given LCMV"
