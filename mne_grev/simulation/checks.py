"""Checks of the arrays, names and links that describe a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np

from ..utils.checks import check_positive
from ..utils.messages import listing


def real_array(name: str, values: Any) -> np.ndarray:
    """Return a read-only copy as floats, if all values are real and finite."""
    array = np.array(values)
    if array.dtype.kind not in "biuf" or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold real, finite numbers, got {values!r}.")
    array = array.astype(float)
    array.flags.writeable = False
    return array


def one_each(name: str, values: Any, n: int) -> np.ndarray:
    """Return ``n`` numbers from one, or from ``n``."""
    array = real_array(name, values)
    if array.size not in (1, n):
        raise ValueError(f"{name} must be one number or {n}, got {array.size}.")
    return np.broadcast_to(array.ravel(), n)


def non_negative(name: str, values: Any, n: int = 1) -> np.ndarray:
    """Return ``n`` numbers that are zero or more."""
    array = one_each(name, values, n)
    if (array < 0).any():
        raise ValueError(f"{name} must not be negative, got {values!r}.")
    return array


def covariance(values: Any, n: int) -> np.ndarray:
    """Return a noise covariance from a matrix, or from variances."""
    matrix = real_array("noise_cov", values)
    if matrix.ndim < 2:
        matrix = real_array("noise_cov", np.diag(one_each("noise_cov", matrix, n)))
    if matrix.shape != (n, n):
        raise ValueError(f"noise_cov must be {n} x {n}, got shape {matrix.shape}.")
    if (matrix.diagonal() > 0).all():
        deviation = np.sqrt(matrix.diagonal())
        unit = matrix / deviation / deviation[:, None]
        if np.allclose(unit, unit.T) and np.linalg.eigvalsh(unit)[0] > 1e-12:
            return matrix
    raise ValueError("noise_cov must be symmetric and positive definite.")


def make_info(names: Sequence[str] | None, n: int, sfreq: float, stem: str) -> mne.Info:
    """Describe ``n`` EEG channels, by default numbered from 1 after ``stem``."""
    names = [f"{stem}{i + 1}" for i in range(n)] if names is None else names
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    if len(names) != n or len(set(names)) != n:
        raise ValueError(f"names must be {n} different names, got {listing(names)}.")
    return mne.create_info(names, check_positive("sfreq", sfreq), "eeg")
