"""Read electrode positions from a file."""

from __future__ import annotations

from pathlib import Path

import mne
import numpy as np

from ..errors import reading
from .side_files import check_once, read_rows, to_number

_TABLES = (".csv", ".tsv", ".xyz")
_NAME_COLUMNS = ("name", "ch_name", "label", "labels", "channel", "electrode")
_LAYOUT = "A row holds a name, x, y and z, under at most one row of headings."
_HEAD_RADIUS = 0.095  # MNE's, in metres
# Electrodes lie 3 to 30 cm from the origin. That range is narrower than the steps
# between units, so their distance tells the unit: (least, greatest, factor to metres).
_UNITS = {
    "metres": (0.03, 0.3, 1.0),
    "a unit sphere": (0.9, 1.1, _HEAD_RADIUS),
    "centimetres": (3.0, 30.0, 0.01),
    "millimetres": (30.0, 300.0, 0.001),
}


def read_positions(path: Path) -> mne.channels.DigMontage:
    """Read a table of names and coordinates, or any format of MNE's."""
    if path.suffix.lower() in _TABLES:
        positions = _in_metres(path, _read_table(path))
        return mne.channels.make_dig_montage(positions, coord_frame="head")
    with reading(path, "Or save the positions as a .csv of name, x, y and z."):
        if path.suffix.lower() == ".fif":
            return mne.channels.read_dig_fif(path)
        montage = mne.channels.read_custom_montage(path)
    montage.rename_channels(lambda name: name.removeprefix("\N{BYTE ORDER MARK}"))
    return montage


def _read_table(path: Path) -> dict[str, np.ndarray]:
    rows = read_rows(path)
    first_line, first_row = next(iter(rows.items()))
    # An .xyz file has a count, the coordinates and then the name.
    columns = [4, 1, 2, 3] if path.suffix.lower() == ".xyz" else [0, 1, 2, 3]
    if all(not cell or to_number(cell) is None for cell in first_row):
        columns = _named_columns(rows.pop(first_line)) or columns
    found = []
    for line, row in rows.items():
        name, *cells = [row[column] for column in columns if column < len(row)] or [""]
        coordinates = [to_number(cell) for cell in cells]
        if not name or len(coordinates) < 3 or None in coordinates:
            raise ValueError(f"{path}, line {line}, has {row}. {_LAYOUT}")
        found.append((name, np.array(coordinates)))
    check_once(path, (name for name, _ in found))
    return {name: xyz for name, xyz in found if np.isfinite(xyz).all()}


def _named_columns(headings: list[str]) -> list[int] | None:
    """Find the name, x, y and z among headings such as "Label" and "X (mm)"."""
    words = [heading.lower().partition(" ")[0] for heading in headings]
    if not {"x", "y", "z"} <= set(words):
        return None
    axes = [words.index(axis) for axis in "xyz"]
    others = [column for column in range(len(words)) if column not in axes]
    names = [column for column in others if words[column] in _NAME_COLUMNS]
    return [(names or others or [len(words)])[0], *axes]


def _in_metres(path: Path, positions: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if not positions:
        raise ValueError(f"{path} holds no position. {_LAYOUT}")
    distance = np.median(np.linalg.norm(list(positions.values()), axis=1))
    for least, greatest, factor in _UNITS.values():
        if least <= distance < greatest:
            return {name: factor * xyz for name, xyz in positions.items()}
    raise ValueError(
        f"The positions in {path} lie about {distance:.3g} from the origin, which fits "
        f"no head in {', '.join(_UNITS)}. Give them in metres from the head's centre."
    )
