"""A result's section of a report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import mne

from ..schema.protocols import LinkResult
from . import markup
from .methods import methods_paragraph
from .references import cited_in
from .tables import provenance_rows, strongest_links

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TAGS = ("granger",)
FIGURES = {
    "comparison": (
        "Before and after the check",
        "Left: links that pass the GC test. Right: those that time reversal confirms.",
    ),
    "graph": ("Graph", "Arrows run from source to target."),
    "matrix": ("Matrix", "Each row is a source and each column a target."),
    "flow": ("Flow", "What each node sends or receives, summed over its links."),
    "spectra": ("Spectra", "Each panel is one link, from source to target."),
    "time_course": ("Time course", "Each value lies at the centre of its window."),
    "time_frequency": ("Time and frequency", "All panels share one colour scale."),
}


def add_to_report(
    result: LinkResult,
    report: mne.Report,
    *,
    title: str | None = None,
    diagnosis: Any = None,
) -> None:
    """Add a section with findings, figures, links, diagnostics and methods.

    Parameters
    ----------
    result : Result
        Any result with links.
    report : mne.Report
        The report, which is changed in place.
    title : str | None
        The title of the section, "Granger causality" by default. A title that the
        report already has gets a number, so nothing is replaced or mixed up.
    diagnosis : Diagnosis | None
        What ``diagnose`` returned for the same data. Its table and figure are added.
    """
    import matplotlib.pyplot as plt

    from ..viz import standard_figures

    if not isinstance(report, mne.Report):
        raise TypeError(f"report must be an mne.Report, got {type(report).__name__}.")
    if title is not None and not isinstance(title, str):
        raise TypeError(f"title must be a string or None, got {title!r}.")
    # All content comes first, so that an error leaves the report as it was.
    texts = _texts(result, diagnosis)
    figures = standard_figures(result)
    try:
        if diagnosis is not None:
            figures["diagnosis"] = diagnosis.plot(show=False)
        _add(report, _unused(report, title or "Granger causality"), texts, figures)
    finally:
        for figure in figures.values():
            plt.close(figure)


def _texts(result: LinkResult, diagnosis: Any) -> dict[str, str]:
    paragraph = methods_paragraph(result)
    caption, columns = strongest_links(result)
    diagnostics = markup.facts(provenance_rows(result))
    if diagnosis is not None:
        if not (hasattr(diagnosis, "to_data_frame") and hasattr(diagnosis, "plot")):
            raise TypeError(
                "diagnosis must be what diagnose() returned, got "
                f"{type(diagnosis).__name__}."
            )
        frame = diagnosis.to_data_frame().astype(object).fillna("")
        diagnostics += markup.table({name.capitalize(): frame[name] for name in frame})
    references = markup.element("h6", "References") + markup.bullets(
        cited_in(paragraph)
    )
    return {
        "Summary": markup.facts(result.summary()),
        "Strongest links": markup.element("p", caption) + markup.table(columns),
        "Diagnostics": diagnostics,
        "Methods": markup.element("p", paragraph) + references,
    }


def _unused(report: mne.Report, title: str) -> str:
    """Number a title that is taken, since MNE merges sections of one name."""
    taken = report.get_contents()[0]
    numbered = (f"{title} ({number})" for number in range(2, len(taken) + 2))
    return next(name for name in (title, *numbered) if name not in taken)


def _add(
    report: mne.Report, section: str, texts: dict[str, str], figures: dict[str, Figure]
) -> None:
    for figure in figures.values():
        # MNE shears an image whose width falls a rounding error short of whole pixels.
        width, height = ((round(side) + 0.25) / figure.dpi for side in figure.bbox.size)
        figure.set_size_inches(width, height)
    # MNE escapes titles and captions itself, but not the argument of add_html.
    where: dict[str, Any] = {"section": section, "tags": _TAGS}
    report.add_html(texts["Summary"], "Summary", **where)
    for name, (title, caption) in FIGURES.items():
        if name in figures:
            report.add_figure(figures[name], title, caption=caption, **where)
    for title in ("Strongest links", "Diagnostics"):
        report.add_html(texts[title], title, **where)
    if "diagnosis" in figures:
        report.add_figure(figures["diagnosis"], "Diagnostic plots", **where)
    report.add_html(texts["Methods"], "Methods", **where)
