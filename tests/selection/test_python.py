import re

import pytest

PYTEST = "python -m pytest -v -p no:cacheprovider"
PASSES = "def test_it(): pass\n"
FAILS = "def test_it(): assert False\n"


@pytest.fixture(autouse=True)
def shop_of_four_layers(project):
    project.write(
        {
            "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['src']\n",
            "src/shop/__init__.py": "",
            "src/shop/price.py": "VAT = 20\n",
            "src/shop/cart.py": "from .price import VAT\n",
            "src/shop/web/__init__.py": "",
            "src/shop/web/order.py": "from .. import cart\n",
            "src/shop/web/page.py": "def show():\n    import shop.web.order\n",
            "tests/test_price.py": f"from shop.price import VAT\n{PASSES}",
            "tests/test_cart.py": f"from shop import cart\n{PASSES}",
            "tests/test_order.py": f"import shop.web.order\n{PASSES}",
            "tests/test_page.py": f"from shop.web.page import show\n{PASSES}",
            "tests/test_other.py": PASSES,
        }
    )


def chosen(project, *changed, depth=2):
    return set(re.findall(r"test_(\w+)\.py", project.select(PYTEST, changed, depth)[-1].run))


@pytest.mark.parametrize("depth", range(4))
def test_each_step_of_depth_adds_the_tests_of_the_next_importer(project, depth):
    layers = ["price", "cart", "order", "page"]
    assert chosen(project, "src/shop/price.py", depth=depth) == set(layers[: depth + 1])


def test_a_touched_test_runs_alone(project):
    passed, output = project.run(PYTEST, ["tests/test_cart.py"])
    assert passed and re.findall(r"(\w+)\.py::", output) == ["test_cart"]


def test_a_package_is_imported_with_each_of_its_modules(project):
    assert chosen(project, "src/shop/web/__init__.py", depth=0) == {"order", "page"}


def test_a_package_that_hands_on_a_name_costs_no_depth(project):
    project.write({"src/shop/web/__init__.py": "from shop.price import VAT"})
    assert chosen(project, "src/shop/price.py", depth=0) == {"price", "order", "page"}


def test_a_conftest_that_starts_programs_may_run_any_source_but_no_test(project):
    project.write({"tests/conftest.py": "import subprocess"})
    assert project.select(PYTEST, ["src/shop/cart.py"]) is None
    assert chosen(project, "tests/test_cart.py") == {"cart"}


def test_a_file_with_a_second_name_brings_back_the_full_check(project):
    (project.root / "src/store").symlink_to("shop")
    assert project.select(PYTEST, ["src/shop/cart.py"]) is None
    assert chosen(project, "tests/test_cart.py") == {"cart"}


@pytest.mark.parametrize("pattern", ["src", "src/", "./src", "src/**", "**/src/**/*.json", "*.json"])
def test_only_what_matches_the_checks_paths_can_bring_it_back(project, pattern):
    paths = (pattern, "tests")
    assert project.select(PYTEST, ["tests/test_cart.py", "web/app.ts"], paths=paths)
    assert project.select(PYTEST, ["tests/test_cart.py", "src/rates.json"], paths=paths) is None


def test_a_rename_fails_the_importer_that_was_forgotten(project):
    project.write(
        {
            "src/shop/price.py": None,
            "src/shop/cost.py": "VAT = 20\n",
            "tests/test_price.py": f"import shop.cost\n{PASSES}",
        }
    )
    passed, output = project.run(PYTEST, ["src/shop/price.py", "src/shop/cost.py", "tests/test_price.py"])
    assert not passed and "No module named 'shop.price'" in output


def test_files_that_this_commit_lacks_are_not_named(project):
    assert chosen(project, "src/shop/later.py", "tests/test_later.py", "tests/test_cart.py") == {"cart"}


def test_an_edit_is_seen_after_the_file_was_parsed(project):
    assert chosen(project, "src/shop/web/page.py") == {"page"}
    project.write({"tests/test_other.py": "import shop.web.page"})
    assert chosen(project, "src/shop/web/page.py") == {"page", "other"}


@pytest.mark.parametrize(
    "use",
    [
        "mock.patch('shop.web.page.show')",
        "importlib.import_module(name)",
        "from importlib import import_module as load\ndef f(): load(name)",
        "import subprocess",
        "from shop.web import *",
        "runpy.run_path(script)",
        "'''\n>>> from shop.web import page\n'''",
        "this does not parse",
    ],
)
def test_a_test_that_may_load_the_change_in_another_way_is_run(project, use):
    project.write({"tests/test_other.py": use})
    assert chosen(project, "src/shop/web/page.py") == {"page", "other"}


@pytest.mark.parametrize(
    "files",
    [
        {"uv.lock": ""},
        {"src/shop/rates.json": "{}"},
        {"src/shop/fast.c": ""},
        {"tests/conftest.py": ""},
        {"src/shop/price.py": "def ("},
        {"src/shop/unused.py": ""},
        {"src/shop/web/__init__.py": None},
    ],
    ids=lambda files: next(iter(files)),
)
def test_one_change_that_cannot_be_placed_brings_back_the_full_check(project, files):
    project.write(files)
    assert project.select(PYTEST, [*files, "tests/test_cart.py"]) is None


