"""The predictive-error test, of whether the source shrinks absolute residuals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .blocks import Chunk, Reader, chunks, count_windows
from .fit import Reduction
from .linalg import product, whitener
from .links import fit_reductions
from .models import Models
from .moments import Moments
from .significance import t_test
from .workers import map_tasks


@dataclass(frozen=True)
class ErrorFilters:
    """The filters that give the full and the reduced residuals of some links."""

    parts: tuple[np.ndarray, ...]
    weights: tuple[np.ndarray, ...]
    intercepts: np.ndarray | None
    target_size: int

    @classmethod
    def of(
        cls, models: Models, reduction: Reduction, mean: np.ndarray | None
    ) -> ErrorFilters:
        """Collect the filters. Those of a multichannel target are whitened."""
        fit = reduction.fit
        full = fit.filters[..., reduction.links.targets, :]
        both = np.stack([full, full + reduction.changes().reshape(full.shape)], axis=-5)
        both = product(whitener(reduction.ssr)[..., None, :, :, :, :], both)
        filters = both.reshape(*fit.batch, -1, fit.order + 1, fit.m)
        filters = filters[..., ::-1, :] if fit.reverse else filters
        weights = tuple(
            filters[..., slot].mT.reshape(*filters.shape[:-2], -1)
            for slot in models.slots
        )
        if mean is not None:
            mean = np.einsum("...rlm,...ml->...r", filters, mean[models.channels])
            mean = mean[..., None]
        return cls(models.parts, weights, mean, full.shape[-2])

    def sum_gains(self, windows: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Sum reduced minus full absolute residuals, and the squares of those."""
        *batch, n_filters, _ = self.weights[0].shape
        step = max(32, 2**17 // (int(np.prod(batch)) * n_filters))
        sums = np.zeros((2, *batch, n_filters // 2 // self.target_size))
        for start in range(0, len(used), step):
            some = windows[..., start : start + step]
            terms = (
                weights @ some[part].reshape(*part.shape[:-1], -1, some.shape[-1])
                for part, weights in zip(self.parts, self.weights, strict=True)
            )
            errors = next(terms)
            for term in terms:
                errors += term
            if self.intercepts is not None:
                errors -= self.intercepts
            errors = errors.reshape(*batch, 2, -1, self.target_size, some.shape[-1])
            if self.target_size == 1:
                errors = np.abs(errors, out=errors)[..., 0, :]
            else:
                errors = np.linalg.norm(errors, axis=-2)
            gain = errors[..., 1, :, :] - errors[..., 0, :, :]
            sums[0] += gain @ used[start : start + step]
            sums[1] += np.square(gain, out=gain) @ used[start : start + step]
        return sums.reshape(2, -1)


def predictive_error_test(
    moments: Moments,
    batches: list[Models],
    read: Reader,
    reverse: bool = False,
) -> list[np.ndarray]:
    """Return the one-sided paired t-test's p-values, for each direction of time.

    ``read`` gives the data that ``moments`` were summed from. The links are in the
    order of :func:`estimate_links`.
    """
    spans, order, n_ways = moments.spans, moments.order, 1 + reverse
    by_way: list[list[ErrorFilters]] = [[] for _ in range(n_ways)]
    for models in batches:
        fitted = fit_reductions(moments, models, reverse)
        for some, reductions in zip(by_way, fitted, strict=True):
            some += [ErrorFilters.of(models, r, moments.mean) for r in reductions]
    filters = [each for way in by_way for each in way]

    def work(chunk: Chunk) -> np.ndarray:
        x, used = read(chunk.start, chunk.stop + order), chunk.used()
        windows = sliding_window_view(x, len(used), axis=1)
        return np.concatenate([f.sum_gains(windows, used) for f in filters], axis=1)

    n = count_windows(spans)
    size = n * sum(f.weights[0][..., 0].size for f in filters)
    answers = map_tasks(work, list(chunks([spans], 2048)), size, "Testing")
    mean, square = sum(answers, np.zeros((2, 1))) / n
    error = np.sqrt(np.maximum(square - mean**2, 0) / (n - 1))
    return np.split(t_test(mean, error, n - 1), n_ways)
