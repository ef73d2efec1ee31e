"""What :func:`mne_grev.check_files` returns."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from ..results import ReversalCheck, read_granger
from ..results.summary import ReprMixin
from .writing.outputs import RESULT
from .writing.tables import Outcome, recording_table

if TYPE_CHECKING:
    import pandas as pd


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
