"""What a worktree's set-up depends on, and the files that are copied in for it."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from teamd.config.team import Team
from teamd.integration.git import Git
from teamproto.errors import Refusal

USUAL_INPUTS = (
    *(
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements*.txt",
        "constraints*.txt",
        "Pipfile",
        "*.lock",
    ),
    *("package.json", "package-lock.json", "pnpm-lock.yaml", "bun.lockb", "go.mod", "go.sum", "Cargo.toml"),
    *("Gemfile", "pom.xml", "*.gradle", "*.gradle.kts", "mix.exs", "Makefile", "justfile", ".gitmodules"),
)
"""For a set-up command that names no `paths` of its own."""


async def occasion(git: Git, team: Team, round: int) -> str:
    """Changes whenever set-up is due again."""
    patterns = {path for each in team.setup for path in each.paths or (f"**/{name}" for name in USUAL_INPUTS)}
    inputs = await git.run(
        "ls-files", "--stage", "-z", "--", *(f":(glob){each}" for each in sorted(patterns))
    )
    return hashlib.sha256(
        ascii((round, team.setup, team.env, inputs if patterns else "")).encode()
    ).hexdigest()


async def copy_in(git: Git, checkout: Path, names: Sequence[str]) -> None:
    """From the owner's checkout, where it is newer. Only an ignored file: a seat would commit any other."""
    for name in names:
        source, target = checkout / name, git.folder / name
        if not source.is_file() or (target.exists() and target.stat().st_mtime >= source.stat().st_mtime):
            continue
        if (await git.attempt("check-ignore", "--quiet", "--", name)).returncode:
            raise Refusal(
                "not-ignored",
                f"`copy` names {name}, which git does not ignore.",
                "Add it to .gitignore, and commit that.",
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy2(source, target)
