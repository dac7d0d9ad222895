"""Messages between seats and the owner. An operator reads and writes as the owner."""

from teamd.server.calls import Call
from teamd.server.routing import PEOPLE, change, query
from teamd.work import messages, roster
from teamd.work.messages import Message
from teamproto import replies, requests
from teamproto.errors import Refusal


def _name(call: Call) -> str:
    return call.caller.seat or messages.OWNER


def _received(call: Call, id: str) -> Message:
    message = messages.get(call.project, id, call.caller.seat)
    if message.recipient != _name(call):
        raise Refusal(
            "not-recipient",
            f"Only {message.recipient} can answer for message {id}.",
            "See yours: teamctl inbox",
        )
    return message


@change(requests.Send, PEOPLE)
def send(call: Call, request: requests.Send) -> replies.Added:
    to = (
        messages.OWNER
        if request.to in (messages.OWNER, "operator")
        else roster.seat(call.project, request.to).name
    )
    if not request.text.strip():
        raise Refusal("bad-request", "The message is empty.", "Run: teamctl send SEAT TEXT")
    answering = messages.get(call.project, request.reply_to, call.caller.seat) if request.reply_to else None
    if call.caller.seat is None:
        messages.end_chatter(call.project)
    elif to != messages.OWNER:
        messages.count_chatter(call.project)
    if answering and answering.recipient == _name(call):
        answering.reach("acknowledged")
    return replies.Added(
        str(messages.send(call.project, call.actor.name, to, request.text, answering, request.needs_response))
    )


@change(requests.Inbox, PEOPLE)
def inbox(call: Call, request: requests.Inbox) -> list[replies.Message]:
    return [each.view() for each in messages.fetch(call.project, _name(call), request.all)]


@query(requests.MessageShow, PEOPLE)
def show(call: Call, request: requests.MessageShow) -> list[replies.Message]:
    seat = call.caller.seat
    return [each.view() for each in messages.thread_of(messages.get(call.project, request.id, seat), seat)]


@query(requests.MessageList, PEOPLE)
def list_messages(call: Call, _: requests.MessageList) -> list[replies.Message]:
    return [each.view() for each in messages.outstanding(call.project, call.caller.seat)]


@change(requests.MessageAck, PEOPLE)
def acknowledge(call: Call, request: requests.MessageAck) -> replies.Message:
    _received(call, request.id).reach("acknowledged")
    return _received(call, request.id).view()


@change(requests.MessageClose, PEOPLE)
def close(call: Call, request: requests.MessageClose) -> replies.Message:
    messages.close(_received(call, request.id), request.outcome)
    return _received(call, request.id).view()
