"""JavaScript and TypeScript: vitest and jest, called directly or by the `test` script, with tsc.

The runner says which files are its tests, and is then given some of them as filters.
"""

import json
import re
import shlex
from pathlib import Path
from posixpath import basename

from teamd.integration.selection import javascript_imports
from teamd.integration.selection.base import Check, Plan, Unsure, folders_above
from teamd.integration.selection.shell import Call, parse

SUFFIXES = javascript_imports.SUFFIXES

_SCRIPT = re.compile(r"(npm|pnpm|yarn) (run )?test|bun run test")
_RUNNER = re.compile(
    r"(?:npx |pnpm (?:exec )?|yarn |bunx |\S*node_modules/\.bin/)?(?P<runner>jest|vitest)(?: run)?"
    # Any other argument may be a filter, and a second filter would widen the first.
    r"(?P<flags>(?: (?:--(?:run|ci|silent|verbose|runInBand|passWithNoTests|forceExit|globals|no-color)|-i"
    r"|--(?:watch|watchAll|coverage)=false|--no-coverage|--coverage"
    r"|(?:-c|--config|--maxWorkers|--testTimeout|--env|--environment|--pool)[ =][\w./%-]+|--reporter=\w+))*)"
)
_SETTINGS = re.compile(r"(vite|vitest|jest|babel)\.([\w-]+\.)*(config|workspace|projects)[\w.-]*|\.babelrc.*")
_WHOLE_SUITE = re.compile(r"coverageThreshold|thresholds|includeSource|\bresolver\b|auto-import")
_JS_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|]")

_listings: dict[tuple[Path, str], tuple[int, set[str]]] = {}
"""The last listing of each check's tests, under a hash of all that decides it."""
_MAX_LISTINGS = 256


def recognises(call: Call) -> bool:
    text = shlex.join(call.words)
    return bool(_SCRIPT.fullmatch(text) or _RUNNER.fullmatch(text))


def plan(check: Check) -> Plan:
    manifest = json.loads(check.read(check.path("package.json")) or "{}")
    through_script = _SCRIPT.fullmatch(shlex.join(check.call.words))
    call = _script(manifest.get("scripts", {})) if through_script else check.call
    runner = _RUNNER.fullmatch(shlex.join(call.words))
    if runner is None:
        raise Unsure("the test script is not a plain call of vitest or jest")

    check.environment |= call.variables

    paths = {path for path in check.change.files | check.changed if _SETTINGS.fullmatch(basename(path))}
    paths.update(check.path(name) for name in [call.value("-c", "--config")] if name)
    settings = {path: check.read(path) for path in sorted(paths)}
    for path in sorted(path for path in check.change.files if basename(path) == "package.json"):
        if '"jest"' in (text := check.read(path)):
            settings[path] = json.dumps(json.loads(text).get("jest"))
    # NODE_OPTIONS can name files to load, as settings do.
    settings[check.path("the command")] = " ".join([*call.variables.values(), *check.call.variables.values()])
    if found := _WHOLE_SUITE.search("\n".join(settings.values())):
        raise Unsure(f"`{found[0]}` in the runner's settings needs the whole suite")

    tests = _tests(check, runner, hash((check.change.files, *settings.values())))
    graph = javascript_imports.build(check, tests, settings)
    selected = graph.affected(check.changed, check.change.depth, check.changed - check.change.files)
    if selected == tests:
        raise Unsure("every test is affected")
    filters = [_filter(check, runner["runner"], path) for path in sorted(selected)]
    if runner["runner"] == "vitest":
        filters.insert(0, "--clearScreen=false")  # Or a flag such as --silent takes a filter for its value.
    words = check.call.words
    if through_script:  # Without `run`, pnpm takes the options for its own. npm does so up to a `--`.
        words = [words[0], "run", "test", *(["--"] if words[0] == "npm" else [])]
    return Plan(check.call.text([*words, *filters]), _type_check(check))


def _script(scripts: dict[str, str]) -> Call:
    call = parse(scripts.get("test", ""))
    if call is None or "pretest" in scripts or "posttest" in scripts:
        raise Unsure("the test script is more than one plain call")
    return call


def _tests(check: Check, runner: re.Match[str], version: int) -> set[str]:
    key = (check.folder, f"{check.command.run} {runner[0]}")
    if (known := _listings.get(key)) and known[0] == version:
        return known[1]
    program = _installed(check, runner["runner"])
    if program is None:
        raise Unsure(f"{runner['runner']} is not installed")
    flags = shlex.split(runner["flags"])
    if runner["runner"] == "jest":
        listed = json.loads(check.ask([program, *flags, "--listTests", "--json"]))
    else:
        # Before 2.1 there is no such command, and `list` would be taken for a filter.
        manifest = json.loads((program.parents[1] / "vitest/package.json").read_text())
        if [int(part) for part in manifest["version"].split(".")[:2]] < [2, 1]:
            raise Unsure("this vitest cannot list its tests")
        printed = check.ask([program, "list", *flags, "--filesOnly", "--json"])
        listed = [entry["file"] for entry in json.loads(printed)]
    tests = set(map(check.path, listed))
    if not tests <= check.change.files:
        raise Unsure("some tests are files that git ignores")
    if len(_listings) > _MAX_LISTINGS:
        _listings.clear()
    _listings[key] = (version, tests)
    return tests


def _filter(check: Check, runner: str, path: str) -> str:
    """jest matches a regular expression against the whole path. vitest takes a path."""
    if runner == "jest":
        return _JS_SPECIAL.sub(r"\\\g<0>", f"/{path}") + "$"
    return f"./{check.argument(path)}"


def _installed(check: Check, name: str) -> Path | None:
    folders = folders_above(check.path("package.json"))
    programs = (check.root / folder / "node_modules/.bin" / name for folder in folders)
    return next(filter(Path.exists, programs), None)


def _type_check(check: Check) -> str | None:
    tsc = _installed(check, "tsc")
    if tsc is None or not (check.folder / "tsconfig.json").exists():
        return None
    cache = str(check.cache / "tsbuildinfo")
    return check.call.text([str(tsc), "--noEmit", "--incremental", "--tsBuildInfoFile", cache])
