"""A methods paragraph, written from what a result records."""

from __future__ import annotations

from collections.abc import Iterator

from ..schema.measures import traits_of
from ..schema.protocols import Check, LinkResult, Tested
from ..schema.wording import describe_order
from .references import cited_in

_CRITERIA = {
    "aic": "Akaike's information criterion",
    "bic": "the Bayesian information criterion",
    "hq": "the Hannan-Quinn criterion",
}
_TESTS = {
    "robust": "a score test on blocks of the data that is robust to unequal variance",
    "f": "the F-test",
    "pegc": "the predictive-error test (PEGC; Chvosteková et al., 2021)",
}
_RULES = {
    "mtrgc": "GC minus time-reversed GC (mTRGC; Chvosteková et al., 2021) was "
    "significantly above zero",
    "trgc": "net GC minus time-reversed net GC (TRGC) was significantly above zero",
    "sign": "GC exceeded time-reversed GC, with no test of that difference "
    "(GC+mTRGC*; Chvosteková et al., 2021)",
}
_CORRECTIONS = {
    "fdr": "the false discovery rate controlled (Benjamini and Hochberg, 1995)",
    "holm": "the family-wise error rate controlled by Holm's method (Holm, 1979)",
    "bonferroni": "Bonferroni correction",
    "max_t": "the family-wise error rate controlled by the largest t",
    "cluster": "the family-wise error rate controlled by the largest cluster of "
    "neighbouring frequencies or windows within a link",
}
_DESIGNS = {
    "one-sample": "was tested against zero over {} results by one-sample t-tests",
    "paired": "was compared between two conditions ({} results) by paired t-tests",
    "independent": "was compared between two groups ({} results) by Welch's t-tests",
    "contrast": "was compared between two recordings by Welch's t-tests on their own "
    "standard errors",
}
_TAILS = {
    0: "two-sided",
    1: "one-sided, for a positive effect",
    -1: "one-sided, for a negative effect",
}


def methods_text(result: LinkResult) -> str:
    """Write a methods paragraph with the settings used, and the references it cites.

    Parameters
    ----------
    result : Result
        Any result with links.

    Returns
    -------
    text : str
        Plain text: the paragraph, a blank line, and a reference on each line.
    """
    paragraph = methods_paragraph(result)
    return "\n".join([paragraph, "", "References", *cited_in(paragraph)])


def methods_paragraph(result: LinkResult) -> str:
    """Write the paragraph alone."""
    if not isinstance(result, LinkResult):
        raise TypeError(
            f"Expected one result with links, got {type(result).__name__}. Take the "
            "items of a list one by one."
        )
    parts = [_analysis, _data, _model, _axes, _tests]
    if result.provenance.get("input") == "model":
        parts = [_analysis, _population, _axes]
    sentences = [sentence for part in parts for sentence in part(result)]
    return " ".join([*sentences, *result.provenance.get("edits", [])])


def _analysis(result: LinkResult) -> Iterator[str]:
    settings, versions = result.settings, result.provenance.get("versions", {})
    ours, theirs = (
        f" {versions.get(name, '')}".rstrip() for name in ("mne-grev", "mne")
    )
    conditional, nodes = settings.get("conditional"), settings.get("nodes")
    yield (
        f"{'Conditional' if conditional else 'Pairwise'} Granger causality (GC; "
        f"Granger, 1969) between {len(result.names)} "
        f"{'multichannel nodes' if nodes else 'signals'} was computed with "
        f"mne-grev{ours} and MNE-Python{theirs} (Gramfort et al., 2013)."
    )
    if conditional:
        given = "all other signals" if conditional is True else ", ".join(conditional)
        yield f"Each link was conditioned on {given} (Geweke, 1984)."
    if settings.get("n_components"):
        count = settings["n_components"]
        if isinstance(count, dict):
            count = ", ".join(f"{number} for {node}" for node, number in count.items())
        yield f"The number of principal components kept for a node was {count}."
    if settings.get("indices"):
        sources, targets = (len(side) for side in settings["indices"])
        yield f"Links were computed from {sources} source(s) to {targets} target(s)."


def _population(result: LinkResult) -> Iterator[str]:
    yield (
        "These are population values, computed from the autocovariance of a known "
        f"model at {result.sfreq:g} Hz. No data were fitted and no test was made."
    )


def _data(result: LinkResult) -> Iterator[str]:
    record = result.provenance
    amount = f"{record['duration']:,.1f} s of data" if record.duration else "data"
    for key, form in (("n_epochs", " from {:,} epochs"), ("n_runs", " in {:,} runs")):
        if (record[key] or 0) > 1:
            amount += form.format(record[key])
    yield f"The analysis used {amount} sampled at {result.sfreq:g} Hz."
    for key, word in (("tmin", "before"), ("tmax", "after")):
        if result.settings.get(key) is not None:
            yield f"Data {word} {result.settings[key]:g} s were left out."
    steps = [
        step[:1].lower() + step[1:].rstrip(".") for step in record.get("steps", [])
    ]
    if steps:
        yield f"Preparation of the data: {'; '.join(steps)}."


