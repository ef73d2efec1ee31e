"""What a result records of the settings and of the work done on the data."""

from __future__ import annotations

from typing import Any

import mne
import numpy as np
import scipy

from .. import __version__
from ..inputs.containers import Container
from ..utils.messages import listing
from .design import Design
from .planning import Plan
from .request import Request


def _plain(value: Any) -> Any:
    """Turn NumPy scalars into Python's, also within a dict."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def settings(
    request: Request, design: Design, nodes: dict[str, list[str]]
) -> dict[str, Any]:
    """Return the shared keywords as used, with names in place of numbers."""
    kept = "order per_pair estimator n_components orthogonalize window step tmin tmax"
    found = {name: getattr(request, name) for name in kept.split()}
    names = np.array(design.names, object)
    found["conditional"] = request.conditional is True or (
        [*names[design.given_nodes], *(design.variables[i] for i in design.given)]
        or False
    )
    found["nodes"] = None if request.nodes is None else nodes
    found["indices"] = None
    if request.indices is not None:
        found["indices"] = [
            list(names[design.wanted.any(axis=axis)]) for axis in (1, 0)
        ]
    return _plain(found | vars(request.cleaning) | {"max_order": None})


def source(container: Container) -> dict[str, Any]:
    """Return what is known of the input before it is read."""
    return {
        "input": container.kind,
        "n_runs": container.n_runs,
        "highpass": _plain(container.info.get("highpass")),
        "lowpass": _plain(container.info.get("lowpass")),
        "versions": {
            "mne-grev": __version__,
            **{package.__name__: package.__version__ for package in (mne, np, scipy)},
        },
    }


def steps(done: dict[str, Any], request: Request) -> list[str]:
    """Say in sentences what the input stage did."""
    left_out, cleaning = done["excluded"], request.cleaning
    lines = ", ".join(f"{line:g}" for line in done["line_freqs"])
    sentences = [
        (
            done["projectors"],
            f"Applied the inactive projectors {listing(done['projectors'])}.",
        ),
        (
            left_out["annotated"],
            f"Left out {left_out['annotated']:.3g} s marked as bad.",
        ),
        (
            left_out["constant"],
            f"Left out {left_out['constant']:.3g} s in which all channels were "
            "constant.",
        ),
        (
            left_out["overlap"],
            f"Counted {left_out['overlap']:.3g} s of overlap between epochs once.",
        ),
        (
            done["n_segments"] > 1,
            f"Kept lags within each of {done['n_segments']} segments.",
        ),
        (
            cleaning.degree,
            f"Removed a polynomial of degree {cleaning.degree} from each segment.",
        ),
        (lines, f"Removed mains hum at {lines} Hz."),
        (
            left_out["transient"],
            f"Left out {left_out['transient']:.3g} s of filter transients at the ends.",
        ),
        (done["drift_removed"], "Removed slow drift."),
        (cleaning.difference, f"Took differences of order {cleaning.difference}."),
        (
            done["evoked_removed"],
            f"Removed the evoked response of {done['evoked_removed']} event type(s).",
        ),
        (request.n_components, "Reduced nodes to their principal components."),
        (
            request.orthogonalize,
            "Corrected leakage by orthogonalising the innovations.",
        ),
    ]
    return [sentence for happened, sentence in sentences if happened]


def note_unusable(plans: list[Plan], provenance: dict[str, Any]) -> list[str]:
    """Record the flat and the copied channels, and return sentences that name them."""
    names = plans[0].design.variables if plans else []
    flat = sorted({i for plan in plans for i in np.flatnonzero(plan.flat).tolist()})
    copies = sorted({tuple(pair) for plan in plans for pair in plan.copies.tolist()})
    provenance["flat"] = list(dict.fromkeys(names[i] for i in flat))
    provenance["copies"] = [[names[a], names[b]] for a, b in copies]
    sentences = []
    if flat:
        sentences.append(
            f"Flat channels give NaN links: {listing(provenance['flat'], 32)}."
        )
    if copies:
        pairs = listing([tuple(pair) for pair in provenance["copies"]], 32)
        sentences.append(
            f"Channels that are copies up to scale give NaN links: {pairs}."
        )
    provenance["steps"] += sentences
    return sentences
