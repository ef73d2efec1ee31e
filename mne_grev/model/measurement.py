"""What measuring gives, and how the measurements at several scales become one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from ..core.reversal import Terms
from ..core.significance import centred_terms
from ..results.scales import Arrays, blend, describe_links, highest
from .design import Design

# Possible delays matter to a link if they move it by this many standard errors. It
# holds all the same if it passes at this level without them.
_MATTERS, _HOLDS = 1.5, 0.05


@dataclass(frozen=True)
class Measurement:
    """The measures of a recording or a part of it, and what they rest on.

    Attributes
    ----------
    measures : dict of ndarray, shape (n_nodes, n_nodes, ...)
        The measures, NaN where not computed. If a delay may explain some links,
        "withheld" is 1 for those.
    flat, copies : list
        The names of the signals, and of the pairs, that could not be used.
    n_samples, n_blocks : int
        The number of predicted samples, and of blocks.
    terms : dict of Terms
        With ``keep_terms``, those of "gc", "net_gc", "mtrgc" and "trgc".
    shares : ndarray, shape (..., n_blocks) | None
        With ``keep_terms``, each block's share of the samples.
    n_skipped : int
        The number of windows with too little clean data.
    unconverged : list
        The names of the pairs of nodes whose spectra could not be factorised.
    ladder, by_scale : dict of ndarray
        With several scales; see :mod:`mne_grev.results.scales`.
    flow : Terms | None
        With ``design.flow``, the terms of each node's net outflow.
    shift : ndarray | float
        What each link's net TRGC would gain without possible equipment delays.
    """

    measures: Arrays
    flat: list[str] = field(default_factory=list)
    copies: list[list[str]] = field(default_factory=list)
    n_samples: int = 0
    n_blocks: int = 0
    terms: dict[str, Terms] = field(default_factory=dict)
    shares: np.ndarray | None = None
    n_skipped: int = 0
    unconverged: list[list[str]] = field(default_factory=list)
    ladder: Arrays = field(default_factory=dict)
    by_scale: Arrays = field(default_factory=dict)
    flow: Terms | None = None
    shift: np.ndarray | float = 0.0

    def with_links(self, links: np.ndarray, other: Measurement) -> Measurement:
        """Take these ``links``, (n_nodes, n_nodes), from another measurement."""
        self.unconverged.extend(
            p for p in other.unconverged if p not in self.unconverged
        )
        for name in self.measures.keys() & other.measures.keys():
            self.measures[name][links] = other.measures[name][links]
        for ours, theirs in (
            (self.by_scale, other.by_scale),
            (self.ladder, other.ladder),
        ):
            for name in (ours.keys() & theirs.keys()) - {"decim"}:
                pairs = links | links.T
                ours[name][:, pairs] = theirs[name][:, pairs]
        for name in self.terms.keys() & other.terms.keys():
            (influence, unsteady), own = self.terms[name], other.terms[name]
            influence[links] = regrouped(own.influence[links], influence.shape[-1])
            np.asarray(unsteady)[links] = np.asarray(own.unsteady)[links]
        if self.flow is None or other.flow is None:
            return replace(self, flow=self.flow or other.flow)
        # Each has added up only the links that no other version of the data gives.
        influence, unsteady = self.flow
        influence = influence + regrouped(other.flow.influence, influence.shape[-1])
        return replace(self, flow=Terms(influence, unsteady + other.flow.unsteady))

    def doubted(
        self, links: np.ndarray, other: Measurement, by_net: bool = False
    ) -> Measurement:
        """Add what a check without possible equipment delays says of these ``links``.

        "p_delay" is its p-value of a link, ``by_net`` TRGC or by mTRGC. A link is
        withheld if that fails, and the delays clearly add to its asymmetry.
        """
        ours, theirs = self.measures, other.measures
        absent, name = np.isnan(ours["gc"]), "p_trgc" if by_net else "p_mtrgc"
        links = links.reshape(links.shape + (1,) * (absent.ndim - 2))
        own, p = (np.maximum(each["p_gc"], each[name]) for each in (ours, theirs))
        p = np.where(links, np.nan_to_num(p, nan=1), ours.get("p_delay", own))
        before, after = ours["mtrgc"], np.nan_to_num(theirs["mtrgc"])
        shrinks = np.abs(after) < np.abs(before)
        matters = shrinks & (np.abs(before - after) > _MATTERS * ours["se_mtrgc"])
        withheld = (links & (p > _HOLDS) & matters) | (ours.get("withheld", 0) == 1)
        added = {"p_delay": p, "withheld": withheld}
        added = {name: np.where(absent, np.nan, x) for name, x in added.items()}
        shift = np.where(links, np.nan_to_num(theirs["trgc"]) - ours["trgc"], 0)
        return replace(self, measures=ours | added, shift=shift)

    def phase_doubted(self, links: np.ndarray, other: Measurement) -> Measurement:
        """Do the same for the phase slope index and the imaginary coherency.

        Each keeps the larger of its two p-values, or 1 if the delays flip its sign.
        """
        ours, theirs = dict(self.measures), other.measures
        links = links.reshape(links.shape + (1,) * (ours["psi"].ndim - 2))
        withheld = ours.get("withheld", 0) == 1
        for name in "psi", "imcoh":
            same_sign, error = ours[name] * theirs[name] > 0, ours[f"se_{name}"]
            p = np.where(same_sign, theirs[f"p_{name}"], 1)
            ours[f"p_{name}"] = np.maximum(ours[f"p_{name}"], links * p)
            holds = np.minimum(p, p.swapaxes(0, 1)) <= _HOLDS
            unchanged = np.abs(ours[name] - theirs[name]) <= _MATTERS * error
            withheld = withheld | (links & ~holds & ~unchanged)
        ours["withheld"] = np.where(np.isnan(ours["psi"]), np.nan, withheld)
        return replace(self, measures=ours)


def join_scales(parts: list[Measurement], design: Design) -> Measurement:
    """Read each link from its scale, and correct its p-values for that choice."""
    evidence = design.evidence or _evidence(parts)
    ladder, weights = design.ladder(evidence), design.weights(evidence)
    # Temporal GC is per sample, so one matrix needs the samples of one rate.
    units = np.ones(len(parts)) if design.axis else 1 / ladder["decim"]
    measures, by_scale = {}, {}
    for name in design.names:
        stacked = np.array([part.measures[name] for part in parts])
        if name.startswith("p_"):
            p = highest(stacked, weights)
            measures[name] = p if design.axis else _after_choice(name, p, len(parts))
            continue
        if name != "dof":
            stacked.T[:] *= units
        measures[name], by_scale[name] = blend(stacked, weights), stacked
    measures |= describe_links(ladder, weights, design.sfreq, measures["gc"])
    finest = next((part for part in parts if part.n_samples), parts[0])
    joined = replace(finest, measures=measures, ladder=ladder, by_scale=by_scale)
    return _join_terms(joined, parts, weights, units)


def _evidence(parts: list[Measurement]) -> Arrays:
    """Return each pair's evidence at each scale; see :mod:`mne_grev.results.scales`."""
    scores, strength = [], []
    for part in parts:
        found = part.measures
        # The factor gives the square of t the mean 1, however few the blocks are.
        t = found["trgc"] / np.maximum(found["se_trgc"], np.finfo(float).tiny)
        t *= np.sqrt(1 - 2 / np.maximum(found["dof"], 2))
        scores.append(np.where(np.isnan(t), -t.T, t))
        excess = (found["gc"] + found["gc_reversed"]) / 2 - found["gc_bias"]
        strength.append(part.n_samples * np.nansum([excess, excess.T], axis=0))
    t = np.nan_to_num(scores)
    asymmetry = np.where(t, np.square(t) - 1, 0)
    # A delay just past a scale's lags can look reversed there, but not at the next.
    asymmetry[:-1] += np.minimum(t[:-1] * t[1:], 0)
    return {"asymmetry": asymmetry, "strength": np.array(strength)}


