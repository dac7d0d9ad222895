"""The one way through: decode a request, check who may make it, run its handler, and answer."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec
import structlog
import trio

from teamd.server.calls import Call, Repeated, Session
from teamproto import VERSION, requests
from teamproto.errors import Problem, Refusal
from teamproto.frames import Answer, Envelope
from teamproto.requests import Request

MAX_ID_LENGTH = 100

ANYONE = ("anyone",)
SEAT = ("seat",)
OPERATOR = ("operator",)
STAFF = ("operator", "lead")
PEOPLE = ("operator", "seat")
OWNER = ("owner",)
"""An operator whose handler has them confirm: see `Call.confirm`."""

F = TypeVar("F", bound=Callable[..., Any])


class Route(NamedTuple):
    handler: Callable[..., Any]
    who: tuple[str, ...]
    changes: bool
    needs_project: bool
    is_async: bool


ROUTES: dict[type[Request], Route] = {}

_decode_envelope = msgspec.msgpack.Decoder(Envelope).decode
_any_request: Any = Request.__subclasses__()[0]
for _request in Request.__subclasses__()[1:]:
    _any_request |= _request
_decode_request = msgspec.msgpack.Decoder(_any_request).decode
_encode = msgspec.msgpack.Encoder().encode


def _route(
    request: type[Request], who: tuple[str, ...], changes: bool, needs_project: bool
) -> Callable[[F], F]:
    def register(handler: F) -> F:
        ROUTES[request] = Route(handler, who, changes, needs_project, inspect.iscoroutinefunction(handler))
        return handler

    return register


def change(request: type[Request], who: tuple[str, ...]) -> Callable[[F], F]:
    """A plain function runs as the change. An async one may look first, and calls `call.commit` itself."""
    return _route(request, who, True, True)


def query(
    request: type[Request], who: tuple[str, ...] = ANYONE, needs_project: bool = True
) -> Callable[[F], F]:
    """For a request that needs no id, because repeating it does no harm."""
    return _route(request, who, False, needs_project)


def refusal_frame(refusal: Refusal) -> bytes:
    return _encode(Answer(error=refusal.problem))


async def answer(session: Session, payload: bytes) -> bytes:
    try:
        return _encode(Answer(msgspec.Raw(await serve(session, *decode(payload)))))
    except Refusal as refusal:
        return refusal_frame(refusal)
    except trio.BrokenResourceError:
        raise
    except Exception as error:
        structlog.get_logger().exception("request failed")
        log = f"See the daemon's log, in {session.projects.home}."
        return refusal_frame(Refusal("internal", f"teamd failed: {error!r}", log))


def decode(payload: bytes) -> tuple[Envelope, Request]:
    envelope = None
    try:
        envelope = _decode_envelope(payload)
        request: Request = _decode_request(envelope.request)
        if envelope.version == VERSION or isinstance(request, requests.DaemonStop):
            return envelope, request
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if envelope is None or envelope.version == VERSION:
            raise Refusal(
                "bad-request", f"The request is not valid: {error}.", "See docs/protocol.md."
            ) from None
    raise Refusal(
        "wrong-version",
        f"The daemon speaks version {VERSION} of the protocol, and this client version {envelope.version}.",
        "After an upgrade, run: teamctl daemon stop",
    )


async def serve(session: Session, envelope: Envelope, request: Request) -> bytes:
    route = ROUTES[type(request)]
    call = Call(session, envelope)
    if route.needs_project or call.caller.project is not None:
        await call.find_project()
    try:
        _admit(call, route, request)
        reply = await _handle(call, route, request)
    except Repeated as repeated:
        reply, call.awaited = repeated.reply, repeated.effect
    except Refusal as refusal:
        if route.changes and refusal.problem.code not in (
            "confirm",
            "timed-out",
            "daemon-stopped",
            "store-failed",
        ):
            await call.store.write(partial(_record, call, request, refusal.problem))
        raise
    if call.awaited is not None and session.connection:
        await call.await_effect(call.awaited)
    await call.store.durable()
    return reply


def op_of(request: Request | type[Request]) -> str:
    return str(request.__struct_config__.tag)


def _admit(call: Call, route: Route, request: Request) -> None:
    if route.who is ANYONE:
        return
    actor = call.actor
    if actor.roles.isdisjoint(OPERATOR if route.who is OWNER else route.who):
        fix = (
            "Run it as a seat: teamctl seat exec NAME -- teamctl ..."
            if route.who is SEAT
            else "Ask: teamctl send owner TEXT"
        )
        raise Refusal(
            "not-allowed",
            f"{op_of(request)} is for the {' or the '.join(route.who)}, and this is {actor.name}.",
            fix,
        )
    if route.changes and not 0 < len(call.envelope.id) <= MAX_ID_LENGTH:
        raise Refusal(
            "bad-request",
            f"This request needs an id of up to {MAX_ID_LENGTH} characters.",
            "See docs/protocol.md.",
        )


async def _handle(call: Call, route: Route, request: Request) -> bytes:
    if route.is_async:
        if route.changes:
            call.refuse_repeat()
        return _encode(await route.handler(call, request))
    if route.changes:
        return _encode(await call.commit(lambda: route.handler(call, request)))
    return _encode(route.handler(call, request))


def _record(call: Call, request: Request, problem: Problem) -> None:
    details = dict(problem.details)
    item = details.pop("item", None)
    call.project.emit(
        "request.refused",
        item and int(item),
        call.caller.seat,
        op=op_of(request),
        code=problem.code,
        message=problem.message,
        **details,
    )
