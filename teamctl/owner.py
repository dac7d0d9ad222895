"""The owner's confirmation: the daemon's text goes to the controlling terminal, and `yes` comes from it."""

from teamctl.client import Client, encode, new_id
from teamproto.errors import Refusal
from teamproto.replies import Said
from teamproto.requests import Request
from teamproto.text import printable


def call_as_owner(client: Client, request: Request) -> Said:
    id, confirmed = new_id(), ""
    while True:  # If what was shown has changed by the time of the answer, it is shown again.
        try:
            return client.deliver(encode(request, id, confirmed), Said)
        except Refusal as refusal:
            if refusal.problem.code != "confirm":
                raise
            _ask(refusal.problem.details["shown"])
            confirmed = refusal.problem.details["digest"]


def _ask(shown: str) -> None:
    with open("/dev/tty", "w", errors="replace") as screen, open("/dev/tty", "rb", buffering=0) as keyboard:
        print(f"{printable(shown)}\nType yes: ", end="", file=screen, flush=True)
        typed = keyboard.readline()
    if typed.strip().lower() != b"yes":
        raise Refusal(
            "declined",
            "That was not yes, so nothing was changed.",
            "Run the command again when you are ready.",
        )
