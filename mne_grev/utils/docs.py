"""The descriptions of the keywords that several functions share."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED = {
    "data": """
data : Raw | Epochs | SourceEstimate | ndarray | list
    The recording. An array is ``(n_channels, n_times)`` or ``(n_epochs,
    n_channels, n_times)``. A list of Raw or of Epochs holds runs, which are pooled.
    A list or generator of source estimates or arrays holds epochs, or runs if
    fewer than eight differ in length. ``zip(seeds, stcs)`` puts a seed signal beside
    each estimate. The data are never modified.
picks : str | list | slice | None
    The channels, by MNE's rules. By default the good data channels, without EEG
    channels that are named like "ECG". Channels given by name or number are kept.
tmin, tmax : float | None
    The first and last time to use, in seconds.
sfreq : float | None
    The sampling rate of an array, in Hz.
names : list of str | list of Label | None
    The names of an array's channels.
events : array-like | None
    For arrays and source estimates, the event type of each epoch, or MNE's array of
    events. Each type has its own evoked response.
""",
    "method": """
method : {"var", "multitaper", "morlet"}
    Whether to fit autoregressive models, or to factorise the cross-spectrum, which
    needs no order. "morlet" gives GC over time and frequency from epochs, at
    ``freqs`` or ``bands``, every ``step`` seconds.
bandwidth : float | None
    The full width in Hz over which multitapers smooth, as in MNE. By default 4 Hz,
    and ``4 / duration`` for epochs or windows under 1 s.
n_cycles : float | array-like | None
    The cycles in a wavelet, for all frequencies or for each. By default 7.
""",
    "order": """
order : int | {"bic", "aic", "hq"}
    The criterion that gives each pair its order, at each of a ladder of sampling
    rates. An integer gives one plain model of so many lags, in samples of the input.
""",
    "models": """
max_order : int | None
    The longest delay that a criterion tries, in samples of the input. Up to 64, it is
    tried at the data's own rate alone.
per_pair : bool
    Whether ``order`` of the result is each pair's own. With an integer ``decim``, the
    pairs otherwise share one order.
indices : tuple of (sources, targets) | None
    Compute only the links from every source to every target. Each is a list of
    names, or of positions among the picked channels or nodes.
conditional : bool | list
    True conditions each link on all other picked channels, and a list on those
    channels or nodes. Rank-deficient data are refused.
nodes : dict | list of Label | None
    Regions in place of single channels, as ``{"name": [channels]}`` or, in source
    space, labels or the path of a volume atlas. Bad channels are left out.
n_components : int | dict | None
    The number of principal components to keep of each node. By default all.
forward : Forward | None
    A head model, with which ``nodes`` are labels or a volume atlas. Each region is
    three components of a vector LCMV beamformer, unless ``n_components`` is given.
inverse : InverseOperator | Beamformer | None
    An inverse solution of your own: an operator, applied as dSPM, or an LCMV
    beamformer. For source estimates, both only give the regions' positions.
orthogonalize : bool
    Whether to correct leakage on the innovations of the full model. It is meant
    for source-space data.
""",
    "estimator": """
estimator : {"regression", "state_space"}
    Whether temporal GC fits the reduced model, or derives it from the full one.
    Spectral GC always derives it.
""",
    "test": """
test : {"robust", "f", "pegc"}
    The test behind ``p_gc``. The robust test holds on filtered data and under
    shared bursts, where the F-test does not. PEGC compares absolute residuals.
""",
    "windows": """
window, step : float | None
    The length of sliding windows and the time between them, in seconds, for a
    time-resolved result. ``step`` defaults to half a window.
""",
    "pool": """
pool : bool
    If False, return a list with a result for each epoch or run, by the same models.
""",
    "cleaning": """
align : "auto" | dict | None
    Delays that the equipment adds between channels. ``"auto"`` removes those that
    the data prove, and confirms no link that possible ones explain. A dict gives each
    channel's delay in seconds, by name. None states that there are none.
decim : "auto" | int
    The factor by which to lower the sampling rate, for one plain model. ``"auto"``
    is the ladder of rates, unless ``order`` is an integer.
remove_transients : bool
    Whether to leave out pops, steps and unmarked joins.
line_freq : "auto" | float | None
    Mains hum to remove, with its harmonics. ``"auto"`` removes only lines that
    are there, near 50 Hz, 60 Hz or ``info["line_freq"]``.
remove_evoked : bool
    Whether to remove each event type's average from epochs, if it exceeds chance.
detrend : {"auto", "local", "constant", "linear", "quadratic"} | int | None
    Each segment's mean is always removed. ``"local"`` also removes drift below
    about 0.5 Hz, and ``"auto"`` does so where strong drift is found. The others give
    the degree of a polynomial for each segment.
difference : int
    How many times to difference the data.
""",
    "running": """
n_jobs : int | None
    The number of threads. By default as many as NumPy's BLAS may use.
verbose : bool | str | int | None
    MNE's log level for this call. Long work shows a progress bar at ``"info"``.
""",
}


def fill_doc(function: Function) -> Function:
    """Replace each ``%(name)s`` line of a docstring by that group of keywords.

    Those that the function does not take are left out.
    """
    taken = inspect.signature(function).parameters

    def text(match: re.Match[str]) -> str:
        entries = re.split(r"\n(?=\w)", _SHARED[match[2]].strip())
        own = (entry for entry in entries if re.split("[ ,]", entry)[0] in taken)
        return textwrap.indent("\n".join(own), match[1])

    if function.__doc__:
        function.__doc__ = re.sub(r"( *)%\((\w+)\)s", text, function.__doc__)
    return function
