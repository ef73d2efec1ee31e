"""What everything that can be saved has in common."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..schema.provenance import Provenance
from ..schema.settings import Settings
from .files import FileName
from .summary import ReprMixin


@dataclass(kw_only=True, eq=False, repr=False)
class Stored(ReprMixin):
    """An outcome with its records. Mappings given for them become records."""

    settings: Settings = field(default_factory=Settings)
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        if not isinstance(self.settings, Settings):
            self.settings = Settings.from_mapping(self.settings)
        if not isinstance(self.provenance, Provenance):
            self.provenance = Provenance.from_mapping(self.provenance)

    @property
    def n_samples(self) -> int | None:
        """The number of predicted samples in a fit (in a window, if windowed)."""
        return self.provenance.n_samples

    def save(self, fname: FileName, *, overwrite: bool = False) -> None:
        """Write an HDF5 file for :func:`~mne_grev.read_granger`, whole or not at all.

        Parameters
        ----------
        fname : path-like
            The destination, by convention ending in ``-grev.h5``.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        from .hdf5 import write_result  # which imports every subclass

        write_result(self, fname, overwrite)
