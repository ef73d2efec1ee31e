"""The public diagnosis."""

from __future__ import annotations

from typing import Any

from ..analysis.keywords import shared_keywords
from ..analysis.options import Options
from ..analysis.preparing import Prepared, prepare, running
from .diagnosis import Diagnosis
from .evidence import gather


@shared_keywords
def diagnose(data: Any, **keywords: Any) -> Diagnosis:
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
    options = Options(**keywords)
    with running(options):
        return diagnose_prepared(prepare(data, options))


def diagnose_prepared(prepared: Prepared) -> Diagnosis:
    """Diagnose data that are prepared, with or without their order."""
    return Diagnosis(gather(prepared))
