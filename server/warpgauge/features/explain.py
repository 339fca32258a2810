"""The manual's page for each kind of finding."""

from __future__ import annotations

from pathlib import Path

from warpgauge.model import Code

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the pages; a checkout has them in docs/.
_PAGES = (
    _PACKAGE / "findings" if (_PACKAGE / "findings").is_dir() else _PACKAGE.parents[1] / "docs" / "findings"
)


def page_path(code: Code) -> Path:
    return _PAGES / f"{code}.md"


def explanation(code: Code) -> str:
    """In Markdown. The pages have no links, which would lead nowhere outside the manual."""
    return page_path(code).read_text(encoding="utf-8")
