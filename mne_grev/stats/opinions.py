"""The phase slope index, and second opinions on the strongest links of a check."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..model.analysis import analyse
from ..model.design import Design
from ..model.frequencies import make_axis
from ..model.options import METHODS, Options, Thresholds
from ..model.plan import plan
from ..model.request import Prepared
from ..preprocessing.channels import FilteredBands
from ..report.section import MOST_LINKS, ranked_cells
from ..results import PhaseSlopeResult, Result, ReversalCheck, TrialResults
from ..results.axes import check_bands
from .check import check_design, run_check

# Beside a check without bands, the index takes the classical range of EEG, in Hz.
_BROADBAND = 1.0, 45.0


def run_phase_slope(
    prepared: Prepared, thresholds: Thresholds
) -> PhaseSlopeResult | TrialResults[PhaseSlopeResult]:
    """Measure the index in prepared data, and record what decides its tests."""
    check_bands(prepared.options.bands, prepared.recording.sfreq)
    design = plan(prepared, phase=True)
    _check_widths(design)
    # The index needs no noise in a low-pass's stop band, so the record names none.
    filling = prepared.pipeline.find(FilteredBands)
    unused = filling and filling.describe()
    steps = [step for step in prepared.provenance.steps if step != unused]
    return analyse(
        PhaseSlopeResult,
        replace(prepared, provenance=replace(prepared.provenance, steps=steps)),
        design,
        alpha=float(thresholds.alpha),
        correction=thresholds.correction or "none",
    )


def _check_widths(design: Design) -> None:
    assert design.axis is not None and design.axis.bands is not None
    freqs = design.axis.freqs
    for name, (low, high) in design.axis.bands.items():
        if np.count_nonzero((freqs >= low) & (freqs <= high)) < 2:
            raise ValueError(
                f"Band {name!r} is too narrow to have a slope. Make it wider than the "
                "tapers' bandwidth."
            )


def second_opinions(prepared: Prepared, check: ReversalCheck) -> list[Result]:
    """Judge the links that a check's report lists by multitapers and by the index.

    Both directions of those pairs are tested, and corrected for over these alone. The
    index is pairwise even beside a conditional check.
    """
    listed = np.zeros(prepared.network.wanted.shape, bool)
    listed[*(index[:MOST_LINKS] for index in ranked_cells(check)[1][:2])] = True
    network = replace(prepared.network, wanted=listed | listed.T)
    thresholds = Thresholds(check.alpha, "fdr", check.rule)
    defaults = {name: getattr(Options, name) for name in METHODS["var"]}
    options = replace(prepared.options, method="multitaper", **defaults)
    settings = replace(
        prepared.settings, method="multitaper", order=None, estimator=None
    )
    request = replace(prepared.request, options=options)
    tapered = replace(prepared, request=request, network=network, settings=settings)

    sfreq = prepared.recording.sfreq
    top = min(_BROADBAND[1], sfreq / options.plain_decim / 2)
    bands = check.bands or {"broadband": (_BROADBAND[0] * top / _BROADBAND[1], top)}
    in_bands = replace(
        tapered,
        request=replace(
            request,
            options=replace(options, bands=bands),
            axis=make_axis(sfreq, bands=bands),
        ),
        network=network.pairwise(),
        settings=replace(settings, conditional=False),
    )
    found = [
        run_check(tapered, check_design(tapered, thresholds), thresholds),
        run_phase_slope(in_bands, thresholds),
    ]
    return [each for each in found if isinstance(each, Result)]
