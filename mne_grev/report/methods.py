"""Paragraphs for a paper's methods section, written from what a result records."""

from __future__ import annotations

from collections.abc import Iterator

from ..results import FlowResult, Interactions, ReversalCheck
from ..results.arrays import check_result
from ..results.base import Estimates
from ..results.significance import Effects, Thresholded
from ..results.summary import (
    count,
    describe_bands,
    describe_order,
    describe_rates,
    describe_tapers,
)
from .designs import describe_test
from .references import cited_in

_CRITERIA = {
    "aic": "Akaike's information criterion",
    "bic": "the Bayesian information criterion",
    "hq": "the Hannan-Quinn criterion",
}
_GC_TESTS = {
    "robust": "a score test on blocks of the data that is robust to unequal variance",
    "f": "the F-test",
    "pegc": "the predictive-error test (PEGC; Chvosteková et al., 2021)",
}
_RULES = {
    "mtrgc": "its mTRGC was significantly above zero",
    "trgc": "net GC minus time-reversed net GC (TRGC) was significantly above zero",
    "sign": "GC exceeded time-reversed GC, with no test of that difference "
    "(GC+mTRGC*; Chvosteková et al., 2021)",
}
_CORRECTIONS = {
    "fdr": "the false discovery rate controlled (Benjamini and Hochberg, 1995)",
    "holm": "the family-wise error rate controlled by Holm's method (Holm, 1979)",
    "bonferroni": "Bonferroni correction",
}
_REFERENCES = {
    "average": "The EEG had the average reference.",
    "as recorded": "The EEG had the reference of the recording.",
    "custom": "The EEG had been re-referenced, though not to the channels' average.",
}


def methods_text(result: Estimates) -> str:
    """Write a methods paragraph with the settings used, and the references it cites.

    Parameters
    ----------
    result : Result | FlowResult
        Any result with links, or a test of net outflow.

    Returns
    -------
    text : str
        Plain text: the paragraph, a blank line, and a reference on each line.
    """
    paragraph = methods_paragraph(result)
    return "\n".join([paragraph, "", "References", *cited_in(paragraph)])


def methods_paragraph(result: Estimates) -> str:
    """Write the paragraph alone."""
    if not isinstance(result, FlowResult):
        check_result(result)
    parts = [
        _analysis,
        _data,
        _nodes,
        _model,
        _axes,
        _windows,
        _tests,
        _decisions,
        _edits,
    ]
    if result.from_phase_slope:
        parts = [_analysis, _data, _nodes, _phase_slope, _windows, _decisions, _edits]
    if result.provenance.input == "model":
        parts = [_analysis, _population, _axes, _windows]
    return " ".join(sentence for part in parts for sentence in part(result))


def _analysis(result: Estimates) -> Iterator[str]:
    settings, versions = result.settings, result.provenance.versions
    ours, theirs = (
        f" {versions.get(name, '')}".rstrip() for name in ("mne-grev", "mne")
    )
    nodes = "multichannel nodes" if settings.nodes else "signals"
    if set(result.ch_types or ()) == {"source"}:
        nodes = "brain regions"
    kind = "Conditional" if settings.conditional else "Pairwise"
    what = f"{kind} Granger causality (GC; Granger, 1969)"
    if result.from_phase_slope:
        what = "The phase slope index (PSI; Nolte et al., 2008)"
    if settings.node_sets:
        nodes = f"sets of {nodes}"
    yield (
        f"{what} between {len(result.names)} {nodes} was computed with "
        f"mne-grev{ours} and MNE-Python{theirs} (Gramfort et al., 2013)."
    )
    if settings.conditional:
        given = settings.conditional
        others = ", ".join(given) if isinstance(given, list) else "all other signals"
        yield f"Each link was conditioned on {others} (Geweke, 1984)."
    if settings.indices:
        sources, targets = (len(side) for side in settings.indices)
        yield (
            f"Links were computed from {count(sources, 'source')} to "
            f"{count(targets, 'target')}."
        )


def _population(result: Estimates) -> Iterator[str]:
    yield (
        "These are population values, computed from the autocovariance of a known "
        f"model at {result.sfreq:g} Hz. No data were fitted and no test was made."
    )


def _data(result: Estimates) -> Iterator[str]:
    record, settings = result.provenance, result.settings
    amount = f"{record.duration:,.1f} s of data" if record.duration else "data"
    if (record.n_epochs or 0) > 1:
        amount += f" from {record.n_epochs:,} epochs"
    if (record.n_runs or 0) > 1:
        amount += f" in {record.n_runs:,} runs"
    yield f"The analysis used {amount} sampled at {result.sfreq:g} Hz."
    if record.reference:
        yield _REFERENCES.get(record.reference, "The EEG reference was: {}.").format(
            record.reference
        )
    limits = {"before": settings.tmin, "after": settings.tmax}
    cuts = [f"{word} {time:g} s" for word, time in limits.items() if time is not None]
    if cuts:
        yield f"Data {' and '.join(cuts)} were left out."
    alignment = record.alignment.summary if record.alignment else ""
    if alignment:
        yield alignment
    steps = [_as_clause(step) for step in record.steps if step != alignment]
    if steps:
        yield f"Preparation of the data: {'; '.join(steps)}."


