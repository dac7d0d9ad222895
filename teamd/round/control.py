"""What acts on a whole team at once: settling after a change, a new agreement, a halt."""

from pathlib import Path

from teamd.config import agreement
from teamd.config.projects import Project
from teamd.flow import engine, intents
from teamd.processes import jobs
from teamd.store import timers
from teamd.work import dispatch, items, roster, rounds, tasks


def settle(project: Project) -> None:
    """Runs at the end of each change that stirred the project, as part of it."""
    round = rounds.current(project)
    dispatch.hand_out(project, round)
    if round:
        engine.advance(round.run)


def agree(project: Project, root: Path, source: bytes, agreed_by: str) -> None:
    before = project.agreed_team
    agreement.pin(project, root, source, agreed_by)
    seats = project.team.seats
    for name in seats:
        roster.enrol(project, name)
    for name, old in before.seats.items() if before else ():
        new = seats.get(name)
        if new and (new.role, new.lab, new.harness) == (old.role, old.lab, old.harness):
            continue
        for task in tasks.unended(project):
            if task.seat == name and tasks.get(project, task.id).state != "ended":
                tasks.lose(task, f"the seat {name} was {'changed' if new else 'removed'}", "unseated")
        project.store.run(
            "UPDATE tasks SET conversation = NULL WHERE project = ? AND seat = ?", project.id, name
        )
        intents.intend(project, "seat.retire", seat=name, turn=roster.presence(project, name).turn)
    for item in items.in_states(project, "stalled"):
        engine.fire(item.run, "retry")
    project.stir()


def halt(project: Project, by: str) -> None:
    """Effects and timers stand still from here on. `stop_processes` ends what is already running."""
    if not project.halted:
        project.store.run(
            "UPDATE projects SET halted_at = ? WHERE id = ?", project.store.clock.now(), project.id
        )
        project.emit("team.halted", by=by)
        project.store.effects_changed.ring()


async def stop_processes(project: Project) -> None:
    await jobs.stop(project, ["turn", "check"])
    await jobs.stop(project, ["install"], ended=False)


def resume(project: Project, by: str) -> bool:
    store = project.store
    halted_at = store.value("SELECT halted_at FROM projects WHERE id = ?", project.id)
    if halted_at is not None:
        store.run("UPDATE projects SET halted_at = NULL WHERE id = ?", project.id)
        timers.postpone(store, project.id, max(0, store.clock.now() - halted_at))
        project.emit("team.resumed", by=by)
        store.effects_changed.ring()
        project.stir()
    return halted_at is not None
