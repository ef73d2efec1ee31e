"""A result's section of a report: its conclusions, figures, tables and methods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from ..results import FlowResult, Interactions, Result, ReversalCheck
from ..results.arrays import check_result, shown_measure
from ..results.axes import strongest_cells
from ..results.base import Estimates
from ..results.interactions import describe_band, describe_delay, doubts
from ..results.records import AlignmentRecord, Provenance
from ..results.summary import count, describe_gaps
from . import markup
from .methods import describe_search, methods_paragraph
from .opinions import check_opinions, side_by_side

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
_INTERACTIONS = (
    "Each row is one interaction between two sources. Faded rows did not recur in "
    "halves of the data, and are not findings. Brackets and discs are 95% intervals."
)

# The rows of a result's summary that state what it found.
_FINDINGS = (
    "Design",
    "Test",
    "Significant",
    "Confirmed",
    "Spurious",
    "Undecided",
    "Sensitivity",
    "Strongest",
    "EEG reference",
)

MOST_LINKS = 20  # about a screenful; to_data_frame() gives them all
_AXIS_HEADINGS = {
    "node": "Node",
    "source": "From",
    "target": "To",
    "freq": "Frequency (Hz)",
    "band": "Band",
    "time": "Time (s)",
}
_REASONS_TO_EXCLUDE = {
    "annotated": "in bad spans",
    "constant": "where all channels are constant",
    "transient": "in transients",
    "overlap": "repeated by overlapping epochs",
}


def add_to_report(
    result: Result,
    report: mne.Report,
    *,
    title: str | None = None,
    diagnosis: Any = None,
    interactions: Interactions | None = None,
    opinions: Sequence[Result] = (),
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
    opinions : list of ReversalCheck or PhaseSlopeResult
        For a check, other analyses of the same data, such as a check with
        ``method="multitaper"`` and ``phase_slope_index``. A table sets their verdicts
        on its strongest links side by side, and the conclusions say where they agree.
    warnings : list of str
        Further warnings to show among the conclusions.
    """
    import matplotlib.pyplot as plt

    from ..viz import standard_figures

    _check_arguments(result, report, title, diagnosis, interactions)
    check_opinions(result, opinions)
    agreement, opinion_table = _opinions(result, opinions)
    table = (
        None if diagnosis is None else markup.blank_missing(diagnosis.to_data_frame())
    )
    given = [warnings] if isinstance(warnings, str) else list(warnings)
    # Make all content before adding any, so that an error leaves the report as it was.
    with ExitStack() as open_figures:

        def captioned(figure: Figure, caption: str) -> tuple[Figure, str]:
            open_figures.callback(plt.close, figure)
            return figure, caption

        contents: dict[str, str | tuple[Figure, str]] = {
            "Conclusions": _conclusions(result, table, interactions, given, agreement)
        }
        if interactions is not None and len(interactions):
            figure = interactions.plot(show=False)
            contents["Interactions"] = captioned(figure, _INTERACTIONS)
            contents["Table of interactions"] = _interaction_table(interactions)
        figures = standard_figures(result)
        for name, (heading, caption) in FIGURES.items():
            if name in figures:
                contents[heading] = captioned(figures[name], caption)
        contents |= opinion_table | _tables(result, table)
        if diagnosis is not None:
            contents["Diagnostic plots"] = captioned(diagnosis.plot(show=False), "")
        contents["Methods"] = _methods(result, interactions, opinions)
        usual = "Phase slope index" if result.from_phase_slope else "Granger causality"
        _add_section(report, title or usual, contents)


