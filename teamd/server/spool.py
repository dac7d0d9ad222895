"""What seats reported while the daemon was down. Each file is one request, and its name sorts by time."""

from functools import partial
from pathlib import Path

import structlog
import trio

from teamd.config.projects import Projects
from teamd.server import callers, routing
from teamd.server.calls import Session
from teamd.work import messages
from teamproto import places, requests
from teamproto.errors import Refusal


async def drain(projects: Projects, stopping: trio.Event) -> None:
    """A crash between applying a file and removing it is harmless: its request id has been stored."""
    for file in sorted(Path(places.spool_path(str(projects.home))).glob("*.request")):
        try:
            await _apply(projects, stopping, file.read_bytes())
        except FileNotFoundError:  # Its sender found the daemon up after all, and sent it.
            continue
        except Exception:
            structlog.get_logger().exception("a spooled request was set aside", file=file.name)
            file.rename(file.with_suffix(".unread"))
        file.unlink(missing_ok=True)


async def _apply(projects: Projects, stopping: trio.Event, payload: bytes) -> None:
    envelope, request = routing.decode(payload)
    caller = callers.by_token(projects.store, envelope.token)
    assert caller.project and caller.seat
    try:
        await routing.serve(Session(projects, caller, stopping), envelope, request)
    except Refusal as refusal:
        if refusal.problem.code == "store-failed":
            raise
        if not isinstance(request, requests.Signal) and refusal.problem.code != "not-acknowledged":
            text = f"Your `{routing.op_of(request)}`, kept while the daemon was down, was refused: {refusal}"
            await projects.store.write(partial(messages.tell, projects[caller.project], caller.seat, text))
