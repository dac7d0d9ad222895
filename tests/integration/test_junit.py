import os
import subprocess
import sys

import pytest

from teamd.integration import junit

FAILING = '<testsuite name="s"><testcase classname="a.B" name="c"><failure/></testcase></testsuite>'
TESTS = """
import pytest

def test_passes(record_property): record_property("a", 1)
def test_skips(): pytest.skip()
class TestGroup:
    def test_fails(self): assert False
"""


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree").mkdir()
    return tmp_path / "tree"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def read(tree, since=0):
    return junit.read(tree, tree.parent / "extra", since)


def run_pytest(tree, *options, **overrides):
    write(tree / "api/tests/test_a.py", TESTS)
    write(tree / "api/tests/test_b.py", "import missing")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors", *options],
        cwd=tree / "api",
        env=junit.environment(tree.parent / "extra", {}) | overrides,
        capture_output=True,
        text=True,
    )
    assert "1 failed, 1 passed, 1 skipped" in done.stdout, done.stdout + done.stderr


LINE = "2 of 4 failed, 1 skipped: api/tests/test_a.py (1), api/tests/test_b.py (1)"


def test_pytest_reports_with_its_own_junit_plugin_off_and_a_rerun_counts_once(tree):
    write(tree / "api/conftest.py", "import pytest\n@pytest.fixture\ndef record_property(): return print")
    run_pytest(tree, "-p", "no:junitxml")
    run_pytest(tree, "-p", "no:junitxml")
    assert read(tree).line() == LINE
    assert read(tree).failures["api/tests/test_a.py"] == ["TestGroup::test_fails"]


def test_the_projects_own_report_is_still_written_and_counts_once(tree):
    write(tree / "api/pytest.ini", "[pytest]\naddopts = --junitxml=out/junit.xml")
    run_pytest(tree)
    assert (tree / "api/out/junit.xml").exists()
    assert read(tree).line() == LINE


def test_a_command_that_sets_its_own_python_path_still_runs(tree):
    run_pytest(tree, PYTHONPATH="src")
    assert read(tree) is None


def test_the_inherited_python_path_comes_first(tmp_path):
    variables = junit.environment(tmp_path, {"PYTHONPATH": "src"})
    assert variables == {"TEAMD_JUNIT": str(tmp_path), "PYTHONPATH": f"src:{tmp_path}/plugin"}


@pytest.mark.parametrize(
    "place",
    [
        "../extra/any.xml",
        "junit.xml",
        "report.xml",
        "packages/web/test-results/unit.xml",
        "target/nextest/ci/junit.xml",
        "core/target/surefire-reports/TEST-a.B.xml",
        "app/build/test-results/test/TEST-a.B.xml",
    ],
)
def test_reports_are_found_where_runners_put_them(tree, place):
    write(tree / place, FAILING)
    assert read(tree).failures == {"a.B": ["c"]}


def test_old_reports_and_those_of_dependencies_are_left_out(tree):
    for place in ("junit.xml", "node_modules/x/junit.xml", ".venv/junit.xml", "tests/fixtures/junit.xml"):
        write(tree / place, FAILING)
    os.utime(tree / "junit.xml", (100, 100))
    assert read(tree, since=200) is None


def test_each_runners_way_of_naming_a_file_is_understood(tree):
    write(tree / "web/src/cart.test.ts", "")
    write(
        tree / "web/junit.xml",
        """<testsuites>
        <testsuite><testcase classname="src/cart.test.ts" name="a"><failure/></testcase></testsuite>
        <testsuite name="Cart">
        <testcase classname="Cart pays" name="Cart pays"><error/></testcase></testsuite>
        <testsuite><testcase classname="crate" name="retried"><flakyFailure/></testcase></testsuite>
        </testsuites>""",
    )
    assert read(tree).line() == "2 of 3 failed: Cart (1), web/src/cart.test.ts (1)"


@pytest.mark.parametrize(
    "text",
    [
        FAILING[:-5],
        "",
        '<?xml version="1.0" encoding="nonsense"?>' + FAILING,
        '<!DOCTYPE t [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>' + FAILING.replace('"c"', '"&b;"'),
        f"<coverage>{FAILING}</coverage>",
    ],
)
def test_a_bad_report_is_skipped_and_the_others_count(tree, text):
    write(tree / "junit.xml", text)
    write(tree / "report.xml", '<testsuite><testcase name="a"/></testsuite>')
    assert read(tree).line() == "1 passed"


def test_a_huge_file_or_a_pipe_is_not_read(tree):
    write(tree / "junit.xml", FAILING + " " * 2**25)
    os.mkfifo(tree / "report.xml")
    assert read(tree) is None


def test_the_line_stays_one_short_line(tree):
    cases = "".join(f'<testcase file="a&#10;{n}" name="t"><failure/></testcase>' for n in range(7))
    write(tree / "junit.xml", f"<testsuite>{cases}</testsuite>")
    assert read(tree).line() == "7 of 7 failed: a 0 (1), a 1 (1), a 2 (1), a 3 (1), a 4 (1) and 2 more"
