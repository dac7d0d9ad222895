"""Who does what next.

At its task boundary a seat takes, in this order: its messages, what is queued for it (a fix, a test, a
review, the docs), and the most urgent item that is ready for its role. Launched seats are given their
work; manual ones ask for it. Whether an item may start is its graph's decision.
"""

from collections.abc import Collection, Sequence

from teamd.config.projects import Project
from teamd.config.team import ITEM_ROLES, ROLES, Seat
from teamd.flow import engine, intents, registry
from teamd.flow.runs import Run
from teamd.store import events
from teamd.work import items, messages, roster, rounds, tasks
from teamd.work.items import Item
from teamd.work.rounds import Intake, Round
from teamd.work.tasks import Task


def hand_out(project: Project, live: list[Round]) -> None:
    """Start a turn for each launched seat that is between turns and has, or can be given, a task."""
    team = project.agreed_team
    if team is None or project.halted:
        return
    not_free = roster.not_free(project)
    free = [seat for seat in team.launched if seat.name not in not_free]
    if not free:
        return
    have_mail = messages.awaited_by(project)
    have_own_work = {*tasks.seats_at_work(project), *have_mail}
    roles_without_work = set(ROLES) - set(ITEM_ROLES)
    intake = rounds.intake(project, live)
    cap = team.settings["max_working"]
    room = cap - len(roster.in_turn(project)) if cap else len(free)
    for seat in sorted(free, key=lambda seat: seat.name not in have_own_work):
        task = None
        if room <= 0:
            return
        if seat.name in have_mail:
            task = tasks.current(project, seat.name) or tasks.create(project, seat, "message", "active")
        elif seat.name in have_own_work:
            task = tasks.current(project, seat.name) or _begin_queued(project, seat)
        elif live and seat.role not in roles_without_work:
            if any(items.ready(intake, seat.role)):
                task = _offer(intake, seat)
            else:
                roles_without_work.add(seat.role)
        if task and (task.due or seat.name in have_mail):
            room -= 1
            if task.checkout is None:
                _start_turn(task)


def pull(project: Project, seat: Seat) -> Task | None:
    """The task of a seat that asks. Within a turn only an offer is given: other work needs a new turn."""
    if task := tasks.current(project, seat.name):
        return task
    if project.halted or seat.name in roster.paused(project) or needs_new_turn(project, seat):
        return None
    round = rounds.current(project)
    task = _begin_queued(project, seat) or _offer(rounds.intake(project), seat)
    presence = roster.presence(project, seat.name)
    if round and presence.drained != (task is None):
        presence.update(drained=task is None)
        if task is None:
            presence.emit("seat.drained")
    return task


def needs_new_turn(project: Project, seat: Seat) -> bool:
    if seat.manual:
        return False
    presence = roster.presence(project, seat.name)
    swap_waits = presence.turn is not None and presence.model != seat.model
    return bool(swap_waits or tasks.queued(project, seat.name) or seat.name in messages.awaited_by(project))


def passed_over(lapsed: Sequence[str], able: Collection[str]) -> set[str]:
    """The seats not to offer an item to: those that let it go, as long as that leaves one."""
    for avoided in (set(lapsed), set(lapsed[-1:])):
        if not avoided.issuperset(able):
            return avoided
    return set()


def offer_item(item: Item, seat: Seat) -> Task | None:
    if not engine.attempt(item.run, "start"):
        return None
    engine.fire(item.run, "offer", seat=seat.name)
    return tasks.current(item.project, seat.name)


def _offer(intake: Intake, seat: Seat) -> Task | None:
    for item in items.ready(intake, seat.role):
        lapsed = item.run["lapsed"]
        able = (
            [
                each.name
                for each in intake.project.team.seats.values()
                if each.role == seat.role and each.name not in roster.paused(intake.project)
            ]
            if lapsed
            else ()
        )
        if seat.name not in passed_over(lapsed, able):
            return offer_item(item, seat)
    return None


def _begin_queued(project: Project, seat: Seat) -> Task | None:
    if task := tasks.queued(project, seat.name):
        tasks.activate(task)
        task.emit("task.begun")
        engine.attempt(task.load_run(), "begin")
    return task and tasks.get(project, task.id)


def _start_turn(task: Task) -> None:
    project = task.project
    task.emit("turn.started")
    name = f"turn-{events.cursor(project.store, project.id)}-{task.seat}"
    task.update(due=False)
    roster.presence(project, task.seat).update(turn=name, task=task.id, phase="", typed="", drained=False)
    intents.intend(project, "turn", task=task.id, name=name)


def movers(project: Project) -> set[str]:
    """Who can still move an item or the close: `teamd`, for all that it runs, and manual seats."""
    live = rounds.live(project)
    intake = rounds.intake(project, live)
    if not live or project.halted:
        return set()
    seats = project.team.seats
    names = set(tasks.seats_at_work(project))
    roles = {role for role in {seat.role for seat in seats.values()} if any(items.ready(intake, role))}
    names |= {name for name, seat in seats.items() if seat.role in roles}
    found = {
        name if seats[name].manual else engine.DAEMON.name for name in names - roster.out_of_action(project)
    }
    busy = any(
        round.state == "starting" or (round.red and intents.pending(project, round.run_id)) for round in live
    )
    if busy or items.exist(project, "submitted"):
        found.add(engine.DAEMON.name)
    return found


@registry.fact("moving")
def _moving(run: Run) -> bool:
    return bool(movers(run.project)) or run.project.halted
