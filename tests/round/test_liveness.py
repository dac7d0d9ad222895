"""Who is told when work stops. Time is a mock clock's; the engine, the timers and the store are real."""

import json
from contextlib import closing

import pytest
import trio

from teamd.config.repository import Checkout
from teamd.flow import engine
from teamd.round import control, start
from teamd.seats import limits, turns
from teamd.server import wiring
from teamd.store import events, timers
from teamd.work import items, messages, reports, roster, rounds, tasks
from tests.store.test_store import FakeClock
from tests.support import bot

MINUTE = 60


class Night:
    """No effect is carried out, so a turn that would ask a model shows as its stored intent."""

    def __init__(self, project):
        self.project = project
        self.write = project.store.write

    async def begin(self, builders, lead=True):
        project = self.project
        seats = {f"b{n}": bot() | {"account": "one"} for n in range(builders)} | {"rae": bot("reviewer")}
        source = json.dumps({"seats": seats | ({"lee": bot("lead")} if lead else {})}).encode()
        await self.write(lambda: control.agree(project, project.root, source, "test"))
        await self.write(
            lambda: [items.add(project, "Item", "", 2, "builder", "test") for _ in range(builders)]
        )
        await self.write(
            lambda: engine.fire(
                start.start(project, start.Ground(0, "", ""), False, None, "test").run, "done"
            )
        )
        self.builders = [project.team.seats[f"b{n}"] for n in range(builders)]
        for seat in self.builders:
            await self.write(lambda seat=seat: self.take(seat))

    def take(self, seat):
        reports.ack(self.project, seat, None, 90).update(checkout=None)
        self.leave_trace(seat)

    def leave_trace(self, seat):
        roster.presence(self.project, seat.name).update(trace_at=self.project.store.clock.now())

    def finish(self, seat):
        task = tasks.current(self.project, seat.name)
        reports.done(task, seat, "", "")
        engine.fire(task.load_run(), "done")
        turns.end(roster.presence(self.project, seat.name), turns.Ending())

    async def work(self, minutes):
        for _ in range(minutes):
            await trio.sleep(MINUTE)
            await self.write(lambda: [self.leave_trace(seat) for seat in self.builders])

    def turns(self):
        return self.project.store.value("SELECT count(*) FROM effects WHERE name = 'turn'")

    def told(self, recipient):
        return [each.text for each in messages.outstanding(self.project, None) if each.recipient == recipient]

    def tellings(self):
        found = events.read(self.project.store, self.project.id, 0, kinds=["round.quiet"])
        return [(event.data["told"], round(event.at / MINUTE)) for event in found]


@pytest.fixture
async def night(tmp_path, nursery):
    projects = wiring.open_projects(tmp_path, FakeClock())
    with closing(projects.store):
        nursery.start_soon(timers.serve, projects.store, lambda timer: wiring.fire_timer(projects, timer))
        yield Night(await projects.open(Checkout(tmp_path, tmp_path)))
        nursery.cancel_scope.cancel()


async def test_an_hour_of_a_healthy_round_starts_no_turn_and_tells_nobody(night, autojump_clock):
    await night.begin(3)
    await night.work(60)
    assert (night.turns(), night.told("lee"), night.told("owner")) == (3, [], [])


async def test_an_hour_of_a_drained_round_starts_no_turn_and_gives_one_notice(night, autojump_clock):
    await night.begin(7)
    await night.write(lambda: [night.finish(seat) for seat in night.builders])
    await trio.sleep(60 * MINUTE)

    assert (night.turns(), night.told("lee")) == (7, [])
    (notice,) = night.told("owner")
    assert "ready to close" in notice


async def test_silence_is_told_to_the_lead_and_then_the_owner_once_an_episode(night, autojump_clock):
    await night.begin(1)
    await trio.sleep(40 * MINUTE + 1)
    assert night.tellings() == [("lee", 7), ("owner", 17)]
    assert sum("b0 is blind" in text for text in night.told("lee")) == 1

    await night.work(5)
    await trio.sleep(10 * MINUTE)
    assert night.tellings()[2:] == [("lee", 52)]


async def test_with_no_lead_the_owner_is_told_once(night, autojump_clock):
    await night.begin(1, lead=False)
    await trio.sleep(60 * MINUTE)
    assert night.tellings() == [("owner", 7)]


async def test_a_usage_limit_stops_the_timers_and_seats_resume_staggered_with_started_items_first(
    night, autojump_clock
):
    await night.begin(2, lead=False)
    project, (finished, working) = night.project, night.builders

    def hit():
        night.finish(finished)
        limits.hit(project, working, "Try again in 5 hours.")
        turns.end(roster.presence(project, working.name), turns.Ending(excused=True))

    await night.write(hit)
    await trio.sleep(5 * 60 * MINUTE - 1)
    assert night.turns() == 2
    await trio.sleep(MINUTE)

    resumed = events.read(
        project.store, project.id, 0, kinds=["seat.resumed", "item.eta-missed", "round.quiet"]
    )
    assert [(event.seat, event.at - 5 * 60 * MINUTE) for event in resumed] == [
        ("b1", 0),
        ("b0", limits.STAGGER),
    ]
    assert (night.turns(), rounds.get(project).state, items.get(project, 2).state) == (3, "open", "assigned")


async def test_a_limit_that_never_lifts_is_told_once_and_tried_ever_more_rarely(night, autojump_clock):
    await night.begin(1, lead=False)
    project, waits = night.project, []
    for _ in range(5):
        await night.write(
            lambda: turns.end(roster.presence(project, "b0"), turns.Ending("In 1s: retry in 1s", limit=True))
        )
        began = trio.current_time()
        await project.store.until(lambda: roster.presence(project, "b0").turn)
        waits.append(trio.current_time() - began)

    assert waits == [30, 60, 120, 240, 480]
    assert sum("usage limit" in text for text in night.told("owner")) == 1
