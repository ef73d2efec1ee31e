"""Brain regions as nodes: from source estimates, or from sensors and a head model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import mne
import numpy as np

from ..core.linalg import RANK_TOLERANCE
from ..inputs.atlas import Region, SourceSpace
from ..inputs.containers import Container
from ..inputs.forward import (
    LAMBDA2,
    LCMV_REG,
    check_forward,
    inverse_kernel,
    lcmv_kernel,
)
from ..inputs.source_estimates import SourceEstimates
from ..inputs.spatial import SpatialFilter
from ..utils.messages import listing
from ..utils.names import find_names, is_several
from .options import Options

# The components of a region in the recipe of Pellegrini et al. (2023).
_COMPONENTS = 3


def resolve_regions(
    container: Container, options: Options
) -> tuple[Container, Options]:
    """Look up the regions that ``nodes`` describes, if they are regions of a brain.

    With sensor data, ``nodes`` becomes a mapping from names to :class:`Region`. Source
    estimates are read and reduced, and ``nodes`` becomes a mapping to what is kept.
    """
    if isinstance(container, SourceEstimates):
        if options.nodes is None and not container.is_vector:
            return container, options
        return _reduce_estimates(container, options)
    if not options.in_source_space:
        return container, options
    if not isinstance(container.info, mne.Info):
        raise TypeError("forward= and inverse= need a Raw or Epochs, not an array.")
    regions = _source_space(options).regions(options.nodes)
    _check_filled(regions)
    picks = _modelled(container, options) if options.picks is None else options.picks
    return container, replace(options, nodes=regions, picks=picks)


def _modelled(container: Container, options: Options) -> list[str]:
    """Return the default channels, less any type that the model has none of."""
    if isinstance(options.inverse, mne.beamformer.Beamformer):
        known = set(options.inverse["ch_names"])
    else:
        known = set(_model(options)["info"]["ch_names"])
    names = container.pick(None)
    types = dict(zip(names, container.types(names) or names, strict=True))
    modelled = {types[name] for name in names if name in known} or set(types.values())
    return [name for name in names if types[name] in modelled]


def _model(options: Options) -> Any:
    """Return what holds the source space: a beamformer does not."""
    if isinstance(options.inverse, mne.minimum_norm.InverseOperator):
        return options.inverse
    if not isinstance(options.inverse, mne.beamformer.Beamformer | None):
        raise TypeError(
            "inverse must be an InverseOperator or an LCMV Beamformer, got "
            f"{type(options.inverse).__name__}."
        )
    return None if options.forward is None else check_forward(options.forward)


def _source_space(options: Options) -> SourceSpace:
    model, inverse = _model(options), options.inverse
    if not isinstance(inverse, mne.beamformer.Beamformer):
        return SourceSpace.of_model(model)
    has_surfaces = inverse["src_type"] in ("surface", "mixed")
    return SourceSpace(inverse["vertices"], has_surfaces, inverse["subject"]).within(
        model
    )


def inverse_name(options: Options) -> str | None:
    """Name the inverse solution that gives the regions, if there is one."""
    if not options.in_source_space:
        return None
    is_operator = isinstance(options.inverse, mne.minimum_norm.InverseOperator)
    return (
        "dSPM" if is_operator else "LCMV" if options.inverse is None else "given LCMV"
    )


def describe_regions(options: Options) -> str:
    """Say in a sentence how the sensors became regions."""
    method = {
        "LCMV": f"a vector LCMV beamformer ({LCMV_REG:.0%} regularisation)",
        "given LCMV": "the given LCMV beamformer",
        "dSPM": f"the given inverse operator (dSPM, lambda2 = {LAMBDA2:.3g})",
    }[str(inverse_name(options))]
    count = options.n_components or _COMPONENTS
    number = "the" if isinstance(count, Mapping) else count
    return (
        f"Projected the sensors through {method} onto {number} principal components of "
        "each region."
    )


def _check_filled(regions: Mapping[str, Region]) -> None:
    if empty := [name for name, region in regions.items() if not len(region.rows)]:
        raise ValueError(
            f"The regions {listing(empty)} have no channels: no source lies in them, "
            "or none is picked. Leave them out, or use a finer source space."
        )


def _reduce_estimates(
    estimates: SourceEstimates, options: Options
) -> tuple[Container, Options]:
    regions = estimates.regions(options.nodes, options.picks, _model(options))
    _check_filled(regions)
    conditional: Any = options.conditional
    alone = {}
    if is_several(conditional):  # vertices that are conditioned on must be kept too
        names = list(dict.fromkeys([*regions, *estimates.names]))
        conditional = [names[i] for i in find_names(conditional, names, "conditional")]
        outside = {name: [name] for name in conditional if name not in regions}
        alone = estimates.regions(outside, list(outside), None) if outside else {}
    asked = options.n_components
    counts = {
        name: asked.get(name) if isinstance(asked, Mapping) else asked
        for name in regions | alone
    }
    reduced = estimates.reduced(regions | alone, counts)
    if alone:
        conditional = [name for name in conditional if name in regions]
        conditional += [channel for name in alone for channel in reduced.nodes[name]]
    nodes = {name: reduced.nodes[name] for name in regions}
    return reduced, replace(
        options,
        nodes=nodes,
        conditional=conditional,
        picks=None,
        forward=None,
        inverse=None,
    )


def region_filter(
    options: Options,
    info: mne.Info,
    channels: list[str],
    covariance: np.ndarray,
    counts: dict[str, int | None],
) -> tuple[SpatialFilter, np.ndarray]:
    """Return the filter for the regions in ``counts``, and all regions' positions.

    A region's sources are ``K x``, for the inverse solution's kernel K and sensor data
    x with the ``covariance`` ``R R'``. Their principal axes are the left singular
    vectors of ``K R``, so no source's time course is ever computed.
    """
    info = mne.pick_info(info, [info.ch_names.index(name) for name in channels])
    if options.inverse is None:
        kernel = lcmv_kernel(options.forward, info, covariance)
    else:
        kernel = inverse_kernel(options.inverse, info)
    scale = np.sqrt(covariance.diagonal())
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    root = scale[:, None] * vectors * np.sqrt(values.clip(0))
    filters, nodes = [], []
    for name, count in counts.items():
        own = kernel[options.nodes[name].rows].reshape(-1, len(channels))
        axes, sizes, _ = np.linalg.svd(own @ root, full_matrices=False)
        kept = np.flatnonzero(sizes**2 > RANK_TOLERANCE * sizes[0] ** 2)[
            : count or _COMPONENTS
        ]
        filters.append((axes[:, kept] / sizes[kept]).T @ own)
        nodes += [name] * len(kept)
    weights = np.vstack(filters)
    centres = np.array([region.centre for region in options.nodes.values()])
    return SpatialFilter(weights, weights @ covariance, nodes), centres
