"""The event log and reports."""

from teamd.config.projects import parse_number
from teamd.round import report
from teamd.server.calls import Call
from teamd.server.routing import query
from teamd.store import events
from teamd.work import items, rounds
from teamproto import replies, requests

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
def show_report(call: Call, request: requests.Report) -> replies.Report:
    round = rounds.get(call.project, None if request.round is None else parse_number(request.round))
    return replies.Report(str(round.number), report.text(round))
