"""Other analyses' verdicts on the strongest links of a check, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..results import PhaseSlopeResult, Result, ReversalCheck
from ..results.summary import count

Cell = tuple[int, ...]

_METHODS = {"var": "VAR", "multitaper": "Multitaper", "morlet": "Wavelet"}
_SAME, _BOTH, _OPPOSITE = "this direction", "both directions", "opposite direction"
_NEITHER, _ABSENT = "neither direction", "not computed"
_SENTENCES = {
    "all": "all find the link",
    "some": "only some find it",
    "none": "none finds it",
    "conflict": "they point in opposite directions",
}


def check_opinions(result: Result, opinions: Sequence[Any]) -> None:
    """Refuse what cannot be set beside this result."""
    if opinions and not isinstance(result, ReversalCheck):
        raise TypeError("opinions go beside a result of check_time_reversal().")
    for opinion in opinions:
        if not isinstance(opinion, ReversalCheck | PhaseSlopeResult):
            raise TypeError(
                "opinions must hold results of check_time_reversal() or "
                f"phase_slope_index(), got {type(opinion).__name__}."
            )
        if len(set(opinion.names) & set(result.names)) < 2:
            raise ValueError(
                "An opinion shares no link with the check. Nodes are matched by name: "
                "analyse the same channels or nodes."
            )


def side_by_side(
    check: Result, opinions: Sequence[Result], cells: list[Cell]
) -> tuple[str, dict[str, list[Any]]]:
    """Say where the analyses agree on these cells of a check, and give the columns."""
    columns: dict[str, list[Any]] = {}
    verdicts = []
    for number, result in enumerate([check, *opinions]):
        name, label = _title(result)
        if f"{name} finds" in columns:
            name += f" {number + 1}"
        values, found = _judge(result, check, cells)
        columns |= {f"{name} {label}": values, f"{name} finds": found}
        verdicts.append(found)
    agreement = [_agreement(each) for each in zip(*verdicts, strict=True)]
    shares = [
        f"{text} on {agreement.count(word)}"
        for word, text in _SENTENCES.items()
        if word in agreement
    ]
    sentence = (
        f"Of the {count(len(cells), 'strongest link')}, by "
        f"{len(verdicts)} analyses: {'; '.join(shares)}."
    )
    return sentence, columns | {"Agreement": agreement}


def _agreement(verdicts: tuple[str, ...]) -> str:
    finding = [verdict in (_SAME, _BOTH) for verdict in verdicts]
    if not any(finding):
        return "none"
    return "conflict" if _OPPOSITE in verdicts else "all" if all(finding) else "some"


def _title(result: Result) -> tuple[str, str]:
    if isinstance(result, PhaseSlopeResult):
        return "Phase slope", "index"
    return _METHODS[result.settings.method], "mTRGC"


def _judge(
    result: Result, check: Result, cells: list[Cell]
) -> tuple[list[Any], list[str]]:
    """Give a result's value and verdict where it overlaps each cell of the check.

    Where several of its frequencies or windows do, the value is their mean, and a
    direction is found if any of them finds it.
    """
    is_check = isinstance(result, ReversalCheck)
    shape = *result.shape[:2], len(_spans(result)), -1
    values = result.get_data("mtrgc" if is_check else "psi").reshape(shape)
    passed = result.masks["confirmed" if is_check else "significant"].reshape(shape)
    means: list[Any] = [""] * len(cells)
    verdicts = [_ABSENT] * len(cells)
    for row, cell in enumerate(cells):
        names = [check.names[node] for node in cell[:2]]
        if not set(names) <= set(result.names):
            continue
        source, target = map(result.names.index, names)
        where = np.ix_(_freqs_at(result, check, cell), _times_at(result, check, cell))
        own = values[source, target][where]
        if np.isnan(own).all():
            continue
        forward = int(passed[source, target][where].any())
        backward = int(passed[target, source][where].any())
        means[row] = float(np.nanmean(own))
        verdicts[row] = [[_NEITHER, _OPPOSITE], [_SAME, _BOTH]][forward][backward]
    return means, verdicts


def _spans(result: Result) -> np.ndarray:
    """Return the lowest and highest frequency of each entry on that axis, (n, 2)."""
    if result.bands is not None:
        return np.array(list(result.bands.values()))
    if result.freqs is not None:
        return np.c_[result.freqs, result.freqs]
    return np.array([[0, np.inf]])


def _freqs_at(result: Result, check: Result, cell: Cell) -> np.ndarray:
    """Mark the entries that overlap a cell's. Bands must share more than an edge."""
    has_freqs = check.bands is not None or check.freqs is not None
    low, high = _spans(check)[cell[2] if has_freqs else 0]
    lows, highs = _spans(result).T
    overlap = np.minimum(high, highs) - np.maximum(low, lows)
    return overlap > 0 if low < high and result.freqs is None else overlap >= 0


def _times_at(result: Result, check: Result, cell: Cell) -> np.ndarray:
    """Mark the windows that hold a cell's time most nearly, or all if it has none."""
    if result.times is None or check.times is None:
        return np.ones(1 if result.times is None else len(result.times), bool)
    distance = np.abs(result.times - check.times[cell[-1]])
    return (distance == distance.min()) & (
        distance <= (result.settings.window or 0) / 2
    )
