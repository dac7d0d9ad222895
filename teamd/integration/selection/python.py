"""Python: pytest and unittest, with mypy or pyright.

Neither runner is given files as arguments, which would make it run tests that its settings exclude. Each
looks for tests as the full check does, with a narrower idea of what a test file is called.
"""

import configparser
import glob
import os
import re
import shlex
import sys
import tomllib
from fnmatch import fnmatch
from pathlib import Path
from posixpath import basename, join
from typing import Any

from teamd.integration.selection import python_imports
from teamd.integration.selection.base import SCRIPTS, Check, Plan, Unsure, folders_above
from teamd.integration.selection.shell import Call, or_if_empty

SUFFIXES = (".py",)

_RUNNER = re.compile(
    r"(?P<manager>(?:uv|poetry|pdm|pipenv) run (?:--with \S+ |--\S+ )*)?"
    r"(?:(?P<python>\S*python[\d.]*) (?:-[BuOsb]+ |-[WX] ?\S+ )*-m (?P<module>pytest|unittest)"
    r"|(?P<pytest>(?:\S*/)?pytest))(?= |$)"
)
_PYTEST_SECTIONS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
"""In the order in which pytest looks for them."""
_MYPY_SECTIONS = {"mypy.ini": "mypy", ".mypy.ini": "mypy", "pyproject.toml": "tool.mypy", "setup.cfg": "mypy"}
_UNSAFE_OPTIONS = re.compile(
    r"(?:^| )(?:-c|--config-file|--rootdir|--pyargs|--cov-config|--director|--project|--ds|--(?= |$)|@)"
    r"|python_files"
)
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", ".coveragerc", ".coveragerc.toml")


def recognises(call: Call) -> bool:
    return bool(_RUNNER.match(shlex.join(call.words)))


def plan(check: Check) -> Plan:
    runner = _RUNNER.match(shlex.join(check.call.words))
    assert runner
    program = check.program(".venv/bin/python" if runner["manager"] else runner["python"] or runner["pytest"])
    tools = program.parent if program else check.folder / ".venv/bin"
    own = program if runner["python"] or runner["manager"] else check.program(str(tools / "python"))
    narrow = _unittest if runner["module"] == "unittest" else _pytest
    tests = narrow(check, own or Path(sys.executable), len(shlex.split(runner[0])))
    return Plan(or_if_empty(tests, check.command.run), _type_check(check, tools))


def _pytest(check: Check, interpreter: Path, first_argument: int) -> str:
    arguments = check.call.words[first_argument:]
    settings = _pytest_settings(check, arguments)
    added = shlex.split(check.environment.get("PYTEST_ADDOPTS", ""))
    options = " ".join([*_words(settings.get("addopts", [])), *added, *check.call.words])
    project = "\n".join(check.read(check.path(name)) for name in _PROJECT_FILES)
    if unsafe := _UNSAFE_OPTIONS.search(options):
        raise Unsure(f"`{unsafe[0].strip()}` changes where pytest finds its tests or settings")
    if (
        "--cov" in options
        and "--no-cov" not in options.split()
        and re.search("fail.under", options + project)
    ):
        raise Unsure("only the whole suite can meet a coverage threshold")
    if "pytest11" in project or "DJANGO_SETTINGS_MODULE" in f"{settings}{check.environment}".upper():
        raise Unsure("a plugin loads the project for every test")

    patterns = _words(settings.get("python_files", "test_*.py *_test.py"))
    plugins = re.findall(r"(?:^| )-p ?([\w.]+)", options) + check.environment.get("PYTEST_PLUGINS", "").split(
        ","
    )
    named = {check.path(word.partition("::")[0]) for word in arguments}
    tests = {path for path in check.change.files if path in named or _is_called(path, patterns)}
    graph = python_imports.build(
        check, interpreter, {path for path in tests if path.endswith(".py")}, plugins
    )
    graph.shared |= {path for path in check.change.files | check.changed if basename(path) == "conftest.py"}
    selected = graph.affected(check.changed, check.change.depth, check.changed - check.change.files)

    # Two test files of one name fail to import together, unless they are in packages.
    touched = {basename(path) for path in graph.reach(check.changed, 1) & tests}
    selected |= {path for path in tests if basename(path) in touched}
    if selected >= graph.tests:
        raise Unsure("every test is affected")
    selected = {path for path in selected if _is_called(path, patterns)}
    # A pattern with a slash is matched against the end of the whole path.
    wanted = [glob.escape(path if "/" in path else f"{check.root.name}/{path}") for path in sorted(selected)]
    return check.call.followed_by("-o", f"python_files={shlex.join(wanted)}")


