"""The GC of a model itself: what the analyses would find in unlimited data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.frequencies import Spectrum, make_spectrum
from ..core.links import Recipe, Values, analyse_links
from ..core.models import Models, joint_model, pair_models
from ..core.moments import Moments
from ..core.workers import start_workers
from ..results import GrangerResult, Result, ReversalCheck, SpectralResult
from ..results.axes import find_nodes
from ..utils.limits import check_memory
from ..utils.messages import listing, warn
from ..utils.validation import check_integer
from .mixing import check_model
from .model import Model

Kind = TypeVar("Kind", bound=Result)
Conditional = bool | Sequence[str | int]

# The accuracy sought. Anything smaller counts as zero in a verdict.
TOLERANCE = 1e-6
_HIGHEST_ORDER = 256


def population_granger(
    model: Model, *, conditional: Conditional = False, order: int | None = None
) -> GrangerResult:
    """Compute a model's temporal GC from its exact autocovariance.

    Parameters
    ----------
    model : Model
        The model, mixed or not.
    conditional : bool | list
        True conditions each link on all other channels, and a list on those channels.
    order : int | None
        None gives the true values: part of a model has an infinite order, so the order
        is doubled until no value moves by 1e-6. An integer gives what an analysis at
        that order converges to.

    Returns
    -------
    GrangerResult
        ``"gc"`` and ``"net_gc"``. Nothing is tested: ``"p_gc"`` is 0 where GC is above
        1e-6 and 1 elsewhere, so that ``significant`` marks the links that have any.
    """
    return _population(GrangerResult, model, Recipe(), None, conditional, order)


def population_spectral_granger(
    model: Model,
    *,
    fmin: float | None = None,
    fmax: float | None = None,
    freq_step: float | None = None,
    freqs: ArrayLike | None = None,
    bands: Mapping[str, tuple[float, float]] | None = None,
    conditional: Conditional = False,
    order: int | None = None,
) -> SpectralResult:
    """Compute a model's spectral GC from its exact autocovariance.

    Parameters
    ----------
    model, conditional, order
        As in :func:`population_granger`.
    fmin, fmax, freq_step, freqs, bands
        As in :func:`mne_grev.spectral_granger`.

    Returns
    -------
    SpectralResult
        ``"gc"`` and ``"net_gc"``; with ``conditional=True`` also ``"pdc"``, ``"gpdc"``
        and ``"dtf"``.
    """
    sfreq = check_model(model).sfreq
    spectrum = make_spectrum(sfreq, freqs, bands, fmin, fmax, freq_step)
    recipe = Recipe(directed=conditional is True)
    return _population(SpectralResult, model, recipe, spectrum, conditional, order)


def population_time_reversal(
    model: Model,
    *,
    freqs: ArrayLike | None = None,
    bands: Mapping[str, tuple[float, float]] | None = None,
    conditional: Conditional = False,
    order: int | None = None,
) -> ReversalCheck:
    """Compute a model's forward and time-reversed GC from its exact autocovariance.

    Parameters
    ----------
    model, conditional, order
        As in :func:`population_granger`.
    freqs, bands
        As in :func:`mne_grev.check_time_reversal`.

    Returns
    -------
    ReversalCheck
        The measures, and the verdicts that unlimited data would give. Standard errors
        are 0. P-values only carry the verdicts: they are 0 for a value above 1e-6, 1
        for no GC or a negative value, and 0.5 for no asymmetry.
    """
    spectrum = None
    if freqs is not None or bands is not None:
        spectrum = make_spectrum(check_model(model).sfreq, freqs, bands)
    recipe = Recipe(reverse=True)
    return _population(ReversalCheck, model, recipe, spectrum, conditional, order)


def _population(
    kind: type[Kind],
    model: Model,
    recipe: Recipe,
    spectrum: Spectrum | None,
    conditional: Conditional,
    order: int | None,
) -> Kind:
    """Carry out a recipe on a model, and wrap the values as a result."""
    names = check_model(model).names
    given = _given(names, conditional)
    recipe = replace(recipe, scale=_deviations(model, given))
    if spectrum is not None:
        omega = 2 * np.pi / model.sfreq * spectrum.freqs
        recipe = replace(recipe, omega=omega, averages=spectrum.averages)
    if order is None:
        # A whole VAR model has a finite order, so derive the reduced ones from it.
        recipe = replace(recipe, state_space=given is None)
        used, values = _converge(model, recipe, given)
    else:
        used = check_integer("order", order)
        values = _measure(model, recipe, given, used)
    positions = np.array([channel["loc"][:3] for channel in model.info["chs"]])
    return kind(
        measures=_complete(values, tested=kind is not SpectralResult),
        names=names,
        sfreq=model.sfreq,
        order=used,
        **(spectrum.axis if spectrum else {}),
        positions=positions if np.isfinite(positions).any() else None,
        ch_types=model.info.get_channel_types(),
        settings={
            "order": order,
            "conditional": given is None or [names[i] for i in given] or False,
            "correction": "none",
        },
        provenance={
            "input": "model",
            "steps": ["These are a model's population values; no data were used."],
        },
    )


def _given(names: list[str], conditional: Any) -> np.ndarray | None:
    """Return the channels to condition on, or None for all."""
    given = np.zeros(0, int)
    if not isinstance(conditional, bool | np.bool_):
        given = np.unique(find_nodes(names, conditional)).astype(int)
    elif conditional and len(names) > 1:
        return None
    if len(names) - len(given) < 2:
        raise ValueError("GC needs two channels besides any that it is conditioned on.")
    return given


def _deviations(model: Model, given: np.ndarray | None) -> np.ndarray:
    """Return the channels' standard deviations, unless a fit would be degenerate."""
    covariance, names = model.autocovariance(0)[0], np.array(model.names, object)
    deviation = np.sqrt(covariance.diagonal())
    if not deviation.all():
        raise ValueError(
            f"{listing(names[deviation == 0])} record nothing. Give them a gain or "
            "sensor noise."
        )
    correlation = covariance / deviation / deviation[:, None]
    for models in _batches(len(names), given, 1024):
        channels = models.channels.reshape(-1, models.channels.shape[-1])
        some = correlation[channels[:, :, None], channels[:, None, :]]
        for dependent in channels[np.linalg.eigvalsh(some)[:, 0] < 1e-9]:
            raise ValueError(
                f"{listing(names[dependent])} are combinations of each other, so their "
                "GC is undefined. Add sensor noise, or condition on fewer channels."
            )
    return deviation


