"""The results of single epochs or runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from ..schema.wording import count
from .base import Result
from .files import FileName, write_csv

if TYPE_CHECKING:
    import pandas as pd

R = TypeVar("R", bound=Result)


class TrialResults(list[R]):
    """What ``pool=False`` returns: a list with a result for each epoch or run."""

    def __repr__(self) -> str:
        kind = f" of {type(self[0]).__name__}" if self else ""
        return f"<TrialResults: a list{kind}, {count(len(self), 'item')}>"

    def to_data_frame(self, *, links: str = "all") -> pd.DataFrame:
        """Make one table of all results.

        Parameters
        ----------
        links : "all" | "significant" | "confirmed" | "spurious" | "undecided"
            The rows to keep.

        Returns
        -------
        DataFrame
            The columns are "epoch", "event", those of ``epochs.metadata``, and those
            of :meth:`Result.to_data_frame`. A metadata column whose name is taken
            gets the prefix ``metadata_``.
        """
        import pandas as pd

        tables = [result.to_data_frame(links=links) for result in self]
        if not tables:
            return pd.DataFrame()
        records = [result.provenance for result in self]
        epochs = pd.DataFrame([{"epoch": r.epoch, "event": r.event} for r in records])
        metadata = pd.DataFrame([record.metadata or {} for record in records])
        taken = {name: f"metadata_{name}" for name in (*epochs, *tables[0])}
        epochs = epochs.join(metadata.rename(columns=taken))
        repeated = epochs.loc[epochs.index.repeat([len(table) for table in tables])]
        return repeated.reset_index(drop=True).join(
            pd.concat(tables, ignore_index=True)
        )

    def to_csv(self, fname: FileName, overwrite: bool = False) -> None:
        """Write the table of :meth:`to_data_frame`, as :meth:`Result.to_csv` does.

        Parameters
        ----------
        fname : path-like
            The destination.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        write_csv(self.to_data_frame(), fname, overwrite=overwrite)
