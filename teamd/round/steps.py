"""The outcome and the time of each step of the close. A step's time adds up over restarts."""

from itertools import takewhile

from teamd.flow import registry
from teamd.flow.runs import Run
from teamd.work import messages, rounds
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
    return [begun.get(name) or Step(name, "pending", 0.0, "") for name in _names(run)]


def _names(run: Run) -> list[str]:
    return [step["name"] for step in run.project.team.settings["round_close_sequence"]]


@registry.fact("upcoming")
def _upcoming(run: Run) -> str:
    """An added step that was agreed away while it ran is followed by the first that is still to do."""
    names = _names(run)
    if run["step"] in names:
        return names[names.index(run["step"]) + 1]
    return next(step.name for step in listed(run) if step.outcome == "pending")


@registry.instant("step.reset")
def reset(run: Run, unfinished_only: bool = False) -> None:
    store = run.project.store
    store.run(
        f"""UPDATE steps SET outcome = 'pending', reason = '', {_STOP_CLOCK}
            WHERE run = ? AND (started_at OR NOT ?)""",
        *(store.clock.now(), run.id, unfinished_only),
    )


@registry.instant("step.begin")
def _begin(run: Run, name: str = "") -> None:
    name = name or run["step"]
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


@registry.instant("step.merged")
def _merged(run: Run) -> None:
    """Someone may have merged it on the forge before the close got that far."""
    for step in takewhile(lambda step: step.name != "merge", listed(run)):
        if step.outcome not in ("done", "not-applicable"):
            _begin(run, step.name)
            _end(run, "not-applicable", "it was merged on the forge first")
    _begin(run, "merge")
    _end(run, "done")


@registry.instant("step.wait")
def _wait(run: Run) -> None:
    run.project.store.run(
        "UPDATE steps SET outcome = 'waiting' WHERE run = ? AND name = ?", run.id, run["step"]
    )


def failure(run: Run) -> str:
    evidence = f"\n{indented(run['evidence'])}" if run["evidence"] else ""
    return f"The close of {rounds.of(run).name} stopped at {run['step']}: {run['reason']}{evidence}"


@registry.instant("step.escalate")
def _escalate(run: Run) -> None:
    if not (run["outages"] and run["retry_in"]):
        mend = "It will be tried again. To try now" if run["retry_in"] else "Once the cause is mended"
        messages.tell_owner(run.project, f"{failure(run)}\n{mend}: teamctl round close {run.subject}")