@pytest.mark.parametrize(
    "files",
    [
        {"tests/conftest.py": "import shop.web.page"},
        {"conftest.py": "pytest_plugins = ['fixtures']", "fixtures.py": "import shop.cart"},
        {"pytest.ini": "[pytest]\naddopts = -p fixtures", "fixtures.py": "import shop.cart"},
        {"pytest.ini": "[pytest]\naddopts = --cov", ".coveragerc": "[report]\nfail_under = 90"},
        {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = shop.settings"},
        {"pyproject.toml": "[broken"},
    ],
)
def test_what_holds_for_every_test_brings_back_the_full_check(project, files):
    project.write(files)
    assert project.select(PYTEST, ["src/shop/price.py"], depth=0) is None


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "pytest && ruff check",
        "pytest\nruff check",
        "pytest $FLAGS",
        "pytest tests/*.py",
        "pytest # quickly",
        "pytest -c other.ini",
        "pytest --cov --cov-fail-under=90",
        "python manage.py test",
        "python -m unittest tests.test_cart",
        "./missing/go test ./...",
    ],
)
def test_a_command_that_is_not_understood_is_left_alone(project, command):
    assert project.select(command, ["tests/test_cart.py"]) is None


@pytest.mark.parametrize(
    "command",
    ["pytest", ".venv/bin/python -B -m pytest -q", "uv run --frozen --with pytest python -m pytest -q"],
)
def test_the_commands_that_init_writes_are_narrowed(project, command):
    assert project.select(command, ["tests/test_cart.py"])[0].run.startswith(f"{command} -o python_files=")


def test_tests_that_the_full_check_leaves_out_stay_out(project):
    left_out = {f"{folder}/test_{folder[-1]}.py": FAILS for folder in ("tests/a", "tests/b", "c")}
    project.write({**left_out, "tests/conftest.py": "collect_ignore = ['a']"})
    passed, output = project.run(f"{PYTEST} tests --ignore=tests/b", [*left_out, "tests/test_cart.py"])
    assert passed and "1 passed" in output


def test_a_selection_that_collects_nothing_runs_the_full_check(project):
    passed, output = project.run(f"{PYTEST} -k 'not cart'", ["tests/test_cart.py"])
    assert passed and "4 passed" in output


def test_two_test_files_of_one_name_clash_as_they_do_in_the_full_check(project):
    project.write({"tests/more/test_cart.py": PASSES})
    passed, output = project.run(PYTEST, ["tests/more/test_cart.py"])
    assert not passed and "import file mismatch" in output


def test_odd_names_and_the_projects_own_pattern_are_respected_in_a_subfolder(project):
    odd = "api/check $(touch x) 'it' [1].py"
    project.write({"api/pytest.ini": "[pytest]\npython_files = check*", odd: FAILS, "api/check.py": PASSES})
    passed, output = project.run(PYTEST, [odd], folder="api")
    assert not passed and "1 failed in" in output and not (project.root / "api/x").exists()


def test_unittest_discovers_only_what_is_affected(project):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): assert {}\n"
    project.write(
        {
            "till.py": "OPEN = True",
            "unit/helper.py": "from till import OPEN",
            "unit/test_till.py": "import helper\n" + case.format("helper.OPEN"),
            "unit/test_skips.py": "import till, unittest\nraise unittest.SkipTest",
            "unit/test_unrelated.py": case.format("False"),
        }
    )
    assert project.run("python -m unittest discover -s unit", ["till.py"])[0]
    project.write({"till.py": "OPEN = False"})
    assert not project.run("python -m unittest discover -s unit", ["till.py"])[0]


def test_unittest_still_runs_what_a_package_loads_by_its_own_pattern(project):
    project.write(
        {
            "unit/__init__.py": "",
            "unit/test_a.py": "import till",
            "unit/test_b.py": "",
            "unit/more/__init__.py": "def load_tests(it, *_): return it.discover(__path__[0], 'c*.py')",
            "unit/more/check.py": "from till import OPEN",
            "till.py": "",
        }
    )
    passed, output = project.run("python -m unittest", ["till.py"])
    assert not passed and "cannot import name 'OPEN'" in output


def test_a_type_error_asks_the_full_check_once_and_its_verdict_stands(project):
    project.write({"mypy.ini": "[mypy]\nfiles = src", "src/shop/price.py": "VAT: str = 20\n"})
    before = project.status()
    passed, output = project.run(PYTEST, ["src/shop/price.py"], depth=0)
    assert passed and "Incompatible types" in output and "5 passed" in output
    passed, output = project.run(PYTEST, ["src/shop/price.py"], depth=0)
    assert passed and "5 passed" not in output

    project.write({"src/shop/price.py": "", "tests/test_price.py": f"import shop.price\n{PASSES}"})
    passed, output = project.run(PYTEST, ["src/shop/price.py"], depth=0)
    assert not passed and 'has no attribute "VAT"' in output
    assert project.status() == before and not (project.root / ".mypy_cache").exists()
