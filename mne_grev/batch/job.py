"""The work on one recording, which is skipped if its outputs are up to date."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import __version__
from ..schema.record import plain
from .errors import collecting_warnings
from .folder import Folder, open_folder, read_contents
from .outputs import NAMES, RESULT
from .recipe import OpenRecording, Recipe
from .sources import Source
from .tables import Outcome, describe


def work_key(*ingredients: Any) -> str:
    """Digest settings and inputs, so that equal ones agree in every process."""
    text = json.dumps(plain([__version__, *ingredients]), default=repr)
    numbers_alike = json.loads(text, parse_int=float)  # as --tmin 1 and tmin=1.0 are
    return hashlib.sha256(repr(numbers_alike).encode()).hexdigest()


@dataclass(frozen=True)
class Job:
    """One recording, where its outputs go, and how to analyse it.

    Attributes
    ----------
    in_study : bool
        Whether this is one of several. Its outputs are then replaced unasked when
        they are out of date.
    own_order, shared_order : dict
        If a study shares an order: the keywords that this recording chose, and those
        to use.
    """

    source: Source
    folder: Path
    recipe: Recipe
    overwrite: bool
    in_study: bool
    n_jobs: int | None
    own_order: dict[str, int] = field(default_factory=dict)
    shared_order: dict[str, int] = field(default_factory=dict)

    def choose_order(self) -> dict[str, int]:
        """Find the order that suits this recording, or recall it."""
        with collecting_warnings():  # the analysis itself will give them
            recording = OpenRecording(self.source, self.recipe)
            known = read_contents(self.folder).facts.get("own_orders", {})
            recalled = known.get(work_key(recording.ingredients()))
            if recalled and not self.overwrite:
                return recalled
            return recording.choose_order(self.n_jobs)

    def run(self) -> Outcome:
        """Check the recording and write its outputs, unless they are up to date."""
        owner = str(self.source.label)
        # In a study, only a worker that outlived a killed run can be in the way.
        with (
            collecting_warnings() as warnings,
            open_folder(self.folder, wait=self.in_study) as folder,
        ):
            recording = OpenRecording(self.source, self.recipe)
            own_key = work_key(recording.ingredients())
            key = work_key(own_key, self.shared_order, self.recipe.report)
            if folder.holds(owner, key) and not self.overwrite:
                cells = folder.contents.facts["cells"]
                return self.outcome("up to date", key=key, cells=cells)
            self._make_way(folder, owner, key)
            findings = recording.analyse(self.shared_order, self.n_jobs)
            cells = describe(findings, warnings())
            facts = {"cells": cells, "own_orders": {own_key: self.own_order}}
            with folder.publish(owner, key, **facts) as staging:
                findings.write_data(staging)
                if self.recipe.report:
                    findings.write_report(staging, self.source.label.name, warnings())
            return self.outcome("done", key=key, cells=cells, warnings=warnings())

    def _make_way(self, folder: Folder, owner: str, key: str) -> None:
        """Refuse before the work if its outputs could not replace what is there."""
        folder.check_writable(NAMES)
        if self.overwrite:
            return
        if (folder.contents.owner, folder.contents.key) == (owner, key):
            folder.set_aside(RESULT)
        folder.check_replaceable(owner, None if self.in_study else key)

    def outcome(self, status: str, **facts: Any) -> Outcome:
        """Record how this job ended."""
        source = self.source
        return Outcome(
            label=str(source.label),
            file=str(source.path),
            root=str(source.root) if source.root else None,
            entities=source.entities,
            folder=self.folder.name,
            status=status,
            **facts,
        )