def _after_choice(name: str, p: np.ndarray, n_scales: int) -> np.ndarray:
    """Return the chance of such a p-value at any scale (Sidak's correction).

    The p-values of asymmetry are read from both ends, and are corrected at both.
    """

    def at_any(p: np.ndarray) -> np.ndarray:
        return -special.expm1(n_scales * special.log1p(-p))

    if name.startswith("p_gc"):
        return at_any(p)
    tail = at_any(2 * np.minimum(p, 1 - p)) / 2
    return np.where(p > 0.5, 1 - tail, tail)


def _join_terms(
    joined: Measurement,
    parts: list[Measurement],
    weights: np.ndarray,
    units: np.ndarray,
) -> Measurement:
    """Blend the blocks' terms as the measures were."""
    if joined.shares is None:
        return joined
    n_blocks = len(joined.shares)
    terms = {name: Terms(0 * x, 0 * u) for name, (x, u) in joined.terms.items()}
    for part, weight, unit in zip(parts, weights, units, strict=True):
        weight = weight * unit
        for name, (influence, unsteady) in part.terms.items():
            centred = centred_terms(influence, np.asarray(part.shares, np.float32))
            terms[name].influence[:] += weight[..., None] * regrouped(centred, n_blocks)
            np.asarray(terms[name].unsteady)[:] += weight * unsteady
    return replace(joined, terms=terms)


def regrouped(terms: np.ndarray, n_blocks: int) -> np.ndarray:
    """Move each block's term to the one of ``n_blocks`` that holds its middle."""
    n_own = terms.shape[-1]
    if n_own == n_blocks:
        return terms
    places = (2 * np.arange(n_own) + 1) * n_blocks // (2 * n_own)
    return terms @ np.equal.outer(places, np.arange(n_blocks)).astype(terms.dtype)
