"""A result's section of a report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import mne

from ..results import Interactions, Result
from ..results.base import check_result
from . import markup
from .conclusions import cautions, corrections, findings
from .methods import describe_search, methods_paragraph
from .tables import provenance_rows, strongest_links

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    # The parts of a section by their headings: HTML, or a figure and its caption.
    Contents = Mapping[str, str | tuple[Figure, str]]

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
    result: Result,
    report: mne.Report,
    *,
    title: str | None = None,
    diagnosis: Any = None,
    interactions: Interactions | None = None,
    warnings: Iterable[str] = (),
) -> None:
    """Add a section with conclusions, figures, links, diagnostics and methods.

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
        What ``diagnose`` returned for the same data. Its warnings join the
        conclusions, and its table and figure are added.
    interactions : Interactions | None
        What ``find_interactions`` returned for the same data, to show first.
    warnings : list of str
        Further warnings to show among the conclusions.
    """
    import matplotlib.pyplot as plt

    from ..viz import standard_figures

    _check_arguments(result, report, title, diagnosis, interactions)
    table = (
        None if diagnosis is None else markup.blank_missing(diagnosis.to_data_frame())
    )
    given = [warnings] if isinstance(warnings, str) else list(warnings)
    # All content comes first, so that an error leaves the report as it was.
    with ExitStack() as open_figures:

        def captioned(figure: Figure, caption: str) -> tuple[Figure, str]:
            open_figures.callback(plt.close, figure)
            return figure, caption

        contents: dict[str, str | tuple[Figure, str]] = {
            "Conclusions": _conclusions(result, table, interactions, given)
        }
        if interactions is not None and len(interactions):
            caption = "Each row is one interaction between two sources."
            contents["Interactions"] = captioned(interactions.plot(show=False), caption)
            contents["Table of interactions"] = markup.frame(
                interactions.to_data_frame()
            )
        figures = standard_figures(result)
        for name, (heading, caption) in FIGURES.items():
            if name in figures:
                contents[heading] = captioned(figures[name], caption)
        contents |= _tables(result, table)
        if diagnosis is not None:
            contents["Diagnostic plots"] = captioned(diagnosis.plot(show=False), "")
        contents["Methods"] = _methods(result, interactions)
        add_section(report, title or "Granger causality", contents)


def add_section(report: mne.Report, title: str, contents: Contents) -> None:
    """Add HTML and figures under a title, which gets a number if it is taken."""
    taken = report.get_contents()[0]  # MNE would merge sections of one name
    numbered = (f"{title} ({number})" for number in range(2, len(taken) + 2))
    section = next(name for name in (title, *numbered) if name not in taken)
    # MNE escapes titles and captions itself, but not the argument of add_html.
    where: dict[str, Any] = {"section": section, "tags": ("granger",)}
    for heading, content in contents.items():
        if isinstance(content, str):
            report.add_html(content, heading, **where)
            continue
        figure, caption = content
        # MNE shears an image whose width falls a rounding error short of whole pixels.
        width, height = ((round(side) + 0.25) / figure.dpi for side in figure.bbox.size)
        figure.set_size_inches(width, height)
        report.add_figure(figure, heading, caption=caption or None, **where)


def _check_arguments(
    result: Any, report: Any, title: Any, diagnosis: Any, interactions: Any
) -> None:
    check_result(result)
    is_diagnosis = hasattr(diagnosis, "to_data_frame") and hasattr(diagnosis, "plot")
    arguments = (
        ("report", report, isinstance(report, mne.Report), "an mne.Report"),
        ("title", title, isinstance(title, str | None), "a string or None"),
        ("diagnosis", diagnosis, diagnosis is None or is_diagnosis, "from diagnose()"),
        (
            "interactions",
            interactions,
            interactions is None or isinstance(interactions, Interactions),
            "from find_interactions()",
        ),
    )
    for name, value, valid, expected in arguments:
        if not valid:
            raise TypeError(f"{name} must be {expected}, got {type(value).__name__}.")


def _conclusions(
    result: Result,
    diagnostics: pd.DataFrame | None,
    interactions: Interactions | None,
    warnings: list[str],
) -> str:
    found = [] if interactions is None else interactions.conclusions()
    warnings = [*cautions(result, diagnostics), *warnings]
    boxes = (
        markup.box("Interacting sources", found, "success"),
        markup.box("Warnings", warnings, "warning"),
        markup.box("Links", findings(result), "primary"),
        markup.box("What was done to the data", corrections(result.provenance), "info"),
    )
    return "".join(boxes)


def _tables(result: Result, diagnostics: pd.DataFrame | None) -> dict[str, str]:
    caption, columns = strongest_links(result)
    return {
        "Strongest links": markup.element("p", caption) + markup.table(columns),
        "Summary": markup.facts(result.summary()),
        "Diagnostics": markup.facts(provenance_rows(result))
        + ("" if diagnostics is None else markup.frame(diagnostics)),
    }


def _methods(result: Result, interactions: Interactions | None) -> str:
    paragraphs = [methods_paragraph(result)]
    if interactions is not None:
        paragraphs.append(interactions.methods())
    return markup.methods(paragraphs)


def add_interactions(
    found: Interactions, report: mne.Report, *, title: str | None = None
) -> None:
    """Add a section with the conclusions, the figure, the table and the methods.

    Parameters
    ----------
    report : mne.Report
        The report, which is changed in place.
    title : str | None
        The title of the section, "Interacting sources" by default.
    """
    import matplotlib.pyplot as plt

    if not isinstance(report, mne.Report):
        raise TypeError(f"report must be an mne.Report, got {type(report).__name__}.")
    steps = corrections(found.provenance)
    contents: dict[str, Any] = {
        "Conclusions": markup.box("Interacting sources", found.conclusions(), "success")
        + markup.box("What was done to the data", steps, "info")
    }
    if len(found):
        figure, frame = found.plot(show=False), found.to_data_frame()
        plt.close(figure)
        contents["Interactions"] = figure, "Each row is one interaction."
        contents["Table of interactions"] = markup.frame(frame)
    contents["Methods"] = markup.methods([describe_search(found)])
    add_section(report, title or "Interacting sources", contents)
