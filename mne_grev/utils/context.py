"""What every public call runs within."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from numbers import Integral
from typing import Any

import mne
import numpy as np

from ..core.workers import start_workers
from .messages import progress


@contextmanager
def running(n_jobs: int | None = None, verbose: Any = None) -> Iterator[None]:
    """Set the log level, provide the threads, and explain a failed factorisation."""
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise ValueError(
            f"n_jobs must be None or an integer other than 0, got {n_jobs!r}."
        )
    level = nullcontext() if verbose is None else mne.use_log_level(verbose)
    with level, start_workers(n_jobs, progress):
        try:
            yield
        except np.linalg.LinAlgError as error:
            raise ValueError(
                "A model could not be fitted, because some signals are almost exact "
                "combinations of the others' past. Lower the order, or fit fewer "
                "signals together."
            ) from error
