import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from mne_grev.core.blocks import chunks, count_windows, split_blocks
from mne_grev.core.linalg import divide_by_lower, invert_lower
from mne_grev.core.models import Models, pair_models
from mne_grev.core.moments import BlockGrams, total_gram
from mne_grev.core.products import ChannelPairs, lagged_products
from mne_grev.core.sums import accumulate


def starts(spans):
    return np.concatenate([np.arange(*span) for span in spans])


def random_spans(rng, n_times, count):
    return np.sort(rng.choice(n_times, 2 * count, replace=False)).reshape(-1, 2)


@pytest.mark.parametrize(
    ("order", "n_times"), [(1, 1), (3, 7), (10, 501), (25, 5), (30, 777), (64, 300)]
)
@pytest.mark.parametrize("hubs", [None, np.array([3])])
def test_products_are_the_direct_sums(order, n_times, hubs):
    rng = np.random.default_rng(order)
    x, used = (
        rng.standard_normal((5, n_times + order)),
        rng.integers(0, 2, n_times) * 1.0,
    )
    layout = ChannelPairs.star(5, hubs)
    lags = sliding_window_view(x, n_times, axis=1)
    direct = np.einsum("it,t,jlt->ijl", x[:, :n_times], used, lags)
    kept = layout.lookup() >= 0
    assert kept.sum() == (25 if hubs is None else 13)
    found = lagged_products(x, used, order, layout)[layout.lookup()[kept]]
    assert_allclose(found, direct[kept], atol=1e-11)


@pytest.mark.parametrize("count", [1, 2, 7, 40, 41, 300])
def test_blocks_and_chunks_hold_each_window_once(count):
    spans = random_spans(np.random.default_rng(count), 20_000, count)
    blocks = split_blocks(spans, 4)
    assert 10 <= len(blocks) <= 40
    assert_array_equal(starts(np.concatenate(blocks)), starts(spans))
    pieces = [np.flatnonzero(c.used()) + c.start for c in chunks(blocks, 100)]
    assert_array_equal(np.concatenate(pieces), starts(spans))


def test_many_epochs_stay_whole_and_few_are_split():
    epochs = np.arange(55)[:, None] * 100 + [0, 95]
    assert_array_equal(np.concatenate(split_blocks(epochs, 5)), epochs)
    sizes = [count_windows(block) for block in split_blocks(np.array([[0, 4000]]), 5)]
    assert sizes == [100] * 40


@pytest.mark.parametrize("count", [1, 5, 90])
def test_grams_are_those_of_the_windows(count):
    rng = np.random.default_rng(count)
    x, order = rng.standard_normal((5, 15_006)) + 0.3, 6
    spans = random_spans(rng, 15_000, count)
    blocks, layout = split_blocks(spans, order), ChannelPairs.star(5)
    moments = accumulate(
        lambda a, b: x[:, a:b], blocks, order, layout, intercept=count == 1
    )
    parts = np.array([[4]]), np.array([[0, 2]]), np.array([[1]])
    models = Models(parts, np.array([[0, 1]]), (1, 2))
    z = sliding_window_view(x[[4, 0, 2, 1]].T, order + 1, axis=0).mT.reshape(15_000, -1)
    z = z - z[starts(spans)].mean(axis=0) * (count == 1)
    direct = np.array([z[starts(b)].T @ z[starts(b)] for b in blocks])
    assert_allclose(
        total_gram(moments, models).reshape(28, 28), direct.sum(0), atol=1e-6
    )
    filters = rng.standard_normal((1, 3, order + 1, 4))
    grams = BlockGrams(moments, models, slice(2, 9))
    found = grams.apply(grams.arrange(filters.reshape(1, 3, 28), reverse=False))[0]
    found = found[..., grams.arrange(np.arange(28), reverse=False).argsort()]
    assert_allclose(
        found.swapaxes(0, 1), filters.reshape(3, 28) @ direct[2:9], atol=1e-6
    )


@pytest.mark.parametrize("most", [1, 7, 40, 1000])
def test_batches_cover_each_link_once(most):
    rng = np.random.default_rng(most)
    nodes = np.split(np.arange(50), [*range(1, 30), 32, 35, 38, 44])
    pairs = np.triu(rng.random((len(nodes),) * 2) < 0.97, 1)
    counts = np.zeros(pairs.shape, int)
    for models in pair_models(nodes, pairs, np.zeros(0, int), most):
        np.add.at(counts, tuple(models.ends()), 1)
    assert_array_equal(counts, pairs | pairs.T)


@pytest.mark.parametrize("size", [1, 6, 7, 40])
def test_back_substitution(size):
    rng = np.random.default_rng(size)
    lower = np.tril(rng.standard_normal((3, size, size))) + 8 * np.eye(size)
    rows = rng.standard_normal((2, 3, 4, size))
    assert_allclose(divide_by_lower(rows, lower) @ lower, rows, atol=1e-12)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (50, 20), (3, 70)])
def test_triangular_inverse(shape):
    a = np.random.default_rng(0).standard_normal((*shape, 2 * shape[1] + 2))
    lower = np.linalg.cholesky(a @ a.mT)
    assert_allclose(invert_lower(lower), np.linalg.inv(lower), atol=1e-12)
