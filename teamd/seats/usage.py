"""Tokens and cost, where a CLI reports them."""

import math
from pathlib import Path

import trio

from teamd.config.projects import Project
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Usage
from teamd.work import rounds
from teamproto import replies

TRANSCRIPT_LAG = 1.0
"""Seconds. A CLI may write its last reply down after it has signalled the end of the turn."""


def record(project: Project, seat: str, item: int | None, source: str, so_far: Usage) -> None:
    """`so_far` is all that `source`, a turn or a transcript, has used. What is new in it is added."""
    store = project.store
    input, output, cost = store.row(
        "SELECT total(input), total(output), total(cost) FROM usage WHERE source = ?", source
    )
    if so_far.input > input or so_far.output > output:
        round = rounds.current(project)
        store.run(
            "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(project.id, round and round.number, seat, item, source),
            *(so_far.input - int(input), so_far.output - int(output), so_far.cost and so_far.cost - cost),
            store.clock.now(),
        )


@registry.slow("usage.read")
async def _read(project: Project, seat: str, harness: str, item: int | None, transcript: str) -> Outcome:
    await trio.sleep(TRANSCRIPT_LAG)
    so_far = await trio.to_thread.run_sync(HARNESSES[harness].read_usage, Path(transcript))
    return Outcome(then=so_far and (lambda: record(project, seat, item, transcript, so_far)))


def totals(
    project: Project, round: int | None = None, since: float = 0, until: float = math.inf
) -> replies.Usage:
    def by(column: str) -> dict[str, replies.Spend]:
        rows = project.store.rows(
            f"""SELECT {column}, sum(input), sum(output), round(sum(cost), 6) FROM usage
                WHERE project = ?1 AND (?2 IS NULL OR round = ?2) AND at >= ?3 AND at < ?4
                AND {column} IS NOT NULL GROUP BY 1""",
            *(project.id, round, since, until),
        )
        return {str(key): replies.Spend(*spend) for key, *spend in rows}

    return replies.Usage(by("seat"), by("item"))
