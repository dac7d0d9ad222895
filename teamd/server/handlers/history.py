"""The event log and reports."""

import msgspec
import trio

from teamd.config.projects import parse_number
from teamd.round.report import days, gather
from teamd.round.report.formats import FORMATS
from teamd.server.calls import Call
from teamd.server.routing import query
from teamd.store import events
from teamd.work import items, rounds
from teamproto import replies, requests
from teamproto.errors import Refusal

PAGE = 2000


@query(requests.Log)
async def log(call: Call, request: requests.Log) -> replies.Events:
    store, project = call.store, call.project.id
    item = None if request.item is None else items.get(call.project, request.item).number
    if request.wait:
        await call.until(lambda: events.cursor(store, project) > request.after)
    after = request.after
    if request.last is not None:
        after = max(after, events.cursor_before_last(store, project, request.last, item))
    page = events.read(store, project, after, PAGE, item)
    more = len(page) == PAGE
    return replies.Events(page, page[-1].id if more else events.cursor(store, project), more)


@query(requests.Report)
async def show_report(call: Call, request: requests.Report) -> replies.Report:
    project = call.project
    if request.day is None:
        number = None if request.round is None else parse_number(request.round)
        report = gather.of_round(rounds.get(project, number))
    elif request.round is None:
        report = gather.of_day(project, days.parse(request.day, call.store.clock.now()))
    else:
        raise Refusal("bad-request", "A report is of a round or of a day.", "Leave out one of them.")
    text = await trio.to_thread.run_sync(FORMATS[request.format].render, report)
    return replies.Report(report.round, text, msgspec.to_builtins(report))
