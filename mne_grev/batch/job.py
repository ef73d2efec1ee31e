"""The work on one recording, which is skipped if its outputs are up to date."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import __version__
from ..results.records import plain
from .analysing import Lags, analyse, choose_lags
from .errors import collecting_warnings
from .opening import OpenRecording
from .reading.sources import Source
from .recipe import Recipe
from .writing.folder import Folder, open_folder, read_contents
from .writing.outputs import NAMES, RESULT
from .writing.tables import Outcome, describe


def work_key(*ingredients: Any) -> str:
    """Digest settings and inputs, so that equal ones agree in every process."""
    import joblib

    text = json.dumps(plain([__version__, *ingredients]), default=joblib.hash)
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
    shared : Lags | None
        The decimation and order to use, if a study shares them.
    choices : dict
        The lags that this recording chose on the way to those, by the key of the
        choice. They are saved, so that a resumed study need not choose again.
    """

    source: Source
    folder: Path
    recipe: Recipe
    overwrite: bool
    in_study: bool
    shared: Lags | None = None
    choices: dict[str, Lags] = field(default_factory=dict)

    def choose_lags(self, decim: int | None) -> tuple[str, Lags]:
        """Find or recall the lags that suit this recording, and the choice's key."""
        with collecting_warnings():  # the analysis itself will give them
            recording = OpenRecording(self.source, self.recipe)
            key = work_key(recording.ingredients(), decim)
            saved = read_contents(self.folder).facts.get("choices", {})
            if key in saved and not self.overwrite:
                return key, Lags(*saved[key])
            return key, choose_lags(recording, decim)

    def run(self) -> Outcome:
        """Check the recording and write its outputs, unless they are up to date."""
        owner = str(self.source.label)
        # In a study, only a worker that outlived a killed run can be in the way.
        with (
            collecting_warnings() as warnings,
            open_folder(self.folder, wait=self.in_study) as folder,
        ):
            recording = OpenRecording(self.source, self.recipe)
            key = work_key(recording.ingredients(), self.shared, self.recipe.report)
            if folder.holds(owner, key) and not self.overwrite:
                cells = folder.contents.facts["cells"]
                return self.outcome("up to date", key=key, cells=cells)
            self._make_way(folder, owner, key)
            findings = analyse(recording, self.shared)
            cells = describe(findings, warnings())
            facts = {"cells": cells, "choices": self.choices}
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
