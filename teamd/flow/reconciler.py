"""Carrying out stored intents: each pending effect has a task, and nothing else does.

That one rule covers a new intent, a restart, a withdrawn intent and a halt.
"""

from functools import partial
from typing import NoReturn

import msgspec
import structlog
import trio

from teamd.config.projects import Project, Projects
from teamd.flow import engine, intents, registry, runs
from teamd.flow.registry import Outcome
from teamproto.errors import Refusal

RETRY_AFTER = 2.0
"""Seconds before an outcome that could not be stored is tried again."""


async def serve(projects: Projects) -> NoReturn:
    store = projects.store
    running: dict[int, trio.CancelScope] = {}

    async def carry_out(id: int, scope: trio.CancelScope) -> None:
        with scope:
            project_id, run_id, name, args = store.row(
                "SELECT project, run, name, args FROM effects WHERE id = ?", id
            )
            outcome = await _act(projects[project_id], run_id, name, args)
            while True:
                try:
                    await store.write(partial(_record, projects[project_id], id, run_id, name, outcome))
                    break
                except Exception:
                    structlog.get_logger().exception("cannot record an effect", effect=name, id=id)
                    await trio.sleep(RETRY_AFTER)
        del running[id]
        if scope.cancel_called:
            store.effects_changed.ring()  # Its project may have resumed while it wound down.

    async with trio.open_nursery() as nursery:
        while True:
            store.flush()
            changed = store.effects_changed.next()
            pending = store.column(
                """SELECT effects.id FROM effects INDEXED BY effects_pending
                   JOIN projects ON projects.id = project WHERE state = 'pending' AND halted_at IS NULL"""
            )
            for id in running.keys() - set(pending):
                running[id].cancel()
            for id in sorted(set(pending) - running.keys()):
                running[id] = trio.CancelScope()
                nursery.start_soon(carry_out, id, running[id])
                await trio.lowlevel.checkpoint()  # So effects queue for a lock in the order of their intents.
            await changed.wait()


async def _act(project: Project, run_id: int | None, name: str, args: str) -> Outcome:
    try:
        await trio.lowlevel.checkpoint_if_cancelled()
        subject = project if run_id is None else runs.load(project, run_id)
        return await registry.SLOW[name](subject, **msgspec.json.decode(args))
    except Exception as error:
        reason, _, evidence = explain(error).partition("\n")
        return Outcome("failed", reason=reason, evidence=evidence)


def explain(error: Exception) -> str:
    """Why an effect failed, for people. The first line is the cause."""
    if isinstance(error, ExceptionGroup):
        return explain(error.exceptions[0])
    if isinstance(error, Refusal):
        return f"{error}\n{error.problem.fix}"
    structlog.get_logger().error("effect failed", exc_info=error)
    return str(error) if isinstance(error, OSError) else f"{error!r} (see the daemon's log)"


def _record(project: Project, id: int, run_id: int | None, name: str, outcome: Outcome) -> None:
    if intents.standing(project, id).state != "pending":
        return
    failed = outcome.event == "failed"
    reason = outcome.data.get("reason", "")
    cause = f"{reason}\n{outcome.data.get('evidence', '')}".strip() if failed else ""
    state = "failed" if failed else "done"
    project.store.run("UPDATE effects SET state = ?, reason = ? WHERE id = ?", state, cause, id)
    if failed:
        project.emit("effect.failed", effect=name, reason=reason)
    if outcome.then:
        outcome.then()
    if run_id is not None:
        engine.attempt(runs.load(project, run_id), outcome.event, **outcome.data)
    project.stir()
