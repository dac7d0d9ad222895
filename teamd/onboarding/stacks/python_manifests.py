"""What a Python project declares: whether it can be installed, and what its tests need."""

import configparser
import re
from collections.abc import Callable
from typing import Any

from teamd.onboarding.tree import Folder, parsed, table_at

CONFIGS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml")
BASE_REQUIREMENTS = ("requirements.txt", "requirements/base.txt")
_TEST_REQUIREMENTS = (
    *("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt"),
    *("requirements/{}.txt", "{}/requirements.txt"),
)
_TEST_NAMES = (("test", "tests", "testing"), ("dev", "develop", "development"))
"""What extras, groups and files for testing are called. The second kind is larger, so it is a last resort."""


def is_installable(folder: Folder) -> bool:
    pyproject = folder.toml("pyproject.toml")
    if table_at(pyproject, "tool", "poetry").get("package-mode") is False:
        return False
    if table_at(pyproject, "tool", "uv").get("package") is False:
        return False
    return folder.has("setup.py") or "build-system" in pyproject or "project" in pyproject


def for_tests(exists: Callable[[str], object]) -> list[str]:
    """The names, of those that `exists` accepts, under which a project keeps what its tests need."""
    return next((found for names in _TEST_NAMES if (found := list(filter(exists, names)))), [])


def extras(folder: Folder) -> list[str]:
    pyproject = folder.toml("pyproject.toml")
    declared = {
        *table_at(pyproject, "project", "optional-dependencies"),
        *table_at(pyproject, "tool", "poetry", "extras"),
        *table_at(parsed(_ini, folder.text("setup.cfg")), "options.extras_require"),
        # setup.py is code and is not run. An extra that is misread here only makes pip warn.
        *re.findall(r"(\w+)['\"]?\s*[:=]", folder.text("setup.py").partition("extras_require")[2]),
    }
    return for_tests(declared.__contains__)


def groups(folder: Folder) -> list[str]:
    return for_tests(table_at(folder.toml("pyproject.toml"), "dependency-groups").__contains__)


def requirement_files(folder: Folder) -> list[str]:
    def files(name: str) -> list[str]:
        return [path for shape in _TEST_REQUIREMENTS if folder.has(path := shape.format(name))]

    base = [path for path in BASE_REQUIREMENTS if folder.has(path)]
    return base + [path for name in for_tests(files) for path in files(name)]


def _ini(text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from error
    return {name: dict(section) for name, section in parser.items()}
