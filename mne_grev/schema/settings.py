"""The keywords of an analysis, as they were used."""

from __future__ import annotations

from dataclasses import dataclass

from .record import Record


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings(Record):
    """The keywords as used, with names in place of numbers.

    Each field has the name of its keyword, and is None where that does not apply.
    """

    # The data and their cleaning
    tmin: float | None = None
    tmax: float | None = None
    align: str | dict[str, float] | None = None
    decim: str | int = 1
    remove_transients: bool = False
    line_freq: str | float | None = None
    detrend: str | int | None = None
    difference: int = 0
    remove_evoked: bool | None = None

    # The models
    order: int | str | None = None
    max_order: int | None = None
    per_pair: bool = False
    indices: list[list[str]] | None = None
    conditional: bool | list[str] = False
    nodes: dict[str, list[str]] | None = None
    n_components: int | dict[str, int] | None = None
    inverse: str | None = None
    orthogonalize: bool = False
    estimator: str | None = None
    window: float | None = None
    step: float | None = None
    pool: bool = True

    # The tests
    test: str | None = None
    alpha: float | None = None
    correction: str | None = None
    rule: str | None = None
    cluster_alpha: float | None = None

    # Contrasts and tests over subjects
    design: str | None = None
    measure: str | None = None
    tail: int | None = None
    n_permutations: int | None = None
    rng: int | None = None
    conditions: list[str] | None = None
    baseline: list[float] | None = None
    covariate: str | None = None
    formula: str | None = None
    term: str | None = None
