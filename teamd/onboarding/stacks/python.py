"""Python projects.

Each worktree gets a `.venv` of its own, and the check names it. A `pytest` found on PATH would import the
owner's checkout through an editable install, and pass whatever the worktree holds.
"""

import re
import shlex
from collections.abc import Iterable
from posixpath import dirname

from teamd.onboarding.stacks.base import Recipe, Site
from teamd.onboarding.stacks.python_manifests import (
    BASE_REQUIREMENTS,
    CONFIGS,
    extras,
    for_tests,
    groups,
    is_installable,
    requirement_files,
)
from teamd.onboarding.stacks.python_runner import PYTEST, TEST_FILE, runner
from teamd.onboarding.tree import Folder, table_at

READS = "|".join([TEST_FILE, *map(re.escape, CONFIGS), r".*requirements.*\.txt"])

_PYTHON = ".venv/bin/python"
_PIP = ".venv/bin/pip install -q"


def is_project(folder: Folder) -> bool:
    # Inside a package, setup.py is only a module.
    is_package = folder.parent is not None and folder.has("__init__.py")
    return not is_package and folder.has("pyproject.toml", "setup.py", "setup.cfg", *BASE_REQUIREMENTS)


def recipe(site: Site) -> Recipe:
    folder = site.folder
    # Without the tool that wrote the lock file, pip still installs what the project declares.
    tool = next((name for name in _LOCKED if folder.has(f"{name}.lock") and site.installed(name)), "pip")
    covers = tool == "uv" and _is_uv_workspace(folder)
    arguments = runner(folder, folder.files if covers else site.own_files)
    needs_pytest = arguments is not None and arguments.startswith(PYTEST)

    setup, python = _LOCKED.get(tool, _pip)(folder, needs_pytest)
    if not folder.ignores("__pycache__"):
        python += " -B"
    return Recipe(
        "Python" if tool == "pip" else f"Python ({tool})",
        "python3" if tool == "pip" else tool,
        [*setup, *_undo_build(folder)],
        f"{python} {arguments}" if arguments else None,
        lambda _: covers,
        ". .venv/bin/activate && " if setup else "",
    )


def _flags(flag: str, values: Iterable[str]) -> str:
    return "".join(f" {flag} {value}" for value in values)


def _new_venv(folder: Folder) -> list[str]:
    return ["python3 -m venv .venv" + ("" if folder.ignores(".venv") else " && echo '*' > .venv/.gitignore")]


def _pip(folder: Folder, needs_pytest: bool) -> tuple[list[str], str]:
    wanted = _flags("-r", requirement_files(folder))
    if is_installable(folder):
        names = ",".join(extras(folder))
        wanted += f" -e '.[{names}]'" if names else " -e ."
    wanted += _flags("--group", groups(folder)) + " pytest" * needs_pytest
    if not wanted:
        return [], "python3"
    upgrade = [f"{_PIP} 'pip>=25.1'"] if groups(folder) else []  # The first that knows --group.
    return [*_new_venv(folder), *upgrade, _PIP + wanted], _PYTHON


def _uv(folder: Folder, needs_pytest: bool) -> tuple[list[str], str]:
    sync = "uv sync --frozen" + _flags("--extra", extras(folder)) + _flags("--group", groups(folder))
    if _is_uv_workspace(folder):
        sync += " --all-packages"
    undeclared = needs_pytest and not _declares_pytest(folder)
    return [sync], f"uv run --frozen{' --with pytest' * undeclared} python"


def _is_uv_workspace(folder: Folder) -> bool:
    return "workspace" in table_at(folder.toml("pyproject.toml"), "tool", "uv")


def _poetry(folder: Folder, needs_pytest: bool) -> tuple[list[str], str]:
    declared = table_at(folder.toml("pyproject.toml"), "tool", "poetry", "group")
    optional = for_tests(lambda name: table_at(declared, name).get("optional"))
    install = "poetry install" + _flags("--with", optional) + _flags("--extras", extras(folder))
    return _into_venv(folder, install, needs_pytest)


def _pdm(folder: Folder, needs_pytest: bool) -> tuple[list[str], str]:
    install = "PDM_PYTHON=.venv/bin/python pdm sync" + _flags("--group", extras(folder))
    return _into_venv(folder, install, needs_pytest)


def _into_venv(folder: Folder, install: str, needs_pytest: bool) -> tuple[list[str], str]:
    # These tools install into whichever environment is active, which may be the owner's.
    setup = [*_new_venv(folder), f". .venv/bin/activate && {install}"]
    if needs_pytest and not _declares_pytest(folder):
        setup.append(f"{_PIP} pytest")
    return setup, _PYTHON


def _declares_pytest(folder: Folder) -> bool:
    return bool(re.search(r"""["']pytest|^pytest\S* *=""", folder.text("pyproject.toml"), re.M))


_LOCKED = {"uv": _uv, "poetry": _poetry, "pdm": _pdm}


def _undo_build(folder: Folder) -> list[str]:
    """An editable install writes into the source tree. This puts back what git would see of that."""
    if not is_installable(folder):
        return []
    pyproject = folder.toml("pyproject.toml")
    scm = table_at(pyproject, "tool", "setuptools_scm")
    hatch = table_at(pyproject, "tool", "hatch", "build", "hooks", "vcs")
    versions = (scm.get("write_to"), scm.get("version_file"), hatch.get("version-file"))
    rewritten = [path for path in versions if isinstance(path, str) and folder.has(path)]
    if any(dirname(path).endswith(".egg-info") for path in folder.files):
        rewritten.append("*.egg-info/*")

    commands = [f"git restore -- {shlex.join(rewritten)}"] if rewritten else []
    backend = str(table_at(pyproject, "build-system").get("build-backend", "setuptools"))
    if backend.startswith("setuptools") and not folder.ignores("name.egg-info"):
        commands.append("git clean -fdq -- '*.egg-info/*'")
    return commands
