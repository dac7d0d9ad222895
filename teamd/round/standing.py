"""Where a round stands, in words: what it waits for, and the command that moves it."""

from typing import NamedTuple

import msgspec

from teamd.authority import gates
from teamd.flow.engine import DAEMON
from teamd.round import mends, steps
from teamd.seats import control
from teamd.store import events
from teamd.work import dispatch, item_views, items, rounds
from teamd.work.rounds import ENDED, Round
from teamproto import replies
from teamproto.text import counted


class Standing(NamedTuple):
    progress: str
    summary: str
    next_command: str = ""


def standing(round: Round) -> Standing:
    project, run = round.project, round.run
    name = round.name.capitalize()
    which = "" if round == rounds.find(project) else f" {round.number}"
    if run.state == "closed":
        result = (
            f"merged into {round.trunk_name} as {run['merged'][:10]}"
            if run["merged"]
            else "there was nothing to merge"
        )
        parked = sum(item.state == "parked" for item in items.in_round(round, with_changes=True))
        result += f", and {counted(parked, 'item')} could not be finished" if parked else ""
        return Standing("ended", f"{name} is closed: {result}.", "teamctl report")
    if run.state in ENDED:
        return Standing(
            "ended", f"{name} was aborted: {run['reason'] or 'no reason was given'}", "teamctl round start"
        )
    if project.halted:
        return Standing("waiting", f"{name} is halted.", "teamctl resume")
    for gate in gates.open_gates(project, run.id):
        return Standing(
            "waiting",
            f"Gate {gate.id} waits for the owner: {gate.question}",
            f"teamctl gate approve {gate.id}",
        )
    if run.state in ("stopped", "unfinished"):
        return Standing("stopped", steps.failure(run), f"teamctl round close{which}")
    if run.state == "awaiting-merge":
        return Standing("waiting", f"{name} waits for {run['reason']}\n{run['pull_url']}".strip())
    if run.state in ("starting", "aborting"):
        return Standing("moving", f"{name} is {run.state}.")
    movers = dispatch.movers(project)
    if run.state == "open":
        left = items.count(project, *items.UNFINISHED)
        if round.red:
            return Standing(
                "idle",
                f"{name} is open, and a red suite stops its merges: {round.red}",
                "teamctl round clear --reason TEXT",
            )
        if run["rejected"] and round.parent:
            return Standing(
                "idle",
                f"{name} is open again, after your rejection.",
                f"teamctl item revise, or round close{which}",
            )
        if earlier := [str(each.number) for each in rounds.live(project) if each.number in run["stacked"]]:
            return Standing("waiting", f"{name} is proposed once change {', '.join(earlier)} has merged.")
        if changes := [
            standing(each)
            for each in rounds.live(project)
            if each.parent == round.number and not items.exist(project, *items.IN_FLIGHT)
        ]:
            listed = "".join(f"\n  {each.summary}" for each in changes)
            first = min(
                changes,
                key=lambda each: ("moving", "stopped", "waiting", "idle", "ended").index(each.progress),
            )
            progress = first.progress if run["auto_close"] else "idle"
            return Standing(
                progress, f"{name} is open, and waits for its changes:{listed}", first.next_command
            )
        if movers:
            return Standing(
                "idle", f"{name} is open, with {counted(left, 'item')} to go.", "teamctl round wait"
            )
        if run["rejected"] and not left:
            return Standing(
                "idle", f"{name} is open again, after your rejection.", "teamctl item add, or round close"
            )
        stuck = f"{counted(left, 'item')} cannot move" if left else "every item has ended"
        return Standing("idle", f"{name} is open, and {stuck}.", f"teamctl round close{which}")
    if run.state == "mending":
        fixes = [item_views.view(item) for item in mends.unfinished(run)]
        if DAEMON.name in movers:
            return Standing(
                "moving",
                f"{name} waits for item {', '.join(fix.id for fix in fixes)} to mend its {run['step']}.",
            )
        waits = "".join(
            f"\nItem {fix.id} mends it, and waits for {fix.waits_for or fix.holder}." for fix in fixes
        )
        return Standing("stopped", steps.failure(run) + waits, "teamctl item list")
    if run.state in ("reviewing", "documenting") and DAEMON.name not in movers:
        if not movers:
            return Standing(
                "waiting", f"The {run['step']} waits for a seat that is out of action.", "teamctl status"
            )
        seat = min(movers)
        return Standing(
            "waiting",
            f"The {run['step']} of {name.lower()} waits for {seat}.",
            f"teamctl seat exec {seat} -- teamctl next",
        )
    where = f" {run['pull_url']}" if run.state == "awaiting-ci" else ""
    return Standing("moving", f"{name} is closing: {run['step']}.{where}")


def _warnings(round: Round) -> list[str]:
    run = round.run
    ahead = f"{round.trunk} has {counted(run['unpushed'], 'commit')} that {round.remote} lacks"
    found = [
        run["unpushed"] and f"{ahead}. They will ship too.",
        run["forge_fault"] and f"The close will need the forge: {run['forge_fault']}",
        *control.warnings(round.project),
    ]
    return list(filter(None, found)) if round.state == "open" else []


def brief(round: Round) -> replies.RoundBrief:
    return replies.RoundBrief(str(round.number), round.state, standing(round).summary)


def view(round: Round) -> replies.Round:
    project = round.project
    record = project.store.value(
        "SELECT record FROM rounds WHERE project = ? AND number = ?", project.id, round.number
    )
    run = round.run
    return replies.Round(
        str(round.number),
        run.state,
        round.branch,
        steps.listed(run),
        msgspec.json.decode(record),
        *standing(round),
        gates=gates.open_gates(project, run.id),
        cursor=events.cursor(project.store, project.id),
        warnings=_warnings(round),
    )
