"""The figure of a diagnosis."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from ..preprocessing.delays.step import Alignment
from ..results.records import AlignmentRecord
from ..viz.figure import (
    BLUE,
    GREY,
    ORANGE,
    PLAIN,
    RED,
    AxesLike,
    finish,
    legend,
    panels,
    shorten,
)
from .evidence import Evidence
from .findings import NOT_ASKED, PREDICTABLE, channel_columns

Columns = dict[str, np.ndarray]
_GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.8, "linestyle": "--"}
_MOST_LABELS, _MOST_TICKS = 3, 12


def plot_diagnosis(evidence: Evidence, axes: AxesLike, show: bool) -> Figure:
    """Draw the panels. Four given axes leave out the two on equipment delays."""
    count = 4 if axes is not None and np.size(np.asarray(axes, object)) == 4 else 6
    level, amplitude, spectrum, models, *delays = panels(
        axes, count, (4.6, 3.3), columns=2
    )
    if delays:
        draw_alignment(
            delays[0], delays[1], evidence.provenance.alignment, evidence.sfreq
        )
    columns = channel_columns(evidence)
    _level(level, columns)
    _amplitude(amplitude, evidence, columns)
    _spectrum(spectrum, evidence)
    _models(models, columns)
    for ax in level, amplitude, spectrum, models, *delays:
        ax.spines[["top", "right"]].set_visible(False)
    return finish(level, show)


def _scatter(ax: Axes, columns: Columns, x: str, y: str, marked: np.ndarray) -> None:
    """Draw a dot for each signal, and name the highest of the marked ones."""
    xs, ys = columns[x], columns[y]
    if not np.isfinite(xs + ys).any():
        ax.text(0.5, 0.5, "Not checked", ha="center", transform=ax.transAxes)
        return
    ax.scatter(xs, ys, 16, np.where(marked, RED, BLUE), alpha=0.75, linewidths=0)
    ax.margins(0.12)
    named: list[int] = []
    for i in np.argsort(-ys):
        near = np.abs(ys[named] - ys[i]) < 0.06 * np.nanmax(ys)
        if marked[i] and not near.any() and len(named) < _MOST_LABELS:
            named.append(i)
            _name(ax, columns["channel"][i], xs[i], ys[i])


def _name(ax: Axes, name: str, x: float, y: float) -> None:
    where: dict[str, Any] = {
        "xytext": (-4, 3),
        "textcoords": "offset points",
        "ha": "right",
    }
    ax.annotate(shorten(name, 20), (x, y), fontsize=8, **where, **PLAIN)


def _level(ax: Axes, columns: Columns) -> None:
    _scatter(ax, columns, "adf_statistic", "kpss_statistic", columns["level_drifts"])
    ax.axvline(-2.86, **_GUIDE)
    ax.axhline(0.463, **_GUIDE)
    ax.set_title("Level, with the 5% limits of both tests", fontsize=10)
    ax.set(xlabel="ADF statistic", ylabel="KPSS statistic")


def _amplitude(ax: Axes, evidence: Evidence, columns: Columns) -> None:
    """Draw the profile along the recording or the epoch, whichever changes more."""
    ratios = {
        key: np.nan_to_num(evidence.amplitude_ratio(key)) for key in evidence.amplitude
    }
    axis = max(ratios, key=lambda key: ratios[key].max())
    rms = evidence.amplitude[axis][0].clip(1e-2, 1e2)
    marked = columns["amplitude_drifts"]
    place = (np.arange(rms.shape[1]) + 0.5) / rms.shape[1]
    for rows, colour in (~marked & ~evidence.flat, BLUE), (marked, RED):
        ax.plot(place, rms[rows].T, color=colour, linewidth=0.8, alpha=0.5)
    if marked[worst := ratios[axis].argmax()]:
        part = np.abs(np.log(rms[worst])).argmax()
        _name(ax, evidence.names[worst], place[part], rms[worst, part])
    reach = 1.3 * max(2, rms.max(), 1 / rms.min())
    ax.set_yscale("log", base=2)
    ax.set(xlim=(0, 1), ylim=(1 / reach, reach), ylabel="RMS over its median")
    ax.set_xlabel(f"Position in the {axis}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter("{x:.3g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set_title("Amplitude of each signal", fontsize=10)


def _spectrum(ax: Axes, evidence: Evidence) -> None:
    freqs, power = evidence.spectrum
    ax.plot(freqs, 10 * np.log10(power / power.max()), color=BLUE, linewidth=1)
    nyquist, lowpass = evidence.sfreq / 2, evidence.provenance.lowpass or np.inf
    marks = {
        "Low-pass": ([lowpass] if lowpass < nyquist else [], "0.2", "--"),
        "Hum, removed": (evidence.provenance.line_freqs, "0.45", ":"),
        "Hum, remaining": (evidence.lines_left, RED, ":"),
    }
    entries = {
        label: ax.axvline(line, color=colour, linestyle=style, linewidth=1)
        for label, (lines, colour, style) in marks.items()
        for line in lines
    }
    legend(ax, dict(entries), loc="lower left")
    ax.set(xlim=(0, nyquist), xlabel="Frequency (Hz)", ylabel="Power (dB from peak)")
    ax.set_ylim(bottom=min(ax.get_ylim()[0], -20))
    ax.set_title("Median spectrum after cleaning", fontsize=10)


def _models(ax: Axes, columns: Columns) -> None:
    marked = columns["not_white"] | (columns["largest_root"] >= 1)
    _scatter(ax, columns, "largest_root", "residual_share", marked)
    ax.axvline(1, **_GUIDE)
    ax.axhline(PREDICTABLE, **_GUIDE)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.locator_params(axis="x", nbins=5)
    ax.set(
        xlabel="Largest root (stable below 1)", ylabel="Predictable residual variance"
    )
    ax.set_title("Each signal's worst model", fontsize=10)


def draw_alignment(
    delay_axes: Axes, phase_axes: Axes, record: AlignmentRecord | None, sfreq: float
) -> None:
    """Draw each channel's delay, and the phase lags that were removed."""
    record = record or NOT_ASKED
    delay_axes.set_title("Equipment delay of each channel", fontsize=10)
    phase_axes.set_title("Phase lag removed from each channel", fontsize=10)
    if record.measured:
        _draw_delays(delay_axes, record, sfreq)
    else:
        _say(delay_axes, "Not checked")
    if record.delays:
        _draw_phases(phase_axes, record, sfreq)
    else:
        _say(phase_axes, "Nothing removed" if record.measured else "Not checked")


