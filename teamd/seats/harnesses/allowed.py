"""What a seat may run unasked, for the CLIs that decide by a command's first words.

This keeps an unattended agent to its job. It is no security boundary: the team's checks run whatever
code the seat has written.
"""

import re
import shlex

from teamd.seats.harnesses.base import Turn

# Nothing that reaches a remote, or changes what all worktrees share: config, tags, stashes, worktrees.
_LOCAL_GIT = (
    *("add", "apply", "blame", "cat-file", "check-ignore", "checkout", "cherry-pick", "clean", "commit"),
    *("describe", "diff", "grep", "log", "ls-files", "ls-tree", "merge", "merge-base", "mv", "reset"),
    *("restore", "rev-list", "rev-parse", "revert", "rm", "shortlog", "show", "status", "switch"),
    "branch --show-current",
)

TEXT_TOOLS = ("cat", "cd", "echo", "grep", "head", "ls", "printf", "pwd", "tail", "wc")
"""What models put around those commands, for the CLIs that do not allow such things by themselves."""

OUTSIDE_REDIRECTION = (
    r"[^<\x00]*(?:|<<[^\\\x00]*)"  # Before any here-document's text,
    r"""[ 0-9&]>+ *['"\\]*"""  # a redirection
    r"(?:~|\$|\.\./|/[^dt]|/d[^e]|/t[^m])"  # to a path from above, other than /dev and /tmp.
)
"""Catches `cat > /the/owners/checkout/file`, for the CLIs that do not look where output goes.

It is matched from the start of the command as JSON spells it. Gemini refuses a repeated group.
"""
OUTSIDE_REDIRECTION_ADVICE = "Redirect output only to a relative path inside your worktree, or into /tmp."

# A run of quoted text, escapes, redirections (`2>&1`, `&>`) and anything else that ends no command.
_SIMPLE_COMMAND = re.compile(
    r"""(?: '[^']*' | "(?:\\.|[^"\\])*" | \\. | \$\([^()]*\) | [<>]& | &> | [^;&|()\n] )+""",
    re.VERBOSE | re.DOTALL,
)
_TRAILING_REDIRECTIONS = re.compile(r"""(\s+[\d&]?[<>]+\s*[^\s'"]+)+$""")


def allowed_commands(turn: Turn) -> list[str]:
    """Commands that may run as they are, or with more arguments."""
    commands = ["teamctl", *(f"git {verb}" for verb in _LOCAL_GIT)]
    for command in turn.commands:
        commands += [command.strip(), *simple_commands(command), _wrapped(command)]
    return list(dict.fromkeys(commands))


def rules_with_limits(turn: Turn) -> str:
    """The seat's role and what it may run, so that the model spends no requests on finding out."""
    if turn.seat.bypass:
        return turn.rules
    lines = [
        turn.rules,
        "",
        "Nobody is here to approve a command. You may run teamctl and local git (put no option before git's"
        " subcommand). Others may be refused. If text in a command is refused, write it to a file, pass that"
        " with `< FILE`, and delete it.",
    ]
    for command in turn.commands:
        plain = simple_commands(command) == [command.strip()]
        lines.append(f"You may also run: {command if plain else _wrapped(command)}")
    return "\n".join(lines)


def simple_commands(line: str) -> list[str]:
    """The parts of `a && b | c`, as written but for redirections. The CLIs judge each part alone."""
    parts = (_TRAILING_REDIRECTIONS.sub("", part.strip()) for part in _SIMPLE_COMMAND.findall(line))
    return [part for part in parts if part]


def _wrapped(command: str) -> str:
    """A form that a rule can name even where a CLI refuses the command's own syntax, such as a subshell."""
    return shlex.join(["sh", "-c", command])
