"""Slow, direct answers that share no code with the package."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PLAIN = {"align": None, "line_freq": None, "remove_evoked": False, "detrend": None}
TUTORIAL = np.array([[[0.5, 0.3, 0.4], [-0.5, 0.3, 1.0], [0.0, -0.3, -0.2]]])


def simulate(coefs, n_times, seed=0, mixing=None):
    """Run a VAR model with weights [lag, target, source]."""
    order, n, _ = coefs.shape
    x = np.random.default_rng(seed).standard_normal((n_times + 200, n))
    if mixing is not None:
        x = x @ mixing.T
    flat = np.hstack(list(coefs[::-1]))
    for t in range(order, len(x)):
        x[t] += flat @ x[t - order : t].ravel()
    return x[200:].T.copy()


def coupled(n=4, n_times=2000, seed=0):
    """A stable network of order 2 in which every pair interacts a little."""
    rng = np.random.default_rng(seed)
    coefs = rng.uniform(-0.3, 0.3, (2, n, n)) / np.sqrt(n)
    coefs[0] += 0.4 * np.eye(n)
    return simulate(coefs, n_times, seed, np.eye(n) + 0.2 * rng.standard_normal((n, n)))


def windows(segments, order):
    """Return all windows as (n_windows, n_channels, order + 1), centred.

    One segment gets an intercept. Several have their own means removed.
    """
    parts = [s - s.mean(axis=1, keepdims=True) for s in segments]
    z = np.hstack([sliding_window_view(s, order + 1, axis=1) for s in parts])
    return (z - z.mean(axis=1, keepdims=True) * (len(parts) == 1)).swapaxes(0, 1)


def residuals(z, targets, predictors):
    past, now = z[:, predictors, :-1].reshape(len(z), -1), z[:, targets, -1]
    return now - past @ np.linalg.lstsq(past, now)[0]


def gc(z, source, target, given=()):
    """GC between lists of channels, by two regressions."""
    reduced = residuals(z, target, [*target, *given])
    full = residuals(z, target, [*target, *given, *source])
    return (
        np.linalg.slogdet(reduced.T @ reduced)[1] - np.linalg.slogdet(full.T @ full)[1]
    )


def gc_matrix(segments, order, given=()):
    z = windows(segments, order)
    n = z.shape[1]
    out = np.full((n, n), np.nan)
    for i, j in np.argwhere(~np.eye(n, dtype=bool)):
        out[i, j] = gc(z, [i], [j], [k for k in given if k not in (i, j)])
    return out
