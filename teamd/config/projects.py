"""A project: one repository, its agreed team, and its share of the store. Nearly every function takes one."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import trio

from teamd.config.environment import inheritable
from teamd.config.repository import Checkout, worktree_links
from teamd.config.team import TEAM_FILE, Team, parse_team
from teamd.store import events
from teamd.store.database import Store
from teamproto.errors import Refusal

_parse_once = lru_cache(maxsize=64)(parse_team)


class Project:
    def __init__(self, projects: "Projects", id: int, git_dir: str, name: str) -> None:
        self.id = id
        self.git_dir = Path(git_dir)
        self.folder = projects.home / "projects" / f"{name}-{id}"
        """Where its worktrees, logs and reports are."""
        self.store = projects.store
        self.home = projects.home
        self.locks: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)
        self.all_projects = projects.all
        self.settle = partial(projects.settle, self)
        self._environment: dict[str, str] | None = None

    @property
    def root(self) -> Path:
        """The owner's checkout, which holds the team file."""
        return Path(self.store.value("SELECT root FROM projects WHERE id = ?", self.id))

    @property
    def halted(self) -> bool:
        return self.store.value("SELECT halted_at FROM projects WHERE id = ?", self.id) is not None

    @property
    def agreed_source(self) -> bytes | None:
        source: bytes | None = self.store.value(
            "SELECT source FROM projects JOIN agreements a ON a.id = agreement WHERE projects.id = ?", self.id
        )
        return source

    @property
    def agreed_team(self) -> Team | None:
        source = self.agreed_source
        return None if source is None else _parse_once(source)

    @property
    def team(self) -> Team:
        if team := self.agreed_team:
            return team
        raise Refusal(
            "not-agreed",
            f"No team has been agreed for {self.root}.",
            "Run: teamctl agree" if (self.root / TEAM_FILE).exists() else "Run: teamctl init",
        )

    @property
    def environment(self) -> dict[str, str]:
        """That of whoever started the round. After a restart: the daemon's own, with their PATH."""
        if self._environment is None:
            path = self.store.value("SELECT search_path FROM projects WHERE id = ?", self.id)
            self._environment = inheritable(os.environ) | ({"PATH": path} if path else {})
        return self._environment

    def adopt_environment(self, environment: dict[str, str]) -> None:
        """It holds secrets, so all but its PATH stays in memory."""
        self.store.run("UPDATE projects SET search_path = ? WHERE id = ?", environment.get("PATH"), self.id)
        self._environment = environment

    def extend_environment(self, environment: dict[str, str]) -> None:
        """A later caller may have the login or the program that was missing. What worked stays as it was."""
        paths = [each.get("PATH", os.defpath).split(os.pathsep) for each in (self.environment, environment)]
        path = os.pathsep.join(dict.fromkeys([*paths[0], *paths[1]]))
        logins = {name: value for name, value in environment.items() if name.endswith(("_TOKEN", "_KEY"))}
        self.adopt_environment(environment | self.environment | logins | {"PATH": path})

    def emit(self, kind: str, /, item: int | None = None, seat: str | None = None, **data: Any) -> None:
        events.append(self.store, self.id, kind, item, seat, data)

    def stir(self) -> None:
        """Say that work may now be able to move. It is handed out before this change is committed."""
        self.store.defer(self, self.settle)

    def next_number(self, table: str) -> int:
        return (self.store.value(f"SELECT max(number) FROM {table} WHERE project = ?", self.id) or 0) + 1


class Projects:
    def __init__(self, store: Store, home: Path, settle: Callable[[Project], None]) -> None:
        self.store = store
        self.home = home
        self.settle = settle
        self._known = {
            row[0]: Project(self, *row) for row in store.rows("SELECT id, git_dir, name FROM projects")
        }

    def __getitem__(self, id: int) -> Project:
        return self._known[id]

    def all(self) -> list[Project]:
        return list(self._known.values())

    async def open(self, checkout: Checkout) -> Project:
        """The checkout's project, which is registered on first sight."""
        query = "SELECT id, git_dir, name FROM projects WHERE git_dir = ?"
        if self.store.row(query, str(checkout.git_dir)) is None:
            await self.store.write(partial(self._register, checkout))
        else:
            await self.store.durable()
        row = self.store.row(query, str(checkout.git_dir))
        if row[0] not in self._known:
            self._known[row[0]] = Project(self, *row)
        return self._known[row[0]]

    def _register(self, checkout: Checkout) -> None:
        """A repository that has been moved is known by the worktrees that teamd made for it."""
        place, links = (str(checkout.git_dir), str(checkout.root)), worktree_links(checkout.git_dir)
        for project in self.all():
            ours = {
                link: target
                for link, target in links.items()
                if link.is_relative_to(project.folder) and link.is_file()
            }
            if ours and not project.git_dir.exists():
                for link, target in ours.items():
                    link.write_bytes(b"gitdir: %b\n" % os.fsencode(target))
                self.store.run("UPDATE projects SET git_dir = ?, root = ? WHERE id = ?", *place, project.id)
                project.git_dir = checkout.git_dir
                self.store.agreements_changed.ring()
                return
        name = re.sub(r"[^A-Za-z0-9_-]", "_", checkout.root.name)[:40]
        self.store.run("INSERT INTO projects (git_dir, root, name) VALUES (?, ?, ?)", *place, name)


def parse_number(id: str) -> int:
    """The number in an id as people type it (`7`, `#7`), or 0, which nothing has."""
    digits = id.strip().removeprefix("#")
    return int(digits) if re.fullmatch(r"[0-9]{1,15}", digits) else 0
