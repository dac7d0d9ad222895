"""Rust: `cargo test --workspace` on fewer crates, with `cargo check`. The graph is `cargo metadata`'s."""

import re
from posixpath import basename, dirname

import msgspec

from teamd.integration.selection.base import Check, Plan, Unsure, folders_above
from teamd.integration.selection.graph import Graph
from teamd.integration.selection.memo import Memo
from teamd.integration.selection.shell import Call

SUFFIXES = (".rs",)

_EVERYTHING = {"--workspace", "--all"}
_BUILD_FLAGS = {"--all-features", "--no-default-features", "--locked", "--frozen", "--offline"}
_SAFE_FLAGS = {*_BUILD_FLAGS, "-q", "--quiet", "--verbose", "--release", "--no-fail-fast", "--all-targets"}
# Ways to use another crate's files without depending on it.
_REACHES_OUT = re.compile(
    rb'\bpath\s*=\s*"\.\./|include\w*!\s*\([^;]*\.\./[^;]*\.rs"|cargo_bin|"CARGO"|"cargo"'
)
_memo = Memo[bool]()


class Dependency(msgspec.Struct):
    path: str | None = None


class Target(msgspec.Struct):
    src_path: str


class Crate(msgspec.Struct):
    name: str
    manifest_path: str
    dependencies: list[Dependency]
    targets: list[Target]


class Workspace(msgspec.Struct):
    packages: list[Crate]


def recognises(call: Call) -> bool:
    is_cargo_test = basename(call.words[0]) == "cargo" and call.words[1:2] == ["test"]
    return is_cargo_test and not _EVERYTHING.isdisjoint(call.words)


def plan(check: Check) -> Plan:
    call = check.call
    cargo, flags = call.words[0], [word for word in call.words[2:] if word not in _EVERYTHING]
    if not _SAFE_FLAGS.issuperset(flags):
        raise Unsure("cargo test has an argument that is not known")
    listed = check.ask([cargo, "metadata", "--no-deps", "--offline", "--format-version=1"])
    crates = msgspec.json.decode(listed, type=Workspace).packages
    names = {check.path(dirname(crate.manifest_path)): crate.name for crate in crates}

    def owner(path: str) -> str | None:
        return next((names[each or "."] for each in folders_above(path) if (each or ".") in names), None)

    graph = Graph(tests=set(names.values()))
    for crate in crates:
        folders = [check.path(each.path) for each in crate.dependencies if each.path]
        roots = [owner(check.path(target.src_path)) for target in crate.targets]
        graph.add(crate.name, filter(None, [*map(names.get, folders), *roots]))
        if not names.keys() >= set(folders):  # A crate outside the workspace may depend on one inside.
            graph.opaque.add(crate.name)
    sources = [path for path in check.change.files if path.endswith(SUFFIXES)]
    reaching = _memo.parse(check.root, sources, lambda new: [bool(_REACHES_OUT.search(each)) for each in new])
    graph.opaque.update(filter(None, (owner(path) for path in sources if reaching[path])))

    changed = {owner(path) or path for path in check.changed}
    selected = graph.affected(changed, check.change.depth)
    if selected == graph.tests:
        raise Unsure("every crate is affected")
    chosen = [f"--package={name}" for name in sorted(selected)]
    build = [flag for flag in flags if flag in _BUILD_FLAGS]
    if not _features(check, [*build, *chosen]) <= _features(check, [*build, "--workspace"]):
        raise Unsure("these crates are built with other features when they are built alone")
    types = [cargo, "check", "--quiet", "--workspace", "--all-targets", "--message-format=short", *build]
    return Plan(call.text([cargo, "test", *flags, *chosen]), call.text(types))


def _features(check: Check, arguments: list[str]) -> set[bytes]:
    """Each crate that would be built, with its features. `--frozen` keeps cargo from writing a lock file."""
    tree = ["tree", "--prefix=none", "--format={p} {f}", "--color=never", *sorted({"--frozen", *arguments})]
    return {
        line.removesuffix(b" (*)") for line in check.ask([check.call.words[0], *tree]).splitlines() if line
    }
