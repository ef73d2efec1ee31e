"""HTML from plain text. Everything that enters here is escaped."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from ..results.measures import MEASURES, traits_of
from .references import cited_in

if TYPE_CHECKING:
    import pandas as pd

_TABLE = '<div class="table-responsive"><table class="table table-sm">{}</table></div>'


def element(tag: str, value: Any) -> str:
    """Wrap text, or a number with four digits, in a tag."""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return f"<{tag}>{escape(text)}</{tag}>"


def facts(rows: Mapping[str, str]) -> str:
    """Make a table with a label and a text on each row."""
    cells = (element("th", key) + element("td", text) for key, text in rows.items())
    return _TABLE.format("".join(f"<tr>{row}</tr>" for row in cells))


def table(columns: Mapping[str, Iterable[Any]]) -> str:
    """Make a table from named columns."""
    rows = [[element("th", name) for name in columns]]
    for row in zip(*columns.values(), strict=True):
        rows.append([element("td", value) for value in row])
    return _TABLE.format("".join(f"<tr>{''.join(row)}</tr>" for row in rows))


def blank_missing(data: pd.DataFrame) -> pd.DataFrame:
    """Replace the missing values of a data frame by empty text."""
    return data.astype(object).where(data.notna(), "")


def frame(data: pd.DataFrame) -> str:
    """Make a table from a data frame."""
    data = blank_missing(data)
    return table({_heading(name): data[name] for name in data})


def _heading(column: str) -> str:
    """Turn a column's name into words, such as "gc_back" into "GC back"."""
    first, *others = column.split("_")
    opening = MEASURES[first].label if first in MEASURES else first.capitalize()
    return " ".join([opening, *(traits_of(word).label for word in others)])


def methods(paragraphs: list[str]) -> str:
    """Make paragraphs, with a list of the references that they cite."""
    text = "".join(element("p", paragraph) for paragraph in paragraphs)
    return text + element("h6", "References") + bullets(cited_in(" ".join(paragraphs)))


def bullets(items: Iterable[str]) -> str:
    """Make an unordered list."""
    return f"<ul>{''.join(element('li', item) for item in items)}</ul>"


def box(heading: str, items: Iterable[str], colour: str) -> str:
    """List distinct items in a box of one of Bootstrap's colours, if there are any."""
    items = [item for item in dict.fromkeys(items) if item]
    content = element("h6", heading) + bullets(items)
    return f'<div class="alert alert-{colour} pb-0">{content}</div>' if items else ""
