"""The simulation study of Chvosteková et al. (2021), "the paper"."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from importlib.resources import files
from itertools import groupby, islice, product
from typing import TYPE_CHECKING, Any, NamedTuple

import mne
import numpy as np

from ..core.workers import start_workers
from ..utils.checks import check_integer, check_option
from ..utils.messages import progress
from . import procedures
from .paper import CONDITIONS, PARAMETERS, PaperModel, multipliers

if TYPE_CHECKING:
    import pandas as pd

SYSTEMS = tuple(PARAMETERS)
KEYS = ["table", "system", "condition", "n_samples", "rate", "method"]
# A model of the highest order needs several samples per lag.
_SHORTEST = 5 * procedures.MAX_ORDER
# A task takes this many time points, summed over repetitions and grid points. That is
# enough to hide the cost of a call, and needs little memory.
_SAMPLES_PER_TASK = 2**20


class Point(NamedTuple):
    """One point of the study's grid."""

    system: str
    condition: str
    n_samples: int
    parameter: float
    multiplier: float

    def draw(self, n_repeats: int, seed: int) -> np.ndarray:
        """Simulate the point. Its data do not depend on the other points of a study."""
        place = [SYSTEMS.index(self.system), CONDITIONS.index(self.condition)]
        place += [self.n_samples, round(200 * self.parameter), int(4 * self.multiplier)]
        model = PaperModel(
            self.system,
            self.parameter,
            condition=self.condition,
            multiplier=self.multiplier,
        )
        return model.simulate(
            self.n_samples, n_epochs=n_repeats, rng=[seed, *place]
        ).data


