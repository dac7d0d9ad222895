import json

import pytest

from teamd.config.team import Command
from teamd.onboarding.projects import plan
from teamd.onboarding.tree import Folder

IGNORED = {".gitignore": ".venv/\n__pycache__/\n*.egg-info/\nnode_modules\ntarget/\n"}
PYTEST_STYLE = "def test_it():\n    pass\n"
UNITTEST_STYLE = "import unittest\nclass It(unittest.TestCase):\n    def test_it(self): pass\n"
PROJECT = '[project]\nname = "shop"\n'
PYTHON = {"pyproject.toml": PROJECT, "tests/test_it.py": PYTEST_STYLE}
NODE = {"package.json": json.dumps({"scripts": {"test": "node --test"}})}
PYTEST = ".venv/bin/python -m pytest -q"


def planned(files, missing=()):
    return plan(Folder(IGNORED | files), lambda program: program not in missing)


def runs(commands):
    return [command.run for command in commands]


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("files", "check"),
    [
        (PYTHON, PYTEST),
        (PYTHON | {"uv.lock": ""}, "uv run --frozen --with pytest python -m pytest -q"),
        (PYTHON | {"examples/test_other.py": PYTEST_STYLE}, f"{PYTEST} tests"),
        (PYTHON | {"Makefile": "test:\n\tpytest\n"}, PYTEST),
        ({"setup.py": "", "test.py": PYTEST_STYLE}, f"{PYTEST} test.py"),
        ({"setup.py": "", "Makefile": "check:\n"}, ". .venv/bin/activate && make check"),
        ({"src/shop.py": "", "tests/test_it.py": PYTEST_STYLE}, f"{PYTEST} -o pythonpath=src"),
        ({"test_it.py": UNITTEST_STYLE}, "python3 -m unittest"),
        ({"my tests/test_it.py": UNITTEST_STYLE}, "python3 -m unittest discover -s 'my tests'"),
        ({"tests/a/test_it.py": UNITTEST_STYLE, "tests/b/test_too.py": UNITTEST_STYLE}, PYTEST),
        ({"manage.py": "", "app/tests.py": UNITTEST_STYLE}, "python3 manage.py test"),
        (NODE, "npm test"),
        (NODE | {"bun.lock": ""}, "bun run test"),
        ({"package.json": '{"scripts": {"test": "react-scripts test"}}'}, "CI=true npm test"),
        ({"package.json": '{"workspaces": ["a"]}'} | under("a", NODE), "npm test --workspaces --if-present"),
        ({"package.json": "{}", "pnpm-workspace.yaml": ""} | under("a", NODE), "pnpm --recursive test"),
        ({"go.mod": "", "main.go": ""}, "go test ./..."),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": "", "a/src/lib.rs": ""}, "cargo test --workspace"),
        ({"pom.xml": "", "mvnw": "", "core/pom.xml": ""}, "./mvnw -B test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew test"),
        ({"Gemfile": "", "spec/it_spec.rb": ""}, "bundle exec rspec"),
        ({"mix.exs": "", "test/it_test.exs": ""}, "mix test"),
        ({"Makefile": "lint test: build\n", "tools/test_it.py": PYTEST_STYLE}, "make test"),
        ({"justfile": "test *args:\n  ./run\n"}, "just test"),
    ],
)
def test_each_kind_of_project_gets_its_test_command(files, check):
    assert planned(files).checks == [Command(check)]


@pytest.mark.parametrize(
    ("files", "install"),
    [
        (PYTHON | {"pyproject.toml": PROJECT + "optional-dependencies = {dev = [], test = []}"}, "'.[test]'"),
        (PYTHON | {"pyproject.toml": PROJECT + "[dependency-groups]\ndev = []"}, "-e . --group dev"),
        (PYTHON | {"setup.cfg": "[options.extras_require]\ntesting = mock"}, "'.[testing]'"),
        (PYTHON | {"setup.py": "setup(extras_require={'tests': ['mock']})"}, "'.[tests]'"),
        (PYTHON | {"requirements-dev.txt": ""}, "-r requirements-dev.txt -e ."),
        (PYTHON | {"poetry.lock": ""}, ". .venv/bin/activate && poetry install"),
        (PYTHON | {"pdm.lock": ""}, "pdm sync"),
        (PYTHON | {"shop.egg-info/PKG-INFO": ""}, "git restore -- '*.egg-info/*'"),
        (NODE, "npm install --no-package-lock"),
        (NODE | {"package-lock.json": ""}, "npm ci"),
        (NODE | {"yarn.lock": ""}, "yarn install --frozen-lockfile"),
        (NODE | {"yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable"),
        (NODE | {".gitignore": ""}, "echo '*' > node_modules/.gitignore"),
        ({"package.json": '{"workspaces": []}', ".gitignore": "/node_modules"}, "find . -name node_modules"),
        (NODE | {".gitmodules": ""}, "git submodule update --init"),
    ],
)
def test_setup_installs_what_the_project_declares(files, install):
    assert install in "\n".join(runs(planned(files).setup))


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": ""},
        {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'},
        {"Makefile": "test := 1\n.PHONY: test\nunit-test:\n"},
        under("examples/app", NODE) | under("tests/app", NODE) | under("vendor/lib", PYTHON),
        *({"package.json": text} for text in ("{", "[]", '{"scripts": 1}', '{"scripts": {"test": 1}}')),
        {"package.json": "[" * 5000},
        *({"pyproject.toml": text} for text in ("[", "project = 1\ntool = []\nbuild-system = 2")),
        {"setup.cfg": "no section"},
    ],
)
def test_placeholders_fixtures_and_malformed_manifests_are_no_test_command(files):
    assert planned(files).checks == []


def test_monorepo_gets_a_check_for_each_project():
    found = planned({"pyproject.toml": "[tool.ruff]"} | under("backend", PYTHON) | under("apps/web", NODE))
    assert found.checks == [
        Command("npm test", "apps/web", ("apps/web",)),
        Command(PYTEST, "backend", ("backend",)),
    ]
    assert {command.dir for command in found.setup} == {"apps/web", "backend"}


def test_outer_project_does_not_collect_an_inner_projects_tests():
    assert runs(planned(PYTHON | under("plugin", PYTHON)).checks) == [f"{PYTEST} tests", PYTEST]


def test_pip_stands_in_for_a_lock_files_missing_tool():
    assert runs(planned(PYTHON | {"uv.lock": ""}, missing=["uv"]).checks) == [PYTEST]


def test_missing_program_is_pointed_out():
    assert planned(NODE, missing=["npm"]).notes == ["npm is needed and is not on PATH. Install it."]
