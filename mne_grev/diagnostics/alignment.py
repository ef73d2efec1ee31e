"""The finding on equipment delays, and its two panels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..inputs.alignment import Alignment
from ..results.records import AlignmentRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OUTCOMES = {
    "none found": ("ok", "Nothing to do."),
    "corrected": (
        "note",
        "The analyses do this by default. Before a re-reference, ICA or an inverse "
        "solution, call align_channels() yourself.",
    ),
    "unresolved": (
        "warning",
        "Call align_channels() on the data as recorded, or mark those channels as bad.",
    ),
    "not checked": (
        "not checked",
        "Delays between channels give links that time reversal confirms. Pass all "
        "channels with align='auto' and choose with picks=, or give known delays.",
    ),
}
_NOT_ASKED = AlignmentRecord(summary="Equipment delays were not checked.")
_MOST_TICKS = 12


def alignment_finding(record: AlignmentRecord | None) -> tuple[float, str, str, str]:
    """Return the delays' spread in seconds, the finding, its status and advice."""
    record = record or _NOT_ASKED
    spread = np.ptp(list(record.measured.values())) if record.measured else np.nan
    return float(spread), record.summary, *_OUTCOMES[record.status]


def draw_alignment(
    delay_axes: Axes, phase_axes: Axes, record: AlignmentRecord | None, sfreq: float
) -> None:
    """Draw each channel's delay, and the phase lags that were removed."""
    record = record or _NOT_ASKED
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
    from ..viz.figure import BLUE, GREY, ORANGE, RED

    removed, shaped, doubtful = (
        np.isin(names, list(some))
        for some in (record.delays, record.sines, record.doubtful)
    )
    kinds = [
        ("Not evident, left in", GREY, ~removed),
        ("Delay removed", BLUE, removed & ~shaped & ~doubtful),
        ("Other filter too", ORANGE, shaped & ~doubtful),
        ("Not removed in full", RED, doubtful),
    ]
    return [kind for kind in kinds if kind[2].any()]


def _draw_delays(ax: Axes, record: AlignmentRecord, sfreq: float) -> None:
    from ..viz.figure import PLAIN, legend, shorten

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
