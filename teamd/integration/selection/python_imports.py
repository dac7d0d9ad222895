"""The import graph of a repository's Python files.

The import path is not known without running the project, so a file answers to every name that some import
path would give it: `src/shop/cart.py` is `src.shop.cart`, `shop.cart` and `cart`. That can add a test too
many, but cannot lose one.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from posixpath import dirname, join

import msgspec

from teamd.integration.selection.base import SCRIPTS, Check, Unsure, folders_above
from teamd.integration.selection.graph import Graph
from teamd.integration.selection.memo import Memo

_TEST_SUPPORT = re.compile(r"(^|/)(tests?/|testing/|conftest\.py$)")


class Source(msgspec.Struct, frozen=True, gc=False):
    imports: tuple[str, ...] = ()
    """Dotted names, which may go on past the module. Relative ones keep their leading dots."""
    loads: bool = False
    spawns: bool = False
    broken: bool = False


_memos: defaultdict[Path, Memo[Source]] = defaultdict(Memo)
"""One for each interpreter, since they differ in what they can parse."""


class Modules:
    def __init__(self, paths: Set[str]) -> None:
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        self._found: dict[str, list[str]] = {}
        for path in paths:
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            self._named["/." + ".".join(parts)].append(path)
            if path != "__init__.py":
                self._named["/." + ".".join([*dirname(path).split("/"), "*"])].append(path)
            for start, top in enumerate(parts):
                # Inside a package, types.py does not hide the standard library's.
                if top in sys.stdlib_module_names and "/".join([*parts[:start], "__init__.py"]) in paths:
                    continue
                self._named[".".join(parts[start:])].append(path)
                self._named[".".join([*parts[start:-1], "*"])].append(path)

    def find(self, name: str, importer: str = "") -> list[str]:
        """The files that importing `name` may run: the module's, and those of the packages above it."""
        if level := len(name) - len(name.lstrip(".")):
            name = ".".join(["/", *importer.split("/")[:-level], name[level:]])
        if name not in self._found:
            parent = name.rpartition(".")[0]
            self._found[name] = self._named.get(name, []) + (self.find(parent) if parent else [])
        return self._found[name]


def build(check: Check, interpreter: Path, tests: set[str], plugins: Iterable[str] = ()) -> Graph:
    """`plugins` are the modules that the runner is told to load."""

    def scan(contents: list[bytes]) -> list[Source]:
        asked = msgspec.json.encode([content.decode("latin-1") for content in contents])
        answer = check.ask([interpreter, "-I", "-S", SCRIPTS / "scan_python.py"], asked)
        return msgspec.json.decode(answer, type=list[Source])

    paths = {path for path in check.change.files if path.endswith(".py")}
    sources = _memos[interpreter.resolve()].parse(check.root, paths, scan)
    for path in check.changed:
        if sources[path].broken if path in sources else path.endswith("__init__.py"):
            raise Unsure(f"{path} does not parse, or no longer makes a package")

    paths |= check.changed
    modules = Modules(paths)
    graph = Graph(tests, shared={path for plugin in plugins for path in modules.find(plugin)})
    graph.barrels = {path for path in paths if path.endswith("__init__.py")}
    for path, source in sources.items():
        graph.add(path, _packages(path, paths))
        for name in source.imports:
            graph.add(path, modules.find(name, path))
        # Source runs other programs for its own ends. A test is likely to run the project's.
        runs_project = source.spawns and (path in tests or _TEST_SUPPORT.search(path))
        if source.loads or source.broken or runs_project:
            graph.opaque.add(path)
    return graph


def _packages(path: str, paths: Set[str]) -> Iterator[str]:
    for folder in folders_above(path):
        if (package := join(folder, "__init__.py")) in paths and package != path:
            yield package
