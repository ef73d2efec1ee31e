"""The public diagnosis, and what it returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.design import Design
from ..model.options import Align, ComponentCounts, Conditional, Options, Verbose
from ..model.request import Prepared, prepare
from ..results.summary import ReprMixin
from ..utils.checks import check_option
from ..utils.context import running
from ..utils.docs import fill_doc
from .evidence import Evidence, gather
from .findings import Finding, channel_columns, judge

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@fill_doc
def diagnose(
    data: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[Any] | None = None,
    events: Any = None,
    order: int | str = "bic",
    max_order: int | None = None,
    per_pair: bool = False,
    indices: tuple[Any, Any] | None = None,
    conditional: Conditional = False,
    nodes: Any = None,
    n_components: ComponentCounts = None,
    forward: Any = None,
    inverse: Any = None,
    orthogonalize: bool = False,
    window: float | None = None,
    align: Align = "auto",
    decim: int | str = "auto",
    remove_transients: bool = True,
    line_freq: str | float | None = "auto",
    remove_evoked: bool = True,
    detrend: str | int | None = "auto",
    difference: int = 0,
    n_jobs: int | None = None,
    verbose: Verbose = None,
) -> Diagnosis:
    """Check the assumptions of an analysis with these keywords, and say what to do.

    The data are cleaned and the models fitted as in :func:`granger`. The checks cover
    flat and copied channels, rank, stationarity (ADF, KPSS and amplitude), low-pass,
    hum, equipment delays, the order, samples per parameter, stability and whiteness,
    and how far the confirmed links hold between halves and at other orders.

    Parameters
    ----------
    %(data)s
    %(order)s
    %(models)s
    window : float | None
        The length of the analysis's windows in seconds. It limits the order and the
        samples per parameter. The other checks take all times together.
    %(cleaning)s
    %(running)s

    Returns
    -------
    Diagnosis
        The findings, with tables and a figure. Models that the analysis would refuse
        to fit give a finding, not an error.
    """
    options = Options.of(locals())
    with running(n_jobs, verbose):
        return diagnose_prepared(prepare(data, options))


def diagnose_prepared(prepared: Prepared, design: Design | None = None) -> Diagnosis:
    """Diagnose prepared data, with the given or with a new design."""
    return Diagnosis(gather(prepared, design))


class Diagnosis(ReprMixin):
    """How well some data meet the assumptions of an analysis.

    Attributes
    ----------
    findings : list of namedtuple
        The rows of :meth:`to_data_frame`.
    names : list of str
        The channels, or the components of nodes.
    order : int | ndarray | None
        The order of the models, or None if none could be chosen.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.findings: list[Finding] = judge(evidence)
        self.names: list[str] = evidence.names
        self.order: int | np.ndarray | None = evidence.fitted.order

    @property
    def warnings(self) -> list[str]:
        """The checks whose status is "warning"."""
        return [row.check for row in self.findings if row.status == "warning"]

    def to_data_frame(self, table: str = "findings") -> pd.DataFrame:
        """Make a table of the findings, or of the measurements on each channel.

        Parameters
        ----------
        table : "findings" | "channels"
            Whether a row is a check or a channel.

        Returns
        -------
        DataFrame
            Findings have the columns "check", "channel" (the worst first, where it
            applies), "value", "status" ("ok", "note", "warning" or "not checked"),
            "finding" and "advice".
        """
        import pandas as pd

        check_option("table", table, ("findings", "channels"))
        if table == "channels":
            return pd.DataFrame(channel_columns(self._evidence))
        return pd.DataFrame(self.findings)

    def summary(self) -> dict[str, str]:
        """State what needs attention, warnings first, and list the checks that pass.

        Returns
        -------
        dict of str
            The rows of the repr, as plain text.
        """
        seconds, sfreq = self._evidence.provenance.duration, self._evidence.sfreq
        rows = {"Data": f"{len(self.names)} signals, {seconds:.1f} s, {sfreq:g} Hz"}
        for row in sorted(self.findings, key=lambda row: row.status != "warning"):
            if row.status != "ok":
                where = f" [{row.channel}]" if row.channel else ""
                label = f"{row.status.capitalize()}, {row.check}"
                rows[label] = f"{row.finding}{where} {row.advice}"
        passed = (row.check for row in self.findings if row.status == "ok")
        return rows | {"Passed": ", ".join(passed) or "none"}

    def plot(self, axes: Any = None, show: bool = True) -> Figure:
        """Draw stationarity, amplitude, the spectrum, residuals and equipment delays.

        Parameters
        ----------
        axes : list of Axes | None
            Six axes to draw in, or four to leave out the delays. None makes a figure.
        show : bool
            Whether to show the figure.

        Returns
        -------
        matplotlib.figure.Figure
            The figure. Channels behind a warning are red, and the worst are named.
        """
        from .figure import plot_diagnosis

        return plot_diagnosis(self._evidence, axes, show)
