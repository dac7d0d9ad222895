"""`light: auto` against the full suite, on two published projects with seeded faults.

Run alone, with `python -m benchmarks.selection [boltons] [zod] [large]`. It needs the package index and Node.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import structlog
import trio

from benchmarks import timing
from teamd.config.team import Command
from teamd.integration.selection import select
from teamd.onboarding.shell import run_shell

DEPTH = 2
PATIENCE = 4
"""A fault that makes the suite this many times slower has made an endless loop, and is left out."""
FAULTS = {
    " === ": " !== ",
    " == ": " != ",
    " != ": " == ",
    " !== ": " === ",
    " && ": " || ",
    " and ": " or ",
    " is None": " is not None",
    "if not ": "if ",
    "if (!": "if (",
}
_STATEMENT = re.compile(r"\s+(if|elif|return) .*[:;{)]$")


class Subject(NamedTuple):
    fetch: Callable[[Path], None]
    full: str
    sources: str
    """A pattern for the files that take faults."""
    faults: int


def sh(folder: Path, script: str) -> None:
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def boltons(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", folder / ".venv"], check=True)
    sh(
        folder,
        """.venv/bin/pip -q install pytest==8.3.5
        .venv/bin/pip -q download --no-deps --no-binary boltons boltons==25.0.0
        tar xzf boltons-*.tar.gz --strip-components=1 && rm boltons-*.tar.gz
        echo '*' > .venv/.gitignore""",
    )


def zod(folder: Path) -> None:
    """The package has the sources and their tests, but not the settings that point the tests at them."""
    sh(
        folder,
        """npm pack --silent zod@3.25.76
        tar xzf zod-*.tgz --strip-components=1 package/src package/package.json && rm zod-*.tgz
        rm -r src/v3/benchmarks
        npm pkg set scripts.test='vitest run'
        npm install --no-audit --no-fund --save-dev vitest@3.2.4 typescript@5.5.4 @types/node@20.19.0 \\
            recheck@4.5.0 @web-std/file@3.0.3 @standard-schema/spec@1.0.0
        echo node_modules > .gitignore""",
    )
    options = {"strict": True, "target": "es2020", "module": "nodenext", "skipLibCheck": True}
    compiler = {"compilerOptions": {**options, "customConditions": ["@zod/source"]}, "include": ["src"]}
    (folder / "tsconfig.json").write_text(json.dumps(compiler))
    resolve = {"resolve": {"conditions": ["@zod/source"]}}
    (folder / "vitest.config.js").write_text(f"export default {json.dumps({**resolve, 'ssr': resolve})}")


SUBJECTS = {
    "boltons": Subject(boltons, ".venv/bin/python -B -m pytest -q", r"boltons/\w+\.py", 60),
    "zod": Subject(zod, "npm test", r"src/(?!.*(tests|locales)/).*\.ts", 12),
}


def run(folder: Path, commands: list[Command], limit: float) -> int | None:
    """The first status that is not zero, or None where the time ran out."""
    statuses = (trio.run(run_shell, each.run, folder, os.environ, limit).status for each in commands)
    return next((status for status in statuses if status != 0), 0)


def seed(folder: Path, subject: Subject) -> Iterator[str]:
    """Turn one condition round, in each file in turn, and put it back afterwards."""
    chance = random.Random(0)
    paths = sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
    paths = [path for path in paths if re.fullmatch(subject.sources, path)]
    chance.shuffle(paths)
    while True:
        for path in paths:
            original = (folder / path).read_text()
            lines = original.split("\n")
            statements = [number for number, line in enumerate(lines) if _STATEMENT.match(line)]
            if places := [(number, old) for number in statements for old in FAULTS if old in lines[number]]:
                number, old = chance.choice(places)
                lines[number] = lines[number].replace(old, FAULTS[old], 1)
                (folder / path).write_text("\n".join(lines))
                yield path
                (folder / path).write_text(original)


def measure(name: str, subject: Subject, folder: Path) -> None:
    subject.fetch(folder)
    sh(folder, "git init -q && git add .")
    full = [Command(subject.full)]
    began = time.perf_counter()
    if run(folder, full, 600) != 0:
        sys.exit(f"{name} fails its own tests.")
    limit = PATIENCE * (time.perf_counter() - began)

    seeded = by_full = by_auto = false_alarms = narrowed = 0
    full_seconds = auto_seconds = 0.0
    for path in seed(folder, subject):
        began = time.perf_counter()
        if (verdict := run(folder, full, limit)) is None:
            continue
        between = time.perf_counter()
        selected = trio.run(select, folder, [path], full, DEPTH, os.environ)
        light = run(folder, selected, 2 * limit)
        full_seconds += between - began
        auto_seconds += time.perf_counter() - between
        seeded += 1
        narrowed += selected != full
        by_full += verdict != 0
        by_auto += verdict != 0 and light != 0
        false_alarms += verdict == 0 and light != 0
        if (verdict == 0) != (light == 0):
            timing.missed.append(f"{name}: the verdicts differ on {path}")
        if seeded == subject.faults:
            break
    print(f"{name}, {seeded} faults")
    timing.row("narrowed", f"{narrowed} of {seeded}")
    timing.row("caught by auto, of those that the full suite catches", f"{by_auto} of {by_full}")
    timing.row("failed by auto alone", str(false_alarms))
    timing.row("the full suite, mean", f"{full_seconds / seeded:.2f} s")
    timing.row("auto with its selecting, mean", f"{auto_seconds / seeded:.2f} s", auto_seconds / full_seconds)


def measure_large(folder: Path, modules: int = 2500) -> None:
    body = "".join(f"def f{number}(x):\n    return x + {number}\n" for number in range(50))
    for number in range(modules):
        package = folder / f"p{number % 50}"
        package.mkdir(exist_ok=True)
        (package / f"m{number}.py").write_text(f"import p{number // 2 % 50}.m{number // 2}\n{body}# {number}")
        (package / f"test_m{number}.py").write_text(f"import p{number % 50}.m{number}\n{body}")
    sh(folder, "git init -q && git add .")
    full = [Command("pytest")]

    def choose() -> None:
        with open(folder / "p0/m500.py", "a") as edited:
            edited.write("#")
        assert trio.run(select, folder, ["p0/m500.py"], full, DEPTH, os.environ) != full

    print(f"Selecting among {2 * modules} Python files")
    began = time.perf_counter()
    choose()
    timing.row("the first time", f"{time.perf_counter() - began:.2f} s")
    timing.row("after an edit", f"{timing.medians({'warm': choose}, 9)['warm']:.2f} s")


if __name__ == "__main__":
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    for name in sys.argv[1:] or [*SUBJECTS, "large"]:
        with tempfile.TemporaryDirectory() as scratch:
            if name == "large":
                measure_large(Path(scratch))
            else:
                measure(name, SUBJECTS[name], Path(scratch))
    sys.exit(f"Missed: {'; '.join(timing.missed)}" if timing.missed else 0)
