"""Judge the evidence: a finding for each check, with what to do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..results.records import AlignmentRecord
from ..results.summary import count, describe_order, describe_rates
from .evidence import Evidence, Examined

# What counts as large; each has to be beyond chance as well. They are a ratio of
# amplitudes, the predictable share of a residual, and the slow share of a signal.
AMPLITUDE_RATIO, PREDICTABLE, _SLOW_SHARE = 2.0, 0.05, 0.1
# The usual level for ADF and KPSS, and a strict one for all residuals together.
_LEVEL, _WHITENESS_LEVEL = 0.05, 0.001
# A KPSS statistic of four times the 1% critical value, where its table of p ends.
_CLEAR_KPSS = 3.0
# The rule of thumb for a least-squares fit.
_SAMPLES_PER_WEIGHT = 10
_MOST_NAMES = 8
# The shares of confirmed links that keep their direction in both halves, and that
# pass at twice the order. A link at p = 0.01 has about these chances of each.
_SAME_DIRECTION, _MOST_HOLD = 0.8, 0.5
_DRIFT_ADVICE = (
    "Pass detrend='local' or difference=1, high-pass the data, or mark the channels "
    "as bad."
)


_OUTCOMES = {
    "none found": ("ok", "Nothing to do."),
    "corrected": (
        "note",
        "The analyses do this by default. Before a re-reference, ICA or an inverse "
        "solution, call align_channels() yourself.",
    ),
    "unresolved": (
        "warning",
        "Links that these delays may explain are undecided. Keep all channels in the "
        "data, choose with picks=, and call align_channels() before a re-reference. If "
        "the channels were sampled together, pass align=None.",
    ),
    "not checked": (
        "not checked",
        "Delays between channels give links that time reversal confirms. Use "
        "align='auto' on longer segments, or give known delays.",
    ),
}
NOT_ASKED = AlignmentRecord(summary="Equipment delays were not checked.")


class Finding(NamedTuple):
    """One row of the table of findings."""

    check: str
    channel: str
    value: float
    status: str
    finding: str
    advice: str


def _row(
    check: str,
    value: float,
    finding: str,
    status: str = "ok",
    advice: str = "Nothing to do.",
    channel: str = "",
) -> Finding:
    return Finding(check, channel, float(value), status, finding, advice)


def _skipped(check: str, reason: str) -> Finding:
    advice = "Use longer segments, and deal with the other findings first."
    return _row(check, np.nan, reason, "not checked", advice)


def _worst(evidence: Evidence, marked: np.ndarray, size: np.ndarray) -> str:
    """Name the marked signals, those of the largest size first."""
    names = [evidence.names[i] for i in np.argsort(-size, kind="stable") if marked[i]]
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def _count(marked: np.ndarray) -> str:
    return f"{marked.sum()} of {len(marked)} signals"


def _unusable(evidence: Evidence) -> Iterator[Finding]:
    copied = np.isin(np.arange(len(evidence.names)), evidence.copies)
    predictable = np.isin(evidence.names, evidence.provenance.predictable)
    unstable = np.isin(evidence.names, evidence.provenance.unstable)
    flat = evidence.flat & ~predictable & ~unstable
    for check, marked, what, advice in (
        ("flat", flat, "flat", "Mark them as bad."),
        (
            "predictable",
            predictable,
            "a test signal or of a lower rate",
            "Leave them out.",
        ),
        ("copies", copied, "equal to another up to scale", "Keep one of each set."),
    ):
        if marked.any():
            text = f"{_count(marked)} are {what}, which gives NaN links."
            names = _worst(evidence, marked, 1.0 * marked)
            yield _row(check, marked.sum(), text, "warning", advice, names)
        else:
            yield _row(check, 0, f"No signal is {what}.")


def _rank(evidence: Evidence) -> Iterator[Finding]:
    n = int(np.sum(~evidence.flat))
    text = f"The {n} signals that vary have rank {evidence.rank}."
    if evidence.rank >= n:
        yield _row("rank", evidence.rank, text)
        return
    advice = (
        "This is usual after an average reference, Maxwell filtering, projectors or "
        "ICA, and pairwise analysis allows it. For conditional=True, leave out "
        f"{n - evidence.rank} or group channels with nodes= and n_components=."
    )
    status = "warning" if "rank deficient" in evidence.fitted.refusal else "note"
    yield _row("rank", evidence.rank, text, status, advice)


def _wandering(evidence: Evidence) -> np.ndarray:
    """Mark the signals on which both tests agree, or with a clear and large trend."""
    level = evidence.level
    agreed = (level["adf_p"] > _LEVEL) & (level["kpss_p"] < _LEVEL)
    trend = level["kpss_statistic"] > _CLEAR_KPSS
    return agreed | (trend & (level["slow_share"] > _SLOW_SHARE))


def _level(evidence: Evidence) -> Iterator[Finding]:
    p, statistic = evidence.level["adf_p"], evidence.level["kpss_statistic"]
    if np.isnan(p).all():
        for check in "ADF", "KPSS":
            yield _skipped(check, "No segment has 32 samples that vary.")
        return
    moving, open_ = _wandering(evidence), p > _LEVEL
    text = f"A unit root is not rejected in {_count(open_)} (value: the highest p)."
    if (both := open_ & moving).any():
        names = _worst(evidence, both, p)
        yield _row("ADF", np.nanmax(p), text, "warning", _DRIFT_ADVICE, names)
    elif open_.any():
        advice = (
            "Nothing to do: KPSS finds no drift in them, and ADF often lacks power."
        )
        yield _row(
            "ADF", np.nanmax(p), text, "note", advice, _worst(evidence, open_, p)
        )
    else:
        yield _row("ADF", np.nanmax(p), "A unit root is rejected in every signal.")
    if moving.any():
        text = f"The level drifts in {_count(moving)} (value: the highest statistic)."
        names = _worst(evidence, moving, statistic)
        yield _row("KPSS", np.nanmax(statistic), text, "warning", _DRIFT_ADVICE, names)
    else:
        text = "No signal's level drifts clearly and by much."
        yield _row("KPSS", np.nanmax(statistic), text)
    if evidence.provenance.drift_removed:
        text = "Slow drift is removed, and the other checks judge what is left."
        yield _row("drift", np.nan, text, "note", "Do not interpret GC below 1 Hz.")


def _unsteady(evidence: Evidence, axis: str) -> np.ndarray:
    large = evidence.amplitude_ratio(axis) > AMPLITUDE_RATIO
    return large & evidence.amplitude[axis][1]


def _amplitude(evidence: Evidence) -> Iterator[Finding]:
    for axis in evidence.amplitude:
        check = "amplitude drift" + " in epochs" * (axis == "epoch")
        ratio, marked = evidence.amplitude_ratio(axis), _unsteady(evidence, axis)
        if not marked.any():
            text = f"No signal's RMS clearly doubles along the {axis}."
            yield _row(check, np.fmax.reduce(ratio), text)
            continue
        top = ratio[marked].max()
        text = f"Along the {axis}, the RMS of {_count(marked)} varies {top:.3g}-fold."
        advice = (
            "Loud stretches dominate the fit. Annotate artefacts as BAD, or separate "
            "states with tmin, tmax or window=. Keep test='robust'."
        )
        yield _row(check, top, text, "warning", advice, _worst(evidence, marked, ratio))


def _lowpass(evidence: Evidence) -> Iterator[Finding]:
    nyquist, done = evidence.sfreq / 2, evidence.provenance
    limit = min(done.lowpass or nyquist, evidence.edge or nyquist)
    text = f"The data reach {limit:.4g} Hz, and Nyquist is {nyquist:.4g} Hz."
    if done.bandwidth is not None:
        advice = f"Nothing to do. Frequencies above {done.bandwidth:.4g} Hz are NaN."
        yield _row("low-pass", limit / nyquist, text, "note", advice)
    elif limit >= nyquist / done.decim / 2 or evidence.options.has_ladder:
        yield _row("low-pass", limit / nyquist, text)
    else:
        advice = (
            "The model spends its lags on the filter, and loses links. Leave order and "
            f"decim to their defaults. Do not interpret GC above {limit:.4g} Hz."
        )
        yield _row("low-pass", limit / nyquist, text, "warning", advice)


def _transients(evidence: Evidence) -> Iterator[Finding]:
    if seconds := evidence.provenance.excluded.transient:
        text = f"{seconds:.3g} s around pops, steps and joins are left out."
        advice = (
            "Nothing to do, unless that is much: then mark the channels at fault as "
            "bad."
        )
        yield _row("transients", seconds, text, "note", advice)


def _hum(evidence: Evidence) -> Iterator[Finding]:
    left, removed = evidence.lines_left, evidence.provenance.line_freqs
    lines = ", ".join(f"{line:.4g}" for line in left or removed)
    if left:
        searched = evidence.options.line_freq == "auto"
        way_out = (
            "Apply a wider notch filter first."
            if searched
            else "Pass line_freq='auto'."
        )
        advice = f"Hum makes links that time reversal confirms. {way_out}"
        yield _row("hum", left[0], f"Lines remain at {lines} Hz.", "warning", advice)
    elif removed:
        advice = "Nothing to do. Spectral GC is NaN at these frequencies."
        yield _row("hum", removed[0], f"Hum is removed at {lines} Hz.", "note", advice)
    else:
        yield _row("hum", np.nan, "There is no mains hum.")


def _delays(evidence: Evidence) -> Iterator[Finding]:
    yield _row("equipment delays", *alignment_finding(evidence.provenance.alignment))


def _order(evidence: Evidence) -> Iterator[Finding]:
    fitted = evidence.fitted
    if fitted.order is None:
        yield _skipped("order", "No order could be chosen.")
        return
    highest, ceiling = np.max(fitted.order), fitted.ceiling
    text = f"The order is {describe_order(fitted.order, evidence.sfreq)}"
    if not ceiling:
        yield _row("order", highest, f"{text}, as given.")
    elif len(fitted.rates) > 1:
        text = (
            f"Each pair has its own order, at one of {describe_rates(fitted.rates)}. "
            f"Delays of up to {1000 * ceiling / evidence.sfreq:.4g} ms are modelled."
        )
        yield _row("order", highest, text)
    elif not fitted.at_ceiling:
        yield _row("order", highest, f"{text}, below its ceiling of {ceiling}.")
    else:
        options, way_out = (
            evidence.options,
            "Use longer epochs or windows, or more data.",
        )
        if options.max_order is not None or not options.has_ladder:
            way_out = "Raise max_order, or leave it and decim to their defaults."
        advice = f"Longer delays are not modelled. {way_out}"
        yield _row("order", highest, f"{text}, at its ceiling.", "warning", advice)


def _samples(evidence: Evidence) -> Iterator[Finding]:
    fitted, check = evidence.fitted, "samples per parameter"
    if not fitted.n_weights:
        yield _skipped(check, "No order could be chosen.")
        return
    ratio = fitted.n_samples / fitted.n_weights
    text = (
        f"{fitted.n_samples:,} samples fit the {fitted.n_weights:,} weights of an "
        f"equation; the rule of thumb asks for {_SAMPLES_PER_WEIGHT} each."
    )
    advice = "Use more data, a lower order, or fewer signals in a model."
    few = ratio < _SAMPLES_PER_WEIGHT
    yield (
        _row(check, ratio, text, "warning", advice) if few else _row(check, ratio, text)
    )


def _examined(fitted: Examined) -> str:
    equations = fitted.equations
    return count(equations.n_models, "sampled model" if equations.sampled else "model")


def _stability(evidence: Evidence) -> Iterator[Finding]:
    equations, n = evidence.fitted.equations, len(evidence.names)
    if growing := evidence.provenance.unstable:
        text = "Some signals grow without bound, which gives NaN links."
        yield _row(
            "stability", np.inf, text, "warning", "Leave them out.", ", ".join(growing)
        )
        return
    if not equations.n_models:
        yield _skipped("stability", "No model could be fitted.")
        return
    top = equations.radius.max()
    text = f"The largest root of {_examined(evidence.fitted)} has modulus {top:.5f}"
    if top < 1:
        yield _row("stability", top, f"{text}, below 1.")
        return
    # The cause is in all of its models, and its partners are in just one of them.
    unstable = np.bincount(equations.variable, equations.radius >= 1, n)
    names = _worst(evidence, 2 * unstable > unstable.max(), unstable)
    advice = (
        "An unstable model has no spectrum. Look for growing artefacts or drift in "
        "these channels, lower the order, or use more data."
    )
    yield _row("stability", top, f"{text}: unstable.", "warning", advice, names)


def _coloured(evidence: Evidence) -> np.ndarray:
    """Mark the signals with a residual that is clearly and sizeably predictable."""
    equations = evidence.fitted.equations
    clear = equations.p * len(equations.p) < _WHITENESS_LEVEL
    marked = equations.variable[clear & (equations.predictable > PREDICTABLE)]
    return np.isin(np.arange(len(evidence.names)), marked)


def _whiteness(evidence: Evidence) -> Iterator[Finding]:
    equations = evidence.fitted.equations
    if np.isnan(equations.predictable).all():
        yield _skipped("whiteness", "There are too few residuals to test.")
        return
    share, marked = equations.predictable, _coloured(evidence)
    top = np.nanmax(share)
    text = (
        f"In {_examined(evidence.fitted)}, past residuals explain "
        f"{np.nanmedian(share):.1%} of a residual's variance, and {top:.1%} at most"
    )
    if not marked.any():
        yield _row("whiteness", top, f"{text}: little, or within chance.")
        return
    advice = (
        "The models miss some structure. Try order='aic' or a higher order, downsample "
        "filtered data, and see whether the links stay."
    )
    names = _worst(evidence, marked, equations.largest(share, len(marked)))
    text += f". {_count(marked)} clearly pass {PREDICTABLE:.0%}."
    yield _row("whiteness", top, text, "warning", advice, names)


def _halves(evidence: Evidence) -> Iterator[Finding]:
    found, check = evidence.fitted.robustness, "split halves"
    if evidence.fitted.refusal or (found.n_confirmed and np.isnan(found.both_halves)):
        yield _skipped(check, "The halves of the data could not be checked.")
    elif not found.n_confirmed:
        yield _row(check, np.nan, "No link is confirmed, so none has to hold.")
    else:
        text = (
            f"Of {count(found.n_confirmed, 'confirmed link')}, {found.both_halves:.0%} "
            f"pass in each half of the data, and {found.same_direction:.0%} have the "
            "same direction in both."
        )
        advice = (
            "The links change over time. Separate states with tmin, tmax or window=."
        )
        if found.same_direction < _SAME_DIRECTION:
            yield _row(check, found.both_halves, text, "warning", advice)
        else:
            yield _row(check, found.both_halves, text)


def _other_orders(evidence: Evidence) -> Iterator[Finding]:
    found, check = evidence.fitted.robustness, "other orders"
    shares = {"half": found.half_order, "twice": found.double_order}
    tried = {name: share for name, share in shares.items() if not np.isnan(share)}
    if evidence.fitted.refusal or (found.n_confirmed and not tried):
        yield _skipped(check, "No other order could be fitted.")
    elif not found.n_confirmed:
        yield _row(check, np.nan, "No link is confirmed, so none has to hold.")
    else:
        parts = " and ".join(f"{share:.0%} at {name}" for name, share in tried.items())
        text = (
            f"Of {count(found.n_confirmed, 'confirmed link')}, {parts} the order pass."
        )
        # Half the order misses a long delay by design, so only twice can warn.
        if found.double_order < _MOST_HOLD:
            advice = "Report the order, and rely on the links that hold at both."
            yield _row(check, min(tried.values()), text, "warning", advice)
        else:
            yield _row(check, min(tried.values()), text)


def judge(evidence: Evidence) -> list[Finding]:
    """Return the findings on the signals, then those on the models."""
    checks = _unusable, _rank, _level, _amplitude, _lowpass, _transients, _hum, _delays
    found = [finding for check in checks for finding in check(evidence)]
    if refusal := evidence.fitted.refusal:
        text = "The analysis would be refused with these settings."
        found.append(_row("model", np.nan, text, "warning", refusal))
    checks_of_models = _order, _samples, _stability, _whiteness, _halves, _other_orders
    return found + [
        finding for check in checks_of_models for finding in check(evidence)
    ]


def channel_columns(evidence: Evidence) -> dict[str, np.ndarray]:
    """Return the table that has a row for each signal."""
    equations, n = evidence.fitted.equations, len(evidence.names)
    columns = {"channel": np.array(evidence.names, object), **evidence.level}
    for axis in evidence.amplitude:
        name = "epoch_" * (axis == "epoch") + "amplitude_ratio"
        columns[name] = evidence.amplitude_ratio(axis)
    unsteady = [_unsteady(evidence, axis) for axis in evidence.amplitude]
    return columns | {
        "largest_root": equations.largest(equations.radius, n),
        "residual_share": equations.largest(equations.predictable, n),
        "whiteness_p": -equations.largest(-equations.p, n),
        "flat": evidence.flat,
        "copy": np.isin(np.arange(n), evidence.copies),
        "level_drifts": _wandering(evidence),
        "amplitude_drifts": np.any(unsteady, axis=0),
        "not_white": _coloured(evidence),
    }


def alignment_finding(record: AlignmentRecord | None) -> tuple[float, str, str, str]:
    """Return the delays' spread in seconds, the finding, its status and advice."""
    record = record or NOT_ASKED
    spread = np.ptp(list(record.measured.values())) if record.measured else np.nan
    return float(spread), record.summary, *_OUTCOMES[record.status]