def add_flow(
    result: FlowResult,
    report: mne.Report,
    *,
    title: str | None = None,
    warnings: Iterable[str] = (),
) -> None:
    """Add a section with the conclusions, the map, the table and the methods.

    Parameters
    ----------
    result : FlowResult
        A test of net outflow.
    report : mne.Report
        The report, which is changed in place.
    title : str | None
        The title of the section, "Net outflow" by default.
    warnings : list of str
        Further warnings to show among the conclusions.
    """
    import matplotlib.pyplot as plt

    if not isinstance(report, mne.Report):
        raise TypeError(f"report must be an mne.Report, got {type(report).__name__}.")
    given = [warnings] if isinstance(warnings, str) else list(warnings)
    figure = result.plot_flow(show=False)
    plt.close(figure)
    # Each node appears once, where its p-value is lowest.
    cells = strongest_cells(-result.measures["p"], result.computed, n_node_axes=1)
    cells = tuple(index[:MOST_LINKS] for index in cells)
    contents: Contents = {
        "Conclusions": markup.box("Net outflow", _findings(result), "primary")
        + markup.box("Warnings", [*_cautions(result, None), *given], "warning"),
        "Net outflow": (figure, "Red nodes send more than they receive, or more so."),
        "Clearest nodes": markup.table(_columns(result, cells)),
        "Methods": markup.methods([methods_paragraph(result)]),
    }
    _add_section(report, title or "Net outflow", contents)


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
    steps = _preparation(found.provenance)
    contents: dict[str, Any] = {
        "Conclusions": markup.box("Interacting sources", found.conclusions(), "success")
        + markup.box("What was done to the data", steps, "info")
    }
    if len(found):
        figure = found.plot(show=False)
        plt.close(figure)
        contents["Interactions"] = figure, _INTERACTIONS
        contents["Table of interactions"] = _interaction_table(found)
    contents["Methods"] = markup.methods([describe_search(found)])
    _add_section(report, title or "Interacting sources", contents)


def _interaction_table(found: Interactions) -> str:
    """Make a short table, which states no direction or delay that is not stable."""
    columns = defaultdict(list)
    for number, stable in enumerate(found.stable):
        directed = stable and found.directed[number]
        sign = "→" if directed else "↔" if stable and found.feedback[number] else "and"
        first, second = (_source_cell(found, number, end) for end in (0, 1))
        notes = [*([] if stable else ["Not stable."]), *doubts(found, number)]
        row = {"No.": str(number), "Sources": f"{first} {sign} {second}"}
        if found.stability is not None:
            row["Stability"] = f"{found.stability[number]:.2f}"
        row |= {
            "Band": describe_band(found, number),
            "Delay": describe_delay(found, number) if directed else "",
            "GC (back)": f"{found.gc[number]:.2g} ({found.gc_back[number]:.2g})",
            "Notes": " ".join(notes),
        }
        for heading, cell in row.items():
            columns[heading].append(cell)
    return markup.table(columns)


def _source_cell(found: Interactions, number: int, end: int) -> str:
    """Name a source, with the radius of its place if a dipole fits."""
    text = f"{found.sources[number, end]}: {found.source_names[number][end]}"
    if found.position_radii is None or found.dipolar is None:
        return text
    radius = found.position_radii[number, end]
    is_known = found.dipolar[number, end] and np.isfinite(radius)
    return f"{text} (± {1000 * radius:.0f} mm)" if is_known else text


