"""Node projects. The package manager is the one that package.json or a lock file names."""

import re
from typing import NamedTuple

from teamd.onboarding.stacks.base import Recipe, Site, hide
from teamd.onboarding.tree import Folder, table_at

READS = r"package\.json"


class Manager(NamedTuple):
    program: str
    locks: tuple[str, ...]
    install_locked: str
    install_unlocked: str
    """Writes no lock file, where the manager allows that."""
    test: str
    test_members: str


NPM = Manager(
    "npm",
    ("package-lock.json", "npm-shrinkwrap.json"),
    "npm ci",
    "npm install --no-package-lock",
    "npm test",
    "npm test --workspaces --if-present",
)
PNPM = Manager(
    "pnpm",
    ("pnpm-lock.yaml",),
    "pnpm install --frozen-lockfile",
    "pnpm install --no-lockfile",
    "pnpm test",
    "pnpm --recursive test",
)
YARN = Manager(
    "yarn",
    ("yarn.lock",),
    "yarn install --frozen-lockfile",
    "yarn install --no-lockfile",
    "yarn test",
    "yarn workspaces run test",
)
YARN_BERRY = YARN._replace(
    install_locked="yarn install --immutable",
    install_unlocked="yarn install",
    test_members="yarn workspaces foreach --all run test",
)
BUN = Manager(
    "bun",
    ("bun.lock", "bun.lockb"),
    "bun install --frozen-lockfile",
    "bun install --no-save",
    "bun run test",
    "bun run --filter '*' test",
)
MANAGERS = (PNPM, YARN, BUN, NPM)

# With no terminal most runners run once. These watch unless they are told not to.
_WATCHES = re.compile(r"\b(react-scripts|craco|ng) test|--watch")
_HIDE_ALL_MODULES = (
    """find . -name node_modules -type d -prune -exec sh -c 'echo "*" > "$0/.gitignore"' {} ';'"""
)


def is_project(folder: Folder) -> bool:
    return folder.has("package.json")


def recipe(site: Site) -> Recipe:
    folder = site.folder
    manager = _manager(folder)
    install = manager.install_locked if folder.has(*manager.locks) else manager.install_unlocked
    is_workspace = "workspaces" in folder.json("package.json") or folder.has("pnpm-workspace.yaml")

    def covers(below: Folder) -> bool:
        return is_workspace and not any(below.has(*each.locks) for each in MANAGERS)

    setup = [install, *hide(folder, "node_modules")]
    if is_workspace and not folder.ignores("node_modules", here=False):
        setup = [install, _HIDE_ALL_MODULES]
    check = None
    if script := _test_script(folder):
        check = f"CI=true {manager.test}" if _WATCHES.search(script) else manager.test
    elif any(covers(below) and _test_script(below) for below in folder.below()):
        check = manager.test_members
    return Recipe(f"Node ({manager.program})", manager.program, setup, check, covers)


def _manager(folder: Folder) -> Manager:
    name, _, version = str(folder.json("package.json").get("packageManager")).partition("@")
    named = [each for each in MANAGERS if each.program == name]
    locked = [each for each in MANAGERS if folder.has(*each.locks)]
    manager = [*named, *locked, NPM][0]
    if manager is YARN and (folder.has(".yarnrc.yml") or version.partition(".")[0] not in ("", "1")):
        return YARN_BERRY
    return PNPM if not named and folder.has("pnpm-workspace.yaml") else manager


def _test_script(folder: Folder) -> str:
    script = table_at(folder.json("package.json"), "scripts").get("test")
    # `npm init` writes a script that only complains.
    return script.strip() if isinstance(script, str) and "no test specified" not in script else ""
