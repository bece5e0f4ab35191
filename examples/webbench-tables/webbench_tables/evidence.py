"""The kind of evidence that an attempt leaves, and the viewer that shows it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from webbench.plugins import EvidenceKind, Panel, Viewer, Visibility


class Table(BaseModel):
    """The rows that an agent copied, and the text of the page that it copied them from."""

    format: Literal[1] = 1
    rows: list[list[str]]
    page_text: str = ""


def _keep_visible(table: Table, visibility: Visibility) -> Table:
    """Everybody sees the rows. The page's text is shown only where the suite shows what pages held."""
    return table if visibility.transcripts else Table(rows=table.rows)


KIND = EvidenceKind(
    "table",
    Table,
    visible_part=_keep_visible,
    excerpt=lambda table: f"{len(table.rows)} rows",
    name_missing_part=lambda _withheld: "",  # the scorer reads only the rows, which are never hidden
)
VIEWER = Viewer(templates=Path(__file__).parent / "templates", attempt=Panel("tables/attempt.html"))