def _say(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, ha="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])


def _kinds(
    record: AlignmentRecord, names: list[str]
) -> list[tuple[str, str, np.ndarray]]:
    """Return a label, a colour and the marked channels for each outcome that occurs."""
    other = record.alternative or record
    removed, possible, shaped, doubtful = (
        np.isin(names, list(some))
        for some in (record.delays, other.delays, other.sines, record.doubtful)
    )
    kinds = [
        ("Not evident, left in", GREY, ~removed & ~possible & ~doubtful),
        ("Delay removed", BLUE, removed & ~shaped & ~doubtful),
        (
            "Checked with and without",
            ORANGE,
            possible & (shaped | ~removed) & ~doubtful,
        ),
        ("Not removed in full", RED, doubtful),
    ]
    return [kind for kind in kinds if kind[2].any()]


def _draw_delays(ax: Axes, record: AlignmentRecord, sfreq: float) -> None:

    names, delays = list(record.measured), 1e3 * np.array([*record.measured.values()])
    dots = {
        label: ax.scatter(np.flatnonzero(rows), delays[rows], 16, colour, linewidths=0)
        for label, colour, rows in _kinds(record, names)
    }
    legend(ax, dict(dots), loc="best")
    # A tenth of a sample each way, so that noise is not blown up.
    ax.update_datalim([(0, -100 / sfreq), (0, 100 / sfreq)])
    ax.autoscale_view()
    ticks = np.unique(np.linspace(0, len(names) - 1, _MOST_TICKS).round().astype(int))
    labels = [shorten(names[tick], 10) for tick in ticks]
    ax.set_xticks(ticks, labels, rotation=90, fontsize=8, **PLAIN)
    ax.set(xlabel="Channel, in the file's order", ylabel="Delay (ms)")


def _draw_phases(ax: Axes, record: AlignmentRecord, sfreq: float) -> None:
    names, freqs = list(record.delays), np.linspace(0, record.fmax or sfreq / 2, 100)
    phases = Alignment(record, names, sfreq).response.phases(2 * np.pi * freqs / sfreq)
    for _, colour, rows in _kinds(record, names):
        ax.plot(freqs, phases[:, rows], color=colour, linewidth=0.8, alpha=0.6)
    ax.set(xlim=(0, freqs[-1]), xlabel="Frequency (Hz)", ylabel="Phase lag (rad)")
