"""Reading a check's command line, and writing the ones that stand in for it."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

NO_TESTS = 5
"""The exit code of pytest and unittest when they find nothing to run."""

# Words and quotes that the shell would pass on as they stand: no operator, glob or expansion.
_PLAIN = re.compile(r"""(?:[\w@%+=:,./ \t-]|'[^']*'|"[^"$`\\]*")+""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Call(NamedTuple):
    """One program and its arguments."""

    variables: dict[str, str]
    words: list[str]

    def text(self, words: list[str]) -> str:
        """A command with the same variables, and these words."""
        assignments = [f"{name}={shlex.quote(value)}" for name, value in self.variables.items()]
        return " ".join([*assignments, shlex.join(words)])

    def followed_by(self, *words: str) -> str:
        return self.text([*self.words, *words])

    def value(self, *options: str) -> str | None:
        """What the last of these options was given, as `--option X` or `--option=X`."""
        found = None
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            name, equals, value = word.partition("=")
            if name in options:
                found = value if equals else following
        return found


def parse(command: str) -> Call | None:
    """None for anything but a single call whose words are known without running a shell."""
    if not _PLAIN.fullmatch(command.strip()):
        return None
    words, variables = shlex.split(command), {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, value = words.pop(0).partition("=")
        variables[name] = value
    return Call(variables, words) if words else None


def or_if_empty(narrowed: str, full: str) -> str:
    """Only the runner knows all that its settings and marks leave out."""
    return f"{narrowed} || {{ code=$?; [ $code = {NO_TESTS} ] || exit $code; {full.strip()}; }}"


def with_second_opinion(types: str, full: str, known: Path) -> str:
    """A type check that hands its complaints to the full check, whose verdict stands.

    Complaints that the full check has passed are kept in `known`, so code that never satisfied its type
    checker does not pay for the full check each time.
    """
    return (
        f"known={shlex.quote(str(known))}; "
        f'{types} >"$known.new" 2>&1 || cmp -s "$known.new" "$known" || '
        f'{{ cat "$known.new"; {full.strip()} && mv "$known.new" "$known"; }}'
    )
