"""Where a recording was made: its electrodes' positions, head model and atlas."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import mne
import numpy as np

from ..io.atlas import import_nibabel
from ..io.head_models import check_forward, is_sphere
from ..results.files import FileName
from ..utils.checks import check_option
from ..utils.messages import listing
from .errors import explain_read_errors
from .recordings import Entities, absolute
from .tables import read_positions

ATLAS = "atlas"  # The value of ``nodes`` that asks for the regions of the atlas.
_DEFAULT_MONTAGE = "colin27_1005"
_VOLUME_EXTENSIONS = (".mgz", ".mgh", ".nii", ".gz")
_NOT_CORTEX = ("unknown", "???", "medial_wall", "background")


def load_montage(montage: Any) -> Any:
    """Turn a name or a file into a DigMontage. "auto" and None stay as they are."""
    if montage is None or isinstance(montage, mne.channels.DigMontage):
        return montage
    if isinstance(montage, Path) or Path(montage).suffix or Path(montage).is_file():
        return _read_montage(Path(montage))
    return montage if montage == "auto" else _standard_montage(montage)


def _read_montage(path: Path) -> mne.channels.DigMontage:
    # MNE reads such tables too, but always drops the first row and assumes metres.
    if path.suffix.lower() in (".csv", ".tsv", ".xyz"):
        return mne.channels.make_dig_montage(read_positions(path), coord_frame="head")
    advice = "Or save the positions as a .csv of name, x, y and z."
    with explain_read_errors(path, advice), TemporaryDirectory() as folder:
        # MNE knows extensions in lower case only.
        copy = shutil.copyfile(path, Path(folder, path.stem + path.suffix.lower()))
        if copy.suffix == ".fif":
            return mne.channels.read_dig_fif(copy)
        montage = mne.channels.read_custom_montage(copy)
    montage.rename_channels(lambda name: name.removeprefix("\N{BYTE ORDER MARK}"))
    return montage


def _standard_montage(name: str) -> mne.channels.DigMontage:
    """Make one of MNE's montages. MNE 1.13 renamed standard_* to colin27_*."""
    offered = mne.channels.get_builtin_montages()
    spellings = (
        name.replace("standard_", "colin27_"),
        name.replace("colin27_", "standard_"),
    )
    name = next((each for each in spellings if each in offered), name)
    check_option("montage", name, ["auto", *offered])
    return mne.channels.make_standard_montage(name)


