"""What is written: a recording's results, figures and report, and a study's tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mne
import numpy as np
import pandas as pd

from ..diagnostics import Diagnosis
from ..results import Result, ReversalCheck, read_granger, write_csv
from ..results.interactions import Interactions
from ..results.records import plain
from .folder import read_contents

RESULT, INTERACTIONS, REPORT = "check-grev.h5", "interactions-grev.h5", "report.html"
RECORDING_TABLE, LINK_TABLE = "group.csv", "group-links.csv"
# Every check writes these, so they are tested for conflicts before the work starts.
CHECK_OUTPUTS = (
    *(RESULT, "links.csv", "diagnostics.csv", REPORT),
    *("matrix.png", "graph.png", "comparison.png", "flow.png", "diagnosis.png"),
)

_DPI = 200  # The files are fit for print. The report shows them at half the size.
_VERDICTS = ["significant", "confirmed", "spurious", "undecided"]
_MEASURES = ["gc", "gc_bias", "mtrgc", "trgc"]


@dataclass(frozen=True)
class Findings:
    """The results of one recording. A part that failed or was not made is None."""

    check: ReversalCheck
    diagnosis: Diagnosis | None
    interactions: Interactions | None = None
    opinions: Sequence[Result] = ()

    def write_data(self, folder: Path) -> None:
        """Write the results and their tables."""
        self.check.save(folder / RESULT)
        self.check.to_csv(folder / "links.csv")
        if self.diagnosis is not None:
            write_csv(self.diagnosis.to_data_frame(), folder / "diagnostics.csv")
        if self.interactions is not None:
            self.interactions.save(folder / INTERACTIONS)
            write_csv(self.interactions.to_data_frame(), folder / "interactions.csv")

    def write_report(self, folder: Path, title: str, warnings: Sequence[str]) -> None:
        """Write the report and its figures."""
        with open_report(folder / REPORT, title) as report:
            self.check.add_to_report(
                report,
                diagnosis=self.diagnosis,
                interactions=self.interactions,
                opinions=self.opinions,
                warnings=warnings,
            )

    def table_cells(self, warnings: Sequence[str]) -> dict[str, Any]:
        """Return this recording's cells in the table of recordings."""
        check, found = self.check, self.interactions
        alignment = check.provenance.alignment
        cells = {
            "sfreq": check.sfreq,
            "duration": check.provenance.duration,
            "n_nodes": len(check.names),
            "order": np.max(check.order),
            "n_tests": check.computed.sum(),
            **{f"n_{name}": check.masks[name].sum() for name in _VERDICTS},
            "n_interactions": None if found is None else int(found.stable.sum()),
            "alignment": alignment and alignment.status,
            "diagnostics": "; ".join(getattr(self.diagnosis, "warnings", ())),
            "warnings": " ".join(warnings),
        }
        return plain(cells)


def _save_png(image: Any, path: Path) -> None:
    """Save an image in 256 colours, which takes a third of the time and space."""
    from PIL import Image

    image.quantize(method=Image.Quantize.FASTOCTREE).save(path, dpi=(_DPI, _DPI))


@contextmanager
def open_report(path: Path, title: str) -> Iterator[mne.Report]:
    """Give a report to fill, and save it with a PNG file of each figure beside it."""
    import matplotlib.pyplot as plt
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    from ..report.section import FIGURES

    names = {heading: name for name, (heading, _) in FIGURES.items()}
    names["Diagnostic plots"] = "diagnosis"

    # The class is defined here because mne.Report is slow to import.
    class Report(mne.Report):
        def add_figure(self, fig: Any, title: str, **keywords: Any) -> None:
            """Draw a figure once, for both its file and the report."""
            fig.set_dpi(_DPI)
            canvas = FigureCanvasAgg(fig)
            canvas.draw()
            image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            name = names.get(title, title.lower().replace(" ", "_"))
            _save_png(image, path.parent / f"{name}.png")
            with TemporaryDirectory() as folder:
                _save_png(image.reduce(2), small := Path(folder, "figure.png"))
                self.add_image(small, title, **keywords)

    with plt.ioff(), mne.use_log_level("warning"):
        report = Report(
            title=title, image_format="png", img_max_width=None, img_max_res=None
        )
        yield report
        report.save(path, open_browser=False)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What became of a recording. A study's record saves these fields as JSON.

    Attributes
    ----------
    label, file, root, entities
        Those of its :class:`RecordingFile`.
    folder : str
        The name of its folder.
    status : {"done", "up to date", "failed"}
        How its job ended.
    key : str | None
        The digest of the input and the settings that its outputs were made from.
    cells : dict
        Its :meth:`Findings.table_cells`.
    warnings : list of str
        The warnings that this run raised.
    error : str
        Why it failed.
    """

    label: str
    file: str
    root: str | None
    entities: dict[str, str]
    folder: str
    status: str
    key: str | None = None
    cells: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: str = ""


def read_outcomes(out: Path) -> list[Outcome]:
    """Return the latest outcome of each recording of the study in ``out``."""
    return [Outcome(**each) for each in read_contents(out).facts.get("outcomes", [])]


def recording_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Make a table with a row for each recording."""
    rows = [
        each.entities
        | each.cells
        | {"recording": each.folder, "file": each.file}
        | {"status": each.status, "error": each.error}
        for each in outcomes
    ]
    verdicts = [f"n_{name}" for name in _VERDICTS]
    counts = ["n_nodes", "order", "n_tests", *verdicts, "n_interactions"]
    columns = ["recording", *_entity_columns(outcomes), "file", "status", "sfreq"]
    columns += ["duration", *counts, "alignment", "diagnostics", "warnings", "error"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(counts, "Int64"))


def link_table(out: Path, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Count the verdicts and average the measures of each link, in each condition.

    Recordings share a condition if they differ only in subject and run.
    """
    conditions = [c for c in _entity_columns(outcomes) if c not in ("subject", "run")]
    keys, amounts = [*conditions, "source", "target"], ["n", *_VERDICTS, *_MEASURES]
    # Running totals keep only one recording's links in memory at a time.
    totals: dict[tuple[str, ...], pd.DataFrame] = {}
    for outcome in (each for each in outcomes if not each.error):
        check = read_granger(out / outcome.folder / RESULT)
        condition = {key: outcome.entities.get(key, "") for key in conditions}
        keys = [*conditions, *check.coords]
        table = check.to_data_frame().assign(n=1, **condition)[keys + amounts]
        group = tuple(condition.values())
        both = pd.concat([totals.get(group), table])
        totals[group] = both.groupby(keys, sort=False, as_index=False).sum()
    total = pd.concat([*totals.values()] or [pd.DataFrame(columns=keys + amounts)])
    total = total.reset_index(drop=True)
    columns = {key: total[key] for key in keys} | {"n_recordings": total["n"]}
    columns |= {f"n_{name}": total[name].astype(int) for name in _VERDICTS}
    columns |= {f"mean_{name}": total[name] / total["n"] for name in _MEASURES}
    return pd.DataFrame(columns)


def _entity_columns(outcomes: Iterable[Outcome]) -> list[str]:
    """List subject, session, task and run, and any other entity that occurs."""
    others = (key for outcome in outcomes for key in outcome.entities)
    return list(dict.fromkeys(["subject", "session", "task", "run", *others]))