def reversal_study(
    conditions: Sequence[str] = CONDITIONS,
    n_samples: Sequence[int] = (300, 3000),
    *,
    n_repeats: int = 500,
    rng: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> pd.DataFrame:
    """Rerun the paper's study, and return its Tables 1 to 3.

    The default is the full design, which takes about 20 minutes on one core.

    Parameters
    ----------
    conditions : list of str
        The noise conditions, "A" to "G". See :class:`PaperModel`.
    n_samples : list of int
        The lengths of the series.
    n_repeats : int
        The number of data sets at each grid point. The "mtrgc" methods take a 2.5th
        percentile over them, which needs 100 or more.
    rng : int | numpy.random.Generator | None
        The seed or generator. A grid point's data do not depend on which other points
        are run, or on ``n_jobs``.
    n_jobs : int | None
        The number of processes, as in joblib: None is one, and -1 one for each core.
    verbose : bool | str | int | None
        MNE's log level for this call. A progress bar shows at ``"info"``.

    Returns
    -------
    pandas.DataFrame
        A row for each cell, with the columns ``table``, ``system``, ``condition``,
        ``n_samples``, ``rate`` ("FPR" or "FNR"), ``method`` and ``percent``.

    See Also
    --------
    reversal_grid : The rates at each grid point.
    published_tables : The paper's own figures, in the same columns.
    """
    grid = reversal_grid(
        conditions,
        n_samples,
        n_repeats=n_repeats,
        rng=rng,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    return average_grid(grid)


def reversal_grid(
    conditions: Sequence[str] = CONDITIONS,
    n_samples: Sequence[int] = (300, 3000),
    *,
    systems: Sequence[str] = SYSTEMS,
    n_repeats: int = 500,
    rng: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> pd.DataFrame:
    """Rerun the paper's study, and return the error rates at each grid point.

    Parameters
    ----------
    conditions, n_samples, n_repeats, rng, n_jobs, verbose
        As in :func:`reversal_study`.
    systems : list of str
        Any of "independent", "unidirectional" and "bidirectional".

    Returns
    -------
    pandas.DataFrame
        The columns of :func:`reversal_study`, with ``parameter`` and ``multiplier``.
    """
    points = _points(systems, conditions, n_samples)
    return _run(_error_rates, points, n_repeats, rng, n_jobs, verbose)


def average_grid(grid: pd.DataFrame) -> pd.DataFrame:
    """Average the rates at the grid points into the paper's tables.

    Parameters
    ----------
    grid : pandas.DataFrame
        What :func:`reversal_grid` returned.

    Returns
    -------
    pandas.DataFrame
        What :func:`reversal_study` returns.
    """
    return grid.groupby(KEYS, sort=False)["percent"].mean().reset_index()


def correlation_grid(
    conditions: Sequence[str] = ("A",),
    n_samples: Sequence[int] = (3000,),
    *,
    systems: Sequence[str] = ("unidirectional",),
    n_repeats: int = 500,
    rng: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> pd.DataFrame:
    """Correlate x with y, and their residuals, at each grid point of the study.

    Parameters
    ----------
    conditions, n_samples, systems, n_repeats, rng, n_jobs, verbose
        As in :func:`reversal_grid`. The same seed gives the same data.

    Returns
    -------
    pandas.DataFrame
        A row for each grid point, with the mean correlation of the ``series`` and of
        the residuals of order-1 models fitted ``forward`` and ``backward`` in time.
    """
    points = _points(systems, conditions, n_samples)
    return _run(_correlations, points, n_repeats, rng, n_jobs, verbose)


def published_tables() -> pd.DataFrame:
    """Return the 448 figures of the paper's Tables 1 to 3.

    They are from Chvosteková, Jakubík and Krakovská (2021), doi:10.3390/e23040409.

    Returns
    -------
    pandas.DataFrame
        The columns of :func:`reversal_study`.
    """
    import pandas as pd

    with files(__package__).joinpath("published.csv").open(encoding="utf-8") as file:
        wide = pd.read_csv(file, comment="#")
    long = wide.set_index(KEYS[:-1]).rename_axis(columns="method").stack()
    return long.reset_index(name="percent")


def _distinct(name: str, values: Any) -> list[Any]:
    """Return a list's items once each; a single value stands for a list of one."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    items = list(dict.fromkeys(values if several else [values]))
    if not items:
        raise ValueError(f"{name} must not be empty.")
    return items


def _points(systems: Any, conditions: Any, n_samples: Any) -> list[Point]:
    """List the grid in the order of the paper's tables."""
    lengths = _distinct("n_samples", n_samples)
    points = []
    for system, condition, length in product(
        _distinct("systems", systems), _distinct("conditions", conditions), lengths
    ):
        check_option("system", system, SYSTEMS)
        check_option("condition", condition, CONDITIONS)
        length = check_integer("n_samples", length, _SHORTEST)
        grid = product(PARAMETERS[system].tolist(), multipliers(condition).tolist())
        points += [Point(system, condition, length, *place) for place in grid]
    return points


Rows = list[dict[str, Any]]
# A task gets some points and their data, (n_points, n_repeats, 2, n_samples).
Task = Callable[[list[Point], np.ndarray], Rows]


def _error_rates(points: list[Point], data: np.ndarray) -> Rows:
    values = procedures.measure(data)
    rows = []
    for index, point in enumerate(points):
        own = {name: column[index] for name, column in values.items()}
        rows += _score(point, procedures.detection_rates(own))
    return rows


def _score(point: Point, detected: dict[str, np.ndarray]) -> Rows:
    """Compare each procedure's detections with the true links."""
    table = SYSTEMS.index(point.system) + 1
    linked, rows = np.array([table > 1, table > 2]), []
    for rate, real in ("FPR", False), ("FNR", True):
        for method, found in detected.items() if real in linked else ():
            # Reversed in time, the paper counts the opposite link as the true one.
            truth = linked[::-1] if method.startswith("inv_") else linked
            percent = 100 * np.abs(truth - found)[truth == real].mean()
            cell = {"rate": rate, "method": method, "percent": percent}
            rows.append({"table": table, **point._asdict(), **cell})
    return rows


def _correlations(points: list[Point], data: np.ndarray) -> Rows:
    return [
        point._asdict() | procedures.correlations(some)
        for point, some in zip(points, data, strict=True)
    ]


def _groups(points: list[Point], n_repeats: int) -> Iterator[list[Point]]:
    """Group points with series of one length, so that they are analysed together."""
    for length, alike in groupby(points, lambda point: point.n_samples):
        step = max(1, _SAMPLES_PER_TASK // (length * n_repeats))
        while group := list(islice(alike, step)):
            yield group


def _work(task: Task, points: list[Point], n_repeats: int, seed: int) -> Rows:
    with start_workers(1):
        data = np.stack([point.draw(n_repeats, seed) for point in points])
        data -= data.mean(axis=-1, keepdims=True)
        return task(points, data)


def _run(
    task: Task,
    points: list[Point],
    n_repeats: int,
    rng: Any,
    n_jobs: int | None,
    verbose: Any,
) -> pd.DataFrame:
    """Carry out a task at every point, and join the rows."""
    import pandas as pd
    from joblib import Parallel, delayed

    n_repeats = check_integer("n_repeats", n_repeats, 2)
    seed = int(np.random.default_rng(rng).integers(2**63))
    groups = list(_groups(points, n_repeats))
    with nullcontext() if verbose is None else mne.use_log_level(verbose):
        answers = Parallel(n_jobs, return_as="generator")(
            delayed(_work)(task, group, n_repeats, seed) for group in groups
        )
        parts = progress(answers, len(groups), "Simulating")
        return pd.DataFrame([row for rows in parts for row in rows])
