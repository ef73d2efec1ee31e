"""Which sources lie in which region, by labels or by a volume atlas."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from types import ModuleType
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from ..utils.checks import check_unique
from ..utils.messages import listing

_LABELS = (mne.Label, mne.BiHemiLabel)
# Where an adult's MRI origin lies in head coordinates, in metres.
_MRI_ORIGIN = np.array([0, 0.031, 0.04])
# Two grids count as the same if their affines agree to this many millimetres.
_SAME_GRID = 1e-2


def import_nibabel() -> ModuleType:
    """Import the reader of atlases, or name the extra that installs it."""
    try:
        import nibabel
    except ImportError as error:
        raise ImportError(
            "Reading an atlas needs nibabel. Install mne-grev with its extra 'atlas', "
            "or pip install nibabel."
        ) from error
    return nibabel


def _is_volume_atlas(atlas: Any) -> bool:
    """Tell whether this is a path, or a path and the regions to take from it."""
    is_pair = isinstance(atlas, tuple | list) and len(atlas) == 2
    return isinstance(atlas[0] if is_pair else atlas, str | os.PathLike)


@dataclass(frozen=True)
class SourceSpace:
    """The sources of an estimate or of a head model, in the order of their rows.

    Attributes
    ----------
    vertices : list of ndarray
        The vertex numbers in each part: the two hemispheres, if any, then volumes.
    has_surfaces : bool
        Whether the first two parts are the hemispheres.
    subject : str | None
        Whose brain it is.
    model : mne.Forward | mne.minimum_norm.InverseOperator | None
        What knows where the sources are.
    """

    vertices: list[np.ndarray]
    has_surfaces: bool
    subject: str | None
    model: Any = None

    @classmethod
    def of_model(cls, model: Any) -> SourceSpace:
        """Describe the sources of a forward model or of an inverse operator."""
        src = model["src"]
        vertices = [part["vertno"] for part in src]
        return cls(
            vertices, src[0]["type"] == "surf", src[0].get("subject_his_id"), model
        )

    @classmethod
    def of_estimate(cls, stc: Any, model: Any = None) -> SourceSpace:
        """Describe the sources of an estimate, which ``model`` must hold too."""
        is_volume = isinstance(stc, mne.VolSourceEstimate | mne.VolVectorSourceEstimate)
        return cls(list(stc.vertices), not is_volume, stc.subject).within(model)

    def within(self, model: Any) -> SourceSpace:
        """Add the model, if any, that these sources are some of."""
        if model is None:
            return self
        whole = self.of_model(model)
        pairs = zip(self.vertices, whole.vertices, strict=True)
        if (
            (len(self.vertices), self.has_surfaces)
            != (len(whole.vertices), whole.has_surfaces)
            or len({self.subject, whole.subject} - {None}) > 1
            or not all(np.isin(some, every).all() for some, every in pairs)
        ):
            raise ValueError(
                "The head model does not hold the sources of the estimate or "
                "beamformer. Pass the forward or inverse model that it was made with."
            )
        return replace(self, model=model)

    def __len__(self) -> int:
        return sum(map(len, self.vertices))

    def _coordinates(self, frame: int) -> np.ndarray:
        """Return the sources' positions in the head's frame or in the MRI's."""
        src, to_head = self.model["src"], self.model["mri_head_t"]
        parts = zip(src, self.vertices, strict=True)
        positions = np.concatenate([part["rr"][used] for part, used in parts])
        if src[0]["coord_frame"] == frame:
            return positions
        to_mri = mne.transforms.invert_transform(to_head)
        is_head = frame == FIFF.FIFFV_COORD_HEAD
        return mne.transforms.apply_trans(to_head if is_head else to_mri, positions)

    @cached_property
    def positions(self) -> np.ndarray:
        """The sources' head coordinates, (n_sources, 3), which need a model."""
        return self._coordinates(FIFF.FIFFV_COORD_HEAD)

    def regions(self, atlas: Any) -> dict[str, Region]:
        """Look up labels, as a list or by name, or the regions of a volume atlas.

        As in MNE, the volumes of a mixed source space follow a list of labels.
        """
        if _is_volume_atlas(atlas):
            return self._volume_regions(atlas)
        if isinstance(atlas, _LABELS):
            atlas = [atlas]
        labels = list(atlas.values() if isinstance(atlas, Mapping) else atlas)
        if not labels or not all(isinstance(label, _LABELS) for label in labels):
            raise TypeError(
                "Regions of a head model must be MNE labels, as from "
                "mne.read_labels_from_annot(), or the path of a volume atlas."
            )
        names = (
            list(map(str, atlas))
            if isinstance(atlas, Mapping)
            else [
                label.name or f"label {number}" for number, label in enumerate(labels)
            ]
        )
        volumes = [] if isinstance(atlas, Mapping) else self._volumes()
        found = [*zip(names, map(self.region, labels), strict=True), *volumes]
        check_unique(name for name, _ in found)
        return dict(found)

    def _volumes(self) -> list[tuple[str, Region]]:
        """Return each volume beside the hemispheres, if it holds a source."""
        bounds, found = np.cumsum([len(each) for each in self.vertices]), []
        for number, (start, stop) in enumerate(pairwise(bounds[1:])):
            part = {} if self.model is None else self.model["src"][2 + number]
            if stop > start:
                name = part.get("seg_name") or f"vol{number}"
                found.append((name, self._region(np.arange(start, stop))))
        return found

    def region(self, label: Any) -> Region:
        """Look up one label."""
        self._check_label(label)
        halves = [label.lh, label.rh] if label.hemi == "both" else [label]
        starts = {"lh": 0, "rh": len(self.vertices[0])}
        rows = np.concatenate(
            [
                starts[half.hemi]
                + np.flatnonzero(
                    np.isin(self.vertices[half.hemi == "rh"], half.vertices)
                )
                for half in halves
            ]
        )
        # Labels know only MRI coordinates, or hold zeros.
        places = np.concatenate([half.pos for half in halves])
        if self.model is None and places.any():
            return Region(rows, places.mean(axis=0) + _MRI_ORIGIN)
        return self._region(rows)

    def centre(self, rows: np.ndarray) -> np.ndarray:
        """Return the mean position of some sources, or NaN if that is not known."""
        known = self.model is not None and len(rows)
        return self.positions[rows].mean(axis=0) if known else np.full(3, np.nan)

    def _region(self, rows: np.ndarray) -> Region:
        return Region(rows, self.centre(rows))

    def _check_label(self, label: Any) -> None:
        if not self.has_surfaces:
            raise ValueError(
                f"The label {label.name!r} lies on a surface, but the sources fill a "
                "volume. Pass the path of a volume atlas, such as aparc+aseg.mgz."
            )
        if label.subject and self.subject and label.subject != self.subject:
            raise ValueError(
                f"The label {label.name!r} is of subject {label.subject!r}, but the "
                f"sources are of {self.subject!r}, whose vertices lie elsewhere. Read "
                "that subject's labels, or move these with mne.morph_labels()."
            )

    def _volume_regions(self, atlas: Any) -> dict[str, Region]:
        """Give each source the region of its nearest voxel."""
        path, wanted = atlas if isinstance(atlas, tuple | list) else (atlas, None)
        values = self._atlas_values(os.path.expanduser(path))
        known = mne.read_freesurfer_lut()[0]
        if wanted is None:
            names = {number: name for name, number in known.items()}
            found = np.unique(values[values > 0]).tolist()
            wanted = {names.get(number, f"region {number}"): number for number in found}
        elif not isinstance(wanted, Mapping):
            wanted = [wanted] if isinstance(wanted, str) else wanted
            if unknown := [name for name in wanted if name not in known]:
                raise ValueError(
                    f"FreeSurfer has no regions {listing(unknown)}. For another atlas, "
                    "pass (path, {name: number})."
                )
            wanted = {name: known[name] for name in wanted}
        if not wanted:
            raise ValueError(
                f"No source lies in a region of {path}. Is it this subject's?"
            )
        return {
            str(name): self._region(np.flatnonzero(np.isin(values, number)))
            for name, number in wanted.items()
        }

    def _atlas_values(self, path: str) -> np.ndarray:
        """Read the atlas at each source, or 0 outside it."""
        if self.model is None:
            raise ValueError(
                "A volume atlas needs the sources' positions: also pass forward= or "
                "inverse=, the one that the estimate was made with."
            )
        millimetres = 1000 * self._coordinates(FIFF.FIFFV_COORD_MRI)
        to_scanner = self.model["src"][-1].get("mri_ras_t")
        has_mri = self.has_surfaces or to_scanner is not None
        data, affine = _read_volume(path, has_mri)
        if to_scanner is None:
            affine = _to_surface_coordinates(data, affine, path)
        else:
            millimetres = 1000 * mne.transforms.apply_trans(
                to_scanner, millimetres / 1000
            )
        voxels = mne.transforms.apply_trans(np.linalg.inv(affine), millimetres)
        voxels = np.rint(voxels).astype(int)
        inside = ((voxels >= 0) & (voxels < data.shape)).all(axis=1)
        return data[tuple(voxels.T * inside)] * inside


