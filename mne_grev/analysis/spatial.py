"""Combinations of channels that replace them: components and leakage correction."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.blocks import chunks
from ..core.fit import Fit
from ..core.grams import total_gram
from ..core.leakage import unmixing
from ..core.workers import Workers
from ..inputs.recording import Recording
from ..inputs.scan import chunk_length
from ..utils.validation import check_integer, check_option
from .design import Design
from .fitting import sum_moments
from .ordering import choose_order
from .planning import DEPENDENT, FLAT, Plan
from .request import Request


def component_counts(n_components: Any, names: list[str]) -> list[int | None]:
    """Return the most components that each node may have."""
    counts = (
        n_components
        if isinstance(n_components, Mapping)
        else dict.fromkeys(names, n_components)
    )
    for name in counts:
        check_option("node in n_components", name, names)
    return [
        None
        if counts.get(name) is None
        else check_integer("n_components", counts[name])
        for name in names
    ]


def _components(
    covariance: np.ndarray, scale: np.ndarray, types: np.ndarray, most: int | None
) -> np.ndarray:
    """Return the weights of one node's principal components, each of variance 1."""
    variance = covariance.diagonal()
    live = variance > FLAT
    if not live.any():  # one flat component stands for the node
        return np.zeros((1, len(scale)))
    # Channels of one type keep their sizes, and each type counts the same.
    gain = scale.copy() if most else 1 / np.sqrt(np.where(live, variance, 1))
    for kind in set(types[live]):
        same = live & (types == kind)
        gain[same] /= np.sqrt(np.mean(variance[same] * gain[same] ** 2))
    gain *= live
    values, vectors = np.linalg.eigh(covariance * gain * gain[:, None])
    kept = np.flatnonzero(values > DEPENDENT)[::-1][:most]
    return (vectors[:, kept] / np.sqrt(values[kept])).T * gain


def reduce_nodes(
    recording: Recording,
    design: Design,
    counts: list[int | None],
    types: list[str] | None,
) -> tuple[Recording, Design]:
    """Replace each node's channels by its principal components.

    GC does not depend on the basis within a node, so without a count this only drops
    what is redundant.
    """
    spans = recording.spans(0)
    sums = [np.zeros((len(rows),) * 2) for rows in design.members]
    for chunk in chunks([spans], chunk_length(recording.n_channels)):
        x = recording.read(chunk.start, chunk.stop) * chunk.used()
        for total, rows in zip(sums, design.members, strict=True):
            total += (some := x[rows]) @ some.T

    kinds = np.array(types or [""] * recording.n_channels)
    n_samples = np.diff(spans).sum()
    blocks, members = [], []
    variables: list[str] = []
    for name, rows, total, most in zip(
        design.names, design.members, sums, counts, strict=True
    ):
        block = np.zeros((0, recording.n_channels))
        if len(rows):
            weights = _components(
                total / n_samples, recording.scale[rows], kinds[rows], most
            )
            block = np.zeros((len(weights), recording.n_channels))
            block[:, rows] = weights
        blocks.append(block)
        members.append(np.arange(len(block)) + len(variables))
        variables += [name] * len(block)
    blocks.append(design.given[:, None] == np.arange(recording.n_channels))
    given = np.arange(len(design.given)) + len(variables)
    variables += [design.variables[i] for i in design.given]
    design = replace(design, variables=variables, members=members, given=given)
    return recording.mix(np.vstack(blocks), np.ones(len(variables))), design


def orthogonalize(
    recording: Recording, design: Design, request: Request, workers: Workers
) -> Recording:
    """Unmix the variables so that the full model's innovations are uncorrelated."""
    n = len(design.names)
    joint = replace(
        design, wanted=~np.eye(n, dtype=bool), given_nodes=np.ones(n, bool), hubs=None
    )
    order = request.order
    if isinstance(order, str):
        whole = replace(request, per_pair=False)
        order = choose_order(recording, joint, whole, workers).order
    moments = sum_moments(recording, joint, order, workers, by_block=False)
    matrix = np.eye(recording.n_channels)
    plan = Plan.of(joint, moments)
    for models in plan.batches(joint.pairs, lambda m: 1):
        rows = models.channels[0]
        node = np.arange(len(rows)) + n
        node[: sum(models.sizes)] = np.repeat(models.nodes[0], models.sizes)
        fit = Fit(total_gram(moments, models)[0])
        matrix[np.ix_(rows, rows)] = unmixing(fit, moments.n_windows, node)
    for original, copy in plan.copies:  # they stay copies, and are reported so
        matrix[copy] = matrix[original]
    return recording.mix(matrix, recording.scale)
