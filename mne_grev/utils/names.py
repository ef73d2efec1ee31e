"""Look channels and nodes up by name or by position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from .messages import listing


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
