"""The paper's eight procedures, on many pairs of series at once.

Data are ``(n_repeats, 2, n_times)``, without their means. Each repetition becomes two
channels of one recording, and the core fits them as a batch of models.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.estimators import Regression
from ..core.fit import Fit
from ..core.links import estimate_links
from ..core.models import Models
from ..core.moments import Moments, total_gram
from ..core.pegc import predictive_error_test
from ..core.products import ChannelPairs
from ..core.significance import f_test
from ..core.sums import accumulate
from ..io.timeline import array_reader

Values = dict[str, np.ndarray]

MAX_ORDER = 10
LEVEL = 0.025
# The samples analysed at once, few enough to stay in the processor's cache.
_BATCH = 2**18
# The core looks products up in a table of all series by all series.
_MOST_PAIRS = 512


def _moments(series: np.ndarray, groups: np.ndarray, order: int) -> Moments:
    """Sum over all windows, for the pairs of series within each group."""
    spans = np.array([[0, series.shape[1] - order]])
    return accumulate(array_reader(series), [spans], order, ChannelPairs.groups(groups))


def _own_grams(series: np.ndarray) -> np.ndarray:
    """Return each series' Gram matrix at the highest order, (n, width, width)."""
    each = np.arange(len(series))[:, None]
    models = Models((each,), each, (1,))
    return total_gram(_moments(series, each, MAX_ORDER), models)[:, :, 0, :, 0]


def _batches(data: np.ndarray) -> list[np.ndarray]:
    """Split the repetitions, and lay each part out as (n_series, n_times)."""
    step = min(max(1, _BATCH // data[0].size), _MOST_PAIRS)
    parts = (data[start : start + step] for start in range(0, len(data), step))
    return [part.reshape(-1, data.shape[-1]) for part in parts]


def choose_orders(data: np.ndarray) -> np.ndarray:
    """Return the larger of the two series' orders by the paper's Schwarz criterion.

    Each order k is fitted to all its own T - k rows. So the choice depends on the
    data's unit, and is of no use outside the study.
    """
    gram = np.concatenate([_own_grams(series) for series in _batches(data)])
    head, scores = data[..., :MAX_ORDER].reshape(len(gram), -1), []
    for order in range(1, MAX_ORDER + 1):
        own, n = gram[:, -order - 1 :, -order - 1 :], data.shape[-1] - order
        if order < MAX_ORDER:
            rows = sliding_window_view(head, order + 1, axis=1).copy()
            own = own + rows.mT @ rows
        ssr = Fit(own[:, :, None, :, None]).ssr[:, 0, 0]
        scores.append(n * np.log(ssr / (n - 1)) + order * np.log(n))
    return np.argmin(scores, axis=0).reshape(-1, 2).max(axis=1) + 1


def _pairs(series: np.ndarray, order: int) -> tuple[Moments, Models]:
    """Return the sums and the models of consecutive pairs of series."""
    pairs = np.arange(len(series)).reshape(-1, 2)
    return _moments(series, pairs, order), Models((pairs,), pairs, (1, 1))


def _test(data: np.ndarray, order: int) -> Iterator[Values]:
    """Yield the values of each batch of repetitions, one for each source."""
    for series in _batches(data):
        moments, models = _pairs(series, order)
        links = estimate_links(moments, [models], Regression(), reverse=True)
        pegc = predictive_error_test(moments, [models], array_reader(series), True)
        found, by_source = {}, links.ends[0].argsort()
        for suffix, way, p in zip(("", "_reversed"), links.ways, pegc, strict=True):
            gc = found[f"gc{suffix}"] = way.gc[by_source]
            found[f"p_f{suffix}"] = f_test(gc, order, 1, data.shape[-1] - 3 * order)
            found[f"p_pegc{suffix}"] = p[by_source]
        yield found


def measure(data: np.ndarray) -> Values:
    """Return GC, F-test and PEGC, forward and reversed, as ``[..., source]``."""
    flat = data.reshape(-1, *data.shape[-2:])
    orders = choose_orders(flat)
    parts = [
        part
        for order in np.unique(orders).tolist()
        for part in _test(flat[orders == order], order)
    ]
    places = orders.argsort(kind="stable").argsort().reshape(data.shape[:-2])
    return {
        name: np.concatenate([part[name] for part in parts]).reshape(-1, 2)[places]
        for name in parts[0]
    }


def detection_rates(values: Values) -> dict[str, np.ndarray]:
    """Return how often each procedure reports x to y and y to x."""
    difference = values["gc"] - values["gc_reversed"]
    low, high = np.quantile(difference, [LEVEL, 1 - LEVEL], axis=0, keepdims=True)
    detected = {
        "gc": values["p_f"] < LEVEL,
        "inv_gc": values["p_f_reversed"] < LEVEL,
        "pegc": values["p_pegc"] < LEVEL,
        "inv_pegc": values["p_pegc_reversed"] < LEVEL,
        "mtrgc": low > 0,
        "inv_mtrgc": high < 0,
        "mtrgc_star": difference > 0,
        "gc_mtrgc_star": (values["p_f"] < LEVEL) & (difference > 0),
    }
    return {method: found.mean(axis=0) for method, found in detected.items()}


def correlations(data: np.ndarray) -> dict[str, float]:
    """Return the mean correlation of x and y, and of their order-1 residuals."""
    gram = np.concatenate([total_gram(*_pairs(part, 1)) for part in _batches(data)])
    products = {
        "series": gram[:, -1, :, -1],
        "forward": Fit(gram).ssr,
        "backward": Fit(gram, reverse=True).ssr,
    }
    return {
        name: float(np.mean(p[:, 0, 1] / np.sqrt(p[:, 0, 0] * p[:, 1, 1])))
        for name, p in products.items()
    }
