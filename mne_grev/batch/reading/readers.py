"""Open a file with the right one of MNE's readers, or say how it can be opened."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mne

from ...utils.checks import check_memory, check_option
from ..errors import UnreadableError, reading
from .matlab import read_matlab
from .paths import is_pattern

_ANT_SIGNATURES = (b"RIFF", b"RF64")
_ADVICE = (
    "To choose mne.io.read_raw_NAME or set its keywords, pass --reader NAME or "
    "--reader-options KEY=VALUE."
)


@dataclass(frozen=True)
class Reader:
    """How to open files.

    Attributes
    ----------
    name : str | None
        The NAME of ``mne.io.read_raw_NAME``. None goes by the extension.
    options : dict
        The keywords of that function.
    """

    name: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name is not None:
            readers = (name for name in dir(mne.io) if name.startswith("read_raw_"))
            known = [name.removeprefix("read_raw_") for name in readers]
            check_option("reader", self.name, known)

    def read(self, path: Path) -> Any:
        """Open a recording as Raw or Epochs, without loading it where MNE can."""
        _check_present(path)
        with reading(path, _ADVICE):
            return self._function(path)(path, **self.options)

    def _function(self, path: Path) -> Callable[..., Any]:
        if self.name in _BY_NAME:
            return _BY_NAME[self.name]
        if self.name is not None:
            return getattr(mne.io, f"read_raw_{self.name}")
        extension = Path(path.name.lower().removesuffix(".gz")).suffix
        if path.is_dir() and extension not in (".ds", ".mff", ".mefd"):
            raise UnreadableError(
                f"{path} is a folder, and no BIDS root, which has a "
                "dataset_description.json. Name the files in it, as in "
                f"{path / '*.edf'}, or its reader, as in --reader neuralynx."
            )
        return _BY_EXTENSION.get(extension, mne.io.read_raw)


def load_if_rates_differ(data: Any) -> None:
    """Load an EDF or BDF with mixed rates, which MNE would resample piece by piece.

    Only its warning, on reading a piece, tells such a file.
    """
    if not isinstance(data, mne.io.BaseRaw) or data.preload:
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data.get_data(stop=1, verbose="warning")
    if any("mixed sampling frequencies" in str(each.message) for each in caught):
        size = 2 * data.info["nchan"] * data.n_times
        way_out = "Leave out the slow channels with --reader-options exclude=NAME,NAME"
        check_memory(size, "a file with mixed sampling rates", way_out)
        data.load_data(verbose="warning")


def _check_present(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise FileNotFoundError(
            f"{path.name} links to {path.readlink()}, which does not exist. If the "
            "data set is kept with DataLad or git-annex, get the file first."
        )
    if is_pattern(path):
        raise FileNotFoundError(f"No file matches {path}.")
    if not path.exists():
        raise FileNotFoundError(f"{path.name} does not exist in {path.parent}.")


def _read_fif(path: Path, **options: Any) -> Any:
    """Read Raw or Epochs. MaxShield data come with MNE's warning, as in mne-bids."""
    try:
        return mne.io.read_raw_fif(path, **{"allow_maxshield": True, **options})
    except ValueError:
        with suppress(ValueError):  # if it holds neither, the first error says more
            return mne.read_epochs(path, preload=False, **options)
        raise


def _read_eeglab(path: Path, **options: Any) -> Any:
    try:
        return mne.io.read_raw_eeglab(path, **options)
    except TypeError:  # MNE's way to say that the file holds epochs
        return mne.read_epochs_eeglab(path, **options)


def _read_cnt(path: Path, **options: Any) -> Any:
    """Tell ANT's format from Neuroscan's, on which ANT's library crashes."""
    with path.open("rb") as file:
        if file.read(4) in _ANT_SIGNATURES:
            return mne.io.read_raw_ant(path, **options)
    try:
        return mne.io.read_raw_cnt(path, **options)
    except RuntimeError as error:
        if "data_format" not in str(error):
            raise
        raise UnreadableError(
            f"The Neuroscan header of {path.name} does not tell the size of a sample. "
            "Pass --reader-options data_format=int16, or data_format=int32 if it was "
            "recorded with 32 bits (SynAmps2 and later)."
        ) from error


_BY_NAME: dict[str | None, Callable[..., Any]] = {
    "fif": _read_fif,
    "eeglab": _read_eeglab,
    "fieldtrip": read_matlab,
}
_BY_EXTENSION: dict[str, Callable[..., Any]] = {
    ".fif": _read_fif,
    ".set": _read_eeglab,
    ".cnt": _read_cnt,
    ".mat": read_matlab,
}
