"""The cross-spectra of a recording, if it has enough data and they fit in memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.blocks import MOST_BLOCKS, chunk_length
from ..core.cross_spectra import (
    CrossSpectra,
    Envelope,
    Tapering,
    kept_pairs,
    sum_cross_spectra,
)
from ..core.estimators import Estimator, Spectral
from ..core.workers import thread_count
from ..io.recording import Recording
from ..utils.checks import check_memory
from .moments import TooLittleDataError
from .network import Network, Usable
from .tapers import Tapers

# With fewer frames than this, even their signs all agreeing is no evidence at 5%.
_FEWEST_FRAMES = 6
# A thread holds this many real copies of a chunk's tapered frames, or of the complex
# spectra of a model's blocks.
_COPIES_OF_FRAMES, _COPIES_OF_BLOCKS = 10, 12


class Tapered(NamedTuple):
    """The cross-spectra under one kind of taper, and what is to be read from them.

    Attributes
    ----------
    spectra : CrossSpectra
        Those of the blocks that have data.
    shares : ndarray, shape (n_blocks,)
        Each block's share of the data, 0 for an empty one.
    usable : Usable
        The signals that can be used.
    wanted : Spectral | None
        The frequencies or bands that take this taper, or None for temporal GC.
    filled : ndarray | None
        Their places on the result's axis.
    """

    spectra: CrossSpectra
    shares: np.ndarray
    usable: Usable
    wanted: Spectral | None
    filled: np.ndarray | None


def each_taper(
    recording: Recording,
    network: Network,
    tapers: Tapers,
    estimator: Estimator,
    filled: np.ndarray | None,
    *,
    by_block: bool,
    unit_blocks: np.ndarray | None,
    whole_spectrum: bool,
) -> Iterator[Tapered]:
    """Sum the cross-spectra under each kind of taper in turn.

    They cover the ``whole_spectrum``, as a factorisation needs, or just the frequencies
    of the ``estimator``, whose outputs have the places ``filled`` on the result's axis.
    """
    for number, tapering in enumerate(tapers.kinds):
        wanted, own = None, None
        if filled is not None and isinstance(estimator, Spectral):
            mine = tapers.of_output[filled] == number
            if not mine.any():
                continue
            wanted, own = _part_of(estimator, mine), filled[mine]
        blocks = _blocks(recording, tapering, by_block, unit_blocks)
        omega = wanted.omega if wanted and not whole_spectrum else None
        spectra = _sum_spectra(recording, network, tapering, blocks, omega)
        shares = np.zeros(len(blocks))
        shares[[len(block) > 0 for block in blocks]] = spectra.shares
        usable = Usable.of(network, spectra, recording.silent_channels())
        yield Tapered(spectra, shares, usable, wanted, own)


def _part_of(whole: Spectral, outputs: np.ndarray) -> Spectral:
    if whole.averages is None:
        return Spectral(whole.omega[outputs])
    return Spectral(whole.omega, whole.averages[:, outputs])


def _blocks(
    recording: Recording,
    tapering: Tapering,
    by_block: bool,
    unit_blocks: np.ndarray | None,
) -> list[np.ndarray]:
    """Cut frames, and share them among blocks if anything needs those."""
    # What epochs share is used once, except that a wavelet needs all of its window.
    whole = isinstance(tapering, Envelope)
    frames = tapering.frames(recording.segments if whole else recording.spans(0))
    if unit_blocks is not None:
        numbers = unit_blocks[recording.units.containing(frames[:, 0])]
        limits = numbers.searchsorted(np.arange(1, unit_blocks.max() + 1))
        return np.split(frames, limits)
    if not by_block:
        return [frames]
    if len(frames) < _FEWEST_FRAMES:
        raise TooLittleDataError(
            f"Too little data for a test: it needs {_FEWEST_FRAMES} epochs or frames "
            f"to taper, and the data give {len(frames)}. Use more data or longer "
            "windows, or raise bandwidth, which cuts long stretches into more frames."
        )
    return np.array_split(frames, min(len(frames), MOST_BLOCKS))


def _sum_spectra(
    recording: Recording,
    network: Network,
    tapering: Tapering,
    blocks: list[np.ndarray],
    omega: np.ndarray | None,
) -> CrossSpectra:
    """Sum each block's cross-spectra at these frequencies, or at all up to Nyquist."""
    n, m = recording.n_channels, network.model_size
    lengths, repeats = np.unique(np.diff(np.concatenate(blocks)), return_counts=True)
    n_tapers = [len(tapering.tapers(length)) for length in lengths.tolist()]
    if (n_estimates := int(repeats @ n_tapers)) <= m:
        raise TooLittleDataError(
            f"Too little data: the spectrum of {m} signals needs more than {m} tapered "
            f"estimates (epochs times tapers), and the data give {n_estimates}. Use "
            "more data, raise bandwidth, or analyse fewer signals together."
        )
    longest, blocks = int(lengths[-1]), [block for block in blocks if len(block)]
    grid = tapering.n_fft(longest) if omega is None else omega
    n_freqs = grid // 2 + 1 if isinstance(grid, int) else len(grid)
    by_pair = 2 * n_freqs * (len(blocks) + 1)
    kept = by_pair * int(kept_pairs(n, network.hubs).sum())
    if omega is not None:  # the matrices that transform frames of each length
        kept += 4 * n_freqs * int(lengths @ n_tapers)
    chunk = min(recording.size, n * (chunk_length(2 * n) + longest))
    summing = _COPIES_OF_FRAMES * n_tapers[-1] * chunk
    summing += 6 * n * (len(network.hubs) + 1) * n_freqs
    working = max(summing, _COPIES_OF_BLOCKS * m**2 * by_pair)
    check_memory(
        recording.held + kept + thread_count() * working,
        f"the cross-spectra of {n:,} signals at {n_freqs:,} frequencies",
        "Take fewer channels, a wider bandwidth or a lower sampling rate",
    )
    return sum_cross_spectra(recording.read, n, network.hubs, blocks, tapering, grid)
