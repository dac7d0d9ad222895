"""A seat's own `GEMINI_CLI_HOME`: links to the user's files, beside a copy of their settings with more in it.

Gemini takes hooks only from settings files. The system's must belong to root, the project's may be tracked,
and the user's is not teamd's to change.
"""

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from teamd.seats.harnesses.base import Turn
from teamd.seats.harnesses.output import Event, parse_event

_HOME = "gemini-home"
_AGENTS = "acknowledgments/agents.json"
# The seat's conversations, which outlast a launch.
_KEPT = ("tmp", "history", "projects.json")
# What else Gemini looks for in a home: skills, and variables such as a key.
_BESIDE = (".agents", ".env")

_STRING_OR_COMMENT = re.compile(rb'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class User:
    """The configuration that Gemini would read if the user started it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.home = Path(environment.get("GEMINI_CLI_HOME") or environment.get("HOME") or Path.home())
        self.folder = self.home / ".gemini"
        self.trust_file = Path(
            environment.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or self.folder / "trustedFolders.json"
        )
        self.settings = _read_json(self.folder / "settings.json")
        self.login_method = self.setting("security", "auth", "selectedType")
        self._environment = environment

    @property
    def has_login(self) -> bool:
        """As far as can be seen: a key may also be in a keychain."""
        if self.login_method == "gemini-api-key":
            return bool(self._environment.get("GEMINI_API_KEY"))
        return bool(self.login_method)

    def setting(self, *keys: str) -> object:
        value: object = self.settings
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def paths(self, *keys: str) -> list[str]:
        """A setting that lists paths, in which Gemini would take `~` for the seat's home."""
        paths = self.setting(*keys)
        return [
            re.sub(r"^~(?=/|$)", lambda _: str(self.home), path)
            for path in (paths if isinstance(paths, list) else ())
            if isinstance(path, str)
        ]

    def trusts(self, folder: Path) -> bool:
        """As in Gemini, the longest rule that covers the folder decides."""
        if (forced := self._environment.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
            return forced == "true"
        if self.setting("security", "folderTrust", "enabled") is False:
            return True
        rules = _read_json(self.trust_file)
        for path in sorted(rules, key=len, reverse=True):
            covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if folder.resolve().is_relative_to(os.path.realpath(covered)):
                return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False


def repository_of(turn: Turn) -> Path:
    return turn.git_dir.parent if turn.git_dir.name == ".git" else turn.git_dir


def make_home(turn: Turn, user: User, settings: Event, instructions: str) -> dict[str, str]:
    """Add these settings and instructions to the user's, and return the variables that say where they are."""
    home = turn.folder / _HOME
    folder = home / ".gemini"
    folder.mkdir(parents=True, exist_ok=True)
    home.chmod(0o700)  # Settings can hold secrets.
    # Gemini replaces a link when it renews a login. That copy must not outlast the user's own login.
    for path in (*folder.iterdir(), *(home / name for name in _BESIDE)):
        if path.name not in _KEPT:
            _remove(path)

    memory = _read(user.folder / "GEMINI.md").decode(errors="replace")
    # The project's subagents that the user has accepted, each by its hash.
    agents = _read_json(user.folder / _AGENTS).get(str(repository_of(turn).resolve()), {})
    own = {
        "settings.json": json.dumps(_merged(_portable_settings(user), settings), indent=2),
        "GEMINI.md": f"{instructions}\n{memory}",
        _AGENTS: json.dumps({str(turn.worktree.resolve()): agents}),
        # Or a seat started from an editor's terminal would open with an offer to change its key bindings.
        "state.json": json.dumps({"terminalSetupPromptShown": True}),
    }
    for name, text in own.items():
        turn.write(f"{_HOME}/.gemini/{name}", text)
    for theirs in (*user.folder.glob("*"), *(user.home / name for name in _BESIDE)):
        ours = home / theirs.relative_to(user.home)
        if theirs.name in _KEPT or ours.exists() or not theirs.exists():
            continue
        # Instructions cannot import through a link that leaves their folder.
        if theirs.is_file() and theirs.suffix == ".md":
            shutil.copyfile(theirs, ours)
        elif theirs.is_dir() and re.search(rf"@(\./)?{re.escape(theirs.name)}/", memory):
            shutil.copytree(theirs, ours, symlinks=True)
        else:
            ours.symlink_to(theirs.absolute())
    return {"GEMINI_CLI_HOME": str(home), "GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(user.trust_file)}


def _portable_settings(user: User) -> Event:
    settings = dict(user.settings)
    if user.setting("hooksConfig", "enabled") is False:
        settings.pop("hooks", None)  # Turning hooks on for teamd must not turn the user's on.
    if folders := user.paths("context", "includeDirectories"):
        settings["context"] = {**settings["context"], "includeDirectories": folders}
    return settings


def _merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
    if isinstance(theirs, list) and isinstance(ours, list):
        return theirs + ours
    return ours


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _read_json(path: Path) -> Event:
    return parse_event(_STRING_OR_COMMENT.sub(rb"\1", _read(path)))
