"""Check one recording or many, from files to folders of results."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import mne

from ..api import check_time_reversal
from ..model.options import Options, Thresholds
from ..results.files import FileName
from ..utils.checks import check_option, is_several
from ..utils.messages import logger, warn
from .job import Job
from .reading.anatomy import ATLAS, Anatomy
from .reading.bids import is_bids_root
from .reading.finding import find_sources, split_by_event
from .reading.montage import load_montage
from .reading.paths import absolute, is_pattern
from .reading.readers import Reader
from .recipe import Recipe
from .running import run_study
from .study import Study

Values = str | int | Iterable[str | int] | None

_NOT_OPTIONS = ("data", "sfreq", "names", "events", "pool", "n_jobs", "verbose")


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
        itself is written directly into ``out``, and its errors are raised. All else
        is a study: each recording gets a folder, is redone if the file or the settings
        have changed, and may fail or crash without stopping the others.
    out : path-like
        The folder to write to. It is created if need be.
    subject, session, task, run : str | int | list | None
        Check only the recordings that have one of these values.
    name_pattern : str | None
        Where paths hold those four, such as ``"S{subject}R{task}"``. Names in the
        style of BIDS need none.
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
        ``nodes``, they are its regions.
    atlas : str | path-like | list of Label | None
        The regions of that model: a parcellation such as "aparc", a volume atlas, or
        labels. With ``nodes="atlas"``, the check is made between them.
    subjects_dir : path-like | None
        FreeSurfer's folder, which holds that parcellation.
    same_order : bool
        Whether to fit all recordings at one decimation, and at the highest order that
        any of them chooses, which group contrasts need.
        Their sampling rates should agree.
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
        The keywords of :func:`check_time_reversal`, but for ``sfreq``, ``names`` and
        ``pool``. ``rng`` is 0 by default, so that a study can be repeated.

    Returns
    -------
    Study
        The status of each recording, and access to its result.
    """
    filters = {"subject": subject, "session": session, "task": task, "run": run}
    wanted = {key: _texts(value) for key, value in filters.items() if value is not None}
    out = absolute(out)
    check_option("interactions", interactions, ["auto", True, False])
    if options.get("nodes") == ATLAS and atlas is None:
        raise ValueError("To check between regions, give --atlas and --forward too.")
    with mne.use_log_level(logger.getEffectiveLevel() if verbose is None else verbose):
        recipe = Recipe(
            *_split_keywords({"rng": 0} | options, n_jobs, same_order),
            reader=Reader(reader, dict(reader_options or {})),
            montage=load_montage(montage),
            events=_texts(events),
            interactions=interactions,
            anatomy=Anatomy.of(forward, atlas, subjects_dir),
            report=report,
        )
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        sources = find_sources(listed, wanted, name_pattern)
        if split_events:
            sources = split_by_event(sources, recipe.events)
        in_study = split_events or not _is_one_file(paths)
        jobs = [Job(each, out, recipe, overwrite, in_study) for each in sources]
        if in_study:
            return run_study(jobs, out, same_order)
        outcome = jobs[0].run()
        for text in outcome.warnings:
            warn(text)
    return Study(out, [outcome], flat=True)


def _is_one_file(paths: Any) -> bool:
    if not isinstance(paths, str | os.PathLike):
        return False
    return not is_pattern(paths) and not is_bids_root(absolute(paths))


def _texts(values: Any) -> list[str]:
    if values is None:
        return []
    return [str(value) for value in (values if is_several(values) else [values])]


def _split_keywords(
    keywords: dict[str, Any], n_jobs: int | None, same_order: bool
) -> tuple[Options, Thresholds]:
    """Sort the keywords of the check, and refuse what is wrong for every file."""
    parameters = inspect.signature(check_time_reversal).parameters
    for name in keywords:
        check_option("option", name, [p for p in parameters if p not in _NOT_OPTIONS])
    of_verdict = keywords.keys() & {field.name for field in fields(Thresholds)}
    rest = {name: keywords[name] for name in keywords.keys() - of_verdict}
    options = Options(**rest, n_jobs=n_jobs)
    if same_order and options.per_pair:
        raise ValueError("same_order gives all links one order. Leave out per_pair.")
    return options, Thresholds(**{name: keywords[name] for name in of_verdict})
