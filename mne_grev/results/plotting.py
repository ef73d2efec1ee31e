"""The plot methods of a result. The drawing itself is in :mod:`mne_grev.viz`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..schema.protocols import LinkResult


class PlotMethods:
    """The methods that show a result. They import matplotlib only when called."""

    def plot_matrix(
        self: LinkResult, measure: str | None = None, **kwargs: Any
    ) -> Figure:
        """Draw the links as a matrix, sources down and targets across.

        See :func:`mne_grev.viz.plot_matrix` for the parameters.
        """
        from ..viz import plot_matrix

        return plot_matrix(self, measure, **kwargs)

    def plot_graph(
        self: LinkResult, measure: str | None = None, **kwargs: Any
    ) -> Figure:
        """Draw the links as arrows, on a head, brain, plane or circle.

        See :func:`mne_grev.viz.plot_graph` for the parameters.
        """
        from ..viz import plot_graph

        return plot_graph(self, measure, **kwargs)

    def plot_spectra(
        self: LinkResult, measure: str | None = None, **kwargs: Any
    ) -> Figure:
        """Draw a measure against frequency, for all pairs or chosen ones.

        See :func:`mne_grev.viz.plot_spectra` for the parameters.
        """
        from ..viz import plot_spectra

        return plot_spectra(self, measure, **kwargs)

    def plot_time_course(
        self: LinkResult, measure: str | None = None, **kwargs: Any
    ) -> Figure:
        """Draw a measure against time.

        See :func:`mne_grev.viz.plot_time_course` for the parameters.
        """
        from ..viz import plot_time_course

        return plot_time_course(self, measure, **kwargs)

    def plot_time_frequency(
        self: LinkResult, measure: str | None = None, **kwargs: Any
    ) -> Figure:
        """Draw a measure against time and frequency.

        See :func:`mne_grev.viz.plot_time_frequency` for the parameters.
        """
        from ..viz import plot_time_frequency

        return plot_time_frequency(self, measure, **kwargs)

    def plot_flow(
        self: LinkResult, measure: str | None = None, **kwargs: Any
    ) -> Figure:
        """Draw what each node sends or receives, on the head or as bars.

        See :func:`mne_grev.viz.plot_flow` for the parameters.
        """
        from ..viz import plot_flow

        return plot_flow(self, measure, **kwargs)

    def add_to_report(self: LinkResult, report: Any, **kwargs: Any) -> None:
        """Add conclusions, figures, the strongest links and methods to a report.

        See :func:`mne_grev.report.add_to_report` for the parameters.
        """
        from ..report import add_to_report

        add_to_report(self, report, **kwargs)