def _add_section(report: mne.Report, title: str, contents: Contents) -> None:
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
    agreement: str,
) -> str:
    found = [] if interactions is None else interactions.conclusions()
    warnings = [*_cautions(result, diagnostics), *warnings]
    boxes = (
        markup.box("Interacting sources", found, "success"),
        markup.box("Warnings", warnings, "warning"),
        markup.box("Links", [*_findings(result), agreement], "primary"),
        markup.box(
            "What was done to the data", _preparation(result.provenance), "info"
        ),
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


def _opinions(result: Result, opinions: Sequence[Result]) -> tuple[str, dict[str, str]]:
    """Return the sentence on agreement and the part with its table, if there is any."""
    cells = tuple(index[:MOST_LINKS] for index in ranked_cells(result)[1])
    if not opinions or not len(cells[0]):
        return "", {}
    sentence, columns = side_by_side(result, opinions, list(zip(*cells, strict=True)))
    html = markup.element("p", sentence) + markup.table(
        _places(result, cells) | columns
    )
    return sentence, {"Second opinions": html}


def _methods(
    result: Result, interactions: Interactions | None, opinions: Sequence[Result]
) -> str:
    paragraphs = [methods_paragraph(each) for each in (result, *opinions)]
    if interactions is not None:
        paragraphs.append(interactions.methods())
    return markup.methods(paragraphs)


def _findings(result: Estimates) -> Iterator[str]:
    """State the verdicts on the links, and the strongest of them."""
    rows = result.summary()
    yield from (f"{name}: {rows[name]}." for name in _FINDINGS if name in rows)


def _cautions(result: Estimates, diagnosis: pd.DataFrame | None) -> Iterator[str]:
    """State what limits the findings, from the result and a table of diagnostics."""
    record, settings = result.provenance, result.settings
    if record.alignment and _leaves_doubt(record.alignment):
        yield record.alignment.summary
    checked = result.from_check or settings.measure in ("mtrgc", "trgc")
    if not (checked or result.from_phase_slope):
        yield "These links were not checked for volume conduction by time reversal."
    yield from (f"{why}: {names}." for why, names in describe_gaps(record).items())
    if diagnosis is not None:
        for row in diagnosis[diagnosis["status"] == "warning"].to_dict("records"):
            where = f" [{row['channel']}]" if row.get("channel") else ""
            check = row["check"][:1].upper() + row["check"][1:]
            yield f"{check}: {row['finding']}{where} {row['advice']}".strip()


def _preparation(record: Provenance) -> list[str]:
    """State what was done to the data, with the equipment first."""
    if record.alignment is None:
        return record.steps
    summary = record.alignment.summary
    first = [] if _leaves_doubt(record.alignment) else [summary]
    return first + [step for step in record.steps if step != summary]


def _leaves_doubt(alignment: AlignmentRecord) -> bool:
    return alignment.status == "unresolved" or bool(alignment.doubtful)


def ranked_cells(result: Result) -> tuple[str | None, tuple[np.ndarray, ...]]:
    """Name the best verdict that any link has, and rank those links by their peaks."""
    masks = result.masks
    found = (name for name in ("confirmed", "significant") if name in masks)
    kind = next((name for name in found if masks[name].any()), None)
    values = result.get_data(shown_measure(result))
    size = np.abs(values) if result.default_measure == "effect" else values
    return kind, strongest_cells(size, masks[kind] if kind else result.computed)


def _places(result: Estimates, cells: tuple[np.ndarray, ...]) -> dict[str, Any]:
    axes = zip(result.coords.items(), cells, strict=True)
    return {_AXIS_HEADINGS[dim]: labels[index] for (dim, labels), index in axes}


def strongest_links(result: Result) -> tuple[str, dict[str, Any]]:
    """Give a caption and the columns for the strongest links of the best verdict.

    A link with frequencies or times appears once, at its peak.
    """
    masks, (kind, ranked) = result.masks, ranked_cells(result)
    found = [name for name in ("confirmed", "significant") if name in masks]
    cells, total = tuple(index[:MOST_LINKS] for index in ranked), len(ranked[0])
    caption = count(total, f"{kind or 'computed'} link")
    if total > MOST_LINKS:
        caption = f"The {MOST_LINKS} strongest of {caption}"
    caption += ", each at its peak." if len(result.shape) > 2 else "."
    missing = [name for name in found if not masks[name].any()]
    none = f"No link is {missing[-1]}. " if missing else ""
    return none + caption, _columns(result, cells)


def _columns(result: Estimates, cells: tuple[np.ndarray, ...]) -> dict[str, Any]:
    """Give a table's columns for some entries of a result."""
    columns = _places(result, cells)
    for measure in _shown_measures(result):
        label = "Corrected p" if "corrected" in measure else result.get_label(measure)
        columns[label] = result._values(measure)[cells]
    if isinstance(result, ReversalCheck):
        columns["Verdict"] = result.verdict[cells]
    return columns


def _shown_measures(result: Estimates) -> list[str]:
    if isinstance(result, ReversalCheck):
        asymmetry = "trgc" if result.rule == "trgc" else "mtrgc"
        return ["gc", "gc_reversed", asymmetry, "p_link_corrected"]
    wanted = ["effect", "effect_size", "t", "p_corrected", "gc", "net_gc"]
    wanted += [result._checked_measure(), "p_gc_corrected", "share_confirmed"]
    wanted += ["psi", "imcoh", "p_psi_corrected"]
    return [name for name in wanted if name in result.measure_names]


def provenance_rows(result: Result) -> dict[str, str]:
    """Say what the result records about its data, beyond its summary."""
    record = result.provenance
    seconds = {why: record.excluded[key] for key, why in _REASONS_TO_EXCLUDE.items()}
    rows = {
        "Input": record.input,
        "Subject": record.subject,
        "Unbroken segments": record.n_segments and f"{record.n_segments:,}",
        "Blocks for tests and standard errors": record.n_blocks,
        "High-pass": record.highpass and f"{record.highpass:g} Hz",
        "Low-pass": record.lowpass and f"{record.lowpass:g} Hz",
        "Bandwidth of the models": record.bandwidth and f"{record.bandwidth:.4g} Hz",
        "Mains hum removed": ", ".join(f"{line:.4g} Hz" for line in record.line_freqs),
        "Data left out": "; ".join(f"{s:,.2f} s {k}" for k, s in seconds.items() if s),
    }
    return {label: str(value) for label, value in rows.items() if value}
