"""Run the jobs of a study, and sum them up in its top folder."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import median_low

from ..core.workers import start_workers
from ..results import write_csv
from ..utils.messages import listing, warn
from .analysing import Lags
from .job import Job
from .processes import Failure, run_tasks
from .reading.sources import Source
from .study import Study
from .writing.folder import Folder, open_folder, read_contents
from .writing.tables import Outcome, link_table, recording_table

RECORDINGS, _LINKS = "group.csv", "group-links.csv"
_OWNER = "study"


def run_study(jobs: list[Job], out: Path, same_order: bool) -> Study:
    """Run each job in a folder of its own within ``out``, then write the tables."""
    with open_folder(out) as top:
        top.check_writable([RECORDINGS, _LINKS])
        if not jobs[0].overwrite:
            top.check_replaceable(_OWNER)
        recipe = jobs[0].recipe
        n_workers, n_threads = _share_cores(recipe.options.n_jobs, len(jobs))
        recipe = replace(recipe, options=replace(recipe.options, n_jobs=n_threads))
        folders = _folders([job.source for job in jobs], out)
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
        _sum_up(top, outcomes)
    _pass_on_warnings(outcomes)
    return Study(out, outcomes)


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
            warn(f"Failed: {outcome.label}: {outcome.error}")


def read_outcomes(out: Path) -> list[Outcome]:
    """Return what the calls so far made of each recording of the study in ``out``."""
    return [Outcome(**each) for each in read_contents(out).facts.get("outcomes", [])]


def _sum_up(top: Folder, outcomes: list[Outcome]) -> None:
    """Write this call's tables, and remember earlier calls' files that still exist."""
    earlier = [each for each in read_outcomes(top.path) if os.path.lexists(each.file)]
    latest = {each.label: asdict(each) for each in earlier + outcomes}
    with top.publish(_OWNER, _OWNER, outcomes=list(latest.values())) as staging:
        write_csv(recording_table(outcomes), staging / RECORDINGS)
        write_csv(link_table(top.path, outcomes), staging / _LINKS)


def _share_cores(n_jobs: int | None, n_recordings: int) -> tuple[int, int | None]:
    """Return the recordings at a time, and the threads of each.

    With None, a job takes as many threads as joblib allows the BLAS of its process.
    """
    from joblib import effective_n_jobs

    n_workers = min(effective_n_jobs(n_jobs), n_recordings)
    if n_workers > 1:
        return n_workers, None
    with start_workers(n_jobs) as workers:
        return 1, workers.n_threads


def _folders(sources: list[Source], out: Path) -> list[Path]:
    """Give each recording a folder: the one it had, or else a free one by its name."""
    taken, had = {RECORDINGS, _LINKS}, {}
    for path in sorted(out.iterdir(), reverse=True):  # so "a" wins over "a copy"
        if owner := read_contents(path).owner:
            had[owner] = path.name
        if owner or not path.is_dir():
            taken.add(path.name.casefold())
    counts = Counter(source.stem.casefold() for source in sources)
    folders = []
    for source in sources:
        stem, digest = source.stem, hashlib.sha256(os.fsencode(source.label))
        names = [stem] if counts[stem.casefold()] == 1 and stem.strip(".") else []
        names += [f"{source.path.parent.name}_{stem}"]
        names += [f"{stem}_{digest.hexdigest()[:8]}"]
        free = (name for name in names if name.casefold() not in taken)
        name = had.get(str(source.label)) or next(free, names[-1])
        taken.add(name.casefold())
        folders.append(out / name)
    return folders


def _share_lags(jobs: list[Job], n_workers: int) -> list[Job]:
    """Give all jobs the median decimation, and the highest order chosen at that.

    A job that cannot choose will fail again, and say why then.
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
