"""Frozen, typed records that users can also read as mappings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np


def plain(value: Any) -> Any:
    """Return a copy made of Python's own numbers, lists and dicts, as JSON holds."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return (
        plain(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record(Mapping[str, Any]):
    """Named facts. The package reads them as attributes, and users as a mapping.

    A field's default says that something was not done or is not known. That is also
    its value in a file that was saved before the field existed.

    Attributes
    ----------
    extra : dict
        The entries of a saved record that are no field. They stay readable.
    """

    extra: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_mapping(cls, entries: Mapping[str, Any]) -> Self:
        """Make a record from its plain form, as a file holds it."""
        known = {each.name: each for each in fields(cls) if each.name != "extra"}
        values = {}
        for name in known.keys() & entries.keys():
            inner, value = known[name].metadata.get("record"), plain(entries[name])
            values[name] = inner.from_mapping(value) if inner and value else value
        extra = {key: plain(item) for key, item in entries.items() if key not in known}
        return cls(**values, extra=extra)

    def __iter__(self) -> Iterator[str]:
        yield from (each.name for each in fields(self) if each.name != "extra")
        yield from self.extra

    def __len__(self) -> int:
        return len(fields(self)) - 1 + len(self.extra)

    def __getitem__(self, key: str) -> Any:
        is_field = key != "extra" and key in self.__dataclass_fields__
        return plain(getattr(self, key) if is_field else self.extra[key])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({dict(self)})"
