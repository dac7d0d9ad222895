"""Choosing how a Python project's tests are run. pytest runs every style, so it takes the doubtful cases."""

import re
import shlex
from collections.abc import Iterable
from posixpath import basename, dirname

from teamd.onboarding.stacks.python_manifests import CONFIGS, is_installable, requirement_files
from teamd.onboarding.tree import Folder

TEST_FILE = r"test_.*\.py|.*_test\.py|tests?\.py"
PYTEST = "-m pytest -q"


def runner(folder: Folder, own_files: Iterable[str]) -> str | None:
    """Python's arguments for running the tests."""
    settings = folder.text(*CONFIGS, *requirement_files(folder))
    every_test = [path for path in folder.files if _is_test(folder, path)]
    tests = sorted(set(every_test).intersection(own_files))
    names_its_files = "python_files" in settings
    if not tests:
        return PYTEST if names_its_files else None

    source = folder.text(*tests)
    # A src folder that nothing installs has to be put on the path, which pytest can do.
    loose_source = "src" in folder.children and not is_installable(folder)
    if "pytest" not in settings and not re.search(r"\bpytest\b|^(async )?def test", source, re.M):
        if folder.has("manage.py"):
            return "manage.py test"
        if "TestCase" in source and not loose_source and (discovery := _unittest(folder, tests)):
            return discovery

    arguments = ["-o", "pythonpath=src"] if loose_source and "pythonpath" not in settings else []
    if not names_its_files and all(basename(path) in ("test.py", "tests.py") for path in tests):
        arguments += map(_as_argument, tests)  # pytest does not look for these names.
    elif "testpaths" not in settings and len(tests) < len(every_test):
        others = set(every_test).difference(tests)
        arguments += sorted({_as_argument(_widest_own(path, others)) for path in tests})
    return f"{PYTEST} {shlex.join(arguments)}".strip()


def _is_test(folder: Folder, path: str) -> bool:
    return bool(re.fullmatch(TEST_FILE, basename(path))) and bool(
        re.search(r"def test|^\s*class \w*Test|TestCase", folder.text(path), re.M)
    )


def _widest_own(path: str, others: set[str]) -> str:
    """The widest folder around the test file `path` that holds none of the `others`."""
    while (wider := dirname(path)) and not any(other.startswith(f"{wider}/") for other in others):
        path = wider
    return path


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path


def _unittest(folder: Folder, tests: list[str]) -> str | None:
    """unittest's arguments, if it would find every one of `tests`. It enters only packages."""

    def is_found(path: str, start: str) -> bool:
        parent = dirname(path)
        while parent and parent != start and folder.has(f"{parent}/__init__.py"):
            parent = dirname(parent)
        return parent == start and basename(path).startswith("test")

    for start in ("", dirname(min(tests, key=lambda path: path.count("/")))):
        if all(is_found(path, start) for path in tests):
            return f"-m unittest discover -s {shlex.quote(_as_argument(start))}" if start else "-m unittest"
    return None
