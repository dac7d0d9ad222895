"""The daemon and the team as a whole: status, the agreement, gates, halting."""

import os

from teamd.authority import gates
from teamd.config import agreement
from teamd.config.team import TEAM_FILE, parse_team
from teamd.round import control, standing
from teamd.seats import state
from teamd.server.calls import Call
from teamd.server.routing import OPERATOR, OWNER, change, query
from teamd.work import items, messages, rounds
from teamproto import replies, requests
from teamproto.errors import Refusal
from teamproto.text import counted


@query(requests.Status, needs_project=False)
async def status(call: Call, _: requests.Status) -> replies.Status:
    daemon = replies.Daemon(os.getpid(), str(call.session.projects.home))
    try:
        await call.find_project()
    except Refusal as refusal:
        if refusal.problem.code != "not-a-repository":
            raise
        return replies.Status(daemon)
    project = call.project
    team, round = project.agreed_team, rounds.find(project)
    return replies.Status(
        daemon,
        project=(team and team.project) or project.root.name,
        team_file=agreement.standing(project, project.root if team else call.checkout),
        halted=project.halted,
        round=standing.brief(round) if round else None,
        seats=state.views(project, list(team.seats.values())) if team else [],
        items={each: number for each in items.UNFINISHED if (number := items.count(project, each))},
        gates=gates.open_gates(project),
        unread=messages.unread(project, call.caller.seat or messages.OWNER),
    )


@change(requests.Agree, OWNER)
def agree(call: Call, _: requests.Agree) -> replies.Said:
    project, root = call.project, call.checkout
    source = agreement.read_team_file(root)
    team = parse_team(source)
    if source == project.agreed_source and root == project.root:
        return replies.Said("The team file is already agreed.")
    owner = call.confirm(
        f"{agreement.describe_change(project, source)}\n\n"
        f"Agree to {root / TEAM_FILE} ({agreement.digest(source)[:12]})? Its commands will run as you.",
        "teamctl agree",
    )
    control.agree(project, root, source, owner.name)
    idle = (
        f" This version does not act on: {', '.join(team.reserved_settings)}."
        if team.reserved_settings
        else ""
    )
    return replies.Said(f"Agreed: {counted(len(team.seats), 'seat')}.{idle}")


@query(requests.GateList)
def gate_list(call: Call, _: requests.GateList) -> list[replies.Gate]:
    return gates.open_gates(call.project)


@change(requests.GateAnswer, OWNER)
def gate_answer(call: Call, request: requests.GateAnswer) -> replies.Said:
    gate = gates.find_open(call.project, request.id)
    verb = "approve" if request.approve else "reject"
    owner = call.confirm(
        f"Gate {gate.id} ({gate.class_}): {gate.question}\n\n{gate.evidence}\n\n{verb.capitalize()} it?",
        f"teamctl gate {verb} {gate.id}",
    )
    run = gates.answer(call.project, gate.id, request.approve, request.reason, owner)
    return replies.Said(
        f"Gate {gate.id} is {'approved' if request.approve else 'rejected'}.", str(run.subject)
    )


@change(requests.Halt, OPERATOR)
async def halt(call: Call, _: requests.Halt) -> replies.Said:
    def change() -> replies.Said:
        control.halt(call.project, call.actor.name)
        return replies.Said(
            "Halted: every turn and check has stopped, and all work is kept. To carry on: teamctl resume"
        )

    reply = await call.commit(change)
    await control.stop_processes(call.project)
    return reply


@change(requests.Resume, OPERATOR)
def resume(call: Call, _: requests.Resume) -> replies.Said:
    return replies.Said(
        "Resumed." if control.resume(call.project, call.actor.name) else "The team was not halted."
    )


@query(requests.DaemonStop, OPERATOR, needs_project=False)
def daemon_stop(call: Call, _: requests.DaemonStop) -> replies.Daemon:
    call.session.stopping.set()
    return replies.Daemon(os.getpid(), str(call.session.projects.home))
