"""Each ecosystem with its real tools. In each project `cart` imports `price`, and `other` stands apart."""

import json
import re
import subprocess

import pytest

pytestmark = pytest.mark.network


@pytest.fixture(scope="module")
def node_modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    packages = ["vitest@3.2.4", "jest@29.7.0", "typescript@5.9.3", "pnpm@9.15.9", "yarn@1.22.22"]
    subprocess.run(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *packages], check=True)
    return folder / "node_modules"


@pytest.fixture
def node(project, node_modules):
    (project.root / "node_modules").symlink_to(node_modules)
    project.write({".gitignore": "node_modules\n"})
    project.environment["PATH"] += f":{node_modules}/.bin"
    return project


def ran(output):
    return set(re.findall(r"(?:✓|❯|PASS|FAIL) .*?(\w+)\.test\.[jt]s", output))  # noqa: RUF001


def test_vitest_runs_what_imports_the_change_through_aliases(node):
    head = "import { test, expect } from 'vitest';\n"
    options = {"module": "esnext", "moduleResolution": "bundler", "skipLibCheck": True, "types": []}
    node.write(
        {
            "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run --silent"}}),
            "tsconfig.json": json.dumps(
                {"compilerOptions": {**options, "paths": {"@/*": ["./src/*"]}}, "include": ["src"]}
            ),
            "vitest.config.js": """export default {
                resolve: { alias: { '@': import.meta.dirname + '/src' } },
                test: { setupFiles: ['test/setup.ts'], exclude: ['**/slow*', 'node_modules'] } }""",
            "src/price.ts": "export const vat: number = 20;",
            "src/clock.ts": "export {};",
            "src/cart/index.ts": "export { vat } from '../price.js';",
            "test/setup.ts": "import '../src/clock';",
            "test/cart.test.ts": head
            + "import { vat } from '@/cart'; test('vat', () => expect(vat).toBe(20));",
            "test/slow.test.ts": head + "import '@/price'; test('no', () => expect(1).toBe(2));",
            "test/other.test.ts": head + "import '@/clock'; test('other', () => {});",
        }
    )
    before = node.status()
    passed, output = node.run("npm test", ["src/price.ts"], depth=0)
    assert passed and ran(output) == {"cart"} and node.status() == before
    assert "tsc" in node.select("npm test", ["src/price.ts"])[0].run
    for unplaced in ("src/clock.ts", "vitest.config.js", "test/slow.test.ts", "package.json"):
        assert node.select("npm test", [unplaced]) is None

    node.write({"src/price.ts": "export const vat = 21;"})
    assert not node.run("npm test", ["src/price.ts"])[0]
    node.write({"src/price.ts": "export const = ;"})
    assert node.select("npm test", ["src/price.ts"]) is None


@pytest.mark.parametrize("command", ["pnpm test", "yarn test", "npx vitest run --globals"])
def test_other_ways_to_call_vitest_pass_the_filters_on(node, command):
    files = {f"web/{name}.test.js": "test('it', () => {});" for name in ("cart", "other")}
    manifest = json.dumps({"scripts": {"test": "vitest --run --globals"}})
    node.write({**files, "package.json": manifest, "vitest.config.mjs": "export default { root: 'web' }"})
    passed, output = node.run(command, ["web/cart.test.js"])
    assert passed and ran(output) == {"cart"} and "1 passed" in output


def test_jest_sees_deleted_files_and_computed_names(node):
    manifest = {"scripts": {"test": "jest --ci"}}
    node.write(
        {
            "package.json": json.dumps(manifest),
            "price.js": "exports.vat = 20;",
            "cart.js": "module.exports = require('./price');",
            "(a)/cart.test.js": "test('vat', () => expect(require('../cart').vat).toBe(20));",
            "computed.test.js": "test('any', () => { require('./' + 'price'); });",
            "other.test.js": "test('other', () => {});",
        }
    )
    passed, output = node.run("CI=true npm test", ["price.js"])
    assert passed and ran(output) == {"cart", "computed"}
    node.write({"price.js": None})
    passed, output = node.run("npm test", ["price.js"])
    assert not passed and ran(output) == {"cart", "computed"}

    node.write({"jest.config.js": "module.exports = require('./base');", "base.js": "module.exports = {};"})
    assert node.select("npm test", ["cart.js"]) is None
    node.write({"jest.config.js": None})
    for more in ({"jest": {"coverageThreshold": {}}}, {"scripts": {"test": "jest && eslint ."}}):
        node.write({"package.json": json.dumps(manifest | more)})
        assert node.select("npm test", ["cart.js"]) is None


def test_go_tests_the_packages_that_import_the_change(project):
    test = 'package {}\nimport "testing"\nfunc TestIt(t *testing.T) {{ if {} {{ t.Fail() }} }}\n'
    project.write(
        {
            "go.mod": "module shop\ngo 1.21\n",
            "price/price.go": "package price\nconst VAT = 20\n",
            "cart/cart.go": 'package cart\nimport "shop/price"\nconst VAT = price.VAT\n',
            "cart/cart_test.go": test.format("cart", "VAT != 20"),
            "other/other_test.go": test.format("other", "false"),
        }
    )
    passed, output = project.run("go test ./...", ["price/price.go"])
    assert passed and "shop/cart" in output and "shop/other" not in output
    assert project.select("go test ./...", ["price/price.go"], depth=0) is None
    assert project.select("go test ./...", ["cart/testdata/sample.go"]) is None

    project.write({"price/price.go": "package price\nconst VAT = 21\n"})
    assert not project.run("go test -count=1 ./...", ["price/price.go"])[0]
    project.write({"price/price.go": None})
    assert project.select("go test ./...", ["price/price.go", "cart/cart.go"]) is None


def test_cargo_tests_the_crates_that_depend_on_the_change(project):
    manifest = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    project.write(
        {
            ".gitignore": "target\n",
            "Cargo.toml": '[workspace]\nmembers = ["price", "cart", "other"]\nresolver = "2"\n',
            "price/Cargo.toml": manifest.format("price") + "[features]\nexact = []\n",
            "price/src/lib.rs": "pub const VAT: u8 = 20;",
            "cart/Cargo.toml": manifest.format("cart") + '[dependencies]\nprice = { path = "../price" }\n',
            "cart/src/lib.rs": "#[test] fn vat() { assert_eq!(price::VAT, 20); }",
            "other/Cargo.toml": manifest.format("other"),
            "other/src/lib.rs": "#[test] fn apart() {}",
        }
    )
    full = "cargo test --workspace"
    project.shell("cargo generate-lockfile --offline").check_returncode()
    before = project.status()
    passed, output = project.run(full, ["price/src/lib.rs"])
    assert passed and "test vat" in output and "test apart" not in output and project.status() == before
    project.write({"price/src/lib.rs": "pub const VAT: u8 = 21;"})
    assert not project.run(full, ["price/src/lib.rs"])[0]

    exact = '[dependencies]\nprice = { path = "../price", features = ["exact"] }\n'
    project.write({"other/Cargo.toml": manifest.format("other") + exact})
    project.shell("cargo generate-lockfile --offline").check_returncode()
    assert project.select(full, ["cart/src/lib.rs"]) is None
    assert project.select(full, ["other/src/lib.rs"])
