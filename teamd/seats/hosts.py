"""Where a seat's program runs: in teamd's tmux, headless, or in the user's own terminal."""

import os
import shutil
from functools import lru_cache

from teamd.config.team import Seat
from teamd.seats.harnesses import HARNESSES
from teamd.work.roster import Presence


@lru_cache(maxsize=16)
def _has_tmux(search_path: str) -> bool:
    return shutil.which("tmux", path=search_path) is not None


def host_of(seat: Seat, presence: Presence) -> str:
    if seat.manual:
        return "terminal"
    if seat.host:
        return seat.host
    in_tmux = HARNESSES[seat.harness].converses and not presence.fell_back
    return (
        "tmux" if in_tmux and _has_tmux(presence.project.environment.get("PATH", os.defpath)) else "headless"
    )


def obstacle(seat: Seat, presence: Presence) -> str:
    """What keeps a launched seat from starting, with its mend. Empty if nothing does."""
    if seat.host == "terminal":
        return "" if presence.session else f"it runs in your own terminal: teamctl seat exec {seat.name}"
    harness = HARNESSES[seat.harness]
    search_path = presence.project.environment.get("PATH", os.defpath)
    needs = {harness.program: harness.install} | ({"tmux": "install tmux"} if seat.host == "tmux" else {})
    for program, install in needs.items():
        if not shutil.which(program, path=search_path):
            return f"{program} is not on PATH: {install}; then: teamctl seat restart {seat.name}"
    return ""
