"""Stacks whose own tool fetches what it needs and knows how to test: one row each."""

import re
from typing import NamedTuple

from teamd.onboarding.stacks.base import Recipe, Site, Stack, hide
from teamd.onboarding.tree import Folder

READS = r"Cargo\.toml"


class Toolchain(NamedTuple):
    kind: str
    manifests: tuple[str, ...]
    checks: dict[str, str]
    """A pattern for a tracked file, and the check that it calls for. The first that matches is taken."""
    setup: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    has_members: str | None = ""
    """What a manifest says if it tests the projects below it too. None where it never does."""

    def is_project(self, folder: Folder) -> bool:
        return folder.has(*self.manifests)

    def recipe(self, site: Site) -> Recipe:
        folder = site.folder
        checks = [
            check
            for pattern, check in self.checks.items()
            if any(re.fullmatch(pattern, path) for path in folder.files)
        ]
        covers = self.has_members is not None and self.has_members in folder.text(*self.manifests)
        return Recipe(
            self.kind,
            [*checks, *self.checks.values()][0].split()[0],
            [*self.setup, *(command for name in self.outputs for command in hide(folder, name))],
            checks[0] if checks else None,
            lambda _: covers,
        )


TOOLCHAINS = (
    Toolchain("Go", ("go.mod",), {r".*\.go": "go test ./..."}, has_members=None),
    Toolchain("Rust", ("Cargo.toml",), {r".*\.rs": "cargo test --workspace"}, (), ("target",), "[workspace"),
    Toolchain("Maven", ("pom.xml",), {"mvnw": "./mvnw -B test", ".*": "mvn -B test"}, (), ("target",)),
    Toolchain(
        "Gradle",
        ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"),
        {"gradlew": "./gradlew test", ".*": "gradle test"},
        outputs=("build", ".gradle"),
    ),
    Toolchain(
        "Ruby",
        ("Gemfile",),
        {
            r"spec/.*_spec\.rb": "bundle exec rspec",
            "bin/rails": "bin/rails test",
            r"test/.*\.rb": "bundle exec rake test",
        },
        ("bundle install",),
        has_members=None,
    ),
    Toolchain("Elixir", ("mix.exs",), {r".*_test\.exs": "mix test"}, ("mix deps.get",), ("deps", "_build")),
)
STACKS = tuple(Stack(each.is_project, each.recipe) for each in TOOLCHAINS)
