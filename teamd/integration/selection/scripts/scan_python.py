"""Reads a JSON list of Python sources, and prints what each may import.

The project's own interpreter runs this, because it knows the project's syntax. It keeps to Python 3.8.
"""

from __future__ import annotations

import ast
import json
import re
import sys

DOTTED = re.compile(r"(\w+(?:\.\w+)+)(?::[\w.]+)?|(\w+):[\w.]+")
SCRIPT = re.compile(r"(?:\S*/)?(\w+)\.py")
DOCTEST_IMPORT = re.compile(r">>> +((?:from [\w.]+ +)?import +[\w., *]+)")
BY_NAME = {"import_module", "__import__", "importorskip", "run_module", "resolve_name"}
LOADERS = {
    *("exec", "run_path", "spec_from_file_location", "SourceFileLoader", "load_source", "load_module"),
    *("iter_modules", "walk_packages", "entry_points", "iter_entry_points", "import_string", "discover"),
}
PROCESS_MODULES = {"subprocess", "pexpect", "sh", "plumbum"}
PROCESS_NAMES = {
    *("system", "popen", "run_process", "open_process", "create_subprocess_exec", "create_subprocess_shell"),
    *("pytester", "testdir", "script_runner"),
}
LISTINGS = {"glob", "rglob", "iglob"}


class Scan:
    def __init__(self, tree: ast.AST) -> None:
        self.imports: set[str] = set()
        self.loads = self.spawns = False
        self.aliases: dict[str, str] = {}
        for node in ast.walk(tree):
            self.note(node)

    def note(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            self.imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (f"{node.module}." if node.module else "")
            self.imports.update(module + alias.name for alias in node.names)
            self.aliases.update((alias.asname, alias.name) for alias in node.names if alias.asname)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            self.note_text(node.value)
        elif isinstance(node, ast.Call):
            self.note_call(node)
        elif isinstance(node, ast.Assign) and name_of(node.targets[0]) == "pytest_plugins":
            self.imports.update(name for text in texts(node.value) for name in text.split(","))
        elif isinstance(node, ast.Attribute):
            self.loads |= node.attr == "executable" and name_of(node.value) == "sys"
        elif isinstance(node, ast.arg):
            self.spawns |= node.arg in PROCESS_NAMES

    def note_text(self, text: str) -> None:
        """A string may name a module for `mock.patch`, a setting or a command line."""
        named = SCRIPT.fullmatch(text) or DOTTED.fullmatch(text)
        if named:
            self.imports.add(next(filter(None, named.groups())))
        for statement in DOCTEST_IMPORT.findall(text):
            words = re.findall(r"[\w.]+", statement)
            self.imports.update(words, (f"{words[1]}.{word}" for word in words[2:] if words[0] == "from"))

    def note_call(self, call: ast.Call) -> None:
        name = name_of(call.func)
        name = self.aliases.get(name, name)
        if name in BY_NAME:
            module = getattr(call.args[0], "value", None) if call.args else None
            if isinstance(module, str) and not module.startswith(".") and name != "__import__":
                self.imports.update([module, f"{module}.__main__"])
            else:
                self.loads = True
        self.loads |= name in LOADERS or (name in LISTINGS and any(".py" in text for text in texts(call)))
        self.spawns |= name in PROCESS_NAMES


def name_of(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def texts(tree: ast.AST) -> list[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def describe(source: bytes) -> dict[str, object]:
    try:
        scan = Scan(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        return {"broken": True}
    spawns = scan.spawns or any(name.partition(".")[0] in PROCESS_MODULES for name in scan.imports)
    return {"imports": sorted(scan.imports), "loads": scan.loads, "spawns": spawns}


if __name__ == "__main__":
    # Latin-1 carries the bytes unchanged, so that each file's own encoding line applies.
    json.dump([describe(text.encode("latin-1")) for text in json.load(sys.stdin.buffer)], sys.stdout)
