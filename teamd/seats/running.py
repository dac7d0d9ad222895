"""The effect that runs a turn. Headless, that is one process, which a restarted daemon takes up again."""

from functools import partial

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import reconciler, registry
from teamd.flow.registry import Outcome
from teamd.processes.jobs import Job
from teamd.seats import delivery, hosts, launch, observation, sessions, turns, usage
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Result
from teamd.seats.turns import Ending
from teamd.work import messages, prompts, roster, tasks
from teamd.work.tasks import Task


@registry.slow("turn")
async def run_turn(project: Project, task: int, name: str) -> Outcome:
    mine = tasks.get(project, task)
    job, presence = Job(project, name), roster.presence(project, mine.seat)
    seat = project.team.seats.get(mine.seat)

    def ends(ending: Ending, result: Result | None = None) -> Outcome:
        return Outcome(then=partial(_ended, mine, name, ending, result))

    adopted = await job.ran()
    if (
        seat is None
        or seat.manual
        or presence.turn != name
        or (not adopted and not presence.phase and _is_moot(mine, name))
    ):
        return ends(Ending(excused=True))
    if not adopted and (obstacle := hosts.obstacle(seat, presence)):
        return Outcome(then=partial(_obstructed, mine, name, obstacle))
    try:
        if not adopted and hosts.host_of(seat, presence) != "headless":
            taken = await delivery.deliver(seat, mine, name)
            return Outcome() if taken else Outcome(then=partial(_not_taken, seat, mine, name))
        if not adopted:
            await _start_headless(seat, mine, job)
        code = await job.wait()
        result = HARNESSES[seat.harness].read_result(job.output)
    except launch.Moot:
        return ends(Ending(excused=True))
    except Exception as error:
        return ends(Ending(f"its turn could not start: {reconciler.explain(error)}"))
    said = result.error or job.tail().rsplit("\n", 1)[-1]
    how = "was killed" if code is None else f"exited with {code}"
    fault = "" if code == 0 and not result.error else f"its last turn {how}{said and f': {said}'}"
    return ends(Ending(fault, excused=adopted), result)


def _is_moot(task: Task, turn: str) -> bool:
    """It has ended meanwhile, or its mail has been fetched."""
    project = task.project
    has_mail = task.seat in messages.awaited_by(project) or messages.unread_in_turn(project, task.seat, turn)
    return task.state == "ended" or (task.kind == "message" and not has_mail)


async def _start_headless(seat: Seat, task: Task, job: Job) -> None:
    project = task.project
    await sessions.stop_running(project, seat.name)
    worktree, inherited = await launch.prepare(task)

    def begin() -> None:
        presence = roster.presence(project, seat.name)
        messages.hand_to_turn(project, seat.name, job.name)
        launch.began(seat, presence, task, job.name)
        presence.update(phase="sent")

    await project.store.write(begin)
    plan = launch.plan(
        seat, roster.presence(project, seat.name), task, prompts.prompt(task), inherited, interactive=False
    )
    await job.start("turn", plan.argv, worktree, plan.environment, plan.stdin, seat.name)
    if messages.unread_in_turn(project, seat.name, job.name):
        await project.store.write(lambda: observation.arrived(roster.presence(project, seat.name)))


def _ended(task: Task, name: str, ending: Ending, result: Result | None) -> None:
    presence = roster.presence(task.project, task.seat)
    if presence.turn != name:
        return
    if result:
        observation.arrived(presence)
        stopped = not presence.topic
        ending = ending._replace(excused=ending.excused or stopped, limit=presence.signal == "limit")
        if not stopped and (result.conversation or not ending.excused):
            presence.remember(result.conversation)
        if result.usage:
            usage.record(task.project, task.seat, task.item, f"{task.project.id} {name}", result.usage)
        presence.update(signal="", activity="", source="", detail="")
    turns.end(presence, ending)


def _obstructed(task: Task, name: str, obstacle: str) -> None:
    _ended(task, name, Ending(excused=True), None)
    turns.take_out(roster.presence(task.project, task.seat), obstacle)


def _not_taken(seat: Seat, task: Task, name: str) -> None:
    """The program is started afresh, so that nothing of this try can arrive later, beside the next."""
    presence = roster.presence(task.project, task.seat)
    if presence.turn == name and presence.phase != "running":
        someone_there = presence.person or seat.host == "terminal"
        turns.end(presence, Ending("its program did not take its prompt", excused=bool(someone_there)))
        if not someone_there:
            turns.stop_program(presence)
