"""Errors and warnings as single lines, to be listed after the work."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import mne

from ..utils.messages import logger


class UnreadableError(ValueError):
    """A file cannot be opened, and the message says what to do."""


class FailedRecordingWarning(RuntimeWarning):
    """A recording of a study has no result."""


@contextmanager
def explain_read_errors(
    path: Path, advice: str, library: str = "MNE"
) -> Iterator[None]:
    """Turn whatever a library's reader raises into an error that names the file."""
    try:
        yield
    except UnreadableError:
        raise
    except Exception as error:  # Each reader fails with its own kinds of error.
        cause = one_line(error).rstrip(".")
        raise UnreadableError(
            f"{library} cannot read {path.name} ({cause}). {advice}"
        ) from error


def one_line(error: BaseException | str) -> str:
    """Put an error or a warning on one line, with its type if that is unexpected."""
    text = " ".join(str(error).split())
    expected = isinstance(error, ValueError | OSError | ImportError | Warning | str)
    return text if text and expected else f"{type(error).__name__}: {text}"


@contextmanager
def collect_warnings() -> Iterator[Callable[[], list[str]]]:
    """Hold warnings back, and give a function that lists those so far, each once."""
    # MNE raises no warnings at all at a log level above WARNING.
    level = min(logger.getEffectiveLevel(), logging.WARNING)
    with warnings.catch_warnings(record=True) as caught, mne.use_log_level(level):
        warnings.simplefilter("always", RuntimeWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "This filename .* does not conform")
        yield lambda: list(dict.fromkeys(one_line(each.message) for each in caught))
