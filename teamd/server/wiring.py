"""Where the layers meet: importing these modules registers their handlers, effects, facts and timers."""

from importlib import import_module
from pathlib import Path

from teamd.config.projects import Projects
from teamd.flow import registry
from teamd.round import control
from teamd.store.clock import Clock
from teamd.store.database import Store
from teamd.store.timers import Timer

for _module in (
    *("authority.gates", "work.tracker", "work.item_effects", "work.dispatch"),
    *(
        "integration.branches",
        "integration.train",
        "integration.following",
        "seats.running",
        "seats.control",
        "round.liveness",
    ),
    *(
        f"round.{name}"
        for name in (
            "start",
            "steps",
            "freeze",
            "review",
            "verify",
            "describing",
            "forge",
            "merging",
            "install",
            "hourly",
            "changes",
            "mends",
            "ending",
            "report",
        )
    ),
    *(
        f"server.handlers.{name}"
        for name in ("team", "items", "rounds", "seats", "messages", "work", "history", "tools")
    ),
):
    import_module(f"teamd.{_module}")


def open_projects(home: Path, clock: Clock | None = None) -> Projects:
    return Projects(Store(home / "teamd.db", clock), home, control.settle)


def fire_timer(projects: Projects, timer: Timer) -> None:
    registry.TIMERS[timer.kind](projects[timer.project], timer)
