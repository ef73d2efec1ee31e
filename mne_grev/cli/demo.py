"""The demo: a network whose links are known, seen through volume conduction."""

from __future__ import annotations

from typing import cast

import numpy as np

from .. import __version__
from ..api import check_time_reversal
from ..batch.folder import open_folder
from ..batch.outputs import CHECK_OUTPUTS, REPORT, Findings
from ..batch.recordings import absolute
from ..diagnostics import diagnose
from ..results import ReversalCheck
from ..simulation import Simulation, mixed_network
from ..utils.checks import check_integer

_N_TIMES = 12_000  # Two minutes at the 100 Hz of the simulated network.
_OWNER = "demo"


def simulate_and_check(seed: int) -> tuple[Simulation, ReversalCheck]:
    """Simulate the network, and check it with the default settings."""
    simulation = mixed_network().simulate(_N_TIMES, rng=check_integer("seed", seed, 0))
    check = check_time_reversal(simulation.to_raw())
    return simulation, cast(ReversalCheck, check)


def _truth_table(truth: np.ndarray, check: ReversalCheck) -> str:
    """List the truth and the verdict of each true or significant link, with totals."""
    gc, back, verdict = check.get_data(), check.get_data("gc_reversed"), check.verdict
    lines = [f"{'Link':<10}{'Truth':<9}{'GC':>7}{'Reversed':>10}  Verdict"]
    shown = zip(*np.nonzero(truth | check.significant), strict=True)
    for link in sorted(shown, key=lambda link: (not truth[link], -gc[link])):
        name = " -> ".join(check.names[node] for node in link)
        real = "link" if truth[link] else "no link"
        lines.append(
            f"{name:<10}{real:<9}{gc[link]:7.3f}{back[link]:10.3f}  {verdict[link]}"
        )
    lines.append("")
    absent = check.computed & ~truth
    for label, found in ("Plain GC", check.significant), ("The check", check.confirmed):
        lines.append(
            f"{label} finds {np.sum(found & truth)} of {truth.sum()} true links, and "
            f"{np.sum(found & absent)} of {absent.sum()} that do not exist."
        )
    if np.any(check.confirmed & absent):
        lines.append(
            "The threshold allows that now and then: on average, 5% of confirmed links "
            "may be false. --correction holm makes `check` stricter."
        )
    return "\n".join(lines)


def run_demo(out: str, seed: int = 0, overwrite: bool = False) -> str:
    """Write the demo's outputs, and return what to print."""
    key = f"{__version__}, seed {seed}"
    with open_folder(absolute(out)) as folder:
        folder.check_writable(CHECK_OUTPUTS)
        if not overwrite:
            folder.check_replaceable(_OWNER, key)
        simulation, check = simulate_and_check(seed)
        findings = Findings(check, diagnose(simulation.to_raw()))
        with folder.publish(_OWNER, key) as staging:
            findings.write_data(staging)
            findings.write_report(staging, "mne-grev demo", [])
    return (
        f"Simulated {_N_TIMES / check.sfreq:g} s of {len(check.names)} EEG channels "
        f"with {simulation.graph.sum()} true links, mixed by volume conduction.\n"
        f"Threshold: {check.summary()['Threshold']}.\n\n"
        f"{_truth_table(simulation.graph, check)}\n\n"
        f"Open {folder.path / REPORT}"
    )
