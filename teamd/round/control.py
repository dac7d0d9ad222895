"""What acts on a whole team at once: settling after a change, a new agreement, a halt."""

from pathlib import Path

from teamd.config import agreement
from teamd.config.projects import Project
from teamd.flow import engine, intents
from teamd.processes import jobs
from teamd.round.report import daily
from teamd.seats import control as seat_control
from teamd.seats import tmux, turns
from teamd.store import timers
from teamd.work import dispatch, items, messages, roster, rounds, tasks


def settle(project: Project) -> None:
    """Runs at the end of each change that stirred the project, as part of it."""
    live = rounds.live(project)
    dispatch.hand_out(project, live)
    for round in live:
        engine.advance(round.run)


def agree(project: Project, root: Path, source: bytes, agreed_by: str) -> None:
    before = project.agreed_team
    agreement.pin(project, root, source, agreed_by)
    seats = project.team.seats
    for name in seats:
        roster.enrol(project, name)
    for name, old in before.seats.items() if before else ():
        new, presence = seats.get(name), roster.presence(project, name)
        job = presence.session or presence.turn
        if new is None or (new.role, new.harness) != (old.role, old.harness):
            why = f"the seat {name} was {'changed' if new else 'removed'}"
            tasks.withdraw(project, name, why, ("queued", "offered", "active"))
            project.store.run("DELETE FROM conversations WHERE seat = ?", presence.id)
            messages.pass_up(project, name, gone=new is None)
            intents.intend(project, "seat.retire", seat=name, job=job)
        elif (new.host, new.bypass, new.run) != (old.host, old.bypass, old.run) and presence.session:
            turns.stop_program(presence)
        else:
            continue
        if presence.session:
            presence.update(topic="")  # No prompt may go to it from here on.
    for seat in seats.values():
        seat_control.revive(project, seat)
    items.retry_stalled(project)
    if rounds.find(project):
        daily.arm(project)
    project.stir()


def halt(project: Project, by: str) -> None:
    """Effects and timers stand still from here on. `stop_processes` ends what is already running."""
    if not project.halted:
        project.store.run(
            "UPDATE projects SET halted_at = ? WHERE id = ?", project.store.clock.now(), project.id
        )
        project.store.run("UPDATE seats SET topic = '' WHERE project = ? AND session IS NOT NULL", project.id)
        project.emit("team.halted", by=by)
        project.store.effects_changed.ring()


async def stop_processes(project: Project) -> None:
    await jobs.stop(project, ["turn", "check"])
    await jobs.stop(project, ["install"], ended=False)
    await tmux.stop_server(project)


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
