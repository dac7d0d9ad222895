import os
import subprocess

import pytest
import trio

from teamd.config.team import ForgeSettings
from teamd.connectors.forges import FORGES
from tests.forges.gitea import running_gitea
from tests.forges.github import running_github

BRANCH = "teamd/round-1"
PAGE_SIZE = 2
"""So that every list of three is paged."""


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea"), PAGE_SIZE) as server:
        yield server


@pytest.fixture
def github(tmp_path_factory):
    with running_github(tmp_path_factory.mktemp("github"), PAGE_SIZE) as server:
        yield server


@pytest.fixture(params=sorted(FORGES))
def site(request, tmp_path):
    return Site(request.param, request.getfixturevalue(request.param), tmp_path)


class Site:
    """A repository on a forge, whose BRANCH is one commit ahead of `main`, and a clone of it."""

    def __init__(self, kind, server, folder):
        self.kind, self.server, self.folder = kind, server, folder
        self.repo = server.create_repository()
        self.forge = self.connect()
        self.git("init", "-b", "main")
        self.push("main", "readme")
        self.head = self.push(BRANCH, "export.py")

    def connect(self, remote=None, environment=None, **settings):
        environment = self.server.environment if environment is None else environment
        return FORGES[self.kind](ForgeSettings(self.kind, **settings), remote or self.repo.url, environment)

    def git(self, *args):
        identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(
            ["git", *identity, *args], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def push(self, branch, file, text="one\ntwo\n"):
        self.git("switch", *([] if self.git("branch", "--list", branch) else ["-c"]), branch)
        (self.folder / file).write_text(text)
        self.git("add", file)
        self.git("commit", "-m", f"Write {file}")
        self.git("push", self.repo.push_url, branch)
        return self.git("rev-parse", "HEAD")

    def trunk(self, shown="%H"):
        self.git("fetch", self.repo.push_url, "main")
        return self.git("log", "-1", f"--format={shown}", "FETCH_HEAD")

    async def open(self, branch=BRANCH):
        return await self.forge.open_pull(branch, "main", "Round 1", "Adds an export.")

    async def merge(self, method="merge-commit"):
        return await self.forge.merge(1, self.head, method, "Round 1", "Adds an export.")

    async def settle(self, expected=None, method="merge-commit"):
        """Ask for the merge until it is made, or until it waits for what is `expected`."""
        waits = None
        with trio.move_on_after(60):
            while (waits := await self.merge(method)) and not (expected and expected in waits):
                await trio.sleep(0.1)
        assert expected in (waits or "") if expected else waits is None, waits