def _read_volume(path: str, has_mri: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return an atlas with its axes in FreeSurfer's order, and its affine.

    An atlas for a head without an MRI, such as a sphere, may state only the size of its
    voxels. Its axes are then taken to be FreeSurfer's already, as MNE takes them.
    """
    nibabel = import_nibabel()
    image = nibabel.squeeze_image(nibabel.load(path))
    if image.ndim != 3:
        raise ValueError(f"{path} is no atlas: its shape is {image.shape}, not 3-D.")
    data = np.rint(np.nan_to_num(np.asanyarray(image.dataobj))).astype(np.int32)
    if not has_mri and np.allclose(
        image.affine, np.diag([*image.header.get_zooms(), 1])
    ):
        header = nibabel.MGHImage(data, image.affine).header
        return data, header.get_vox2ras_tkr()
    axes = nibabel.orientations
    turn = axes.ornt_transform(
        axes.io_orientation(image.affine), axes.axcodes2ornt("LIA")
    )
    affine = image.affine @ axes.inv_ornt_aff(turn, data.shape)
    return axes.apply_orientation(data, turn), affine


def _to_surface_coordinates(
    data: np.ndarray, affine: np.ndarray, path: str
) -> np.ndarray:
    """Return the affine to FreeSurfer's surface RAS, whose origin is the MRI's centre.

    Only an atlas that fills the MRI's cube, or is centred on zero, tells where that is.
    """
    header = import_nibabel().MGHImage(data, affine).header
    to_surface = header.get_vox2ras_tkr()
    sides = np.multiply(data.shape, header.get_zooms())
    same = np.abs(to_surface - affine) < _SAME_GRID
    if not (same.all() or (same[:3, :3].all() and np.ptp(sides) < _SAME_GRID)):
        raise ValueError(
            f"{path} does not lie on the grid of a FreeSurfer MRI, and the source "
            "space does not know the scanner's coordinates. Resample the atlas to the "
            "subject's T1.mgz, as with mri_convert -rl T1.mgz -rt nearest."
        )
    return to_surface


@dataclass(frozen=True)
class Region:
    """The rows of a region's sources, and its centre in head coordinates or NaN."""

    rows: np.ndarray
    centre: np.ndarray
