"""A report as text, Markdown, HTML and JSON. What users and agents wrote stays text in each."""

import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from teamd.round.report import outline, page
from teamd.round.report.model import Report
from teamd.round.report.outline import Row, Section
from teamproto.text import indented, printable, table

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$@]")


def text(report: Report) -> str:
    blocks = ["\n".join(outline.heading(report)), *map(_text_section, outline.sections(report))]
    return printable("\n\n".join(blocks))


def _text_section(section: Section) -> str:
    lines = [section.title, *([indented(section.remark, "  ")] if section.remark else [])]
    rows = [Row(section.columns), *section.rows] if section.headed else section.rows
    for row, line in zip(rows, table([row.cells for row in rows], "  ").split("\n"), strict=False):
        lines += [line, indented(row.detail, "      ")] if row.detail else [line]
    return "\n".join(lines)


def markdown(report: Report) -> str:
    title, subtitle = map(_escaped, outline.heading(report))
    blocks = [f"# {title}", subtitle]
    for section in outline.sections(report):
        blocks += [f"## {section.title}", _escaped(section.remark), _markdown_table(section)]
    return "\n\n".join(filter(None, blocks))


def _markdown_table(section: Section) -> str:
    if not section.rows:
        return ""
    rows = [(*row.cells[:-1], f"{row.cells[-1]}\n{row.detail}") for row in section.rows]
    ruled = [section.columns, ["---"] * len(section.columns), *rows]
    return "\n".join(f"| {' | '.join(map(_escaped, cells))} |" for cells in ruled)


def _escaped(words: str) -> str:
    """On one line, where nothing can open a block."""
    return _MARKUP.sub(r"\\\g<0>", printable(words).strip()).replace("\n", "<br>")


def json(report: Report) -> str:
    return msgspec.json.format(msgspec.json.encode(report)).decode()


class Format(NamedTuple):
    suffix: str
    render: Callable[[Report], str]


FORMATS = {
    "text": Format("txt", text),
    "markdown": Format("md", markdown),
    "html": Format("html", page.render),
    "json": Format("json", json),
}
