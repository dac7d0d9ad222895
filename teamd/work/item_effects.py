"""The facts and instant effects that an item's graph names, apart from the tracker's."""

from collections import Counter

from teamd.flow import intents, registry
from teamd.flow.runs import Run
from teamd.staffing.judges import pick_tester
from teamd.work import items, messages, roster, rounds, tasks
from teamproto.durations import format_duration
from teamproto.text import indented

MEND_TIP_TITLE = "Mend the integration branch, which fails its check"


@registry.fact("ready")
def _ready(run: Run) -> bool:
    return any(items.ready(rounds.intake(run.project), number=run.subject))


@registry.fact("in_flight")
def _in_flight(run: Run) -> int:
    """For an item, in the whole project; for a round, of its own."""
    flying = items.in_states(run.project, *items.IN_FLIGHT)
    return sum(run.graph.name == "item" or item.round == run.subject for item in flying)


@registry.fact("shipping")
def _shipping(run: Run) -> bool:
    """The close has frozen this item's commits."""
    return run.state == "closed" and rounds.of(run).is_frozen


@registry.fact("holder_seated")
def _holder_seated(run: Run) -> bool:
    seat = run.project.team.seats.get(run["seat"])
    return seat is not None and seat.role == items.of(run).role


@registry.fact("holder_away")
def _holder_away(run: Run) -> bool:
    """Its builder is neither taking the fix nor at other work, and another seat could take it."""
    role = items.of(run).role
    others = any(seat.role == role and seat.name != run["seat"] for seat in run.project.team.seats.values())
    task = tasks.current(run.project, run["seat"])
    stuck = (
        run["seat"] in roster.paused(run.project)
        or roster.presence(run.project, run["seat"]).activity == "dialog"
    )
    return others and (task is None or stuck)


@registry.fact("seat_fault")
def _seat_fault(run: Run) -> str:
    fault = roster.presence(run.project, run["seat"]).fault
    return f"; {fault}" if fault else ""


@registry.instant("task.offer")
def _offer(run: Run) -> None:
    tasks.create(run.project, roster.seat(run.project, run["seat"]), "build", "offered", run)


@registry.instant("task.resend")
def _resend(run: Run) -> None:
    task = tasks.of_run(run)[-1]
    task.update(due=True)
    task.emit("task.resent")


@registry.instant("task.accept")
def _accept(run: Run) -> None:
    """Each holder gets a branch of its own: an earlier one may still be committing to the last."""
    *earlier, task = tasks.of_run(run)
    first = rounds.of(run).branch_for(f"item-{run.subject}")
    taken = {each.branch for each in earlier}
    names = (first, *(f"{first}-{attempt}" for attempt in range(2, len(taken) + 3)))
    tasks.activate(task, branch=next(name for name in names if name not in taken), due=False)


@registry.instant("task.fix")
def _fix(run: Run) -> None:
    tasks.create(
        run.project, roster.seat(run.project, run["seat"]), "fix", "queued", run, branch=run["branch"]
    )


@registry.instant("task.test")
def _test(run: Run) -> None:
    tasks.create(
        run.project, roster.seat(run.project, run["tester"]), "test", "queued", run, start=run["landed"]
    )


@registry.instant("item.pair")
def _pair(run: Run) -> None:
    project = run.project
    load = Counter(item.run["tester"] for item in items.in_states(project, *items.IN_FLIGHT))
    load[run["tester"]] = -1  # The one named in the holder comment stays, if it still can.
    lab = [task.lab for task in tasks.of_run(run) if task.kind == "build"][-1]
    unable = {run["seat"], *roster.out_of_action(project)}
    others = [seat for seat in project.team.seats.values() if seat.name not in unable]
    tester = pick_tester(others, lab, load)
    run.assign(tester=tester.name if tester else "")


@registry.instant("item.overdue")
def _overdue(run: Run) -> None:
    run.emit("item.eta-missed", seat=run["seat"], eta_minutes=run["eta"] / 60)
    messages.tell_lead(
        run.project,
        f"{run['seat']} has missed its ETA of {format_duration(run['eta'])} for item {items.of(run).label}. "
        "It keeps the item.",
    )


def _trouble(run: Run, headline: str) -> str:
    evidence = f"\n{indented(run['evidence'])}" if run["evidence"] else ""
    return (
        f"Item {items.of(run).label} {headline}: {run['reason']}{evidence}\n"
        f"Once the cause is mended: teamctl item reopen {run.subject}"
    )


@registry.instant("item.escalate")
def _escalate(run: Run) -> None:
    messages.tell_lead(run.project, _trouble(run, "is parked"))


@registry.instant("item.report-fault")
def _report_fault(run: Run) -> None:
    messages.tell_owner(run.project, _trouble(run, "cannot be checked, through no fault of its builder"))


@registry.instant("item.mend-tip")
def _mend_tip(run: Run) -> None:
    round = rounds.of(run)
    if number := items.add_mend_once(round, MEND_TIP_TITLE, run["evidence"]):
        messages.tell_lead(
            run.project, f"{round.branch} fails its check, so merges wait. Item {number} mends it."
        )


@registry.instant("item.retry-stalled")
def _retry_stalled(run: Run) -> None:
    round, mend = rounds.of(run), items.of(run).mend
    if mend and round.red and round.state == "open":
        intents.intend(run.project, "hourly.pass", round.run_id, on_mend=True)
    elif mend or run["commit"]:
        items.retry_stalled(run.project)
