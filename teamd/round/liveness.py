"""Telling someone when work stops: once an episode, the lead first and then the owner. No model is asked.

Time is counted in ticks of a durable timer, so a halt or the machine's sleep adds none.
"""

from teamd.config.projects import Project
from teamd.flow import intents, registry
from teamd.flow.runs import Run
from teamd.seats import state
from teamd.store import timers
from teamd.work import items, messages, roster, rounds
from teamd.work.rounds import Round
from teamproto import replies
from teamproto.durations import format_duration

LONGEST_TICK = 30.0
TICKS_A_THRESHOLD = 5
_WATCHED = ("open", "mending", "reviewing", "documenting")


@registry.instant("liveness.watch")
def _arm(run: Run) -> None:
    if rounds.of(run).parent:
        return
    settings = run.project.team.settings
    shortest = min(settings[name] for name in ("unknown_threshold", "idle_to_lead", "idle_to_owner"))
    tick = min(LONGEST_TICK, shortest / TICKS_A_THRESHOLD)
    timers.arm(run.project.store, run.project.id, tick, "liveness", run.subject, str(tick))


@registry.timer("liveness")
def _tick(project: Project, timer: timers.Timer) -> None:
    round = rounds.get(project, timer.subject)
    if round.state in rounds.ENDED:
        return
    _arm(round.run)
    seats = state.views(project, list(project.team.seats.values()))
    for seat in seats if round == rounds.current(project) else ():
        _watch_for_blindness(project, seat, float(timer.detail))
    _watch_for_quiet(round, seats, float(timer.detail))
    if round.until is not None:
        project.stir()


def _watch_for_blindness(project: Project, seat: replies.Seat, tick: float) -> None:
    presence = roster.presence(project, seat.name)
    before, threshold = presence.unknown_for, project.team.settings["unknown_threshold"]
    now = before + tick if seat.state == "unknown" else 0
    if now != before:
        presence.update(unknown_for=now)
    if before < threshold <= now:
        presence.emit("seat.blind")
        text = f"{seat.name} is blind: nothing has shown what it is doing for {format_duration(now)}."
        told = messages.OWNER if seat.role == "lead" else messages.lead_or_owner(project)
        messages.tell(
            project, told, f"{text}\nLook: teamctl peek {seat.name}. Mend: teamctl seat restart {seat.name}"
        )


def _watch_for_quiet(round: Round, seats: list[replies.Seat], tick: float) -> None:
    project, settings = round.project, round.project.team.settings
    key = (project.id, round.number)
    quiet_for, told = project.store.row(
        "SELECT quiet_for, told FROM rounds WHERE project = ? AND number = ?", *key
    )
    # Reading a telling is not the work whose absence it tells of.
    workers = [seat for seat in seats if seat.role != "lead" and seat.turn != "message"]
    if round.state not in _WATCHED or _at_work(round, workers):
        quiet_for, told = 0, ""
    else:
        quiet_for += tick
        for level in ("lead", "owner"):
            if quiet_for >= settings[f"idle_to_{level}"]:
                told = _tell(round, workers, level, quiet_for, told)
    project.store.run(
        "UPDATE rounds SET quiet_for = ?, told = ? WHERE project = ? AND number = ?", quiet_for, told, *key
    )


def _at_work(round: Round, workers: list[replies.Seat]) -> bool:
    """A seat that waits out a usage limit will go on by itself, and the owner has been told of it."""
    if any(seat.state == "working" or (seat.source == "limit" and seat.turn) for seat in workers):
        return True
    closing = [
        each
        for each in rounds.live(round.project)
        if each.parent == round.number and each.state not in _WATCHED
    ]
    busy = items.exist(round.project, "submitted") or intents.pending(round.project, round.run_id) is not None
    return busy or bool(closing)


def _tell(round: Round, workers: list[replies.Seat], level: str, quiet_for: float, told: str) -> str:
    """`told` names those who have been told in this episode. Returns it, brought up to date."""
    project = round.project
    drained = round.state == "open" and not items.exist(project, *items.UNFINISHED)
    recipient = messages.lead_or_owner(project) if level == "lead" and not drained else messages.OWNER
    if recipient in told.split():
        return told
    text = f"Every item of round {round.number} has ended, and it is ready to close: teamctl round close"
    if not drained:
        states = "".join(
            f"\n  {seat.name} is {seat.state}{seat.detail and f': {seat.detail}'}" for seat in workers[:20]
        )
        text = f"No seat has been working for {format_duration(quiet_for)}.{states}\nSee: teamctl item list"
    round.run.emit("round.drained" if drained else "round.quiet", told=recipient)
    messages.tell(project, recipient, text)
    return f"{told} {recipient}"
