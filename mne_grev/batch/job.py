"""The work on one recording, which may run in another process."""

from __future__ import annotations

import inspect
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from .. import __version__
from ..analysis import check_time_reversal, select_order
from ..diagnostics import diagnose
from ..results import ReversalCheck, read_granger
from .folder import Folder
from .montage import place_electrodes, respell
from .outputs import NAMES, RESULT, write_outputs
from .sources import Source

# Warning filters, MNE's log level and pyplot belong to the whole process.
_ONE_AT_A_TIME = threading.Lock()
_CHANNEL_OPTIONS = ("picks", "indices", "conditional", "nodes")


def one_line(error: BaseException | Warning | str) -> str:
    """Put an error or a warning on one line."""
    text = " ".join(str(error).split())
    expected = isinstance(error, ValueError | OSError | ImportError | Warning | str)
    return text if text and expected else f"{type(error).__name__}: {text}"


def _taken_by(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    known = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in known}


@dataclass(frozen=True)
class Outcome:
    """How a job ended: "done", "up to date" or "failed"."""

    status: str
    order: int | None = None
    error: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    """One recording, where its outputs go, and how to analyse it.

    Attributes
    ----------
    options : dict
        The keywords of :func:`check_time_reversal` that shape the result.
    running : dict
        Those that do not.
    refresh : bool
        Whether the outputs of this recording may be replaced if they are out of date.
    orders : tuple of int | None
        The recording's own order and the one to use, if a study shares an order.
    """

    source: Source
    folder: Path
    options: dict[str, Any]
    running: dict[str, Any]
    montage: Any
    overwrite: bool
    refresh: bool
    orders: tuple[int, int] | None = None

    def _open(self) -> tuple[Any, dict[str, Any], list[str], str]:
        """Return the data, their keywords, the steps taken and the work's key."""
        import joblib

        data = self.source.read()
        renamed, steps = place_electrodes(data, self.montage)
        options = self.options | {
            name: respell(self.options[name], renamed) for name in _CHANNEL_OPTIONS
        }
        sensors = [(ch["ch_name"], ch["loc"][:3].tolist()) for ch in data.info["chs"]]
        facts = __version__, self.source.fingerprint(data), sensors, _plain(options)
        return data, options | self.running, steps, joblib.hash(repr(facts))

    def choose_order(self) -> Outcome:
        """Find the order that suits this recording, or recall it."""
        data, options, _, key = self._open()
        known = Folder(self.folder).record.get("own_orders", {})
        if key in known and not self.overwrite:
            return Outcome("up to date", known[key])
        keywords = _taken_by(select_order, options)
        chosen = select_order(data, criterion=options["order"], **keywords)
        return Outcome("done", int(chosen.order))

    def run(self) -> Outcome:
        """Check the recording and write its outputs, unless they are up to date."""
        data, options, steps, key = self._open()
        folder, owner, own_orders = Folder(self.folder), str(self.source.path), {}
        if self.orders is not None:
            own_orders[key], options["order"] = self.orders
            key += f" at order {options['order']}"
        if not self.overwrite:
            if folder.holds(key):
                with suppress(ValueError):  # a damaged result is work to be done again
                    read_granger(self.folder / RESULT)
                    return Outcome("up to date")
                folder.record["files"][RESULT] = None
            folder.check_replaceable(owner, None if self.refresh else key)
        folder.check_writable(NAMES)
        check = cast(ReversalCheck, check_time_reversal(data, **options))
        check.provenance = replace(
            check.provenance, steps=[*check.provenance.steps, *steps]
        )
        quiet: dict[str, Any] = _taken_by(diagnose, options) | {"verbose": "warning"}
        diagnosis = diagnose(data, **quiet)
        facts = {"diagnostics": diagnosis.warnings, "own_orders": own_orders}
        try:
            with folder.publish(owner, key, **facts) as staging:
                write_outputs(staging, check, diagnosis, self.source.path.name)
        except OSError:
            # The workers of a killed run live on, and one may have come first.
            if self.overwrite or not Folder(self.folder).holds(key):
                raise
        return Outcome("done")


def _plain(value: Any) -> Any:
    """Spell a setting out, so that equal settings read the same in every process."""
    if isinstance(value, dict):
        return [(key, _plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return float(value) if type(value) is int else value


def attempt(task: Callable[[], Outcome], carry_on: bool = True) -> Outcome:
    """Run a job's task, and bring back its warnings and, to carry on, its error."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "This filename .* does not conform")
        try:
            outcome = task()
        except Exception as error:
            if not carry_on:
                raise
            return Outcome("failed", error=one_line(error))
    texts = dict.fromkeys(one_line(warning.message) for warning in caught)
    return replace(outcome, warnings=list(texts))