def _edits(result: Estimates) -> Iterator[str]:
    edits = [_as_clause(edit) for edit in result.provenance.edits]
    if edits:
        yield f"Selection after the analysis: {'; '.join(edits)}."


def _as_clause(sentence: str) -> str:
    """Drop a sentence's full stop, and its capital unless it opens with an acronym."""
    first, space, rest = sentence.rstrip(".").partition(" ")
    return (first.lower() if first.istitle() else first) + space + rest


def _nodes(result: Estimates) -> Iterator[str]:
    kept = result.settings.n_components
    if isinstance(kept, dict):
        listed = ", ".join(f"{number} for {node}" for node, number in kept.items())
        yield f"The numbers of principal components kept were {listed}."
    elif kept:
        yield f"Each node was reduced to at most {count(kept, 'principal component')}."
    if sets := result.settings.node_sets:
        listed = "; ".join(f"{name}: {', '.join(own)}" for name, own in sets.items())
        yield f"Links were averaged between sets of nodes ({listed})."
    if result.settings.orthogonalize and not result.provenance.steps:
        yield "To reduce leakage, the full model's innovations were orthogonalised."


def _ladder(result: Estimates) -> Iterator[str]:
    rates = describe_rates(result.rates)
    criterion = _CRITERIA.get(str(result.settings.order), "an information criterion")
    yield (
        f"Vector autoregressive models were fitted by least squares at {rates}, after "
        f"an anti-alias filter, each with the order chosen by {criterion}."
    )
    by_whom = " over all results" if result.provenance.input == "results" else ""
    if _is_spectral(result):
        yield (
            "Each frequency or band was read from the lowest of these that was at "
            "least three times its own, unless the model at a higher rate fitted it as "
            f"well{by_whom}."
        )
        return
    corrected = ", p-values were corrected for that choice (Šidák)"
    yield (
        "Each pair was judged at the rate where its net time-reversed GC, or failing "
        f"that its GC, was clearest{by_whom}"
        f"{'' if result.settings.design else corrected}, and GC is given per sample at "
        f"{result.sfreq:g} Hz."
    )


def _plain_model(result: Estimates) -> Iterator[str]:
    settings, record = result.settings, result.provenance
    text = "Vector autoregressive models were fitted by least squares"
    if record.decim > 1:
        text += f" at {result.sfreq / record.decim:.4g} Hz"
    median = "median " if record.input == "results" else ""
    text += f", with {median}order {describe_order(result.order, result.sfreq)}"
    if settings.order in _CRITERIA:
        text += f", chosen by {_CRITERIA[str(settings.order)]}"
        if settings.max_order:
            text += f" from orders up to {settings.max_order}"
        if record.order_at_ceiling:
            text += " (that ceiling was reached)"
    yield f"{text}."
    if record.decim > 1:
        yield f"Orders are given in samples at the recording's {result.sfreq:g} Hz."


def _phase_slope(result: Estimates) -> Iterator[str]:
    yield (
        f"Cross-spectra were estimated with {describe_tapers(result.settings)}. The "
        "index and the mean imaginary coherency, to which volume conduction adds "
        f"nothing, were computed within bands: {describe_bands(result.bands or {})}."
    )
    if "p_psi" in result.measures:
        yield (
            "Standard errors came from a jackknife over "
            f"{result.provenance.n_blocks} blocks of the data. That the source leads "
            "was tested by a one-sided t-test of the index."
        )


def _model(result: Estimates) -> Iterator[str]:
    if result.settings.method != "var":
        decim = result.provenance.decim
        rate = f" at {result.sfreq / decim:.4g} Hz" if decim > 1 else ""
        yield (
            f"Cross-spectra were estimated{rate} with "
            f"{describe_tapers(result.settings)}, and factorised by Wilson's algorithm "
            "with no model order (Dhamala et al., 2008)."
        )
        return
    yield from _ladder(result) if result.rates else _plain_model(result)
    if result.settings.estimator == "state_space":
        yield (
            "Reduced models were derived from the full model in state-space form "
            "(Barnett and Seth, 2015)."
        )


def _axes(result: Estimates) -> Iterator[str]:
    bandwidth = result.provenance.bandwidth
    spectral = (
        "Spectral GC, with the correction for correlated innovations (Geweke, 1982),"
    )
    if result.bands is not None:
        yield f"{spectral} was averaged within bands: {describe_bands(result.bands)}."
    if result.freqs is not None:
        low, high = result.freqs.min(), result.freqs.max()
        several = f"{len(result.freqs)} frequencies from {low:g} to "
        yield f"{spectral} was evaluated at {several if low < high else ''}{high:g} Hz."
    if bandwidth and _is_spectral(result):
        yield f"Frequencies above {bandwidth:.4g} Hz held no data and were left out."
    if "pdc" in result.measures:
        yield (
            "Partial directed coherence (Baccalá and Sameshima, 2001), its generalised "
            "form and the directed transfer function came from the same model."
        )


