"""Checks of arguments, names, optional packages and the limit on memory."""

from __future__ import annotations

import importlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np

from .messages import listing

_VARIABLE = "MNE_GREV_MAX_MEMORY_GB"
_DEFAULT_GB = 8.0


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


def find_names(wanted: Any, names: Sequence[str], what: str) -> list[int]:
    """Return the positions among ``names`` of a name, a number, a slice or a list.

    ``what`` names the argument in an error.
    """
    if isinstance(wanted, slice):
        return list(range(len(names))[wanted])
    places, count = {name: place for place, name in enumerate(names)}, len(names)
    found = []
    for item in wanted if is_several(wanted) else [wanted]:
        is_number = isinstance(item, Integral) and not isinstance(item, bool)
        if isinstance(item, str) and item in places:
            found.append(places[item])
        elif is_number and -count <= item < count:
            found.append(int(item) % count)
        else:
            raise ValueError(
                f"{what} holds {item!r}, which is neither a number below {count} "
                f"nor one of the names {listing(names)}."
            )
    return found


def is_several(wanted: Any) -> bool:
    """Tell a list or a slice of names from a single name or number."""
    return isinstance(wanted, Iterable | slice) and not isinstance(wanted, str)


def check_unique(names: Iterable[str]) -> None:
    """Refuse names that repeat."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"Names must be unique, but {listing(repeated)} repeat.")


def _limit_gb() -> float:
    return float(os.environ.get(_VARIABLE, _DEFAULT_GB))


def fits_in_memory(n_values: float) -> bool:
    """Tell whether so many 8-byte values are within the limit."""
    return 8e-9 * n_values <= _limit_gb()


def check_memory(n_values: float, what: str, way_out: str) -> None:
    """Refuse a request that would hold more 8-byte values than the limit allows."""
    if not fits_in_memory(n_values):
        needed, limit = 8e-9 * n_values, _limit_gb()
        raise ValueError(
            f"The request is too large: {what} would need about {needed:,.3g} GB of "
            f"memory, and the limit is {limit:g} GB. {way_out}, or raise the limit "
            f"with the environment variable {_VARIABLE}."
        )
