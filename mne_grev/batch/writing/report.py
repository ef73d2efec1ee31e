"""A report that saves its figures as files too, so that each is drawn once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import mne
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ...report.section import FIGURES

_NAMES = {title: name for name, (title, _) in FIGURES.items()}
_NAMES["Diagnostic plots"] = "diagnosis"
_DPI = 200


class SavingReport(mne.Report):
    """Writes each figure to a folder for print, and shows it at half the size."""

    def __init__(self, folder: Path, title: str) -> None:
        super().__init__(
            title=title, image_format="png", img_max_width=None, img_max_res=None
        )
        self._figure_folder = folder

    def add_figure(self, fig: Any, title: str, **keywords: Any) -> None:
        """Draw a figure, save it, and add its pixels."""
        fig.set_dpi(_DPI)
        canvas = FigureCanvasAgg(fig)
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        name = _NAMES.get(title, title.lower().replace(" ", "_"))
        image.save(self._figure_folder / f"{name}.png", dpi=(_DPI, _DPI))
        super().add_figure(np.asarray(image.reduce(2)), title, **keywords)


@contextmanager
def writing_report(path: Path, title: str) -> Iterator[mne.Report]:
    """Give a report to fill, and save it with its figures beside it."""
    with plt.ioff(), mne.use_log_level("warning"):
        report = SavingReport(path.parent, title)
        yield report
        report.save(path, open_browser=False)
