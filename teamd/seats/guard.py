"""Shell commands that a seat's before-tool hook denies: merging is the daemon's, and pushing the owner's.

It reads the forms in which models write such commands. It is a guard rail, and no security boundary.
"""

import os
import shlex
from collections.abc import Callable, Collection
from pathlib import Path

from teamd.config.repository import linked_git_dir
from teamd.seats.harnesses.allowed import simple_commands

MAX_NESTING = 3

_NO_PUSH = "Seats do not push. Commit on your own branch and run `teamctl done`: teamd merges it."
_NO_MERGE = "Leave {} alone. Commit on your own branch and run `teamctl done`: teamd merges it."
_WRAPPERS = (
    "env",
    "command",
    "exec",
    "nohup",
    "time",
    "sudo",
    "timeout",
    "nice",
    "then",
    "do",
    "else",
    "if",
    "!",
    "{",
)
_SHELLS = ("sh", "bash", "zsh", "dash", "eval")
_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_MOVE_HEAD = ("merge", "commit", "rebase", "reset", "cherry-pick", "revert", "pull", "am")


def branch_at(folder: Path) -> str | None:
    """The branch checked out in `folder`, read from its files because a hook waits for this."""
    for root in (folder, *folder.parents):
        try:
            git_dir = linked_git_dir(root) or root / ".git"
            return os.fsdecode((git_dir / "HEAD").read_bytes()).strip().removeprefix("ref: refs/heads/")
        except (OSError, ValueError):
            continue
    return None


def objection(
    command: str,
    folder: Path,
    protected: Collection[str],
    branch_of: Callable[[Path], str | None] = branch_at,
    depth: int = 0,
) -> str | None:
    """Why the command is denied, and what to do instead. None if it may run."""
    for part in simple_commands(_without_heredocs(command)):
        words = _words(part)
        program = os.path.basename(words[0]) if words else ""
        found = None
        if program == "cd" and len(words) > 1:
            folder = folder / os.path.expanduser(words[1])
        elif program in _SHELLS and len(words) > 1 and depth < MAX_NESTING:
            found = objection(words[-1], folder, protected, branch_of, depth + 1)
        elif program == "git":
            found = _git(words[1:], folder, protected, branch_of)
        elif words[:3] == ["gh", "pr", "merge"]:
            found = _NO_PUSH
        if found:
            return found
    return None


def _without_heredocs(command: str) -> str:
    """A commit message or a summary may well speak of `git push`."""
    kept, ends_at = [], None
    for line in command.split("\n"):
        if ends_at is not None:
            ends_at = None if line.strip() == ends_at else ends_at
            continue
        kept.append(line)
        _, marker, rest = line.replace("<<<", "").partition("<<")
        if marker and (word := rest.lstrip("-").split()[:1]):
            ends_at = word[0].strip("'\"\\);")
    return "\n".join(kept)


def _words(part: str) -> list[str]:
    try:
        words = shlex.split(part[:10_000])
    except ValueError:
        words = part.split()
    while words and (words[0] in _WRAPPERS or "=" in words[0] or words[0][:1] in "-0123456789"):
        words.pop(0)
    return words


def _git(
    args: list[str], folder: Path, protected: Collection[str], branch_of: Callable[[Path], str | None]
) -> str | None:
    while args and args[0].startswith("-"):
        option = args.pop(0)
        if option in _OPTIONS_WITH_A_VALUE and args:
            value = args.pop(0)
            folder = folder / os.path.expanduser(value) if option == "-C" else folder
    verb, *rest = args or [""]
    names = [word.removeprefix("refs/heads/") for word in rest if not word.startswith("-")]
    targets: list[str | None] = []
    if verb == "push":
        return _NO_PUSH
    if verb in _MOVE_HEAD:
        targets = [branch_of(Path(os.path.normpath(folder))), *(names[1:2] if verb == "rebase" else ())]
    elif verb in ("checkout", "switch") and not {"--", "--detach", "-d", "-p"} & set(rest):
        targets = [*names[:1]] if len(names) == 1 or {"-B", "-C"} & set(rest) else []
    elif verb == "update-ref" or (verb == "branch" and {"-f", "--force", "-D", "-d", "-M", "-m"} & set(rest)):
        targets = [*(names if {"-M", "-m", "-D", "-d"} & set(rest) else names[:1])]
    elif verb == "worktree" and names[:1] == ["add"] and not {"--detach", "-d", "-b"} & set(rest):
        targets = [*names[2:3]]
    elif verb == "fetch":
        targets = [word.partition(":")[2].removeprefix("refs/heads/") for word in rest]
    return next((_NO_MERGE.format(target) for target in targets if target in protected), None)
