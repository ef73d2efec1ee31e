"""Check one recording or many, from files to folders of results."""

from __future__ import annotations

import hashlib
import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne

from ..analysis import check_time_reversal
from ..analysis.request import Request, verdict_settings
from ..results import ReversalCheck, read_granger, write_csv
from ..results.files import FileName
from ..results.summary import ReprMixin
from ..utils.messages import logger, warn
from ..utils.progress import progress
from ..utils.validation import check_option
from .folder import Folder
from .job import Job, Outcome, attempt
from .montage import load_montage
from .outputs import RESULT
from .sources import Source, absolute, find_sources, is_bids_root
from .tables import COUNTS, describe, link_table

if TYPE_CHECKING:
    import pandas as pd

_TABLES, _OWNER = ("group.csv", "group-links.csv"), "study"
_NOT_OPTIONS = ("data", "sfreq", "names", "pool", "n_jobs", "verbose")


class Study(ReprMixin):
    """What :func:`check_files` did with each recording, in the order given.

    Attributes
    ----------
    out : Path
        The folder of the outputs.
    folders : dict
        The folder of each file that has a result.
    failed : dict
        The error of each file that has none.
    """

    def __init__(self, out: Path, jobs: list[Job], outcomes: list[Outcome]) -> None:
        self.out, self._ends = out, list(zip(jobs, outcomes, strict=True))
        self.folders = {j.source.path: j.folder for j, o in self._ends if not o.error}
        self.failed = {j.source.path: o.error for j, o in self._ends if o.error}

    def read(self, pattern: str = "*") -> list[ReversalCheck]:
        """Read the results, as :func:`compare` and :func:`average` take them.

        Parameters
        ----------
        pattern : str
            Read only those of the files whose paths end like this, as ``"*R01.edf"``.

        Returns
        -------
        list of ReversalCheck
            The results, in the order of the files. A match that failed is an error,
            because a gap would pair the wrong subjects; ``folders`` has the rest.
        """
        for path, error in self.failed.items():
            if path.match(pattern):
                raise ValueError(f"{path} has no result: {error}")
        folders = [self.folders[path] for path in self.folders if path.match(pattern)]
        if not folders:
            raise ValueError(f"No file of this study matches {pattern!r}.")
        return [read_granger(folder / RESULT) for folder in folders]

    def to_data_frame(self) -> pd.DataFrame:
        """Make the group table.

        Returns
        -------
        DataFrame
            A row for each recording, with its status, amount of data, order, counts
            of verdicts, the diagnostics that warn, and any error.
        """
        import pandas as pd

        rows = []
        for job, outcome in self._ends:
            row = {"recording": job.folder.name, "file": str(job.source.path)}
            row["status"], alarms = outcome.status, []
            if not outcome.error:
                row |= describe(read_granger(job.folder / RESULT))
                alarms = Folder(job.folder).record["diagnostics"]
            rows.append(
                row | {"diagnostics": "; ".join(alarms), "error": outcome.error}
            )
        columns = ["recording", "file", "status", "sfreq", "duration", *COUNTS]
        table = pd.DataFrame(rows, columns=[*columns, "diagnostics", "error"])
        return table.astype(dict.fromkeys(COUNTS, "Int64"))

    def summary(self) -> dict[str, str]:
        """Count the recordings by status, and list those that failed.

        Returns
        -------
        dict of str
            The rows of the repr, as plain text.
        """
        counts = Counter(outcome.status for _, outcome in self._ends)
        rows = {"Recordings": ", ".join(f"{n} {key}" for key, n in counts.items())}
        rows["Folder"] = str(self.out)
        return rows | {f"Failed, {path}": text for path, text in self.failed.items()}