def _model(result: LinkResult) -> Iterator[str]:
    settings = result.settings
    median = "median " * bool(result.settings.design)
    text = (
        "Vector autoregressive models were fitted by least squares, with "
        f"{median}order {describe_order(result.order, result.sfreq)}"
    )
    if settings.get("order") in _CRITERIA:
        text += f", chosen by {_CRITERIA[settings['order']]}"
        if settings.get("max_order"):
            text += f" from orders up to {settings['max_order']}"
        if result.provenance.get("order_at_ceiling"):
            text += " (that ceiling was reached)"
    yield f"{text}."
    if settings.get("estimator") == "state_space":
        yield (
            "Reduced models were derived from the full model in state-space form "
            "(Barnett and Seth, 2015)."
        )
    if settings.get("orthogonalize") and bool(result.settings.design):  # else a step
        yield "To reduce leakage, the full model's innovations were orthogonalised."


def _axes(result: LinkResult) -> Iterator[str]:
    spectral = (
        "Spectral GC, with the correction for correlated innovations (Geweke, 1982),"
    )
    if result.bands is not None:
        bands = (
            f"{k} ({low:g}-{high:g} Hz)" for k, (low, high) in result.bands.items()
        )
        yield f"{spectral} was averaged within bands: {', '.join(bands)}."
    if result.freqs is not None:
        yield (
            f"{spectral} was evaluated at {len(result.freqs)} frequencies from "
            f"{result.freqs.min():g} to {result.freqs.max():g} Hz."
        )
    if "pdc" in result.measures:
        yield (
            "Partial directed coherence (Baccalá and Sameshima, 2001), its generalised "
            "form and the directed transfer function came from the same model."
        )
    if result.times is not None:
        text = f"Models were fitted separately in {len(result.times)} windows"
        for key, form in (("window", " of {:g} s"), ("step", ", {:g} s apart")):
            text += (
                form.format(result.settings[key]) if result.settings.get(key) else ""
            )
        yield f"{text}."


def _tests(result: LinkResult) -> Iterator[str]:
    if bool(result.settings.design):
        yield from _group(result)
    if "p_gc" in result.measures:
        test = _TESTS.get(result.settings.get("test", ""))
        if test:
            yield f"Each link's GC was tested by {test}."
        if result.freqs is not None or result.bands is not None:
            yield "Spectral GC had to pass both this broadband test and one of its own."
    if isinstance(result, Check):
        yield from _reversal(result)
    if isinstance(result, Tested) and result.masks:
        yield _threshold(result)
    if not (result.from_check or result.settings.design):
        yield "Links were not checked for volume conduction by time reversal."


def _reversal(check: Check) -> Iterator[str]:
    yield (
        "To flag links made by volume conduction, the analysis was repeated on the "
        "time-reversed data (Haufe et al., 2013; Winkler et al., 2016). A significant "
        f"link was called confirmed if {_RULES[check.rule]}, and otherwise spurious."
    )
    if check.rule != "sign":
        blocks = f"{check.provenance.n_blocks or ''} blocks".strip()
        yield (
            "That was judged by a one-sided t-test, with the standard error estimated "
            f"from {blocks} of the data, and a link's p-value was the larger of "
            "the two tests'."
        )


def _group(result: LinkResult) -> Iterator[str]:
    settings = result.settings
    counts = " and ".join(map(str, result.provenance.get("n_results", [])))
    if result.provenance.get("kind") == "ReversalCheck":
        yield (
            "GC was also computed on the time-reversed data (Haufe et al., 2013; "
            "Winkler et al., 2016); mTRGC is GC minus time-reversed GC (Chvosteková "
            "et al., 2021)."
        )
    if not result.masks:
        yield f"Each link was averaged over {counts} results, with equal weights."
        return
    measure = result.get_label(settings["measure"])
    if settings["measure"] == "gc":
        measure += ", less its estimated bias,"
    design = _DESIGNS[settings["design"]].format(counts)
    yield f"On each link, {measure} {design} ({_TAILS[settings.tail or 0]})."
    if traits_of(settings["measure"]).bias == "gc_bias":
        yield "Standard errors were at least the sampling error of GC without a link."
    if settings["design"] == "independent" and result.correction in (
        "max_t",
        "cluster",
    ):
        yield "An effect had to pass both shuffles of subjects and sign flips."


def _threshold(result: Tested) -> str:
    level = f"The significance level was {result.alpha:g}"
    if result.correction == "none":
        return f"{level}, with no correction for multiple comparisons."
    text = f"{level}, with {_CORRECTIONS[result.correction]}"
    if result.correction in ("max_t", "cluster"):
        text += f" in up to {result.settings['n_permutations']:,} permutations,"
    return f"{text} over {result.n_tests:,} tests."
