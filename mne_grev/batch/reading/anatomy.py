"""The head model and the atlas of each recording."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne

from ...results.files import FileName
from ..errors import reading
from .entities import Entities
from .paths import absolute

ATLAS = "atlas"  # as ``nodes``, it stands for the atlas's regions
_VOLUMES = (".mgz", ".mgh", ".nii", ".gz")
_NOT_CORTEX = ("unknown", "???", "medial_wall", "background")


@dataclass(frozen=True)
class Anatomy:
    """Where to find them; see :func:`check_files`. Paths are absolute."""

    forward: Any = None
    atlas: Any = None
    subjects_dir: Path | None = None

    @classmethod
    def of(cls, forward: Any, atlas: Any, subjects_dir: FileName | None) -> Anatomy:
        """Check the keywords, and make their paths good in any process."""
        if atlas is not None and (forward is None or _is_sphere(forward)):
            raise ValueError("An atlas needs the forward model of a brain: --forward.")
        if isinstance(forward, str | os.PathLike) and not _is_sphere(forward):
            forward = absolute(forward)
        if isinstance(atlas, str | os.PathLike) and Path(atlas).suffix in _VOLUMES:
            atlas = absolute(atlas)
        return cls(forward, atlas, absolute(subjects_dir) if subjects_dir else None)

    def read(self, entities: Entities) -> tuple[Any, Any]:
        """Return a recording's forward model and regions, or None for each."""
        forward, atlas = self.forward, self.atlas
        if isinstance(forward, Path):
            path = _fill_in(forward, entities)
            with reading(path, "Give a file that mne.write_forward_solution saved."):
                forward = mne.read_forward_solution(path)
        if isinstance(atlas, Path):
            return forward, _fill_in(atlas, entities)
        if isinstance(atlas, str):
            return forward, self._labels(forward["src"][0]["subject_his_id"])
        return forward, atlas

    def _labels(self, subject: str) -> list[mne.Label]:
        advice = f"--subjects-dir must hold {subject}/label/lh.{self.atlas}.annot."
        with reading(Path(self.atlas), advice):
            labels = mne.read_labels_from_annot(
                subject, self.atlas, subjects_dir=self.subjects_dir
            )
        return [x for x in labels if not x.name.lower().startswith(_NOT_CORTEX)]


def are_regions(nodes: Any) -> bool:
    """Tell the regions of a brain from groups of channels."""
    if isinstance(nodes, Mapping):
        return any(isinstance(x, mne.Label | mne.BiHemiLabel) for x in nodes.values())
    return nodes is not None


def _is_sphere(forward: Any) -> bool:
    return isinstance(forward, str) and forward == "sphere"


def _fill_in(path: Path, entities: Entities) -> Path:
    """Put a recording's own values in place of ``{subject}`` and the like."""
    return Path(re.sub(r"\{(\w+)\}", lambda m: entities.get(m[1], m[0]), str(path)))


def essence(forward: Any, labels: Any) -> dict[str, Any]:
    """Return what tells one head model and atlas from another, for a work's key."""
    import joblib

    if isinstance(forward, mne.Forward):
        forward = joblib.hash((forward["sol"]["data"], forward["source_rr"]))
    if isinstance(labels, list):
        labels = [(label.name, joblib.hash(label.vertices)) for label in labels]
    return {"forward": forward, "labels": labels}
