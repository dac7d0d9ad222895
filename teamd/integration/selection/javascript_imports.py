"""The import graph of a repository's JavaScript and TypeScript.

Every quoted relative path counts as an import, which takes in mocks and workers too, and stands for every
file that any resolver might choose. Other specifiers go to the project's own `typescript`, or to Node.
The runners' related-tests modes are not used: they lose deleted files, set-up files and computed imports.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from posixpath import dirname, join, normpath
from typing import NamedTuple

import msgspec

from teamd.integration.selection.base import SCRIPTS, Check, Unsure
from teamd.integration.selection.graph import Graph
from teamd.integration.selection.memo import Memo

SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_COMPONENTS = (".vue", ".svelte", ".astro", ".mdx")
"""These import modules too, but a change to one is not narrowed."""

_EXTENSION = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_COMMENTS = r"(?:\s|/\*.*?\*/|//.*\n)*"
_COMMENT_LINE = re.compile(r"^[ \t]*(?://.*|/\*.*?\*/|\* (?!as )(?!.*\*/).*)", re.M)
"""Prose says `from "somewhere"` too. A comment after code is kept, since it may be inside a string."""
_SPECIFIER = re.compile(
    rf"\b(?:from|import|(?:import|require|[mM]ock|(?:require|import)(?:Actual|Mock))(?:<.*>)?\s*\(){_COMMENTS}"
    r"""["'`]([\w@#~$./][^"'`\n]*)["'`]"""
)
_RELATIVE = re.compile(r"""["'`](\.\.?(?:/[^"'`\n]*)?)["'`]""")
_WORD = re.compile(r"""[^\s"'`=,\[\]()]+""")
_SOURCE_ROOT = re.compile(r"(^|/)(src|lib|app|\.\.?)/?$")
"""In settings this is the target of an alias, and does not load the folder's index."""
_ALIAS = re.compile(r"""([\w@/.-]*\w)[$/(.*)]*["']?\s*:|find:\s*["'/^]+([\w@/.-]*\w)""")
_OPAQUE = re.compile(
    rf"""\b(?:import|require)\((?!{_COMMENTS}(?:"[^"\n]*"|'[^'\n]*'|`[^`$]*`)\s*[,)])"""
    r"""|import\.meta\.glob|require\.context|createRequire|\bnew Worker\(|\breaddir(?:Sync)?\("""
    r"""|["'](?:node:)?(?:child_process|worker_threads|execa|tinyexec|zx|cross-spawn|shelljs)["']"""
)


class Source(NamedTuple):
    imports: frozenset[str]
    mentions: frozenset[str]
    """Relative paths in other strings, which need not name a file."""
    opaque: bool
    barrel: bool


class Answer(msgspec.Struct):
    resolved: list[str | None]
    broken: list[str]


_memo = Memo[Source]()


class Modules:
    def __init__(self, paths: Set[str]) -> None:
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            stem = _EXTENSION.sub("", path)
            names = {stem, stem.removesuffix(".json")}
            # `cart.ios.js` answers to `./cart`, and `cart/index.js` does too.
            if stem != path:
                names.add(re.sub(r"\.(ios|android|native|web)$", "", stem))
            names |= {dirname(name) or "." for name in names if name.rpartition("/")[2] == "index"}
            for name in names:
                self._named[name].append(path)

    def find(self, folder: str, name: str) -> list[str]:
        return self._named.get(_EXTENSION.sub("", normpath(join(folder, name.partition("?")[0]))), [])

    def named_in(self, folder: str, text: str) -> Iterable[str]:
        for word in _WORD.findall(text):
            if ("/" in word or word.endswith(SUFFIXES)) and not _SOURCE_ROOT.search(word):
                yield from self.find(folder, word.removeprefix("<rootDir>").lstrip("/"))


def build(check: Check, tests: set[str], settings: Mapping[str, str]) -> Graph:
    """`settings` has the text of each file that configures the runner."""
    files = check.change.files
    paths = [path for path in files if path.endswith(SUFFIXES + _COMPONENTS)]
    sources = _memo.parse(check.root, paths, lambda new: list(map(_scan, new)))
    modules = Modules(files | check.changed)
    resolved = _resolve(check, sources)
    mapping = "\n".join(text for text in settings.values() if re.search("alias|moduleNameMapper", text))
    aliases = tuple(f"{key or found}/" for key, found in _ALIAS.findall(mapping))

    graph = Graph(tests, shared={path for path in files | check.changed if "__mocks__/" in path})
    for path, source in sources.items():
        folder = dirname(path)
        for name in source.mentions:
            graph.add(path, modules.find(folder, name))
        if source.barrel:
            graph.barrels.add(path)
        lost = False
        for name in source.imports:
            target = join(folder, name) if name.startswith(".") else resolved[folder, name]
            if target == "":
                lost |= f"{name}/".startswith(aliases)
                continue
            found = modules.find("", target) if target else []
            graph.add(path, found)
            if path in settings and any(each in sources and each not in settings for each in found):
                raise Unsure(f"{path} takes settings from {name}")
            # An alias of the runner's, or something that is built. Declarations do not say what runs.
            lost |= not found or bool(re.search(r"\.d\.[cm]?ts$", target or ""))
        if (source.opaque or lost) and path not in settings:
            graph.opaque.add(path)
    for path, text in settings.items():
        graph.shared.update([path], set(modules.named_in(dirname(path), text)) - tests)
    return graph


def _scan(content: bytes) -> Source:
    text = content.decode(errors="replace")
    code = _COMMENT_LINE.sub("", text)
    imports = frozenset(_SPECIFIER.findall(code))
    mentions = frozenset(_RELATIVE.findall(text)) - imports
    barrel = bool(re.search(r"\bexports?\b", code)) and not re.search(r"\b(function|class)\b|=>", code)
    return Source(imports, mentions, bool(_OPAQUE.search(code)), barrel)


def _resolve(check: Check, sources: Mapping[str, Source]) -> dict[tuple[str, str], str | None]:
    """For a folder and a bare specifier: a path, "" for an installed package, or None."""
    bare = {
        (dirname(path), name): (f"{check.root}/{path}", name)
        for path, source in sources.items()
        for name in source.imports
        if not name.startswith(".")
    }
    changed = [f"{check.root}/{path}" for path in check.changed if path in sources]
    asked = msgspec.json.encode({"bare": list(bare.values()), "changed": changed})
    answer = msgspec.json.decode(check.ask(["node", SCRIPTS / "resolve.cjs"], asked), type=Answer)
    if answer.broken:
        raise Unsure(f"{answer.broken[0]} does not parse")
    return {key: found and check.path(found) for key, found in zip(bare, answer.resolved, strict=True)}
