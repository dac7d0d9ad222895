"""The outcome and the time of each step of the close. A step's time adds up over restarts."""

from teamd.config.settings import STEPS
from teamd.flow import registry
from teamd.flow.runs import Run
from teamd.work import messages
from teamproto.replies import Step
from teamproto.text import indented

_SECONDS = "seconds + coalesce(max(0, ? - started_at), 0)"
_STOP_CLOCK = f"seconds = {_SECONDS}, started_at = NULL"


def listed(run: Run) -> list[Step]:
    store = run.project.store
    rows = store.rows(
        f"SELECT name, outcome, round({_SECONDS}, 3), reason FROM steps WHERE run = ?",
        *(store.clock.now(), run.id),
    )
    begun = {row[0]: Step(*row) for row in rows}
    return [begun.get(name) or Step(name, "pending", 0.0, "") for name in STEPS]


@registry.instant("step.reset")
def reset(run: Run, unfinished_only: bool = False) -> None:
    store = run.project.store
    store.run(
        f"""UPDATE steps SET outcome = 'pending', reason = '', {_STOP_CLOCK}
            WHERE run = ? AND (started_at OR NOT ?)""",
        *(store.clock.now(), run.id, unfinished_only),
    )


@registry.instant("step.begin")
def _begin(run: Run, name: str) -> None:
    store = run.project.store
    store.run(
        """INSERT INTO steps VALUES (?1, ?2, 'running', '', 0, ?3) ON CONFLICT DO UPDATE
           SET outcome = 'running', reason = '', started_at = coalesce(started_at, ?3)""",
        *(run.id, name, store.clock.now()),
    )
    run.assign(step=name)


def _end(run: Run, outcome: str, reason: str = "") -> None:
    store = run.project.store
    store.run(
        f"UPDATE steps SET outcome = ?, reason = ?, {_STOP_CLOCK} WHERE run = ? AND name = ?",
        *(outcome, reason, store.clock.now(), run.id, run["step"]),
    )
    run.emit(f"step.{outcome}", step=run["step"], **({"reason": reason} if reason else {}))


@registry.instant("step.done")
def _done(run: Run) -> None:
    _end(run, "done")


@registry.instant("step.skip")
def _skip(run: Run, reason: str) -> None:
    _end(run, "not-applicable", reason)


@registry.instant("step.fail")
def _fail(run: Run) -> None:
    _end(run, "failed", run["reason"])


@registry.instant("step.wait")
def _wait(run: Run) -> None:
    run.project.store.run(
        "UPDATE steps SET outcome = 'waiting' WHERE run = ? AND name = ?", run.id, run["step"]
    )


def failure(run: Run) -> str:
    evidence = f"\n{indented(run['evidence'])}" if run["evidence"] else ""
    return f"The close of round {run.subject} stopped at {run['step']}: {run['reason']}{evidence}"


@registry.instant("step.escalate")
def _escalate(run: Run) -> None:
    messages.tell_owner(run.project, f"{failure(run)}\nOnce the cause is mended: teamctl round close")