def place_electrodes(
    data: Any, montage: Any, keep: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """Set a loaded montage in place. Return the new names, and what was done.

    The channels in ``keep`` get positions, but keep their spelling.
    """
    if montage is None:
        return {}, []
    auto = isinstance(montage, str)
    rows = mne.pick_types(data.info, eeg=True, seeg=True, ecog=True, exclude=[])
    if auto:
        if any(np.nan_to_num(data.info["chs"][row]["loc"][:3]).any() for row in rows):
            return {}, []
        montage = _standard_montage(_DEFAULT_MONTAGE)
        rows = mne.pick_types(data.info, eeg=True, exclude=[])
    electrodes = [data.ch_names[row] for row in rows]
    names = _montage_names(electrodes, data.ch_names, montage)
    # Other caps have a C3 or an A1 too, so more than half of the names must match.
    if auto and len(names) <= len(electrodes) / 2:
        return {}, []
    if not names:
        raise ValueError(
            f"No electrode matches the montage's {listing(montage.ch_names, 4)}. "
            f"The channels are {listing(data.ch_names, 4)}."
        )
    renamed = {old: new for old, new in names.items() if old != new}
    data.rename_channels(renamed)
    data.set_montage(montage, on_missing="ignore", verbose="warning")
    data.rename_channels({new: old for old, new in renamed.items() if old in keep})
    renamed = {old: new for old, new in renamed.items() if old not in keep}
    origin = f"the 10-05 system ({_DEFAULT_MONTAGE})" if auto else "the montage"
    text = f"Placed {len(names)} of {len(electrodes)} electrodes by {origin}"
    if renamed:
        old, new = next(iter(renamed.items()))
        text += f", and took its spelling of {len(renamed)} names ({new!r} for {old!r})"
    if unplaced := [name for name in electrodes if name not in names]:
        text += f". It has no position for {listing(unplaced, 4)}"
    return renamed, [f"{text}."]


def _montage_names(
    electrodes: list[str], channels: list[str], montage: Any
) -> dict[str, str]:
    """Map electrodes to the montage's names, ignoring case, dots and a leading "EEG ".

    If that makes two channels alike, they match only by their exact names.
    """

    def simplify(name: str) -> str:
        return name.removeprefix("EEG ").strip(". ").lower()

    known = {simplify(name): name for name in montage.ch_names}
    counts = Counter(map(simplify, channels))
    found = {
        name: known[simplify(name)]
        for name in electrodes
        if simplify(name) in known and counts[simplify(name)] == 1
    }
    return found | {name: name for name in electrodes if name in montage.ch_names}


def respell(value: Any, renamed: dict[str, str], keys: bool = False) -> Any:
    """Rename the channels within an option. With ``keys``, those are a dict's keys."""
    if isinstance(value, Mapping) and keys:
        return {renamed.get(key, key): item for key, item in value.items()}
    if isinstance(value, Mapping):
        return {key: respell(item, renamed) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [respell(item, renamed) for item in value]
    return renamed.get(value, value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Anatomy:
    """The head model and the atlas, as :func:`check_files` takes them."""

    forward: Any = None
    atlas: Any = None
    subjects_dir: Path | None = None

    @classmethod
    def of(cls, forward: Any, atlas: Any, subjects_dir: FileName | None) -> Anatomy:
        """Check the keywords, and make their paths absolute for other processes."""
        if atlas is not None and (forward is None or is_sphere(forward)):
            raise ValueError("An atlas needs the forward model of a brain: --forward.")
        if forward is not None and not is_sphere(forward):
            is_path = isinstance(forward, str | os.PathLike)
            forward = absolute(forward) if is_path else check_forward(forward)
        if isinstance(atlas, str | os.PathLike):
            import_nibabel()
            if Path(atlas).suffix.lower() in _VOLUME_EXTENSIONS:
                atlas = absolute(atlas)
        return cls(forward, atlas, absolute(subjects_dir) if subjects_dir else None)

    def read(self, entities: Entities) -> tuple[Any, Any]:
        """Return a recording's forward model and regions, or None for each."""
        forward, atlas = self.forward, self.atlas
        if isinstance(forward, Path):
            path = _fill_in(forward, entities)
            advice = "Give a file that mne.write_forward_solution saved."
            with explain_read_errors(path, advice):
                forward = mne.read_forward_solution(path)
        if isinstance(atlas, Path):
            return forward, _fill_in(atlas, entities)
        if isinstance(atlas, str):
            return forward, self._labels(forward["src"][0]["subject_his_id"])
        return forward, atlas

    def _labels(self, subject: str) -> list[mne.Label]:
        advice = f"--subjects-dir must hold {subject}/label/lh.{self.atlas}.annot."
        with explain_read_errors(Path(self.atlas), advice):
            labels = mne.read_labels_from_annot(
                subject, self.atlas, subjects_dir=self.subjects_dir
            )
        return [x for x in labels if not x.name.lower().startswith(_NOT_CORTEX)]


def are_regions(nodes: Any) -> bool:
    """Tell whether the nodes are regions of a brain, and not groups of channels."""
    if isinstance(nodes, Mapping):
        return any(isinstance(x, mne.Label | mne.BiHemiLabel) for x in nodes.values())
    return nodes is not None


def anatomy_fingerprint(forward: Any, labels: Any) -> dict[str, Any]:
    """Describe a head model and its regions, to notice later changes."""
    if isinstance(forward, mne.Forward):
        forward = joblib.hash((forward["sol"]["data"], forward["source_rr"]))
    if isinstance(labels, list):
        labels = [(label.name, joblib.hash(label.vertices)) for label in labels]
    return {"forward": forward, "labels": labels}


def _fill_in(path: Path, entities: Entities) -> Path:
    """Put a recording's own values in place of ``{subject}`` and the like."""
    return Path(re.sub(r"\{(\w+)\}", lambda m: entities.get(m[1], m[0]), str(path)))