def _batches(n: int, given: np.ndarray | None, most: int) -> list[Models]:
    nodes = list(np.arange(n)[:, None])
    if given is None:
        return [joint_model(nodes, np.arange(n), np.zeros(0, int))]
    free = ~np.isin(np.arange(n), given)
    return pair_models(nodes, np.triu(free & free[:, None], 1), given, most)


def _measure(
    model: Model, recipe: Recipe, given: np.ndarray | None, order: int
) -> Values:
    """Return the core's values at one order, as ``[source, target]`` arrays."""
    n = len(model.names)
    m = n if given is None else 2 + len(given)
    n_freqs = 1 if recipe.omega is None else len(recipe.omega)
    check_memory(
        10 * (m * (order + 1)) ** 2 + n**2 * (4 * order + 16 * n_freqs),
        f"{n} channels at order {order}",
        "Pass a lower order, or use fewer channels or frequencies",
    )
    assert recipe.scale is not None
    correlation = model.autocovariance(order) / recipe.scale / recipe.scale[:, None]
    batches = _batches(n, given, recipe.batch_size(order, m, 1))
    with start_workers() as workers:
        moments = Moments.from_autocovariance(correlation)
        ends, values = analyse_links(moments, batches, recipe, workers)
    dense = {}
    for name, column in values.items():
        if not name.startswith("gc_bias"):
            dense[name] = np.full((n, n, *column.shape[1:]), np.nan)
            dense[name][*ends] = column
    return dense


def _converge(
    model: Model, recipe: Recipe, given: np.ndarray | None
) -> tuple[int, Values]:
    """Double the order until the values settle."""
    order = max(4, model.order * (1 if given is None else 2))
    values = _measure(model, recipe, given, order)
    while True:
        order, before = 2 * order, values
        values = _measure(model, recipe, given, order)
        change = max(np.nanmax(np.abs(values[k] - before[k])) for k in values)
        if change < TOLERANCE:
            return order, values
        if 2 * order > _HIGHEST_ORDER:
            warn(
                f"The model has a long memory: doubling the order to {order} still "
                f"moved a value by {change:.1g}. Pass a higher order for more accuracy."
            )
            return order, values


def _complete(values: Values, tested: bool) -> Values:
    """Add the measures that follow from forward and reversed GC."""
    gc = values["gc"]
    zero = 0 * gc
    found = values | {"net_gc": gc - gc.swapaxes(0, 1), "gc_bias": zero}
    if tested:
        found["p_gc"] = zero + (gc <= TOLERANCE)
    if "gc_reversed" in values:
        found["p_gc_reversed"] = zero + (values["gc_reversed"] <= TOLERANCE)
        found["mtrgc"] = gc - values["gc_reversed"]
        found["trgc"] = found["mtrgc"] - found["mtrgc"].swapaxes(0, 1)
        for name in "mtrgc", "trgc":
            sign = np.sign(found[name]) * (np.abs(found[name]) > TOLERANCE)
            found[f"p_{name}"] = (1 - sign) / 2
        found |= {f"se_{k}": zero.copy() for k in ("gc", "net_gc", "mtrgc", "trgc")}
        found["dof"] = zero + np.inf
    return found