def _unittest(check: Check, interpreter: Path, first_argument: int) -> str:
    words = check.call.words
    arguments = Call({}, words[first_argument:])
    if not re.fullmatch(r"(discover)?( ?(-[vqbfc]+|-[spt] \S+))*", shlex.join(arguments.words)):
        raise Unsure("unittest is not simply discovering its tests")
    start = join(check.path(arguments.value("-s") or "."), "").removeprefix("./")
    patterns = [arguments.value("-p") or "test*.py"]
    tests = {path for path in check.change.files if path.startswith(start) and _is_called(path, patterns)}
    graph = python_imports.build(check, interpreter, tests)
    selected = graph.affected(check.changed, check.change.depth, check.changed - check.change.files)
    if selected == tests:
        raise Unsure("every test is affected")
    files = [f"./{check.argument(path)}" for path in sorted(selected)]
    script = str(SCRIPTS / "run_unittest.py")
    return check.call.text([*words[: first_argument - 2], script, *files, "--", *arguments.words])


def _is_called(path: str, patterns: list[str]) -> bool:
    return path.endswith(".py") and any(
        fnmatch(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatch(basename(path), pattern)
        for pattern in patterns
    )


def _pytest_settings(check: Check, arguments: list[str]) -> dict[str, Any]:
    """pytest looks upward from its path arguments, which cannot be told from the values of its options."""
    named = [check.folder / word.partition("::")[0] for word in arguments if not word.startswith("-")]
    starts = [check.folder, *filter(os.path.exists, named)]
    found = []
    for start in starts:
        folders = folders_above(join(check.path(start), "file"))
        sections = (_section(check, folder, _PYTEST_SECTIONS) for folder in folders)
        found.append(next((section for section in sections if section is not None), {}))
    if any(settings != found[0] for settings in found):
        raise Unsure("several files hold settings for pytest")
    return dict(found[0].get("ini_options", found[0]))


def _section(check: Check, folder: str, candidates: dict[str, str]) -> dict[str, Any] | None:
    """A tool's settings, from the first of its files in `folder` that has any."""
    for name, section in candidates.items():
        path = join(folder, name)
        if not (check.root / path).is_file():
            continue
        table: Any
        if name.endswith(".toml"):
            table = tomllib.loads(check.read(path))
            for key in section.split("."):
                table = table.get(key) if table else None
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(check.read(path))
            table = parser[section] if parser.has_section(section) else None
        if table is not None or name.lstrip(".").startswith(section):
            return dict(table or {})
    return None


def _words(setting: str | list[str]) -> list[str]:
    return shlex.split(setting) if isinstance(setting, str) else setting


def _type_check(check: Check, tools: Path) -> str | None:
    here = check.path(".")
    mypy = _section(check, here, _MYPY_SECTIONS)
    if mypy is not None and (tools / "mypy").exists():
        targets = [] if mypy.keys() & {"files", "packages", "modules"} else ["."]
        cache = f"--cache-dir={check.cache / 'mypy'}"
        return check.call.text([str(tools / "mypy"), cache, "--no-error-summary", *targets])
    in_pyproject = _section(check, here, {"pyproject.toml": "tool.pyright"}) is not None
    if (in_pyproject or (check.folder / "pyrightconfig.json").exists()) and (tools / "pyright").exists():
        return check.call.text([str(tools / "pyright"), "--pythonpath", str(tools / "python")])
    return None
