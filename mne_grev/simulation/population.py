"""The GC of a model itself: what the analyses would find in unlimited data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..core.estimators import Estimator, Regression, StateSpace
from ..core.links import batch_size, estimate_links
from ..core.moments import Moments
from ..core.workers import start_workers
from ..io.arrays import ArrayInput
from ..model.frequencies import FrequencyAxis, make_axis
from ..model.measure import directed_measures, link_measures
from ..model.network import Network, Usable
from ..model.options import Options
from ..model.selection import select
from ..results import GrangerResult, Result, ReversalCheck, SpectralResult
from ..results.records import Provenance, Settings
from ..results.scales import Arrays
from ..utils.checks import check_integer, check_memory
from ..utils.messages import listing, warn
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
    return _population(GrangerResult, model, None, conditional, order)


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
    axis = make_axis(sfreq, freqs, bands, fmin, fmax, freq_step)
    return _population(SpectralResult, model, axis, conditional, order)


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
    axis = None
    if freqs is not None or bands is not None:
        axis = make_axis(check_model(model).sfreq, freqs, bands)
    return _population(ReversalCheck, model, axis, conditional, order)


def _population(
    kind: type[Kind],
    model: Model,
    axis: FrequencyAxis | None,
    conditional: Conditional,
    order: int | None,
) -> Kind:
    """Measure the links of a model as the analyses would, and wrap them as a result."""
    names = check_model(model).names
    channels = ArrayInput(np.zeros((len(names), 1)), [], model.sfreq, names, None)
    selection = select(channels, Options(conditional=conditional))
    network = Network.lay_out(selection, names)
    whole = bool(network.given_nodes.all())
    estimator: Estimator = Regression()
    if axis is not None:
        estimator = axis.estimator(model.sfreq)[0]
    elif whole and order is None:
        # A whole VAR model has a finite order, so derive the reduced ones from it.
        estimator = StateSpace()
    reverse = kind is ReversalCheck
    directed = kind is SpectralResult and conditional is True

    def at_order(order: int) -> Arrays:
        return _measure(model, network, estimator, order, reverse, directed)

    if order is None:
        used, values = _converge(at_order, max(4, model.order * (1 if whole else 2)))
    else:
        used = check_integer("order", order)
        values = at_order(used)
    positions = np.array([channel["loc"][:3] for channel in model.info["chs"]])
    given = list(compress(names, network.given_nodes))
    return kind(
        measures=values if kind is SpectralResult else _with_exact_tests(values),
        names=names,
        sfreq=model.sfreq,
        order=used,
        **(axis.fields if axis else {}),
        positions=positions if np.isfinite(positions).any() else None,
        ch_types=model.info.get_channel_types(),
        settings=Settings(
            order=order, conditional=whole or given or False, correction="none"
        ),
        provenance=Provenance(
            input="model",
            steps=["These are a model's population values; no data were used."],
        ),
    )


def _measure(
    model: Model,
    network: Network,
    estimator: Estimator,
    order: int,
    reverse: bool,
    directed: bool,
) -> Arrays:
    """Return the measures at one order, as ``[source, target]`` arrays."""
    n, m = len(network.names), network.model_size
    check_memory(
        10 * (m * (order + 1)) ** 2
        + n**2 * (4 * order + 16 * max(1, estimator.n_freqs)),
        f"{n} channels at order {order}",
        "Pass a lower order, or use fewer channels or frequencies",
    )
    autocovariance = model.autocovariance(order)
    scale = np.sqrt(autocovariance[0].diagonal())
    if not scale.all():
        silent = np.array(network.names, object)[scale == 0]
        raise ValueError(
            f"{listing(silent)} record nothing. Give them a gain or sensor noise."
        )
    moments = Moments.from_autocovariance(autocovariance / scale / scale[:, None])
    usable = Usable.of(network, moments, [])
    if len(usable.copies):
        raise ValueError(
            f"{listing(usable.copy_names[0])} are combinations of each other, so their "
            "GC is undefined. Add sensor noise."
        )
    batches = usable.batches(network.pairs, batch_size(order, m, 1, estimator.n_freqs))
    with start_workers():
        links = estimate_links(moments, batches, estimator, reverse=reverse)
    values = link_measures(links)[0]
    values["gc_bias"] = np.zeros_like(values["gc"])  # nothing was estimated
    if directed:
        values |= directed_measures(moments, batches[0], estimator, scale)
    dense = {name: np.full((n, n, *x.shape[1:]), np.nan) for name, x in values.items()}
    for name, column in values.items():
        dense[name][*links.ends] = column
    return dense


def _converge(at_order: Callable[[int], Arrays], order: int) -> tuple[int, Arrays]:
    """Double the order until the values settle."""
    values = at_order(order)
    while True:
        order, before = 2 * order, values
        values = at_order(order)
        change = max(np.nanmax(np.abs(values[k] - before[k])) for k in values)
        if change < TOLERANCE:
            return order, values
        if 2 * order > _HIGHEST_ORDER:
            warn(
                f"The model has a long memory: doubling the order to {order} still "
                f"moved a value by {change:.1g}. Pass a higher order for more accuracy."
            )
            return order, values


def _with_exact_tests(values: Arrays) -> Arrays:
    """Add the p-values and errors that unlimited data would give."""
    zero = 0 * values["gc"]  # NaN where there is no link
    found = values | {"p_gc": zero + (values["gc"] <= TOLERANCE)}
    if "gc_reversed" in values:
        found["p_gc_reversed"] = zero + (values["gc_reversed"] <= TOLERANCE)
        for name in "mtrgc", "trgc":
            sign = np.sign(values[name]) * (np.abs(values[name]) > TOLERANCE)
            found[f"p_{name}"] = (1 - sign) / 2
        found |= {f"se_{k}": zero.copy() for k in ("gc", "net_gc", "mtrgc", "trgc")}
        found["dof"] = zero + np.inf
    return found
