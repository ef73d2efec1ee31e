"""The ``mne-grev`` command."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from .flags import make_parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command.

    Parameters
    ----------
    argv : list of str | None
        The arguments. None takes those of the process.

    Returns
    -------
    int
        The exit status: 0, 1 if anything failed, or 130 after an interruption.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Escape the characters that the console cannot print, as stderr does.
        sys.stdout.reconfigure(errors="backslashreplace")
    flags = vars(make_parser().parse_args(argv))
    # Worker processes inherit these. They must open no windows, and print no traceback
    # when they crash.
    os.environ["MPLBACKEND"] = "agg"
    os.environ.setdefault("PYTHONFAULTHANDLER", "")
    try:
        from .commands import run_command  # Only now, so that --help is quick.

        return run_command(flags)
    except KeyboardInterrupt:
        message = "mne-grev: Interrupted. The same command carries on from here."
        print(message, file=sys.stderr)
        return 130