def check_files(
    paths: FileName | Iterable[FileName],
    out: FileName,
    *,
    montage: Any = "auto",
    same_order: bool = False,
    overwrite: bool = False,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> Study:
    """Check recordings by time reversal, and write results, figures and reports.

    This is ``mne-grev check``. Finished work is kept, so the same call resumes after
    an interruption. Files that it did not write itself are never replaced.

    Parameters
    ----------
    paths : path-like | list of path-like
        Files of Raw or Epochs that MNE reads, or BIDS roots. One file by itself is
        written directly into ``out``, and its errors are raised. A list or a BIDS root
        is a study: each recording gets a folder, is redone if the file or the settings
        have changed, and may fail without stopping the others.
    out : path-like
        The folder to write to. It is created if need be.
    montage : "auto" | str | path-like | DigMontage | None
        The electrodes' positions, as one of MNE's names or a file. "auto" uses the
        10-05 system if a file has no positions and most names match, dots and case
        aside. Matched channels take the montage's spelling.
    same_order : bool
        Whether to fit all recordings at the highest order that any of them chooses,
        which group contrasts need. Their sampling rates should agree.
    overwrite : bool
        Whether to redo everything, and replace any earlier results in ``out``.
    n_jobs : int | None
        The number of recordings at a time, or of threads for a single file. None
        follows :func:`joblib.parallel_config`: by default one at a time, on all cores.
    verbose : bool | str | int | None
        MNE's log level for this call.
    **options
        The keywords of :func:`check_time_reversal`, but for ``sfreq``, ``names`` and
        ``pool``.

    Returns
    -------
    Study
        The status of each recording, and access to its result.
    """
    options = _complete(options, n_jobs, same_order)
    out, alone = absolute(out), isinstance(paths, str | os.PathLike)
    given: list[Any] = [paths] if alone else list(paths)  # type: ignore[arg-type]
    alone = alone and not is_bids_root(absolute(given[0]))
    level = logger.getEffectiveLevel() if verbose is None else verbose
    with mne.use_log_level(level):
        sources, running = find_sources(given), {"n_jobs": n_jobs}
        job = Job(
            sources[0],
            out,
            options,
            running,
            load_montage(montage),
            overwrite,
            not alone,
        )
        if not alone:
            return _run_study(job, sources, same_order, n_jobs)
        outcome = attempt(job.run, carry_on=False)
    for text in outcome.warnings:
        warn(text)
    return Study(out, [job], [outcome])


def _complete(
    options: dict[str, Any], n_jobs: int | None, same_order: bool
) -> dict[str, Any]:
    """Fill in the defaults, and refuse what would be wrong for every file."""
    parameters = inspect.signature(check_time_reversal).parameters
    full = {k: p.default for k, p in parameters.items() if k not in _NOT_OPTIONS}
    for name in options:
        check_option("option", name, full)
    full |= options
    Request.of(full | {"n_jobs": n_jobs})
    verdict_settings(full)
    if same_order and full["per_pair"]:
        raise ValueError("same_order gives all links one order. Leave out per_pair.")
    return full


def _folders(sources: list[Source], out: Path) -> list[Path]:
    """Give each recording a folder: the one it had, or else a free one by its name."""
    taken = {name.casefold() for name in _TABLES}
    had = {}
    for path in sorted(out.iterdir()) if out.is_dir() else ():
        if owner := Folder(path).record["owner"]:
            had[owner] = path.name
        if owner or not path.is_dir():
            taken.add(path.name.casefold())
    counts = Counter(source.stem.casefold() for source in sources)
    folders = []
    for source in sources:
        stem, path = source.stem, source.path
        names = [stem] if counts[stem.casefold()] == 1 and stem.strip(".") else []
        names += [f"{path.parent.name}_{stem}"]
        names += [f"{stem}_{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"]
        free = (name for name in names if name.casefold() not in taken)
        name = had.get(str(path)) or next(free, names[-1])
        taken.add(name.casefold())
        folders.append(out / name)
    return folders


def _in_parallel(
    tasks: list[Callable[[], Outcome]], n_jobs: int, label: str
) -> list[Outcome]:
    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs, batch_size=1, return_as="generator")
    return list(progress(parallel(map(delayed(attempt), tasks)), len(tasks), label))


def _run_study(
    model: Job, sources: list[Source], same_order: bool, n_jobs: int | None
) -> Study:
    """Run a job like ``model`` for each source, then write the tables."""
    from joblib import effective_n_jobs

    out, top = model.folder, Folder(model.folder)
    top.check_writable(_TABLES)
    if not model.overwrite:
        top.check_replaceable(_OWNER)
    # joblib shares the cores out as each worker's BLAS threads, which a job then uses.
    n_workers = min(effective_n_jobs(n_jobs), len(sources))
    running = {"n_jobs": n_jobs if n_workers == 1 else None, "verbose": "warning"}
    jobs = [
        replace(model, source=source, folder=folder, running=running)
        for source, folder in zip(sources, _folders(sources, out), strict=True)
    ]
    if same_order and isinstance(model.options["order"], str):
        jobs = _share_order(jobs, n_workers)
    outcomes = _in_parallel([job.run for job in jobs], n_workers, "Recordings")
    study = Study(out, jobs, outcomes)
    if study.folders:
        with top.publish(_OWNER, _OWNER) as staging:
            checks = (read_granger(each / RESULT) for each in study.folders.values())
            write_csv(study.to_data_frame(), staging / _TABLES[0])
            write_csv(link_table(checks), staging / _TABLES[1])
    for job, outcome in zip(jobs, outcomes, strict=True):
        for text in outcome.warnings:
            warn(f"{job.source.path}: {text}")
    for path, error in study.failed.items():
        warn(f"Failed: {path}: {error}")
    return study


def _share_order(jobs: list[Job], n_workers: int) -> list[Job]:
    """Give all jobs the highest order chosen. One that chose none fails again."""
    chosen = _in_parallel([job.choose_order for job in jobs], n_workers, "Orders")
    highest = max(outcome.order or 1 for outcome in chosen)
    return [
        replace(job, orders=(outcome.order, highest)) if outcome.order else job
        for job, outcome in zip(jobs, chosen, strict=True)
    ]
