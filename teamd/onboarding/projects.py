"""Finding the projects in a repository, and joining their recipes into one set-up and one check."""

from collections.abc import Callable
from typing import NamedTuple

from teamd.config.team import Command
from teamd.onboarding.stacks import STACKS, python, runners
from teamd.onboarding.stacks.base import Recipe, Site, Stack
from teamd.onboarding.tree import Folder

NOT_OURS = frozenset(
    {
        *("example", "examples", "sample", "samples", "demo", "demos", "template", "templates"),
        *("fixture", "fixtures", "__fixtures__", "testdata", "test-data", "test_data"),
        *("vendor", "vendored", "_vendor", "third_party", "third-party", "external", "deps"),
        *("node_modules", "site-packages", "venv", "build", "dist"),
        *("doc", "docs", "bench", "benches", "benchmark", "benchmarks", "fuzz"),
    }
)
"""Folders whose manifests and tests are not the repository's suite."""
TEST_FOLDERS = frozenset({"test", "tests", "testing", "__tests__", "spec", "e2e"})
"""A manifest in one of these is a fixture, or lists what the tests around it need."""
MAX_DEPTH = 4


class Project(NamedTuple):
    folder: Folder
    recipe: Recipe


class Plan(NamedTuple):
    projects: list[Project]
    setup: list[Command]
    checks: list[Command]
    notes: list[str]


def plan(root: Folder, installed: Callable[[str], object]) -> Plan:
    folders = [root, *(each for each in root.below(_may_hold_projects) if each.path.count("/") < MAX_DEPTH)]
    found = [project for stack in STACKS for project in _of_stack(stack, folders, installed)]
    found += _by_targets(folders, found)
    if not any(each.recipe.check for each in found if each.folder is root) and not python.is_project(root):
        found += _loose_python(root, found, installed)
    found.sort(key=lambda each: each.folder.path.split("/") if each.folder is not root else [])

    tested = [each for each in found if each.recipe.check]
    # A target may rely on any project below it. Otherwise what is never tested need not be installed.
    targets = [each.folder for each in tested if each.recipe.kind in runners.RUNNERS]
    used = [
        each
        for each in found
        if each.recipe.check or not tested or any(target.holds(each.folder) for target in targets)
    ]
    setup = [Command("git submodule update --init --recursive")] if root.has(".gitmodules") else []
    setup += [Command(run, folder.path) for folder, recipe in used for run in recipe.setup]
    checks = [
        Command(recipe.check, folder.path, (folder.path,) if len(tested) > 1 and folder is not root else ())
        for folder, recipe in tested
        if recipe.check
    ]
    return Plan(used, setup, checks, _notes(root, found, used, installed))


def _is_ours(name: str) -> bool:
    return name.lower() not in NOT_OURS and not name.startswith(".")


def _may_hold_projects(name: str) -> bool:
    can_be_named = name.isprintable() and name == name.strip() and "\\" not in name and name[0] != "~"
    return can_be_named and _is_ours(name) and name.lower() not in TEST_FOLDERS


def _site(folder: Folder, others: list[Folder], installed: Callable[[str], object]) -> Site:
    start = 0 if folder.parent is None else len(folder.path) + 1
    below = tuple(f"{each.path[start:]}/" for each in others if each is not folder and folder.holds(each))
    own = [
        path
        for path in folder.files
        if not path.startswith(below) and all(map(_is_ours, path.split("/")[:-1]))
    ]
    return Site(folder, own, installed)


def _of_stack(stack: Stack, folders: list[Folder], installed: Callable[[str], object]) -> list[Project]:
    candidates = [folder for folder in folders if stack.is_project(folder)]
    projects: list[Project] = []
    for folder in candidates:
        if not any(above.holds(folder) and recipe.covers(folder) for above, recipe in projects):
            projects.append(Project(folder, stack.recipe(_site(folder, candidates, installed))))
    return projects


def _by_targets(folders: list[Folder], found: list[Project]) -> list[Project]:
    """Test targets, in the parts of the repository that nothing else tests.

    A stack's own command is preferred: a target tends to assume the owner's environment.
    """
    tested = [each.folder for each in found if each.recipe.check]
    projects = []
    for folder in folders:
        target = runners.test_target(folder)
        if target and not any(folder.holds(other) or other.holds(folder) for other in tested):
            program = target.split()[0]
            activate = "".join(each.recipe.activate for each in found if each.folder is folder)
            projects.append(Project(folder, Recipe(program, program, check=activate + target)))
            tested.append(folder)
    return projects


def _loose_python(root: Folder, found: list[Project], installed: Callable[[str], object]) -> list[Project]:
    """Python tests that no manifest accounts for."""
    recipe = python.recipe(_site(root, [each.folder for each in found], installed))
    return [Project(root, recipe)] if recipe.check else []


def _notes(
    root: Folder, found: list[Project], used: list[Project], installed: Callable[[str], object]
) -> list[str]:
    programs = sorted({recipe.program for _, recipe in used if "/" not in recipe.program})
    notes = [f"{name} is needed and is not on PATH. Install it." for name in programs if not installed(name)]
    used_ids = set(map(id, used))
    if untested := [f"{each.folder.path} ({each.recipe.kind})" for each in found if id(each) not in used_ids]:
        notes.append(f"Left out, because no tests were found there: {', '.join(untested)}.")
    target = runners.test_target(root)
    if target and not any(each.recipe.kind in runners.RUNNERS and each.folder is root for each in used):
        notes.append(f"There is also `{target}`. If it is the real suite, put it under checks.full.")
    return notes
