"""Usage limits. One belongs to an account, so all of its seats wait together, in every project."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import intents, registry
from teamd.store import timers
from teamd.work import messages, roster, tasks
from teamd.work.roster import Presence
from teamproto.durations import format_duration, parse_duration

UNSTATED_WAIT = 15 * 60.0
SHORTEST_WAIT = 30.0
LONGEST_WAIT = 8 * 86400.0
MAX_DOUBLINGS = 7
STAGGER = 5.0

_LEAD_IN = r"(?:resets?|try again|retry)\s+"
_SPAN = re.compile(_LEAD_IN + r"(?:in|after)\s+((?:[\d.]+\s*[a-z]+[\s,]*(?:and\s+)?)+)", re.IGNORECASE)
_MOMENT = re.compile(
    _LEAD_IN + r"(?:at |on )?((?:[a-z]{3,9} \d{1,2}(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?)?"
    r"\d{1,2}(?::\d\d)?\s?(?:[ap]m|(?<=:\d\d)))\s*(?:\(([\w/+-]+)\))?",
    re.IGNORECASE,
)


def reset_time(text: str, now: float) -> float | None:
    """When an error's text says that the limit lifts."""
    try:
        if span := _SPAN.search(text):
            return now + parse_duration(re.sub(r",|\band\b", " ", span[1]))
        if moment := _MOMENT.search(text):
            today = datetime.fromtimestamp(now, ZoneInfo(moment[2]) if moment[2] else None)
            found = parser.parse(moment[1], default=today.replace(minute=0, second=0, microsecond=0))
            # Times are rounded, so one that has only just passed is not tomorrow's.
            return (found if found > today - timedelta(hours=1) else found + timedelta(days=1)).timestamp()
    except (ValueError, OverflowError, ZoneInfoNotFoundError):
        pass
    return None


def hit(project: Project, seat: Seat, error: str) -> None:
    now = project.store.clock.now()
    stated = reset_time(error, now)
    presence = roster.presence(project, seat.name)
    # A limit that says "in a second" and never lifts must not be tried all night.
    shortest = min(SHORTEST_WAIT, project.team.settings["ack_timeout"]) * 2 ** min(
        presence.limits, MAX_DOUBLINGS
    )
    wait = min(max(UNSTATED_WAIT if stated is None else stated - now, shortest), LONGEST_WAIT)
    news = not presence.limited_until and not presence.limits
    presence.update(limits=presence.limits + 1)
    members = [
        (each, member.name, tasks.current(each, member.name))
        for each in project.all_projects()
        for member in (each.team.launched if each.agreed_team else ())
        if member.account == seat.account
    ]
    members.sort(key=lambda member: not (member[2] and member[2].state == "active"))
    for place, (its_project, name, _) in enumerate(members):
        _hold(its_project, name, now + wait + place * STAGGER)
    presence.emit("seat.limited", account=seat.account, seconds=round(wait), reason=error[:300])
    # It may be showing a dialog that would outlast the limit.
    if presence.session and seat.host != "terminal" and not presence.person:
        intents.intend(project, "program.stop", seat=seat.name, job=presence.session)
    if news:
        waiting = ", ".join(name for its_project, name, _ in members if its_project is project)
        messages.tell(
            project,
            messages.OWNER,
            f"A usage limit holds {waiting} for {format_duration(wait)}: {error[:300]}",
        )


def _hold(project: Project, name: str, until: float) -> None:
    store, presence = project.store, roster.presence(project, name)
    now = store.clock.now()
    added = until - max(now, presence.limited_until)
    presence.update(limited_until=until)
    tasks.withdraw(project, name, f"{name} is at its usage limit", ["offered"] if not presence.turn else [])
    if (task := tasks.current(project, name)) and task.run:
        timers.postpone(store, project.id, added, task.run)
    timers.disarm(store, "limit", presence.id)
    timers.arm(store, project.id, until - now, "limit", presence.id, name, fixed=True)


@registry.timer("limit")
def _time_is_up(project: Project, timer: timers.Timer) -> None:
    lift(roster.presence(project, timer.detail))


def lift(presence: Presence) -> None:
    timers.disarm(presence.project.store, "limit", presence.id)
    if presence.activity == "limit":
        presence.update(activity="", signal="")
    if presence.limited_until:
        presence.update(limited_until=0)
        presence.emit("seat.resumed")
    presence.project.stir()
