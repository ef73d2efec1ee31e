"""Check one recording or a whole study, from files to folders of results."""

from __future__ import annotations

import hashlib
import inspect
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import Any

import joblib
import mne
import pandas as pd

from ..api import check_time_reversal
from ..core.workers import start_workers
from ..model.options import Options, Thresholds
from ..results import ReversalCheck, read_granger, write_csv
from ..results.files import FileName
from ..results.summary import ReprMixin
from ..utils.checks import check_option, is_several
from ..utils.messages import listing, logger, warn
from .analysis import Lags, Recipe
from .anatomy import ATLAS, Anatomy, load_montage
from .errors import FailedRecordingWarning
from .folder import Folder, open_folder, read_contents
from .job import Failure, Job, run_tasks
from .outputs import (
    LINK_TABLE,
    RECORDING_TABLE,
    RESULT,
    Outcome,
    link_table,
    read_outcomes,
    recording_table,
)
from .readers import Reader
from .recordings import (
    RecordingFile,
    absolute,
    find_recordings,
    is_bids_root,
    is_pattern,
    split_by_event,
)

Values = str | int | Iterable[str | int] | None

_NOT_OPTIONS = ("data", "sfreq", "names", "events", "pool", "n_jobs", "verbose")
_OWNER = "study"


def check_files(
    paths: FileName | Iterable[FileName],
    out: FileName,
    *,
    subject: Values = None,
    session: Values = None,
    task: Values = None,
    run: Values = None,
    name_pattern: str | None = None,
    reader: str | None = None,
    reader_options: Mapping[str, Any] | None = None,
    montage: Any = "auto",
    events: Values = None,
    split_events: bool = False,
    interactions: bool | str = "auto",
    forward: Any = None,
    atlas: Any = None,
    subjects_dir: FileName | None = None,
    same_order: bool = False,
    report: bool = True,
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
        Files of Raw or Epochs that MNE reads, wildcards, or BIDS roots. One file by
        itself is written directly into ``out``, and its errors are raised. Anything
        else is a study: each recording gets a folder, is redone if the file or the
        settings have changed, and may fail or crash without stopping the others.
    out : path-like
        The folder to write to. It is created if need be.
    subject, session, task, run : str | int | list | None
        Check only the recordings that have one of these values.
    name_pattern : str | None
        How to read the subject, session, task and run from a path, such as
        ``"S{subject}R{task}"``. Names in the style of BIDS need no pattern.
    reader : str | None
        The NAME of ``mne.io.read_raw_NAME``, if the extension does not tell it.
    reader_options : dict | None
        The keywords of that reader, such as ``{"data_format": "int16"}``.
    montage : "auto" | str | path-like | DigMontage | None
        The electrodes' positions, as one of MNE's names or a file. "auto" uses the
        10-05 system if a file has no positions and most names match, dots and case
        aside. Matched channels take the montage's spelling.
    events : str | int | list | None
        Analyse the epochs from ``tmin`` to ``tmax`` around these annotations or
        trigger codes. Of a file of epochs, keep those of these events.
    split_events : bool
        Whether each of ``events`` gets its own result, to be compared with the others.
    interactions : "auto" | bool
        Whether to run :func:`find_interactions` too. "auto" does so with 16 or more
        EEG or MEG channels, or with ``forward``.
    forward : path-like | Forward | "sphere" | None
        A head model, which gives the interacting sources positions. In a path,
        ``{subject}`` and the like stand for each recording's own. If there are
        ``nodes``, they are its regions. One that suits no recording is refused at once.
    atlas : str | path-like | list of Label | None
        The regions of that model: a parcellation such as "aparc", a volume atlas, or
        labels. With ``nodes="atlas"``, the check is made between them.
    subjects_dir : path-like | None
        FreeSurfer's folder, which holds that parcellation.
    same_order : bool
        Whether to fit all recordings at one decimation, and at the highest order that
        any of them chooses, in place of the ladder of time scales. Their sampling rates
        should agree.
    report : bool
        Whether to draw each recording's figures and report, which takes most of the
        time.
    overwrite : bool
        Whether to redo everything, and replace any earlier results in ``out``.
    n_jobs : int | None
        The number of recordings at a time, or of threads for a single file. None
        follows :func:`joblib.parallel_config`: by default one at a time, on all cores.
    verbose : bool | str | int | None
        MNE's log level for this call.
    **options
        The keywords of :func:`check_time_reversal`, except ``sfreq``, ``names`` and
        ``pool``. ``rng`` is 0 by default, so that a study can be repeated.

    Returns
    -------
    Study
        The status of each recording, and access to its result.
    """
    filters = {"subject": subject, "session": session, "task": task, "run": run}
    selection = {key: _as_strings(v) for key, v in filters.items() if v is not None}
    out = absolute(out)
    check_option("interactions", interactions, ["auto", True, False])
    if options.get("nodes") == ATLAS and atlas is None:
        raise ValueError("To check between regions, give --atlas and --forward too.")
    with mne.use_log_level(logger.getEffectiveLevel() if verbose is None else verbose):
        recipe = Recipe(
            *_split_keywords({"rng": 0} | options, n_jobs, same_order),
            reader=Reader(reader, dict(reader_options or {})),
            montage=load_montage(montage),
            events=_as_strings(events),
            interactions=interactions,
            anatomy=Anatomy.of(forward, atlas, subjects_dir),
            report=report,
        )
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = find_recordings(listed, selection, name_pattern)
        if split_events:
            files = split_by_event(files, recipe.events)
        in_study = split_events or not _is_one_file(paths)
        jobs = [Job(each, out, recipe, overwrite, in_study) for each in files]
        if forward is not None and interactions:
            _check_head_model(jobs)
        if in_study:
            return _run_study(jobs, out, same_order)
        outcome = jobs[0].run()
        for text in outcome.warnings:
            warn(text)
    return Study(out, [outcome], flat=True)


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

    def __init__(self, out: Path, outcomes: list[Outcome], flat: bool = False) -> None:
        self.out, self._outcomes = out, outcomes
        self.folders = {
            Path(each.label): out if flat else out / each.folder
            for each in outcomes
            if not each.error
        }
        self.failed = {Path(each.label): each.error for each in outcomes if each.error}

    def read(self, pattern: str = "*") -> list[ReversalCheck]:
        """Read the results, as :func:`compare` and :func:`average` take them.

        Parameters
        ----------
        pattern : str
            Read only those of the files whose paths end like this, as ``"*R01.edf"``.
            With ``split_events``, each path ends in ``#`` and its event.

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
            A row for each recording, with its subject, session, task and run, its
            status, amount of data, order and counts of verdicts, the diagnostics that
            warn, and any error.
        """
        return recording_table(self._outcomes)

    def summary(self) -> dict[str, str]:
        """Count the recordings by status, and list those that failed.

        Returns
        -------
        dict of str
            The rows of the repr, as plain text.
        """
        counts = Counter(outcome.status for outcome in self._outcomes)
        rows = {"Recordings": ", ".join(f"{n} {key}" for key, n in counts.items())}
        rows["Folder"] = str(self.out)
        return rows | {f"Failed, {path}": text for path, text in self.failed.items()}


def _is_one_file(paths: Any) -> bool:
    if not isinstance(paths, str | os.PathLike):
        return False
    return not is_pattern(paths) and not is_bids_root(absolute(paths))


def _as_strings(values: Any) -> list[str]:
    if values is None:
        return []
    return [str(value) for value in (values if is_several(values) else [values])]


def _split_keywords(
    keywords: dict[str, Any], n_jobs: int | None, same_order: bool
) -> tuple[Options, Thresholds]:
    """Split the check's keywords, and refuse at once those that suit no file."""
    parameters = inspect.signature(check_time_reversal).parameters
    for name in keywords:
        check_option("option", name, [p for p in parameters if p not in _NOT_OPTIONS])
    of_verdict = keywords.keys() & {field.name for field in fields(Thresholds)}
    rest = {name: keywords[name] for name in keywords.keys() - of_verdict}
    options = Options(**rest, n_jobs=n_jobs)
    if same_order and options.per_pair:
        raise ValueError("same_order gives all links one order. Leave out per_pair.")
    return options, Thresholds(**{name: keywords[name] for name in of_verdict})


def _check_head_model(jobs: list[Job]) -> None:
    """Refuse a head model that suits no recording. Only headers are read."""
    problems = []
    for job in jobs:
        if job.in_study:  # A reader may crash, so it gets another process.
            (problem,) = run_tasks([job.head_model_problem], 1, "Head model")
        else:
            problem = job.head_model_problem()
        if problem is None:
            return
        if not isinstance(problem, Failure):  # That is reported when the job runs.
            problems.append(f"{job.file.label.name}: {problem}")
    if problems:
        raise ValueError(f"The head model suits no recording. {problems[0]}")


def _run_study(jobs: list[Job], out: Path, same_order: bool) -> Study:
    """Run each job in a folder of its own within ``out``, then write the tables."""
    with open_folder(out) as top:
        top.check_writable([RECORDING_TABLE, LINK_TABLE])
        if not jobs[0].overwrite:
            top.check_replaceable(_OWNER)
        recipe = jobs[0].recipe
        n_workers, n_threads = _share_cores(recipe.options.n_jobs, len(jobs))
        recipe = replace(recipe, options=replace(recipe.options, n_jobs=n_threads))
        folders = _assign_folders([job.file for job in jobs], out)
        jobs = [
            replace(job, folder=folder, recipe=recipe)
            for job, folder in zip(jobs, folders, strict=True)
        ]
        if same_order and isinstance(recipe.options.order, str):
            jobs = _share_lags(jobs, n_workers)
        answers = run_tasks([job.run for job in jobs], n_workers, "Recordings")
        outcomes = [
            job.outcome("failed", error=str(end)) if isinstance(end, Failure) else end
            for job, end in zip(jobs, answers, strict=True)
        ]
        _write_tables(top, outcomes)
    _pass_on_warnings(outcomes)
    return Study(out, outcomes)


def _share_cores(n_jobs: int | None, n_recordings: int) -> tuple[int, int | None]:
    """Return how many recordings run at a time, and how many threads each has.

    None stands for as many threads as joblib gives to each of its processes.
    """
    n_workers = min(joblib.effective_n_jobs(n_jobs), n_recordings)
    if n_workers > 1:
        return n_workers, None
    with start_workers(n_jobs) as workers:
        return 1, workers.n_threads


def _assign_folders(files: list[RecordingFile], out: Path) -> list[Path]:
    """Give each recording the folder that it had before, or else a free one."""
    taken, earlier = {RECORDING_TABLE, LINK_TABLE}, {}
    # In reverse order, the folder "a" wins over a user's "a copy".
    for path in sorted(out.iterdir(), reverse=True):
        if owner := read_contents(path).owner:
            earlier[owner] = path.name
        if owner or not path.is_dir():
            taken.add(path.name.casefold())
    counts = Counter(file.folder_name.casefold() for file in files)
    folders = []
    for file in files:
        stem, digest = file.folder_name, hashlib.sha256(os.fsencode(file.label))
        names = [stem] if counts[stem.casefold()] == 1 and stem.strip(".") else []
        names += [f"{file.path.parent.name}_{stem}"]
        names += [f"{stem}_{digest.hexdigest()[:8]}"]
        free = (name for name in names if name.casefold() not in taken)
        name = earlier.get(str(file.label)) or next(free, names[-1])
        taken.add(name.casefold())
        folders.append(out / name)
    return folders


def _share_lags(jobs: list[Job], n_workers: int) -> list[Job]:
    """Give all jobs the median decimation, and the highest order chosen at that.

    A job that fails here is ignored. It fails again when it runs, and reports why.
    """
    choices: list[dict[str, Lags]] = [{} for _ in jobs]

    def choose(numbers: Sequence[int], decim: int | None) -> dict[int, Lags]:
        tasks = [partial(jobs[number].choose_lags, decim) for number in numbers]
        answers = zip(numbers, run_tasks(tasks, n_workers, "Orders"), strict=True)
        found = {}
        for number, answer in answers:
            if not isinstance(answer, Failure):
                key, found[number] = answer
                choices[number][key] = found[number]
        return found

    own = choose(range(len(jobs)), None)
    if not own:
        return jobs
    decim = median_low(lags.decim for lags in own.values())
    own |= choose([n for n, lags in own.items() if lags.decim != decim], decim)
    shared = Lags(decim, max(lags.order for lags in own.values()))
    return [
        replace(job, shared=shared, choices=made)
        for job, made in zip(jobs, choices, strict=True)
    ]


def _write_tables(top: Folder, outcomes: list[Outcome]) -> None:
    """Write this call's tables, and remember earlier calls' files that still exist."""
    earlier = [each for each in read_outcomes(top.path) if os.path.lexists(each.file)]
    latest = {each.label: asdict(each) for each in earlier + outcomes}
    with top.publish(_OWNER, _OWNER, {"outcomes": list(latest.values())}) as staging:
        write_csv(recording_table(outcomes), staging / RECORDING_TABLE)
        write_csv(link_table(top.path, outcomes), staging / LINK_TABLE)


def _pass_on_warnings(outcomes: list[Outcome]) -> None:
    """Give each warning once, with the recordings that raised it, then the errors."""
    raised_by: dict[str, list[str]] = {}
    for outcome in outcomes:
        for text in outcome.warnings:
            raised_by.setdefault(text, []).append(outcome.folder)
    for text, recordings in raised_by.items():
        warn(f"{listing(recordings, 3)}: {text}")
    for outcome in outcomes:
        if outcome.error:
            mne.utils.warn(
                f"Failed: {outcome.label}: {outcome.error}",
                FailedRecordingWarning,
                module="mne_grev",
                ignore_namespaces=("mne", "mne_grev"),
            )