def _windows(result: Estimates) -> Iterator[str]:
    settings = result.settings
    if result.times is not None:
        length = f" of {settings.window:g} s" if settings.window else ""
        apart = f", {settings.step:g} s apart" if settings.step else ""
        windows = count(len(result.times), "window")
        done = "Models were fitted" if settings.method == "var" else "This was done"
        yield f"{done} separately in {windows}{length}{apart}."


def _is_spectral(result: Estimates) -> bool:
    return result.freqs is not None or result.bands is not None


def _tests(result: Estimates) -> Iterator[str]:
    if "p_gc" in result.measures:
        if result.settings.test in _GC_TESTS:
            yield f"Each link's GC was tested by {_GC_TESTS[result.settings.test]}."
        if _is_spectral(result):
            yield "Spectral GC had to pass both a broadband test and one of its own."
    if result.from_check or result.settings.measure in ("mtrgc", "trgc"):
        yield (
            "To tell links from volume conduction, GC was also computed on the "
            "time-reversed data (Haufe et al., 2013; Winkler et al., 2016); mTRGC is "
            "GC minus time-reversed GC (Chvosteková et al., 2021)."
        )
    else:
        yield "Links were not checked for volume conduction by time reversal."
    if isinstance(result, ReversalCheck):
        yield from _verdicts(result)
    if isinstance(result, FlowResult) or result.settings.node_sets:
        yield (
            "Net TRGC is the mTRGC of a link minus that of the opposite link, and a "
            "node's net outflow is its sum over the node's links."
        )


def _decisions(result: Estimates) -> Iterator[str]:
    if isinstance(result, Effects):
        yield from describe_test(result)
    if isinstance(result, Thresholded) and result.masks:
        yield from _threshold(result)


def _verdicts(check: ReversalCheck) -> Iterator[str]:
    yield f"A significant link was called confirmed if {_RULES[check.rule]}."
    if check.rule != "sign":
        blocks = f"{check.provenance.n_blocks or ''} blocks".strip()
        yield (
            "That was judged by a one-sided t-test, with the standard error estimated "
            f"from {blocks} of the data, and a link's p-value was the larger of "
            "the two tests'."
        )
    yield (
        "Any other significant link was called spurious if its mTRGC was below half of "
        "its GC (one-sided p < 0.05) or the opposite direction dominated, and "
        "otherwise undecided."
    )
    if "withheld" in check.measures and (check.measures["withheld"] > 0).any():
        yield "Links that a delay in the equipment might explain were left undecided."


def _threshold(result: Thresholded) -> Iterator[str]:
    level, tests = f"The significance level was {result.alpha:g}", result.n_tests
    if result.correction == "none":
        yield f"{level}, with no correction for multiple comparisons."
    elif result.correction in _CORRECTIONS:
        yield f"{level}, with {_CORRECTIONS[result.correction]} over {tests:,} tests."
    elif not isinstance(result, Effects):  # describe_test covers that case
        yield (
            f"{level}, with the family-wise error rate over {tests:,} tests controlled "
            "by the largest cluster of neighbouring frequencies and windows of a link "
            "under sign flips of the blocks (Maris and Oostenveld, 2007)."
        )


def describe_search(found: Interactions) -> str:
    """Write a paragraph for the methods section of a paper.

    Returns
    -------
    str
        The paragraph, on how the interactions were found and tested.
    """
    version = found.provenance.versions.get("mne-grev", "")
    blocks, pooled = (
        "subjects",
        " The subjects' cross-spectra were scaled to equal power.",
    )
    if not found.subjects:
        blocks, pooled = "blocks of the data", ""
    text = (
        f"Interacting sources were sought with mne-grev {version} in the "
        f"{found.n_components} strongest principal components of {len(found.ch_names)} "
        f"channels.{pooled} Pairs of spatial patterns were fitted to the imaginary "
        "part of the cross-spectrum from "
        f"{found.freqs[0]:.3g} to {found.freqs[-1]:.3g} Hz, to "
        "which independent sources add nothing (Nolte et al., 2006). Each was tested "
        f"at alpha = {found.settings.alpha:g} against the same search on "
        f"{found.settings.n_permutations} surrogates, in which "
        f"{found.provenance.n_blocks} {blocks} were reversed in time at "
        "random. Senders and receivers were separated so that "
        "their innovations were uncorrelated and their links as one-way as possible. "
        f"Granger causality (Geweke, 1982) was computed on {blocks} to which the "
        "spatial filters had not been fitted, and directions were tested by net "
        "time-reversed Granger causality (Winkler et al., 2016)."
    )
    if found.stability is not None:
        text += (
            " The search was repeated in eight halves of the "
            f"{'subjects' if found.subjects else 'data'}. An interaction counted as "
            "stable if seven or more showed the same two patterns and any same "
            "direction, and the halves' spread gave its 95% intervals."
        )
    if found.positions is not None:
        text += " Each source was placed at the dipole that explained its pattern best."
    return text
