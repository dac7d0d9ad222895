"""The projects that are measured: a new one, and one with a long history and a round under way."""

from collections.abc import Iterator
from contextlib import contextmanager

from teamd.config.projects import Project
from teamd.demo.scratch import Scratch, scratch_project
from teamd.work import items

LARGE_SEATS = 50
LARGE_CLOSED = 20_000
LARGE_OPEN = 500


def _team(builders: int) -> str:
    seats = "".join(
        f"  b{number}: {{role: builder, harness: manual, lab: a}}\n" for number in range(builders)
    )
    return f"seats:\n{seats}  rae: {{role: reviewer, harness: claude, host: terminal}}\n"


@contextmanager
def small() -> Iterator[Scratch]:
    with scratch_project(_team(3), {}) as scratch:
        scratch.teamctl("status")
        yield scratch


@contextmanager
def large() -> Iterator[Scratch]:
    def fill(project: Project) -> None:
        for number in range(LARGE_CLOSED + LARGE_OPEN):
            items.add(project, f"Item {number}", "What is wanted. " * 20, 2, "builder", "bench")
        project.store.run("UPDATE runs SET state = 'closed' WHERE subject <= ?", LARGE_CLOSED)

    with scratch_project(_team(LARGE_SEATS - 1), {}) as scratch:
        scratch.seed(fill)
        scratch.teamctl("round", "start")
        yield scratch
