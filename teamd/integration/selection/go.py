"""Go: `go test ./...` on fewer packages, with `go vet`. The graph is `go list`'s."""

import re
from posixpath import basename, dirname

import msgspec

from teamd.integration.selection.base import Check, Plan, Unsure
from teamd.integration.selection.graph import Graph
from teamd.integration.selection.shell import Call

SUFFIXES = (".go",)

_EVERYTHING = "./..."
_SAFE_FLAGS = re.compile(
    r"( --?(v|race|short|failfast|json|cover|trimpath"
    r"|(tags|count|timeout|p|parallel|run|skip|shuffle|vet|covermode|coverprofile)[ =]\S+))*"
)
_OPAQUE_IMPORTS = {"os/exec", "plugin", "go/parser", "golang.org/x/tools/go/packages"}


class Package(msgspec.Struct, rename="pascal"):
    dir: str
    import_path: str
    name: str = ""
    imports: list[str] = []
    test_imports: list[str] = []
    x_test_imports: list[str] = []
    test_go_files: list[str] = []
    x_test_go_files: list[str] = []
    embed_files: list[str] = []
    error: object = None
    deps_errors: object = None


def recognises(call: Call) -> bool:
    return basename(call.words[0]) == "go" and call.words[1:2] == ["test"] and _EVERYTHING in call.words


def plan(check: Check) -> Plan:
    call = check.call
    go, flags = call.words[0], [word for word in call.words[2:] if word != _EVERYTHING]
    if not _SAFE_FLAGS.fullmatch("".join(f" {flag}" for flag in flags)):
        raise Unsure("go test has a flag that is not known")
    tags = call.value("-tags", "--tags")
    build = [flag for flag in flags if flag.lstrip("-") == "race"] + ([f"-tags={tags}"] if tags else [])
    fields = ",".join(field.encode_name for field in msgspec.structs.fields(Package))
    listed = check.ask([go, "list", "-e", f"-json={fields}", *build, _EVERYTHING])
    packages = msgspec.json.Decoder(Package).decode_lines(listed)

    graph = Graph()
    in_use = {name for package in packages for name in package.imports}
    for package in packages:
        if package.error or package.deps_errors:
            raise Unsure(f"go list cannot load {package.import_path}")
        graph.add(package.import_path, package.imports)
        # A library that no source imports is a helper of the tests.
        is_helper = package.name != "main" and package.import_path not in in_use
        embeds_source = any(name.endswith(SUFFIXES) for name in package.embed_files)
        if embeds_source or (is_helper and _OPAQUE_IMPORTS.intersection(package.imports)):
            graph.opaque.add(package.import_path)
        if package.test_go_files or package.x_test_go_files:
            test, imports = _test_of(package), package.test_imports + package.x_test_imports
            graph.tests.add(test)
            graph.add(test, [package.import_path, *imports])
            if _OPAQUE_IMPORTS.intersection(imports):
                graph.opaque.add(test)

    by_folder = {check.path(package.dir): package for package in packages}
    changed = set()
    for path in check.changed:
        if (owner := by_folder.get(dirname(path) or ".")) is None:
            raise Unsure(f"{path} is in no package that is tested here")
        changed.add(_test_of(owner) if path.endswith("_test.go") else owner.import_path)
    selected = graph.affected(changed, check.change.depth)
    if selected == graph.tests:
        raise Unsure("every test is affected")
    # A package without tests still has to compile.
    selected |= graph.reach(changed, check.change.depth + 1)
    names = [each.import_path for each in packages if selected & {each.import_path, _test_of(each)}]
    return Plan(call.text([go, "test", *flags, *names]), call.text([go, "vet", *build, _EVERYTHING]))


def _test_of(package: Package) -> str:
    return f"{package.import_path} [test]"
