"""From files to folders of results, for one recording or a whole study."""

from .api import check_files
from .study import Study

__all__ = ["Study", "check_files"]
