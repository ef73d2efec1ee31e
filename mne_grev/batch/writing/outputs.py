"""The files that show one recording's results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...diagnostics import Diagnosis
from ...results import ReversalCheck, write_csv
from ...results.interactions import Interactions

RESULT, INTERACTIONS, REPORT = "check-grev.h5", "interactions-grev.h5", "report.html"
FIGURES = ("matrix.png", "graph.png", "comparison.png", "flow.png", "diagnosis.png")
NAMES = (RESULT, "links.csv", "diagnostics.csv", REPORT, *FIGURES)


@dataclass(frozen=True)
class Findings:
    """The results of one recording."""

    check: ReversalCheck
    diagnosis: Diagnosis
    interactions: Interactions | None = None

    def write_data(self, folder: Path) -> None:
        """Write the results and their tables."""
        self.check.save(folder / RESULT)
        self.check.to_csv(folder / "links.csv")
        write_csv(self.diagnosis.to_data_frame(), folder / "diagnostics.csv")
        if self.interactions is not None:
            self.interactions.save(folder / INTERACTIONS)
            write_csv(self.interactions.to_data_frame(), folder / "interactions.csv")

    def write_report(self, folder: Path, title: str, warnings: Sequence[str]) -> None:
        """Write the report and its figures."""
        from .report import writing_report

        with writing_report(folder / REPORT, title) as report:
            self.check.add_to_report(
                report,
                diagnosis=self.diagnosis,
                interactions=self.interactions,
                warnings=warnings,
            )
