"""Counts and failures by file, from the JUnit XML that a check wrote.

A check's exit code alone decides whether it passed. These counts only describe it, so a report that cannot
be read is left out and is never an error.
"""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from xml.parsers import expat

# In each folder of the project: pytest, jest, vitest and go-junit-report, by default or by custom.
_NAMES = ("*junit*.xml", "*report*.xml", "*result*.xml", "test*.xml", "pytest*.xml")
_REPORT_FOLDERS = {"reports", "test-reports", "test-results", "test_results", "junit"}
# Build folders are too large to walk: nextest, Maven and Gradle have fixed places in them.
_IN_BUILD_FOLDERS = {
    "target": ("nextest/*/*.xml", "surefire-reports/TEST-*.xml", "failsafe-reports/TEST-*.xml"),
    "build": ("*.xml", "test-results/*.xml", "test-results/*/*.xml"),
}
_NOT_WALKED = {"node_modules", "vendor", "venv", "site-packages", "__pycache__", "fixtures", "testdata"}
# Enough for packages/group/name/reports/junit.
_DEEPEST = 5
# For all reports together: about 200,000 tests, and a second of parsing.
_MOST_BYTES = 32 * 2**20
# The kernel stamps files from a clock that is up to one tick behind.
_TICK_SECONDS = 0.01
_FILES_IN_A_LINE = 5
_LONGEST_NAME = 200

# `--junitxml` in PYTEST_ADDOPTS would override the project's own, and is an error under `-p no:junitxml`.
# A plugin named in PYTEST_PLUGINS is an error once a command sets PYTHONPATH. One that pytest discovers by
# its entry point is merely absent then. It runs in the project's Python, whichever version that is.
_PLUGIN = """\
import os
import sys
import zlib
from xml.etree import ElementTree


def pytest_configure(config):
    nested = "PYTEST_CURRENT_TEST" in os.environ or hasattr(config, "workerinput")
    if os.environ.get("TEAMD_JUNIT") and not nested:
        config.pluginmanager.register(Report(config))


class Report:
    def __init__(self, config):
        # A command that is run again replaces its report, so its tests count once.
        command = zlib.crc32(repr((sys.prefix, os.getcwd(), sys.argv)).encode("utf-8"))
        self.path = os.path.join(os.environ["TEAMD_JUNIT"], "pytest-%x.xml" % command)
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        own = getattr(config.option, "xmlpath", None)
        self.own = own and os.path.abspath(os.path.expanduser(os.path.expandvars(own)))
        self.outcomes = {}

    def pytest_collectreport(self, report):
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report):
        if self.outcomes.get(report.nodeid, "passed") == "passed" or report.failed:
            self.outcomes[report.nodeid] = report.outcome if report.outcome != "rerun" else "passed"

    def pytest_unconfigure(self):
        suite = ElementTree.Element("testsuite")
        for test, outcome in self.outcomes.items():
            file, _, name = test.partition("::")
            case = ElementTree.SubElement(suite, "testcase", file=os.path.join(self.root, file))
            case.set("name", name or "collection")
            if outcome != "passed":
                ElementTree.SubElement(case, "failure" if outcome == "failed" else "skipped")
        try:
            if os.path.lexists(self.path):
                os.unlink(self.path)
            if self.own:
                os.symlink(self.own, self.path)
            else:
                ElementTree.ElementTree(suite).write(self.path)
        except EnvironmentError:
            pass
"""
_PLUGIN_FILES = {
    "teamd_junit.py": _PLUGIN,
    "teamd_junit-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: teamd-junit\nVersion: 1\n",
    "teamd_junit-1.dist-info/entry_points.txt": "[pytest11]\nteamd_junit = teamd_junit\n",
}


@dataclass
class Counts:
    tests: int = 0
    failed: int = 0
    skipped: int = 0
    failures: dict[str, list[str]] = field(default_factory=dict)
    """The failed tests' names by file, or by class or package where the report names no file."""

    def line(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        if not self.failed:
            return f"{self.tests - self.skipped} passed{skipped}"
        worst = sorted(self.failures.items(), key=lambda entry: (-len(entry[1]), entry[0]))
        files = ", ".join(f"{file} ({len(names)})" for file, names in worst[:_FILES_IN_A_LINE])
        more = f" and {len(worst) - _FILES_IN_A_LINE} more" if worst[_FILES_IN_A_LINE:] else ""
        return f"{self.failed} of {self.tests} failed{skipped}: {files}{more}"


@dataclass
class _Case:
    name: str
    file: str
    group: str
    outcomes: set[str] = field(default_factory=set)


def environment(extra: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """Makes the folder `extra`, and returns the variables that have pytest report into it."""
    plugin = extra / "plugin"
    for name, text in _PLUGIN_FILES.items():
        (plugin / name).parent.mkdir(parents=True, exist_ok=True)
        (plugin / name).write_text(text)
    variables = {"TEAMD_JUNIT": str(extra)}
    if os.pathsep not in str(plugin):
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [inherited.get("PYTHONPATH"), str(plugin)]))
    return variables


