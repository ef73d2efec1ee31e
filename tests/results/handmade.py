"""Results built by hand, so that tests know every number in them."""

from dataclasses import replace

import numpy as np
from scipy import stats

from mne_grev.results import (
    GrangerResult,
    OrderSelection,
    ReversalCheck,
    SpectralResult,
)

NAMES = ["Fz", "<b>$x_{</b>", "=1+1", "Öz 脑"]
BANDS = {"theta": (4.0, 7.0), "alpha/μ": (8.0, 13.0), "-beta": (14.0, 30.0)}
FREQS = np.arange(2.0, 21.0)
TIMES = np.array([0.1, 0.2, 0.1 * 3, 0.4, 0.5])
AXES = [
    {},
    {"bands": BANDS},
    {"freqs": FREQS},
    {"times": TIMES},
    {"bands": BANDS, "times": TIMES},
    {"freqs": FREQS, "times": TIMES},
]


def no_diagonal(values):
    values = np.array(values, dtype=float)
    values[np.diag_indices(len(values))] = np.nan
    return values


def make_check(seed=0, names=NAMES, **fields):
    """A check with every kind of verdict in it."""
    rng = np.random.default_rng(seed)
    extra = [
        len(fields[axis]) for axis in ("freqs", "bands", "times") if axis in fields
    ]
    shape = (len(names), len(names), *extra)
    gc, mtrgc = rng.uniform(0.1, 0.2, shape), rng.normal(0, 0.03, shape)
    trgc, se = mtrgc - mtrgc.swapaxes(0, 1), np.full(shape, 0.01)
    measures = {
        "gc": gc,
        "net_gc": gc - gc.swapaxes(0, 1),
        "p_gc": rng.uniform(size=shape) ** 8,
        "gc_bias": np.full(shape, 0.002),
        "gc_reversed": gc - mtrgc,
        "p_gc_reversed": rng.uniform(size=shape),
        "mtrgc": mtrgc,
        "trgc": trgc,
        "se_mtrgc": se,
        "se_trgc": 2 * se,
        "p_mtrgc": stats.t.sf(mtrgc / se, 19),
        "p_trgc": stats.t.sf(trgc / (2 * se), 19),
        "se_gc": se,
        "se_net_gc": 2 * se,
        "dof": np.full(shape, 19),
    }
    defaults = {
        "sfreq": 100.0,
        "order": 5,
        "settings": {"alpha": 0.05, "correction": "fdr", "rule": "mtrgc"},
        "provenance": {"n_samples": 2500, "duration": 25.0, "steps": ["Cut <x>."]},
    }
    return ReversalCheck(
        measures={name: no_diagonal(x) for name, x in measures.items()},
        names=list(names),
        **(defaults | fields),
    )


def make_full_check():
    """A check that uses every field."""
    positions = np.arange(12.0).reshape(4, 3) / 100
    positions[1] = np.nan
    check = make_check(
        bands=BANDS,
        times=TIMES,
        order=np.array([[0, 2, 3, 4], [2, 0, 5, 6], [3, 5, 0, 7], [4, 6, 7, 0]]),
        positions=positions,
        ch_types=["eeg", "eeg", "mag", "misc"],
    )
    check = amend(check, per_pair=True, tmin=None, indices=[["Fz"], NAMES])
    return amend(check, excluded={"annotated": 1.5}, copies=[["Fz", "=1+1"]])


def amend(result, **entries):
    """Copy a result with other entries in its settings and provenance."""
    settings, provenance = dict(result.settings), dict(result.provenance)
    for key, value in entries.items():
        (provenance if key in provenance else settings)[key] = value
    return replace(result, settings=settings, provenance=provenance)


def _reduced(kind, keep, seed, fields):
    check = make_check(seed, **({"settings": {}} | fields))
    return kind(**vars(check) | {"measures": {k: check.measures[k] for k in keep}})


def make_granger(seed=0, **fields):
    return _reduced(GrangerResult, ["gc", "net_gc", "p_gc", "gc_bias"], seed, fields)


def make_spectral(seed=0, **fields):
    return _reduced(SpectralResult, ["gc", "net_gc", "gc_bias"], seed, fields)


def make_selection():
    return OrderSelection(
        order=2,
        criterion="bic",
        orders=np.arange(1, 4),
        curves={"bic": np.array([3.0, 1, 2]), "aic": np.array([3.0, 2, 1])},
        at_ceiling=False,
        names=NAMES,
        sfreq=300.307,
    )


def assert_same(one, other):
    assert type(one) is type(other)
    for name in one.__dataclass_fields__:
        mine, theirs = getattr(one, name), getattr(other, name)
        assert type(mine) is type(theirs), name
        np.testing.assert_equal(mine, theirs, err_msg=name)
        if isinstance(mine, dict):
            assert list(mine) == list(theirs), name
