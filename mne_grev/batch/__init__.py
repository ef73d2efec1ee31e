"""From files to folders of results, for one recording or a whole study."""

from .study import Study, check_files

__all__ = ["Study", "check_files"]
