"""Seats under the operator's hand, and between rounds."""

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.integration import worktrees
from teamd.seats import hosts, limits, screens, sessions, turns
from teamd.seats.harnesses import HARNESSES
from teamd.store import timers
from teamd.work import messages, roster, tasks


def revive(project: Project, seat: Seat) -> str:
    """Forget a seat's failures, and see whether it can start. Returns what stands in its way."""
    presence = roster.presence(project, seat.name)
    obstacle = "" if seat.manual else hosts.obstacle(seat, presence)
    presence.update(down=obstacle, failures=0, fault="", fell_back=False)
    if not presence.session and not presence.turn:
        presence.update(activity="", source="", detail="")
    project.stir()
    return obstacle


def warnings(project: Project) -> list[str]:
    """What the owner should know before walking away."""
    found = []
    for seat in project.team.launched:
        presence = roster.presence(project, seat.name)
        if presence.down:
            found.append(f"{seat.name} cannot work: {presence.down}")
        elif complaint := screens.patterns_for(seat.harness, project.home).complaint:
            found.append(complaint)
        elif key := HARNESSES[seat.harness].overriding_key(project.environment):
            found.append(f"{key} is set, so {seat.harness} bills that key and not your subscription.")
    return list(dict.fromkeys(found))


def hold(project: Project, seat: Seat, by: str) -> str:
    presence = roster.presence(project, seat.name)
    presence.update(held=by)
    presence.emit("seat.held", by=by)
    tasks.withdraw(project, seat.name, f"{seat.name} is held", [] if presence.turn else ["offered"])
    messages.pass_up(project, seat.name)
    project.stir()
    return f"{seat.name} is held: it finishes any turn that it is in, and gets no other."


def release(project: Project, seat: Seat, by: str) -> str:
    presence = roster.presence(project, seat.name)
    presence.update(held="")
    limits.lift(presence)
    presence.emit("seat.released", by=by)
    project.stir()
    return f"{seat.name} is released."


def restart(project: Project, seat: Seat, by: str) -> str:
    obstacle = revive(project, seat)
    presence = roster.presence(project, seat.name)
    presence.update(resting=False)
    timers.disarm(project.store, "rest", presence.id)
    presence.emit("seat.restarted", by=by)
    turns.stop_program(presence)
    return (
        f"{seat.name} cannot start: {obstacle}"
        if obstacle
        else f"{seat.name} starts again, with its conversation, when it has work."
    )


@registry.slow("seat.retire")
async def _retire(project: Project, seat: str, job: str | None) -> Outcome:
    if job:
        await sessions.stop(project, seat, job)
    await rest(project, seat)
    return Outcome()


async def rest(project: Project, seat: str) -> None:
    """Keep a free seat's loose work, and let go of its branch so that the owner can check it out."""
    name = worktrees.of_seat(seat)
    if worktrees.path_of(project, name).exists():
        async with worktrees.using(project, name) as worktree:
            if tasks.current(project, seat) is None:
                await worktree.let_go()
