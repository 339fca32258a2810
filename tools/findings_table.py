"""Writes the table of findings in docs/findings/README.md from the registry. Run it with `make generated`."""

import re
from pathlib import Path

from warpgauge.checks.registry import checks

PAGE = Path(__file__).parents[1] / "docs" / "findings" / "README.md"


def with_table(page: str) -> str:
    rows = "".join(f"| [`{c.code}`]({c.code}.md) | {c.severity} | {c.summary} |\n" for c in checks().values())
    return re.sub(r"(?m)(?:^\| \[`.*\n)+", lambda _: rows, page, count=1)


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text()))
