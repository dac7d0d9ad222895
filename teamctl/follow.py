"""Showing a round, and following its close."""

from collections.abc import Callable

from teamctl.client import Client
from teamctl.output import say
from teamproto import replies, requests
from teamproto.durations import format_duration
from teamproto.text import table


def step_row(step: replies.Step) -> tuple[str, ...]:
    timed = step.outcome not in ("pending", "not-applicable")
    return (
        f"{step.name:8}",
        f"{step.outcome:14}",
        f"{format_duration(step.seconds) if timed else '':>6}",
        step.reason,
    )


def headline(round: replies.Round) -> str:
    return f"{round.summary}\nNext: {round.next_command}" if round.next_command else round.summary


def follow(client: Client, round: replies.Round, goes_on: Callable[[replies.Round], bool]) -> replies.Round:
    """Print each step as it ends, as long as the round `goes_on`. Returns the round as it then is."""
    told: dict[str, tuple[str, str]] = {}
    summary = ""
    while True:
        for step in round.steps:
            news = (step.outcome, step.reason)
            if step.outcome not in ("pending", "running") and told.get(step.name) != news:
                say(table([step_row(step)], "  "))
            told[step.name] = news
        if not goes_on(round):
            return round
        if round.state == "mending" and round.summary != summary:
            say(round.summary)
        summary = round.summary
        round = client.call(requests.RoundShow(round.cursor, round.id), replies.Round)