def read(worktree: Path, extra: Path, since: float) -> Counts | None:
    """Sums the reports written since `since`, a time of the wall clock. It blocks: call it in a thread."""
    worktree = worktree.resolve()
    counts = Counts()
    place = cache(lambda file, group, folder: _place(worktree, file, group, folder))
    for report in _fresh([*sorted(extra.glob("*.xml")), *_candidates(worktree)], since):
        for case in _cases(report):
            counts.tests += 1
            if case.outcomes & {"failure", "error"}:
                counts.failed += 1
                file, name = place(case.file, case.group, report.parent), _one_line(case.name)
                counts.failures.setdefault(_one_line(file), []).append(name)
            elif "skipped" in case.outcomes:
                counts.skipped += 1
    return counts if counts.tests else None


def _candidates(worktree: Path) -> Iterator[Path]:
    for top, folders, files in os.walk(worktree):
        here = Path(top)
        parts = here.relative_to(worktree).parts
        patterns = ("*.xml",) if _REPORT_FOLDERS.intersection(parts) else _NAMES
        for name in sorted(name for name in files if name.endswith(".xml")):
            if any(fnmatch(name.lower(), pattern) for pattern in patterns):
                yield here / name
        for name in sorted(_IN_BUILD_FOLDERS.keys() & folders):
            for pattern in _IN_BUILD_FOLDERS[name]:
                yield from sorted((here / name).glob(pattern))
        if len(parts) >= _DEEPEST or "pyvenv.cfg" in files:
            folders.clear()
        walked = set(folders) - _NOT_WALKED - _IN_BUILD_FOLDERS.keys()
        folders[:] = sorted(name for name in walked if not name.startswith("."))


def _fresh(paths: list[Path], since: float) -> Iterator[Path]:
    room = _MOST_BYTES
    for path in dict.fromkeys(map(os.path.realpath, paths)):
        with suppress(OSError):
            found = os.stat(path)
            if (
                stat.S_ISREG(found.st_mode)
                and found.st_mtime >= since - _TICK_SECONDS
                and found.st_size <= room
            ):
                room -= found.st_size
                yield Path(path)


def _cases(report: Path) -> list[_Case]:
    cases: list[_Case] = []
    inside: list[tuple[str, dict[str, str]]] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        parent, of_parent = inside[-1] if inside else (None, {})
        if parent is None and tag not in ("testsuites", "testsuite"):
            raise ValueError("not a JUnit report")
        if tag == "testcase":
            name = attributes.get("name", "")
            # jest-junit repeats the test's title as its class, and pytest has none for a failed import.
            group = attributes.get("classname", "") or name
            if group == name and attributes.get("classname"):
                group = of_parent.get("name", group)
            cases.append(_Case(name, attributes.get("file") or of_parent.get("file", ""), group))
        elif parent == "testcase":
            cases[-1].outcomes.add(tag)
        inside.append((tag, attributes))

    def refuse_doctype(*_: object) -> None:
        raise ValueError("only a DOCTYPE can declare entities, and no test runner writes one")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: inside.pop()
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(report.read_bytes(), True)
    except (expat.ExpatError, OSError, ValueError, LookupError):
        return []
    return cases


def _place(worktree: Path, file: str, group: str, folder: Path) -> str:
    """The file of a test, from the worktree's top. pytest names a module, with any classes after it."""
    modules = group[:_LONGEST_NAME].split(".")
    guesses = [group, *("/".join(modules[:end]) + ".py" for end in range(len(modules), 0, -1))]
    bases = [base for base in (folder, *folder.parents) if base.is_relative_to(worktree)] or [worktree]
    for path in (base / guess for guess in ([file] if file else guesses) for base in bases):
        if os.path.isfile(path) and path.is_relative_to(worktree):
            return str(path.relative_to(worktree))
    return file or group or "unnamed"


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_NAME]).strip()
