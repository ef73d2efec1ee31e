"""Checks of options and of optional packages."""

from __future__ import annotations

import importlib
from collections.abc import Collection
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np


def check_option(name: str, value: Any, valid: Collection[Any]) -> None:
    """Refuse a value that is not one of ``valid``, and list those."""
    if isinstance(value, np.ndarray) or value not in list(valid):
        listed = ", ".join(repr(option) for option in valid)
        raise ValueError(f"Unknown {name} {value!r}. Valid values are {listed}.")


def check_integer(name: str, value: Any, minimum: int = 1) -> int:
    """Return ``value`` as an int, if it is a whole number of ``minimum`` or more."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
        raise ValueError(
            f"{name} must be an integer of at least {minimum}, got {value!r}."
        )
    return int(value)


def check_positive(name: str, value: Any) -> float:
    """Return ``value`` as a float, if it is a finite number above zero."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not number or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a positive number, got {value!r}.")
    return float(value)


def check_alpha(alpha: Any) -> float:
    """Return a significance level as a float, if it lies between 0 and 1."""
    if check_positive("alpha", alpha) >= 1:
        raise ValueError(f"alpha must lie between 0 and 1, got {alpha!r}.")
    return float(alpha)


def seed_of(rng: Any) -> int | None:
    """Return the seed to record, which only an integer ``rng`` has."""
    return int(rng) if isinstance(rng, Integral) else None


def import_extra(module: str) -> ModuleType:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.replace("_", "-")
        raise ImportError(f"This needs {package}: pip install {package}") from error
