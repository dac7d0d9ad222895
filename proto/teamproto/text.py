"""Showing text that users and agents wrote, without letting it drive the terminal."""

from collections.abc import Sequence

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPED = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _CONTROLS}
_IN_BLOCK = {**_ESCAPED, ord("\n"): "\n", ord("\t"): "\t"}
_IN_LINE = {**_ESCAPED, ord("\n"): "\\n", ord("\t"): " "}


def printable(text: str) -> str:
    """`text` with its lines kept and every other control character spelled out."""
    return text.replace("\r\n", "\n").translate(_IN_BLOCK)


def one_line(text: str) -> str:
    return text.translate(_IN_LINE)


def indented(text: str, margin: str = "    ") -> str:
    """A block that cannot pass for the lines around it."""
    return "\n".join(margin + line for line in printable(text).strip("\n").split("\n"))


def table(rows: Sequence[Sequence[str]], margin: str = "") -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    return "\n".join((margin + "  ".join([*map(str.ljust, row, widths), row[-1]])).rstrip() for row in cells)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
